"""The first cards: accuracy, how the log was read, and failures that are not reasoning."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from brittlemap import tables
from brittlemap.core.columns import Cause
from brittlemap.core.findings import Finding, Topic
from brittlemap.core.runs import Run
from brittlemap.report.table import clipped
from brittlemap.report.words import card

LEADS = 0.1  # a cause with this share of the failures, and two points, opens the report
MATTERS = 0.05  # one with this share of some model's failures, and half a point, gets a card
ENDING = 140  # the characters of a reply that are quoted


def cards(run: Run) -> Iterator[Finding]:
    traces, causes, rejected = run["traces"], run["causes"], run["rejected"]
    yield _opening(tables.accuracy(traces, rejected=rejected).data, causes)
    if unusable := (rejected["kind"] != "unknown").sum():
        yield card(Topic.OVERVIEW, "unusable", {"rows": unusable})
    grades = traces.reindex(columns=["log_correct", "our_correct"]).astype("boolean")
    if logged := grades["log_correct"].count():
        agree = grades["log_correct"] == grades["our_correct"]
        counts = {"both": agree.count(), "agreed": agree.sum(), "disputes": len(run["disputes"])}
        yield card(Topic.OVERVIEW, "grades", {"logged": logged, **counts})

    causes["share"] = causes["traces"] / causes.groupby("model")["traces"].transform("sum")
    costly = causes[(causes["share"] >= MATTERS) & (causes["points"] >= 0.5)]
    costly = costly.sort_values("points", ascending=False, kind="stable")
    for cause, rows in costly.groupby("cause", sort=False):
        if cause != Cause.REASONING:
            yield _cause(rows.iloc[0], len(rows) - 1, traces.assign(**grades))


def _opening(accuracy: pd.DataFrame, causes: pd.DataFrame) -> Finding:
    graded = accuracy[accuracy["traces"] > 0]
    lost = causes.groupby("cause")["points"].sum() / len(graded)
    lost = lost.sort_values(ascending=False, kind="stable")
    facts = {"models": list(graded.itertuples()), "lost": lost}
    facts["ungraded"] = list(accuracy[accuracy["ungraded"] > 0].itertuples())
    other = lost.drop(Cause.REASONING, errors="ignore")
    if other.empty or other.iloc[0] < max(LEADS * lost.sum(), 2):
        return card(Topic.OVERVIEW, "accuracy", facts)
    cause = other.index[0]
    detail = causes[causes["cause"] == cause].groupby("detail")["detail_traces"].sum().idxmax()
    facts |= {"cause": cause, "detail": detail}
    return card(Topic.OVERVIEW, "fix_first", facts, cause=cause)


def _cause(row: pd.Series, other_models: int, traces: pd.DataFrame) -> Finding:
    theirs = traces[(traces["model"] == row["model"]) & (traces["cause"] == row["cause"])]
    typical = theirs[theirs["cause_detail"] == row["detail"]].drop_duplicates("problem_id").head(2)
    return card(
        Topic.CAUSE,
        "cause",
        {"row": row, "right": theirs["our_correct"].sum(), "other_models": other_models},
        examples=[_example(trace) for trace in typical.itertuples()],
        model=row["model"],
        cause=row["cause"],
        failure_share=row["share"],
    )


def _example(trace: Any) -> str:
    if trace.cause == Cause.GRADE:
        return f"{clipped(trace.answer, 60)} (gold: {clipped(trace.gold, 60)})"
    reply = " ".join((trace.response or " ".join(trace.steps)).split())
    return ("…" + reply[-ENDING:] if len(reply) > ENDING else reply) or "(an empty reply)"
