"""How a wrong answer stands to its gold. Each relation is a fact about one trace.

Whether it is more than a coincidence is for `chance.py` to say.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isclose, log10

from brittlemap.text.mathematics import plain
from brittlemap.text.numbers import NUMBER, SPELT, plain_numbers, read_quantity, value_of

LONGEST = 2000  # characters of an answer that are compared
FACTORS = (2, 3, 4, 12, 60)
_ITEM = re.compile(r"(?:- ?)?\d+(?:\.\d+)?(?:e[-+]?\d+)?|[^\W\d_]+")
_FORM = re.compile(r"[\s,;:!?'\"`$()\[\]{}]|\.(?!\d)")
_OPERATOR = re.compile(r"[\w)] ?[-+*/^×] ?[\w(]")
_RESULT = re.compile(r"[=≈] ?\$?(-?\d[\d,]*\.?\d*)(?![\d.,]* ?[-+*/×x÷^] ?[\d($])")


@dataclass(frozen=True)
class Answer:
    """An answer or a gold: one number if it has a `value`, and otherwise its items."""

    text: str
    value: float | None = None
    places: int = 0  # after the decimal point; a fraction has more than any decimal

    @cached_property
    def items(self) -> list[str | float]:
        """Its words, in lower case, and its numbers."""
        found = _ITEM.findall(plain(self.text).lower())
        return [item if item[0].isalpha() else float(item.replace(" ", "")) for item in found]

    @cached_property
    def bare(self) -> str:
        """Without spaces and punctuation, unless those could change a value."""
        if _OPERATOR.search(self.text) and re.search(r"\d", self.text):
            return "".join(self.text.split())
        return _FORM.sub("", re.sub(r"(?<=\d)\W+(?=\d)", lambda gap: _gap(gap[0]), self.text))


def _gap(between_digits: str) -> str:
    return "." if between_digits == "." else "|" + between_digits.replace(".", "")


@lru_cache(maxsize=8192)
def read_answer(text: str) -> Answer:
    quantity = read_quantity(text) if len(text) < 100 else None
    if not quantity or quantity.base != 10 or abs(quantity.value) > 1e300:
        return Answer(text[:LONGEST])
    last = quantity.last_place
    places = round(-log10(last)) if last else 0 if quantity.value.denominator == 1 else 15
    return Answer(text, float(quantity.value), places)


@dataclass(frozen=True)
class Context:
    """What else a failed trace holds."""

    question: str
    reference: str
    steps: Sequence[str]

    @cached_property
    def givens(self) -> set[float]:
        """The question's numbers, but for 0, 1 and 2, which say little."""
        text = plain_numbers(self.question[-2000:])
        found = [*map(value_of, NUMBER.finditer(text)), *map(read_quantity, SPELT.findall(text))]
        return {float(one.value) for one in found if one and 2 < abs(one.value) < 1e15}

    @cached_property
    def passed(self) -> set[float]:
        """The results that the reference solution calculates on its way."""
        return set(_results(self.reference)) - self.givens

    @cached_property
    def reached(self) -> list[float]:
        """The results that the reply calculates, in order."""
        return [one for one in _results("\n".join(self.steps[-40:])) if one not in self.givens]


def _results(text: str) -> list[float]:
    found = _RESULT.findall(plain(text)) if "=" in text else []
    return [float(number.replace(",", "")) for number in found]


def relations(answer: Answer, gold: Answer, context: Context) -> Iterator[str]:
    """The ids of the relations that hold."""
    if answer.value is None or gold.value is None:
        tests = _OF_TEXTS if answer.text and gold.text and answer.text != gold.text else {}
        yield from (name for name, holds in tests.items() if holds(answer, gold, context))
    elif answer.value != gold.value:
        yield from _of_numbers(answer, gold, context, answer.value, gold.value)


def by_how_much(name: str, answer: Answer, gold: Answer) -> str:
    """What a reader would have to work out to see the relation."""
    a, g = answer.value or 0, gold.value or 0
    if name in ("factor", "power_of_ten"):
        return f": {max(a / g, g / a):,.10g} times too {'large' if a / g > 1 else 'small'}"
    if name == "off_by_given":
        return f": {abs(a - g):,.10g} too {'high' if a > g else 'low'}"
    return ""


