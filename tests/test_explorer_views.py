"""The explorer's views, on a run without a map."""

import shutil
import sys
import tarfile
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
from explorer_pages import (
    KEEPING,
    PERCENT,
    ROWS,
    expect_traces,
    exported,
    keys,
    made_traces,
    make_run,
)
from playwright.sync_api import expect
from synthetic import HOSTILE

import brittlemap as bm
from brittlemap.core.findings import HEADINGS, Finding, Topic
from brittlemap.core.spreadsheet import inert

pytest_plugins = ["explorer_pages"]


def tile(page, name):
    return page.locator(".numbers div", has=page.get_by_text(name, exact=True)).locator("dd")


@pytest.fixture
def shown(visit, tmp_path, monkeypatch):
    """`shown(run, **view)` opens what `bm.show` displays outside a notebook."""

    def show(run, **view):
        outputs = []
        with monkeypatch.context() as patch:
            patch.setattr(f"{bm.show.__module__}.display", lambda data, raw: outputs.append(data))
            bm.show(run, **view)
        assert str(tmp_path.parent) not in str(outputs)
        host = tmp_path / f"host{len(list(tmp_path.iterdir()))}.html"
        host.write_text(f"<meta charset=utf-8>{outputs[0]['text/html']}", encoding="utf-8")
        return visit(host).frames[-1]

    return show


def title(page):
    return page.locator("#pane h2")


def test_it_opens_with_the_account_and_a_row_leads_to_the_marked_step(visit, tmp_path):
    traces = made_traces().query("model == 'alpha'").reset_index(drop=True)
    vague = traces.index[~traces["correct"]][12:]
    traces.loc[vague, "steps"] = pd.Series([["We think.", "So we are done."]] * len(vague), vague)
    run = make_run(tmp_path / "run", traces, explained=True)
    page, account = visit(run), run["account"]
    expect(page.locator(".account .link")).to_have_text(list(account["label"]))
    points = [f"{points:.1f}" for points in account["points"]]
    expect(page.locator(".account td > strong")).to_have_text(points)
    expect(page.locator("#account .track button")).to_have_count(len(account))
    expect(page.locator(".account tr").nth(1)).to_be_in_viewport()

    row = account.query("source == 'check'").iloc[0]
    cells = page.locator(f"[data-mistake={row.mistake_id}]")
    for text in (row.basis, *row.examples, row.remedy, row.advice):
        expect(cells).to_contain_text(text)
    cells.locator(".example").last.click()
    expect(title(page)).to_have_text(row.example_ids[-1])
    step = run["failures"].set_index("trace_id")["step"][row.example_ids[-1]]
    expect(page.locator(f"[data-step='{step}'].first-error")).to_contain_text(row.examples[-1])
    page.keyboard.press("Escape")
    failed = run["failures"].query("mistake_id == @row.mistake_id")
    assert keys(exported(page, "csv")) == keys(failed.to_dict("records"))
    assert set(page.locator(".card .mistake").all_inner_texts()) == set(failed["evidence"])

    page.click("#home")
    task = failed["skill"].iloc[0]
    page.click(f"#skills .link >> text={task}")
    own = run["account_by_skill"].query("skill == @task")
    expect(page.locator(".account td > strong")).to_have_text([f"{p:.1f}" for p in own["points"]])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("#pane").evaluate("pane => pane.scrollWidth") <= 390


FORMULAS = {  # a step, and the text of each formula that it shows
    r"Take $x^2$ and \(\frac12 \le \pi\), the $n$th.": ["x2", "12≤π", "n"],
    r"\[\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}\] or \boxed{\sqrt[3]{8}}": ["(1234)", "83"],
    "Pay $5 and $6, or $7+$8, or 5$ and 6$, or $ 5 + $ 6 in $HOME/$USER.": [],
    r"It costs $5, and so $y = \$6$.": ["y=$6"],
    r"`$x$`, $\href{javascript:alert(1)}{x}$, $x^{$ and $\text{<img src=x>}$.": ["<img src=x>"],
    "$" + "{" * 1900 + "x" + "}" * 1800 + "$": [],
}  # fmt: skip


def test_latex_is_typeset_and_money_and_markup_stay_text(visit, tmp_path):
    traces = made_traces().query("correct").head(8).reset_index(drop=True)
    traces.at[0, "steps"] = list(FORMULAS)
    page = visit(make_run(tmp_path / "run", traces), trace=traces["trace_id"][0])
    for step, formulas in enumerate(FORMULAS.values()):
        expect(page.locator(f"[data-step='{step}'] .formula")).to_have_text(formulas)
    expect(page.locator("[data-step='0'] :is(msup, mfrac)")).to_have_count(2)
    expect(page.locator("img, [href^=javascript]")).to_have_count(0)
    page.click("[data-key=raw]")
    expect(page.locator(".steps .text")).to_have_text(list(FORMULAS))


