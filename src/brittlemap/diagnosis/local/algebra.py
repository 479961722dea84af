"""Identities and derivations with unknowns, tried at test points.

Most equalities with unknowns are conditions, which are not false. One is tried only where it is
offered as a rewriting, and it fails only if no other equation of the solution explains it.
"""

import math
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product

from brittlemap.diagnosis.local.arithmetic import IMAGINARY, NOTATIONS, Setting, tolerance
from brittlemap.diagnosis.local.equalities import Chain, Side
from brittlemap.diagnosis.local.expressions import Reading, Value, evaluate, parse, show, written
from brittlemap.diagnosis.local.lexer import BLANK, FUNCTION, OPEN, Token

_SCALES = (1.3, 0.31, 7.9, 130.0)  # of the test points, since √(x²) = x holds only on one side
_STARTS = (0.7, 0.4 + 1.1j, -1.9, 23.0, -170.0)  # of the search for roots
_NEARBY = 12  # equations on each side that may explain one
_MOST_SEARCHES = 400  # for roots, in one solution
_STEPWISE = frozenset(["floor", "ceil", "mod", "gcd", "lcm", "binom", "!", "min", "max", "abs"])
_EXPANDS = r"simplif|expan[ds]|like terms|distribut|factor(?:ing|ed|s as|s into| out| the)|foil"
_REWRITES = re.compile(
    _EXPANDS + r"|rearrang|both sides|cross.multipl|solv(?:e|ing) for|the square|⇒|=>", re.I
)
_BRINGS_IN = re.compile(
    r"substitut|plug|\b(?:(?:if|let|or|and|when|for(?! \w\b)|set|but|try|must)\b|case|where|also"
    r"|us(?:e|ing)|since|given|from (?!both)|know|assum|suppos|similarly|second|other|equations"
    r"|equation \(? ?\d|however|recall|compar|equat(?:e|ing)|equal|coefficient|condition|need"
    r"|want|should|setting)",
    re.I,
)
_EQUATES = re.compile(r"(?i)equat(?:e|ing|ion\W*$)|equal|\b(?:set|if|must|need|want|solv|such)")
_LISTS = re.compile(r"(?i)\b(?:equations|polynomials|cases|system|possibilities|options|are)\b")
_CONNECTIVES = re.compile(
    r"(?i)(?:\b(?:so|thus|then|hence|therefore|we get|which|this|gives|us)\b ?,?|[ .:;])*+"
)


def test_point(names: Iterable[str], scale: float = _SCALES[0]) -> dict[str, Value]:
    """Each unknown has its own value, which is the same wherever it appears."""
    hashes = {name: zlib.crc32(f"{name}{scale}".encode(errors="replace")) for name in names}
    values = {name: scale * (0.5 + number * 0.618034 % 1) for name, number in hashes.items()}
    return {**values, "e": math.e, **IMAGINARY}


def is_close(one: Value | None, other: Value | None, slack: float = 0.0) -> bool:
    if one is None or other is None or (size := max(abs(one), abs(other), 1e-2)) > 1e300:
        return False
    return abs(one - other) <= slack + 1e-11 * size


