"""Read logs that are to be compared, so that no difference comes from how they were read."""

import io
from collections.abc import Sequence
from contextlib import redirect_stderr
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.frames import checked
from brittlemap.core.runs import FORMAT_VERSION, Run
from brittlemap.grading.causes import with_causes
from brittlemap.migrations import format_of
from brittlemap.traces.files import Input
from brittlemap.traces.flags import Flags
from brittlemap.traces.identity import gold_key, with_problem_ids
from brittlemap.traces.load import read_logs
from brittlemap.traces.references import with_references
from brittlemap.traces.telling import fails_for_form

GRADED = {"problem_id", "steps", "correct"}  # a table with these has been through load_traces
NEARLY_ALL = 0.9
REGRADED = "Another release made the base's run, so its replies were graded anew, like the others."
BY_ID = "{count:,} problems are worded differently in the logs, and were matched by their ids."
_AS_LOGGED = """trace_id model question response gold reference skill finish_reason
prompt log_correct format_fault"""
_ASKED = ["problem_id", "question", "gold"]


def load_alike(
    sources: Sequence[Input | Run], **options: Any
) -> tuple[list[pd.DataFrame], list[str]]:
    """The traces of each source, and notes on what was done to grade them alike.

    If the first source is a run, the logs are read as its own were. `options` are those of
    `load_traces`, and win over the run's. A column that they name need only be in one log.
    """
    flags = Flags(**options)
    flags = flags.after(sources[0]) if isinstance(sources[0], Run) else flags
    tables, readings, notes = [], [], []
    for source in sources:
        if isinstance(source, Run):
            table = _stored(source, flags)
            notes += [REGRADED] if is_earlier(source) else []
        elif isinstance(source, pd.DataFrame) and set(source) >= GRADED:
            table = source
        else:
            table = with_references(read_logs(source, flags))
            readings += table.attrs["reading"]
        tables.append(checked(with_causes(table) if "response" in table else table, "correct"))
    flags.check_used(readings)
    tables, paired = _paired(tables)
    tables, graded = _graded_alike(tables)
    return tables, list(dict.fromkeys([*notes, *paired, *graded]))


def is_earlier(run: Run) -> bool:
    """Did another release make this run? Then its grades and its mistakes are not this one's."""
    ours = metadata.version("brittlemap")
    theirs = run.manifest.get("libraries", {}).get("brittlemap", ours)
    return theirs != ours or format_of(run, "traces.parquet") < FORMAT_VERSION


def _stored(run: Run, flags: Flags) -> pd.DataFrame:
    """A run's traces. Another release's are graded anew, from what their logs gave."""
    table, rejected = checked(run["traces"]), run["rejected"].to_dict("records")
    readings = run.notes("traces").get("reading", [])
    if is_earlier(run):
        given = {name for reading in readings for name in reading["columns"]}
        given |= {"steps", "answer"} if (table["response"] == "").any() else set()
        given |= {"correct"} if (table["gold"] == "").any() else set()
        kept = [*_AS_LOGGED.split(), *given & {"steps", "answer", "correct"}]
        log = table[table.columns.intersection(kept)]
        log = log.assign(group=table["group"].where(table["group"] != table["problem_id"], ""))
        with redirect_stderr(io.StringIO()):  # how its columns are read is of no interest
            table = read_logs(log, Flags(answer_kind=flags.answer_kind))
        readings, rejected = table.attrs["reading"], [*rejected, *table.attrs["rejected"]]
    table.attrs = {"reading": readings, "rejected": rejected}
    return table


def _paired(tables: list[pd.DataFrame]) -> tuple[list[pd.DataFrame], list[str]]:
    """Unless all give the same ids to the same questions, problems are matched by their text, and
    what is left by the logs' own ids."""
    problems = {
        frozenset(zip(table["problem_id"], table["question"], strict=True)) for table in tables
    }
    if len(problems) == 1:
        return tables, []
    base, *others = map(with_problem_ids, tables)
    matches = [_by_id(base, other) for other in others]
    for other, match in zip(others, matches, strict=True):
        for name in ("problem_id", "group"):
            other[name] = other[name].map(match).fillna(other[name]) if match else other[name]
    count = max(map(len, matches))
    return [base, *others], [BY_ID.format(count=count)] if count else []


def _by_id(base: pd.DataFrame, new: pd.DataFrame) -> dict[str, str]:
    """The base's problem for each new one that is worded differently. Ids may be mere row numbers,
    so nearly all must have one question inside the other, or golds that agree beyond chance."""

    def unmatched(table: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        rows = table[_ASKED].assign(id=table["trace_id"].str.replace(r"(#\d+)+$", "", regex=True))
        rows = rows[~rows["problem_id"].isin(other["problem_id"])]
        return rows.drop_duplicates("problem_id").drop_duplicates("id", keep=False)

    both = unmatched(base, new).merge(unmatched(new, base), on="id", suffixes=("", "_new"))
    rows = list(both.itertuples())
    golds = pd.Series([gold_key(row.question, row.gold) for row in rows], dtype=object)
    agree = golds == [gold_key(row.question_new, row.gold_new) for row in rows]
    chance = (golds.value_counts(normalize=True) ** 2).sum() ** agree.sum()
    nested = [row.question in row.question_new or row.question_new in row.question for row in rows]
    if not rows or agree.mean() < NEARLY_ALL or (chance > 1e-4 and np.mean(nested) < NEARLY_ALL):
        return {}
    return dict(zip(both["problem_id_new"], both["problem_id"], strict=True))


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
        "Only some of the logs have grades of their own, so brittlemap's grades are used for "
        f"all. That changes the grade of {changed:,} traces. To keep the logs' grades, give every "
        "log a `correct` column."
    )
    return tables, [note] if changed else []


def _log_decides(traces: pd.DataFrame) -> bool:
    if readings := traces.attrs.get("reading"):
        return any("correct" in reading["columns"] for reading in readings)
    logged = traces.dropna(subset="log_correct")
    return not logged.empty and bool((logged["correct"] == logged["log_correct"]).all())
