"""The category of a wrong statement, by stated rules, with evidence that a person can check."""

import re
from collections.abc import Iterator

from brittlemap.core import cases
from brittlemap.diagnosis.checked import Slip
from brittlemap.diagnosis.local.backsolve import is_round
from brittlemap.diagnosis.local.evidence import IGNORED_NUMBER, Evidence
from brittlemap.diagnosis.local.givens import Sentence, key, keys, numbers_in
from brittlemap.diagnosis.local.solution import Result, Statement, ancestors, derivations
from brittlemap.diagnosis.words import worded

Findings = Iterator[tuple[str, str]]  # each a category and its evidence
_RESEMBLES = 0.3
_WORKS = re.compile(
    r"[=+*/×÷]|\d ?[-x] ?\$?\d|\\(?:times|cdot|div|d?frac)"
    r"|\b(?:add|subtract|multipl|divid|plus|minus|sum\b|product|difference|split)",
    re.I,
)


def explain(evidence: Evidence, statement: Statement) -> tuple[str, str]:
    """The first rule that applies decides."""
    return next(_findings(evidence, statement))


def explain_slip(slip: Slip) -> tuple[str, str]:
    category = cases.CALCULATION if slip.is_false_alone else cases.REASONING
    return category, f"{slip.calculation or slip.evidence}."


def _findings(evidence: Evidence, statement: Statement) -> Findings:
    for other in evidence.statements:
        if other.step == statement.step and other.false:
            yield explain_slip(other.false)
    yield from _inventions(evidence, statement)
    if statement.results:
        suspects = [result for result in statement.results if result not in evidence.agreed]
        suspects.sort(key=lambda result: (result not in evidence.astray, not result.shown))
        yield from _faults(evidence, statement, suspects[0] if suspects else statement.results[-1])
    for number, sentence in _never_used(evidence) if evidence.reference.results else []:
        if evidence.likeness(statement.words, sentence.words) > _RESEMBLES:
            yield cases.MISINTERPRETATION, worded("omission", number=number, sentence=sentence.text)
    yield from _later_faults(evidence, statement)
    yield from _shortfalls(evidence)
    yield cases.UNCATEGORIZED, worded("no_fault")


def _inventions(evidence: Evidence, statement: Statement) -> Findings:
    """A number from nowhere that is assumed or calculated with, and not merely arrived at."""
    operands = keys(n for result in statement.results if result.shown for n in result.operands)
    assumed = re.search(r"(?i)\b(?:assum|suppos)", statement.text)
    known = evidence.reference.numbers | evidence.reference.regrouped
    for number in statement.unsourced:
        if key(number) not in known and (assumed or key(number) in operands):
            earlier = numbers_in(evidence.case.question, *evidence.case.steps[: statement.step])
            if not _forms(number) & keys(earlier) and not any(derivations(number, earlier)):
                yield cases.INVENTION, worded("invention", number=number)


def _faults(evidence: Evidence, statement: Statement, result: Result) -> Findings:
    """A result that leads to one of the reference's, or regroups them, is on a valid route."""
    if result in evidence.astray or (result is evidence.final and result not in evidence.agreed):
        other, likeness = evidence.counterpart(statement, result)
        similar = other if likeness >= _RESEMBLES else None
        departure = _departure(evidence, result, similar)
        for omission in _omissions(evidence, result, similar):
            yield cases.MISINTERPRETATION, f"{omission} {departure}".strip()
        if evidence.reference.results and result.shown and result.formula is not None:
            yield from _misreadings(evidence, result, similar)
        if departure:
            yield cases.REASONING, departure


def _later_faults(evidence: Evidence, statement: Statement) -> Findings:
    """A statement with no fault of its own, such as a plan, answers for the results after it."""
    for later in evidence.statements[evidence.statements.index(statement) + 1 :]:
        for result in later.results:
            if result in evidence.on_path and not later.false:
                for category, fault in _faults(evidence, later, result):
                    if later.step != statement.step:
                        fault = worded("shown_later", step=later.step, fault=fault)
                    yield category, fault


