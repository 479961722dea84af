"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

_FORMULA = re.compile(r"[\t\r]|(?=\s*[-=+@])(?![+-](\d[\d,]*\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)")


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """None is written as an empty cell."""
    lines: list[str] = []
    # The default line ending makes the writer quote a cell that holds a lone carriage return.
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerows(map(inert, row) for row in (header, *rows))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)