def _of_numbers(
    answer: Answer, gold: Answer, context: Context, a: float, g: float
) -> Iterator[str]:
    yield "too_low" if a < g else "too_high"
    gap, is_whole = abs(a - g), a.is_integer() and g.is_integer()
    places = [0 if one.is_integer() else its.places for one, its in ((a, answer), (g, gold))]
    if places[0] != places[1] and gap < min(10.0 ** -min(places), abs(g) / 5):
        yield "rounding"
    elif gap <= abs(g) / 100:
        yield "close"
    if is_whole and gap == 1:
        yield "off_by_one"
    if a == -g:
        yield "sign"
    if a * g > 0:
        ratio = max(a / g, g / a)
        if 10 - 1e-9 < ratio < 1e300 and isclose(log10(ratio), round(log10(ratio))):
            yield "power_of_ten"
        elif round(ratio, 9) in (*FACTORS, *(context.givens if 1 not in (a, g) else ())):
            yield "factor"
    if round(gap, 9) in context.givens:
        yield "off_by_given"
    if a in context.givens and g not in context.givens:
        yield "copied"
    if a in context.passed:
        yield "step_short"
    if g in context.reached and a in context.reached[context.reached.index(g) :]:
        yield "step_too_far"
    if is_whole and 1e4 <= abs(g) < 1e15 and g % 100 and _one_edit(f"{a:.0f}", f"{g:.0f}"):
        yield "one_character"


def _one_edit(one: str, other: str) -> bool:
    """One character is changed, dropped or added, or two neighbours are swapped."""
    if abs(len(one) - len(other)) > 1:
        return False
    pairs = enumerate(zip(one, other, strict=False))
    at = next((at for at, (x, y) in pairs if x != y), min(len(one), len(other)))
    one, other = one[at:], other[at:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return one != other and (is_swap or one[1:] in (other, other[1:]) or one == other[1:])


def _differences(answer: Answer, gold: Answer) -> list[tuple[float, float]]:
    """The numbers that differ, where the two have the same words in the same places."""
    if len(answer.items) != len(gold.items):
        return []
    pairs = [(a, g) for a, g in zip(answer.items, gold.items, strict=True) if a != g]
    numbers = [(a, g) for a, g in pairs if isinstance(a, float) and isinstance(g, float)]
    return numbers if len(numbers) == len(pairs) else []


def _all(holds: Callable[[float, float], bool]) -> Callable[[Answer, Answer, Context], bool]:
    def test(answer: Answer, gold: Answer, _: Context) -> bool:
        pairs = _differences(answer, gold)
        return bool(pairs) and all(holds(a, g) for a, g in pairs)

    return test


def _reordered(answer: Answer, gold: Answer, _: Context) -> bool:
    if len(gold.items) > 1:
        is_formula = bool(_OPERATOR.search(gold.text)) and "," not in gold.text
        is_moved = answer.items != gold.items and Counter(answer.items) == Counter(gold.items)
        return is_moved and not is_formula
    is_word = len(gold.bare) > 2 and gold.value is None
    return is_word and answer.bare != gold.bare and sorted(answer.bare) == sorted(gold.bare)


def _within(part: Answer, whole: Answer) -> bool:
    """Fewer of the same items, or of the same characters in the same order."""
    if len(whole.items) > 1 and not (_OPERATOR.search(whole.text) and "," not in whole.text):
        return bool(part.items) and Counter(part.items) < Counter(whole.items)
    rest, is_text = iter(whole.bare), whole.bare.isalpha()
    return is_text and 2 < len(part.bare) < len(whole.bare) and all(c in rest for c in part.bare)


def _some_parts(answer: Answer, gold: Answer, _: Context) -> bool:
    numbers = sum(isinstance(item, float) for item in gold.items)
    return numbers > 2 and 0 < len(_differences(answer, gold)) <= numbers / 2


def _copied(answer: Answer, gold: Answer, context: Context) -> bool:
    if len(answer.bare) < 3 or answer.bare.isalpha() and answer.text[0] not in "'\"":
        return False  # a word of the question is an option, not an input
    return answer.text in context.question and gold.text not in context.question


_OF_TEXTS: dict[str, Callable[[Answer, Answer, Context], bool]] = {
    "form": lambda a, g, _: a.bare == g.bare,
    "case": lambda a, g, _: a.bare != g.bare and a.bare.lower() == g.bare.lower(),
    "order": _reordered,
    "sign": _all(lambda a, g: a == -g),
    "close": _all(lambda a, g: abs(a - g) <= abs(g) / 100),
    "one_character": lambda a, g, _: len(g.bare) > 4 and _one_edit(a.bare, g.bare),
    "missing_items": lambda a, g, _: _within(a, g),
    "extra_items": lambda a, g, _: _within(g, a),
    "some_parts": _some_parts,
    "copied": _copied,
}
