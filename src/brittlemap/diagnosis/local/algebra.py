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

from brittlemap.diagnosis.local.arithmetic import Setting, agree
from brittlemap.diagnosis.local.equalities import Chain, Side, read_lines, stated_chains
from brittlemap.diagnosis.local.expressions import NOTATION, Reading, Value, evaluate, written
from brittlemap.diagnosis.local.lexer import BLANK, FUNCTION, OPEN, Token

_SCALES = (1.3, 0.31, 7.9, 130.0)  # of the test points, since √(x²) = x holds only on one side
_STARTS = (0.7, 0.4 + 1.1j, -1.9, 23.0, -170.0)  # of the search for roots
_NEARBY = 12  # how many earlier equations may explain one
_MOST_SEARCHED = 6000  # tokens of the equations that are compared in one solution
_STEPWISE = frozenset(["floor", "ceil", "mod", "gcd", "lcm", "binom", "!", "min", "max", "abs"])
# What the words before an equation say of it.
_EXPANDS = r"(?i)simplif|expan[ds]|like terms|distribut|factor(?:ing|ed|s as|s into| out| the)|foil"
_REWRITES = re.compile(_EXPANDS + r"|rearrang|both sides|cross.mult|solv\w+ for|the square|⇒|=>")
_BRINGS_IN = re.compile(
    r"(?i)substitut|plug|\b(?:(?:if|let|or|and|when|for(?! \w\b)|set|but|try|must)\b|case|where"
    r"|also|us(?:e|ing)|since|given|from (?!both)|know|assum|suppos|similarly|second|other|need"
    r"|equat(?:e|ing|ions|ion \(? ?\d)|however|recall|compar|equal|coefficient|condition|setting)"
)
_EQUATES = re.compile(r"(?i)equat(?:e|ing|ion\W*$)|equal|\b(?:set|if|must|need|want|solv|such)")
_LISTS = re.compile(r"(?i)\b(?:equations|polynomials|cases|system|possibilities|options|are)\b")
_SO = re.compile(
    r"(?i)(?:(?:so|thus|then|hence|therefore|we get|which|this|gives|us) ?,?|[ .:;])*+"
)


def _point(names: Iterable[str], scale: float = _SCALES[0]) -> dict[str, Value]:
    """A test point. Each unknown has its own value, which is the same wherever it appears."""
    hashes = {name: zlib.crc32(f"{name}{scale}".encode(errors="replace")) for name in names}
    hashes.pop(BLANK.text, None)
    values = {name: scale * (0.5 + number * 0.618034 % 1) for name, number in hashes.items()}
    return {**values, **NOTATION, "e": math.e, "i": 1j}


