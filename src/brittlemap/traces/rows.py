"""The rows of one input, under its own names. They can be gone through more than once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from brittlemap.traces.paths import at

SPREAD = 500  # a sample has at least so many rows, if the input does
VARIETY = 16  # and shows so many of the values of each field


class Record(NamedTuple):
    line: int  # where the row starts; in a format without lines, the row's number from 1
    fields: dict[str, Any]
    fault: str = ""  # why the row could not be parsed


@dataclass(frozen=True)
class Rows:
    file: str  # a name that may be shown and stored
    kind: str  # such as "CSV"
    read: Callable[[], Iterable[Record]]
    path: Path = Path()  # a harness may name its model or task only here
    encoding: str = "utf-8"
    whole: dict[str, Any] = field(default_factory=dict)  # if the file is one JSON object
    is_streamed: bool = False  # read again each time, and never held in memory

    def __iter__(self) -> Iterator[Record]:
        return iter(self.read() if self.is_streamed else self._held)

    @cached_property
    def _held(self) -> list[Record]:
        return list(self.read())

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        """The rows from which the format and the columns are told, however long the input is.

        They are spread evenly, and joined by each row that shows a field with one of its first few
        values, so that a rare column or a second model is not missed.
        """
        spread: dict[int, dict[str, Any]] = {}
        novel: dict[int, dict[str, Any]] = {}
        seen: dict[str, set[int]] = defaultdict(set)
        stride = 1
        for number, row in enumerate(record.fields for record in self if not record.fault):
            if number % stride == 0:
                spread[number] = row
            if len(spread) > 2 * SPREAD:
                stride *= 2
                spread = {n: kept for n, kept in spread.items() if n % stride == 0}
            if len(novel) < SPREAD and _shows_more(row, seen):
                novel[number] = row
        return [row for _, row in sorted((spread | novel).items())]

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.sample for name in row))

    @property
    def is_headless(self) -> bool:
        """The columns of a CSV without a header are named 1, 2, 3 and so on."""
        return self.is_sheet and self.has("1") and not self.has("0")

    @property
    def is_sheet(self) -> bool:
        return self.kind.startswith(("CSV", "spreadsheet"))

    def has(self, *names: str) -> bool:
        """Whether some row has all of these fields."""
        return any(row.keys() >= set(names) for row in self.sample)

    def values(self, path: str) -> list[Any]:
        """What the sample holds at a path, where that is not empty."""
        return [value for row in self.sample if (value := at(row, path)) not in (None, "", [])]

    def first(self, *paths: str) -> str:
        """The first of these paths that has a value in some row, or ""."""
        return next(filter(self.values, paths), "")

    def holding(self, rows: list[dict[str, Any]]) -> Rows:
        """The same input, with the rows that its format finds in it."""
        return replace(self, read=lambda: map(Record, range(1, len(rows) + 1), rows))

    def adding(self, derive: Callable[[dict[str, Any]], dict[str, Any]]) -> Rows:
        """The same rows, with the fields that are worked out from each."""

        def read() -> Iterator[Record]:
            for line, row, fault in self:
                yield Record(line, row if fault else row | derive(row), fault)

        return replace(self, read=read)


def _shows_more(row: dict[str, Any], seen: dict[str, set[int]], within: str = "") -> bool:
    is_new = False
    for name, value in row.items():
        path = f"{within}{name}."
        if isinstance(value, dict) and path.count(".") < 3:
            is_new |= _shows_more(value, seen, path)
        elif len(known := seen[path]) < VARIETY and (key := hash(str(value))) not in known:
            known.add(key)
            is_new = True
    return is_new
