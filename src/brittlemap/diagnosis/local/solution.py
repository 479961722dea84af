"""A solution as a graph: each statement's results, and where each of their numbers comes from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, starmap
from math import nan

from brittlemap.diagnosis.checked import Slip
from brittlemap.diagnosis.local import givens
from brittlemap.diagnosis.local.algebra import Equation
from brittlemap.diagnosis.local.equalities import Line, Side, calculated
from brittlemap.diagnosis.local.expressions import LARGEST, OPERATIONS, Tree, leaves, show, written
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
    symbolic: bool = False


class Reader:
    """Reads statements in order, and remembers the numbers and equations so far."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.known = question.given | keys(question.facts)
        self.results: dict[float, Result] = {}
        self.recent = list(question.numbers)
        self.solved: dict[str, float] = {}
        self.last: Result | None = None
        self.last_words: frozenset[str] = frozenset()

    def read(self, line: Line, false: Slip | None) -> Statement:
        tokens, text = line.tokens, line.text
        words, numbers = givens.content_words(tokens), givens.mentioned(tokens)
        statement = Statement(line.step, text, words, numbers, false=false)
        statement.repeats = [
            self.results[k] for k in map(key, statement.numbers) if k in self.results
        ]
        if not any(token.kind == NUMBER for token in tokens) and "=" not in text:
            statement.symbolic = bool(re.search(r"\b[b-z]\b(?<!'s)(?<!'t)", text))
            return statement
        self.known |= keys(givens.common_knowledge(text))
        found = line.chains
        pairs = [pair for chain in found for pair in calculated(chain) if all(map(_is_plain, pair))]
        coming = keys(float(side.value) for pair in pairs for side in pair if side.value)
        for chain in found:
            self._read_algebra(chain, statement)
        for side, stated in pairs:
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
        return tree[0], self._link(tree[1], result), self._link(tree[2], result)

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
        """An equation in one unknown arrives at its root."""
        statement.symbolic |= any(side.unknowns and side.tree is not BLANK for side in chain)
        for equation in starmap(Equation, pairwise(chain)):
            is_parsed = BLANK.text not in equation.unknowns
            is_linear = not any(token.text == "^" for token in equation.tokens)
            if len(equation.unknowns) == 1 and is_linear and is_parsed and equation.roots:
                ((name, value),) = equation.roots[0].items()
                value = round(value.real, 9)
                if self.solved.get(name) != value:
                    self.solved[name], solved = value, f"{name} = {show(value)}"
                    gives = solved if str(equation) == solved else f"{equation} (so {solved})"
                    self._keep(Result(value, None, gives), statement)


def _is_plain(side: Side) -> bool:
    """Whether it is the arithmetic of a word problem."""
    is_basic = all(t.kind == NUMBER or t.text in "+-*/^()]of" for t in side.tokens)
    return is_basic and side.value is not None and abs(side.value) < LARGEST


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