@dataclass(eq=False)
class Equation:
    left: Side
    right: Side

    def __str__(self) -> str:
        return f"{written(self.left.tree)} = {written(self.right.tree)}"

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return (self.left.unknowns | self.right.unknowns) - {"i", "e"}

    @property
    def tokens(self) -> list[Token]:
        return self.left.tokens + self.right.tokens

    @property
    def has_branches(self) -> bool:
        return any(t.kind == FUNCTION or t.text == "±" for t in self.tokens)

    @property
    def is_read(self) -> bool:
        """Whether it is all mathematics, and can be tried between the whole numbers."""
        return self.right.sign in "=≈" and not any(
            side.tree is BLANK or side.doubtful or side.worded or t.text in _STEPWISE or t.percent
            for side in (self.left, self.right)
            for t in side.tokens or [BLANK]
        )

    @property
    def is_solved(self) -> bool:
        return isinstance(self.left.tree, Token) and bool(self.left.unknowns)

    def ratio(self, point: Reading) -> Value:
        return evaluate(("/", self.left.tree, self.right.tree), point) or 0

    def gap(self, point: Reading) -> Value | None:
        return evaluate(("-", self.left.tree, self.right.tree), point)

    def is_identity(self, setting: Setting) -> bool:
        """True too if it cannot be evaluated."""
        points = [_point(self.unknowns, scale) for scale in _SCALES[: 2 + 2 * self.has_branches]]
        return self.gap(points[0]) is None or any(
            agree(self.left, self.right, setting, point) for point in points
        )

    @cached_property
    def roots(self) -> list[dict[str, Value]]:
        """Values of one unknown that make it hold, while the others are at the test point."""
        names = sorted(self.unknowns)[:3]
        starts = product(names, _STARTS[: 5 if len(names) == 1 else 3])
        found = [{name: root} for name, start in starts for root in self._secant(name, start)]
        return [root for root in found if abs(sum(root.values()).imag) < 1e-7] or found

    def _secant(self, name: str, here: Value) -> Iterator[Value]:
        point, last, step = _point(self.unknowns), None, here / 10
        for _ in range(40):
            gap = self.gap(point | {name: here})
            if gap is None or abs(here) > 1e13:
                return
            if gap == last or not gap or abs(step) <= 1e-13 * abs(here):
                if abs(gap) < 1e-7 or abs(self.ratio(point | {name: here}) - 1) < 1e-11:
                    yield here
                return
            step = step if last is None else step * gap / (last - gap)
            here, last = here - step, gap

    def counterexample(self) -> tuple[dict[str, Fraction], Value, Value] | None:
        """Small whole values at which the sides differ, and the sides' values there."""
        for first in (1, 2, 3, 5, 11):
            values = {name: Fraction(first + at) for at, name in enumerate(sorted(self.unknowns))}
            if abs(self.gap(point := _point([]) | values) or 0) > 1e-4:
                return values, evaluate(self.left.tree, point), evaluate(self.right.tree, point)
        return None

    def is_near(self) -> bool:
        """Whether the sides differ only as they would by a slip in one of many digits."""
        return all(abs(self.ratio(_point(self.unknowns, at)) - 1) < 0.02 for at in _SCALES[::2])

    def is_expansion(self) -> bool:
        """One side is a multiple of the other, or a product that starts as the other does."""
        one, other = (self.ratio(_point(self.unknowns, scale)) for scale in _SCALES[:2])
        products = sum(
            isinstance(side.tree, tuple)
            and side.tree[0] in ("*", "^")
            and any(token.kind == OPEN for token in side.tokens)
            for side in (self.left, self.right)
        )
        far = (self.ratio(_point(self.unknowns) | {name: 1e9}) for name in self.unknowns)
        is_multiple = abs(one - other) < 1e-11 * abs(one)
        return is_multiple or (products == 1 and any(abs(ratio - 1) < 1e-4 for ratio in far))


