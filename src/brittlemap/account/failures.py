"""Every failed trace, under the one row of the account that counts it."""

from typing import Any

import pandas as pd

from brittlemap.account.answers import beside_gold
from brittlemap.account.catalogue import CATALOGUE, UNEXPLAINED
from brittlemap.account.mistakes import mistakes
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.frames import checked, for_loops
from brittlemap.core.phrasing import clipped
from brittlemap.grading.causes import with_causes

ENDING = 90  # the characters of a reply's end that are quoted
_TRACE = [*KEY, "problem_id", "skill", "question", "answer", "gold", "cause"]
_MISTAKE = ["mistake_id", "label", "source", "step", "evidence", "mended"]


def failures(traces: pd.DataFrame, found: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each failed trace, under its primary mistake, or else its cause, or else as
    "unexplained". `found` is the table of `mistakes`, if you have it."""
    traces = with_causes(checked(traces, "correct"))
    rows = counted(traces, mistakes(traces) if found is None else found)
    table = pd.DataFrame(rows, columns=_TRACE + _MISTAKE).astype(object)
    return table.astype(dict.fromkeys(table, str) | {"step": "Int64", "mended": bool})


def counted(traces: pd.DataFrame, found: pd.DataFrame) -> list[dict[str, Any]]:
    """A record for each failure: its trace, what counts it, and `all` of its mistakes."""
    catalogue, shown = CATALOGUE.to_dict("index"), dict[tuple, list[dict]]()
    for mistake in for_loops(found).to_dict("records"):
        shown.setdefault((mistake["model"], mistake["trace_id"]), []).append(mistake)
    records = []
    for trace in for_loops(traces[~traces["correct"]]).to_dict("records"):
        its = shown.get((trace["model"], trace["trace_id"]), [])
        if not (primary := next((one for one in its if one["primary"]), None)):
            name = _without_mistake(trace)
            said = [one["evidence"] for one in its if one["source"] == "analyst"]  # of no kind
            primary = catalogue[name] | {"mistake_id": name, "step": None, "mended": False}
            primary["evidence"] = said[0] if said else _evidence(trace)
        records.append(trace | primary | {"all": its})
    return records


def _without_mistake(trace: dict[str, Any]) -> str:
    if trace["cause"] == Cause.REASONING:
        return UNEXPLAINED
    is_right = trace.get("our_correct") is True or "" != trace["answer"] == trace["gold"]
    return (
        "format_unverified" if trace["cause"] == Cause.FORMAT and not is_right else trace["cause"]
    )


def _evidence(trace: dict[str, Any]) -> str:
    cause, gold = trace["cause"], trace["gold"]
    if cause in (Cause.REASONING, Cause.GRADE):
        return beside_gold(trace["answer"], gold)
    if not (reply := " ".join((trace["response"] or " ".join(trace["steps"])).split())):
        return "is empty"
    if cause == Cause.REFUSED:
        return f"“{clipped(reply, ENDING)}”"
    ending = f"ends “{'…' * (len(reply) > ENDING)}{reply[-ENDING:]}”"
    return f"{ending} (gold: {clipped(gold, 40)})" if cause == Cause.FORMAT and gold else ending