def _omissions(evidence: Evidence, result: Result, similar: Result | None) -> Iterator[str]:
    """Numbers of the question that the reference uses at this point, or that would mend it."""
    mends = len(evidence.ignored) == 1 and IGNORED_NUMBER in evidence.repairs(result)
    skipped = [similar, *(r for r in similar.inputs if r in evidence.missed)] if similar else []
    for number, sentence in _never_used(evidence):
        if mends or any(number in other.operands for other in skipped):
            yield worded("omission", number=number, sentence=sentence.text)


def _misreadings(evidence: Evidence, result: Result, similar: Result | None) -> Findings:
    """The step takes the wrong facts from the question, or relates them in the wrong way."""
    given = evidence.question.numbers
    theirs = keys(numbers_in(evidence.case.reference.replace("<<", " ").replace(">>", " ")))
    for number in result.operands:
        if number > 2 and number in given and not _forms(number) & theirs:
            yield cases.MISINTERPRETATION, worded("needless_number", result=result, number=number)
    are_given = not result.inputs and set(result.operands) <= set(given)
    if similar and are_given and sorted(similar.operands) == sorted(result.operands):
        yield cases.MISINTERPRETATION, worded("other_combination", result=result, other=similar)


def _departure(evidence: Evidence, result: Result, similar: Result | None) -> str:
    """How a result differs from the reference, and from what the correct answer needs."""
    gold = evidence.gold
    if result.shown and gold in [source.value for source in result.inputs]:
        return worded("past_the_answer", result=result, gold=gold)
    is_final = result is evidence.final
    is_followed = gold is not None and evidence.is_answered  # from the results to the answer
    return worded(
        "departure",
        result=result,
        gold=gold,
        compared=bool(evidence.reference.results),
        similar=similar,
        negative=result.value < 0 and not evidence.signed,
        final=is_followed and is_final and evidence.answer is not None,
        needed=_telling_need(evidence, result) if is_followed and not is_final else None,
    )


def _telling_need(evidence: Evidence, result: Result) -> float | None:
    """Any result can be made to give the answer. That says something only if it takes little."""
    if (needed := evidence.needed.get(result)) is None:
        return None
    if evidence.reference.results:
        takes_little = key(needed) in evidence.reached
    else:
        takes_little = is_round(needed, result) and bool(evidence.repairs(result))
    later = (other for other in evidence.on_path if result in ancestors(other.inputs))
    # Unless the later steps are written out and true, what they would give is our guess.
    return needed if takes_little and all(r.shown and abs(r.error) < 1e-9 for r in later) else None


def _shortfalls(evidence: Evidence) -> Findings:
    """The solution stops part of the way along the reference, or leaves a part of it out."""
    answer, missed = evidence.answer, evidence.missed
    if answer is not None and evidence.is_answered:
        for other in missed:
            if any(key(answer) in source.forms for source in other.inputs):
                yield cases.REASONING, worded("stops_short", answer=answer, other=other)
    # A result of the reference that feeds one which the solution reaches was passed another way.
    passed = ancestors(other for other in evidence.reference.results if other not in missed)
    stated = keys(numbers_in(*evidence.case.steps))
    for other in missed:
        if other not in passed and not other.forms & stated:
            yield cases.REASONING, worded("left_out", other=other)


def _never_used(evidence: Evidence) -> list[tuple[float, Sentence]]:
    """The ignored numbers, less any in a step that may calculate with them in symbols or words."""
    if not evidence.ignored:
        return []
    derives = {statement.step for statement in evidence.statements if statement.results}
    working = (
        step for at, step in enumerate(evidence.case.steps) if at in derives or _WORKS.search(step)
    )
    perhaps = keys(numbers_in(*working))
    return [ignored for ignored in evidence.ignored if not _forms(ignored[0]) & perhaps]


def _forms(number: float) -> set[float]:
    return keys([abs(number), abs(number) * 100, abs(number) / 100])
