"""The stated equalities of a solution that are false, and whether exact arithmetic mends it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

from brittlemap.core.cases import Case
from brittlemap.diagnosis.local.algebra import Derivation, Equation
from brittlemap.diagnosis.local.arithmetic import Calculation, Setting, judged
from brittlemap.diagnosis.local.equalities import Chain, Line, calculated, read_lines, stated_chains
from brittlemap.diagnosis.local.expressions import NOTATION, Value, evaluate
from brittlemap.diagnosis.local.lexer import Token
from brittlemap.diagnosis.words import worded
from brittlemap.text.numbers import NUMBER, Quantity, plain_numbers, read_quantity, value_of

_MOST_TOKENS = 20_000  # of the equalities that are checked in one solution
_RETRACTS = re.compile(r"(?i)\b(?:incorrect|wrong|mistake|error|wait|oops)\b")
_REJECTS = re.compile(
    r"(?i)≠|contradict|impossible|absurd|\b(?:false|no|not|never|invalid|fails?|extraneous)\b|n't|[✗❌?]"
)
_CORRECTS = re.compile(r"(?i)\bwait|mistake|error|correct|actually|recalc|re-?check|oops|should be")


@dataclass(frozen=True)
class Slip:
    step: int  # from 0
    kind: str  # "arithmetic" or "algebra"
    evidence: str  # such as "74 - 3 = 67 (is 71)"
    chain: Chain = field(compare=False, repr=False)
    calculation: Calculation | None = field(default=None, compare=False, repr=False)
    is_false_alone: bool = True  # or else it only does not follow from the equation before it

    @property
    def is_truncated(self) -> bool:
        return bool(self.calculation and self.calculation.truncated)


@dataclass(frozen=True)
class Checked:
    slips: list[Slip]
    mended: bool  # redoing the stated arithmetic exactly gives the gold answer


def check(case: Case) -> Checked:
    """Every false equality that a solution states and lets stand, in order."""
    lines = read_lines(case.steps)
    chains = stated_chains(lines)
    slips = slips_in(lines, chains, case.question)
    mended = bool(slips) and _is_mended(chains, {slip.chain for slip in slips}, case)
    # To drop a fraction may be an honest rounding, unless the correct answer needs it.
    return Checked([slip for slip in slips if mended or not slip.is_truncated], mended)


def slips_in(lines: list[Line], chains: list[Chain], question: str) -> list[Slip]:
    setting = Setting(question, " ".join(line.text for line in lines))
    derivation = Derivation(chains, setting)
    slips: list[Slip] = []
    room = _MOST_TOKENS
    for at, chain in enumerate(chains):
        if (room := room - sum(len(side.tokens) for side in chain.sides)) < 0:
            break
        with suppress(OverflowError):  # an exact number too large to compare with an inexact one
            slip = next(_false_links(at, derivation), None)
            if slip and not _is_withdrawn(slip, lines[chain.place + 1 : chain.place + 100]):
                slips.append(slip)
    return slips


def _false_links(at: int, derivation: Derivation) -> Iterator[Slip]:
    """A link that is off is no slip if the chain comes back to the true value."""
    chain, setting = derivation.chains[at], derivation.setting
    step = chain.line.step
    if premise := derivation.false_premise(at):
        said = worded("does_not_follow", equation=derivation.openings[at], premise=premise)
        yield Slip(step, "algebra", said, chain, is_false_alone=False)
    for place, (left, right) in enumerate(pairwise(chain.sides)):
        later = chain.sides[place + 2 : place + 8]
        if found := judged(left, right, chain, setting):
            if not found.holds and setting.value(left) in map(setting.value, later):
                return
            if not found.holds:
                yield Slip(step, "arithmetic", worded("false_value", found=found), chain, found)
        elif derivation.is_false(equation := Equation(left, right), at):
            if any(side.unknowns and Equation(left, side).is_identity(setting) for side in later):
                return
            if example := equation.counterexample():
                said = worded("false_identity", equation=equation, example=example)
                yield Slip(step, "algebra", said, chain)


def _is_withdrawn(slip: Slip, later: list[Line]) -> bool:
    """Whether the solution rejects it, as when it tries a case, or goes on to put it right."""
    verdict = next((line.text[:80] for line in later[:3] if "=" not in line.text[:25]), "")
    verdict = " ".join([*(token.text for token in slip.chain.sides[-1].after), verdict])
    is_tried = slip.calculation and not slip.chain.sides[0].unknowns
    if _RETRACTS.search(verdict) or (is_tried and _REJECTS.search(verdict)):
        return True
    text = " ".join(line.text for line in later).replace(",", "")
    if not (slip.calculation and (cue := _CORRECTS.search(text))):
        return False
    value = re.escape(slip.calculation.value)
    return bool(re.search(rf"(?<![\d.]){value}(?!\.?\d)", text[cue.start() :]))


def amount(text: str) -> Quantity | None:
    """That of an answer such as "$1,200", "3/4" or "She sells 18 eggs"."""
    numbers = list(NUMBER.finditer(plain_numbers(text[:200])))
    return value_of(numbers[0]) if len(numbers) == 1 else read_quantity(text)


def _is_mended(chains: list[Chain], false: set[Chain], case: Case) -> bool:
    """Whether the result given as the answer is the gold, once each result is redone and used."""
    answer, gold = amount(case.answer), read_quantity(case.gold)
    if not answer or not gold or _gives(answer.value, gold):
        return False
    redone: dict[str, Value] = dict(NOTATION)
    final = None
    for chain in chains:
        for start, end in calculated(chain.sides):
            value = evaluate(start.tree, redone)
            if not isinstance(value, Fraction) or start.value is None or end.value is None:
                continue
            if chain not in false and start.value:
                ratio = end.value / start.value  # it keeps its change of unit, or its rounding
                value *= ratio if value == start.value or not 0.5 < ratio < 2 else 1
            if isinstance(stated := end.tree, Token):
                sign, scale = -1 if stated.value < 0 else 1, 100 if stated.percent else 1
                redone[stated.text] = value * scale
                redone[stated.text.lstrip("-")] = value * scale * sign
            final = value if _gives(end.value, answer) else final
    return final is not None and _gives(final, gold)


def _gives(value: Fraction, quantity: Quantity) -> bool:
    """Whether a value is an amount, to the places that the amount is given to."""
    forms = (value, value * 100) if quantity.percent else (value,)
    return any(abs(form - quantity.value) <= quantity.last_place / 2 for form in forms)
