"""Tell the user how the inputs were read, and how the log's grades compare with ours."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from brittlemap.core.messages import say
from brittlemap.core.phrasing import plural

_UNSAID = ("id", "epoch", "error", "prompt", "format_fault")


def grades_differ(traces: pd.DataFrame) -> pd.Series:
    """Which traces have a grade from the log, and the opposite one from us."""
    return (traces["log_correct"] != traces["our_correct"]).fillna(False).astype(bool)


def fails_for_form(traces: pd.DataFrame) -> pd.Series:
    """Which traces have the right answer, and are failed by the log for a form that they lack."""
    return (
        grades_differ(traces) & traces["our_correct"].fillna(False) & traces["format_fault"].ne("")
    )


def counts(traces: pd.DataFrame) -> dict[str, int]:
    """`compared` traces have both grades. Of those that differ, `format_faults` are explained."""
    has_log = traces["log_correct"].notna()
    masks = {
        "graded_by_log": has_log,
        "compared": has_log & traces["our_correct"].notna(),
        "format_faults": fails_for_form(traces),
        "disputes": grades_differ(traces) & ~fails_for_form(traces),
    }
    return {"rows": len(traces)} | {name: int(mask.sum()) for name, mask in masks.items()}


def say_read(readings: Sequence[Mapping[str, Any]]) -> None:
    """Two or three lines for each run of files that were read alike."""
    for _, alike in groupby(readings, lambda r: (r["format"], r["encoding"], r["columns"])):
        first, *others = group = list(alike)
        total = Counter[str]()
        for reading in group:
            total.update({key: value for key, value in reading.items() if isinstance(value, int)})
        columns = first["columns"].items()
        is_own = first["format"] == "a DataFrame table" and all(o == t for o, t in columns)
        if is_own and not total["disputes"]:
            continue
        files = Path(first["file"]).name + (f" and {len(others)} more" if others else "")
        encoding = "" if first["encoding"] == "utf-8" else f" in {first['encoding']}"
        count = f": {plural(total['rows'], 'trace')}" if "rows" in first else ""
        say(f"Read {files} as {first['format']}{encoding}{count}.")
        say("  Columns: " + ", ".join(f"{o}={theirs}" for o, theirs in columns if o not in _UNSAID))
        if total["graded_by_log"]:
            say(f"  {_agreement(total, first['grade'])}")
        elif None in first["conventions"]["marks"].values():
            say("  The log's scores are not 0 or 1. To compare them with ours, add --pass-mark.")


def _agreement(total: Mapping[str, int], grade: str) -> str:
    compared, faults, disputes = (total[key] for key in ("compared", "format_faults", "disputes"))
    if not compared:
        return "The log's grades are kept: we have no gold answer of a kind that we can grade."
    parts = [f"The log's grades and ours agree on {compared - faults - disputes:,} of {compared:,}"]
    if faults:
        parts += [f"{faults:,} right answers still fail, as they lack the form asked for"]
    if disputes:
        used = "the log's are kept" if grade == "log" else "ours are used"
        parts += [f"{disputes:,} differ, and {used} (`brittlemap grade --disputes` lists them)"]
    if unknown := total["graded_by_log"] - compared:
        parts += [f"{unknown:,} that we cannot grade keep the log's"]
    return "; ".join(parts) + "."
