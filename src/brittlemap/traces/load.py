"""Load files and DataFrames as one graded table of traces."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress, say
from brittlemap.core.study import Study, locate
from brittlemap.grading.causes import with_causes
from brittlemap.text.questions import own_text, problem_id
from brittlemap.traces import telling
from brittlemap.traces.files import Input, short_names
from brittlemap.traces.flags import Flags
from brittlemap.traces.identity import identified, with_content
from brittlemap.traces.left_out import LeftOut, of_kind
from brittlemap.traces.problems import load_problems
from brittlemap.traces.reading import TRACE_COLUMNS, open_log
from brittlemap.traces.references import with_references
from brittlemap.traces.rows import Record


def load_traces(
    source: Input | Sequence[Input] | Study,
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    answer_kind: str | None = None,
    pass_mark: float | None = None,
    references: bool = True,
) -> pd.DataFrame:
    """Read and grade logs, DataFrames or a study's recorded logs: a row for each trace.

    `question` is the problem's own text, and `prompt` all that was sent. `correct` is the grade
    that counts, out of `our_correct` and `log_correct`, and `cause` says why a trace failed.
    `attrs["reading"]` says how each file was read, and `attrs["rejected"]` lists the rows left out.

    `columns` maps brittlemap's column names to yours, and `model` names the model of rows that name
    none. With `strict`, an unusable row is an error. `answer_kind` compares all answers as one
    kind. `pass_mark` is the lowest of the log's scores that counts as correct. With `references`,
    the worked solutions of GSM8K's questions are looked up, which may download them once.
    """
    flags, problems = Flags(columns or {}, model, strict, encoding, answer_kind, pass_mark), None
    if isinstance(source, Study):
        if not source.traces:
            raise BrittlemapError(f"The study '{source.name}' has no recorded [traces].")
        flags = Flags(**source.traces.model_dump(exclude={"files", "published"}))
        problems = load_problems(source) if source.problems else None
        source = [locate(name) for name in source.traces.files]
    traces = read_logs(source, flags)
    flags.check_used(traces.attrs["reading"])
    if problems is not None:
        traces = _for_problems(traces, problems)
    return with_causes(with_references(traces) if references else traces)


def read_logs(source: Input | Sequence[Input], flags: Flags) -> pd.DataFrame:
    """The graded traces of the inputs in their order, with the `attrs` of `load_traces`."""
    readings, facts = [], []
    parts: list[pd.DataFrame] = []
    left_out: list[LeftOut] = []
    for number, (log, name) in enumerate(_named(source)):
        reading, records = open_log(log, name, flags)
        part, rows = reading.grade(_watched(list(records), name), flags.strict)
        for row in (ungraded := of_kind("unknown", rows)):
            row["position"] += sum(map(len, parts))
        readings.append(reading)
        facts.append(reading.facts() | telling.counts(part) | {"ungraded": len(ungraded)})
        parts.append(part.assign(source=number))
        left_out += rows
    telling.say_read(facts)
    table = with_content(pd.concat(parts, ignore_index=True))
    traces, copies = identified(table, left_out, readings, flags)
    traces = traces[TRACE_COLUMNS].reset_index(drop=True)
    traces.attrs = {"reading": _Shared(facts), "rejected": _Shared([*left_out, *copies.values()])}
    return traces


def _watched(records: list[Record], file: str) -> Iterator[Record]:
    with progress(f"Grading {file[-30:]}", len(records), "row") as bar:
        for record in records:
            yield record
            bar.update()


class _Shared(list[dict[Any, Any]]):
    """pandas copies `attrs` at every operation, which a long list would slow."""

    def __deepcopy__(self, memo: object) -> _Shared:
        return self


def _named(source: Any) -> list[tuple[Input, str]]:
    kinds = (str, os.PathLike, pd.DataFrame)
    logs = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, kinds) else [source]
    )
    if not logs:
        raise BrittlemapError("No traces were given. Name at least one file.")
    if other := next((type(log).__name__ for log in logs if not isinstance(log, kinds)), None):
        raise BrittlemapError(f"Traces come from a path or a DataFrame, not a {other}.")
    paths = [
        f"DataFrame {n}" if isinstance(log, pd.DataFrame) else log for n, log in enumerate(logs, 1)
    ]
    return list(zip(logs, short_names(paths), strict=True))


def _for_problems(traces: pd.DataFrame, problems: pd.DataFrame) -> pd.DataFrame:
    """The traces of these problems, with the reference solutions that they lacked."""
    ids = problems["question"].map(own_text).map(problem_id)
    known = (
        traces["question"].map(problem_id).map(dict(zip(ids, problems["reference"], strict=True)))
    )
    if known.isna().all():
        raise BrittlemapError("None of the study's [traces] answers one of its [problems].")
    if others := known.isna().sum():
        say(f"Leaving out {others:,} traces whose question is not among the [problems].")
    filled = traces["reference"].where(traces["reference"] != "", known)
    return traces.assign(reference=filled)[known.notna()].reset_index(drop=True)
