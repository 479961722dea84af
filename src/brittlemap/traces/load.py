"""Load files and DataFrames as one graded table of traces."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress, say, warn
from brittlemap.core.study import Study, locate
from brittlemap.grading.causes import with_causes
from brittlemap.text.questions import question_key
from brittlemap.traces import plausibility
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.chats import UnknownShape
from brittlemap.traces.columns import Sources, check_mapping, find_sources, mapped_sources, pick
from brittlemap.traces.conventions import check_separators, merge_model_spellings, settle_golds
from brittlemap.traces.formats import Log, recognise
from brittlemap.traces.identity import Located, identify, name_models, qualify_ids
from brittlemap.traces.outcomes import Trace, grade_row
from brittlemap.traces.paths import leaves
from brittlemap.traces.problems import load_problems
from brittlemap.traces.readings import Reading, is_as_given, reading_lines, reading_of
from brittlemap.traces.records import frame_table, read_table
from brittlemap.traces.references import with_references
from brittlemap.traces.row import Record, Rejection, Table

if TYPE_CHECKING:
    import pandas as pd

Input: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
_SHOWN = 5  # rejected rows in the warning


def graded_table(
    inputs: Sequence[Input] | Input,
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    answer_kind: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The graded traces in input order, and the rows that were left out (file, line, reason).

    `columns` maps our column names to the user's. `model` names the model of rows that name none.
    With `strict`, an unusable row is an error. `answer_kind` compares all answers as one kind.
    The traces' `attrs["reading"]` says how each input was read.
    """
    import pandas as pd

    if isinstance(inputs, str | os.PathLike | pd.DataFrame):
        inputs = [inputs]
    traces, rejected, readings = _read(inputs, columns, model, strict, encoding, answer_kind)
    table = pd.DataFrame([vars(trace) for trace in traces])
    table = table.astype({"log_correct": "boolean", "our_correct": "boolean"})
    table.attrs["reading"] = readings
    names = [field.name for field in dataclasses.fields(Rejection)]
    left_out = pd.DataFrame([vars(rejection) for rejection in rejected], columns=names)
    return table, left_out.astype({"file": "str", "line": "int64", "reason": "str"})


def read_traces(inputs: Sequence[Input], **options: Any) -> tuple[list[Trace], list[Rejection]]:
    """As `graded_table`, without pandas."""
    return _read(inputs, **options)[:2]


def _read(
    inputs: Sequence[Input],
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    answer_kind: str | None = None,
) -> tuple[list[Trace], list[Rejection], list[Reading]]:
    if not inputs:
        raise BrittlemapError("No traces were given. Name at least one file.")
    mapping = check_mapping(columns or {})
    unused = dict(mapping)
    found: list[Located] = []
    rejected: list[Rejection] = []
    readings, hints = [], []
    for number, source in enumerate(inputs):
        if isinstance(source, str | os.PathLike):
            table = read_table(source, names=list(mapping.values()), encoding=encoding)
        else:
            table = frame_table(source, f"DataFrame {number + 1}")
        log = recognise(table)
        table.records = log.records
        mapped = mapped_sources(log.records, mapping)
        unused = {ours: theirs for ours, theirs in unused.items() if ours not in mapped}
        sources = _sources(log, mapped, answer_kind)
        graded = _grade(table, log, sources, mapping, answer_kind) if log.records else []
        unusable = sorted(table.rejected, key=lambda rejection: rejection.line)
        if strict and unusable:
            raise BrittlemapError(f"{unusable[0]}. Mend the row, or leave out --strict to skip it.")
        if not graded:
            raise BrittlemapError(f"{table.file} has no usable row.{_listed(unusable)}")
        found += [Located(trace, number, record) for trace, record in graded]
        rejected += unusable
        readings.append(reading_of(table, log.format, sources, [trace for trace, _ in graded]))
        hints.append(log.model)
    for ours, theirs in unused.items():
        raise BrittlemapError(f"--column {ours}={theirs}: no input has a column '{theirs}'.")
    for line in reading_lines([reading for reading in readings if not is_as_given(reading)]):
        say(line)
    name_models(found, model, hints)
    merge_model_spellings([item.trace for item in found])
    qualify_ids(found)
    traces, copies = identify(found, strict)
    if rejected := rejected + copies:
        count = (
            "1 unusable row was" if len(rejected) == 1 else f"{len(rejected):,} unusable rows were"
        )
        warn(f"{count} left out (rejected):{_listed(rejected)}")
    return traces, rejected, readings