class Derivation:
    """The equations of a solution, each with the words that lead to it."""

    def __init__(self, chains: list[Chain], setting: Setting) -> None:
        self.chains, self.setting, self.searched = chains, setting, 0
        self.openings = [Equation(*chain.sides[:2]) for chain in chains]
        self.endings = [
            opening if len(chain.sides) == 2 else Equation(chain.sides[0], chain.sides[-1])
            for chain, opening in zip(chains, self.openings, strict=True)
        ]
        self.run = 0  # where the equations start that each follow from the one before

    @cached_property
    def given(self) -> list[Equation]:
        chains = stated_chains(read_lines([self.setting.question]))
        return [Equation(*chain.sides[:2]) for chain in chains[:_NEARBY]]

    def _satisfied(self, one: Equation, other: Equation) -> list[bool]:
        """Whether each root of one equation satisfies the other."""
        self.searched += len(one.tokens + other.tokens)
        if self.searched > _MOST_SEARCHED:
            return [True]
        point, found = _point(one.unknowns | other.unknowns), []
        for root in one.roots:
            nearby = other.gap(point | {name: at * 1.001 + 1e-4 for name, at in root.items()})
            slack = 1e-4 * abs(nearby or 0)
            found.append(agree(other.left, other.right, self.setting, point | root, slack))
        return found

    def _follows(self, one: Equation, other: Equation) -> bool | None:
        """Whether one has all the roots of the other. None if either has none to be found."""
        enough = any if len(one.unknowns) > 1 or one.has_branches or other.has_branches else all
        if (forth := self._satisfied(one, other)) and enough(forth):
            return True
        back = self._satisfied(other, one)
        return True if back and enough(back) else False if forth and back else None

    def _explains(self, other: Equation, equation: Equation) -> bool:
        """Whether an equation is another one rearranged, or holds once that is put into it."""
        if not other.unknowns or not other.unknowns <= equation.unknowns:
            return False
        if len(equation.unknowns) > 1 or other.has_branches:
            return any(self._satisfied(other, equation))
        return all((self._satisfied(other, equation) or [False]) + self._satisfied(equation, other))

    def _earlier(self, end: int, equation: Equation) -> list[Equation]:
        """To give the only unknown a value explains nothing, since it may be any one root."""
        others = self.given + self.endings[max(end - _NEARBY, 0) : end]
        return [one for one in others if not (one.is_solved and len(equation.unknowns) == 1)]

    def is_false(self, equation: Equation, at: int) -> bool:
        """Whether a link of chain `at` is offered as an identity, and is none."""
        chain, left, right = self.chains[at], equation.left, equation.right
        if Token in (type(left.tree), type(right.tree)) or left.unknowns != right.unknowns:
            return False
        is_plain = equation.unknowns and "(" not in "".join(left.unknowns) and right.sign == "="
        if not (is_plain and equation.is_read) or equation.is_identity(self.setting):
            return False
        if left is chain.sides[0] or right.is_joined:
            is_named = not right.is_joined or chain.sides[0].tree is not BLANK
            is_said = right.is_joined and re.search(_EXPANDS, chain.lead[-80:])
            is_offered = equation.is_near() or (is_named and (is_said or equation.is_expansion()))
            is_offered = is_offered and not _EQUATES.search(chain.lead[-80:])
        else:  # within a chain, unless the whole of that is a condition
            first = self.openings[at]
            is_offered = first.left.unknowns != left.unknowns or first.is_identity(self.setting)
        is_kept = (
            at and right is chain.sides[-1] and right.tokens == self.endings[at - 1].right.tokens
        )
        usable = [one for one in self.given if one.unknowns <= left.unknowns]
        if not is_offered or is_kept or sum(len(one.unknowns) > 1 for one in usable) > 1:
            return False
        others = self._earlier(at, equation) + self.openings[at + 1 : at + 4]
        return not any(self._explains(other, equation) for other in others)

    def _is_linked(self, at: int) -> bool:
        """Whether chain `at` is drawn straight from an equation in the same unknowns."""
        if not 0 < at < len(self.chains):
            return False
        equation, last, words = self.openings[at], self.endings[at - 1], self.chains[at].lead
        if last.is_solved or not last.unknowns or last.unknowns != equation.unknowns:
            return False
        is_said = _SO.fullmatch(words) or (_REWRITES.search(words) and not _BRINGS_IN.search(words))
        return bool(is_said and len(words) < 160 and equation.is_read and last.is_read)

    def false_premise(self, at: int) -> Equation | None:
        """The equation before chain `at`, if that is said to follow from it and does not."""
        run, self.run = self.run, at
        if not self._is_linked(at):
            return None
        equation, last = self.openings[at], self.endings[at - 1]
        if (follows := self._follows(last, equation)) is not False:
            self.run = run if follows else at
            return None
        others = self._earlier(run, equation)
        if not _REWRITES.search(self.chains[at].lead):
            # It may be the next of a list or a system, or have another of them put into it.
            goes_on = self._is_linked(at + 1) and self._follows(equation, self.openings[at + 1])
            is_system = len(equation.unknowns) > 1
            is_listed = _LISTS.search(self.chains[run].lead[-60:]) or (is_system and not goes_on)
            usable = (one for one in others if one.unknowns and one.unknowns <= last.unknowns)
            if run == at - 1 and is_listed:
                return None
            if is_system and not all(self._follows(one, last) for one in usable):
                return None
        if any(self._follows(one, equation) for one in self.endings[run : at - 1][-_NEARBY:]):
            return None  # it is another factor of an earlier one
        is_true = equation.is_identity(self.setting) or last.is_identity(self.setting)
        return None if is_true or any(self._explains(one, equation) for one in others) else last
