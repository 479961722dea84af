"""The category of a wrong statement, by stated rules, with evidence that a person can check."""

from collections.abc import Iterator

from brittlemap.analyst.evidence import Evidence
from brittlemap.analyst.quantities import key, keys
from brittlemap.analyst.signs import CUES, repairs
from brittlemap.analyst.solution import Result, Statement
from brittlemap.analyst.tokens import show
from brittlemap.diagnosis import CALCULATION, INVENTION, MISINTERPRETATION, REASONING, UNCATEGORIZED

Finding = tuple[str, str]  # a category and its evidence
_RESEMBLES = 0.3
_QUOTED = 160  # characters


def explain(evidence: Evidence, statement: Statement) -> Finding:
    """The first rule that applies decides."""
    for other in evidence.statements:
        if other.step == statement.step and other.false:
            return CALCULATION, f"{other.false}."
    if statement.slip:
        return REASONING, f"{statement.slip}."
    suspects = [r for r in statement.results if r not in evidence.agreed]
    suspects.sort(key=lambda result: (result not in evidence.astray, not result.shown))
    result = next(iter(suspects or statement.results[::-1]), None)
    for category, text in _findings(evidence, statement, result):
        return category, text
    return UNCATEGORIZED, "This is the likeliest step by its wording and place; no check fails."


def _findings(evidence: Evidence, statement: Statement, result: Result | None) -> Iterator[Finding]:
    yield from _inventions(evidence, statement)
    if result is not None and result not in evidence.agreed:
        yield from _misreadings(evidence, statement, result)
        if text := _departure(evidence, statement, result):
            yield REASONING, text
    for number, sentence, words in evidence.ignored:
        if evidence.reference.results and evidence.likeness(statement.words, words) > _RESEMBLES:
            yield MISINTERPRETATION, _never_used(number, sentence)
    for later in evidence.statements[evidence.statements.index(statement) + 1 :]:
        if later.false:
            break
        for outcome in later.results:
            if outcome in evidence.astray and (text := _departure(evidence, later, outcome)):
                yield REASONING, f"This sets up step {later.step}, where {text}"
    if (held := result or next(reversed(statement.repeats), None)) and evidence.missed:
        yield (
            REASONING,
            f"It stops at {show(held.value)}; the reference also needs {evidence.missed[0].text}.",
        )


def _inventions(evidence: Evidence, statement: Statement) -> Iterator[Finding]:
    """A number from nowhere that is assumed or calculated with, and not merely arrived at."""
    operands = keys(n for result in statement.results if result.shown for n in result.operands)
    assumed = CUES["assumes"].search(statement.text.lower())
    known = evidence.reference.numbers | evidence.reference.regrouped
    for number in statement.unsourced:
        if key(number) not in known and (assumed or key(number) in operands):
            yield (
                INVENTION,
                (
                    f"{show(number)} is not in the question, and no one operation on earlier numbers "
                    "gives it."
                ),
            )


def _misreadings(evidence: Evidence, statement: Statement, result: Result) -> Iterator[Finding]:
    """The step takes the wrong facts from the question, or relates them in the wrong way."""
    other, likeness = evidence.counterpart(statement, result)
    if likeness < _RESEMBLES:
        other = None
    mends = repairs(evidence, result).get("repair by an ignored number")
    for number, sentence, _ in evidence.ignored:
        if (other and number in other.operands) or (mends and len(evidence.ignored) == 1):
            yield (
                MISINTERPRETATION,
                f"{_never_used(number, sentence)} {_departure(evidence, statement, result)}".strip(),
            )
    if evidence.reference.results:
        for number in result.operands:
            if (
                number in evidence.question.numbers
                and key(number) not in evidence.reference.numbers
                and number > 2
            ):
                yield (
                    MISINTERPRETATION,
                    f"{result.text} uses the question's {show(number)}, which the reference does not need.",
                )
    if (
        other
        and result.shown
        and not result.inputs
        and keys(other.operands) == keys(result.operands)
    ):
        yield (
            MISINTERPRETATION,
            f"It combines the question's numbers as {result.text}, and the reference as {other.text}.",
        )


def _never_used(number: float, sentence: str) -> str:
    quote = sentence if len(sentence) <= _QUOTED else sentence[:_QUOTED] + "..."
    return f'No calculation uses the {show(number)} of "{quote}"'


def _departure(evidence: Evidence, statement: Statement, result: Result) -> str:
    """How a result differs from the reference, and from what the correct answer needs."""
    gold, needed = evidence.gold, evidence.needed.get(result)
    if gold is not None and any(key(gold) in source.forms for source in result.inputs):
        return f"{result.text} goes on from {show(gold)}, which is the correct answer."
    other, likeness = evidence.counterpart(statement, result)
    parts = []
    if other and likeness >= _RESEMBLES:
        parts.append(f"{result.text} stands where the reference has {other.text}.")
    elif evidence.reference.results:
        parts.append(f"{result.text} is not among the reference's results.")
    elif result.value < 0:
        parts.append(f"{result.text} is negative.")
    if gold is not None and result is evidence.final:
        parts.append(
            f"{show(result.value)} becomes the answer, and the correct one is {show(gold)}."
        )
    elif gold is not None and needed is not None and (not parts or needed == round(needed, 2)):
        subject = "It" if parts else result.text
        parts.append(
            f"{subject} would have to come to {show(round(needed, 6))} for the later steps "
            f"to give {show(gold)}."
        )
    return " ".join(parts)