def test_two_clicks_lead_from_a_card_to_a_marked_error(visit, made):
    page = visit(made)
    expect(title(page)).to_have_text(made.title)
    headings = [HEADINGS[card.topic] for card in made.cards]
    expect(page.locator(".findings h3")).to_have_text(headings)
    parts = ["It fails at shares.", "a", "b", "1 in 3.", "Next: Train.", "p = 0.001. Long."]
    expect(page.locator(".finding.brittle > *")).to_have_text(parts)
    assert len(page.content()) < 200_000
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280

    page.click(".finding button")
    expect(page.locator("#no-map")).to_be_visible()
    row = next(made["modes"].query(f"mode_id == {PERCENT} and model == 'alpha'").itertuples())
    expect(title(page)).to_have_text(row.label)
    expect(page.locator("#model")).to_have_value("alpha")
    expect(tile(page, "Correct")).to_contain_text(f"{row.correct_rate:.0%}")
    expect(tile(page, "On new problems")).to_contain_text(f"{row.expected_rate:.0%}")
    expect(tile(page, "Adjusted p")).to_contain_text("≤ 0.005")
    cell = page.locator("#tree [aria-selected=true] td").last
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    expect(tile(page, "Adjusted p")).to_contain_text(
        f"{row.p_length_adjusted:.3f} adjusted for length"
    )
    expect(page.locator("#reading")).to_contain_text(row.length)
    expect(page.locator("#pane")).not_to_contain_text("Held out")
    expect(page.locator("#tree [aria-selected=true] .label")).to_have_text(row.label)

    page.click("#failed .card")
    trace = made["traces"].set_index(["model", "trace_id"]).loc["alpha", title(page).inner_text()]
    expect(page.locator("#question")).to_have_text(trace.question)
    expect(page.locator(".steps > li > div > .text")).to_have_text(list(trace.steps))
    expect(page.locator(".first-error")).to_be_in_viewport()
    for text in (trace.steps[1], "estimate", "Calculation Error", "tally", row.label):
        expect(page.locator(".first-error.estimate")).to_contain_text(text)
    expect(page.locator("#reference")).to_have_text(trace.reference)


def test_a_models_tiles_list_and_export_hold_the_same_traces(visit, made):
    page = visit(made, mode=PERCENT, model="beta")
    traces = made["traces"].query("model == 'beta'")
    inside = traces[traces["steps"].map(" ".join).str.contains("We take")]
    rows = exported(page, "jsonl")
    assert keys(rows) == keys(inside.to_dict("records"))
    assert {row["response"] for row in rows} == set(inside["response"])
    errors = sum(row["first_wrong_step"] == 1 and "We take" in row["steps"][1] for row in rows)
    assert errors > 0
    expect(tile(page, "First errors")).to_contain_text("25.0% of its steps; 5.0% of all")
    assert tile(page, "Problems").inner_text().split()[0] == str(len(rows))
    expect(page.locator("#failed .quote.error")).to_have_count(errors)

    visit(made, mode=KEEPING, model="beta")
    expect_traces(page, traces["question"].str.contains("keeps").sum())
    expect(tile(page, "First errors")).to_have_count(0)


def test_another_models_trace_has_its_own_verdicts_and_the_list_goes_on(visit, made):
    page = visit(made, mode=PERCENT, model="alpha")
    names = page.locator("#failed .card").evaluate_all("cards => cards.map(card => card.title)")
    place = next(i for i, name in enumerate(names) if int(name[1:]) % 3)  # beta has the step too
    page.locator("#failed .card").nth(place).click()
    expect(page.locator(".chip.current")).to_have_text("brittle · taking a percentage")
    page.click("#siblings .chip")
    expect(page.locator(".chip.current")).to_have_text("taking a percentage")
    page.click("[data-key=Next]")
    expect(title(page)).to_have_text(names[place + 1])
    page.click("#siblings .link")
    expect(page.locator(".pair .side .link")).to_have_text(["alpha", "beta"])


