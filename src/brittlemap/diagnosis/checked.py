"""The stated equalities of a solution that are false, and whether exact arithmetic mends it."""

from dataclasses import dataclass
from math import isclose

from brittlemap.core.cases import Case
from brittlemap.diagnosis.local.backsolve import value_of
from brittlemap.diagnosis.local.evidence import single_number
from brittlemap.diagnosis.local.givens import Question, key
from brittlemap.diagnosis.local.prose import read_solution
from brittlemap.diagnosis.local.solution import Result


@dataclass(frozen=True)
class Slip:
    step: int  # from 0
    kind: str  # "arithmetic" or "algebra"
    evidence: str  # such as "74 - 3 = 67 (is 71)"


@dataclass(frozen=True)
class Checked:
    slips: list[Slip]
    mended: bool  # redoing the stated arithmetic exactly gives the gold answer


def check(case: Case) -> Checked:
    statements, _ = read_solution(Question(case.question[:10_000]), case.steps[:500])
    slips = [
        Slip(one.step, "arithmetic", f"{false.expression} = {false.stated} (is {false.value})")
        for one in statements
        if (false := one.false)
    ]
    gold, answer = single_number(case.gold), single_number(case.answer)
    if not slips or gold is None or answer is None:
        return Checked(slips, False)
    redone: dict[Result, float] = {}
    for result in (result for one in statements for result in one.results):
        if result.shown and result.formula is not None:
            redone[result] = value_of(result.formula, redone)
    finals = [value for result, value in redone.items() if key(answer) in result.forms]
    return Checked(slips, bool(finals) and isclose(finals[-1], gold))
