"""The account of the lost points, in which each failure counts once."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from brittlemap.account.answers import beside_gold
from brittlemap.account.catalogue import CATALOGUE, UNEXPLAINED
from brittlemap.account.mistakes import mistakes
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.frames import checked
from brittlemap.core.phrasing import clipped, percent
from brittlemap.grading.causes import with_causes

ENDING = 90  # the characters of a reply's end that are quoted
_TRACE = [*KEY, "problem_id", "skill", "question", "answer", "gold", "cause"]
_MISTAKE = ["mistake_id", "label", "source", "step", "evidence", "mended"]
_ROW = ["mistake_id", "label", "source", "traces", "points", "basis", "remedy", "advice"]
_ROW += ["times_chance", "examples", "example_ids"]


def failures(traces: pd.DataFrame, found: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each failed trace, under its primary mistake, or else its cause, or else as
    "unexplained". `found` is the table of `mistakes`, if you have it."""
    return _failures(with_causes(checked(traces, "correct")), found)[_TRACE + _MISTAKE]


def lost_points(
    traces: pd.DataFrame, found: pd.DataFrame | None = None, *, by_skill: bool = False
) -> pd.DataFrame:
    """The points of accuracy that each model loses to each cause and mistake, the costliest first
    and the unexplained rest last. With `by_skill`, each task has its own hundred points."""
    return summed(traces, found, ["model", "skill"] if by_skill else ["model"])


def summed(traces: pd.DataFrame, found: pd.DataFrame | None, keys: list[str]) -> pd.DataFrame:
    """The account of each group of traces that share the `keys`; with none, of them all."""
    traces = with_causes(checked(traces, "correct"))
    sizes = traces.assign(size=1).groupby(keys or (lambda _: 0))["size"].transform("size")
    found = mistakes(traces) if found is None else found
    failed = _failures(traces.assign(points=100 / sizes), found)
    rows = [
        dict(zip([*keys, "mistake_id"], group, strict=True)) | _row(its, found)
        for group, its in failed.groupby([*keys, "mistake_id"])
    ]
    table = pd.DataFrame(rows, columns=[*keys, *_ROW])
    order = table.assign(last=table["mistake_id"] == UNEXPLAINED, cost=-table["traces"])
    return table.loc[order.sort_values([*keys, "last", "cost"]).index].reset_index(drop=True)


def metrics(traces: pd.DataFrame) -> dict[str, float]:
    """Accuracy, and the share of the traces lost to each cause and mistake, for a dashboard.

    `cause/…` and `mistake/…` each sum to the share that failed. `habit/…` counts every failure
    with that habit, reported or not. The keys are the same at each call, with any tasks' accuracy
    under `task/…`. Several models' keys start with the model's name.
    """
    traces = with_causes(checked(traces, "correct"))
    found = mistakes(traces)
    failed, several = failures(traces, found), traces["model"].nunique() > 1
    numbers = {}
    for model, own in traces.groupby("model"):
        its = _metrics(own, failed[failed["model"] == model], found[found["model"] == model])
        numbers |= {f"{model}/" * several + key: float(value) for key, value in its}
    return numbers


def _metrics(traces: pd.DataFrame, failed: pd.DataFrame, found: pd.DataFrame) -> Iterator[tuple]:
    yield from (("traces", len(traces)), ("accuracy", traces["correct"].mean()))
    groups = {
        "cause": (failed["cause"], [cause.value for cause in Cause]),
        "mistake": (failed["mistake_id"], CATALOGUE.index),
        "habit": (found["mistake_id"], CATALOGUE.index[CATALOGUE["source"] == "habit"]),
    }
    for group, (column, names) in groups.items():
        counts = column.value_counts()
        yield from ((f"{group}/{name}", counts.get(name, 0) / len(traces)) for name in names)
    tasks = traces[traces["skill"] != ""].groupby("skill")["correct"].mean()
    yield from ((f"task/{task}", rate) for task, rate in tasks.items())


