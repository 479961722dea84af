"""Whole numbers in another base: `0x2f`, `40_9`, or `2F` where the question asks for that base."""

import re
from functools import lru_cache
from typing import NamedTuple

from brittlemap.text.mathematics import plain

_BASES = {"0x": 16, "0b": 2, "0o": 8, "hex": 16, "binary": 2, "octal": 8, "decimal": 10}
_ASKED = re.compile(
    r"(?i)\b(?:in|to|into|as) (?:an? |its |the )?"
    r"(?:(hex|binary|octal|decimal)(?:adecimal)?\b|base[ -]\$?(\d\d?))"
)
_NUMERAL = re.compile(
    r"(-?)\(?(0[xbo])?([\da-z]{1,300}(?: \d[\da-z]{3})*)\)?"
    r"(?: ?_\{?\(?(\d\d?)\)?\}?| \(?(?:in )?base[ -](\d\d?)\)?)?"
    r"(?: \(?(?:in )?(?:hex|hexadecimal|binary|octal)\)?)?"
)
_LOWERED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


class Numeral(NamedTuple):
    digits: str  # with the sign
    base: int  # 0 if it names none

    def value(self, base: int) -> int | None:
        try:
            return int(self.digits, self.base or base)
        except ValueError:
            return None


@lru_cache(maxsize=4096)
def asked_base(question: str) -> int:
    """The base that the question names last, as in `to binary`; else 0."""
    if not any(map(question.lower().__contains__, ("base", *_BASES))):
        return 0
    *_, (name, number) = [("", "0"), *_ASKED.findall(question)]
    return _BASES[name.lower()] if name else int(number)


def read(text: str, question: str) -> Numeral | None:
    """A numeral that names its base, is of digits alone, or has the letters of the base asked."""
    text = re.sub("[₀-₉]+", lambda base: "_" + base[0].translate(_LOWERED), plain(text).lower())
    if not (found := _NUMERAL.fullmatch(text)):
        return None
    base = _BASES.get(found[2]) or int(found[4] or found[5] or 0)
    if re.fullmatch(r"[a-z]_\W*\d\d?\W*", text) and not asked_base(question):
        return None  # a variable
    numeral = Numeral(found[1] + found[3].replace(" ", ""), base)
    return None if numeral.value(max(10, asked_base(question))) is None else numeral


def fits(text: str, question: str) -> bool:
    """Whether the text can be read only as such a numeral."""
    numeral = None if text.isascii() and text.isdigit() else read(text, question)
    return bool(numeral and (numeral.base or numeral.value(10) is None))


def same(answer: str, gold: str, question: str) -> bool:
    """One without a base is in the base of the other, or in the one that was asked for."""
    given, wanted, asked = read(answer, question), read(gold, question), asked_base(question)
    if not wanted:
        return False
    base = wanted.base or asked or 10
    value = wanted.value(base)
    if not given:  # letters, which only the gold answer's base makes a numeral
        return value is not None and Numeral(answer, 0).value(base) == value
    if given.base:
        if not wanted.base and not asked and "_" in answer and given.digits == wanted.digits:
            return True
        return given.value(0) == value and (given.base == base or "_" not in gold)
    is_prefixed = bool(wanted.base) and "_" not in gold
    is_asked = asked == base if asked else re.search("(?i)hex|binary|octal", question)
    if given.value(base) == value and (is_asked or not is_prefixed):
        return True
    return is_prefixed and given.value(10) == value and not re.search(rf"\b{value}\b", question)
