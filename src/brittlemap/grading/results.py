"""Which of a sentence's numbers is its result, as opposed to one that it repeats or explains."""

import re
from collections.abc import Callable

from brittlemap.text.numbers import (
    CARDINALS,
    NUMBER,
    OTHER_SCALE,
    PARTS,
    SCALES,
    SPELT,
    Quantity,
    plain_numbers,
    read_quantity,
    value_of,
)

_CONSEQUENCE = re.compile(r"\b(?:so|therefore|thus|which|leaving|giving|resulting|but|or)\b")
_REASON = re.compile(r"(?<!^)\b(?:because|since|not|rather than|instead of|compared to)\b")
_CONDITION = re.compile(
    r"(?:\b(?:in|after|for|over|out of|per|every|all|the|these|those|within|on|from|by|a|an"
    r"|her|his|their|first|remaining|(?:goal|target) of"
    r"|to (?:reach|save|make|buy|meet|cover|complete)) |#)$",
    re.I,
)
_ASKED_UNIT = re.compile(
    r"(?:how many(?: more| fewer| total| additional)?|, in) ([a-z]{3,}?)e?s?\b", re.I
)
_ITEM = r"(?:[a-z] ?= ?)?-?\$?\d[\d./]*+(?:,\d{3})*+"
_LISTED = re.compile(
    rf"(?:(?<=between )|(?<=either )|(?<=is )|(?<=are )|(?<=be )|^){_ITEM}"
    rf"(?:(?:,? (?:or|and|to) |, ){_ITEM})+(?: [a-z]+)?\.?\Z"
)
_ALTERNATIVE = re.compile(
    r"( [a-z]+)?[,;]? \(?(?:or|oder|ou|o|(?:or |but |though )?(?:maybe|possibly|perhaps)"
    r"|(?:or|but|though|although) it (?:could|might|may)(?: also)? be),? "
    r"| if [^\d.]{1,80}(?:\b(?:otherwise|else),?|,) |,? unless [^\d.]{1,80}\b(?:case|then),? "
)
_COUNT = "|".join(CARDINALS)
_FRACTION = re.compile(
    rf"(?:({_COUNT}|\d+) and )?(?:(an?|{_COUNT})[ -])?({'|'.join(PARTS)})s?"
    rf"(?: (?:of )?an? (?!dozen|{'|'.join(SCALES)})\w+)?"
)
NEARLY = "nearly|almost|close to"
_DENIAL = re.compile(
    rf"(?i)\b(?:not|{NEARLY}|(?:more|less|fewer) than|just (?:und|ov)er) \Z"
    r"|\b(?:nicht|pas|no es|не|минус) \Z|(?:不是|负|(?<!百)分之)\Z"
)

_MEASURE = (
    r"(?:h|hr|hour|min|minute|second|day|week|month|year|f[eo]{2}t|ft|inche?|pound|ounce)s?\b"
)
# What makes another value of the number before it.
_ALTERED = re.compile(
    rf"(?: [a-z]+)? (?:and an? (?:half|third|quarter)|or (?:more|less|fewer))\b"
    rf"| (?:dozen|halves|thirds|fourths|fifths|squared|cubed)\b| ?{OTHER_SCALE}"
    rf"| ?で[はも][なあ]|以[上下]| {_MEASURE},? (?:and )?[1-9]\d? {_MEASURE}"
)


def result_in(sentence: str, question: str = "", *, stated: bool = False) -> str:
    """The number as it is written, or "". A sentence `stated` as the answer may lead with it."""
    text = plain_numbers(sentence)
    outside = re.sub(r"\([^()]*\)", " ", text)
    text = outside if NUMBER.search(outside) else text
    leading = NUMBER.match(text) if stated and not re.search("=|total", text) else None
    if leading and value_of(leading) not in _given(question):
        return _whole(leading, question)
    _, equals, right = text.rpartition("=")
    if equals and (first := NUMBER.search(right)):
        later = _CONSEQUENCE.search(right, first.end())
        if not later or not NUMBER.search(right, later.end()):
            return _whole(first, question)
        text = right if later[0] == "or" else right[later.end() :]
    numbers = list(NUMBER.finditer(_REASON.split(text)[0])) or list(NUMBER.finditer(text))
    for is_likelier in _clues(question) if len(numbers) > 1 else []:
        numbers = list(filter(is_likelier, numbers)) or numbers
    return _whole(numbers[-1], question) if numbers else ""


