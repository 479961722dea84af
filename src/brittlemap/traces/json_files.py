"""JSON and JSON Lines, as Python and people write them: with NaN, comments or raw line breaks."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces import limits
from brittlemap.traces.chats import is_chat
from brittlemap.traces.columns import KNOWN_NAMES, plain_name
from brittlemap.traces.rows import Record, Rows

_GAP = re.compile(r"(?:[\s,\x1e]|(?://|#)[^\n]*+)*+")  # with commas and comment lines
_ROW_START = re.compile(r"^[ \t]*\{[ \t]*\"", re.M)
_UNCLOSED = re.compile(r"\{.*(?<!\})\n*")
_WRAPPERS = ("samples", "traces", "data", "rows", "records", "results", "items", "examples")
_SHARED = ("model", "task", "system_prompt")  # what a wrapper says of all its rows


class _Repeated(dict[str, Any]):
    """An object that gives one key two values."""

    key = ""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs) and (twice := [key for key, said in pairs if fields[key] != said]):
        fields = _Repeated(fields)
        fields.key = twice[0]
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def is_json(text: str) -> bool:
    """Whether the text starts as JSON does, perhaps under a title or a broken first line."""
    head = text[:100_000]
    if re.match(r"""(?:\s|(?://|#)[^\n]*+)*+(?:\{\s*+["'}]|\[\s*+[]\[{"\d])""", head):
        return True
    lines = [line.strip() for line in head.split("\n", 20)[:20] if line.strip()]
    return sum(line.startswith('{"') for line in lines) > (len(lines) - 1) / 2 > 0


def json_rows(rows: Rows, text: Callable[[], Iterator[str]], head: str) -> Rows:
    """The items of a list, or objects one after another, or what a lone object holds."""
    is_list = bool(re.match(rf"{_GAP.pattern}\[\s*+[]{{]", head))
    rows = replace(rows, kind="JSON", read=lambda: _records(text(), is_list, rows.file))
    first = [] if is_list else list(islice(rows.read(), 2))
    if len(first) != 1 or first[0].fault:
        return rows
    found = [as_record(row, n) for n, row in enumerate(_unwrapped(first[0].fields), 1)]
    return replace(rows, read=lambda: found, whole=first[0].fields)


def as_record(value: Any, line: int) -> Record:
    if not isinstance(value, dict):
        return Record(line, {}, "the row is not a JSON object with named fields")
    if isinstance(value, _Repeated):
        return Record(line, {}, f"the field '{value.key}' is given twice, with two values")
    return Record(line, {}, limits.TOO_DEEP) if limits.is_too_deep(value) else Record(line, value)


def _records(chunks: Iterator[str], is_list: bool, file: str) -> Iterator[Record]:
    """A bad line of JSON Lines spoils only itself. A fault in a list, or in an object that is
    spread over lines, hides where the next row starts."""
    text, start, counted, line, is_open = "", 0, 0, 1, False
    while True:
        start = gap.end() if (gap := _GAP.match(text, start)) else start
        line, counted = line + text.count("\n", counted, start), start
        if start == len(text):
            text, start, counted = _more(chunks, 1), 0, 0
            if not text:
                break
            continue
        if is_list and text[start] == ("]" if is_open else "["):
            start, is_open = start + 1, not is_open
            continue
        end = stop = len(text) if is_list else text.find("\n", start) % (len(text) + 1)
        if is_spread := is_list or text[start:end].strip() == "{":
            stop = len(text)
        elif text.startswith('{"', start):  # it may hold raw line breaks
            stop = following.start() if (following := _ROW_START.search(text, end)) else len(text)
        offset = 0 if is_spread else start  # an error costs time in the length of what is parsed
        try:
            value, after = _DECODER.raw_decode(text[offset:stop], start - offset)
        except (ValueError, RecursionError) as error:
            if stop == len(text) and (more := _more(chunks, stop - start)):
                text, start, counted = text[start:] + more, 0, 0
                limits.check_size(len(text), file)
                continue
            if is_spread:
                line += text.count("\n", start, getattr(error, "pos", start))
                raise BrittlemapError(f"{file}, line {line}: {_fault(error)}.") from error
            is_cut = stop == len(text) and _UNCLOSED.fullmatch(text, start)
            yield Record(line, {}, limits.CUT if is_cut else _fault(error))
            start = end
            continue
        start = offset + after if is_list or isinstance(value, dict) else max(offset + after, end)
        yield as_record(value, line)
    if is_open:
        raise BrittlemapError(f"{file}, line {line}: the JSON list is not closed. Is it cut off?")


def _more(chunks: Iterator[str], least: int) -> str:
    """Doubling the text keeps down the tries at a value that is longer than a chunk."""
    more = ""
    while len(more) < least and (chunk := next(chunks, None)) is not None:
        more += chunk
    return more


def _fault(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return limits.TOO_DEEP
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "a number has too many digits"


def _unwrapped(content: dict[str, Any]) -> list[Any]:
    """The rows of a file that is one object: a row itself, a wrapper, or a table by columns."""
    values = list(content.values())
    named = {plain_name(key): value for key, value in content.items()}
    known = named.keys() & KNOWN_NAMES - {"model"}
    lists = [key for key, value in named.items() if _holds_rows(value)]
    lists = [key for key in lists if key in _WRAPPERS] or lists
    if _all(list, [content.get("columns"), content.get("data")]) and not lists:
        names = list(map(str, content["columns"]))
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row
            for row in content["data"]
        ]
    if len(lists) == 1 and (lists[0] in _WRAPPERS or known <= set(lists)):
        shared = {name: named[name] for name in _SHARED if isinstance(named.get(name), str)}
        return [row if isinstance(row, _Repeated) else shared | row for row in named[lists[0]]]
    if values and _all(list, values) and len(set(map(len, values))) == 1:
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if not values or not _all(dict, values):
        return [content]
    if named.keys() & KNOWN_NAMES:
        return [{name: column.get(key) for name, column in content.items()} for key in values[0]]
    return [{"id": key} | row for key, row in content.items()]


def _all(kind: type, values: list[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _all(dict, value) and not is_chat(value)
