"""Read the JSON that models write, which often is not JSON.

A repairing parser would turn `\\times` into a tab and close an answer that was cut off, so the
fields are found by their names instead.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_ANSWER = r"final[ _\\]{0,3}answer|answer|final[ _]?result"
_REASONING = (
    r"(?:reasoning|solution)[ _]?steps|steps|reasoning|rationale|explanation|thoughts?|thinking"
    r"|chain[ _]of[ _]thought|solution|analysis|work(?:ing)?"
)
KEY = re.compile(
    rf"""(?: ["'“] | (?<=[{{,])\s{{0,20}}+(?=\w+:\s?["'\[]) )
         (?:(?P<answer>{_ANSWER})|{_REASONING}) ["'”]?\s{{0,9}}:\s*+""",
    re.I | re.X,
)
_START = re.compile(r"""\{\s*+(?:["'“][\w \\]{1,40}["'”]\s*+:|(?:steps|reasoning|answer):)""")
_LAST_ANSWER = re.compile(rf""""(?:{_ANSWER})": ?"[^"\n]+"\s*\}}[\s`]*\Z""")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[a-zA-Z]+|\\(?=\s)|.)", re.S)
# LaTeX commands that begin like one of JSON's escapes.
_COMMAND = re.compile(
    r"\\(?:[bf][a-z]+|t(?:imes|ext[a-z]*|heta|anh?|o|op|frac|binom|riangle[a-z]*|au|ilde|herefore"
    r"|ag)|n(?:eq|otin|abla|eg|mid|leq|geq|ewline|onumber)"
    r"|r(?:ight[a-z]*|ho|angle|floor|ceil|m|vert|brace))"
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'", "/": "/"}
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.S)
_VALUE_END = r"""(?<!\\)(?:\\\\)*+(%s)(?=\s*+(?:[}\]]|,\s*+["'}]|```|\Z)|,?[ \t]*+\n)"""


@dataclass
class Fields:
    reasoning: list[str] = field(default_factory=list)
    is_list: bool = False  # the model gave its own steps
    answer: str | None = None
    literal: str | None = None  # the answer as Python would write it, with its spaces and brackets
    cut_off: bool = False
    before: str = ""  # the text around the object
    after: str = ""


class _Number(str):
    """A number of JSON, as it was written."""

    __repr__ = str.__str__


_DECODER = json.JSONDecoder(strict=False, parse_float=_Number, parse_int=_Number)


def read_fields(text: str) -> Fields | None:
    """The reasoning and answer of a reply in JSON, or None if the reply is not meant as JSON."""
    bare = text.strip().removeprefix("```json").removeprefix("```").strip()
    if bare == "{":
        return Fields(cut_off=True)
    if bare.startswith('"') and KEY.match(bare):  # the prompt supplied the opening brace
        return read_fields("{" + bare)
    if not (start := _START.search(text)):
        return None
    is_whole = bare.startswith(start[0])
    if not is_whole and not KEY.search(text, start.start()):
        return None
    try:
        fields = _strict(text, start.start())
    except (ValueError, RecursionError):
        fields = _loose(text[start.start() :])
    fields.reasoning = [part.strip() for part in fields.reasoning if part.strip()]
    fields.before = "" if is_whole else text[: start.start()]
    return fields


def ends_on_answer(text: str) -> bool:
    """Whether the text ends in an object's finished answer, which shows without parsing it."""
    return bool(_LAST_ANSWER.search(text[-100:]))


def as_text(value: Any) -> str:
    """A JSON value as a person would write it."""
    if isinstance(value, dict):
        return " ".join(
            as_text(item) for key, item in value.items() if not _is_numbering(key, item)
        ).strip()
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return "" if value is None else str(value).strip()


def _is_numbering(key: str, value: Any) -> bool:
    is_counter = re.fullmatch(r"step[ _]?(number|no|id)?|index|id|number", str(key), re.I)
    return bool(is_counter) and str(value).isdigit()


def _strict(text: str, start: int) -> Fields:
    raw = text[start:]
    valid = (
        _STRING.sub(lambda string: json.dumps(_unescape(string[1])), raw) if "\\" in raw else raw
    )
    content, end = _DECODER.raw_decode(valid)
    if any(key["answer"] for key in KEY.finditer(valid, end)):
        raise ValueError("a later object revises this one")
    while len(content) == 1 and isinstance(inner := next(iter(content.values())), dict):
        if not any(KEY.match(f'"{key}":') for key in inner):
            break
        content = inner
    fields = Fields(after=valid[end:])
    named = {key.lower(): value for key, value in content.items()}
    answers = sorted(key for key in named if re.fullmatch(_ANSWER, key))
    if answers := answers or sorted(named.keys() & {"choice", "result"}):
        answer = named[answers[-1]]
        fields.literal = answer if isinstance(answer, str) else repr(answer)
        if isinstance(answer, dict):  # one value with its unit, or several values
            answer = answer.get("value", answer.get("total", list(answer.values())))
        fields.answer = as_text(answer).strip("_")  # the prompt's blank, copied back
    for key, value in named.items():
        if re.fullmatch(_REASONING + r"|step[ _]?\d+", key):
            parts = list(value.values()) if isinstance(value, dict) else value
            fields.is_list |= isinstance(parts, list)
            fields.reasoning += map(as_text, parts if isinstance(parts, list) else [parts])
    return fields


def _loose(text: str) -> Fields:
    """Each value runs from its name to the next name. The last answer counts."""
    fields = Fields()
    keys = list(KEY.finditer(text))
    ends = [key.start() for key in keys[1:]] + [len(text)]
    fields.cut_off = not re.search(r"""[]"'\s]\}\Z""", text.rstrip("`\n\r\t ")[-2:])
    for key, end in zip(keys, ends, strict=False):
        value = text[key.end() : end].rstrip()
        if key["answer"]:
            answer = _first_value(value)
            if answer is not None and answer != "___":
                fields.answer, fields.cut_off = answer, False
        elif value.startswith("["):
            fields.is_list = True
            fields.reasoning += _items(value)
        else:
            fields.reasoning.append(_unescape(value.lstrip("\"'“").rstrip("\"'”,}` \n\r\t")))
    fields.reasoning = [part for part in fields.reasoning if part != "___"]
    return fields


def _first_value(text: str) -> str | None:
    """The value that the text starts with, or None if it is cut off."""
    if closer := {'"': '"', "'": "'", "“": "”"}.get(text[:1]):
        end = re.compile(_VALUE_END % closer).search(text, 1)
        return _unescape(text[1 : end.start(1)]).strip() if end else None
    line, newline, _ = text.partition("\n")
    line = re.split(r""",\s*["']""", line)[0].rstrip("`, \r")
    if line.count("}") > line.count("{"):
        line = line.rpartition("}")[0].rstrip(", ")
    elif not newline:
        return None
    return "" if line.strip() in ("null", "None") else line.strip()


def _items(text: str) -> list[str]:
    body = text[1:].rstrip(",}` \n\r\t").removesuffix("]").strip()
    if body.startswith("{"):  # a step is an object
        objects = re.split(r"\}\s*+,\s*+\{", body)
        strings = [re.findall(r':\s*+"((?:[^"\\]|\\.)*+)', item) for item in objects]
        return [_unescape(" ".join(parts)) for parts in strings]
    items = re.split(r"""["'](?:\s*+,\s*+|[ \t]*+\n\s*+)["']""", body.strip("\"',"))
    return [_unescape(item) for item in items]


def _unescape(text: str) -> str:
    """Undo JSON's escapes, and keep the backslashes that are LaTeX's."""
    if "\\" not in text:
        return text
    is_raw = any(_is_latex(escape) for escape in _ESCAPE.findall(text))

    def plain(found: re.Match[str]) -> str:
        escape = found[0]
        if _is_latex(escape):
            return escape
        if escape in (r"\ne", r"\nu", r"\not") and (is_raw or "$" in text):  # or a new line
            before = text[max(0, found.start() - 3) : found.start()].rstrip()
            if not before.endswith((".", ":", "\\n")) and not text.startswith(" =", found.end()):
                return escape
        if escape[1] == "u":
            return chr(int(escape[2:], 16))
        if escape == "\\\\" and is_raw and text[found.end() : found.end() + 1].isspace():
            return escape  # the end of a matrix's row
        return _ESCAPED[escape[1]] + escape[2:]

    return _ESCAPE.sub(plain, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_latex(escape: str) -> bool:
    if re.fullmatch(r"\\u[0-9a-fA-F]{4}", escape):
        return False
    return escape[1] not in _ESCAPED or bool(_COMMAND.fullmatch(escape))
