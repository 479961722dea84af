"""What one result would have to be for the later steps, unchanged, to give the correct answer."""

from collections.abc import Iterator
from math import isclose, isfinite

from brittlemap.diagnosis.local.solution import Formula, Result, apply

_MOST_RESULTS = 24  # the work grows as the square of this


def needed_values(path: list[Result], gold: float) -> dict[Result, float]:
    """`path` holds the ancestors of the final result, in order."""
    path = path[-_MOST_RESULTS:]
    needed = {}
    for at, result in enumerate(path):
        start = result.value or 1.0
        now, doubled = _outcome(path[at:], start), _outcome(path[at:], 2 * start)
        if now == doubled:
            continue
        share = (gold - now) / (doubled - now)
        # The answer is nearly always linear in a result, or in its reciprocal.
        for guess in (start * (1 + share), apply("/", start, 1 - share / 2)):
            if isfinite(guess) and isclose(_outcome(path[at:], guess), gold, rel_tol=1e-6):
                needed[result] = guess
                break
    return needed


def is_round(needed: float, result: Result) -> bool:
    """Whether a needed value has no more decimals than the result itself would suggest."""
    return abs(needed - round(needed, 2 if result.value % 1 else 0)) < 1e-6


def _outcome(path: list[Result], first: float) -> float:
    values = {path[0]: first}
    for result in path[1:]:
        if result.formula is not None and any(source in values for source in result.inputs):
            values[result] = value_of(result.formula, values)
    return values.get(path[-1], path[-1].value)


def value_of(formula: Formula, changed: dict[Result, float]) -> float:
    if isinstance(formula, tuple):
        return apply(formula[0], value_of(formula[1], changed), value_of(formula[2], changed))
    return changed.get(formula, formula.value) if isinstance(formula, Result) else formula


def edits(formula: Formula, numbers: list[float], depth: int = 3) -> Iterator[tuple[str, float]]:
    """The values that one small change to a formula gives, each with the kind of change."""
    if not isinstance(formula, tuple):
        yield from (("operand", number) for number in numbers)
        return
    operator, left, right = formula[0], value_of(formula[1], {}), value_of(formula[2], {})
    yield from (("operator", apply(other, left, right)) for other in "+-*/" if other != operator)
    yield from (("operator", apply(other, right, left)) for other in "-/")
    yield from (("dropping", left), ("dropping", right))
    if depth:
        for kind, value in edits(formula[1], numbers, depth - 1):
            yield kind, apply(operator, value, right)
        for kind, value in edits(formula[2], numbers, depth - 1):
            yield kind, apply(operator, left, value)


def one_step_from(value: float, numbers: list[float]) -> list[float]:
    """What one more operation, with one of the numbers, can make of a value."""
    return [apply(operator, value, number) for number in numbers for operator in "+-*/"]
