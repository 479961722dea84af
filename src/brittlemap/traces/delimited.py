"""Spreadsheets, and CSV and TSV as spreadsheets and people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, islice, tee, zip_longest
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.columns import KNOWN_NAMES, plain_name
from brittlemap.traces.rows import Record, Rows

Cells = Iterator[tuple[int, list[str] | None]]  # of each row, after its first line
_DELIMITERS = ",\t;|"
_HEADER_WITHIN = 50  # rows
_MOST_BROKEN_QUOTES = 50
_NAME = re.compile(r"|(?=.*[^\W\d])\S{1,100}(?: \S{1,30}){0,4}(?<![.!])")
_QUOTED = re.compile(r'"(?:[^"]|"")*+" *')
_BROKEN_QUOTE = 'a quoted cell is not closed, or holds a quote that is not doubled ("")'


def delimited_rows(
    rows: Rows, text: Callable[[], Iterator[str]], head: str, expected: Collection[str]
) -> Rows:
    """`expected` are unusual column names, which help to find a header under a title."""
    csv.field_size_limit(2**31 - 1)
    known = KNOWN_NAMES | {plain_name(name) for name in expected if not name.isdigit()}
    splits = {d: _split(io.StringIO(head[:1_000_000]), d) for d in _DELIMITERS}
    delimiter, header_line, header = _find_header(splits, known)
    _check_names(header, known, f"{rows.file}, line {header_line}")

    def lines() -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, text()))

    def body() -> Cells:
        unquoted = enumerate((line.rstrip("\n").split("\t") for line in lines()), 1)
        split = unquoted if is_unquoted else _split(lines(), delimiter)
        return ((line, cells) for line, cells in split if line > header_line)

    is_unquoted = delimiter == "\t" and _is_unquoted(islice(lines(), header_line, None), header)
    return replace(rows, kind="CSV", read=lambda: _records(body(), header, delimiter, rows.file))


def sheet_rows(rows: Rows, sheets: dict[str, list[list[Any]]], expected: Collection[str]) -> Rows:
    """The one sheet with known column names. A line is a sheet's row."""
    known = KNOWN_NAMES | set(map(plain_name, expected))

    def cells(sheet: str, after: int = 0) -> Cells:
        return enumerate((list(map(_shown, row)) for row in sheets[sheet][after:]), after + 1)

    found = {name: _find_header({",": cells(name)}, known) for name in sheets if sheets[name]}
    tables = [name for name in found if len(known & set(map(plain_name, found[name][2]))) > 2]
    if len(tables := tables or list(found)) != 1:
        several = f"has several tables ({', '.join(tables)}). Save each sheet as a file of its own"
        raise BrittlemapError(f"{rows.file} {several if tables else 'is empty'}.")
    _, line, header = found[tables[0]]
    _check_names(header, known, f"{rows.file}, line {line}")
    records = list(_records(cells(tables[0], line), header, ",", rows.file))
    kind = f"spreadsheet (sheet '{tables[0]}')" if len(found) > 1 else "spreadsheet"
    return replace(rows, kind=kind, read=lambda: records)


def _shown(cell: Any) -> str:
    """A number has the 15 digits that a spreadsheet shows."""
    return f"{cell:.15g}".upper() if isinstance(cell, float) else re.sub(r"\r\n?", "\n", str(cell))


def _records(rows: Cells, header: list[str], delimiter: str, file: str) -> Iterator[Record]:
    width = max((place + 1 for place, name in enumerate(header) if name), default=0)
    broken = []
    for line, cells in rows:
        if cells is None:
            broken.append(line)
            if len(broken) > _MOST_BROKEN_QUOTES:
                raise BrittlemapError(f"{file}, line {broken[0]} and others: {_BROKEN_QUOTE}.")
            yield Record(line, {}, _BROKEN_QUOTE)
        elif not "".join(cells).strip() or [cell.strip() for cell in cells] == header:
            continue
        elif "".join(cells[width:]).strip() or (len(cells) < width and (broken or len(cells) < 3)):
            advice = f"; a cell that holds {delimiter!r} or a line break needs quotes around it"
            yield Record(line, {}, f"{len(cells)} cells under {width} column names{advice}")
        else:
            pairs = zip_longest(header, cells, fillvalue="")
            yield Record(line, {name: _unguarded(cell) for name, cell in pairs if name})


def _split(lines: Iterator[str], delimiter: str) -> Cells:
    """Each row and its first line. A row is tried as it is, and then without spaces after its
    closing quotes. A broken row is None, and reading resumes a line later."""
    unpadded = partial(re.compile(rf'(?<!")((?:"")*") +(?=[{delimiter}\n]|\Z)').sub, r"\1")
    (lines,) = tee(lines, 1)  # which can be copied, to look ahead
    line = 1
    while True:
        cells, length = None, 1
        for ahead in (copy(lines), map(unpadded, copy(lines))):
            reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                cells, length = next(reader, None), reader.line_num
                break
        if not list(islice(lines, length)):
            return
        yield line, cells
        line += length


def _find_header(splits: dict[str, Cells], known: Collection[str]) -> tuple[str, int, list[str]]:
    """The delimiter, and the first row that gives most known names or else holds only names.

    With no such row, the header's line is 0 and the columns are numbered from 1.
    """
    candidates: list[tuple[tuple[float, ...], str, int, list[str]]] = []
    for delimiter, split in splits.items():
        rows = list(islice(split, _HEADER_WITHIN))
        widths = Counter(len(cells) for _, cells in rows if cells)
        width, n_rows = widths.most_common(1)[0] if widths else (1, 0)
        share = n_rows / len(rows) if width > 1 else 0
        candidates.append(((0, share, 0.0), delimiter, 0, [str(n + 1) for n in range(width)]))
        for line, cells in rows:
            header = [cell.strip() for cell in cells or []]
            n_known = len({plain_name(name) for name in header if len(name) < 80} & set(known))
            are_names = all(map(_NAME.fullmatch, header)) and sum(map(bool, header)) > 1
            if n_known > 1:
                candidates.append(((n_known, 0, -line), delimiter, line, header))
            elif len(header) == width and (are_names or header == list(map(str, range(width)))):
                candidates.append(((0, share, 1 / line), delimiter, line, header))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _check_names(header: list[str], known: Collection[str], place: str) -> None:
    seen = set()
    for name in map(plain_name, header):
        if name in seen and name in known:
            raise BrittlemapError(f"{place}: two columns are named '{name}'. Rename one of them.")
        seen.add(name)


def _is_unquoted(lines: Iterator[str], header: list[str]) -> bool:
    """Whether quotes in this TSV are plain text: a row is a line, and some quote is unbalanced."""
    is_unbalanced = False
    for line in filter(str.strip, lines):
        if len(cells := line.rstrip("\n").split("\t")) != len(header):
            return False
        is_unbalanced |= any(cell[:1] == '"' and not _QUOTED.fullmatch(cell) for cell in cells)
    return is_unbalanced


def _unguarded(cell: str) -> str:
    """Take off what keeps a spreadsheet from reading text as a formula or a number."""
    if re.match(r"'(?:[-+=@]|[\d.,/]+\Z)", cell) and not cell.endswith("'"):
        return cell[1:]
    return cell[2:-1] if re.fullmatch(r'="[^"]*"', cell) else cell
