"""Why each failed trace failed: its reasoning, or something that no better reasoning would mend."""

from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.columns import Cause
from brittlemap.core.frames import checked
from brittlemap.grading.endings import Ending
from brittlemap.grading.replies import parse_reply

RARELY, EXCESS = 0.03, 5  # an ending is suspect if right replies rarely have it, or far less often
HABIT = 10  # correct replies that it takes to show how a model ends
CUTS, NEAR_LIMIT = 3, 0.75  # so many cuts show a limit; this share of their length is near it
MID_SENTENCE, EARLY = "stops in mid-sentence", "stops before its answer"


def with_causes(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces with a `cause` and a plain `cause_detail`. Both are empty for a correct one.

    Causes that the table has are kept, unless it has a failure that they do not explain.
    """
    table = checked(traces, "correct")
    if (table["cause_detail"] == "")[~table["correct"]].any():
        table[["cause", "cause_detail"]] = _found(table)
    return traces.assign(**{name: table[name].array for name in ("cause", "cause_detail")})


def causes(traces: pd.DataFrame) -> pd.DataFrame:
    """A row a model and cause, the costliest first: its traces, the percentage points of accuracy
    that they cost, and their commonest detail with its number of traces."""
    traces = with_causes(checked(traces, "correct"))
    totals, failed = traces["model"].value_counts(), traces[traces["cause"] != ""]
    rows = []
    for (model, cause), details in failed.groupby(["model", "cause"])["cause_detail"]:
        counts = details.value_counts().sort_index()
        points = 100 * len(details) / totals[model]
        rows.append((model, cause, len(details), points, counts.idxmax(), counts.max()))
    columns = ["model", "cause", "traces", "points", "detail", "detail_traces"]
    return pd.DataFrame(rows, columns=columns).sort_values(
        ["model", "traces", "cause"], ascending=[True, False, True], ignore_index=True
    )


def _found(traces: pd.DataFrame) -> pd.DataFrame:
    grades = traces.reindex(columns=["log_correct", "our_correct"]).astype(object)
    texts = zip(traces["response"], traces["steps"], strict=True)
    table = traces.assign(
        **grades.where(grades.notna(), None),
        reply=[parse_reply(response or "\n".join(steps)) for response, steps in texts],
        cut="",
    )
    for _, replies in table.groupby("model"):
        table.loc[replies.index, "cut"] = _cuts(replies)
    found = [("", "") if trace.correct else _cause(trace) for trace in table.itertuples()]
    return pd.DataFrame(found).map(str).astype(str)


def _cuts(replies: pd.DataFrame) -> np.ndarray:
    """For each reply of one model: how its text shows that it was cut off, or "".

    Where a log gives no finish reason, a model's correct replies show how it ends when it is done.
    """
    correct = replies["correct"]
    failed = replies["reply"][~correct].map(lambda reply: reply.ending)
    if not failed.isin([Ending.BROKEN, Ending.WORD, Ending.AMOUNT]).any():
        return np.full(len(replies), "")
    right = replies["reply"][correct].map(lambda reply: reply.ending)
    ends = failed.reindex(replies.index)

    def has(end: Ending, least: int = HABIT) -> pd.Series:
        """The failures that end so, if correct replies rarely do, or far less often."""
        count = (right == end).sum()
        is_rare = len(right) >= least and count <= RARELY * len(right)
        is_rarer = (failed == end).mean() >= EXCESS * (count + 1) / (len(right) + 2)
        return (ends == end) & (is_rare or is_rarer)

    # A reply ended as it meant to if the log says why it ended, or if its answer is right.
    unsure = (replies["finish_reason"] == "") & ~replies["our_correct"].eq(True)
    visible = has(Ending.BROKEN, 0) | unsure & (has(Ending.WORD, 0) | has(Ending.AMOUNT))
    if visible.sum() < max(CUTS, (unsure & has(Ending.VALUE)).sum() / 3):
        return np.where(visible, MID_SENTENCE, "")
    # The log has a limit, then, which other replies will have met where a cut does not show.
    lengths = replies["reply"].map(lambda reply: len(reply.turn))
    is_long = lengths >= NEAR_LIMIT * lengths[visible].quantile(0.25)
    silent = unsure & is_long & (has(Ending.RESULT) | has(Ending.SENTENCE))
    silent &= (right == Ending.ANSWER).mean() >= 1 - 3 * RARELY
    silent &= silent.sum() <= visible.sum() / 3  # few cuts fall just where a sentence ends
    return np.select([visible | unsure & has(Ending.VALUE), silent], [MID_SENTENCE, EARLY], "")


def _cause(trace: Any) -> tuple[str, str]:
    reply = trace.reply
    if trace.status == "refused":
        return Cause.REFUSED, "declines to answer"
    if reply.loops:
        return Cause.LOOP, "repeats itself"
    if trace.status == "truncated" and trace.finish_reason:
        return Cause.UNFINISHED, "hit the token limit"
    if trace.cut or trace.status == "truncated":
        return Cause.UNFINISHED, trace.cut or EARLY
    if trace.status == "no_answer":
        if reply.ending is Ending.ANSWER:
            return Cause.FORMAT, trace.format_fault or "its answer cannot be read"
        return Cause.UNFINISHED, "gives no answer" if reply.turn.strip() else "is empty"
    is_gold = bool(trace.answer) and trace.answer == trace.gold
    if trace.format_fault and (trace.our_correct is not False or is_gold):
        return Cause.FORMAT, trace.format_fault
    if is_gold or trace.our_correct:
        return Cause.GRADE, "marked wrong, but the answer equals the gold"
    if trace.log_correct:
        return Cause.GRADE, "the log marks it right"
    return Cause.REASONING, "wrong answer"
