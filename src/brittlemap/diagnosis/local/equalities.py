"""Chains of equalities found in prose, with the units and asides among their numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from brittlemap.diagnosis.local import expressions
from brittlemap.diagnosis.local.lexer import (
    BLANK,
    CLOSE,
    EQUALS,
    FUNCTION,
    NUMBER,
    OPAQUE,
    OPEN,
    OPERATOR,
    STOP,
    UNKNOWN,
    WORD,
    Token,
    tokenise,
    vocabulary,
)
from brittlemap.diagnosis.local.statements import JOINED, continued

LONGEST_SOLUTION = 200_000  # characters; the rest is not read
_CLAIMS = re.compile(r"[=≈≡]|\d\W* (?:\w+ ){0,2}(?:is|are|equals?)\W+(?:\w+ ){0,2}\W?\d")
_LONGEST_UNIT = 6  # words
# A unit never holds one of these, so the words after a number are the start of a new clause.
_CLAUSE_WORDS = vocabulary(
    "so then and or but is are was were be has have had will would which that because since if "
    "when while therefore thus hence we he she they it get gets gives means as than into"
)
_SAYS_EQUAL = frozenset(["is", "are"])
_NAMES_A_NUMBER = frozenset(["!", "mod", "°"])  # as in "the last digit of 9! is 0"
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
    worded: bool = False  # words stand among its numbers, or between them and the next sign
    is_glossed: bool = False  # a bracket after a number may explain it, and not multiply it
    is_joined: bool = False  # it stood on a line of its own, after the same name
    start: int = 0  # of its chain, among the line's tokens
    end: int = 0
    before: list[Token] = field(default_factory=list)  # what stands just before the chain
    after: list[Token] = field(default_factory=list)  # and just after it

    @cached_property
    def tree(self) -> expressions.Tree:
        return expressions.parse(self.tokens)

    @cached_property
    def value(self) -> Fraction | None:
        """Only if it is rational."""
        value = expressions.evaluate(self.tree)
        return value if isinstance(value, Fraction) else None

    @cached_property
    def unknowns(self) -> frozenset[str]:
        found = expressions.leaves(self.tree) if self.value is None else ()
        return frozenset(token.text for token in found if token.kind != NUMBER) - {"π"}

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
    """Turn "3 (eaten)" into "3 eaten", and brackets round a whole equality into stops.

    A comma between a function's brackets becomes an operator.
    """
    kept: list[Token] = []
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.kind == OPEN:
            opened.append(len(kept))
        elif token.text == "," and opened and kept[opened[-1] - 1].kind == FUNCTION:
            token = Token(OPERATOR, ",")
        elif token.kind == CLOSE and opened and len(kept) - opened[-1] <= expressions.LONGEST_SIDE:
            start = opened.pop()
            inside = kept[start + 1 :]
            follows_operand = start > 0 and kept[start - 1].kind in (NUMBER, WORD, CLOSE)
            if any(part.kind == EQUALS for part in inside):
                kept[start] = token = Token(STOP, ";")
            elif inside and inside[0].text == "mod":
                del kept[start]
                continue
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
    side = Side(doubtful=_starts_midway(tokens, at), start=at, before=tokens[max(at - 3, 0) : at])
    if tokens[at].kind == OPERATOR and at and tokens[at - 1].kind == WORD:
        side.tokens += [] if _is_sign(tokens, at) else [BLANK]
    chain = [side]
    while at < len(tokens):
        token = tokens[at]
        last = side.tokens[-1].kind if side.tokens else EQUALS
        is_postfix = last == OPERATOR and side.tokens[-1].text in "!°"
        after_operand = last in (NUMBER, CLOSE, UNKNOWN, OPAQUE) or is_postfix
        if token.kind == EQUALS:
            is_joined = token.text == JOINED
            side = Side("=" if token.text[0] == "=" else token.text, is_joined=is_joined)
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
            goes_on = goes_on and not _is_sign(tokens, end)
            if not after_operand:
                side.tokens.append(BLANK)
            side.units += words
            if end == at or not goes_on:
                break
            side.worded = True
            side.doubtful |= tokens[end].text == "^"
            at = end - 1
        elif token.kind == NUMBER and after_operand and not _goes_on(tokens, at):
            side.doubtful = True
            break
        else:
            side.is_glossed |= last == NUMBER and token.kind == OPEN and not token.tight
            side.tokens.append(token)
        at += 1
    side.after, side.end = tokens[at : at + 12], at
    if side.after and (ending := side.after[0]).kind != WORD:
        is_ratio = ending.text == ":" and tokens[at + 1 : at + 2] and tokens[at + 1].kind == NUMBER
        side.doubtful |= ending.kind != STOP or ending.text in "'!" or bool(is_ratio)
    elif side.after and side.unknowns:
        side.doubtful |= side.after[0].tight or len(side.after[0].text) < 2
    kinds = [token.kind for token in chain[0].tokens]
    if kinds[:1] == [OPEN] and kinds.count(OPEN) > kinds.count(CLOSE):
        del chain[0].tokens[0]
    return chain, at


def _is_sign(tokens: list[Token], at: int) -> bool:
    """A minus that is apart from the word before it, and attached to what follows."""
    is_attached = at + 1 < len(tokens) and tokens[at + 1].tight
    return tokens[at].text == "-" and not tokens[at].tight and is_attached


def _goes_on(tokens: list[Token], at: int) -> bool:
    """Whether a number after an operand is a factor or a fraction, as in "(1/2)3" and "2 1/2"."""
    last = tokens[at - 1]
    is_factor = (last.kind == CLOSE and tokens[at].tight) or last.text == "!"
    return is_factor or expressions.is_mixed(tokens, at)


def _starts_midway(tokens: list[Token], at: int) -> bool:
    """Whether the words before a run hold a part of its calculation."""
    if at == 0:
        return False
    last, earlier = tokens[at - 1], tokens[max(at - 2, 0)]
    kinds = [token.kind for token in tokens[at : at + 3]]
    following = [token.kind for token in tokens[at + 3 : at + 4]]
    if kinds == [OPEN, NUMBER, CLOSE] and following != [OPERATOR]:  # the number of a list's item
        return True
    if last.kind != WORD:
        is_bound = last.text in ":,." and tokens[at].tight and earlier.kind != WORD
        return last.kind != STOP or last.text in "'%&#@" or is_bound
    word = last.text.lower()
    if word == "of":
        return kinds[1:2] == [WORD] or earlier.text not in ("total", "cost", "sum", "profit")
    compound = earlier.kind == NUMBER and word.startswith(("hour", "feet", "foot", "min", "pound"))
    is_factor = "_" in word or (len(word) == 1 and word not in "ai") or tokens[at].tight
    return word in _PART_FOLLOWS or compound or is_factor


def _says_equal(tokens: list[Token], at: int, side: Side) -> int:
    """How many tokens of "is" or ", which is" stand between a calculation and a number."""
    if len(side.tokens) < 3 or side.sign or any(t.text in _NAMES_A_NUMBER for t in side.tokens):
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


def calculated(chain: list[Side]) -> Iterator[tuple[Side, Side]]:
    """Each calculation in a chain, and the side that states its result."""
    start = None
    for side, following in pairwise([*chain, Side()]):
        if not side.is_calculation or (side.is_share and (side.units or side is chain[-1])):
            continue
        start = start or side
        if following.value is None:
            yield start, side
        elif not following.is_calculation or following.is_share:
            yield start, following
        elif following.tokens[0].value == side.value != following.value:
            yield start, Side(tokens=following.tokens[:1])  # as in "2 + 3 = 5 * 4 = 20"
        else:
            continue
        start = None


@dataclass
class Line:
    """A statement of a solution, which is read only as far as someone asks."""

    step: int
    text: str

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenise(self.text)

    @cached_property
    def kept(self) -> list[Token]:
        return _without_asides(self.tokens)

    @cached_property
    def chains(self) -> list[list[Side]]:
        return chains(self.kept)


@dataclass(eq=False)
class Chain:
    """Sides that are said to be equal, and the words since the last such chain."""

    sides: list[Side]
    line: Line
    place: int = 0  # of the line, among all
    lead: str = ""


def read_lines(steps: Sequence[str]) -> list[Line]:
    room = LONGEST_SOLUTION
    kept = [step for step in steps if (room := room - len(step) - 1) >= 0]
    lines, room = [], LONGEST_SOLUTION
    for step, text in continued(kept):  # a line may repeat a part of the one before
        if (room := room - len(text)) < 0:
            break
        lines.append(Line(step, text))
    return lines


def stated_chains(lines: list[Line]) -> list[Chain]:
    found, lead = [], ""
    for place, line in enumerate(lines):
        if not _CLAIMS.search(line.text):
            lead = f"{lead[-400:]} {line.text}"
            continue
        done = 0
        for sides in line.chains:
            if len(sides) > 1:
                words = (token.text for token in line.kept[done : sides[0].start])
                found.append(Chain(sides, line, place, " ".join([lead, *words])))
                lead, done = "", sides[-1].end
        lead = " ".join([lead[-400:], *(token.text for token in line.kept[done:])])
    return found
