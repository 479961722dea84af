"""Why each failed trace failed: its reasoning, or something that no better reasoning would mend."""

from collections import Counter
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
_COLUMNS = ["cause", "cause_detail"]


def with_causes(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces with a `cause` and a plain `cause_detail`. Both are empty for a correct one.

    Causes that the table has are kept, unless it has a failure that they do not explain.
    """
    table = checked(traces, "correct")
    if (table["cause_detail"] == "")[~table["correct"]].any():
        table[_COLUMNS] = _found(table)
    return traces.assign(**{name: table[name].array for name in _COLUMNS})


def causes(traces: pd.DataFrame) -> pd.DataFrame:
    """The points of accuracy that each model loses to each cause, the costliest first.

    A row also has its `traces`, their commonest `detail`, and how many have it (`detail_traces`).
    """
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
    """The cause and detail of each failure."""
    texts = zip(traces["response"], traces["steps"], strict=True)
    table = traces.assign(text=[response or "\n".join(steps) for response, steps in texts])
    passed, failed = table[table["correct"]], table[~table["correct"]]
    grades = failed.reindex(columns=["log_correct", "our_correct"]).astype(object)
    failed = failed.assign(
        **grades.where(grades.notna(), None), reply=failed["text"].map(parse_reply), cut=""
    )
    for model, own in failed.groupby("model"):
        failed.loc[own.index, "cut"] = _cuts(own, passed.loc[passed["model"] == model, "text"])
    found = pd.DataFrame(map(_cause, failed.itertuples()), failed.index, _COLUMNS)
    return found.reindex(traces.index, fill_value="").map(str).astype(str)


def _cuts(failures: pd.DataFrame, correct_texts: pd.Series) -> np.ndarray:
    """For each failure of one model: how its text shows that it was cut off, or "".

    Where a log gives no finish reason, a model's correct replies show how it ends when it is done.
    """
    ends = failures["reply"].map(lambda reply: reply.ending)
    if not ends.isin([Ending.BROKEN, Ending.WORD, Ending.AMOUNT]).any():
        return np.full(len(failures), "")
    habit = Counter(parse_reply(text).ending for text in correct_texts)
    n_correct = len(correct_texts)

    def has(end: Ending, least: int = HABIT) -> pd.Series:
        """The failures that end so, if correct replies rarely do, or far less often."""
        is_rare = n_correct >= least and habit[end] <= RARELY * n_correct
        is_rarer = (ends == end).mean() >= EXCESS * (habit[end] + 1) / (n_correct + 2)
        return (ends == end) & (is_rare or is_rarer)

    # A reply ended as it meant to if the log says why it ended, or if its answer is right.
    unsure = (failures["finish_reason"] == "") & ~failures["our_correct"].eq(True)
    visible = unsure & (has(Ending.WORD, 0) | has(Ending.AMOUNT))
    if (ends == Ending.BROKEN).mean() / 2 + RARELY >= habit[Ending.BROKEN] / max(n_correct, 1):
        visible |= ends == Ending.BROKEN  # the limit may cut right replies too, after their answer
    if visible.sum() < max(CUTS, (unsure & has(Ending.VALUE)).sum() / 3):
        return np.where(visible, MID_SENTENCE, "")
    # The log has a limit, then, which other replies will have met where a cut does not show.
    lengths = failures["reply"].map(lambda reply: len(reply.turn))
    is_long = lengths >= NEAR_LIMIT * lengths[visible].quantile(0.25)
    silent = unsure & is_long & (has(Ending.RESULT) | has(Ending.SENTENCE))
    silent &= habit[Ending.ANSWER] >= (1 - 3 * RARELY) * max(n_correct, 1)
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
