"""Numbers, compared as exact fractions in whatever base or notation they are written."""

import re
from dataclasses import replace
from fractions import Fraction
from math import gcd

from brittlemap.grading.grades import Grade
from brittlemap.grading.kinds import formula, numeral, units
from brittlemap.text.numbers import CARDINALS, NUMBER, SCALE, Quantity, plain_numbers, read_quantity

_VARIABLE = re.compile(r"(?<![A-Za-z\\{])[abnxyzS](?![A-Za-z])(?! \d)")
_NOT_ONE_VALUE = re.compile(r"[,;<>]\s|\b(?:or|and)\b|[<>!]=|[≠≤≥±∞]|\d[,:]-?\d(?!\d\d)|nfinit")
_LOWEST_TERMS = re.compile(
    r"(?:lowest|simplest) (?:terms|form)|(?:reduced|simplified) fraction|irreducible"
)
_PRECISION = re.compile(r"\bto (?:a maximum of )?(\w+) (significant|decimal)")
_DOTS_THOUSANDS = re.compile(r"\b(?:wie ?viel|cuánt[oa]|quant[oaie]s?\b|hoeveel|berapa)", re.I)
_UNKNOWN = re.compile(r"(?i:solve for|find|value of|what is) \$?([a-z])\$?(?:[.?:,]|\Z| if | in )")


def fits(gold: str) -> bool:
    return read_quantity(gold) is not None


def same(answer: str, gold: str, question: str) -> Grade:
    if numeral.fits(gold, question) or numeral.fits(answer, question):
        return numeral.same(answer, gold, question)
    if not (wanted := read_quantity(gold)):
        return False
    if wanted.unit == "quarters" and answer == f"{wanted.value}/4":  # as its words were read
        return True
    if re.fullmatch(r"[01]+(?: [01]{4})+", answer) and numeral.asked_base(question) == 2:
        answer = answer.replace(" ", "")
    if re.fullmatch(r"-?\d+,\d\d?(?: [^\W\d]+| €)?|-?0,\d+", answer):
        answer = answer.replace(",", ".")
    elif re.fullmatch(r"[1-9]\d{0,2}\.\d{3}(?: [^\W\d]+| €)?", answer) and not wanted.last_place:
        answer = answer.replace(".", "") if _DOTS_THOUSANDS.search(question) else answer
    if re.fullmatch(r"0\d+", gold) and re.search(r"\b(?:string|bits?)\b", question):
        return answer == gold
    given = read_quantity(answer)
    if not given and (_NOT_ONE_VALUE.search(plain_numbers(answer)) or _unsolved(answer, question)):
        return False
    given = given or read_quantity(re.split(r"=|≈|\\approx", answer)[-1])  # a calculation's end
    if given and given.base != 10:  # with words around it, or at the end of a calculation
        return given.value == wanted.value and numeral.asked_base(question) in (0, 10)
    if not given:
        has_variable = _VARIABLE.search(answer) and "=" not in answer
        return not has_variable and formula.fits(answer) and formula.same(answer, gold, question)
    if units.conflict(given.unit, wanted.unit) or units.differ_in_dimension(answer, gold):
        return False
    scale = SCALE.match(given.unit) if given.unit != "K" or "$" in answer else None
    if scale and not re.search(rf"(?i)(?<![a-z]){scale[0]}s?(?![a-z])", f"{question} {gold}"):
        return False
    if _is_reducible(answer) and not _is_reducible(gold) and _LOWEST_TERMS.search(question):
        return False
    if given.percent != wanted.percent:  # 35% answers both "what percentage" and "what share"
        share, other = (given, wanted) if given.percent else (wanted, given)
        if _equal(
            replace(share, value=share.value / 100, last_place=share.last_place / 100), other
        ):
            return True
        if given.percent and abs(wanted.value) < 1 and not re.search("(?i)per ?cent|%", question):
            return False
    return _equal(given, wanted) or given.value == _as_asked(wanted.value, question)


def _unsolved(answer: str, question: str) -> bool:
    """Whether it gives the value of something else than the unknown asked for, as `2x = 5` does."""
    asked, sides = _UNKNOWN.search(question), plain_numbers(answer).split("=")
    if not asked or len(sides) != 2:
        return False
    return asked[1] in sides[0] and bool(
        re.fullmatch(rf"[-+*/^\d (){asked[1]}]{{2,}}", sides[0].strip())
    )


def _equal(one: Quantity, other: Quantity) -> bool:
    return one.value == other.value or _stands_for(one, other) or _stands_for(other, one)


def _stands_for(decimal: Quantity, exact: Quantity) -> bool:
    """Whether a decimal is as near as can be written: to 1/3, or to 0.3 in floating point."""
    gap, figures = abs(decimal.value - exact.value), len(_figures(decimal))
    if decimal.last_place and 16 <= figures <= 17 and len(_figures(exact).rstrip("0")) <= 12:
        return gap <= min(abs(exact.value) / 10**15, Fraction(1, 10**6))
    never_ends = 10 ** exact.value.denominator.bit_length() % exact.value.denominator != 0
    is_long = figures >= 5 and len(decimal.digits.partition(".")[2]) >= 6
    return never_ends and is_long and gap < decimal.last_place


def _figures(quantity: Quantity) -> str:
    return quantity.digits.replace(".", "").lstrip("0")


def _as_asked(value: Fraction, question: str) -> Fraction:
    """The value to the precision that the question asks for, which a gold answer may exceed."""
    asked = _PRECISION.search(question)
    if not asked or not value:
        return value
    places = int(asked[1][:2]) if asked[1].isdecimal() else CARDINALS.get(asked[1])
    if places is None:
        return value
    if asked[2] == "significant":
        magnitude = len(str(abs(value.numerator))) - len(str(value.denominator))
        places -= magnitude + (abs(value) >= Fraction(10) ** magnitude)
    step = Fraction(10) ** -places
    return (abs(value) / step + Fraction(1, 2)) // 1 * step * (1 if value > 0 else -1)


def _is_reducible(text: str) -> bool:
    found = NUMBER.search(plain_numbers(text).rpartition("=")[2])
    if not found or not found["above"]:
        return False
    return gcd(*(int(found[part].replace(",", "")) for part in ("above", "below"))) > 1
