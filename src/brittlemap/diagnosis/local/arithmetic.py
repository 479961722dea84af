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

from brittlemap.diagnosis.local import expressions
from brittlemap.diagnosis.local.equalities import Chain, Side, read_lines, stated_chains
from brittlemap.diagnosis.local.expressions import NOTATION, Reading, Value, evaluate, parse, show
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
    r"[≈≫]|\b(?:round|approx|about|roughly|nearest|whole|full|complete|remain|left|extra|floor|integer"
    r"|quotient|most|max|only|can\b|could|enough|fit|r ?\d|divisible|multiples|factors|count)",
    re.I,
)
# After any other word a number may be a name or a count, as in "the cost of 5 = 5 * 2".
_LEADS_IN = vocabulary("so then and thus hence since because as that have get gives is write now")
_MODULUS = re.compile(r"(?:mod(?:ulo)?|remainder.{0,120}?divided by)\W{0,4}(\d{1,12})")
_BASE = re.compile(r"base\W{1,3}(\d\d?)\b|\d_\{?(\d\d?)\b")
_NAMED_BASES = {"binary": 2, "ternary": 3, "octal": 8, "hexadecimal": 16}
_COMPLEX = re.compile(r"complex|imaginary|\bi\^\W?2\W? ?= ?-1")
# Other ways to read the notation, each after the signs that it applies to.
_NOTATIONS: list[tuple[str, Reading]] = [
    *(("±", {"±": -1}), ("%", {"%": 1}), ("sin|cos|tan|cot|sec|csc", {"angle": math.pi / 180})),
    *(("log", {"log": 10}), ("log", {"log": 2}), ("π", {"π": 3.14}), ("π", {"π": 22 / 7})),
]
_ROUGH = 0.001  # the relative error that "≈" allows for steps that are not shown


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
    def moduli(self) -> set[int]:
        digits = {10, 100, 1000} if re.search(r"(?:units?|last) .{0,6}digit", self.text) else ()
        return {*map(int, _MODULUS.findall(self.text)[:20]), *digits} - {0, 1}

    @cached_property
    def bases(self) -> set[int]:
        named = {base for name, base in _NAMED_BASES.items() if name in self.text}
        return (named | {int(a or b) for a, b in _BASE.findall(self.text)}) & set(range(2, 17))

    @cached_property
    def is_complex(self) -> bool:
        """Whether i is the imaginary unit, and no unknown."""
        is_shown = re.search(r"\di\b", self.question) and "=" not in self.question
        return bool(is_shown or _COMPLEX.search(self.text))

    def value(self, side: Side) -> Value | None:
        if side.value is not None or side.unknowns - {"i"}:
            return side.value
        reading = NOTATION | ({"i": 1j} if side.unknowns and self.is_complex else {})
        degrees = {"angle": math.pi / 180} if any(t.text == "°" for t in side.tokens) else {}
        return evaluate(side.tree, reading | degrees)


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
    # A congruence has its modulus once, at the end of its chain.
    last = chain.sides[-1].tree
    modulus = evaluate(last[2]) if isinstance(last, tuple) and last[0] == "mod" else None
    is_reversed = isinstance(left.tree, Token) and not modulus
    if is_reversed and not _is_explained(left, right):
        return None
    holds, truncated = ours == theirs, False
    if not holds:
        is_unstated = right.sign == "≡" or any(t.text == "mod" for t in chain.sides[-1].tokens)
        if _is_doubtful(left, right) or (is_unstated and not modulus):
            return None
        rounds_down = bool(_ROUNDS_DOWN.search(chain.line.text))
        truncated = _is_truncated(left, right) and not rounds_down
        readings = [{**NOTATION, "i": 1j, "//": floors} for floors in {False, rounds_down}]
        holds = _are_congruent(left, right, modulus, setting) or (
            not truncated and any(agree(left, right, setting, reading) for reading in readings)
        )
    if theirs.real > 0 and re.fullmatch(r"-[\d.]+\^\d*[02468]", expressions.written(left.tree)):
        ours = abs(ours)  # it takes -3^2 for (-3)^2
    if is_reversed and not isinstance(right.tree, Token):
        left, right, ours = right, left, theirs
    ours = (
        left.value % modulus if isinstance(modulus, Fraction) and modulus and left.value else ours
    )
    said = map(expressions.written, (left.tree, right.tree))
    return Calculation(next(said), next(said), _shown_like(ours, right), holds, truncated)


def _shown_like(value: Value, side: Side) -> str:
    """A true value, in the base or to the places of the stated one."""
    last = side.tokens[-1]
    if last.text.startswith(("0x", "0b")) and isinstance(value, Fraction) and value % 1 == 0:
        return format(int(value), "#" + last.text[1])
    places = max(4, *(token.places + 1 for token in side.tokens))
    return (
        show(value * 100, places) + "%"
        if side.tree is last and last.percent
        else show(value, places)
    )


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


def _is_truncated(left: Side, right: Side) -> bool:
    """A division of whole numbers that is said to give only its whole part."""
    are_whole = not any(token.places or token.percent for token in left.tokens + right.tokens)
    is_cut = left.value and left.value > 1 and left.value % 1 and right.value == int(left.value)
    return bool(are_whole and is_cut and len(right.tokens) == 1 and right.sign != "≈")


