"""Python literals, which are equal when Python says so. They are parsed, and never run."""

import ast
import re
import warnings
from functools import lru_cache
from typing import Any

from brittlemap.grading.marks import LONGEST
from brittlemap.text.mathematics import plain

UNREAD = object()
_CODE = re.compile(
    r"def \w+\(|\[PYTHON\]|```py|Python (?:code|function|expression|literal|snippet)"
    r"|print\(|assert \w+\(|>>> "
    r"|does [^\n]{0,200}[)\]'\"`\d] (?:return|print|output|evaluate to)\?"
)
_QUOTED = r"""(?<!\w)b?(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_PIECE = re.compile(
    rf"{_QUOTED}|\bset\(\)|[(\[{{]|[)\]}}]|\b(?:True|False|None)\b|(?<![\w.])-?\d+(?:\.\d+)?\b"
)
_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}


def read(text: str) -> Any:
    """The value, or UNREAD."""
    if len(text) > 10 * LONGEST:
        return UNREAD
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes such as \d
            value = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        return UNREAD
    return UNREAD if value is ... else value


def key(text: str) -> str:
    """The value as Python writes it, but with sets in order: theirs differs between processes."""
    tree = ast.parse(repr(read(text)))
    for node in ast.walk(tree):
        if isinstance(node, ast.Set):
            node.elts.sort(key=ast.unparse)
    return ast.unparse(tree)


@lru_cache(maxsize=4096)
def is_code(question: str) -> bool:
    return bool(_CODE.search(question))


def fits(gold: str, question: str) -> bool:
    """Outside a question on code, `(1, 3)` and `[1, 3]` may be intervals, and `7` is a number."""
    if gold[:1] not in "'\"[({b" and not is_code(question):
        return False
    if (value := read(gold)) is UNREAD:
        return False
    if is_code(question) or isinstance(value, str | bytes | dict):
        return True
    if not isinstance(value, list | tuple | set):
        return False
    are_numbers = all(type(item) in (int, float) for item in value)
    return not are_numbers or (len(value) != 2 if isinstance(value, list) else len(value) < 2)


def stated(text: str) -> str:
    """The literal in what a model gave as its answer, or all of it if it is a string unquoted."""
    if read(text) is not UNREAD:
        return text.strip()
    code = re.sub(r"\A\s*```\w*\n|\n```\s*\Z", "", text).strip()
    code = re.sub(r"\A(?:assert )?\w+\(.*\) ==? ", "", code.removesuffix(".").strip("*`$"))
    for form in (code, re.sub(r"\\([{}_])", r"\1", plain(code))):
        if read(form) is not UNREAD:
            return form.strip()
    return text


def literal_in(sentence: str, *, first: bool = False) -> str:
    """The last literal in a sentence, or the one that it starts with; both of `1 or 2`."""
    spans: list[tuple[int, int]] = []
    depth = start = 0
    for piece in _PIECE.finditer(sentence):
        start = start if depth else piece.start()
        depth = max(0, depth + (piece[0] in "([{") - (piece[0] in ")]}"))
        is_call = sentence[start] in "([" and re.match(r"[\w\])]", sentence[start - 1 : start])
        if not depth and not is_call and read(sentence[start : piece.end()]) is not UNREAD:
            spans.append((start, piece.end()))
    if not spans or (first and sentence[: spans[0][0]].strip("`* ")):
        return ""
    pair = spans[:2] if first else spans[-2:]
    if re.search(r"\bor\b", sentence[pair[0][1] : pair[-1][0]]):
        return sentence[pair[0][0] : pair[-1][1]]
    start, end = spans[0 if first else -1]
    is_partial = re.match(r"`?\s?[-+*/%]\s?[\w'\"(\[]|\w", sentence[end:])
    return "" if is_partial or re.search(r"\bnot `?\Z", sentence[:start]) else sentence[start:end]


def same(answer: str, gold: str, question: str) -> bool:
    given, wanted = read(answer), read(gold)
    if wanted is UNREAD:
        return answer.strip() == gold
    if given is not UNREAD:
        return bool(given == wanted)
    if isinstance(wanted, str):  # the quotes were left out
        return answer == wanted
    as_python = re.sub(rf"{_QUOTED}|\w+", lambda word: _JSON_WORDS.get(word[0], word[0]), answer)
    return bool(read(as_python) == wanted)