def _failures(traces: pd.DataFrame, found: pd.DataFrame | None) -> pd.DataFrame:
    found = mistakes(traces) if found is None else found
    failed = traces[~traces["correct"]]
    failed = failed.drop(columns=failed.columns.intersection(found.columns).difference(KEY))
    failed = failed.merge(found[found["primary"]], how="left", on=KEY)
    said = found[found["source"] == "analyst"].drop_duplicates(KEY)  # even if it fits no kind
    failed = failed.fillna(failed[KEY].merge(said[[*KEY, "evidence"]], how="left"))
    is_right = failed.reindex(columns=["our_correct"])["our_correct"].astype("boolean")
    is_right = is_right.fillna(False) | (failed["answer"] == failed["gold"]) & (
        failed["gold"] != ""
    )
    rest = failed["cause"].replace(Cause.REASONING.value, UNEXPLAINED)
    rest = rest.mask((rest == Cause.FORMAT) & ~is_right, "format_unverified")
    failed["mistake_id"] = failed["mistake_id"].fillna(rest)
    failed = failed.fillna(failed[["mistake_id"]].join(CATALOGUE, on="mistake_id"))
    evidence = [
        _evidence(row) if pd.isna(row.evidence) else row.evidence for row in failed.itertuples()
    ]
    return failed.assign(evidence=pd.array(evidence, str), mended=failed["mended"].eq(True))


def _evidence(trace: Any) -> str:
    if trace.cause in (Cause.REASONING, Cause.GRADE):
        return beside_gold(trace.answer, trace.gold)
    reply = " ".join((trace.response or " ".join(trace.steps)).split())
    if trace.cause == Cause.REFUSED:
        return f"“{clipped(reply, ENDING)}”"
    gold = f" (gold: {clipped(trace.gold, 40)})" * (
        trace.cause == Cause.FORMAT and trace.gold != ""
    )
    return f"ends “{'…' * (len(reply) > ENDING)}{reply[-ENDING:]}”{gold}" if reply else "is empty"


def _row(failed: pd.DataFrame, found: pd.DataFrame) -> dict[str, Any]:
    """Its examples are of two problems, and of middling length."""
    distinct = failed.drop_duplicates("problem_id").drop_duplicates("evidence")
    ranked = distinct.assign(n=distinct["evidence"].str.len()).sort_values(["n", "problem_id"])
    examples = ranked.iloc[sorted({len(ranked) // 3, 2 * len(ranked) // 3})]
    row = failed.iloc[0][["label", "source", "remedy", "advice"]].to_dict() | {
        "traces": len(failed),
        "points": failed["points"].sum(),
        "times_chance": 1 / (1 / failed["times_chance"]).mean(),
        "basis": _basis(failed),
        "examples": list(examples["evidence"]),
        "example_ids": list(examples["trace_id"]),
    }
    return row | _unread(failed, found) if row["source"] == "none" else row


def _unread(failed: pd.DataFrame, found: pd.DataFrame) -> dict[str, str]:
    """A reply that shows no calculation explains nothing, even where right ones show none."""
    blank = found[found["mistake_id"].isin(["no_working", "asserted"])].merge(failed[KEY])
    if len(blank) < len(failed) / 10:
        return {}
    most = blank[blank["mistake_id"] == blank["mistake_id"].mode()[0]]
    usual = blank.groupby("mistake_id")["correct_share"].mean().sum(min_count=1)
    basis = f"{len(blank):,} show no calculation for their answer"
    basis += f", like {usual:.0%} of correct traces" * bool(pd.notna(usual))
    remedy = most.iloc[0][["remedy", "advice"]].to_dict() if 2 * len(blank) > len(failed) else {}
    return {"basis": basis, **remedy}


def _basis(failed: pd.DataFrame) -> str:
    """How a row is known."""
    wrong, right = (percent(failed[f"{side}_share"].mean(), 0) for side in ("failure", "correct"))
    match failed["source"].iloc[0]:
        case "check":
            return "checked"
        case "answer":
            times = 1 / (1 / failed["times_chance"]).mean()
            return f"pattern, {'over 10' if times > 10 else f'{times:.1f}'} times chance"
        case "habit":
            return f"habit of {wrong} of failures, {right} of correct traces"
        case "analyst":
            return f"model-labelled, as are {right} of correct traces"
        case "cause":
            details = failed["cause_detail"].value_counts().sort_index()
            return "mostly: " * (len(details) > 1) + details.idxmax()
    return ""
