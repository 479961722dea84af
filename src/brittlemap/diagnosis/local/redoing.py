"""A solution's stated calculations, redone exactly with each result carried on to the next."""

from collections.abc import Iterator, Set
from fractions import Fraction

from brittlemap.diagnosis.local.algebra import is_close, test_point
from brittlemap.diagnosis.local.equalities import Chain, Line, Side
from brittlemap.diagnosis.local.expressions import Reading, Value, evaluate
from brittlemap.diagnosis.local.lexer import NUMBER, Token
from brittlemap.diagnosis.local.statements import as_arithmetic


def is_mended(chains: list[Chain], false: Set[Chain], answer: str, gold: str) -> bool:
    """Whether the result that is given as the answer, once redone, is the gold answer."""
    said, wanted = _only_value(answer), _only_value(gold)
    if said is None or wanted is None:
        return False
    carried: dict[str, Value] = {}
    final = None
    for chain in chains:
        for start, end in _calculations(chain.sides):
            stated, before, value = _value(end), _value(start), _value(start, carried)
            if value is None:
                continue
            if chain not in false and before and not 0.5 < abs(stated / before) < 2:
                value *= stated / before  # in another unit
            elif chain not in false and value == before:
                value = stated  # it keeps the solution's own rounding
            if isinstance(token := end.tree, Token):
                as_written = value * 100 if token.percent else value
                other = token.text[1:] if token.value < 0 else f"-{token.text}"
                carried |= {token.text: as_written} | (
                    {other: -as_written} if token.value < 0 else {}
                )
            if _is_given_as(stated, said):
                final = value
    final = _value(said, carried) if final is None else final
    return _is_given_as(final, wanted) and not _is_given_as(_value(said), wanted)


def _value(side: Side, carried: Reading | None = None) -> Value | None:
    return evaluate(side.tree, {**test_point(side.unknowns), **(carried or {})})


def _only_value(text: str) -> Side | None:
    """An answer such as "$1,200", "x = 3/4" or "She sells 18 eggs"."""
    line = Line(0, as_arithmetic(text[:2000]).rpartition("=")[2])
    found = Line(0, f"? = {line.text}").chains
    side = found[0][-1] if found else Side()
    numbers = [token for token in line.tokens if token.kind == NUMBER]
    if _value(side) is None and len(numbers) == 1:
        side = Side(tokens=numbers)
    return side if len(side.numbers) == len(numbers) and _value(side) is not None else None


def _is_given_as(value: Value | None, side: Side) -> bool:
    """Equal, or equal when rounded to the places of a decimal."""
    token = side.tree if isinstance(side.tree, Token) else None
    if token is None or value is None:
        return is_close(value, _value(side))
    slack = token.last_place / 2 if token.places else Fraction(0)
    scales = (1, 100) if token.percent else (1,)
    return any(
        abs(value * scale - token.value) <= slack
        or (isinstance(value, float) and is_close(value, token.value))
        for scale in scales
    )


def _calculations(sides: list[Side]) -> Iterator[tuple[Side, Side]]:
    """The first and last sides of a chain that have values, and the same unknowns."""
    read = [side for side in sides if _value(side) is not None]
    read = [side for side in read if side.unknowns - {"i"} == read[-1].unknowns - {"i"}]
    while read and isinstance(read[0].tree, Token) and len(read) > 1:
        read.pop(0)
    start = 0
    for at in range(1, len(read)):
        left, first = read[at - 1], read[at].tokens[0]
        if read[at].is_calculation and first.value == left.value != read[at].value:
            yield read[start], Side(tokens=[first])  # a running equality, "2 + 3 = 5 * 4 = 20"
            start = at
    if start < len(read) - 1:
        yield read[start], read[-1]
