"""A solution as a graph: each statement's results, and where each of their numbers comes from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import nan

from brittlemap.diagnosis.checked import Slip
from brittlemap.diagnosis.local import givens, linear
from brittlemap.diagnosis.local.equalities import Line, Side
from brittlemap.diagnosis.local.expressions import OPERATIONS, Tree, evaluate, leaves, show, written
from brittlemap.diagnosis.local.givens import Question, key, keys
from brittlemap.diagnosis.local.lexer import BLANK, NUMBER, Token

_RECENT = 14  # how many numbers an unshown calculation may draw on


@dataclass(eq=False, slots=True)
class Result:
    """A number that a statement arrives at. Its formula holds the earlier results that it uses."""

    value: float
    formula: Formula | None  # None when the number comes from nowhere, or from algebra
    text: str
    shown: bool = True  # the calculation is written out
    forms: set[float] = field(default_factory=set)  # keys: as stated, unrounded, as a percentage
    inputs: list[Result] = field(default_factory=list)
    operands: list[float] = field(default_factory=list)
    error: float = 0.0  # how far the stated value is from the true one

    @property
    def exact(self) -> float:
        return self.value - self.error


Formula = float | Result | tuple[str, "Formula", "Formula"]


@dataclass(slots=True)
class Statement:
    step: int
    text: str
    words: frozenset[str]
    numbers: list[float]
    results: list[Result] = field(default_factory=list)
    repeats: list[Result] = field(default_factory=list)  # earlier results that it mentions
    false: Slip | None = None
    unsourced: list[float] = field(default_factory=list)
    equations: set[str] = field(default_factory=set)  # how they stand to the earlier ones
    symbolic: bool = False


class Reader:
    """Reads statements in order, and remembers the numbers and equations so far."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.known = question.given | keys(question.facts)
        self.results: dict[float, Result] = {}
        self.recent = list(question.numbers)
        self.system = linear.System()
        self.last: Result | None = None
        self.last_words: frozenset[str] = frozenset()

    def read(self, line: Line, false: Slip | None) -> Statement:
        tokens, text = line.tokens, line.text
        statement = Statement(
            line.step, text, givens.content_words(tokens), givens.mentioned(tokens)
        )
        statement.false = false
        statement.repeats = [
            self.results[k] for k in map(key, statement.numbers) if k in self.results
        ]
        if not any(token.kind == NUMBER for token in tokens) and "=" not in text:
            statement.symbolic = bool(re.search(r"\b[b-z]\b(?<!'s)(?<!'t)", text))
            return statement
        self.known |= keys(givens.common_knowledge(text))
        found = line.chains
        calculated = [
            pair
            for chain in found
            for pair in _calculated(chain)
            if all(linear.is_modest(side.value) for side in pair)
        ]
        coming = keys(
            float(value)
            for side, stated in calculated
            for value in (side.value, stated.value)
            if value
        )
        for chain in found:
            self._read_algebra(chain, statement)
        for side, stated in calculated:
            self._read_calculation(side, stated, statement)
        for chain in found:  # the working between a calculation and its result is not new
            self.known |= keys(t.amount for side in chain[1:-1] for t in side.tokens)
        for token in tokens:
            if token.kind == NUMBER and not keys([token.amount, -token.amount]) & coming:
                self._find_source(token, statement)
        self.known |= keys(givens.other_forms(tokens))
        return statement

    def _keep(self, result: Result, statement: Statement) -> None:
        result.forms.add(key(result.value))
        statement.results.append(result)
        self.results |= dict.fromkeys(result.forms, result)
        self.known |= result.forms
        self.known.add(key(-result.value))
        self.recent.append(result.value)
        self.last, self.last_words = result, statement.words

    def _read_calculation(self, side: Side, stated: Side, statement: Statement) -> None:
        assert side.value is not None and stated.value is not None
        for token in leaves(side.tree):
            self._find_source(token, statement)
        value = float(stated.value)
        said = written(stated.tree) if isinstance(stated.tree, Token) else show(value)
        result = Result(value, None, f"{written(side.tree)} = {said}")
        result.formula = self._link(side.tree, result)
        result.error = value - float(side.value)
        if not statement.false and (abs(result.error) < 0.1 or abs(result.error) >= 1):
            result.forms.add(key(result.exact))
        if stated.tokens[0].percent:
            result.forms.add(key(value * 100))
        is_last_again = self.last and self.last.text == result.text
        if not (is_last_again and statement.words <= self.last_words):
            self._keep(result, statement)

    def _link(self, tree: Tree, result: Result) -> Formula:
        if isinstance(tree, Token):
            return self._operand(tree.amount, result)
        if tree[0] in linear.ARITHMETIC:
            return tree[0], self._link(tree[1], result), self._link(tree[2], result)
        self._link(tree[1], result)  # any other function is taken at its value
        value = evaluate(tree)
        return float(value) if linear.is_modest(value) else nan

    def _operand(self, value: float, result: Result) -> Formula:
        result.operands.append(value)
        source = self.results.get(key(value))
        if source is None or abs(source.value - value) > 0.01 + abs(value) / 100:
            return value
        result.inputs.append(source)
        return source

    def _find_source(self, token: Token, statement: Statement) -> None:
        """A new number is the result of a calculation that is not shown, or has no source."""
        value = token.amount
        if key(value) in self.known or key(float(token.value)) in self.known or value < 0:
            return
        result = Result(value, None, written(token), shown=False)
        if token.percent:
            result.forms.add(key(float(token.value)))
        nearby = [number for number in statement.numbers[:_RECENT] if key(number) in self.known]
        pool = nearby + self.recent[: -_RECENT - 1 : -1] + self.question.forms[:_RECENT]
        if found := next(derivations(value, pool), None):
            operator, left, right = found
            result.formula = operator, self._operand(left, result), self._operand(right, result)
        elif near := [v for v in self.recent[-3:] if v != int(v) and abs(v - value) < 1]:
            result.formula = self._operand(near[-1], result)  # rounded
        elif not statement.symbolic:
            statement.unsourced.append(value)
        if not statement.symbolic:
            self._keep(result, statement)
        self.known.add(key(value))

    def _read_algebra(self, chain: list[Side], statement: Statement) -> None:
        if all(side.tree is BLANK or side.value is not None for side in chain):
            return
        statement.symbolic = True
        for left, right in pairwise(chain):
            forms = linear.linear(left.tree), linear.linear(right.tree)
            if forms[0] is None or forms[1] is None or None not in (left.value, right.value):
                continue
            text = f"{written(left.tree)} = {written(right.tree)}"
            before = self.system.solved()
            verdict = self.system.add(linear.combined(forms[0], forms[1], -1))
            statement.equations.add(verdict)
            for name, value in self.system.solved().items():
                if before.get(name) != value:
                    solved = f"{name} = {show(value)}"
                    gives = text if text == solved else f"{text} (so {solved})"
                    self._keep(Result(float(value), None, gives), statement)


