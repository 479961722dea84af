"""Counts that explain a change. They describe the two logs, and test nothing."""

from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.columns import Cause
from brittlemap.core.matrices import averaging
from brittlemap.stats.paired import by_problem
from brittlemap.stats.units import Units
from brittlemap.traces.identity import gold_key

CORRECT, COMPARED = "correct", "compared"
STATES = [CORRECT, *map(str, Cause)]
_ASKED = ["skill", "question", "gold"]
MOST_MISSING = 0.2  # of the base's problems, in the tasks that the new log has begun


def fates(before: pd.DataFrame, after: pd.DataFrame, rejected: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem of either log, with its `task`. Its `reason` is `compared`, or why it
    is not: its two `golds` differ, it is `missing` from the new log or only in it (`added`), or
    it has only `rejected` rows there, whose kind is then the reason."""
    old, new = (side.groupby("problem_id")[_ASKED].first() for side in (before, after))
    table = old.combine_first(new)
    kinds = rejected.groupby("problem_id")["kind"].first().reindex(table.index).fillna("missing")
    reason = kinds.where(table.index.isin(old.index), "added")
    shared = old.index.intersection(new.index)
    reason[shared] = COMPARED
    asked = (side.loc[shared, ["question", "gold"]].to_numpy().tolist() for side in (old, new))
    differ = [
        bool(one != other and one[1] and other[1] and gold_key(*one) != gold_key(*other))
        for one, other in zip(*asked, strict=True)
    ]
    reason[shared[np.array(differ, bool)]] = "golds"
    return pd.DataFrame({"task": table["skill"], "reason": reason.astype(str)})


def is_partial(problems: pd.DataFrame, is_cut: bool) -> bool:
    """Is too much of the base left out for a check to pass? `problems` are the `fates`.

    Requests may fail and tasks may be dropped, so long as most problems are compared. Problems
    that vanish unexplained from a task mean that the evaluation stopped early.
    """
    reason = problems["reason"][problems["reason"] != "added"]
    begun = reason[reason.ne("missing").groupby(problems["task"]).transform("any")]
    is_stopped = begun.eq("missing").mean() > MOST_MISSING or (is_cut and "missing" in set(reason))
    return bool(reason.eq(COMPARED).mean() <= 0.5 or is_stopped)


def pairs(pair: Units) -> pd.DataFrame:
    """Each problem's `outcome`, and a trace from each side that shows it."""
    table = by_problem(pair)
    cases = [table["change"] > 0, table["change"] < 0, table["after"] > 0.5]
    table["outcome"] = np.select(cases, ["fixed", "broken", "right"], "wrong")
    traces = pair.traces[["problem_id", "trace_id", "after", "correct"]]
    is_broken = traces["problem_id"].map(table["change"]) < 0
    shows = traces["correct"] == (is_broken != traces["after"])
    shown = traces.assign(shows=shows).sort_values("shows", kind="stable")
    ids = shown.groupby(["problem_id", "after"])["trace_id"].last().unstack()
    return table.join(ids.set_axis(["before_trace", "after_trace"], axis=1)).reset_index()


def moves(pair: Units) -> pd.DataFrame:
    """How many problems went from each cause, or from `correct`, to each other.

    Repeated samples divide a problem. The share that both sides have in one state stays there,
    and the rest moves in proportion, so that equal logs show no move.
    """
    states = pair.traces["cause"].replace("", CORRECT).to_numpy(str)[:, None] == np.array(STATES)
    before, after = _by_side(pair, states)
    stays = np.minimum(before, after)
    left = (before - stays) / np.maximum((before - stays).sum(axis=1, keepdims=True), 1e-12)
    moved = (left.T @ (after - stays) + np.diag(stays.sum(axis=0))).round(6)
    index = pd.MultiIndex.from_product([STATES, STATES], names=["before", "after"])
    return pd.Series(moved.ravel(), index, name="problems")[lambda n: n > 0].reset_index()


def overview(pair: Units) -> dict[str, Any]:
    """Each side's `samples` a problem, and its share of right `answers` whatever their form or the
    log's grade; and the problems with one reply graded both ways, and with other prompts."""
    traces = pair.traces
    ours = traces.reindex(columns=["our_correct"])["our_correct"].eq(True).fillna(False)
    is_gold = ours.astype(bool) | ((traces["answer"] == traces["gold"]) & (traces["gold"] != ""))
    right = traces["correct"] | (is_gold & pair.right_answer)
    answers = (side.mean() for side in _by_side(pair, right.to_numpy()))
    counts = np.bincount(traces["after"]) / (pair.problem.max() + 1)
    same = traces[traces["response"] != ""].groupby(["problem_id", "response"])
    both_ways = same[["correct", "after"]].nunique().gt(1).all(axis=1).groupby("problem_id").any()
    prompts = traces.groupby(["problem_id", "after"])["prompt"].min().unstack()
    names = ["answers_before", "answers_after", "samples_before", "samples_after"]
    found = {"regraded": both_ways.sum(), "reprompted": (prompts[False] != prompts[True]).sum()}
    return dict(zip(names, [*answers, *counts], strict=True)) | found


def samples(pair: Units) -> pd.DataFrame:
    """The change on the problems that the base `never`, `sometimes` and `always` solved.

    The first can only gain and the last only lose (regression to the mean). `chance` estimates
    what an unchanged model would show, from the problems that were one sample away (Good, 1953).
    """
    table, traces = by_problem(pair), pair.traces
    n = traces[~traces["after"]].groupby("problem_id").size()
    if (n > 1).mean() < 0.5:
        return pd.DataFrame()
    right = (table["before"] * n).round()
    gain, loss = ((right == 1) / n).sum(), ((right == n - 1) / n).sum()
    chance = pd.Series({"never": gain, "sometimes": loss - gain, "always": -loss})
    solved = np.select([right == 0, right == n], ["never", "always"], "sometimes")
    found = table.assign(solved_after=table["after"] > 0).groupby(solved)
    found = found.agg(
        problems=("before", "size"),
        solved_after=("solved_after", "sum"),
        before=("before", "mean"),
        after=("after", "mean"),
        contribution=("change", "sum"),
    ).reindex(chance.index)
    found = found.assign(contribution=found["contribution"] / len(n), chance=chance / len(n))
    return found.dropna().astype({"problems": int, "solved_after": int}).reset_index(names="solved")


def _by_side(pair: Units, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's mean before, and its mean after."""
    means = averaging(2 * pair.problem + pair.traces["after"].to_numpy()) @ values.astype(float)
    return means[::2], means[1::2]