@dataclass(eq=False)
class Equation:
    left: Side
    right: Side

    def __str__(self) -> str:
        return f"{written(self.left.tree)} = {written(self.right.tree)}"

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return (self.left.unknowns | self.right.unknowns) - {"i", "e"}

    @cached_property
    def tokens(self) -> list[Token]:
        return self.left.tokens + self.right.tokens

    @cached_property
    def notations(self) -> tuple[Reading, ...]:
        has_any = any(token.kind == FUNCTION or token.text in "±°" for token in self.tokens)
        return NOTATIONS[: None if has_any else 1]

    @cached_property
    def is_read(self) -> bool:
        """Whether it is all mathematics, and can be tried between the whole numbers."""
        is_whole = not any(
            side.tree is BLANK or side.doubtful or side.worded for side in (self.left, self.right)
        )
        is_smooth = not any(token.text in _STEPWISE or token.percent for token in self.tokens)
        return is_whole and is_smooth and self.right.sign in "=≈" and bool(self.unknowns)

    @property
    def is_solved(self) -> bool:
        """Whether it gives an unknown its value."""
        return isinstance(self.left.tree, Token) and bool(self.left.unknowns)

    def sides(self, point: Reading) -> tuple[Value | None, Value | None]:
        return evaluate(self.left.tree, point), evaluate(self.right.tree, point)

    def holds_at(self, point: Reading, setting: Setting, slack: float = 0.0) -> bool:
        is_rounded = self.right.sign == "≈" or any(token.places for token in self.tokens)
        for at in ({**point, **notation} for notation in self.notations):
            more = tolerance(self.left, self.right, setting, at) if is_rounded else 0.0
            if is_close(*self.sides(at), slack + more):
                return True
        if any(token.text == "±" for token in self.tokens):  # it may stand for ∓
            flipped = evaluate(self.right.tree, {**point, "±": -1})
            return is_close(evaluate(self.left.tree, point), flipped, slack)
        tight = (evaluate(parse(side.tokens, "tight"), point) for side in (self.left, self.right))
        return any(token.text == "/" for token in self.tokens) and is_close(*tight, slack)

    def is_identity(self, setting: Setting, known: Reading | None = None) -> bool:
        """True too if it cannot be evaluated."""
        points = [{**test_point(self.unknowns, scale), **(known or {})} for scale in _SCALES]
        return None in self.sides(points[0]) or any(self.holds_at(at, setting) for at in points)

    @cached_property
    def roots(self) -> list[dict[str, Value]]:
        """Values of one unknown that make it hold, while the others are at the test point."""
        names = sorted(self.unknowns)[:3]
        signs = (1, -1) if any(token.text == "±" for token in self.tokens) else (1,)
        starts = product(names, _STARTS if len(names) == 1 else _STARTS[:3], signs)
        found = [root for name, start, sign in starts for root in self._root(name, start, sign)]
        return [root for root in found if abs(sum(root.values()).imag) < 1e-7] or found

    def _root(self, name: str, here: Value, sign: int) -> Iterator[dict[str, Value]]:
        """By the secant method."""
        point, last = test_point(self.unknowns) | {"±": sign}, None
        for _ in range(40):
            ours, theirs = self.sides(point | {name: here})
            if ours is None or theirs is None or max(abs(ours), abs(theirs), abs(here)) > 1e100:
                return
            gap = ours - theirs
            if last and (gap == last[1] or abs(here - last[0]) <= 1e-13 * abs(here) or not gap):
                if abs(here) < 1e13 and is_close(ours, theirs, 1e-7):
                    yield {name: here}
                return
            step = gap * (here - last[0]) / (gap - last[1]) if last else here / 10
            last, here = (here, gap), here - step

    def counterexample(self) -> tuple[dict[str, Fraction], Value, Value] | None:
        """Small whole values at which the sides differ, and the sides' values there."""
        for first in (1, 2, 3, 5, 11):
            point = {name: Fraction(first + at) for at, name in enumerate(sorted(self.unknowns))}
            ours, theirs = self.sides(test_point([]) | point)
            if ours is not None and theirs is not None and show(ours) != show(theirs):
                return point, ours, theirs
        return None

    def is_expansion(self) -> bool:
        """Whether one side is a product with brackets, and the other starts like its expansion.

        Or one side is a multiple of the other, as when like terms are miscounted.
        """
        (a, b), (c, d) = (self.sides(test_point(self.unknowns, scale)) for scale in _SCALES[:2])
        is_varied = a and b and c and d and a != c and max(map(abs, (a, b, c, d))) < 1e100
        if is_varied and is_close(a / b, c / d):
            return True
        is_product = [
            isinstance(side.tree, tuple)
            and side.tree[0] in ("*", "^")
            and any(token.kind == OPEN for token in side.tokens)
            for side in (self.left, self.right)
        ]
        far = (self.sides(test_point(self.unknowns) | {name: 1e9}) for name in self.unknowns)
        return sum(is_product) == 1 and any(
            ours and is_close(ours, theirs, 1e-4 * min(abs(ours), 1e300)) for ours, theirs in far
        )