def _calculated(chain: list[Side]) -> Iterator[tuple[Side, Side]]:
    """Each calculation in a chain, and the side that states its result."""
    start = None
    for at, side in enumerate(chain):
        following = chain[at + 1] if at + 1 < len(chain) else None
        if not side.is_calculation or (side.is_share and (side.units or not following)):
            continue
        start = start or side
        if following and following.value is not None:
            if following.is_calculation and not following.is_share:
                if following.tokens[0].value == side.value != following.value:
                    yield start, side  # a running equality
                    start = None
                continue
            yield start, following
        else:
            yield start, side
        start = None


def ancestors(results: Iterable[Result]) -> set[Result]:
    """Some results, and all those that they depend on."""
    found = fresh = set(results)
    while fresh := {source for result in fresh for source in result.inputs} - found:
        found |= fresh
    return found


def derivations(value: float, pool: list[float]) -> Iterator[tuple[str, float, float]]:
    """The ways to get a value from two of the numbers, by one operation."""
    by_key = {key(number): number for number in pool}
    for left in by_key.values():
        wanted = [("+", value - left), ("-", left - value)]
        wanted += [("*", value / left), ("/", left / value)] if left and value else []
        for operator, right in wanted:
            found = by_key.get(key(right))
            if found and key(apply(operator, left, found)) == key(value):
                yield operator, left, found


def apply(operator: str, left: float, right: float) -> float:
    """Arithmetic that gives NaN in place of an error."""
    is_modest = 1e-4 < left < 1e4 and abs(right) <= 12
    if (operator == "/" and not right) or (operator == "^" and not is_modest):
        return nan
    return OPERATIONS[operator](left, right)