def hedge_in(sentence: str) -> str:
    """The different numbers that a sentence ends by offering, as in `12 or 13`; else ""."""
    text = plain_numbers(sentence)[-200:]
    if listed := _LISTED.search(text):
        values = {q.value for number in NUMBER.finditer(listed[0]) if (q := value_of(number))}
        if len(values) > 1:
            return listed[0].rstrip(".")
    if spelt := re.search(rf"\d+(?: [a-z]+)?,? or {SPELT.pattern}(?=\.?\Z)", text):
        return spelt[0]
    *_, first, second = [None, None, *NUMBER.finditer(text)]
    if not first or not second:
        return ""
    between = _ALTERNATIVE.fullmatch(text, first.end(), second.start())
    one, other = value_of(first), value_of(second)
    if not between or not one or not other or one.percent != other.percent:
        return ""
    unit = re.match(r"(?: (?!(?:if|when|with|depending)\b)[a-z]+)?", text[second.end() :])
    units = {(between[1] or "").rstrip("s"), unit[0].rstrip("s") if unit else ""}
    is_converted = len(units - {""}) > 1 or ("$" in first[0]) != ("$" in second[0])
    is_rounded = abs(one.value - other.value) <= max(one.last_place, other.last_place) / 2
    return "" if is_converted or is_rounded else f"{first[0]} or {second[0]}"


def spelt_result(sentence: str) -> str:
    """The last number in words, unless it only counts what is spoken of: `the two costs`."""
    spelt = [
        found
        for found in SPELT.finditer(sentence)
        if not _is_condition(found) and read_quantity(sentence[found.start() :].rstrip("."))
    ]
    return next((found[0] for found in reversed(spelt) if found[0].lower() != "one"), "")


def spelt_fraction(answer: str, question: str) -> str:
    """`two and a half` as `2 1/2`; else "". Quarters that the question counts are no fraction."""
    found = _FRACTION.fullmatch(answer.lower())
    if not found or not (found[2] or found[3] == "half"):
        return ""
    if re.search(rf"how many (?:\w+ )?{found[3]}", question, re.I):
        return ""
    whole = f"{CARDINALS.get(found[1], found[1])} " if found[1] else ""
    return f"{whole}{CARDINALS.get(found[2], 1)}/{PARTS[found[3]]}"


def in_asked_scale(answer: str, question: str) -> str:
    """`5 million` is 5 when the question asks how many million."""
    for scale in SCALES:
        if scale in answer and re.search(rf"(?:how many|\bin) {scale}", question, re.I):
            return answer.replace(f" {scale}", "")
    return answer


def _whole(number: re.Match[str], question: str) -> str:
    """With the words that deny or alter it: `not 18`, `2 hours and 30 minutes`."""
    altered = _ALTERED.match(number.string, number.end())
    denial = _DENIAL.search(number.string, max(0, number.start() - 12), number.start())
    before, after = (found[0] if found else "" for found in (denial, altered))
    return before + in_asked_scale(number[0], question) + after


def _clues(question: str) -> list[Callable[[re.Match[str]], object]]:
    """Signs of a result, strongest first."""
    given = _given(question)
    units = _ASKED_UNIT.findall(question)
    in_unit = re.compile(rf" (?:more |fewer |total )?{units[-1]}" if units else r"(?!)", re.I)
    return [
        lambda number: not _is_condition(number),
        lambda number: value_of(number) not in given,
        lambda number: number.string.endswith("total of ", 0, number.start()),
        lambda number: in_unit.match(number.string, number.end()),
    ]


def _given(question: str) -> set[Quantity | None]:
    given = {value_of(number) for number in NUMBER.finditer(plain_numbers(question[-4000:]))}
    return given | {read_quantity(word) for word in SPELT.findall(question[-4000:])}


def _is_condition(number: re.Match[str]) -> bool:
    """Whether a number says when or for what, as in `after 3 weeks`."""
    return bool(_CONDITION.search(number.string[max(0, number.start() - 20) : number.start()]))
