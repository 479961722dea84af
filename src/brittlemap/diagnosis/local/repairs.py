"""Which small changes to one result alone would lead to the correct answer."""

from dataclasses import dataclass
from math import isclose

from brittlemap.diagnosis.local.backsolve import edits, one_step_from
from brittlemap.diagnosis.local.evidence import MOST_NUMBERS, Evidence
from brittlemap.diagnosis.local.solution import Result

IGNORED_NUMBER = "an ignored number"


@dataclass(frozen=True)
class Repair:
    needed: float  # what the result would have to be
    is_round: bool  # it has no more decimals than the solution's own result would suggest
    means: list[str]  # the kinds of small change that give it


def repair_of(evidence: Evidence, result: Result) -> Repair | None:
    needed = evidence.needed.get(result)
    if needed is None or (needed < 0 and not evidence.signed):
        return None
    givens = evidence.question.numbers[:MOST_NUMBERS]
    earlier = [other.value for other in evidence.results[: evidence.results.index(result)][-8:]]
    changes = list(edits(result.formula or 0.0, givens + earlier))
    for kind, numbers in {
        IGNORED_NUMBER: [number for number, _ in evidence.ignored],
        "a given": givens,
        "an earlier result": earlier,
        "a conversion": sorted(evidence.question.facts),
    }.items():
        changes += [(kind, value) for value in one_step_from(result.value, numbers)]
    means = sorted({kind for kind, value in changes if isclose(value, needed, rel_tol=1e-4)})
    places = 2 if result.value % 1 else 0
    return Repair(needed, abs(needed - round(needed, places)) < 1e-6, means)