def test_a_long_question_is_whole_and_its_card_shows_what_it_asks(visit, made_copy):
    traces = made_copy["traces"]
    story = [f"Ann{row} was here. " * 150 for row in range(len(traces))]
    asked = "Who is " + traces["trace_id"] + "?"
    made_copy.save("traces", traces.assign(question=story + asked + " Think it over with care."))
    page = visit(made_copy)
    card = page.locator(".card").first
    expect(card.locator("span").first).to_have_text(f"… Who is {card.get_attribute('title')}?")
    card.click()
    assert page.locator("#question").evaluate("box => box.scrollHeight == box.clientHeight")


def test_search_finds_what_the_page_shows(visit, made):
    page, traces = visit(made), made["traces"]
    text = traces["steps"].map(" ".join)
    page.fill("#search", "PLUMS “split equally”")
    expect_traces(page, (text.str.contains("plums") & text.str.contains("Split equally")).sum())
    expect(page.locator(".card mark").first).to_have_text("plums")
    page.fill("#search", '"doesn\'t tally"')
    expect_traces(page, len(made["diagnoses"]))
    expect(page.locator(".card mark").first).to_have_text("doesn’t tally")
    page.fill("#search", "(.*")
    expect_traces(page, 0)
    expect(page.locator("#export-csv")).to_be_disabled()

    visit(made, mode=PERCENT)
    plums, inside = text.str.contains("plums"), text.str.contains("We take")
    page.fill("#search", "plums")
    expect_traces(page, (plums & inside).sum())
    page.click(f"text=and {(plums & ~inside).sum()} outside this mode")
    expect_traces(page, plums.sum())
    visit(made, mode=PERCENT)
    page.fill("#search", "subtracting")
    expect(page.locator("#matching .chip")).to_contain_text(["subtracting"])


def test_back_restores_the_place_and_each_search(visit, made):
    page = visit(made)
    page.click("#failed > .plain")
    card = page.locator("#failed .card").nth(34)
    card.scroll_into_view_if_needed()
    place = card.bounding_box()
    card.click()
    page.go_back()
    expect(card).to_be_focused()
    assert card.bounding_box() == pytest.approx(place, abs=2)

    for words in ("plums", "beads"):
        page.fill("#search", words)
        page.wait_for_url(f"**search={words}")
    page.go_back()
    expect(page.locator("#search")).to_have_value("plums")


def test_sorting_by_correct_shows_the_worst_mode(visit, made_copy):
    modes = made_copy["modes"]
    modes.loc[modes["mode_id"] == 5, "correct_rate"] = 1.0  # its branch looks the best
    made_copy.save("modes", modes)
    made_copy.note("findings", cards=[])
    page = visit(made_copy, model="alpha", view="modes")
    page.click("#tree th button[data-key=correct]")
    expect(page.locator(f"{ROWS} .label").nth(2)).to_have_text("taking a percentage")
    page.check("#tree input")
    rates = modes.query("model == 'alpha'").set_index("mode_id")["correct_rate"]
    listed = page.locator(ROWS).evaluate_all("rows => rows.map(row => +row.dataset.key)")
    assert len(listed) == len(rates) - 1 and rates[listed].is_monotonic_increasing


def test_causes_tasks_and_doubtful_grades_can_be_found(visit, made_copy):
    traces = made_copy["traces"].assign(log_correct=True, our_correct=True, cause_detail="")
    failed, lucky = traces.index[~traces["correct"]], traces.index[traces["correct"]][0]
    traces.loc[failed[:3], ["cause", "cause_detail"]] = ["format", "no <answer> tag"]
    traces.loc[lucky, "our_correct"] = False
    doubted = traces.loc[failed[5]]
    made_copy.save("traces", traces)
    made_copy.save("doubtful_gold", traces.loc[[failed[5]], ["problem_id", "answer"]])
    made_copy.note("findings", cards=[asdict(Finding(Topic.CAUSE, "No tag.", cause="format"))])

    page = visit(made_copy)
    page.click(".finding button")
    assert keys(exported(page, "csv")) == keys(traces.loc[failed[:3]].to_dict("records"))
    page.click(".card")
    expect(page.locator(".note")).to_contain_text("no <answer> tag")
    page.click("#home")
    page.select_option("#outcome", "disputed")
    expect_traces(page, 1)
    page.click(".card")
    expect(page.locator(".note")).to_contain_text("The log marks this trace correct")
    page.click("#home")
    page.select_option("#outcome", "doubtful")
    expect_traces(page, 2)
    page.click("#failed .card")
    expect(page.locator(".note")).to_contain_text(f"nearly every model answers {doubted.answer}")
    expect(page.locator(".first-error, .evidence.estimate")).to_have_count(0)

    page.click("#home")
    page.click("#skills .link >> text=divide")
    page.select_option("#model", "beta")
    page.select_option("#outcome", "wrong")
    expect_traces(page, len(traces.query("skill == 'divide' and model == 'beta' and not correct")))


