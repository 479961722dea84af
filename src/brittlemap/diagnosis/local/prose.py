"""A solution as statements that are alike however terse, wordy or laid out its steps are."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from brittlemap.diagnosis.checked import Slip
from brittlemap.diagnosis.local.equalities import Line
from brittlemap.diagnosis.local.givens import Question, keys
from brittlemap.diagnosis.local.solution import Reader, Statement

_ANSWER_WORDS = frozenset(["answe", "final", "corre", "solut", "resul", "hence"])


def read_solution(
    question: Question, lines: Sequence[Line], slips: Sequence[Slip] = ()
) -> tuple[list[Statement], list[Statement]]:
    """The statements of a solution, and the last lines that only repeat its answer."""
    reader = Reader(question)
    false = {slip.chain.place: slip for slip in reversed(slips)}
    read = [reader.read(line, false.get(place)) for place, line in enumerate(lines)]
    closing: list[Statement] = []
    while len(read) > 1 and read[-1].words <= _ANSWER_WORDS and _only_repeats(read[-1]):
        closing.insert(0, read.pop())
    return _with_their_prose(read, question), closing


def _with_their_prose(read: list[Statement], question: Question) -> list[Statement]:
    """Join each calculation to the prose around it in its step, however wordy that is."""
    joined: list[Statement] = []
    for _, in_step in groupby(read, key=lambda statement: statement.step):
        whole = list(in_step)
        parts = [part for part in whole if not _says_nothing_new(part, question)] or whole[:1]
        # A group ends at each calculation but the last, which also takes the prose after it.
        ends = [
            at + 1
            for at, one in enumerate(parts)
            if one.results or one.symbolic and "=" in one.text or one.false
        ]
        joined += [_joined(parts[a:b]) for a, b in pairwise([0, *ends[:-1], len(parts)])]
    for before, statement in pairwise(joined):
        if before.text.endswith(":") and not before.results:
            statement.words |= before.words
    return joined


def _says_nothing_new(statement: Statement, question: Question) -> bool:
    """A heading, a plan with no numbers, or a part of the question said again."""
    if not _only_repeats(statement) or not keys(statement.numbers) <= question.given:
        return False
    return len(statement.words - question.words) <= max(1, len(statement.words) / 4)


def _joined(group: list[Statement]) -> Statement:
    return Statement(
        step=group[0].step,
        text=" ".join(part.text for part in group),
        words=frozenset().union(*(part.words for part in group)),
        numbers=[number for part in group for number in part.numbers],
        results=[result for part in group for result in part.results],
        repeats=[result for part in group for result in part.repeats],
        false=next((part.false for part in group if part.false), None),
        unsourced=[number for part in group for number in part.unsourced],
        symbolic=any(part.symbolic for part in group),
    )


def _only_repeats(statement: Statement) -> bool:
    return not (statement.results or statement.symbolic or statement.false)