class Derivation:
    """The equations of a solution, each with the words that lead to it."""

    def __init__(self, chains: list[Chain], setting: Setting) -> None:
        self.chains, self.setting, self.searches = chains, setting, 0
        self.openings = [Equation(*chain.sides[:2]) for chain in chains]
        self.endings = [
            opening if len(chain.sides) == 2 else Equation(chain.sides[0], chain.sides[-1])
            for chain, opening in zip(chains, self.openings, strict=True)
        ]
        self.run = 0  # where the equations start that each follow from the one before

    @cached_property
    def given(self) -> list[Equation]:
        return [Equation(*chain.sides[:2]) for chain in self.setting.asked[:_NEARBY]]

    def _implies(self, one: Equation, other: Equation) -> list[bool]:
        """Whether each root of one equation satisfies the other."""
        self.searches += 1
        if self.searches > _MOST_SEARCHES:
            return [True]
        point, found = test_point(one.unknowns | other.unknowns), []
        for root in one.roots:
            ours, theirs = other.sides(point | {k: v * 1.001 + 1e-4 for k, v in root.items()})
            slope = 0 if ours is None or theirs is None else min(abs(ours - theirs), 1e200)
            found.append(other.holds_at(point | root, self.setting, 1e-4 * slope))
        return found

    def _follows(self, one: Equation, other: Equation) -> bool | None:
        """Whether one has all the roots of the other. None if either has none to be found."""
        has_branches = len(one.unknowns) > 1 or len(one.notations + other.notations) > 2
        enough = any if has_branches else all
        forth = self._implies(one, other)
        if forth and enough(forth):
            return True
        back = self._implies(other, one)
        return True if back and enough(back) else False if forth and back else None

    def _is_explained(self, equation: Equation, others: list[Equation]) -> bool:
        """Whether it holds once the value of an unknown is put in."""
        return any(
            equation.is_identity(self.setting, root)
            for other in self.given + others
            if len(other.unknowns) == 1 and other.unknowns < equation.unknowns
            for root in other.roots[:3]
        )

    def is_false(self, equation: Equation, at: int) -> bool:
        """Whether a link of chain `at` is offered as an identity, and is none."""
        chain, left, right = self.chains[at], equation.left, equation.right
        if not equation.is_read or right.sign != "=" or left.unknowns != right.unknowns:
            return False
        if Token in (type(left.tree), type(right.tree)) or "(" in "".join(left.unknowns):
            return False
        if equation.is_identity(self.setting):
            return False
        if left is chain.sides[0] or right.is_joined:
            lead = chain.lead[-80:]
            is_said = right.is_joined and re.search(_EXPANDS, lead, re.I)
            if not (is_said or equation.is_expansion()) or _EQUATES.search(lead):
                return False
        elif (first := self.openings[at]).left.unknowns == left.unknowns and not first.is_identity(
            self.setting
        ):
            return False  # the whole chain is a condition
        if at and right is chain.sides[-1] and right.tokens == self.endings[at - 1].right.tokens:
            return False  # only the left side of an equation is being rewritten
        if sum(len(one.unknowns) > 1 and one.unknowns <= left.unknowns for one in self.given) > 1:
            return False  # it may use all that is given
        # A condition is derived from another equation, or is worked on.
        earlier = self.endings[max(at - _NEARBY, 0) : at]
        others = [one for one in self.given + earlier if not one.is_solved]
        others += self.openings[at + 1 : at + 4]
        return not self._is_explained(equation, earlier) and not any(
            other.unknowns == equation.unknowns
            and all(self._implies(equation, other) or [False])
            and (all(self._implies(other, equation)) or len(other.notations) > 1)
            or (
                len(other.unknowns) > 1
                and other.unknowns <= equation.unknowns
                and all(self._implies(other, equation) or [False])
            )
            for other in others
        )

    def _is_linked(self, at: int) -> bool:
        """Whether chain `at` comes straight after an equation in the same unknowns."""
        if not 0 < at < len(self.chains):
            return False
        equation, last, words = self.openings[at], self.endings[at - 1], self.chains[at].lead
        return (
            last.unknowns == equation.unknowns
            and equation.is_read
            and last.is_read
            and not last.is_solved
            and len(words) < 160
            and not _BRINGS_IN.search(words)
            and bool(_REWRITES.search(words) or _CONNECTIVES.fullmatch(words))
        )

    def false_premise(self, at: int) -> Equation | None:
        """The equation before chain `at`, if that is said to follow from it and does not."""
        run, self.run = self.run, at
        if not self._is_linked(at):
            return None
        equation, last = self.openings[at], self.endings[at - 1]
        if (follows := self._follows(last, equation)) is not False:
            self.run = run if follows else at
            return None
        if equation.is_identity(self.setting) or last.is_identity(self.setting):
            return None
        is_said = _REWRITES.search(self.chains[at].lead)
        if not is_said and run == at - 1 and _LISTS.search(self.chains[run].lead[-60:]):
            return None
        if len(equation.unknowns) > 1 and not is_said:
            # It may be the next equation of a system, or have another of them put into it.
            goes_on = self._is_linked(at + 1) and self._follows(equation, self.openings[at + 1])
            before = self.given + self.endings[max(at - _NEARBY, 0) : run]
            if (run == at - 1 and not goes_on) or any(
                one.unknowns and one.unknowns <= last.unknowns and not self._follows(one, last)
                for one in before
            ):
                return None
        others = self.given + self.endings[max(at - _NEARBY, 0) : run]
        is_another = (
            one.unknowns == last.unknowns and not one.is_solved and self._follows(one, equation)
            for one in others
        )
        return None if self._is_explained(equation, others) or any(is_another) else last
