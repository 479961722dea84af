"""The account of the lost points, in which each failure counts once."""

from collections import Counter
from math import isnan, nan
from statistics import fmean, harmonic_mean
from typing import Any

import pandas as pd

from brittlemap.account.catalogue import UNEXPLAINED
from brittlemap.account.failures import counted
from brittlemap.account.mistakes import mistakes, mistakes_of
from brittlemap.core.frames import checked
from brittlemap.core.phrasing import percent
from brittlemap.core.runs import Run
from brittlemap.grading.causes import with_causes

_ROW = ["mistake_id", "label", "source", "traces", "points", "basis", "remedy", "advice"]
_ROW += ["times_chance", "examples", "example_ids"]
_NO_CALCULATION = ("no_working", "asserted")
Records = list[dict[str, Any]]


def lost_points(
    traces: pd.DataFrame, found: pd.DataFrame | None = None, *, by_skill: bool = False
) -> pd.DataFrame:
    """The points of accuracy that each model loses to each cause and mistake, the costliest first
    and the unexplained rest last. With `by_skill`, each task has its own hundred points."""
    return summed(traces, found, ["model", "skill"] if by_skill else ["model"])


def accounts_of(run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A run's account, and the same by task. An earlier release stored neither."""
    if "account" in run and "account_by_skill" in run:
        return run["account"], run["account_by_skill"]
    traces, found = run["traces"], mistakes_of(run)
    return lost_points(traces, found), lost_points(traces, found, by_skill=True)


def summed(traces: pd.DataFrame, found: pd.DataFrame | None, keys: list[str]) -> pd.DataFrame:
    """The account of each group of traces that share the `keys`; with none, of them all."""
    traces = with_causes(checked(traces, "correct"))
    sizes = Counter(map(tuple, traces[keys].to_numpy()))
    groups: dict[tuple, Records] = {}
    for failure in counted(traces, mistakes(traces) if found is None else found):
        groups.setdefault(tuple(failure[key] for key in [*keys, "mistake_id"]), []).append(failure)
    order = sorted(groups, key=lambda g: (g[:-1], g[-1] == UNEXPLAINED, -len(groups[g]), g[-1]))
    rows = [_row(groups[g]) | {"points": 100 * len(groups[g]) / sizes[g[:-1]]} for g in order]
    return pd.DataFrame(rows, columns=[*keys, *_ROW])


def _row(failed: Records) -> dict[str, Any]:
    """Its examples are of two problems, and of middling length."""
    ranked = sorted(failed, key=lambda f: (len(f["evidence"]), f["problem_id"], f["trace_id"]))
    for name in ("problem_id", "evidence"):
        ranked = list({one[name]: one for one in ranked}.values())
    examples = [ranked[at] for at in sorted({len(ranked) // 3, 2 * len(ranked) // 3})]
    is_pattern = failed[0]["source"] == "answer"
    row = failed[0] | {
        "traces": len(failed),
        "times_chance": harmonic_mean([f["times_chance"] for f in failed]) if is_pattern else nan,
        "examples": [one["evidence"] for one in examples],
        "example_ids": [one["trace_id"] for one in examples],
    }
    return row | _basis(row, failed)


def _basis(row: dict[str, Any], failed: Records) -> dict[str, str]:
    """How a row is known."""
    match row["source"]:
        case "check":
            return {"basis": "checked"}
        case "answer":
            times = "over 10" if row["times_chance"] > 10 else f"{row['times_chance']:.1f}"
            return {"basis": f"pattern, {times} times as common as by chance"}
        case "habit":
            wrong = percent(fmean(one["failure_share"] for one in failed), 0)
            return {"basis": f"habit, in {wrong} of failures and {_usual(failed)}"}
        case "analyst":
            return {"basis": f"model-labelled; the label is also given to {_usual(failed)}"}
        case "cause":
            details = Counter(sorted(one["cause_detail"] for one in failed))
            return {"basis": "mostly: " * (len(details) > 1) + details.most_common(1)[0][0]}
    # A reply that shows no calculation explains nothing, even where the right ones show none.
    blank = [[m for f in failed for m in f["all"] if m["mistake_id"] == n] for n in _NO_CALCULATION]
    if len(most := max(blank, key=len)) < len(failed) / 10:
        return {"basis": ""}
    said = {"basis": f"{len(most):,} never calculate their answer; nor do {_usual(most)}"}
    return said | {key: most[0][key] for key in ("remedy", "advice") if 2 * len(most) > len(failed)}


def _usual(mistakes: Records) -> str:
    share = fmean(one["correct_share"] for one in mistakes)
    return f"{'an unknown share' if isnan(share) else percent(share, 0)} of correct traces"
