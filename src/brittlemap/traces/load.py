"""Load files and DataFrames as one graded table of traces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress, say
from brittlemap.core.study import Study, locate
from brittlemap.grading.causes import with_causes
from brittlemap.text.questions import question_key
from brittlemap.traces import telling
from brittlemap.traces.files import short_names
from brittlemap.traces.identity import identified, model_names, own_ids, with_content
from brittlemap.traces.problems import load_problems
from brittlemap.traces.reading import TRACE_COLUMNS, Flags, open_log
from brittlemap.traces.reading import Input as Input
from brittlemap.traces.references import with_references
from brittlemap.traces.rows import Record

# What is kept of a trace that cannot be graded. `position` is where it would be in the table.
_OF_UNKNOWN = ["kind", "model", "trace_id", "answer", "gold", "position"]


def load_traces(
    source: Input | Sequence[Input] | Study,
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    answer_kind: str | None = None,
    references: bool = True,
) -> pd.DataFrame:
    """A graded row for each trace of some logs, DataFrames or recorded study, with the `cause` of
    each failure. `attrs` has how each file was read (`reading`), and the rows that were left out
    (`rejected`): of the `kind` "unusable", or "unknown" if neither we nor the log can grade them.

    `columns` maps brittlemap's column names to yours, and `model` names the model of rows that
    name none. With `strict`, an unusable row is an error. `answer_kind` compares all answers as one
    kind. With `references`, the worked solutions of GSM8K's questions are looked up.
    """
    flags, problems = Flags(columns, model, strict, encoding, answer_kind), None
    if isinstance(source, Study):
        if not source.traces:
            raise BrittlemapError(f"The study '{source.name}' has no recorded [traces].")
        flags = Flags(**source.traces.model_dump(exclude={"files", "published"}))
        problems = load_problems(source) if source.problems else None
        source = [locate(name) for name in source.traces.files]
    inputs: Any = (
        [source] if isinstance(source, Input) or not isinstance(source, Iterable) else source
    )
    traces = read_logs(list(inputs), flags)
    flags.check_used(traces.attrs["reading"])
    if problems is not None:
        traces = _for_problems(traces, problems)
    return with_causes(with_references(traces) if references else traces)


def read_logs(inputs: Sequence[Input], flags: Flags) -> pd.DataFrame:
    """The graded traces of the inputs in their order, with the `attrs` of `load_traces`."""
    readings, facts, parts, unusable, ungraded = [], [], [], [], []
    for number, (source, name) in enumerate(zip(inputs, _names(inputs), strict=True)):
        reading, records = open_log(source, name, flags)
        part, rejected = reading.grade(_watched(list(records), name), flags.strict)
        apart = telling.ungraded_rows(part)
        if len(part) == len(apart):
            raise telling.no_traces(name, rejected, apart)
        readings.append(reading)
        facts.append(reading.facts() | telling.counts(part))
        parts.append(part.assign(source=number))
        unusable, ungraded = unusable + rejected, ungraded + apart
    telling.say_read(facts)
    table = pd.concat(parts, ignore_index=True)
    table["model"] = model_names(table, readings, flags.model)
    is_unknown = table["status"] == "unknown"
    traces, copies = identified(with_content(table[~is_unknown]), flags.strict)
    telling.say_left_out(unusable + copies, ungraded)

    unknown = table.assign(position=traces.index.searchsorted(table.index))[is_unknown]
    unknown = unknown.assign(kind="unknown", trace_id=own_ids(unknown))[_OF_UNKNOWN]
    left_out = [row._asdict() | {"kind": "unusable", "model": ""} for row in unusable + copies]
    for row, more in zip(ungraded, unknown.to_dict("records"), strict=True):
        left_out.append(row._asdict() | more)
    traces = traces[TRACE_COLUMNS].reset_index(drop=True)
    traces.attrs = {"reading": _Shared(facts), "rejected": _Shared(left_out)}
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


def _names(inputs: Sequence[Input]) -> list[str]:
    if not inputs:
        raise BrittlemapError("No traces were given. Name at least one file.")
    for other in (item for item in inputs if not isinstance(item, Input)):
        raise BrittlemapError(
            f"Traces come from a path or a DataFrame, not a {type(other).__name__}."
        )
    return short_names(
        [
            f"DataFrame {n}" if isinstance(item, pd.DataFrame) else item
            for n, item in enumerate(inputs, 1)
        ]
    )


def _for_problems(traces: pd.DataFrame, problems: pd.DataFrame) -> pd.DataFrame:
    """The traces of these problems, with the reference solutions that they lacked."""
    references = problems.set_index(problems["question"].map(question_key))["reference"].to_dict()
    known = traces["question"].map(question_key).map(references)
    if known.isna().all():
        raise BrittlemapError("None of the study's [traces] answers one of its [problems].")
    if others := known.isna().sum():
        say(f"Leaving out {others:,} traces whose question is not among the [problems].")
    filled = traces["reference"].where(traces["reference"] != "", known)
    return traces.assign(reference=filled)[known.notna()].reset_index(drop=True)
