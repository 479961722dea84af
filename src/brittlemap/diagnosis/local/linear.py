"""Linear equations, solved as they come, to learn what a solution's unknowns stand for."""

from fractions import Fraction
from typing import TypeGuard

from brittlemap.diagnosis.local.expressions import Tree, Value, evaluate
from brittlemap.diagnosis.local.lexer import UNKNOWN, Token

# The coefficient of each unknown, with the constant under "". As an equation, it equals zero.
Linear = dict[str, Fraction]
NEW, FOLLOWS, CONTRADICTS = "new", "follows", "contradicts"
ARITHMETIC = ("+", "-", "*", "/", "^")
LARGEST = 10**30
ZERO = Fraction(0)
_MOST_UNKNOWNS = 8
_ROUNDING = Fraction(1, 2000)  # a relative difference that rounded decimals explain


def is_modest(value: Value | None) -> TypeGuard[Fraction | float]:
    return isinstance(value, Fraction | float) and abs(value) < LARGEST


def linear(tree: Tree) -> Linear | None:
    """None when the expression is not linear."""
    if isinstance(tree, Token) and tree.kind == UNKNOWN:
        return {tree.text: Fraction(1)}
    if isinstance(tree, Token) or tree[0] not in ARITHMETIC[:4]:
        value = evaluate(tree)
        return {"": value} if isinstance(value, Fraction) and is_modest(value) else None
    operator, left, right = tree[0], linear(tree[1]), linear(tree[2])
    if left is None or right is None:
        return None
    if operator in "+-":
        return combined(left, right, 1 if operator == "+" else -1)
    if operator == "*" and not unknowns(left):
        left, right = right, left
    factor = right.get("", ZERO)
    if unknowns(right) or (operator == "/" and not factor):
        return None
    scaled = combined({}, left, factor if operator == "*" else 1 / factor)
    sizes = (max(abs(part.numerator), part.denominator) for part in scaled.values())
    return scaled if max(sizes, default=0) < LARGEST else None


def combined(base: Linear, other: Linear, factor: Fraction | int) -> Linear:
    total = dict(base)
    for name, coefficient in other.items():
        total[name] = total.get(name, 0) + factor * coefficient
    return {name: coefficient for name, coefficient in total.items() if coefficient}


def unknowns(form: Linear) -> list[str]:
    return sorted(name for name in form if name)


class System:
    """The equations so far, in reduced row echelon form."""

    def __init__(self) -> None:
        self.rows: dict[str, Linear] = {}

    def add(self, equation: Linear) -> str:
        """Take in an equation. One that contradicts the others replaces them."""
        rest = equation
        for name, row in self.rows.items():
            if name in rest:
                rest = combined(rest, row, -rest[name])
        scale = max((abs(equation[name]) for name in unknowns(equation)), default=ZERO)
        names = [name for name in unknowns(rest) if abs(rest[name]) > scale * _ROUNDING]
        if not names:
            rounding = max(scale, abs(equation.get("", ZERO))) * _ROUNDING
            if abs(rest.get("", ZERO)) <= rounding or self._is_rounded(equation, rest):
                return FOLLOWS
            self.rows = {}
            if scale:  # with no rows left it is new, so this goes no deeper
                self.add(equation)
            return CONTRADICTS
        if len(self.rows) < _MOST_UNKNOWNS and len(names) <= _MOST_UNKNOWNS:
            row = combined({}, rest, 1 / rest[names[0]])
            for name, old in self.rows.items():
                self.rows[name] = combined(old, row, -old.get(names[0], ZERO))
            self.rows[names[0]] = row
        return NEW

    @staticmethod
    def _is_rounded(equation: Linear, rest: Linear) -> bool:
        names = unknowns(equation)
        return len(names) == 1 and abs(equation[names[0]]) == 1 and abs(rest.get("", ZERO)) < 0.06

    def solved(self) -> dict[str, Fraction]:
        return {
            name: -row.get("", ZERO)
            for name, row in self.rows.items()
            if unknowns(row) == [name] and abs(row.get("", ZERO)) < LARGEST
        }
