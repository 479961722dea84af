"""A row of the judged modes, put into words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.phrasing import p_value, percent, plural
from brittlemap.stats import verdicts

TRAIN = (
    "Train on more problems of this kind, then check the new model: "
    "brittlemap select RUN POOL --finding {} --size 1000 --out train.jsonl"
)
_TEXTS = ("task", "task_names", "within", "basis", "measure")
_NUMBERS = (
    *("expected_rate", "expected_low", "expected_high", "held_out_rate", "failure_share"),
    *("p_skill_adjusted", "p_within_problem", "first_error_rate"),
)


def complete(modes: pd.DataFrame, permutations: int | None = None) -> pd.DataFrame:
    """The table with every column that these words need. Format 1 had fewer."""
    defaults = dict.fromkeys(_TEXTS, "") | dict.fromkeys(_NUMBERS, np.nan)
    if "p_floor" not in modes:  # its "held out" problems had a part in choosing the finding
        modes = modes.assign(p_floor=1 / ((permutations or 4999) + 1), held_out_rate=np.nan)
    modes = modes.assign(**{name: value for name, value in defaults.items() if name not in modes})
    return modes.fillna(dict.fromkeys([*_TEXTS, "length"], ""))


def _get(row: Any, name: str) -> Any:
    value = getattr(row, name, None)
    return None if pd.isna(value) else value


def p_of(row: Any, column: str) -> str:
    p = getattr(row, column)
    return f"p {'≤' if p <= (_get(row, 'p_floor') or 0) * 1.001 else '='} {p_value(p)}"


def evidence(row: Any) -> str:
    """The rate beside the baseline, the share of the failures, and what to expect anew."""
    problems = plural(row.n_problems, "problem")
    if row.basis == verdicts.WITHIN:
        return (
            f"Among samples of the same problem, those that do it are {_points(row.within_effect)} "
            f"{'less' if row.within_effect < 0 else 'more'} often correct than those that do not."
        )
    where = f"these {problems}" if row.kind == "problem" else f"the {problems} where it does"
    text = f"It is {percent(row.correct_rate, 0)} correct on {where}, "
    text += f"against {percent(row.baseline, 0)} overall."
    if row.verdict == "brittle" and pd.notna(row.failure_share):
        text += f" That covers {percent(row.failure_share, 0)} of its reasoning failures."
    if pd.notna(row.held_out_rate):
        text += (
            f" On {plural(int(row.held_out_problems), 'held-out problem')} it is "
            f"{percent(row.held_out_rate, 0)}, against {percent(row.held_out_baseline, 0)}."
        )
    elif pd.notna(row.expected_rate):
        text += f" {expectation(row)}"
    if row.task == verdicts.RESTATES:
        text += f" This mostly restates the task: {row.task_names}."
    return text


def expectation(row: Any) -> str:
    return (
        f"On new problems, expect about {percent(row.expected_rate, 0)} "
        f"({100 * row.expected_low:.0f} to {percent(row.expected_high, 0)})."
    )


def _points(difference: float) -> str:
    return plural(round(abs(100 * difference)), "point")


def small_print(row: Any) -> str:
    """What length, task, repeated samples and the analyst say of a mode."""
    return " ".join(_readings(row))


def _readings(row: Any) -> Iterator[str]:
    if length := _get(row, "length"):
        p = p_of(row, "p_length_adjusted")
        yield {
            verdicts.BEYOND: f"It holds among traces and problems of like length ({p}).",
            verdicts.UNDECIDED: f"Length is not ruled out as the reason ({p} given length).",
        }.get(length, f"Length predicts {percent(row.length_share, 0)} of the gap ({p} given it).")
    if task := _get(row, "task"):
        p = p_of(row, "p_skill_adjusted")
        yield {
            verdicts.BEYOND_TASK: f"It holds within tasks ({p}).",
            verdicts.RESTATES: f"Within tasks it is not shown to matter ({p}).",
        }.get(task, f"The data cannot tell it from a difference between tasks ({p} within tasks).")
    if _get(row, "p_within_problem") is not None and _get(row, "within_effect") is not None:
        low, effect, high = 100 * row.within_low, 100 * row.within_effect, 100 * row.within_high
        yield (
            f"Between samples of one problem it goes with {effect:+.0f} points of correctness "
            f"({low:+.0f} to {high:+.0f}; {p_of(row, 'p_within_problem')})."
        )


def advice(row: Any) -> str:
    """What to do about a brittle mode: the first of these that its evidence supports."""
    if row.task == verdicts.RESTATES:
        return "Work on that task as a whole. The table of tasks shows where it stands."
    if row.kind == "problem":
        return TRAIN.format(row.mode_id)
    if row.within == verdicts.WORSE:
        return (
            "The same problem goes worse in samples that do this. Read such a pair in the "
            "explorer; if the step leads the model astray, train on the samples that avoid it."
        )
    if row.within == verdicts.MARKS:
        return "This mostly marks hard problems. Train on those, rather than against the step."
    if row.length == verdicts.LONG:
        return "Length explains most of this. Work on long problems, rather than on this step."
    if pd.notna(row.p_within_problem):
        return (
            "The samples cannot yet tell whether this harms or only marks hard problems. Read its "
            "failures in the explorer, or sample more problems."
        )
    return (
        "This may harm, or only mark hard problems. Read its failures in the explorer; several "
        "samples of each problem would tell which."
    )


def nothing_stands_out(power: dict[str, Any], whose: str = "") -> str:
    """That no mode has a verdict, with what could have been detected, or why nothing could."""
    if power.get("limit"):
        return f"Modes cannot be judged{whose}. {power['statement']}"
    return f"No mode stands out{whose}. {power.get('statement', '')}".strip()
