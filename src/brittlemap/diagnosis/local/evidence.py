"""A wrong solution, laid beside its question, its correct answer and a reference solution."""

from collections import Counter
from collections.abc import Set
from functools import cache, lru_cache
from math import fsum, isclose, log, sqrt

from brittlemap.core.cases import Case
from brittlemap.diagnosis.checked import Slip, amount
from brittlemap.diagnosis.local.backsolve import edits, needed_values, one_step_from
from brittlemap.diagnosis.local.equalities import Line
from brittlemap.diagnosis.local.expressions import LARGEST
from brittlemap.diagnosis.local.givens import Question, Sentence, key, keys, mentioned, other_forms
from brittlemap.diagnosis.local.prose import read_solution
from brittlemap.diagnosis.local.routes import Reference
from brittlemap.diagnosis.local.solution import Result, Statement, ancestors

IGNORED_NUMBER = "an ignored number"
MOST_NUMBERS = 16
_MOST_LINES = 60


def single_number(text: str) -> float | None:
    quantity = amount(text)
    return float(quantity.value) if quantity and abs(quantity.value) < LARGEST else None


def similarity(one: Set[object], other: Set[object]) -> float:
    return len(one & other) / sqrt(len(one) * len(other)) if one and other else 0.0


@lru_cache(maxsize=1)
def _read_problem(question: str, reference: str) -> tuple[Question, Reference]:
    """Shared by the traces of one problem, so nothing may change what this returns."""
    read = Question(question)
    return read, Reference(read, reference)


class Evidence:
    """What the signs and the explanations draw on."""

    def __init__(self, case: Case, lines: list[Line], slips: list[Slip]) -> None:
        question, reference = _read_problem(case.question, case.reference)
        statements, closing = read_solution(question, lines, slips)
        self.case, self.question, self.reference = case, question, reference
        self.results = [result for statement in statements for result in statement.results]

        # Where the solution should arrive.
        self.gold = single_number(case.gold)
        if self.gold is None and reference.results:
            self.gold = reference.results[-1].value
        self.reached = reference.reached | keys([] if self.gold is None else [self.gold])
        self.signed = question.signed or any(value < 0 for value in self.reached)
        for statement in statements:
            false = statement.false and statement.false.calculation
            if false and false.truncated and key(float(false.stated)) in self.reached:
                statement.false = None  # the reference rounds down too
        self.slips = [statement.false for statement in statements if statement.false]

        # Where it does arrive, and by which results.
        self.answer = answer = single_number(case.answer)
        answers = [r for r in self.results if answer is not None and key(answer) in r.forms]
        self.is_answered = bool(answers) or answer is None  # `final` gives the answer
        self.final = next(reversed(answers or self.results), None)
        self.on_path = ancestors([self.final] if self.final else [])
        path = [result for result in self.results if result in self.on_path]
        needed = {} if self.gold is None else needed_values(path, self.gold)
        self.needed = {r: value for r, value in needed.items() if value >= 0 or self.signed}

        # Which results are sound. To land on one of the question's numbers is only chance.
        targets = self.reached | (reference.numbers - question.given)
        self.agreed = {result for result in self.results if result.forms & targets}
        other_route = self._on_another_route(needed)
        self.agreed |= other_route
        landed = [r for r in self.results if r.forms & (self.reached - question.given)]
        self.vindicated = ancestors(source for result in landed for source in result.inputs)
        regrouped = {result for result in self.results if result.forms & reference.regrouped}
        self.astray = set(self.results) - self.agreed - self.vindicated - regrouped
        self.tainted: set[Result] = set()  # calculated from a result that is astray
        for result in self.results:
            if any(source in self.astray or source in self.tainted for source in result.inputs):
                self.tainted.add(result)

        # What it uses, and what it leaves out.
        self.uses = Counter(key(value) for result in self.results for value in result.operands)
        self.used = {source for result in self.results for source in result.inputs}
        stated = keys(number for statement in statements for number in statement.numbers)
        arrived = (stated - question.given).union(*(result.forms for result in self.results))
        self.missed = [r for r in reference.results if r.shown and not r.forms & arrived]
        self.ignored = self._ignored(statements)

        # A word that is in most lines of this problem counts for little.
        told = [*reference.statements, *statements[:_MOST_LINES]]
        counts = Counter(word for line in told for word in line.words)
        rarity = {word: log((len(told) + 1) / count) for word, count in counts.items()}
        self._weight = cache(lambda words: fsum(rarity.get(word, 1.0) for word in words))

        # The statements that may be the first wrong one. If all that it calculates is sound, the
        # error may be to give the last of that as the answer.
        is_sound = not (self.astray & self.on_path or any(s.false for s in statements))
        self.statements = [
            s for s in statements if s.false or not s.results or set(s.results) - other_route
        ] + (closing[:1] if is_sound and reference.results and self.final else [])

    def _on_another_route(self, needs: dict[Result, float]) -> set[Result]:
        """Parts of the reference's formula that one changed operator would make the answer of."""
        for result, needed in reversed(needs.items()):
            parts = ancestors(result.inputs) - self.agreed
            if parts and result.formula and all(r.forms & self.reference.regrouped for r in parts):
                changed = edits(result.formula, [])
                if any(kind == "operator" and isclose(v, needed) for kind, v in changed):
                    return parts
        return set()

    def _ignored(self, statements: list[Statement]) -> list[tuple[float, Sentence]]:
        """The question's numbers that no calculation uses, each with its sentence."""
        used = set(self.uses) | keys(n for s in statements if s.symbolic for n in s.numbers)
        found = []
        for sentence in self.question.sentences:
            for at, token in enumerate(sentence.tokens if sentence.numbers - used else []):
                for number in mentioned([token]):
                    forms = keys([number, *other_forms(sentence.tokens[at : at + 3])]) - {100}
                    wanted = not self.reference.results or forms & self.reference.numbers
                    if number != 1 and wanted and not forms & used:
                        found.append((number, sentence))
        return found[:MOST_NUMBERS]

    def repairs(self, result: Result) -> list[str]:
        """The kinds of small change to this result alone that would lead to the correct answer."""
        if (needed := self.needed.get(result)) is None:
            return []
        givens = self.question.numbers[:MOST_NUMBERS]
        earlier = [other.value for other in self.results[: self.results.index(result)][-8:]]
        changes = list(edits(result.formula or 0.0, givens + earlier))
        for kind, numbers in {
            IGNORED_NUMBER: [number for number, _ in self.ignored],
            "a given": givens,
            "an earlier result": earlier,
            "a conversion": list(self.question.facts),
        }.items():
            changes += [(kind, value) for value in one_step_from(result.value, numbers)]
        return sorted({kind for kind, value in changes if isclose(value, needed, rel_tol=1e-4)})

    def counterpart(self, statement: Statement, result: Result) -> tuple[Result | None, float]:
        """The result of the reference, never reached here, that this one most resembles."""
        best, score = None, 0.0
        for line in self.reference.statements:
            for other in line.results:
                if other in self.missed:
                    shared = similarity(keys(result.operands), keys(other.operands))
                    if (both := shared + similarity(statement.words, line.words)) > score:
                        best, score = other, both
        return best, score / 2

    def likeness(self, one: frozenset[str], other: frozenset[str]) -> float:
        """Like `similarity`, with each word weighted by its rarity."""
        if not (shared := one & other):
            return 0.0
        return self._weight(shared) / sqrt(self._weight(one) * self._weight(other))
