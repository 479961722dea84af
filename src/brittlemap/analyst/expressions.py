"""Chains of equalities found in prose, each side parsed to a tree. Nothing is ever `eval`ed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from brittlemap.analyst.tokens import (
    CLOSE,
    EQUALS,
    NUMBER,
    OPAQUE,
    OPEN,
    OPERATOR,
    STOP,
    UNKNOWN,
    WORD,
    Token,
    show,
)

Tree = Token | tuple[str, "Tree", "Tree"]

LONGEST_SIDE = 120  # tokens; this also bounds the depth of every recursion over a tree
_LARGEST_BITS = 256
_LONGEST_UNIT = 6  # words
# A unit never holds one of these, so the words after a number are the start of a new clause.
_CLAUSE_WORDS = frozenset(
    "so then and or but is are was were be has have had will would which that because since if "
    "when while therefore thus hence we he she they it get gets gives means as than".split()
)
_SAYS_EQUAL = frozenset(["is", "are"])
_HEDGES = frozenset(["approximately", "about", "roughly", "around", "approx", "nearly"])
# What follows one of these is only a part of the calculation, as in "half of 10 + 2 = 7".
_PART_FOLLOWS = frozenset(
    "than twice half double triple times plus minus less x over under every per choose floor ceil "
    "sqrt root mod modulo log sin cos tan".split()
)
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "of": 3, "^": 5}
_BLANK = Token(OPAQUE, "?")


@dataclass(slots=True)
class Side:
    """One side of an equality. `tree` is None when it cannot be read."""

    sign: str = ""  # what came before it: "=", "≈", "is" or nothing
    tokens: list[Token] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    doubtful: bool = False  # the prose may hold a part of it
    tree: Tree | None = None
    value: Fraction | None = None
    after: list[Token] = field(default_factory=list)

    @property
    def is_calculation(self) -> bool:
        return self.value is not None and sum(t.kind == NUMBER for t in self.tokens) > 1

    @property
    def is_share(self) -> bool:
        """A common fraction, such as 3/4, which more often names a part than divides."""
        if len(self.tokens) != 3 or not _is_fraction(self.tokens, 0):
            return False
        return self.tokens[0].value <= self.tokens[2].value <= 12


def chains(tokens: list[Token]) -> list[list[Side]]:
    """Each run of mathematics, cut at its equals signs, with units and asides set apart."""
    tokens = _without_asides(tokens)
    found = []
    at = 0
    while at < len(tokens):
        if tokens[at].kind in (WORD, STOP, CLOSE):
            at += 1
            continue
        chain, end = _chain(tokens, at)
        at = max(end, at + 1)
        if len(chain) > 1 or len(chain[0].tokens) > 2:
            for side in chain:
                side.tree = parse(side.tokens)
                side.value = evaluate(side.tree)
            found.append(chain)
    return found


def _without_asides(tokens: list[Token]) -> list[Token]:
    """Turn "3 (eaten)" into "3 eaten", and brackets round a whole equality into stops."""
    kept: list[Token] = []
    opened: list[int] = []
    for token in tokens:
        if token.kind == OPEN:
            opened.append(len(kept))
        elif token.kind == CLOSE and opened and len(kept) - opened[-1] <= LONGEST_SIDE:
            start = opened.pop()
            inside = kept[start + 1 :]
            follows_operand = start > 0 and kept[start - 1].kind in (NUMBER, WORD, CLOSE)
            if any(part.kind == EQUALS for part in inside):
                kept[start] = token = Token(STOP, ";")
            elif inside and inside[0].kind == WORD and follows_operand:
                kept[start:] = [Token(WORD, "aside")]
                continue
        elif token.kind == CLOSE:
            token = Token(STOP, ";")
        kept.append(token)
    return kept


def _chain(tokens: list[Token], at: int) -> tuple[list[Side], int]:
    side = Side(doubtful=_starts_midway(tokens, at))
    if tokens[at].kind == OPERATOR and at and tokens[at - 1].kind == WORD:
        negative = tokens[at].text == "-" and not tokens[at].tight and _tight(tokens, at + 1)
        side.tokens += [] if negative else [_BLANK]
    chain = [side]
    while at < len(tokens):
        token = tokens[at]
        last = side.tokens[-1].kind if side.tokens else EQUALS
        after_operand = last in (NUMBER, CLOSE, UNKNOWN, OPAQUE)
        if token.kind == EQUALS:
            side = Side(sign="=" if token.text[0] == "=" else token.text)
            chain.append(side)
        elif after_operand and (skip := _says_equal(tokens, at, side)):
            side = Side(sign="is")
            chain.append(side)
            at += skip - 1
        elif token.kind == STOP:
            break
        elif token.kind == WORD and not side.tokens and token.text.lower() in _HEDGES:
            side.sign = "≈"
        elif token.kind == WORD or (after_operand and _starts_unit(tokens, at)):
            end = _end_of_words(tokens, at)
            words = [word.text.lower() for word in tokens[at:end]]
            goes_on = end < len(tokens) and (
                tokens[end].kind in (OPERATOR, EQUALS, CLOSE) or _says_equal(tokens, end, side)
            )
            if not after_operand:
                side.tokens.append(_BLANK)
            side.units += words
            if end == at or not goes_on:
                break
            at = end - 1
        elif after_operand and token.kind == NUMBER and not _is_mixed(tokens, at):
            side.doubtful = True
            break
        else:
            side.doubtful |= after_operand and token.kind == OPEN and not token.tight
            side.tokens.append(token)
        at += 1
    side.after = tokens[at : at + 8]
    return chain, at


def _starts_midway(tokens: list[Token], at: int) -> bool:
    """Whether the words before a run hold a part of its calculation."""
    if at == 0:
        return False
    last, earlier = tokens[at - 1], tokens[max(at - 2, 0)]
    kinds = [token.kind for token in tokens[at : at + 3]]
    if last.kind != WORD:
        return last.kind != STOP or last.text == "_"
    word = last.text.lower()
    if word == "of":
        return kinds[1:2] == [WORD] or earlier.text not in ("total", "cost", "sum", "profit")
    compound = earlier.kind == NUMBER and word.startswith(("hour", "feet", "foot", "min", "pound"))
    return word in _PART_FOLLOWS or compound or kinds == [OPEN, NUMBER, CLOSE]


def _tight(tokens: list[Token], at: int) -> bool:
    return at < len(tokens) and tokens[at].tight


def _says_equal(tokens: list[Token], at: int, side: Side) -> int:
    """How many tokens of "is" or ", which is" stand between a calculation and a number."""
    if len(side.tokens) < 3 or side.sign:
        return 0
    for skip, token in enumerate(tokens[at : at + 4]):
        if token.kind == NUMBER:
            return skip if skip and tokens[at + skip - 1].text not in (",", "which") else 0
        if token.text not in _SAYS_EQUAL and token.text not in (",", "which"):
            return 0
    return 0


def _starts_unit(tokens: list[Token], at: int) -> bool:
    """The slash of "$5/hour", or the hyphen of "5-pound"."""
    token = tokens[at]
    if token.kind != OPERATOR or at + 1 == len(tokens) or tokens[at + 1].kind != WORD:
        return False
    return token.text == "/" or (token.text == "-" and token.tight and tokens[at + 1].tight)


def _end_of_words(tokens: list[Token], at: int) -> int:
    end = at
    while end < min(len(tokens), at + _LONGEST_UNIT):
        token = tokens[end]
        word = token.kind == WORD or (token.kind == UNKNOWN and end > at)
        abbreviation = token.text == "." and token.tight and len(tokens[end - 1].text) <= 3
        if token.text.lower() in _CLAUSE_WORDS:
            break
        if not (word or abbreviation or _starts_unit(tokens, end)):
            break
        end += 1
    return end


def _is_fraction(tokens: list[Token], at: int) -> bool:
    part = tokens[at : at + 3]
    kinds = [token.kind for token in part]
    return kinds == [NUMBER, OPERATOR, NUMBER] and part[1].text == "/" and part[1].tight


def _is_mixed(tokens: list[Token], at: int) -> bool:
    whole = tokens[at - 1].kind == NUMBER and not tokens[at - 1].places
    return whole and _is_fraction(tokens, at) and tokens[at].value < tokens[at + 2].value


def parse(tokens: list[Token], left_to_right: bool = False) -> Tree | None:
    """The tree of an expression. `left_to_right` reads it as a pocket calculator would."""
    if not tokens or len(tokens) > LONGEST_SIDE:
        return None
    excess = sum((token.kind == OPEN) - (token.kind == CLOSE) for token in tokens)
    while excess > 0 and tokens[0].kind == OPEN:
        tokens, excess = tokens[1:], excess - 1
    try:
        tree, end = _expression(tokens, 0, 0, left_to_right)
    except (IndexError, ValueError):
        return None
    return tree if end == len(tokens) else None


def _expression(tokens: list[Token], at: int, floor: int, flat: bool) -> tuple[Tree, int]:
    tree, at = _operand(tokens, at, flat)
    while at < len(tokens) and tokens[at].kind != CLOSE:
        written = tokens[at].kind == OPERATOR
        operator = tokens[at].text if written else "*"
        rank = 1 if flat else _PRECEDENCE[operator]
        if rank <= floor:
            break
        right, at = _expression(tokens, at + written, rank - (operator == "^" and not flat), flat)
        tree = ("*" if operator == "of" else operator, tree, right)
    return tree, at


def _operand(tokens: list[Token], at: int, flat: bool) -> tuple[Tree, int]:
    token = tokens[at]
    if token.text == "-":
        tree, at = _expression(tokens, at + 1, 4, flat)
        if isinstance(tree, Token) and tree.kind == NUMBER:
            return Token(NUMBER, f"-{tree.text}", value=-tree.value, percent=tree.percent), at
        return ("-", Token(NUMBER, "0"), tree), at
    if token.kind == OPEN:
        tree, at = _expression(tokens, at + 1, 0, flat)
        if tokens[at].kind != CLOSE:
            raise ValueError("an open bracket")
        return tree, at + 1
    if token.kind not in (NUMBER, UNKNOWN):
        raise ValueError("not an operand")
    if token.kind == NUMBER and _is_mixed(tokens, at + 1):
        return ("+", token, ("/", tokens[at + 1], tokens[at + 3])), at + 4
    divisor = at > 0 and tokens[at - 1].text == "/" and (flat or not tokens[at - 1].tight)
    if divisor and _is_fraction(tokens, at):  # 6 / 1/2 is 12
        return ("/", token, tokens[at + 2]), at + 3
    return token, at + 1


def evaluate(tree: Tree | None, percents: bool = True) -> Fraction | None:
    """The exact value. None if it holds an unknown, divides by zero or grows out of bounds."""
    if tree is None:
        return None
    if isinstance(tree, Token):
        if tree.kind != NUMBER:
            return None
        return tree.value / 100 if tree.percent and percents else tree.value
    operator, left, right = tree[0], evaluate(tree[1], percents), evaluate(tree[2], percents)
    if left is None or right is None:
        return None
    if operator == "^":
        if right.denominator != 1 or abs(right) > 64 or (not left and right <= 0):
            return None
        value = left ** int(right)
    elif operator == "/":
        if not right:
            return None
        value = left / right
    else:
        value = (
            left * right if operator == "*" else left + right if operator == "+" else left - right
        )
    bits = max(value.numerator.bit_length(), value.denominator.bit_length())
    return value if bits <= _LARGEST_BITS else None


def leaves(tree: Tree) -> Iterator[Token]:
    if isinstance(tree, Token):
        yield tree
    else:
        yield from leaves(tree[1])
        yield from leaves(tree[2])


def written(tree: Tree, floor: int = 0) -> str:
    """A tree as text, with only the brackets that it needs."""
    if isinstance(tree, Token):
        return tree.text if tree.kind != NUMBER else show(tree.value) + "%" * tree.percent
    operator, left, right = tree
    rank = _PRECEDENCE[operator]
    power, ordered = operator == "^", operator in "-/"
    text = f"{written(left, rank + power)} {operator} {written(right, rank + ordered)}"
    return f"({text})" if rank < floor else text
