"""The stated equalities of a solution that are false, and whether exact arithmetic mends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

from brittlemap.core.cases import Case
from brittlemap.diagnosis.local.algebra import Derivation, Equation
from brittlemap.diagnosis.local.arithmetic import Calculation, Setting, judged
from brittlemap.diagnosis.local.equalities import Chain, Line, read_lines, stated_chains
from brittlemap.diagnosis.local.redoing import is_mended
from brittlemap.diagnosis.words import worded

_MOST_SLIPS = 50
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
    false = {slip.chain for slip in slips}
    mended = bool(slips) and is_mended(chains, false, case.answer, case.gold)
    # To drop a fraction may be an honest rounding, unless the correct answer needs it.
    return Checked([slip for slip in slips if mended or not slip.is_truncated], mended)


def slips_in(lines: list[Line], chains: list[Chain], question: str) -> list[Slip]:
    setting = Setting(question, " ".join(line.text for line in lines))
    derivation = Derivation(chains, setting)
    found = (
        slip
        for at, chain in enumerate(chains)
        for slip in islice(_false_links(at, derivation), 1)
        if not _is_withdrawn(slip, lines[chain.place + 1 : chain.place + 200])
    )
    return list(islice(found, _MOST_SLIPS))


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
