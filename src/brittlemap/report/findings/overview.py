"""The first cards: accuracy, how the log was read, and failures that are not reasoning."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from brittlemap.core.columns import Cause
from brittlemap.core.findings import CAUSES, Finding, Topic
from brittlemap.core.phrasing import percent, plural, who
from brittlemap.core.runs import Run
from brittlemap.report.table import clipped

LEADS = 0.1  # a cause with this share of the failures, and two points, opens the report
MATTERS = 0.05  # one with this share of some model's failures, and half a point, gets a card
HAPPENS = {
    Cause.FORMAT: "replies that are not in the form asked for",
    Cause.UNFINISHED: "replies that stop before they finish",
    Cause.LOOP: "replies that repeat themselves in a loop",
    Cause.GRADE: "disputed grades",
    Cause.REFUSED: "refusals",
}
ADVICE = {
    Cause.FORMAT: "Mend the prompt, the answer parser or the format reward before any reasoning.",
    Cause.UNFINISHED: "Raise the token limit or check the stop sequences, and evaluate again.",
    Cause.LOOP: "Try a higher temperature or a repetition penalty; more tokens will not help.",
    Cause.GRADE: "Read these traces in the explorer, and mend the grader or the gold answers.",
    Cause.REFUSED: "Read the refused prompts, and check the system prompt and any content filter.",
}


def cards(run: Run) -> Iterator[Finding]:
    traces, causes = run["traces"], run["causes"]
    causes["share"] = causes["traces"] / causes.groupby("model")["traces"].transform("sum")
    yield _opening(run["accuracy"], causes)
    yield from _reading(run, traces)
    others = causes[(causes["cause"] != Cause.REASONING) & (causes["share"] >= MATTERS)]
    others = others[others["points"] >= 0.5].sort_values("points", ascending=False, kind="stable")
    for row in others.drop_duplicates("cause").itertuples():
        yield _cause(row, others, traces)


def _opening(accuracy: pd.DataFrame, causes: pd.DataFrame) -> Finding:
    best, worst = accuracy.iloc[0], accuracy.iloc[-1]
    score = (
        f"The accuracy of the {len(accuracy)} models runs from {percent(worst.accuracy)} "
        f"({worst.model}) to {percent(best.accuracy)} ({best.model})."
        if len(accuracy) > 1
        else f"{who(best.model)} is correct in {best.correct:,} of "
        f"{plural(best.traces, 'trace')} ({percent(best.accuracy)})."
    )
    if causes.empty:
        return Finding(Topic.OVERVIEW, score)
    points = (causes.groupby("cause")["points"].sum() / len(accuracy)).sort_values(
        ascending=False, kind="stable"
    )
    lost = points.map("{:.1f}".format).replace("0.0", "under 0.1")
    costs = ", ".join(f"{CAUSES[cause].lower()} {cost}" for cause, cost in lost.items())
    mean = " on average" * (len(accuracy) > 1)
    costs = f"Points of accuracy lost{mean}, by cause: {costs}."
    other = points.drop(Cause.REASONING, errors="ignore")
    if other.empty or other.iloc[0] < max(LEADS * points.sum(), 2):
        return Finding(Topic.OVERVIEW, score, costs)
    cause = other.index[0]
    detail = causes[causes["cause"] == cause].groupby("detail")["detail_traces"].sum().idxmax()
    return Finding(
        Topic.OVERVIEW,
        f"Fix this first: {HAPPENS[cause]} ({detail}) cost {other.iloc[0]:.1f} points of "
        f"accuracy{mean}.",
        f"{score} {costs}",
        cause=cause,
    )


def _reading(run: Run, traces: pd.DataFrame) -> Iterator[Finding]:
    if rejected := len(run["rejected"]):
        yield Finding(
            Topic.OVERVIEW,
            f"{plural(rejected, 'unusable row')} had to be left out: see rejected.csv.",
        )
    if not (logged := int(traces["log_correct"].notna().sum()) if "log_correct" in traces else 0):
        return
    both = int((traces["log_correct"].notna() & traces["our_correct"].notna()).sum())
    disputes = len(run["disputes"])
    kept = f"The log's grade stands for {plural(logged - both, 'trace')} of kinds not graded here."
    if not both:
        yield Finding(Topic.OVERVIEW, "The log's grades could not be checked.", kept)
        return
    agreed = int((traces["log_correct"] == traces["our_correct"]).sum())
    malformed = both - agreed - disputes
    listed = f"In {malformed:,} the right answer lacks the form asked for. " * bool(malformed)
    listed += f"disputes.csv lists the {disputes:,} in dispute." * bool(disputes)
    yield Finding(
        Topic.OVERVIEW,
        f"brittlemap agrees with the log's own grades on {agreed:,} of {plural(both, 'trace')}.",
        f"{listed.strip()} {kept * (logged > both)}".strip(),
    )


def _cause(row: Any, others: pd.DataFrame, traces: pd.DataFrame) -> Finding:
    theirs = traces[(traces["model"] == row.model) & (traces["cause"] == row.cause)]
    typical = theirs[theirs["cause_detail"] == row.detail].drop_duplicates("problem_id").head(2)
    evidence = f"That is {plural(row.traces, 'trace')}, {percent(row.share, 0)} of its failures"
    evidence += f"; in {row.detail_traces:,} of them: {row.detail}."
    if row.cause == Cause.FORMAT and "our_correct" in theirs:
        right = int(theirs["our_correct"].fillna(False).sum())
        evidence += f" In {right:,} the right answer is there." * bool(right)
    if more := int((others["cause"] == row.cause).sum()) - 1:
        evidence += f" It also costs {plural(more, 'other model')} half a point or more."
    return Finding(
        Topic.CAUSE,
        f"{who(row.model)} loses {row.points:.1f} points to {HAPPENS[row.cause]}.",
        evidence,
        [_example(trace) for trace in typical.itertuples()],
        ADVICE[row.cause],
        model=row.model,
        cause=row.cause,
        failure_share=row.share,
    )


def _example(trace: Any) -> str:
    if trace.cause == Cause.GRADE:
        return f"{clipped(trace.answer, 60)} (gold: {clipped(trace.gold, 60)})"
    ending = " ".join((trace.response or " ".join(trace.steps)).split())
    return ("…" + ending[-140:] if len(ending) > 140 else ending) or "(an empty reply)"
