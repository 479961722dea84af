"""CSV in which text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

_RISKY = re.compile(r"[\t\r]|\s*[-=+@]")
_NUMBER = re.compile(r"[+-]?(\d[\d,]*\.?\d*|\.\d+)([eE][+-]?\d+)?")


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and _RISKY.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """None is written as an empty cell."""
    lines: list[str] = []
    # The default line ending makes the writer quote a cell that holds a lone carriage return.
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerows(map(inert, row) for row in (header, *rows))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)
