"""What a reference solution reaches, by its own route and by any regrouping of its formula."""

import re
from math import isfinite, prod

from brittlemap.diagnosis.local.equalities import read_lines
from brittlemap.diagnosis.local.givens import Question, keys
from brittlemap.diagnosis.local.prose import read_solution
from brittlemap.diagnosis.local.solution import Formula, Result, apply

_MOST_PARTS = 7  # of a sum or product whose subsets are listed
_MOST_TERMS = 12
_MOST_RESULTS = 40
_LONGEST = 10_000  # characters
_ANNOTATION = re.compile(r"<<([^<>=]{1,200})=[^<>]{1,40}>>")


class Reference:
    """A reference solution as read. Its sets of numbers hold their keys."""

    def __init__(self, question: Question, text: str) -> None:
        lines = [_with_working(line) for line in text[:_LONGEST].splitlines()]
        self.statements = read = read_solution(question, read_lines(lines))[0][:_MOST_RESULTS]
        self.results = [result for statement in read for result in statement.results]
        self.reached = {form for result in self.results for form in result.forms}
        self.numbers = self.reached | keys(n for statement in read for n in statement.numbers)
        self.words = frozenset(word for statement in read for word in statement.words)
        regrouping = _Regrouping()
        for result in self.results[:_MOST_RESULTS]:
            regrouping.terms(result)
        self.regrouped = keys(filter(isfinite, regrouping.values))  # the values on other routes


def _with_working(line: str) -> str:
    """GSM8K sometimes gives a calculation only in its calculator annotation."""
    if "=" in _ANNOTATION.sub("", line):
        return line
    return _ANNOTATION.sub(r"; \1 = ", line)


class _Regrouping:
    """Multiplies a formula out to a sum of products, and notes its partial sums and products."""

    def __init__(self) -> None:
        self.values: set[float] = set()
        self.expanded: dict[Result, list[list[float]]] = {}

    def terms(self, formula: Formula) -> list[list[float]]:
        if isinstance(formula, Result):
            if formula not in self.expanded:
                inner = formula.formula
                terms = self.terms(inner) if isinstance(inner, tuple) else [[formula.value]]
                self.expanded[formula] = terms
                self._note(terms)
            return self.expanded[formula]
        if not isinstance(formula, tuple):
            return [[formula]]
        operator, left, right = formula[0], self.terms(formula[1]), self.terms(formula[2])
        value = apply(operator, _total(left), _total(right))
        self.values.add(value)
        if operator in "+-":
            terms = left + [[-term[0], *term[1:]] if operator == "-" else term for term in right]
        elif operator == "*":
            terms = [one + other for one in left for other in right]
        elif operator == "/":
            divisors = right[0] if len(right) == 1 else [_total(right)]
            terms = [term + [apply("/", 1, divisor) for divisor in divisors] for term in left]
        else:
            terms = [[value]]
        small = len(terms) <= _MOST_TERMS and all(len(term) <= _MOST_PARTS for term in terms)
        return terms if small else [[value]]

    def _note(self, terms: list[list[float]]) -> None:
        for term in terms:
            products = [1.0]
            for factor in term:
                products += [abs(product * factor) for product in products]
            self.values.update(products)
            self.values.update(1 / product for product in products if 0 < product < 1)
        self._note_sums([prod(term) for term in terms])
        for common in {abs(factor) for term in terms for factor in term if factor}:
            sharing = [term for term in terms if common in term or -common in term]
            self._note_sums([prod(term) / common for term in sharing])

    def _note_sums(self, parts: list[float]) -> None:
        sums = [0.0]
        for part in parts[:_MOST_PARTS]:
            sums += [total + part for total in sums]
        self.values.update(map(abs, sums))


def _total(terms: list[list[float]]) -> float:
    return sum(map(prod, terms))
