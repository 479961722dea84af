"""Compare plain formulas by their values at a few points.

This settles most answers at once, where SymPy takes seconds to start or to parse a long polynomial.
They are walked as trees, and never run.
"""

import ast
import cmath
import operator
import re
from fractions import Fraction
from random import Random
from typing import Any

from brittlemap.text.mathematics import rewritten

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_OPERATORS |= {ast.Div: operator.truediv, ast.Pow: operator.pow}
_FUNCTIONS = ("sqrt", "exp", "sin", "cos", "tan", "asin", "acos", "atan")
_CONSTANTS = {"e": cmath.e, "E": cmath.e, "pi": cmath.pi, "i": 1j, "I": 1j}
_GROUP = r" ?\{([^{}]*)\}"
_TYPED = [  # LaTeX as Python, from the innermost braces outwards
    (rf"(?<!\d)(?<!\d )\\[dt]?frac{_GROUP}{_GROUP}", r"((\1)/(\2))"),  # not a mixed number
    (rf"(\^|\\sqrt){_GROUP}", r"\1(\2)"),
    (r"\\(?:cdot|times)\b|×", "*"),
    (r"\\(?:left|right)(?=[()])", ""),
]
_POINTS = 3
_MOST_BITS = 100_000


def sampled_equal(answer: str, gold: str, up_to_constant: bool = False) -> bool | None:
    """None where it takes algebra: floating point can show only that two formulas differ."""
    try:
        given, wanted = _values(answer), _values(gold)
        gaps = [one - other for one, other in zip(given, wanted, strict=True)]
        gaps = [gap - gaps[0] for gap in gaps] if up_to_constant else gaps
        if all(isinstance(gap, Fraction) for gap in gaps):
            return not any(gaps)
        return False if max(map(abs, gaps)) > 1e-6 * max(1, *map(abs, given + wanted)) else None
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        return None


def _values(formula: str) -> list[Any]:
    typed = rewritten(formula[:2001], _TYPED * 4)
    typed = re.sub(r"\\(?=sqrt\(|pi\b)", "", typed).strip()
    if len(formula) > 2000 or re.search(r"[^\w .()*/^+-]|\d[eE]|/ ?\d+ ?[a-zA-Z(]", typed, re.A):
        raise ValueError("not plain, or open to two readings")
    typed = re.sub(r"(?<=[\d)])(?=[a-zA-Z(]| sqrt| pi)", "*", typed.replace("^", "**"))
    tree = ast.parse(typed, mode="eval").body
    return [_value(tree, typed, point) for point in range(_POINTS)]


def _value(node: ast.expr, typed: str, point: int) -> Any:
    match node:
        case ast.Constant(value=int() | float()):
            return Fraction(typed[node.col_offset : node.end_col_offset])
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(id=name) if len(name) == 1:
            return Fraction(Random(f"{name}{point}").getrandbits(40), 2**40)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, typed, point)
        case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _FUNCTIONS:
            return getattr(cmath, name)(_value(argument, typed, point))
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            left, right = _value(node.left, typed, point), _value(node.right, typed, point)
            if isinstance(op, ast.Pow) and isinstance(left, Fraction):
                bits = left.numerator.bit_length() + left.denominator.bit_length()
                if bits * abs(right) > _MOST_BITS:
                    raise OverflowError
            return _OPERATORS[type(op)](left, right)
    raise ValueError("not arithmetic")
