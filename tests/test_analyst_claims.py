"""What the local analyst says is true, and it says nothing where it cannot know."""

import ast
import csv
import json
import operator
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from analyst_cases import diagnosed
from hypothesis import given
from hypothesis import strategies as st

import brittlemap as bm
from brittlemap.cli import main
from brittlemap.core.cases import CALCULATION, Case, Diagnosis
from brittlemap.core.sources import pins
from brittlemap.diagnosis.local import analyst
from brittlemap.diagnosis.local.analyst import local_analyst
from brittlemap.diagnosis.local.arithmetic import calculations

STAMPS = Case(
    "Tara has 15 stamps and Hugo has 21. They share them among 4 folders. How many go in each?",
    ["Tara has 15 / 4 = 3 stamps.", "Hugo has 21 / 4 = 5 stamps.", "So each gets 3 + 5 = 8."],
    "8",
    "9",
    "Together they have 15 + 21 = 36 stamps.\nEach folder gets 36 / 4 = 9 stamps.",
)
SIGNED = Path(__file__).parent / "fixtures" / "grading" / "diagnoses.jsonl"


def test_dropping_a_fraction_without_a_word_is_a_slip():
    (found,) = diagnosed([STAMPS])
    assert (found.step, found.category) == (0, CALCULATION)
    assert found.explanation == "15 / 4 is 3.75, not 3."
    for said in ("15 / 4 = 3 full rows", "She can buy 15 / 4 = 3.", r"\lfloor 15 / 4 \rfloor = 3"):
        assert [one.holds for one in calculations(said)] == [True]


def test_rounding_down_as_the_reference_does_is_no_slip():
    question = "Pens cost $4. Ann has $15. She buys pens, and is given 2 more. How many has she?"
    steps = ["She buys 15 / 4 = 3 pens.", "Then she has 3 * 2 = 6 pens."]
    reference = "She buys 15 / 4 = 3.75, so 3 pens.\nShe has 3 + 2 = 5."
    assert diagnosed([Case(question, steps, "6", "5", reference)])[0].step == 1


def test_a_rightly_negative_value_is_not_blamed(capsys):
    assert main(["diagnose", str(SIGNED)]) == 0
    steps = [int(row["step"]) for row in csv.DictReader(capsys.readouterr().out.splitlines())]
    assert steps == [json.loads(line)["expect_step"] for line in SIGNED.read_text().splitlines()]


@given(
    st.lists(st.tuples(st.sampled_from("+-*"), st.integers(-20, 20)), min_size=3, max_size=5),
    st.integers(0, 2),
    st.sampled_from(["{} {} {} = {}", "Next, ({}) {} ({}) = {}.", "This gives {} {} {} = ({})."]),
)
def test_a_slip_in_signed_arithmetic_is_found(terms, at, form):
    question, steps, value, gold = "-7", [], -7, -7
    for sign, number in terms:
        exact, gold = (_value(f"{one} {sign} {number}") for one in (value, gold))
        steps.append(form.format(value, sign, number, value := exact + 3 * (len(steps) == at)))
        question = f"({question} {sign} {number})"
    (found,) = local_analyst([Case(f"{question} =", steps, str(value), str(gold))])
    assert (found.step, found.category) == (at, CALCULATION)


def test_a_story_may_run_below_zero():
    question = "It is -3 degrees. It cools by 9 degrees, then warms by 5. How warm is it then?"
    steps = ["It cools to -3 - 9 = -12 degrees.", "Then it is -12 - 5 = -17 degrees."]
    (found,) = diagnosed([Case(question, steps, "-17", "-7")])
    assert found.step == 1
    assert "negative" not in found.explanation


def test_no_error_is_invented_when_the_answer_is_the_gold_answer():
    steps = ["Each folder gets 15 / 4 = 3.75 and 21 / 4 = 5.25.", "So 3.75 + 5.25 = 9."]
    for reference in (STAMPS.reference, ""):
        case = replace(STAMPS, steps=steps, answer="9 stamps", reference=reference)
        (found,) = diagnosed([case])
        assert found.step is None
        assert "equals the gold answer" in found.explanation


