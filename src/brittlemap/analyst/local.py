"""The local analyst: the first wrong step of a solution, found without a language model."""

from collections.abc import Sequence

from brittlemap.analyst.arithmetic import calculations
from brittlemap.analyst.notation import plain
from brittlemap.analyst.tokens import NUMBER, show, tokenise
from brittlemap.diagnosis import CALCULATION, REASONING, UNCATEGORIZED, Case, Diagnosis


def local_analyst(cases: Sequence[Case]) -> list[Diagnosis]:
    return [_diagnose(case) for case in cases]


def _diagnose(case: Case) -> Diagnosis:
    known = {show(t.value) for t in tokenise(plain(case.reference)) if t.kind == NUMBER}
    for step, text in enumerate(case.steps):
        for found in calculations(text):
            if not found.holds:
                return Diagnosis(step, CALCULATION, f"{found}.")
            if known and found.value not in known:
                return Diagnosis(step, REASONING, f"{found}, which the reference never reaches.")
    return Diagnosis(None, UNCATEGORIZED, "No wrong step was found; an LLM analyst may find it.")
