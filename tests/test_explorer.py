"""The explorer that the pipeline writes: its map, its links, and its place in a notebook."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from explorer_pages import ROWS, drawn, exported, keys, picture
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect

import brittlemap as bm
from brittlemap.core.files import ROOT

pytest_plugins = ["explorer_pages"]


@pytest.fixture
def stored(small_run):
    return small_run.folder / "explorer.html"


def test_it_opens_on_the_cards_and_a_link_restores_a_view(visit, small_run, stored):
    page = visit(stored)
    cards = [card for card in small_run.cards if card.kind not in ("breakdown", "more")]
    cards = [card for card in cards if (card.kind, card.model) != ("account", "beta")]  # on a click
    expect(page.locator(".headline")).to_have_text([card.headline for card in cards])
    expect(page.locator("#credit")).to_have_text(small_run.credit())
    expect(page.locator("p.note")).to_have_count(0)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click(".finding.brittle button")
    page.select_option("#outcome", "failed")
    page.select_option("#colour", "category")
    page.click("#tree th button[data-key=correct]")
    page.click("#zoom-in")
    page.locator("#failed .card").nth(1).click()
    page.click("#copy")
    expect(page.locator("#toast")).to_contain_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")

    def seen():
        parts = ("#pane", "#legend", "#tree [aria-selected=true]", "#tree [aria-sort]")
        return [picture(page), *map(page.inner_text, parts)]

    before = seen()
    page.goto("about:blank")
    page.goto(link)
    assert seen() == before


def test_modes_are_named_regions_whose_points_are_their_traces(visit, small_run, stored):
    page, tree = visit(stored, model="beta", view="modes"), small_run["tree"]
    pictures = {picture(page)}
    for colour in ("category", "group", "rate"):
        page.select_option("#colour", colour)
        pictures.add(picture(page))
    assert len(pictures) == 4
    expect(page.locator("#legend")).to_contain_text("finest operation")

    region = page.locator("#regions div").first
    label, frame = region.inner_text(), region.bounding_box()
    page.mouse.move(frame["x"] + 6, frame["y"] + frame["height"] - 6)
    expect(page.locator("#tip")).to_be_visible()
    tip = page.locator("#tip").evaluate("tip => tip.firstChild.data")
    region.locator("button").click()
    expect(page.locator("#pane h2")).to_have_text(label)
    mode = int(page.get_attribute("#tree [aria-selected=true]", "data-key"))
    rows = small_run["sentence_modes"].query(f"mode_id == {mode}")["sentence"]
    inside = small_run["sentences"].iloc[rows]
    assert tip in set(inside["text"])
    inside = inside.query("model == 'beta'")
    assert keys(exported(page, "jsonl")) == keys(inside.to_dict("records"))
    expect(page.locator("#map-note")).to_contain_text(f"{len(inside)} of ")

    notation = tree.query("kind == 'notation'")["mode_id"].iloc[0]
    visit(stored, mode=notation, colour="rate")
    expect(page.locator("#legend")).to_contain_text("the selected one")
    expect(page.locator("#legend i")).to_have_count(1)


def test_the_switch_shows_the_clusters(visit, small_run, stored):
    page = visit(stored, view="modes")
    before = picture(page)
    page.click("#show-clusters")
    clusters = small_run["cluster_rates"].set_index("cluster_id")
    expect(page.locator(ROWS)).to_have_count(len(clusters))
    assert picture(page) != before
    first = int(page.locator(ROWS).first.get_attribute("data-key"))
    assert clusters["p"][first] == clusters["p"].min()
    page.locator(ROWS).first.click()
    expect(page.locator("#pane h2")).to_have_text(f"#{first} {clusters['label'][first]}")
    inside = small_run["sentences"].query("cluster_id == @first")
    assert keys(exported(page, "csv")) == keys(inside.to_dict("records"))
    expect(page.locator("#map-note")).to_contain_text(f"{len(inside)} of ")


def test_the_map_answers_the_mouse_and_the_keys(visit, small_run, stored):
    page, sentences = visit(stored, view="modes"), small_run["sentences"]
    page.click("#layout")
    drawn(page)

    def place(x, y):
        frame = page.locator("#map").bounding_box()
        (x0, x1), (y0, y1) = page.locator("#map").evaluate(
            "map => [map.layout.xaxis.range, map.layout.yaxis.range]"
        )
        across, down = (float(x) - x0) / (x1 - x0), (y1 - float(y)) / (y1 - y0)
        return frame["x"] + across * frame["width"], frame["y"] + down * frame["height"]

    def drag(start, end):
        drawn(page)
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=3)
        page.mouse.up()

    target = sentences.loc[sentences["x"].idxmin()]
    x, y = place(target.x, target.y)
    page.click("#select-area")
    drag((x - 12, y - 12), (x + 12, y + 12))
    expect(page.locator("#selection")).to_contain_text("in an area of the map")
    selected = keys(exported(page, "jsonl"))
    assert (target.model, target.trace_id) in selected and len(selected) < len(small_run["traces"])

    for _ in range(2):  # the selection outlasts a change of layout
        page.click("#layout")
        assert keys(exported(page, "jsonl")) == selected

    drag((x, y), (x + 60, y))
    page.wait_for_url("**zoom=*")
    drawn(page)
    assert place(target.x, target.y) == pytest.approx((x + 60, y), abs=2)
    page.mouse.move(x + 60, y)
    expect(page.locator("#tip")).to_be_visible()
    tip = page.locator("#tip").evaluate("tip => tip.firstChild.data")
    near = sentences[(sentences["x"] - target.x).abs() + (sentences["y"] - target.y).abs() < 0.5]
    assert tip in set(near["text"])

    page.focus("#search")
    page.mouse.click(x + 60, y)
    expect(page.locator(".steps .picked")).to_contain_text(tip)
    page.keyboard.press("j")
    page.keyboard.press("Escape")
    expect(page.locator("#search")).to_have_value("")
    assert keys(exported(page, "jsonl")) == selected

    before = picture(page)
    page.keyboard.press("m")
    page.keyboard.press("+")
    assert picture(page) != before
    page.click("#layout")
    page.locator("#regions button").first.click()
    expect(page.locator("#selection")).not_to_contain_text("in an area of the map")


def test_a_notebook_shows_the_page_and_saves_none_of_it(visit, small_run, tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_RUN", str(small_run.folder))
    with ThreadPoolExecutor() as pool:  # Playwright keeps an event loop running in this thread
        scripted, messages = pool.submit(explore).result()
    (output,) = [m["content"]["data"] for m in messages if m["msg_type"] == "display_data"]
    for stored in (str(scripted), str(output)):
        assert len(stored) < 50_000 and str(small_run.folder) not in stored

    widget = output["application/vnd.jupyter.widget-view+json"]["model_id"]
    opened = [m["content"] for m in messages if m["msg_type"] == "comm_open"]
    (frame,) = [comm["data"]["state"]["value"] for comm in opened if comm["comm_id"] == widget]
    (tmp_path / "host.html").write_text(f"<meta charset=utf-8>{frame}", encoding="utf-8")
    inner = visit(tmp_path / "host.html").frames[-1]
    inner.locator(".finding.brittle button").first.click()
    inner.locator("#failed .card").first.click()
    expect(inner.locator(".first-error").first).to_be_visible()


def explore():
    """What a script gets from 07_explore, and what JupyterLab gets from `bm.show`."""
    cells = nbformat.read(ROOT / "notebooks" / "07_explore.ipynb", 4).cells
    notebook = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    manager, client = start_new_kernel()

    def messages(code, watched):
        sent = []
        reply = client.execute_interactive(
            code, allow_stdin=watched, output_hook=sent.append, timeout=300
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        return sent

    try:
        return messages(notebook, watched=False), messages("bm.show(run)", watched=True)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_the_notebook_finds_a_run_or_says_how_to_make_one(small_run, tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    monkeypatch.delenv("BRITTLEMAP_RUN", raising=False)
    with pytest.raises(bm.BrittlemapError, match="no finished run.*paper demo"):
        bm.find_run()
    for name in ("demo", "gsm8k"):
        shutil.copytree(small_run.folder, tmp_path / "runs" / name)
        assert bm.find_run().folder.name == name
    monkeypatch.setenv("BRITTLEMAP_RUN", str(small_run.folder))
    assert bm.find_run().folder == small_run.folder
    assert bm.find_run(study="gsm8k").folder.name == "gsm8k"
    assert bm.find_run(out=str(tmp_path / "runs" / "demo")).folder.name == "demo"