def test_only_what_was_measured_is_said(visit, made_copy):
    modes = made_copy["modes"].assign(
        held_out_rate=0.41, held_out_problems=9, first_error_rate=None
    )
    made_copy.save("modes", modes.assign(within_effect=-0.25, within_problems=30))
    unlocated = {"step": pd.NA, "category": "Uncategorized by Analyst"}
    made_copy.save("diagnoses", made_copy["diagnoses"].assign(**unlocated))
    page = visit(made_copy, mode=PERCENT, model="alpha")
    expect(tile(page, "Held out")).to_contain_text("41%")
    expect(tile(page, "On the same problem")).to_contain_text("−25.0 points")
    expect(tile(page, "First errors")).to_have_count(0)
    expect(page.locator("#category")).to_be_hidden()
    page.click("#failed .card")
    expect(page.locator(".first-error")).to_have_count(0)
    expect(page.locator(".evidence.estimate")).to_contain_text("tally")
    made_copy.save("diagnoses", made_copy["diagnoses"].assign(step=0))
    expect_traces(visit(made_copy, category=unlocated["category"]), len(made_copy["diagnoses"]))


def test_a_long_trace_opens_at_its_step_with_thinking_apart_and_repeats_folded(visit, tmp_path):
    traces = made_traces().query("model == 'alpha' and correct").head(30).reset_index(drop=True)
    thought = [f"Let me try case {n} next." for n in range(60)]
    thought[50] = "We take half of it."
    thought += ["Wait, that is not it.", "Let me look once more."] * 20
    traces.at[0, "steps"] = [*thought, "The answer is 4."]
    traces.loc[0, ["thinking", "thinking_steps"]] = [" ".join(thought), len(thought)]
    run = make_run(tmp_path / "run", traces)

    page = visit(run, trace=traces["trace_id"][0])
    expect(page.locator(".thinking > summary")).to_have_text("Thinking · 100 steps")
    expect(page.locator("[data-step]:visible .text")).to_have_text(["The answer is 4."])
    expect(page.locator(".cells i")).to_have_count(101)
    page.locator(".cells i").nth(80).click()
    expect(page.locator(".cells i").nth(80)).to_contain_class("seen")
    expect(page.locator(".cells i").first).not_to_contain_class("seen")
    page.click("#home")
    page.go_back()
    page.keyboard.press("Tab")
    expect(page.locator("[data-step='80'].picked")).to_be_in_viewport()

    visit(run, trace=traces["trace_id"][0], mode=PERCENT)
    expect(page.locator("[data-step='50']")).to_be_in_viewport()
    expect(page.locator(".cells .marked")).to_be_in_viewport()
    expect(page.locator(".strip p")).to_be_in_viewport()
    expect(page.locator(".strip p")).to_contain_text(f"{traces['trace_id'][0]} · Correct")
    colour = page.locator(".cells .marked").evaluate("cell => cell.style.backgroundColor")
    expect(page.locator("[data-step='50'] .number")).to_have_css("border-right-color", colour)
    expect(page.locator(".fold summary")).to_contain_text("Steps 62–99 repeat")
    expect(page.locator("[data-step]:visible")).to_have_count(63)
    page.keyboard.press("Escape")
    assert " ".join(thought) in {row["thinking"] for row in exported(page, "jsonl")}


