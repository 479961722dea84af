"""The local analyst on solutions whose first wrong step is known by construction."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from analyst_cases import diagnosed
from hypothesis import given, settings
from hypothesis import strategies as st

import brittlemap as bm
from brittlemap.cli import main
from brittlemap.core import sources
from brittlemap.core.cases import (
    CALCULATION,
    CATEGORIES,
    INVENTION,
    MISINTERPRETATION,
    REASONING,
    UNCATEGORIZED,
    Case,
)
from brittlemap.diagnosis.local.analyst import local_analyst

QUESTION = (
    "A potter fires 14 trays of 9 mugs. Then 17 mugs crack. "
    "She sells the rest for $6 each. How much does she earn?"
)
REFERENCE = "She fires 14 * 9 = 126 mugs.\n126 - 17 = 109 are left.\nShe earns 109 * 6 = $654."
FIRES = "She fires 14 * 9 = 126 mugs."


def case(answer, *steps):
    return Case(QUESTION, steps, answer, "654", REFERENCE)


SLIP = case("714", FIRES, "That leaves 126 - 17 = 119 mugs.", "She earns 119 * 6 = $714.")
ADDED = case("858", FIRES, "That leaves 126 + 17 = 143 mugs.", "She earns 143 * 6 = $858.")
IGNORED = case("756", FIRES, "She earns 126 * 6 = $756.")
INVENTED = case("4033", FIRES, "126 - 17 = 109 are left.", "At $37 a mug, 109 * 37 = $4033.")
MISREAD = case("36", "She fires 14 + 9 = 23 mugs.", "23 - 17 = 6 are left.", "So 6 * 6 = $36.")
OTHER_ROUTE = case(
    "858",
    "All the mugs would earn 14 * 9 * 6 = $756.",
    "The cracked mugs are worth 17 * 6 = $102.",
    "She earns 756 + 102 = $858.",
)
ALGEBRA = Case(
    "Three times a number, plus 8, is 47. What is the number?",
    ["Let the number be x, so 3x + 8 = 47.", "Then 3x = 55.", "So x = 55 / 3 = 18.33."],
    "18.33",
    "13",
    "3x + 8 = 47\n3x = 39\nx = 13",
)


@pytest.mark.parametrize(
    ("wrong", "step", "category", "evidence"),
    [
        (SLIP, 1, CALCULATION, "126 - 17 is 109, not 119"),
        (ADDED, 1, REASONING, "126 - 17 = 109"),
        (INVENTED, 2, INVENTION, "37 is not in the question"),
        (MISREAD, 0, MISINTERPRETATION, "14 * 9 = 126"),
        (OTHER_ROUTE, 2, REASONING, "756 + 102 = 858"),
        (ALGEBRA, 1, REASONING, "3x = 55 does not follow from 3x + 8 = 47"),
    ],
)
def test_step_category_and_evidence(wrong, step, category, evidence):
    (found,) = diagnosed([wrong])
    assert (found.step, found.category) == (step, category)
    assert evidence in found.explanation
    assert 0 < found.confidence <= 1


def test_a_number_in_words_counts_as_the_same_number_in_digits():
    question = "Ann has {} boxes of 14 pens and 9 loose pens. She gives away 5. How many are left?"
    reference = "The boxes hold 3 * 14 = 42 pens.\nShe has 42 + 9 = 51.\n51 - 5 = 46 are left."
    steps = ["That makes 17.", "She has 17 + 9 = 26.", "26 - 5 = 21 are left."]
    words, digits = diagnosed(
        [Case(question.format(three), steps, "21", "46", reference) for three in ("three", "3")]
    )
    assert words.explanation == digits.explanation and "3 * 14 = 42" in words.explanation


def test_an_ignored_fact_is_quoted():
    (found,) = diagnosed([IGNORED])
    assert found.category == MISINTERPRETATION
    assert "Then 17 mugs crack." in found.explanation


def test_without_a_reference_the_correct_answer_shows_what_a_step_should_give():
    (found,) = diagnosed([replace(ADDED, reference="")])
    assert found.step == 1
    assert "come to 109" in found.explanation


def test_a_false_calculation_needs_neither_reference_nor_answer():
    (found,) = diagnosed([Case(QUESTION, SLIP.steps)])
    assert (found.step, found.category) == (1, CALCULATION)


def test_wordy_latex_paragraphs():
    wordy = case(
        "858",
        "To find how much she earns, note that:\n- A potter fires 14 trays of 9 mugs.\n- 17 crack.",
        "### Step 1: Mugs fired\n\\[\n14 \\text{ trays} \\times 9 = 126 \\text{ mugs}\n\\]",
        "**Step 2:** Allow for the cracked mugs:\n\\[ 126 + 17 = 143 \\]\nSo 143 mugs are left.",
        "Finally:\n\\[ \\text{Earnings} = 143 \\times \\$6 = \\$858 \\]",
        "Thus the answer is \\(\\boxed{858}\\).",
    )
    assert diagnosed([wordy])[0].step == 2


def test_a_calculation_may_run_over_two_steps():
    split = case("714", FIRES, "Left = 126 - 17", "Left = 119", "She earns 119 * 6 = $714.")
    (found,) = diagnosed([split])
    assert (found.step, found.category) == (2, CALCULATION)


def test_a_slip_among_hundreds_of_steps():
    steps = [
        f"Now there are {7 * n} + 7 = {7 * n + 7 + 3 * (n == 311)} tiles." for n in range(1, 312)
    ]
    steps += [f"Now there are {7 * n + 3} + 7 = {7 * n + 10} tiles." for n in range(312, 500)]
    (found,) = diagnosed([Case("How many tiles are in 500 rows of 7?", steps, "3503", "3500")])
    assert (found.step, found.category) == (310, CALCULATION)


def test_a_diagnosis_does_not_depend_on_the_other_cases():
    cases = [SLIP, ADDED, IGNORED, INVENTED, MISREAD, ALGEBRA]
    assert diagnosed(cases) == diagnosed(cases[::-1])[::-1]
    for one, among_others in zip(cases, diagnosed(cases), strict=True):
        diagnosed([replace(one, question="What is 1 + 1?")])  # the last problem is remembered
        assert diagnosed([one]) == [among_others]


@pytest.mark.parametrize(
    "outside",
    [
        Case("Which gas do leaves give off? A. Argon B. Oxygen", ["It is argon."], "A", "B"),
        Case("Which of the 4 is a metal? (A) tin (B) ice", ["Ice, at 0 degrees."], "B", "A"),
        Case("Write a function that adds 2.", ["def add(x): return x + 3", "1 + 3 = 4"]),
        Case("Find the larger root of $x^2 - 5x + 6$.", ["5 + 1 = 6, 6 / 3 = 2."], "2", "3"),
        Case("Evaluate $\\int_0^2 3t\\,dt$.", ["3 * 2 * 2 = 12."], "12", "6"),
        Case("Who painted it?", ["Probably Vermeer."], "Vermeer", "Hals"),
        Case(QUESTION, [], "1", "654"),
    ],
)
def test_outside_arithmetic_it_abstains(outside):
    (found,) = diagnosed([outside])
    assert (found.step, found.category, found.confidence) == (None, UNCATEGORIZED, None)
    assert "LLM analyst" in found.explanation


HOSTILE = {
    "tower": "9**9**9 = 1 and 9^9^9^9 = 2 and 0^0 = 3 and (-8)^0.5 = 1",
    "brackets": "(" * 4000 + "1 + 1" + ")" * 4000 + " = 3",
    "fractions": "\\frac{" * 800 + "1" + "}{2}" * 800 + " = 3",
    "digits": "9" * 9000 + " * 2 = 1",
    "long sum": "1 + " * 2000 + "1 = 5",
    "long chain": "1 + 1 = " * 1000,
    "signs": "-" * 9000 + "1 = 2",
    "open displays": "\\[ " * 3000,
    "unknown": "x" + " * 99999999999999999999999" * 50 + " = 1. x = 2",
    "squaring": " ".join(f"So {2**2**n} * {2**2**n} = {2**2 ** (n + 1)}." for n in range(12)),
    "large unknown": "x = 5. x = 900000000. x = 3. y / 90000000 = 7. y = 2",
    "slash": "per / hour = / a",
    "odd": "\x00\ud800 ٣ + ٤ = ٨ ① ⁵ 1e999 = nan",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_text_leaves_a_real_slip_to_be_found(name):
    text = HOSTILE[name]
    in_steps, everywhere = local_analyst(
        [replace(SLIP, steps=[*SLIP.steps, text]), Case(text, [text], text, text, text)]
    )
    assert in_steps.step == 1
    assert everywhere.step in (None, 0)


PIECES = [*"0127+-*/^=()%$.,:{}x y\n", "\\frac", " of ", " is ", "12", "0.5", " hours", "half "]
SOUP = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=300)
@given(SOUP, st.lists(SOUP, max_size=4), SOUP, st.sampled_from(["", "0", "7", "1/2"]))
def test_any_text_gets_a_well_formed_diagnosis(question, steps, reference, gold):
    (found,) = local_analyst([Case(question, steps, "2", gold, reference)])
    assert found.step is None or 0 <= found.step < len(steps)
    assert found.category in CATEGORIES
    assert found.explanation


def test_gsm8k_questions_find_their_reference(public):
    rows = []
    for name in (sources.GSM8K_TRAIN, sources.GSM8K_TEST):
        lines = public(name).read_text(encoding="utf-8").splitlines()
        rows.append(next(row for row in map(json.loads, lines) if "'s " in row["question"]))
    retyped = [row["question"].replace("'", "’").replace(" ", " \n ") for row in rows]
    found = references(question=[*retyped, QUESTION], reference=["", "", ""])
    assert found == [rows[0]["answer"], rows[1]["answer"], ""]
    assert references(question=retyped, reference=["mine", ""]) == ["mine", rows[1]["answer"]]


def references(**columns):
    log = pd.DataFrame(columns).assign(response="The answer is 7.", gold="7")
    return bm.load_traces(log)["reference"].tolist()


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_OFFLINE", "1")
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("BRITTLEMAP_MIRROR", raising=False)


def test_references_are_sought_only_when_missing_and_their_absence_is_said_once(offline, capsys):
    assert references(question=[QUESTION], reference=["mine"]) == ["mine"]
    assert "GSM8K" not in capsys.readouterr().err
    assert references(question=[QUESTION]) == references(question=[QUESTION]) == [""]
    assert capsys.readouterr().err.count("warning") == 1


def test_diagnose_prints_the_wrong_traces_in_input_order(offline, tmp_path, capsys):
    rows = [
        {"id": "z", "question": QUESTION, "steps": SLIP.steps, "answer": "714", "gold": "654"},
        {"id": "m", "question": QUESTION, "steps": [FIRES], "answer": "654", "gold": "654"},
        {"id": "=a", "question": "Who?", "steps": ["Hals."], "answer": "Hals", "gold": "Dou"},
    ]
    path = tmp_path / "traces.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["diagnose", str(path)]) == 0
    header, first, second = capsys.readouterr().out.splitlines()
    assert header == "trace_id,step,category,explanation"
    assert first == 'z,1,Calculation Error,"126 - 17 is 109, not 119."'
    assert second.startswith(f"'=a,,{UNCATEGORIZED},")


def test_a_server_flag_without_a_model_is_an_error(capsys):
    assert main(["diagnose", "traces.jsonl", "--timeout", "5"]) == 1
    assert "--analyst-model" in capsys.readouterr().err
