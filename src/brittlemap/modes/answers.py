"""Hide a trace's own final answer from the modes.

Its form can give the outcome away: where every gold answer is whole, a trace that ends on 7.5 is
wrong, and a mode of "getting a decimal" would be brittle whatever the model does with decimals.
"""

import re
from collections.abc import Iterable, Sequence

from brittlemap.grading.kinds.option import NUMBERED, written_options
from brittlemap.text.numbers import read_quantity

PLAIN = "1"  # every small whole number reads the same
CLOSING = 3  # an answer in words is hidden only in this many last sentences
_NO_OPTION = re.compile(r"[Nn]one of (?:the|these)(?: \w+)? (?:above|options|choices|answers)")
_WRITTEN = re.compile(
    r"(?=[\d.\\$€£≈−-]|\b[ar])"  # what a match can start with, which makes the search quick
    r"(?P<about>(?:≈|\\approx|\b(?:approximately|about|roughly|around))\s*)?"
    r"(?P<minus>(?:^|(?<=[=≈({:] )|(?<=[=≈({:])|(?<=[a-z] ))[-−](?=[$\d.\\]))?(?P<unit>\\?[$€£])?"
    r"(?<![\w.])(?:\\[dt]?frac\{(?P<top>\d{1,15})\}\{(?P<bottom>\d{1,15})\}"
    r"|(?P<number>\d{1,15}(?:(?:,|\{,\})\d{3})*(?:\.\d+)?|\.\d+)(?:/(?P<over>\d{1,15})(?!\.?\d))?)"
)


def without_answer(sentences: Sequence[str], answer: str, question: str) -> list[str]:
    """The sentences, with a plain number wherever they state the answer."""
    answer = answer.strip()
    numbered = dict(NUMBERED.findall(question))
    if options := written_options(question) or (numbered if answer in numbered else {}):
        sentences = _without_options(sentences, options.values())
    if quantity := read_quantity(answer):
        if abs(quantity.value) < 1e15:
            return _without_number(sentences, float(quantity.value), question)
    elif len(answer) < 2:  # an option's letter
        return list(sentences)
    stated = re.compile(rf"(?<!\w){re.escape(answer.rstrip('.') or answer)}(?!\w)", re.IGNORECASE)
    is_formula = any(character.isdigit() for character in answer)
    start = 0 if is_formula else max(len(sentences) - CLOSING, 0)
    return [*sentences[:start], *(stated.sub(PLAIN, text) for text in sentences[start:])]


def _without_options(sentences: Sequence[str], options: Iterable[str]) -> list[str]:
    """Every option is hidden, or a trace's choice would show by the one that it lacks."""
    texts = (text.strip(" .\r") for text in options if re.search(r"[^\W\d]{3}", text))
    for option in sorted(texts, key=len, reverse=True):
        sentences = [
            re.sub(rf"(?<!\w){re.escape(option)}(?!\w)", PLAIN, text) if option in text else text
            for text in sentences
        ]
    return [_NO_OPTION.sub(PLAIN, text) for text in sentences]


def _without_number(sentences: Sequence[str], value: float, question: str) -> list[str]:
    # 7.3333 and 7.33 are one answer, but rounding 7.3 to a whole 7 is a step of the reasoning.
    places = len(f"{value:.2f}".rstrip("0").partition(".")[2])
    margin = min(0.51 * 10**-places, abs(value) / 50) if places else 0
    digits = str(int(abs(value)))[-3:]  # which no separator of thousands divides

    def hidden(found: re.Match[str]) -> str:
        if found[0].isdigit() and len(found[0]) < 4:
            return found[0]
        written, is_rest = _value(found), "=" not in found.string[found.end() :]
        if abs(written - abs(value)) > margin + 1e-12:
            return found[0]
        if not is_rest and written in map(_value, _WRITTEN.finditer(question)):
            return found[0]
        if (found["over"] or found["top"]) and not is_rest:  # the division that gives the answer
            return found[0]
        about = found["about"] or ""
        return (
            (about and ("" if about[0].isalpha() else "= "))
            + ((found["minus"] or "") if value > 0 else "")
            + (found["unit"] or "")
            + PLAIN
        )

    def without(text: str) -> str:
        may_state = (
            value % 1 or not text.isascii() or "/" in text or "frac" in text or digits in text
        )
        return _WRITTEN.sub(hidden, text) if may_state else text

    # A plain whole number tells nothing by its form, so only the closing sentences need reading.
    start = max(len(sentences) - CLOSING, 0) if value in range(1000) else 0
    return [*sentences[:start], *map(without, sentences[start:])]


def _value(found: re.Match[str]) -> float:
    top = float(found["top"] or re.sub(r"[{,}]", "", found["number"]))
    return top / (float(found["bottom"] or found["over"] or 1) or 1)
