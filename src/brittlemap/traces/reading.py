"""Decide once how an input is read, and then grade any number of its rows in that way."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.core.runs import Run
from brittlemap.traces import columns, plausibility
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.chats import UnknownShape
from brittlemap.traces.columns import Sources, pick
from brittlemap.traces.conventions import Conventions, check_separators, conventions_of
from brittlemap.traces.files import file_rows, frame_rows
from brittlemap.traces.formats import Log, recognise
from brittlemap.traces.left_out import LeftOut, unknown, unusable
from brittlemap.traces.outcomes import Trace, grade_row
from brittlemap.traces.rows import Record

Input: TypeAlias = str | os.PathLike[str] | pd.DataFrame
TRACE_COLUMNS = [column.name for column in fields(Trace)]
_TYPES = dict.fromkeys(["trace_id", "problem_id", "model", "gold", "skill", "status"], "str")
_TYPES |= {"log_correct": "boolean", "our_correct": "boolean", "correct": "bool", "line": "int64"}
_FIRST = ["question", "response", "steps", "thinking", "gold", "correct", "log_correct"]


@dataclass(frozen=True)
class Flags:
    """The options of `load_traces`, and those of an earlier run, which apply where they fit."""

    columns: Mapping[str, str] | None = None
    model: str | None = None
    strict: bool = False
    encoding: str | None = None
    answer_kind: str | None = None
    earlier_columns: Mapping[str, str] = field(default_factory=dict)
    earlier_encoding: str | None = None

    @property
    def mapping(self) -> dict[str, str]:
        return columns.check_mapping(self.columns or {})

    def after(self, run: Run) -> Flags:
        """Read as the run's logs were read. A notebook may have chosen more than its study says."""
        study = run.study.traces
        named, kind = (dict(study.columns), study.answer_kind) if study else ({}, None)
        encoding = None
        for reading in run.notes("traces").get("reading", []):
            named |= reading.get("named", {})
            kind = reading.get("answer_kind") or kind
            encoding = encoding if reading["encoding"].startswith("utf") else reading["encoding"]
        used = set(self.mapping.values()) - {""}
        earlier = {o: t for o, t in columns.check_mapping(named).items() if t not in used}
        kind = self.answer_kind or kind
        return replace(self, answer_kind=kind, earlier_columns=earlier, earlier_encoding=encoding)

    def check_used(self, readings: Sequence[Mapping[str, Any]]) -> None:
        """Stop at a named column that none of the inputs has."""
        for ours, theirs in self.mapping.items():
            if not any(reading["named"].get(ours) == theirs for reading in readings):
                raise BrittlemapError(
                    f"--column {ours}={theirs}: no input has a column '{theirs}'."
                )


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
            flag = plausibility.flag("response", f"{self.sources['response'][0]}.{error.path}")
            raise UnusableRow(f"{error}; name its text, as in {flag}") from error


def open_log(
    source: Input, name: str, flags: Flags, *, is_streamed: bool = False
) -> tuple[Reading, Iterator[Record]]:
    """How to read a log, and its records under our column names."""
    if isinstance(source, pd.DataFrame):
        log = recognise(frame_rows(source, name))
    else:
        rows = file_rows(
            Path(source).expanduser(),
            name,
            names=[*flags.earlier_columns.values(), *flags.mapping.values()],
            encoding=flags.encoding,
            legacy_encoding=flags.earlier_encoding,
            is_streamed=is_streamed,
        )
        log = recognise(rows)
    rows = log.rows
    named: dict[str, str] = {}
    given: Sources = {}
    for mapping in (flags.earlier_columns, flags.mapping):
        found = columns.named_sources(rows, mapping)
        named, given = named | {ours: mapping[ours] for ours in found}, given | found
    for ours, theirs in named.items():
        if ours not in flags.mapping and theirs not in ("", ours) and rows.has(ours):
            warn(
                f"{name} has a column '{ours}', but '{theirs}' is read in its place, as in the "
                f"run. If that is wrong, add {plausibility.flag(ours, ours)}."
            )
    sources = _sources(log, given, flags.answer_kind)

    def picked() -> Iterator[Record]:
        return (Record(line, pick(row, sources), fault) for line, row, fault in rows)

    if is_guessed := log.is_plain and bool(rows.sample):
        plausibility.check_complete(rows, sources, named | flags.mapping)
    conventions = conventions_of(picked(), name)
    sample = [conventions.settled(pick(row, sources)) for row in rows.sample]
    if is_guessed and "answer" not in named:
        plausibility.check_answer_column(sample, sources, name)
    if is_guessed and "response" not in named:
        plausibility.check_replies(rows, sample, sources)
    reading = Reading(
        name, log.format, rows.encoding, sources, named, flags.answer_kind, conventions, log.model
    )
    return reading, (Record(line, conventions.settled(row), fault) for line, row, fault in picked())


def _sources(log: Log, given: Sources, answer_kind: str | None) -> Sources:
    """The user's columns, then the format's, then for a plain table those known by their names."""
    own = {ours: [path] if path else [] for ours, path in log.columns.items() if path != ""}
    if given.get("correct"):
        own.pop("log_correct", None)
    elif answer_kind and own.get("gold"):  # the user asks for our grading
        own.pop("correct", None)
    if not log.is_plain:
        return own | given
    sources = columns.find_sources(log.rows, own | given, columns.ALIASES)
    return sources | columns.likely_sources(log.rows, sources)
