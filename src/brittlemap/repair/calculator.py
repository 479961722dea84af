"""A calculator that a model uses by writing a sum and an equals sign."""

import ast
import operator
import re
from fractions import Fraction

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub}
_OPERATORS |= {ast.Mult: operator.mul, ast.Div: operator.truediv}
# A whole sum of numbers, and not the end of one that has unknowns.
_SUM = re.compile(
    r"(?:^|(?<=[A-Za-z,:.])\s)(?<!\b[xyz] )([\d($][\d$(). */+-]{2,120})=(?=( ?[-\d.]*))"
)


def results(text: str) -> list[tuple[int, str, str]]:
    """For each sum before an equals sign: where its result starts, what the text has there so
    far, and what the calculator writes, to two decimals."""
    found = []
    for asked in _SUM.finditer(text):
        try:
            tree = ast.parse(asked[1].replace("$", "").strip(), mode="eval").body
            value = round(_value(tree), 2)
        except (SyntaxError, LookupError, ZeroDivisionError):
            continue
        if isinstance(tree, ast.BinOp):
            written = value if value.denominator == 1 else float(value)
            found.append((asked.end(), asked[2], f" {written}"))
    return found


def would_change(reply: str) -> bool:
    """If not, greedy decoding gives this same reply with the calculator."""
    return any(written.rstrip(".") != right for _, written, right in results(reply))


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(value=int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(op=ast.USub()):
            return -_value(node.operand)
        case ast.BinOp():
            return _OPERATORS[type(node.op)](_value(node.left), _value(node.right))
    raise LookupError(node)
