"""Read the values of cells, which may be text, numbers or lists."""

import json
import math
import re
from typing import Any

from brittlemap.traces import limits

_TRUE = "true t 1 yes y correct right pass passed success wahr vrai verdadero vero ja oui ✓ ✔ ✅"
_FALSE = (
    "false f 0 no n incorrect wrong fail failed failure timeout falsch faux falso nein non ✗ ✘ ❌"
)
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_MISSING = {"", "nan", "null", "n/a", "#n/a", "na", "<na>", "-", "\\n"}
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""


class UnusableRow(Exception):
    """The message is the reason."""


def text(value: Any) -> str:
    """A value as text: "" for a missing one, and `18` for 18.0."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    value = str(value)
    if len(value) > limits.TEXT_CHARACTERS:
        raise UnusableRow(f"a text is over the limit of {limits.TEXT_CHARACTERS:,} characters")
    if "\x1b" in value or "\x00" in value:  # a terminal's colours, or padding
        value = re.sub(r"\x1b\[[\d;]*m|\x00", "", value)
    # Half of a surrogate pair, which JSON allows, could not be written out again.
    return value if value.isascii() else value.encode(errors="replace").decode()


def is_missing(cell: str) -> bool:
    """Whether a cell holds only a placeholder for a missing value."""
    is_blank = cell.strip().lower() in _MISSING and cell != "Na"
    return is_blank or bool(re.fullmatch(r"#[A-Z/0]+[!?]|#{3,}", cell))


def truth(value: Any) -> bool | None:
    """None for a missing value."""
    word = text(value).strip().lower()
    if is_missing(word) or word == "none":
        return None
    if (verdict := _TRUTHS.get(word)) is not None:
        return verdict
    raise UnusableRow(f"'correct' is {word[:40]!r}; it must be true or false, 1 or 0, yes or no")


def as_list(value: Any) -> list[Any] | None:
    """A list, also one that a CSV holds as JSON or as Python prints it. None for anything else."""
    if isinstance(value, list):
        return value
    written = text(value).strip()
    if not (written.startswith("[") and written.endswith("]")):
        return None
    try:
        items = json.loads(written, strict=False)
    except RecursionError as error:
        raise UnusableRow(limits.TOO_DEEP) from error
    except ValueError:
        if not re.fullmatch(rf"\[\s*+(?:{_QUOTED}[\s,]*+)*+\]", written, re.S):
            return None
        return [_unquoted(item) for item in re.findall(_QUOTED, written, re.S)]
    if limits.is_too_deep(items):
        raise UnusableRow(limits.TOO_DEEP)
    return list(items)


def _unquoted(literal: str) -> str:
    escapes = {"n": "\n", "t": "\t", "r": "\r", "xa0": "\xa0"}
    return re.sub(r"""\\([\\'"ntr]|xa0)""", lambda e: escapes.get(e[1], e[1]), literal[1:-1])
