"""The chance that each step is the first wrong one: by a discrete hazard model.

Weighted signs give the chance that a statement goes wrong, if none before it did.
The weights are plain data in weights.json, and `brittlemap fit-analyst` refits them.
"""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from brittlemap.diagnosis.local.evidence import Evidence
from brittlemap.diagnosis.local.signs import Signs, signs_of

WEIGHTS = Path(__file__).with_name("weights.json")
# What the analyst is given beside the solution. Each has weights of its own.
REFERENCE, ANSWER, NOTHING = "reference", "answer only", "nothing"
GIVEN = (REFERENCE, ANSWER, NOTHING)
Weights = dict[str, float]

# Signs that mean most the first time that they appear, and those that mean most the last time.
_FIRST = (
    *("false calculation", "false, but set up as in the reference", "unsourced number"),
    *("off the reference", "off on the path", "astray", "astray on the path", "has a result"),
    *("symbolic", "reaches the correct answer", "final"),
    *("negative", "turns fractional", "same operands, other result", "swaps an operand"),
    *("repair is a reference result", "repair is round", "repair by operator"),
    *("repair by operand", "repair by dropping", "repair by an ignored number"),
    "the reference goes on otherwise",
)
_LAST = (
    *("reaches a reference result", "same calculation"),
    *("repair is a reference result", "repair is round"),
    *("repair by operator", "repair by operand", "repair by dropping"),
    *("repair by an ignored number", "astray from sound inputs"),
)
_MANY = 4


def given(evidence: Evidence) -> str:
    if evidence.reference.results:
        return REFERENCE
    return NOTHING if evidence.gold is None else ANSWER


def features(evidence: Evidence) -> list[Signs]:
    """Each statement's signs, with where it stands among the signs of the others."""
    rows = [signs_of(evidence, statement) for statement in evidence.statements]
    _mark_order(rows, _FIRST, "first", "earlier")
    _mark_order(rows[::-1], _LAST, "last", "later")
    for at, row in enumerate(rows):
        row |= {"constant": 3, "position": at / len(rows), "opens": at == 0}
        row["closes"] = at == len(rows) - 1
    return rows


def _mark_order(rows: list[Signs], names: Sequence[str], first: str, others: str) -> None:
    seen: Counter[str] = Counter()
    for row in rows:
        for name, count in seen.items():
            row[f"{others}: {name}"] = (2 + min(count, _MANY)) / (2 + _MANY)
        for name in names:
            if name in row:
                if name not in seen:
                    row[f"{first}: {name}"] = 1
                seen[name] += 1


def chances(rows: list[Signs], weights: Weights) -> list[float]:
    scores = [sum(weights.get(name, 0) * value for name, value in row.items()) for row in rows]
    hazards = 1 / (1 + np.exp(-np.array(scores)))
    first = hazards * np.cumprod([1, *(1 - hazards)])[:-1]
    return (first / first.sum()).tolist()


@cache
def fitted_weights() -> dict[str, Weights]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))["weights"]
