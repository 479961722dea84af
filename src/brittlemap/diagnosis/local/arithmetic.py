"""Which of the calculations stated in a text are false.

A calculation holds if any reading that a careful marker would allow makes it true, so that a
false one is a fact about the solution and not about its notation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product

from brittlemap.diagnosis.local.equalities import Side, chains
from brittlemap.diagnosis.local.expressions import Tree, evaluate, leaves, parse, show, written
from brittlemap.diagnosis.local.lexer import OPERATOR, Token, tokenise
from brittlemap.diagnosis.local.statements import statements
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
    r"|quotient|most|max|only|can\b|could|enough|fit|r ?\d)",
    re.I,
)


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


def calculations(text: str) -> list[Calculation]:
    """Every calculation in a text that can be checked, and whether it holds.

    >>> [str(found) for found in calculations("Each gets 48 sweets / 4 = 14, and 14 + 1 = 15.")]
    ['48 / 4 is 12, not 14', '14 + 1 is 15']
    """
    return [
        calculation
        for statement in statements(text)
        for chain in chains(tokenise(statement))
        for calculation in check(chain, statement)
    ]


def check(chain: list[Side], statement: str) -> Iterator[Calculation]:
    """The equalities of a chain that have a calculation on the left and a value on the right."""
    for left, right in pairwise(chain):
        if left.value is None or right.value is None or not left.is_calculation:
            continue
        truncated = _is_truncated(left.value, left, right) and not _ROUNDS_DOWN.search(statement)
        holds = not truncated and (left.value == right.value or _holds_loosely(left, right))
        if holds or not _is_doubtful(left.value, left, right):
            percent = isinstance(right.tree, Token) and right.tree.percent
            value = show(left.value * 100) + "%" if percent else show(left.value)
            yield Calculation(written(left.tree), written(right.tree), value, holds, truncated)


def _is_truncated(value: Fraction, left: Side, right: Side) -> bool:
    """A division of whole numbers that is said to give only its whole part."""
    are_whole = not any(token.places or token.percent for token in left.tokens + right.tokens)
    is_cut = value > 1 and value.denominator > 1 and right.value == int(value)
    return are_whole and is_cut and len(right.tokens) == 1


def _holds_loosely(left: Side, right: Side) -> bool:
    """Whether some reading of the left side, in some unit, agrees with one of the right."""
    values = {left.value, evaluate(left.tree, percents=False), _with_relative_percent(left.tree)}
    if not any(token.value < 0 for token in leaves(left.tree)):  # no pocket calculator's sum
        values.add(evaluate(parse(left.tokens, left_to_right=True)))
    # In a running equality, "2 + 3 = 5 * 4 = 20", the claim is the start of the right side.
    ends = [1] + [at for at, token in enumerate(right.tokens[:8]) if token.kind == OPERATOR]
    claims = [right.tree, *(parse(right.tokens[:end]) for end in ends)]
    return any(
        value is not None and _agrees(value * factor, claim, left, right)
        for value, factor, claim in product(values, _factors(left, right), claims)
    )


def _with_relative_percent(tree: Tree) -> Fraction | None:
    """Read "80 - 25%" as 60."""
    if isinstance(tree, Token) or tree[0] not in "+-":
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


def _agrees(value: Fraction, claim: Tree, left: Side, right: Side) -> bool:
    """Equal, up to the rounding of the result or of the numbers that went into it."""
    stated = evaluate(claim, percents=not isinstance(claim, Token))
    if stated is None:
        return False
    gap = abs(value - stated)
    if isinstance(claim, Token) and gap < Fraction(1, 10**claim.places):
        return True
    operands = [token for token in (*left.tokens, *leaves(claim)) if token is not claim]
    is_scientific = [token.text for token in right.tokens[1:4]] == ["*", "10", "^"]
    slack = sum(
        Fraction(1, 10**token.places) / abs(token.value)
        for token in operands
        if token.value and (_looks_rounded(token) or (is_scientific and token is right.tokens[0]))
    )
    return gap <= abs(value) * (Fraction(1, 50) if right.sign == "≈" else slack)


def _looks_rounded(token: Token) -> bool:
    return token.places > 2 or (token.places == 2 and token.text.endswith(("33", "66", "67")))


def _is_doubtful(value: Fraction, left: Side, right: Side) -> bool:
    """Whether the two sides may never have been meant as one calculation."""
    if left.doubtful or right.doubtful:
        return True
    numbers = left.numbers
    operators = [token.text for token in left.tokens if token.kind == OPERATOR]
    if left.is_share:  # "1/4 of them = 20 / 4"
        return bool(left.units) or right.is_calculation or (right.value or 0) >= 1
    if right.sign == "is" and (right.is_calculation or operators == ["-"] or "^" in operators):
        return True
    if "of" in left.units and ("/" in operators or any(token.percent for token in numbers)):
        return True
    if left.units and right.is_calculation:  # "2 hats + 3 caps = 2 * 5 + 3 * 4"
        return True
    after = [token.text.lower() for token in right.after] + right.units
    if "/" in operators and value.denominator > 1 and _REMAINDER.intersection(after):
        return True
    # Amounts in two units, "1 hour + 20 minutes", are not added as bare numbers.
    if "+" in operators or "-" in operators:
        for stems, factors in _CONVERSIONS.items():
            named = _named(stems, left)
            if len(named) > 1 or (named and len(factors) == 1 and len(left.units) < len(numbers)):
                return True
    return False
