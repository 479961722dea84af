"""The local analyst: the first wrong step of a solution, found without a language model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from brittlemap.core.cases import CHECKED, ESTIMATED, UNCATEGORIZED, Case, Diagnosis
from brittlemap.core.messages import progress
from brittlemap.diagnosis.checked import Slip, slips_in
from brittlemap.diagnosis.local import ranker
from brittlemap.diagnosis.local.equalities import read_lines, stated_chains
from brittlemap.diagnosis.local.evidence import Evidence, single_number
from brittlemap.diagnosis.local.explanation import explain, explain_slip
from brittlemap.diagnosis.local.givens import keys
from brittlemap.diagnosis.local.scope import UNREAD_REASONS, is_bare, reason_to_abstain
from brittlemap.diagnosis.local.signs import Signs
from brittlemap.diagnosis.words import worded
from brittlemap.grading.equality import same_answer

_LEAST_CHANCE = 0.2


@dataclass(frozen=True)
class Examined:
    """All that is known of a case before any fitted weight is used."""

    evidence: Evidence
    features: list[Signs]


def local_analyst(cases: Sequence[Case]) -> list[Diagnosis]:
    """A diagnosis of each case, which depends on that case alone."""
    diagnoses = {}
    with progress("Diagnosing", len(cases), "trace") as bar:
        # The cases of one problem go together, so that it is read once.
        for at in sorted(range(len(cases)), key=lambda at: cases[at].question):
            diagnoses[at] = decide(examine(cases[at]), ranker.fitted_weights())
            bar.update()
    return [diagnoses[at] for at in range(len(cases))]


def examine(case: Case) -> Examined | Diagnosis:
    """A diagnosis already, if there is nothing to rank."""
    if (reason := reason_to_abstain(case)) in UNREAD_REASONS:
        return _abstention(reason)
    lines = read_lines(case.steps)
    slips = slips_in(lines, stated_chains(lines), case.question)
    # The weights were fitted to word problems with wrong answers. Elsewhere, only facts count.
    if reason:
        return _first([slip for slip in slips if not slip.is_truncated]) or _abstention(reason)
    evidence = Evidence(case, lines, slips)
    if case.answer and case.gold and same_answer(case.answer, case.gold, case.question):
        return _first(evidence.slips) or Diagnosis(None, UNCATEGORIZED, worded("right_answer"))
    if is_bare(case.question) or (case.gold and single_number(case.gold) is None):
        return _first(evidence.slips) or _abstention("nothing false")
    if not _is_worked(evidence):
        return _first(evidence.slips) or _abstention("not worked")
    return Examined(evidence, ranker.features(evidence))


def _first(slips: list[Slip]) -> Diagnosis | None:
    return Diagnosis(slips[0].step, *explain_slip(slips[0]), basis=CHECKED) if slips else None


def _is_worked(evidence: Evidence) -> bool:
    """Whether the answer comes from calculations, which a reference shows as well as a reply."""
    if any(result.shown for result in evidence.reference.results):
        return any(one.results or one.symbolic for one in evidence.statements)
    has_algebra = any(
        one.symbolic and "=" in one.text and re.search(r"\w ?[-+*/] ?[\w(]|\d[a-z]\b", one.text)
        for one in evidence.statements
    )
    calculated = [result for result in evidence.on_path if result.shown and result.formula]
    return has_algebra or any(
        keys(result.operands) & evidence.question.given for result in calculated
    )


def decide(examined: Examined | Diagnosis, weights: dict[str, ranker.Weights]) -> Diagnosis:
    if isinstance(examined, Diagnosis):
        return examined
    evidence = examined.evidence
    chances = ranker.chances(examined.features, weights[ranker.given(evidence)])
    ranked = list(zip(evidence.statements, chances, strict=True))
    by_step: dict[int, float] = defaultdict(float)
    for statement, chance in ranked:
        by_step[statement.step] += chance
    step = max(by_step, key=by_step.__getitem__)
    if by_step[step] < _LEAST_CHANCE and ranker.given(evidence) != ranker.REFERENCE:
        return _first(evidence.slips) or _abstention("unsure")
    statement, _ = max((pair for pair in ranked if pair[0].step == step), key=lambda pair: pair[1])
    basis = CHECKED if any(slip.step == step for slip in evidence.slips) else ESTIMATED
    return Diagnosis(step, *explain(evidence, statement), round(by_step[step], 4), basis)


def _abstention(reason: str) -> Diagnosis:
    return Diagnosis(None, UNCATEGORIZED, worded("abstention", reason=reason))
