"""Chains of equalities found in prose, with the units and asides among their numbers."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from brittlemap.diagnosis.local import expressions
from brittlemap.diagnosis.local.lexer import (
    BLANK,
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
    vocabulary,
)

_LONGEST_UNIT = 6  # words
# A unit never holds one of these, so the words after a number are the start of a new clause.
_CLAUSE_WORDS = vocabulary(
    "so then and or but is are was were be has have had will would which that because since if "
    "when while therefore thus hence we he she they it get gets gives means as than"
)
_SAYS_EQUAL = frozenset(["is", "are"])
_HEDGES = frozenset(["approximately", "about", "roughly", "around", "approx", "nearly"])
# What follows one of these is only a part of the calculation, as in "half of 10 + 2 = 7".
_PART_FOLLOWS = vocabulary(
    "than twice half double triple times plus minus less x over under every per choose floor ceil "
    "sqrt root mod modulo log sin cos tan"
)


@dataclass
class Side:
    """One side of an equality."""

    sign: str = ""  # what came before it: "=", "≈", "is" or nothing
    tokens: list[Token] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    doubtful: bool = False  # the prose may hold a part of it
    after: list[Token] = field(default_factory=list)  # the words that follow the chain

    @cached_property
    def tree(self) -> expressions.Tree:
        return expressions.parse(self.tokens)

    @cached_property
    def value(self) -> Fraction | None:
        return expressions.evaluate(self.tree)

    @property
    def numbers(self) -> list[Token]:
        return [token for token in self.tokens if token.kind == NUMBER]

    @property
    def is_calculation(self) -> bool:
        return self.value is not None and len(self.numbers) > 1

    @property
    def is_share(self) -> bool:
        """A common fraction, such as 3/4, which more often names a part than divides."""
        if len(self.tokens) != 3 or not expressions.is_fraction(self.tokens, 0):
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
            found.append(chain)
    return found


def _without_asides(tokens: list[Token]) -> list[Token]:
    """Turn "3 (eaten)" into "3 eaten", and brackets round a whole equality into stops."""
    kept: list[Token] = []
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.kind == OPEN:
            opened.append(len(kept))
        elif token.kind == CLOSE and opened and len(kept) - opened[-1] <= expressions.LONGEST_SIDE:
            start = opened.pop()
            inside = kept[start + 1 :]
            follows_operand = start > 0 and kept[start - 1].kind in (NUMBER, WORD, CLOSE)
            if any(part.kind == EQUALS for part in inside):
                kept[start] = token = Token(STOP, ";")
            elif inside and inside[0].kind == WORD and follows_operand:
                kept[start:] = [Token(WORD, "aside")]
                continue
            elif gloss := _gloss(kept, start):
                number = kept[start - 1]
                around = (*kept[max(start - 2, 0) : start - 1], *tokens[at + 1 : at + 2])
                if not any(other.kind in (OPERATOR, EQUALS) for other in around):
                    kept[start] = token = Token(STOP, ";")
                elif gloss.value == number.value and (gloss.units or number.money):
                    kept[start:] = [Token(WORD, "aside")]
                    continue
        elif token.kind == CLOSE:
            token = Token(STOP, ";")
        kept.append(token)
    return kept


def _gloss(tokens: list[Token], start: int) -> Side | None:
    """A bracket that may explain the number before it and not multiply it: "$66 ($48 + $18)"."""
    inside = tokens[start + 1 :]
    if not (start and inside and tokens[start - 1].kind == NUMBER) or tokens[start].tight:
        return None
    side = _chain(inside, 0)[0][0]
    return None if side.value is None else side


def _chain(tokens: list[Token], at: int) -> tuple[list[Side], int]:
    side = Side(doubtful=_starts_midway(tokens, at))
    if tokens[at].kind == OPERATOR and at and tokens[at - 1].kind == WORD:
        is_attached = not tokens[at].tight and at + 1 < len(tokens) and tokens[at + 1].tight
        negative = tokens[at].text == "-" and is_attached
        side.tokens += [] if negative else [BLANK]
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
                side.tokens.append(BLANK)
            side.units += words
            if end == at or not goes_on:
                break
            at = end - 1
        elif after_operand and token.kind == NUMBER and not expressions.is_mixed(tokens, at):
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
