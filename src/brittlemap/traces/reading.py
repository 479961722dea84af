"""Decide once how an input is read, and then grade any number of its rows in that way."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from brittlemap.core.messages import warn
from brittlemap.traces import plausibility
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.chats import UnknownShape
from brittlemap.traces.columns import ALIASES, Sources, find_sources, flag, likely_sources, pick
from brittlemap.traces.conventions import Conventions, check_separators, conventions_of
from brittlemap.traces.files import Input, open_rows
from brittlemap.traces.flags import Flags
from brittlemap.traces.formats import Log, recognise
from brittlemap.traces.left_out import LeftOut, unknown, unusable
from brittlemap.traces.outcomes import Trace, grade_row
from brittlemap.traces.rows import Record

TRACE_COLUMNS = [column.name for column in fields(Trace)]
_TYPES = dict.fromkeys(["trace_id", "problem_id", "model", "gold", "skill", "status"], "str")
_TYPES |= {"log_correct": "boolean", "our_correct": "boolean", "correct": "bool", "line": "int64"}
_FIRST = ["question", "response", "steps", "thinking", "gold", "correct", "log_correct"]


@dataclass(frozen=True)
class Reading:
    """How one input is read."""

    file: str
    format: str
    encoding: str
    sources: Sources
    named: dict[str, str]  # those of the columns that the user chose
    answer_kind: str | None
    conventions: Conventions
    model: str  # that its format or folder suggests, for rows that name none

    def facts(self) -> dict[str, Any]:
        """As plain data, to show and to store."""
        facts = asdict(self)
        sources = dict.fromkeys(_FIRST, ()) | facts.pop("sources")
        chosen = {ours: " or ".join(theirs) for ours, theirs in sources.items() if theirs}
        return facts | {"columns": chosen, "grade": "log" if "correct" in chosen else "ours"}

    def grade(self, records: Iterable[Record], strict: bool) -> tuple[pd.DataFrame, list[LeftOut]]:
        """The traces of some of the input's records, with their `file` and `line`, and what is left
        out. Models and ids are as the rows give them."""
        found: list[dict[str, Any]] = []
        left_out: list[LeftOut] = []
        for line, row, fault in records:
            try:
                for trace in self._traces(row, fault):
                    if trace.status == "unknown":
                        left_out.append(unknown(self.file, line, trace, len(found)))
                    else:
                        found.append(vars(trace) | {"file": self.file, "line": line})
            except UnusableRow as error:
                left_out.append(unusable(self.file, line, str(error), strict))
        table = pd.DataFrame(found, columns=[*TRACE_COLUMNS, "file", "line"]).astype(_TYPES)
        check_separators(table)
        return table, left_out

    def _traces(self, row: dict[str, Any], fault: str) -> list[Trace]:
        if fault:
            raise UnusableRow(fault)
        try:
            return grade_row(row, self.answer_kind, self.conventions.keeps_thinking)
        except UnknownShape as error:
            advice = flag("response", f"{self.sources['response'][0]}.{error.path}")
            raise UnusableRow(f"{error}; name its text, as in {advice}") from error


def open_log(
    source: Input, name: str, flags: Flags, *, is_streamed: bool = False
) -> tuple[Reading, Iterator[Record]]:
    """How to read a log, and its records under our column names."""
    log = recognise(open_rows(source, name, flags, is_streamed=is_streamed))
    rows = log.rows
    named, given = flags.found_in(rows)
    for ours, theirs in named.items():
        if ours not in flags.columns and theirs not in ("", ours) and rows.has(ours):
            warn(
                f"{name} has a column '{ours}', but '{theirs}' is read in its place, as in the "
                f"run. If that is wrong, add {flag(ours, ours)}."
            )
    sources = _sources(log, given, flags.answer_kind)
    conventions = conventions_of(rows, sources)

    def as_ours(row: dict[str, Any]) -> dict[str, Any]:
        return conventions.settled(pick(row, sources))

    if log.is_plain and rows.sample:
        sample = list(map(as_ours, rows.sample))
        plausibility.check_complete(rows, sample, sources, {**named, **flags.columns})
        if "answer" not in named:
            plausibility.check_answer_column(rows, sample, sources)
        if "response" not in named:
            plausibility.check_replies(rows, sample, sources)
    reading = Reading(
        name, log.format, rows.encoding, sources, named, flags.answer_kind, conventions, log.model
    )
    return reading, (Record(line, as_ours(row), fault) for line, row, fault in rows)


def _sources(log: Log, given: Sources, answer_kind: str | None) -> Sources:
    """The user's columns, then the format's, then for a plain table those known by their names."""
    own = {ours: [path] if path else [] for ours, path in log.columns.items() if path != ""}
    if given.get("correct"):
        own.pop("log_correct", None)
    elif answer_kind and own.get("gold"):  # the user asks for our grading
        own.pop("correct", None)
    if not log.is_plain:
        return own | given
    sources = find_sources(log.rows, own | given, ALIASES)
    return sources | likely_sources(log.rows, sources)