@pytest.mark.parametrize("answer", ["36", "thirty-six", "Each folder gets 36 stamps."])
def test_a_solution_that_stops_short_is_told_so(answer):
    steps = ["They have 15 + 21 = 36 stamps.", "The answer is 36."]
    (found,) = diagnosed([replace(STAMPS, steps=steps, answer=answer)])
    assert found.explanation == "It stops at 36, from which the reference goes on: 36 / 4 = 9."


@pytest.mark.parametrize(
    "case",
    [
        Case(
            "Al is Bo's parent. Who is Al? Select one:\n1. Bo's son.\n2. Bo's father.",
            ["Al is in generation 1 + 1 = 2.", "So option 1."],
            "1",
            "2",
        ),
        Case(
            "5 people stand in a row. Bo is behind Al. Where is Bo?", ["Al is 2.", "3."], "3", "4"
        ),
        Case("How many times is r in the word 'error'? Give 1 number.", ["1 + 1 = 2."], "2", "3"),
        Case("Sort 3, 1 and 2.", ["3 - 1 = 2, so 2, 1, 3."], "2, 1, 3", "1, 2, 3"),
        Case("What is 0x10 + 0x10?", ["10 + 10 = 20."], "0x14", "0x20"),
        Case("It is 9:40. What time is it in 30 minutes?", ["40 + 30 = 70."], "9:70", "10:10"),
    ],
)
def test_numbers_do_not_make_a_task_arithmetic(case):
    assert diagnosed([case])[0].step is None


@pytest.mark.parametrize(
    "name",
    ["WildEval/ZeroEval/result_dirs/crux/gpt-4o-2024-08-06.json", "qwq-32b-preview_8.csv"],
)
def test_it_abstains_on_recorded_code_and_logic(public, name):
    path = public(next(pinned for pinned in pins() if pinned.endswith(name)))
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as stream:
            rows = [(row[3], row[-1], row[2]) for row in csv.reader(stream)]
    else:
        rows = [
            (row["question"], row["output"][0], row["answer"])
            for row in json.loads(path.read_bytes())
        ]
    # Only the end of each reply, so that its length is not the reason.
    cases = [Case(question, reply.split("\n")[-20:], "", gold) for question, reply, gold in rows]
    assert len(cases) >= 200
    assert {found.step for found in diagnosed(cases)} == {None}


def test_long_thinking_is_not_even_read(monkeypatch):
    monkeypatch.setattr(analyst, "read_lines", None)
    steps = ["So 15 + 21 = 35.", "Wait, that is 36.", "Let me check.", "Then 36 / 4 = 8."] * 100
    (found,) = diagnosed([replace(STAMPS, steps=steps)])
    assert found.step is None
    assert "goes back on itself" in found.explanation


def test_only_reasoning_failures_are_diagnosed():
    traces = pd.DataFrame({"trace_id": list("abc"), "cause": ["format", "reasoning", "loop"]})
    traces = traces.assign(model="m", status="wrong", steps=[["1"]] * 3)
    traces = traces.assign(question="q", answer="1", gold="2", reference="")

    def named(cases):
        return [Diagnosis(0, CALCULATION, case.name) for case in cases]

    assert list(bm.diagnose(traces, named)["explanation"]) == ["b"]
    assert len(bm.diagnose(traces.drop(columns="cause"), named)) == 3
    with pytest.raises(bm.BrittlemapError, match="0 diagnoses for 1"):
        bm.diagnose(traces, lambda cases: [])


def test_diagnose_reads_as_grade_does_and_names_other_causes(tmp_path, capsys):
    path = tmp_path / "log.csv"
    rows = "id,question,response,gold,correct\nä,Add 2 and 3.,So 2 + 3 = 5.,5,0\n"
    rows += "b,Add 2 and 4.,So 2 + 4 = 7.,6,0\n"
    path.write_bytes(rows.encode("cp1250"))
    assert main(["diagnose", str(path), "--encoding", "cp1250", "--answer-kind", "number"]) == 0
    _, disputed, slip = csv.reader(capsys.readouterr().out.splitlines())
    assert disputed[:2] == ["ä", ""]
    assert "the cause is grade" in disputed[3]
    assert slip == ["b", "0", CALCULATION, "2 + 4 is 6, not 7."]


# Each kind of claim, checked against the raw text without the analyst's own reading of it.
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_OPERATORS |= {ast.Div: operator.truediv, ast.Pow: operator.pow}
N = r"-?[\d.]*\d%?"
SUM = r"[-\d(.][-+*/^()\d.% ]*"


