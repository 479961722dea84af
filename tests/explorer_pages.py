"""Chromium for the explorer's tests, and a small run folder whose truth is known.

Any console error or outside request fails the test that caused it. PYTEST_DONT_REWRITE
"""

import csv
import json
import os
import shutil
from dataclasses import asdict
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
import synthetic
from playwright.sync_api import expect, sync_playwright

import brittlemap as bm
from brittlemap.core.cases import CALCULATION
from brittlemap.core.findings import Finding, Topic
from brittlemap.report import explorer

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""
KEY = ["model", "trace_id"]
ROWS = "#tree tbody tr[data-key]"
MODES = [  # parent, kind, label, and the pattern of its sentences
    (None, "operation", "All operations", "."),
    (0, "operation", "adding", "Adding"),
    (0, "operation", "subtracting", "remaining"),
    (0, "operation", "multiplying", "Each box"),
    (0, "operation", "dividing", "Split"),
    (0, "operation", "other work", "^(?!Adding|The remaining|Each box|Split)"),
    (5, "operation", "opening", "^(?!Adding|The remaining|Each box|Split|We take)"),
    (5, "operation", "taking a percentage", "We take"),
    (None, "notation", "using a product sign", r"\*"),
    (None, "problem", "problems that keep a share", "^$"),
]
PERCENT, PRODUCT, KEEPING = 7, 8, 9
expect.set_options(timeout=20_000)


def made_traces():
    """Alpha fails at percentages and beta at dividing, and beta sometimes leaves a step out."""
    rows = synthetic.traces(models=["alpha"]) + synthetic.traces(models=["beta"], weak="divide")
    traces = pd.DataFrame(rows).rename(columns={"id": "trace_id"})
    traces["steps"] = [
        [step for step in row.steps if row.model == "alpha" or row.Index % 3 or "%" not in step]
        for row in traces.itertuples()
    ]
    correct = traces["answer"] == traces["gold"]
    return traces.assign(
        problem_id=traces["trace_id"],
        group=traces["trace_id"],
        response="Sure 😀\n\n" + traces["steps"].map("\n".join) + "\nSo " + traces["answer"],
        correct=correct,
        status=np.where(correct, "correct", "wrong"),
        cause=np.where(correct, "", "reasoning"),
        cause_detail="",
        thinking="",
        thinking_steps=0,
    )


def make_run(folder, traces, explained=False):
    """What a quick run leaves, with modes that are patterns. Unless `explained`, no mistakes."""
    tree = pd.DataFrame(MODES, columns=["parent_id", "kind", "label", "pattern"])
    tree = tree.astype({"parent_id": "Int64"}).assign(mode_id=tree.index, measure="presence")
    sentences = bm.sentences(traces)
    held = pd.DataFrame({n: sentences["text"].str.contains(p) for n, p in tree["pattern"].items()})
    tree["examples"] = [list(sentences["text"][held[mode]][:2]) for mode in held]
    whose = pd.MultiIndex.from_frame(traces[KEY])
    inside = held.groupby([sentences[name] for name in KEY]).any().reindex(whose, fill_value=False)
    inside[KEEPING] = traces["question"].str.contains("keeps").to_numpy()
    diagnoses = (
        traces.loc[traces["cause"] == "reasoning", KEY]
        .assign(step=1, category=CALCULATION, explanation="The sum doesn’t tally.", confidence=0.9)
        .assign(basis="estimated")
    )
    hypotheses = {label: inside[mode].to_numpy() for mode, label in tree["label"].items()}
    modes = bm.judge(traces, hypotheses, permutations=199).drop(columns=["mode_id", "kind"])
    modes = modes.merge(tree[["label", "mode_id", "kind"]])
    modes = modes.assign(first_errors=12, first_error_baseline=0.05)
    modes["first_error_rate"] = np.where(modes["kind"] == "problem", np.nan, 0.25)
    cards = [
        Finding(Topic.OVERVIEW, "Both are often right."),
        Finding(Topic.TRACE, "It fails at shares.", "1 in 3.", ["a", "b"], "Train.", "p = 0.001.",
                ["Long."], model="alpha", mode_id=PERCENT, verdict="brittle", rate=0.3, baseline=1),
    ]  # fmt: skip

    run = bm.Run(folder)
    study = {"name": "made", "traces": {"files": ["x"]}, "verdicts": {"permutations": 199}}
    run.write_json("manifest.json", {"format_version": 3, "settings": study})
    run.note("traces", models=sorted(set(traces["model"])))
    run.note("findings", cards=[asdict(card) for card in cards])
    finest = PERCENT - held.to_numpy()[:, PERCENT::-1].argmax(axis=1)
    found = bm.mistakes(traces if explained else traces[traces["correct"]])
    tables = {
        "failures": bm.failures(traces, found),
        "account": bm.lost_points(traces, found),
        "account_by_skill": bm.lost_points(traces, found, by_skill=True),
        "traces": traces,
        "diagnoses": diagnoses,
        "sentences": sentences.assign(mode_id=finest),
        "tree": tree.drop(columns="pattern"),
        "sentence_modes": pd.DataFrame(np.argwhere(held), columns=["sentence", "mode_id"]),
        "members": inside.stack().loc[lambda x: x].index.to_frame(False, [*KEY, "mode_id"]),
        "modes": modes,
        "by_skill": bm.by_skill(traces),
    }
    for name, table in tables.items():
        run.save(name, table)
    return run


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("made"), made_traces())


@pytest.fixture
def made_copy(made, tmp_path):
    return bm.Run(shutil.copytree(made.folder, tmp_path / "run"))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
    context.set_default_timeout(60_000)
    return context


@pytest.fixture
def visit(context, tmp_path):
    """`visit(source, **view)` opens a file, or the page of a run's present tables."""
    page, faults, requests, opened = context.new_page(), [], [], set()
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(source, **view):
        file = source
        if isinstance(source, bm.Run):
            file = tmp_path / f"{len(opened)}.html"
            file.write_text(explorer.page(explorer.contents(source)), encoding="utf-8")
        opened.add(file.as_uri())
        page.goto(f"{file.as_uri()}#{urlencode(view)}")
        page.frames[-1].wait_for_selector("#pane h2")
        return page

    yield open_page
    page.close()
    assert not faults, faults
    fetched = {url.split("#")[0] for url in requests if not url.startswith(("data:", "blob:"))}
    assert fetched <= opened, fetched - opened


def drawn(page):
    page.wait_for_selector("#map[aria-busy=false]")


def picture(page):
    drawn(page)
    return page.locator("#map image").get_attribute("href")


def expect_traces(page, number):
    expect(page.locator("#count")).to_have_text(f"{number} trace{'' if number == 1 else 's'}")


def exported(page, kind):
    with page.expect_download() as download:
        page.click(f"#export-{kind}")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file) if kind == "csv" else map(json.loads, file))


def keys(rows):
    return {(row["model"], row.get("trace_id") or row["id"]) for row in rows}