def test_a_check_lists_what_changed_and_shows_both_sides(visit, made_copy):
    right = made_copy["traces"].pivot(index="problem_id", columns="model", values="correct")
    pairs = right.rename(columns={"alpha": "before", "beta": "after"}).astype(float).reset_index()
    pairs["outcome"] = (pairs["after"] - pairs["before"]).map({1: "fixed", -1: "broken", 0: ""})
    change = {"model": "beta", "mode_id": PERCENT, "label": "shares", "change": "improved"}
    made_copy.note("check", base="alpha", new=["beta"])
    made_copy.save("pairs", pairs.assign(model="beta"))
    made_copy.save("changes", pd.DataFrame([{"model": "beta", "n_problems": len(pairs)}]))
    made_copy.save(
        "check", pd.DataFrame([change | {"before": 0.025, "after": 0.75, "reported": True}])
    )

    page = visit(made_copy)
    for outcome in ("fixed", "broken"):
        number = (pairs["outcome"] == outcome).sum()
        expect(page.locator(f"#{outcome} h3")).to_have_text(f"{outcome.title()} · {number}")
    page.select_option("#outcome", "failed")
    expect(page.locator("#fixed .card")).to_have_count(0)
    expect(page.locator("#broken .card").first).to_be_visible()
    visit(made_copy, mode=PERCENT)
    expect(page.locator("#checked td")).to_contain_text(
        ["shares", f"{0.025:.0%}", "75%", "improved"]
    )
    inside = made_copy["members"].query(f"mode_id == {PERCENT}")["trace_id"]
    fixed = [p for p in pairs.query("outcome == 'fixed'")["problem_id"] if p in set(inside)]
    expect(page.locator("#fixed h3")).to_have_text(f"Fixed · {len(fixed)}")
    page.click("#fixed .card")
    page.keyboard.press("j")
    expect(title(page)).to_have_text(f"Problem {fixed[1]}")
    expect(page.locator(".side")).to_have_text(["BeforealphaWrong answer", "AfterbetaCorrect"])
    before, after = (side.bounding_box() for side in page.locator(".pair > section").all())
    assert before["y"] == after["y"] and before["x"] < after["x"]


def test_two_replies_are_marked_where_they_part(visit, made_copy):
    traces = made_copy["traces"].query("trace_id == 'p1'").reset_index(drop=True)
    shared = [f"Case {n} is fine." for n in range(20)]
    ends = ["So we add them.", "That is 777."], ["So we halve them.", "That is 2."]
    traces["steps"] = [shared + end for end in ends]
    run = make_run(made_copy.folder.with_name("pair"), traces)
    page = visit(run, trace="p1", of="alpha", beside="p1", beside_of="beta")
    expect(page.locator("[data-step='20'] .parting")).to_contain_text(["“add", "“halve"])
    expect(page.locator("[data-step='21'] .parting")).to_contain_text(["777"])
    expect(page.locator(".parting")).to_have_count(3)
    expect(page.locator(".parting").first).to_be_in_viewport()


def test_the_keyboard_alone_reaches_the_tree_and_an_error(visit, made):
    page = visit(made)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("t")
    expect(page.locator(ROWS).first).to_be_focused()
    press("ArrowLeft")
    expect(page.locator(ROWS).first).to_have_attribute("aria-expanded", "false")
    press("ArrowRight", "ArrowDown", "Enter")
    expect(title(page)).to_have_text(page.locator("#tree .label").nth(1).inner_text())
    press("r", *["Tab"] * 7, "Enter")
    expect(page.locator(".first-error")).to_be_in_viewport()
    press("j", "Escape")
    expect(page.locator("#failed .card").nth(1)).to_be_focused()
    press("t")
    expect(page.locator(ROWS).nth(1)).to_be_focused()
    press("/")
    expect(page.locator("#search")).to_be_focused()


