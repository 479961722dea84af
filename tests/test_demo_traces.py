"""The committed recording is of the seeded problems, and the manual describes it truly."""

import json

import pytest

import brittlemap as bm
from brittlemap.core.files import ROOT
from brittlemap.wordproblems import word_problems

TRACES = ROOT / "data" / "demo" / "traces.jsonl"


@pytest.fixture(scope="module")
def traces():
    return bm.load_traces(TRACES, strict=True)


def test_the_recorded_problems_are_what_the_seeded_generator_yields():
    rows = map(json.loads, TRACES.read_text(encoding="utf-8").splitlines())
    problems = word_problems()
    assert [{column: row[column] for column in problems[0]} for row in rows] == problems


def test_the_recording_is_large_enough_and_neither_too_easy_nor_too_hard(traces):
    assert traces["problem_id"].nunique() >= 600
    assert 0.40 <= traces["correct"].mean() <= 0.85
