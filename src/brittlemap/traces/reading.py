"""Decide once how an input is read, and then grade any number of its rows in that way."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.traces import columns, plausibility, scores
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.chats import UnknownShape
from brittlemap.traces.columns import ALIASES, Sources, find_sources, flag, likely_sources, pick
from brittlemap.traces.conventions import Conventions, check_separators, conventions_of
from brittlemap.traces.files import Input, open_rows
from brittlemap.traces.flags import Flags
from brittlemap.traces.formats import Log, recognise
from brittlemap.traces.left_out import LeftOut, ungraded, unusable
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
    pass_mark: float | None  # if the user has given one, and the input has scores
    conventions: Conventions
    model: str  # that its format or folder suggests, for rows that name none
    needs_mark: str  # what to ask, if a score has to decide and no pass mark is known

    def facts(self) -> dict[str, Any]:
        """As plain data, to show and to store."""
        facts = asdict(self)
        del facts["needs_mark"]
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
                    if trace.status in ("unknown", "failed"):
                        left_out.append(ungraded(self.file, line, trace, len(found), strict))
                    else:
                        found.append(vars(trace) | {"file": self.file, "line": line})
            except UnusableRow as error:
                model = str(row.get("model") or "").strip()
                left_out.append(unusable(self.file, line, str(error), strict, model))
        table = pd.DataFrame(found, columns=[*TRACE_COLUMNS, "file", "line"]).astype(_TYPES)
        check_separators(table)
        return table, left_out

    def _traces(self, row: dict[str, Any], fault: str) -> list[Trace]:
        if fault:
            raise UnusableRow(fault)
        try:
            traces = grade_row(row, self.answer_kind, self.conventions.keeps_thinking)
        except UnknownShape as error:
            advice = flag("response", f"{self.sources['response'][0]}.{error.path}")
            raise UnusableRow(f"{error}; name its text, as in {advice}") from error
        if self.needs_mark and any(t.our_correct is None and t.status != "failed" for t in traces):
            raise BrittlemapError(self.needs_mark)
        return traces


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
    mark = flags.earlier_pass_mark if flags.pass_mark is None else flags.pass_mark
    sources = _sources(log, given, flags.answer_kind, mark is not None)
    conventions = conventions_of(rows, sources, log.pass_mark if mark is None else mark)
    unmarked = [name for name, least in conventions.marks.items() if least is None]
    needs_mark = scores.question(rows, sources[unmarked[0]][0]) if unmarked else ""
    if "correct" in unmarked:
        raise BrittlemapError(needs_mark)
    is_extracted = "answer" not in named and columns.EXTRACTED.search(str(sources.get("answer")))

    def as_ours(fields: dict[str, Any]) -> dict[str, Any]:
        row = conventions.settled(pick(fields, sources))
        return row | {"answer": None, "extracted": row.get("answer")} if is_extracted else row

    if log.is_plain and rows.sample:
        plausibility.check(
            rows, list(map(as_ours, rows.sample)), sources, {**named, **flags.columns}
        )
    how = (named, flags.answer_kind, mark if conventions.marks else None, conventions)
    reading = Reading(name, log.format, rows.encoding, sources, *how, log.model, needs_mark)
    return reading, (Record(line, as_ours(row), fault) for line, row, fault in rows)


def _sources(log: Log, given: Sources, answer_kind: str | None, has_mark: bool) -> Sources:
    """The user's columns, then the format's, then for a plain table those known by their names."""
    own = log.sources()
    if given.get("correct"):
        own.pop("log_correct", None)
    elif answer_kind and own.get("gold"):  # the user asks for our grading
        own.pop("correct", None)
    sources, candidates = own | given, list(log.scores)
    if log.is_plain:
        sources = find_sources(log.rows, sources, ALIASES)
        sources |= likely_sources(log.rows, sources)
        # Without gold answers, the user says whether one part of a reward is to decide.
        with_parts = has_mark or bool(sources.get("gold"))
        candidates += columns.score_columns(log.rows, sources, with_parts=with_parts)
    is_scored = given.get("correct") or (log.is_plain and "correct" in sources)
    score = scores.best_score(log.rows, candidates, has_mark)
    if score and not is_scored and "log_correct" not in sources:
        sources["log_correct"] = [score]
    return sources