def test_hostile_text_stays_text_on_the_page_and_in_exports(visit, made_copy):
    formulas = ["=1+1", " @SUM(A1)", "-2+3", "+x", "\tx", "-5", 'a,"b"\r\n=c', "é😀"]
    traces = made_copy["traces"]
    traces["answer"] = [formulas[row % len(formulas)] for row in range(len(traces))]
    made_copy.save("traces", traces)
    made_copy.save("tree", made_copy["tree"].assign(label=HOSTILE))
    made_copy.note("findings", cards=[asdict(Finding(Topic.NOTE, HOSTILE))])
    made_copy.note("clusters", clustering=f"<!-- {HOSTILE}", map="")

    bad = dict.fromkeys(["mode", "cluster", "model", "cause", "sort", "zoom", "trace"], HOSTILE)
    page = visit(made_copy, **bad)
    expect(page.locator(".finding")).to_have_text([HOSTILE])
    expect(page.locator("p.note")).to_contain_text("not in this page")
    page.click("#show-modes")
    expect(page.locator("p.note")).to_contain_text(f"<!-- {HOSTILE}")
    expect(page.locator("#tree .label").first).to_have_text(HOSTILE)
    answers = traces.set_index(["model", "trace_id"])["answer"]
    for kind, expected in (("csv", answers.map(inert)), ("jsonl", answers)):
        found = {(row["model"], row["id"]): row["answer"] for row in exported(page, kind)}
        assert found == expected.to_dict()

    page.fill("#search", "</script><img")
    expect_traces(page, traces["question"].str.contains("</script>").sum())
    page.click(".card")
    expect(page.locator("#question")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'") and "unsafe-eval" not in policy


def test_a_run_with_no_sentences_still_shows_its_traces(visit, made_copy):
    for name in ("sentences", "sentence_modes", "members", "tree", "modes", "diagnoses"):
        made_copy.save(name, made_copy[name].head(0))
    refusal = {"status": "refused", "cause": "refused", "correct": False, "response": "I cannot."}
    made_copy.save("traces", made_copy["traces"].head(1).assign(**refusal, steps=[[]]))
    page = visit(made_copy, view="modes")
    expect(page.locator("#tree")).to_contain_text("This run has no modes.")
    page.click("#failed .card")
    expect(page.locator(".raw .text")).to_have_text("I cannot.")


def test_a_large_run_is_sampled_by_problem_and_says_so(visit, shown, made, monkeypatch):
    module = sys.modules["brittlemap.report.explorer.contents"]
    monkeypatch.setattr(module, "MAX_SENTENCES", 200)
    page = visit(made)
    problems = {row["id"] for row in exported(page, "jsonl")}
    examples = {*pd.concat([made["account"], made["account_by_skill"]])["example_ids"].explode()}
    held = made["sentences"]["problem_id"]
    assert examples < problems and held.isin(problems - examples).sum() <= 200
    assert held.isin(problems).sum() > 150
    visit(made, mode=PERCENT)
    expect(page.locator("p.note")).to_contain_text(f"{len(problems)} of the run's 120")
    inside = made["members"].query(f"mode_id == {PERCENT} and trace_id in @problems")
    assert keys(exported(page, "jsonl")) == keys(inside.to_dict("records"))

    monkeypatch.setattr(module, "MAX_SENTENCES", 1)
    assert len({row["id"] for row in exported(visit(made), "jsonl")} - examples) <= 1
    expect(title(shown(made, trace="p77"))).to_have_text("p77")


def test_show_opens_a_hypothesis_on_its_own_traces(shown, made):
    traces = made["traces"]
    hunches = {name: traces["question"].str.contains(name) for name in ("beads", "plums")}
    row = bm.judge(traces, hunches, permutations=99).query("label == 'plums'").iloc[0]
    frame = shown(made, mode=row.mode_id)
    expect(title(frame)).to_have_text("plums")
    expect_traces(frame, hunches["plums"].sum())
    expect(frame.locator(".card").first).to_contain_text("plums")

    other = bm.judge(traces.assign(model=traces["model"] + "2"), hunches, permutations=99)
    with pytest.raises(bm.BrittlemapError, match="not this run's"):
        bm.show(made, mode=other["mode_id"][0])


def test_show_takes_a_run_by_its_study_or_folder(shown, made, tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    with pytest.raises(bm.BrittlemapError, match="no finished run.*paper gsm8k"):
        bm.show("gsm8k")
    with pytest.raises(bm.BrittlemapError, match="takes a run"):
        bm.show(made["traces"])
    shutil.copytree(made.folder, tmp_path / "runs" / "gsm8k")
    for run in ("gsm8k", made.folder):
        expect(title(shown(run))).to_have_text(made.title)


@pytest.mark.parametrize("release", ["format1", "format2"])
def test_show_opens_what_an_earlier_release_stored(shown, release, tmp_path):
    with tarfile.open(Path(__file__).parent / "fixtures/release" / f"{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    frame = shown(run := bm.open_run(tmp_path / "run"))
    headlines = [card.headline for card in run.cards if card.kind != "more"]
    expect(frame.locator(".headline")).to_have_text(headlines)
    lost = bm.lost_points(run["traces"])
    labels = lost["label"][lost["model"] == lost["model"][0]]
    expect(frame.locator(".account .link")).to_have_text(list(labels))
    frame.click("#failed .card")
    expect(frame.locator(".first-error").first).to_be_visible()


@pytest.mark.parametrize(
    ("view", "said"),
    [
        ({"mood": 1}, "no 'mood'"),
        ({"mode": 9999}, "mode=9999. It takes: 0, 1"),
        ({"cluster": 0}, "cluster=0. It has none"),
        ({"trace": "p999"}, "trace=p999"),
        ({"trace": "p1", "of": "gamma"}, "of=gamma. It takes: alpha, beta"),
        ({"cause": "luck"}, "It takes: reasoning"),
    ],
)
def test_show_says_why_it_cannot_open_a_view(made, view, said):
    with pytest.raises(bm.BrittlemapError, match=said):
        bm.show(made, **view)
