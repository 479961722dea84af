"""Read logs that are to be compared, so that no difference comes from how they were read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.frames import checked
from brittlemap.core.runs import Run
from brittlemap.grading.causes import with_causes
from brittlemap.traces.files import Input
from brittlemap.traces.flags import Flags
from brittlemap.traces.identity import with_problem_ids
from brittlemap.traces.load import read_logs
from brittlemap.traces.references import with_references
from brittlemap.traces.telling import fails_for_form

GRADED = {"problem_id", "steps", "correct"}  # a table with these has been through load_traces


def load_alike(
    sources: Sequence[Input | Run], **options: Any
) -> tuple[list[pd.DataFrame], list[str]]:
    """The traces of each source, and notes on what was done to grade them alike.

    If the first source is a run, the logs are read as its own were. `options` are those of
    `load_traces`, and win over the run's. A column that they name need only be in one log.
    """
    flags = Flags(**options)
    flags = flags.after(sources[0]) if isinstance(sources[0], Run) else flags
    tables, readings = [], []
    for source in sources:
        if isinstance(source, Run):
            table = source["traces"]
            table.attrs["reading"] = source.notes("traces").get("reading", [])
        elif isinstance(source, pd.DataFrame) and set(source) >= GRADED:
            table = source
        else:
            table = with_references(read_logs(source, flags))
            readings += table.attrs["reading"]
        tables.append(checked(with_causes(table) if "response" in table else table, "correct"))
    flags.check_used(readings)
    return _graded_alike(_paired(tables))


def _paired(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Unless all give the same ids to the same questions, problems are matched by their text."""
    problems = {
        frozenset(zip(table["problem_id"], table["question"], strict=True)) for table in tables
    }
    return tables if len(problems) == 1 else list(map(with_problem_ids, tables))


def _graded_alike(tables: list[pd.DataFrame]) -> tuple[list[pd.DataFrame], list[str]]:
    """A log's own verdicts overrule our grades on every side, or on none."""
    # A table without our grades was made by hand, and only its own can stand.
    sides = {
        n: table for n, table in enumerate(tables) if {"our_correct", "log_correct"} <= set(table)
    }
    if all(map(_log_decides, sides.values())):
        return tables, []
    # A log may also fail a right answer for its form, which is fair only if every log can.
    all_judge_form = all(table["log_correct"].notna().any() for table in sides.values())
    changed = 0
    for number, table in sides.items():
        overruled = (table["correct"] != table["our_correct"]).fillna(False).astype(bool)
        overruled &= np.where(fails_for_form(table), not all_judge_form, _log_decides(table))
        if overruled.any():
            regraded = table.assign(correct=table["correct"] ^ overruled)
            tables[number] = with_causes(checked(regraded).drop(columns=["cause", "cause_detail"]))
            changed += overruled.sum()
    note = (
        "Only some of the logs have verdicts of their own, so brittlemap's grades are used for "
        f"all. That changes the grade of {changed:,} traces. To keep the verdicts, give every "
        "log a column of them."
    )
    return tables, [note] if changed else []


def _log_decides(traces: pd.DataFrame) -> bool:
    if readings := traces.attrs.get("reading"):
        return any("correct" in reading["columns"] for reading in readings)
    logged = traces.dropna(subset="log_correct")
    return not logged.empty and bool((logged["correct"] == logged["log_correct"]).all())
