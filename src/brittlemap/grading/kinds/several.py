"""Several values, such as the roots of an equation. Their order counts only if it was asked for."""

import re
from collections.abc import Callable

from brittlemap.grading.grades import Grade, all_right, any_right
from brittlemap.grading.kinds import formula, number
from brittlemap.grading.kinds.text import ORDERED
from brittlemap.grading.marks import bare
from brittlemap.text.mathematics import outermost

_MOST = 50
_PART = re.compile(r"\\[,;]|[(\[{]|[)\]}]|(?:[,;] ?)?\b(?:and|or)\b|[,;]")
_NAMED = re.compile(r"([A-Za-z])(?:_\{?\d\}?)? ?=")


def fits(gold: str) -> bool:
    found = items(gold)
    return len(found) > 1 and all(number.fits(item) or formula.fits(item) for item in found)


def items(text: str) -> list[str]:
    """The values between commas, `and` and `or`, outside brackets. `±` makes two of one."""
    text = re.sub(r"\\text\{\s*(and|or)\s*\}", r" \1 ", text)
    text = re.sub(r"\\q?quad|(?<!\\)\$(?!\d[\d,.]*(?:[, ]|\Z))|(?<!\\)\\[() ]", " ", text)
    if ", " in text:
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    parts, start = [], 0
    for mark in outermost(_PART.finditer(text)):
        if mark[0][0] not in ")]}\\":
            parts.append(text[start : mark.start()])
            start = mark.end()
    found = []
    for part in filter(None, map(bare, [*parts, text[start:]])):
        signed = [re.sub(r"±|\\pm(?![a-z])", sign, part).removeprefix("+") for sign in "+-"]
        found += signed if signed[0] != signed[1] else [part]
    return [item.strip() for item in found]


def same(answer: str, gold: str, question: str, equal: Callable[[str, str], Grade]) -> Grade:
    """`equal` compares one value with one of the gold answer's."""
    wanted, given = items(gold), items(answer)
    inside = re.fullmatch(r"(?:\\left)?(?:\\?\{|([(\[]))(.*?)(?:\\right)?(?:\\?\}|[)\]])", answer)
    if len(given) == 1 and inside:
        given = items(inside[2])
    if len(given) != len(wanted) or len(given) > _MOST:
        return False

    def pairs(one: str, other: str) -> Grade:
        return len({_name(one), _name(other)} - {""}) < 2 and equal(one, other)

    by_name = len(set(map(_name, wanted))) > 1
    in_order = all_right(map(pairs, given, wanted))
    if in_order or (not all(map(_name, given)) if by_name else ORDERED.search(question)):
        return in_order
    unmatched = []
    for item in wanted:
        if (match := next((one for one in given if pairs(one, item)), None)) is None:
            unmatched.append(item)
        else:
            given.remove(match)
    return all_right(any_right(pairs(one, item) for one in given) for item in unmatched)


def _name(item: str) -> str:
    return found[1] if (found := _NAMED.match(item)) else ""