def _are_congruent(left: Side, right: Side, stated: Value | None, setting: Setting) -> bool:
    if left.value is None or right.value is None or (stated and (left.value - right.value) % 1):
        return bool(stated)  # an inverse is no fraction there
    gap = (left.value - right.value).numerator
    return any(
        gap % modulus == 0
        for modulus in ([stated] if isinstance(stated, Fraction) and stated else setting.moduli)
    )


def agree(left: Side, right: Side, setting: Setting, reading: Reading, slack: float = 0.0) -> bool:
    """Whether some reading of the left side, in some unit, is one of the right, as rounded."""
    slack += _tolerance(left, right, setting, reading)
    values, claims = (set(_values(side, setting, reading)) for side in (left, right))
    if left.value is not None and right.value is not None:
        values.add(_with_relative_percent(left))
        if not any(token.value < 0 for token in expressions.leaves(left.tree)):
            values.add(evaluate(parse(left.tokens, "flat")))
        # In a running equality, "2 + 3 = 5 * 4 = 20", the claim is the start of the right side.
        ends = [at for at, token in enumerate(right.tokens[:8]) if token.kind == OPERATOR]
        claims.update(evaluate(parse(right.tokens[:end])) for end in ends)
    return any(
        abs(value * factor - claim) <= slack * max(float(factor), 1)
        for value, factor, claim in product(values, _factors(left, right), claims)
        if value is not None and claim is not None
    )


def _values(side: Side, setting: Setting, reading: Reading) -> Iterator[Value | None]:
    text = " ".join(token.text + "%" * token.percent for token in side.tokens)
    for notation in [{}, *(other for sign, other in _NOTATIONS if re.search(sign, text))]:
        yield evaluate(side.tree, {**reading, **notation})
    if "/" in text:
        yield evaluate(parse(side.tokens, "tight"), reading)
    # The sign that opens a line may have been taken for a bullet, and -3^2 may mean (-3)^2.
    is_bulleted = side.unknowns and not (side.sign or side.before) and re.search(" [-+] ", text)
    if is_bulleted or re.match(r"- \S+ \^", text):
        yield evaluate(parse([Token(OPERATOR, "-"), *side.tokens]), reading)
    numerals = [token.text for token in side.numbers if token.text.isdecimal()]
    for base in setting.bases:
        if all(int(digit) < base for digit in "".join(numerals)):
            yield evaluate(side.tree, {**reading, **{n: Fraction(int(n, base)) for n in numerals}})


def _tolerance(left: Side, right: Side, setting: Setting, reading: Reading) -> float:
    """The largest gap that the rounding of the result, or of what went into it, explains."""
    is_rough, result = right.sign == "≈", right.tree if isinstance(right.tree, Token) else None
    # A result with more places than an operand takes that operand as it stands.
    finest = max([3, *(token.places for token in right.numbers)])
    slack = 0.0
    for side in (left, right):
        value = evaluate(side.tree, reading) or 0
        is_exact = isinstance(value, Fraction) and finest <= 10
        share = _ROUGH if is_rough and len(side.tokens) > 4 else 0 if is_exact else 1e-11
        slack += share and share * (abs(value) + 0.1)
        for token in list({one.text: one for one in side.numbers if one.places}.values())[:20]:
            is_rounded = is_rough or side is right or right.value is None or token.places >= finest
            is_rounded = is_rounded or token.text.endswith(("33", "66", "67"))
            if is_rounded and token is not result and token.text not in setting.question:
                more = token.value + token.last_place
                moved = evaluate(side.tree, {**reading, token.text: more, f"-{token.text}": -more})
                slack += abs((moved or value) - value)
    if result is None or result.kind != NUMBER or (left.unknowns - {"i"} and not result.places):
        return slack
    zeros = len(result.text) - len(result.text.rstrip("0")) if is_rough and not result.places else 0
    place = float(result.last_place * 10**zeros) / (100 if result.percent else 1)
    return max((1.5 if is_rough else 0.999) * place, slack + place / 2)


def _with_relative_percent(side: Side) -> Value | None:
    """Read "80 - 25%" as 60."""
    if isinstance(tree := side.tree, Token) or tree[0] not in ("+", "-"):
        return None
    is_share = isinstance(tree[2], Token) and tree[2].percent
    return evaluate((tree[0], tree[1], ("*", tree[1], tree[2]))) if is_share else None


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


def _is_doubtful(left: Side, right: Side) -> bool:
    """Whether the two sides may never have been meant as one calculation."""
    if any(side.doubtful or (side.is_glossed and side.value is not None) for side in (left, right)):
        return True
    numbers = left.numbers
    operators = [token.text for token in left.tokens if token.kind == OPERATOR]
    if left.is_share:  # "1/4 of them = 20 / 4"
        return bool(left.units) or right.is_calculation or (right.value or 0) >= 1
    is_hyphened = set(operators) == {"-"}  # a range or a date, such as 2024-03-11
    if right.sign == "is" and (isinstance(right.tree, tuple) or is_hyphened or "^" in operators):
        return True
    if is_hyphened and re.search(r"\b\d{4} - \d\d - \d\d\b|\b0\d", expressions.written(left.tree)):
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