def _value(text):
    def walk(node):
        if isinstance(node, ast.BinOp):
            return _OPERATORS[type(node.op)](walk(node.left), walk(node.right))
        return -walk(node.operand) if isinstance(node, ast.UnaryOp) else Fraction(str(node.value))

    text = re.sub(r"([\d.]+)%", r"(\1/100)", text).replace("^", "**")
    return walk(ast.parse(text, mode="eval").body)


def _numbers(*texts):
    written = re.findall(r"\d*\.?\d+", re.sub(r"(?<=\d),(?=\d{3})", "", " ".join(texts)))
    return {Fraction(number) for number in written}


def _is_in(number, *texts):
    return Fraction(number.strip("-%")) in _numbers(*texts)


def _operands(case):
    beside = r"[\d,.]*\d(?=%? ?[-+*/x] )|(?<=[-+*/x] )\$?[\d,.]*\d"
    return " ".join(re.findall(beside, " ".join(step for step in case.steps if "=" in step)))


def _results(case):
    return " ".join(re.findall(r"=(-?[\d.]+)>>", case.reference))


CLAIMS = {
    rf"^({SUM}) is ({N}), not ({SUM})\.$": lambda case, sum_, value, stated: (
        _value(sum_) == pytest.approx(_value(value), abs=1e-3) and _value(sum_) != _value(stated)
    ),
    rf'No written calculation uses the ({N}) of "(.*?)(?:\.\.\.)?"': lambda case, number, quote: (
        not _is_in(number, _operands(case)) and _numbers(quote) <= _numbers(case.question)
    ),
    rf"({N})\)? is not among the reference's results": lambda case, number: (
        not _is_in(number, _results(case)) or number.startswith("-")
    ),
    rf"(?:most similar is|the reference as|goes on:|of the reference's) ({SUM}) = ({N})\.": (
        lambda case, sum_, value: (
            _value(sum_.replace("* 100%", "* 100"))
            / (100 if "* 100%" in sum_ and "%" in value else 1)
            == pytest.approx(_value(value), rel=0.01, abs=0.5)
        )
    ),
    rf"never states the result of the reference's .*= ({N})\)?\.$": lambda case, number: (
        not _is_in(number, *case.steps)
    ),
    rf"uses the question's ({N}), which the reference never mentions": lambda case, number: (
        not _is_in(number, case.reference)
    ),
    rf"({N}) is not in the question": lambda case, number: not _is_in(number, case.question),
    rf"({N}), which is the correct answer": lambda case, number: _is_in(number, case.gold),
    rf"and the correct one is ({N})": lambda case, number: _is_in(number, case.gold),
    rf"It stops at ({N}),": lambda case, number: _is_in(number, case.answer),
    rf"come to ({N}) for the later steps to give ({N})": lambda case, _, gold: _is_in(
        gold, case.gold
    ),
}


def test_explanations_of_recorded_traces_are_true(public):
    traces = bm.load_traces(public("WildEval/ZeroEval/result_dirs/gsm/gpt-3.5-turbo-0125.json"))
    wrong = traces[traces["status"] == "wrong"]
    cases = [
        Case(row.question, list(row.steps), row.answer, row.gold, row.reference)
        for row in wrong.itertuples()
    ]
    checked, false = Counter(), []
    for case, found in zip(cases, diagnosed(cases), strict=True):
        for claim, holds in CLAIMS.items():
            for said in re.finditer(claim, found.explanation):
                checked[claim] += 1
                false += [] if holds(case, *said.groups()) else [(said[0], found.explanation)]
    assert false == []
    assert checked.total() > 300
    assert len(checked) >= len(CLAIMS) - 1


def test_the_value_that_a_step_needed_does_give_the_answer():
    question = (
        "A tray holds 14 mugs. There are 9 trays, and 17 mugs crack. Each sells for $6. Total?"
    )
    steps = ["14 * 9 = 126 mugs.", "126 + 17 = 143 are left.", "143 * 6 = $858."]
    (found,) = diagnosed([Case(question, steps, "858", "654")])
    assert found.explanation == (
        "126 + 17 = 143 would have to come to 109 for the later steps to give 654."
    )
    # 655 / 6 is no amount that a slip of the pen could have missed.
    assert "come to" not in diagnosed([Case(question, steps, "858", "655")])[0].explanation
