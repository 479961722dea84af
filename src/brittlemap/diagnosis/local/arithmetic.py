"""Which of the calculations stated in a text are false.

A calculation holds if any reading that a careful marker would allow makes it true, so that a
false one is a fact about the solution and not about its notation.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, product

from brittlemap.diagnosis.local.equalities import Chain, Side, read_lines, stated_chains
from brittlemap.diagnosis.local.expressions import (
    NOTATION,
    Reading,
    Tree,
    Value,
    evaluate,
    leaves,
    parse,
    show,
    written,
)
from brittlemap.diagnosis.local.lexer import NUMBER, OPERATOR, WORD, Token, vocabulary
from brittlemap.text.numbers import SCALES

# Stems of a unit's names, and the factors by which an amount in it is commonly converted.
_CONVERSIONS: dict[tuple[str, ...], tuple[int, ...]] = {
    ("cent", "penn", "quarter", "dime", "nickel"): (100,),
    ("min", "sec", "hour", "hr"): (60, 3600, 24),
    ("day", "week", "month", "year"): (7, 12),
    ("inch", "feet", "foot", "ft", "yard"): (12, 3),
    ("dozen",): (12,),
    ("pair",): (2,),
    ("ounce", "oz", "pound", "lb"): (16,),
    ("kg", "kilo", "gram", "km", "meter", "metre", "cm", "ml", "lit", "milli"): (100, 1000),
    **{(word,): (scale,) for word, scale in SCALES.items()},
}
_REMAINDER = frozenset(["remainder", "r", "left", "leftover", "remaining", "extra"])
# Without such a word, to drop a fraction, as in "15 / 4 = 3", is a slip.
_ROUNDS_DOWN = re.compile(
    r"≈|\b(?:round|approx|about|roughly|nearest|whole|full|complete|remain|left|extra|floor|integer"
    r"|quotient|most|max|only|can\b|could|enough|fit|r ?\d|divisible|multiples|factors|count)",
    re.I,
)
# After any other word a number may be a name or a count, as in "the cost of 5 = 5 * 2".
_LEADS_IN = vocabulary("so then and thus hence since because as that have get gives is write now")
_MODULUS = re.compile(r"(?:mod(?:ulo)?|remainder.{0,120}?divided by)\W{0,4}(\d{1,12})")
_BASE = re.compile(r"base\W{1,3}(\d\d?)\b|\d_\{?(\d\d?)\b")
_NAMED_BASES = {"binary": 2, "ternary": 3, "octal": 8, "hex": 16}
_COMPLEX = re.compile(r"complex|imaginary|\bi\^\W?2\W? ?= ?-1")
# Other ways to read the notation.
NOTATIONS = ({}, {"±": -1}, {"log": 10}, {"log": 2}, {"angle": math.pi / 180}, {"%": 1})
NOTATIONS += ({"°": math.pi / 180}, {"π": 3.14}, {"π": 22 / 7})
IMAGINARY = NOTATION | {"i": 1j}
_ROUGH = 0.001  # the relative error that "≈" allows each side


@dataclass(frozen=True)
class Calculation:
    """`expression` was said to equal `stated`, and really equals `value`."""

    expression: str
    stated: str
    value: str
    holds: bool
    truncated: bool = False  # it fails only by dropping a fraction without a word

    def __str__(self) -> str:
        return f"{self.expression} is {self.value}" + ("" if self.holds else f", not {self.stated}")


@dataclass
class Setting:
    """What a problem and its solution say about how their numbers are to be read."""

    question: str
    solution: str

    @cached_property
    def text(self) -> str:
        return f"{self.question} {self.solution}".lower()

    @cached_property
    def asked(self) -> list[Chain]:
        return stated_chains(read_lines([self.question]))

    @cached_property
    def moduli(self) -> set[int]:
        digits = (
            {10, 100, 1000} if re.search(r"(?:units?|last|ones) .{0,6}digit", self.text) else ()
        )
        return {*map(int, _MODULUS.findall(self.text)[:20]), *digits} - {0, 1}

    @cached_property
    def bases(self) -> set[int]:
        named = {
            base for name, base in _NAMED_BASES.items() if re.search(rf"{name}(?!ag)", self.text)
        }
        found = named | {int(one or other) for one, other in _BASE.findall(self.text)}
        return {base for base in found if 2 <= base <= 16}

    @cached_property
    def is_complex(self) -> bool:
        """Whether i is the imaginary unit, and no unknown."""
        is_shown = re.search(r"\di\b", self.question) and "=" not in self.question
        return bool(is_shown or _COMPLEX.search(self.text))

    def value(self, side: Side) -> Value | None:
        if side.value is not None or side.unknowns - {"i"}:
            return side.value
        degrees = {"angle": math.pi / 180} if any(t.text == "°" for t in side.tokens) else {}
        is_unknown = side.unknowns and not self.is_complex
        return None if is_unknown else evaluate(side.tree, IMAGINARY | degrees)


def calculations(text: str) -> list[Calculation]:
    """Every calculation in a text that can be checked, and whether it holds.

    >>> [str(found) for found in calculations("Each gets 48 sweets / 4 = 14, and 14 + 1 = 15.")]
    ['48 / 4 is 12, not 14', '14 + 1 is 15']
    """
    setting = Setting("", text)
    return [
        found
        for chain in stated_chains(read_lines([text]))
        for left, right in pairwise(chain.sides)
        if (found := judged(left, right, chain, setting))
    ]


def judged(left: Side, right: Side, chain: Chain, setting: Setting) -> Calculation | None:
    """None unless both sides are numbers, and they were surely meant to be equal."""
    ours, theirs = setting.value(left), setting.value(right)
    if ours is None or theirs is None:
        return None
    modulus = _modulus(chain)
    is_reversed = isinstance(left.tree, Token) and not modulus
    if is_reversed and not _is_explained(left, right):
        return None
    holds, truncated = ours == theirs, False
    if not holds:
        if _is_doubtful(ours, left, right) or (right.sign == "≡" and not modulus):
            return None
        rounds_down = bool(_ROUNDS_DOWN.search(chain.line.text))
        truncated = _is_truncated(ours, left, right) and not rounds_down
        holds = (
            (rounds_down and evaluate(left.tree, IMAGINARY | {"//": 1}) == theirs)
            or (not truncated and _holds_loosely(left, right, setting))
            or _are_congruent(ours - theirs, modulus, setting)
        )
    if is_reversed and not isinstance(right.tree, Token):
        left, right, ours = right, left, theirs
    ours = ours % modulus if modulus and isinstance(ours, Fraction) else ours
    percent = isinstance(right.tree, Token) and right.tree.percent
    places = max([4, *(token.places + 1 for token in right.tokens)])
    value = show(ours * 100, places) + "%" if percent else show(ours, places)
    if (
        right.tokens[-1].text.startswith(("0x", "0b"))
        and isinstance(ours, Fraction)
        and ours % 1 == 0
    ):
        value = format(int(ours), "#" + right.tokens[-1].text[1])
    return Calculation(written(left.tree), written(right.tree), value, holds, truncated)


def _is_explained(left: Side, right: Side) -> bool:
    """Whether a number on the left is a value, as in "8190 = 1197 * 6 + 978", and not a name."""
    number, numbers = left.numbers[0] if left.numbers else left.tokens[0], right.numbers
    if isinstance(right.tree, Token):
        return sum(bool(re.search("[xb_]", one.text)) for one in (number, right.tree)) == 1
    is_named = any(token.kind == NUMBER for token in left.before[-2:]) or any(
        token.kind == WORD and token.text.lower() not in _LEADS_IN for token in left.before[-1:]
    )
    goes_on = numbers and numbers[0].value == number.value
    return not (left.units or right.units or number.percent or is_named or goes_on)


def _is_truncated(value: Value, left: Side, right: Side) -> bool:
    """A division of whole numbers that is said to give only its whole part."""
    are_whole = not any(token.places or token.percent for token in left.tokens + right.tokens)
    is_cut = left.value is not None and value > 1 and value % 1 and right.value == int(value)
    return bool(are_whole and is_cut and len(right.tokens) == 1 and right.sign != "≈")


def _modulus(chain: Chain) -> Fraction | None:
    """That of a congruence, which is written once, at the end of its chain."""
    last = chain.sides[-1].tree
    value = evaluate(last[2]) if isinstance(last, tuple) and last[0] == "mod" else None
    return value if isinstance(value, Fraction) else None


def _are_congruent(gap: Value, stated: Fraction | None, setting: Setting) -> bool:
    if not isinstance(gap, Fraction):
        return False
    return any(gap.numerator % modulus == 0 for modulus in ([stated] if stated else setting.moduli))


def _holds_loosely(left: Side, right: Side, setting: Setting) -> bool:
    """Whether some reading of the left side, in some unit, agrees with one of the right."""
    values = {_with_relative_percent(left.tree), *_values(left, setting)} - {None}
    if not any(token.value < 0 for token in leaves(left.tree)):  # no pocket calculator's sum
        values |= {evaluate(parse(left.tokens, "flat"))} - {None}
    # In a running equality, "2 + 3 = 5 * 4 = 20", the claim is the start of the right side.
    ends = [at for at, token in enumerate(right.tokens[:8]) if token.kind == OPERATOR]
    starts = (parse(right.tokens[:end]) for end in ends)
    claims = {*_values(right, setting), *map(evaluate, starts)} - {None}
    if isinstance(right.tree, Token):
        claims.add(right.tree.value)
    slack = tolerance(left, right, setting)
    return any(
        abs(value * factor - claim) <= slack * max(factor, 1)
        for value, factor, claim in product(values, _factors(left, right), claims)
    )


def _values(side: Side, setting: Setting) -> Iterator[Value | None]:
    for notation in NOTATIONS:
        yield evaluate(side.tree, IMAGINARY | notation)
    yield evaluate(parse(side.tokens, "tight"), IMAGINARY)
    if len(side.tokens) > 3 and side.tokens[0].text == "-" and side.tokens[2].text == "^":
        yield -(setting.value(side) or 0)  # -3^2 may mean (-3)^2
    numerals = [token.text for token in side.numbers if token.text.isdigit()]
    for base in setting.bases:
        if all(int(digit) < base for numeral in numerals for digit in numeral):
            yield evaluate(side.tree, IMAGINARY | {n: Fraction(int(n, base)) for n in numerals})


def tolerance(left: Side, right: Side, setting: Setting, reading: Reading = IMAGINARY) -> float:
    """The largest gap that the rounding of the result, or of what went into it, explains."""
    is_rough, result = right.sign == "≈", right.tree if isinstance(right.tree, Token) else None
    # A result with more places than an operand takes that operand as it stands.
    least = max([3, *(token.places for token in right.numbers)])
    slack = 0.0
    for side in (left, right):
        if (value := evaluate(side.tree, reading)) is None:
            continue
        size = min(abs(value), 1e300)
        slack += (
            size * _ROUGH
            if is_rough
            else 0
            if isinstance(value, Fraction)
            else 1e-9 * (size + 1e-3)
        )
        for token in list({one.text: one for one in side.numbers if one.places}.values())[:20]:
            is_rounded = is_rough or side is right or token.places >= least
            is_rounded = is_rounded or token.text.endswith(("33", "66", "67"))
            if is_rounded and token is not result and token.text not in setting.question:
                more = token.value + token.last_place
                moved = evaluate(side.tree, {**reading, token.text: more, f"-{token.text}": -more})
                slack += 0 if moved is None else min(abs(moved - value), 1e300)
    if result is None or result.kind != NUMBER:
        return slack
    zeros = len(result.text) - len(result.text.rstrip("0")) if is_rough and not result.places else 0
    place = float(result.last_place * 10**zeros)
    return max(0.999 * place, slack + place / 2)


def _with_relative_percent(tree: Tree) -> Value | None:
    """Read "80 - 25%" as 60."""
    if isinstance(tree, Token) or tree[0] not in ("+", "-"):
        return None
    base, share = evaluate(tree[1]), tree[2]
    if base is None or not isinstance(share, Token) or not share.percent:
        return None
    return base * (1 + share.value / (100 if tree[0] == "+" else -100))


def _factors(left: Side, right: Side) -> set[Fraction]:
    """What the left side may have to be multiplied by, to be in the unit of the right."""
    steps = {1, 100} if any(token.percent for token in left.tokens + right.tokens) else {1}
    for stems, conversions in _CONVERSIONS.items():
        ours, theirs = _named(stems, left), _named(stems, right)
        if ours != theirs and (len(conversions) == 1 or (ours and theirs)):
            steps.update(conversions)
    factors = {Fraction(step) ** power for step in steps for power in (1, -1)}
    if right.tokens[0].money and not any(token.money for token in left.tokens):
        factors.add(Fraction(1, 100))  # from cents
    return factors


def _named(stems: tuple[str, ...], side: Side) -> set[str]:
    return {stem for stem in stems for word in side.units if word.startswith(stem)}


def _is_doubtful(value: Value, left: Side, right: Side) -> bool:
    """Whether the two sides may never have been meant as one calculation."""
    if any(side.doubtful or (side.is_glossed and side.value is not None) for side in (left, right)):
        return True
    if any(token.text == "mod" for token in right.tokens) and right.value is None:
        return True
    numbers = left.numbers
    operators = [token.text for token in left.tokens if token.kind == OPERATOR]
    if left.is_share:  # "1/4 of them = 20 / 4"
        return bool(left.units) or right.is_calculation or (right.value or 0) >= 1
    is_hyphened = set(operators) == {"-"}  # a range or a date, such as 2024-03-11
    if right.sign == "is" and (right.is_calculation or is_hyphened or "^" in operators):
        return True
    if is_hyphened and re.search(r"\b\d{4} - \d\d - \d\d\b|\b0\d", written(left.tree)):
        return True
    if "of" in left.units and ("/" in operators or any(token.percent for token in numbers)):
        return True
    if left.units and right.is_calculation:  # "2 hats + 3 caps = 2 * 5 + 3 * 4"
        return True
    after = [token.text.lower() for token in right.after] + right.units
    if "/" in operators and left.value and left.value % 1 and _REMAINDER.intersection(after):
        return True
    # Amounts in two units, "1 hour + 20 minutes", are not added as bare numbers.
    if "+" in operators or "-" in operators:
        for stems, factors in _CONVERSIONS.items():
            named = _named(stems, left)
            if len(named) > 1 or (named and len(factors) == 1 and len(left.units) < len(numbers)):
                return True
    return False