def _sources(log: Log, mapped: Sources, answer_kind: str | None) -> Sources:
    """The user's columns, then the format's, then for a plain table those known by their names."""
    own = {ours: [path] if path else [] for ours, path in log.columns.items() if path != ""}
    if mapped.get("correct"):
        own.pop("log_correct", None)
    elif answer_kind and own.get("gold"):  # the user asks for our grading
        own.pop("correct", None)
    return find_sources(log.records, own | mapped) if log.is_plain else own | mapped


def _grade(
    table: Table, log: Log, sources: Sources, mapping: dict[str, str], answer_kind: str | None
) -> list[tuple[Trace, Record]]:
    """Grade one input, and add its unusable rows to its rejected ones."""
    rows = [pick(record.fields, sources) for record in table.records]
    if log.is_plain:
        plausibility.check_complete(table, sources, mapping)
    settle_golds(rows, table.records)
    if log.is_plain and "answer" not in mapping:
        plausibility.check_answer_column(rows, sources, table.file)
    graded = []
    thinks = any("</think>" in str(said) for row in rows for _, said in leaves(row.get("response")))
    with progress(f"Grading {Path(table.file).name[:30]}", len(rows), "row") as bar:
        for row, record in zip(rows, table.records, strict=True):
            try:
                graded += [(trace, record) for trace in grade_row(row, answer_kind, thinks)]
            except UnusableRow as error:
                reason = str(error)
                if isinstance(error, UnknownShape):
                    path = f"{sources['response'][0]}.{error.path}"
                    reason += f"; name its text, as in {plausibility.flag('response', path)}"
                table.rejected.append(Rejection(record.file, record.line, reason))
            bar.update()
    if log.is_plain and "response" not in mapping:
        plausibility.check_replies(table, sources, [trace for trace, _ in graded])
    check_separators(graded)
    return graded


def _listed(rejected: list[Rejection]) -> str:
    more = [f"and {len(rejected) - _SHOWN:,} more"] if len(rejected) > _SHOWN else []
    return "".join(f"\n  {line}" for line in [*rejected[:_SHOWN], *more])


def load_traces(
    source: Input | Sequence[Input] | Study,
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    answer_kind: str | None = None,
) -> pd.DataFrame:
    """A graded row for each trace of some logs, DataFrames or recorded study, with the `cause` of
    each failure. `attrs` has how each file was read (`reading`), and the `rejected` rows.

    `columns` maps brittlemap's column names to yours, and `model` names the model of rows that
    name none. With `strict`, an unusable row is an error.
    """
    if isinstance(source, Study):
        if not source.traces:
            raise BrittlemapError(f"The study '{source.name}' has no recorded [traces].")
        traces, rejected = recorded_traces(source)
    else:
        traces, rejected = graded_table(
            source,
            columns=columns,
            model=model,
            strict=strict,
            encoding=encoding,
            answer_kind=answer_kind,
        )
    facts = {
        "reading": traces.attrs.get("reading", []),
        "rejected": _Rows(rejected.to_dict("records")),
    }
    if isinstance(source, Study) and source.problems:
        traces = for_problems(traces, load_problems(source))
    traces = with_causes(with_references(traces)).reset_index(drop=True)
    traces.attrs = facts
    return traces


class _Rows(list[dict[Any, Any]]):
    """pandas copies `attrs` at every operation, which a long list would slow."""

    def __deepcopy__(self, memo: object) -> _Rows:
        return self


def recorded_traces(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The graded traces of the study's files, and the rows that could not be used."""
    assert study.traces
    options = study.traces.model_dump(exclude={"files", "published"}, exclude_defaults=True)
    return graded_table([locate(name) for name in study.traces.files], **options)


def for_problems(traces: pd.DataFrame, problems: pd.DataFrame) -> pd.DataFrame:
    """The traces of these problems, with the reference solutions that they lacked."""
    references = dict(
        zip(problems["question"].map(question_key), problems["reference"], strict=True)
    )
    known = traces["question"].map(question_key).map(references)
    if known.isna().all():
        raise BrittlemapError("None of the study's [traces] answers one of its [problems].")
    if known.isna().any():
        say(
            f"Leaving out {known.isna().sum():,} traces whose question is not among the [problems]."
        )
    filled = traces["reference"].where(traces["reference"] != "", known)
    return traces.assign(reference=filled)[known.notna()]
