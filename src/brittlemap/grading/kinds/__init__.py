"""Kinds of answer. Each file says which gold answers are of its kind, and what equals them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from brittlemap.grading.grades import Grade
from brittlemap.grading.kinds import clock, formula, literal, number, numeral, option, several, text

Kind = Literal[
    "number", "formula", "several", "option", "time", "literal", "yes_no", "text", "exact"
]
SAME: dict[Kind, Callable[[str, str, str], Grade]] = {  # of an answer, the gold and the question
    "number": number.same,
    "formula": formula.same,
    "option": option.same,
    "time": clock.same,
    "literal": literal.same,
    "yes_no": text.same_verdict,
    "text": text.same,
    "exact": text.same_exactly,
}


@lru_cache(maxsize=4096)
def kind_of(gold: str, question: str = "") -> Kind:
    """The first kind that fits. The question tells `AC` the options from `AC` the line."""
    is_numeral = numeral.fits(gold, question) and not option.written_options(question)
    if option.fits(gold, question) and not is_numeral:
        return "option"
    if literal.fits(gold, question):
        return "literal"
    if text.yes_or_no(gold) and len(gold) < 8:
        return "yes_no"
    if clock.fits(gold, question):
        return "time"
    if is_numeral or number.fits(gold):
        return "number"
    if several.fits(gold):
        return "several"
    return "formula" if formula.fits(gold) else "text"
