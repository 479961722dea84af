"""Decide whether an answer is the gold answer, by the rules of the gold answer's kind."""

import re
from fractions import Fraction
from functools import lru_cache

from brittlemap.grading.answers import stated_answer
from brittlemap.grading.doubts import cannot_compare, unqualified
from brittlemap.grading.grades import Grade, all_right
from brittlemap.grading.kinds import SAME, Kind, formula, kind_of, literal, option, several, text
from brittlemap.grading.marks import bare, boxed, last_box
from brittlemap.grading.results import spelt_fraction
from brittlemap.text.numbers import read_quantity

_LAST_LINE = re.compile(
    r"(?:\nA:|(?:^|\n|\. )(?:Final )?Answer:|\b[Tt]he (?:final )?answer is:?) ([^\n]{1,200})\Z"
)


@lru_cache(maxsize=4096)
def split_gold(gold: str) -> tuple[str, str]:
    """The final answer in a gold value, and the worked solution if the value is one."""
    gold = gold.strip()
    if gold[:1] in "'\"[({" and literal.read(gold) is not literal.UNREAD:
        return gold, ""
    solution, mark, final = gold.rpartition("####")
    if mark and final.strip():
        return final.strip(), gold if solution.strip() else ""
    if box := last_box(gold):
        return box.content, gold if len(gold) > len(f"$${boxed(box.content)}$$.") else ""
    if last := _LAST_LINE.search(gold):
        return bare(last[1]), gold if last.start() > len("Therefore, ") else ""
    return gold.removeprefix("# ").strip(), ""


def as_kind(gold: str, question: str = "", kind: Kind | None = None) -> tuple[str, Kind]:
    """A gold answer without its wrapping, and its kind."""
    if (kind or kind_of(gold, question)) == "literal":
        return gold, "literal"
    gold = bare(gold) or gold
    kind = kind or kind_of(gold, question)
    if kind == "number":  # as an answer in the same words is read
        gold = spelt_fraction(gold, question) or gold
    return gold, kind


@lru_cache(maxsize=4096)
def same_answer(answer: str, gold: str, question: str = "", kind: Kind | None = None) -> Grade:
    """Compare numbers by value, formulas by algebra, options by letter, and so on.

    >>> [same_answer(answer, gold="12") for answer in ("$12.00", "12 or 13", "nearly 12")]
    [True, False, None]
    """
    is_verbatim = kind in ("text", "exact")  # the user has asked for the gold's very words
    gold, kind = as_kind(split_gold(gold)[0], question, kind)
    answer = stated_answer(answer, question, kind)
    if not answer or not gold:
        return False
    grade = _equal(answer, gold, question, kind)
    if grade is not False or is_verbatim or kind == "literal":
        return grade
    if (core := unqualified(answer)) != answer:
        answer = stated_answer(core, question, kind)
        if answer and _equal(answer, gold, question, kind) is not False:
            return None
    return None if answer and cannot_compare(answer, gold, question, kind) else False


def _equal(answer: str, gold: str, question: str, kind: Kind) -> Grade:
    if answer == gold:
        return True
    if kind == "several":
        return several.same(answer, gold, question, same_answer)
    if grade := SAME[kind](answer, gold, question):
        return True
    forms = several.items(answer) if kind in ("number", "formula", "time") else []
    if 1 < len(forms) < 4 and re.search(r", |\bor\b", answer):  # `1/2, or 0.5`
        return all_right(SAME[kind](form, gold, question) for form in forms)
    return grade


def answer_key(answer: str) -> str:
    """A form that equal answers share: `$1,250.00` and `1250 dollars` both give `1250`.

    Formulas share one when they differ only in typesetting; no algebra is done.
    """
    answer, kind = as_kind(answer.strip())
    if kind == "literal":
        return literal.key(answer)
    answer = stated_answer(answer)
    if quantity := read_quantity(answer):
        return _written(quantity.value)
    return option.letters(answer) or (formula.key if formula.fits(answer) else text.key)(answer)


def _written(value: Fraction) -> str:
    """As a decimal if it has a short one, else as a fraction in lowest terms."""
    scaled = value * 10**12
    if value.denominator == 1 or scaled.denominator != 1:
        return str(value)
    whole, decimals = divmod(abs(scaled.numerator), 10**12)
    return f"{'-' * (value < 0)}{whole}.{decimals:012}".rstrip("0")
