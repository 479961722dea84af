"""The chance that each step is the first wrong one: a softmax over weighted signs.

The weights are plain data in weights.json, and `brittlemap fit-analyst` refits them.
"""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from scipy.special import softmax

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
    *("symbolic", "new equation", "equation contradicts", "reaches the correct answer", "final"),
    *("negative", "turns fractional", "same operands, other result", "swaps an operand"),
    *("repair is a reference result", "repair is round", "repair by operator"),
    *("repair by operand", "repair by dropping", "repair by an ignored number"),
    "the reference goes on otherwise",
)
_LAST = (
    *("reaches a reference result", "same calculation", "new equation"),
    *("repair is a reference result", "repair is round", "repair is regrouped"),
    *("repair by operator", "repair by operand", "repair by dropping"),
    *("repair by an ignored number", "astray from sound inputs"),
)
_NEIGHBOURLY = (
    *("first: false calculation", "first: off the reference", "first: astray"),
    *("first: astray on the path", "first: final", "same calculation", "astray"),
)
_MANY = 4


def given(evidence: Evidence) -> str:
    if evidence.reference.results:
        return REFERENCE
    return NOTHING if evidence.gold is None else ANSWER


def features(evidence: Evidence) -> list[Signs]:
    """Each statement's signs, with where it stands among the signs of the others."""
    own = [signs_of(evidence, statement) for statement in evidence.statements]
    if not own:
        return []
    rows = [dict(signs) for signs in own]
    _mark_order(rows, _FIRST, "first", "earlier")
    _mark_order(rows[::-1], _LAST, "last", "later")
    for at, (row, following) in enumerate(zip(rows, rows[1:], strict=False)):
        kind = "next" if "has a result" in row else "leads to"
        row |= {f"{kind}: {name}": 1 for name in _NEIGHBOURLY if name in following}
        following |= {f"previous: {name}": 1 for name in _NEIGHBOURLY if name in row}
        following["position"] = (at + 1) / len(rows)
    rows[0]["opens"] = rows[-1]["closes"] = 1
    _mark_distance(rows, own, "off on the path")
    for at in _mark_distance(rows, own, "astray on the path"):
        rows[at] |= {f"just before the fault: {name}": value for name, value in own[at].items()}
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


def _mark_distance(rows: list[Signs], own: list[Signs], sign: str) -> range:
    """Place each row by the first visible fault. Returns the prose that leads up to the fault."""
    faults = {"false calculation", "equation contradicts", sign}
    fault = next((at for at, row in enumerate(own) if faults & row.keys()), len(rows) - 1)
    sound = next((at for at in reversed(range(fault)) if "has a result" in own[at]), -1)
    for at, row in enumerate(rows):
        row[f"{sign} {max(-3, min(at - fault, 2)):+d}"] = 1
        if sound <= at < fault:
            row[f"{sign}: {'last result' if at == sound else 'prose'} before"] = 1
    return range(sound + 1, fault)


def chances(rows: list[Signs], weights: Weights) -> list[float]:
    scores = [sum(weights.get(name, 0) * value for name, value in row.items()) for row in rows]
    return softmax(scores).tolist()


@cache
def fitted_weights() -> dict[str, Weights]:
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))["weights"]
