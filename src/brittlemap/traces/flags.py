"""What the user says of how to read, and what an earlier run's reading adds to that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.runs import Run
from brittlemap.traces.columns import ALIASES, Sources, plain_name
from brittlemap.traces.paths import ABSENT, at
from brittlemap.traces.rows import Rows
from brittlemap.traces.scores import number


@dataclass
class Flags:
    """The options of `load_traces`, and those of an earlier run, which apply where they fit."""

    columns: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    strict: bool = False
    encoding: str | None = None
    answer_kind: str | None = None
    pass_mark: float | None = None
    earlier_columns: Mapping[str, str] = field(default_factory=dict)
    earlier_encoding: str | None = None  # for a file that is not Unicode
    earlier_pass_mark: float | None = None

    def __post_init__(self) -> None:
        self.columns, self.earlier_columns = _checked(self.columns), _checked(self.earlier_columns)
        given, self.pass_mark = self.pass_mark, number(self.pass_mark)
        if given is not None and self.pass_mark is None:
            raise BrittlemapError(f"The pass mark is a number, not {given!r}.")

    def after(self, run: Run) -> Flags:
        """Read as the run's logs were read. A notebook may have chosen more than its study says."""
        study = run.study.traces
        named, kind = (dict(study.columns), study.answer_kind) if study else ({}, None)
        encoding, mark = None, study.pass_mark if study else None
        for reading in run.notes("traces").get("reading", []):
            named |= reading.get("named", {})
            kind = reading.get("answer_kind") or kind
            mark = mark if reading.get("pass_mark") is None else reading["pass_mark"]
            if not reading["encoding"].lower().startswith("utf"):
                encoding = reading["encoding"]
        taken = set(self.columns.values()) - {""}
        earlier = {ours: theirs for ours, theirs in _checked(named).items() if theirs not in taken}
        flags = replace(self, answer_kind=self.answer_kind or kind, earlier_columns=earlier)
        return replace(flags, earlier_encoding=encoding, earlier_pass_mark=mark)

    def found_in(self, rows: Rows) -> tuple[dict[str, str], Sources]:
        """The named columns that an input has: as they were named, and as it spells them.
        An empty name means no column."""
        named: dict[str, str] = {}
        sources: Sources = {}
        for ours, theirs in [*self.earlier_columns.items(), *self.columns.items()]:
            if not theirs:
                named[ours], sources[ours] = theirs, []
            elif any(at(row, theirs, ABSENT) is not ABSENT for row in rows.sample):
                named[ours], sources[ours] = theirs, [theirs]
            elif alike := [name for name in rows.names if plain_name(name) == plain_name(theirs)]:
                named[ours], sources[ours] = theirs, alike
        return named, sources

    def check_used(self, readings: Sequence[Mapping[str, Any]]) -> None:
        """Stop at a named column that none of the inputs has, and at a mark without scores."""
        if self.pass_mark is not None and all(r["pass_mark"] is None for r in readings):
            raise BrittlemapError(
                "--pass-mark: no input has scores. Name their column with --column correct=NAME."
            )
        for ours, theirs in self.columns.items():
            if not any(reading["named"].get(ours) == theirs for reading in readings):
                raise BrittlemapError(
                    f"--column {ours}={theirs}: no input has a column '{theirs}'."
                )


def _checked(columns: Mapping[str, str] | None) -> dict[str, str]:
    checked = {}
    for name, theirs in (columns or {}).items():
        ours = plain_name(name).replace("trace_id", "id")
        if ours not in ALIASES:
            raise BrittlemapError(
                f"--column {ours}={theirs}: '{ours}' is not one of our names, which go on the "
                f"left: {', '.join(ALIASES)}."
            )
        checked[ours] = theirs
    return checked
