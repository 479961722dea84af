"""Expressions as trees, evaluated exactly where they are rational. Nothing is ever `eval`ed."""

import cmath
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from brittlemap.diagnosis.local.lexer import (
    BLANK,
    CLOSE,
    FUNCTION,
    NUMBER,
    OPEN,
    OPERATOR,
    UNKNOWN,
    Token,
)

Tree = Token | tuple[Any, ...]  # a leaf, or an operation's name and then its operands
Value = Any  # a Fraction, or else a float or a complex number
# The value of each unknown, of any number that is to be read otherwise, and of these notations.
Reading = Mapping[str, Value]
NOTATION = {"%": Fraction(1, 100), "±": 1, "angle": 1, "log": math.e, "π": math.pi}

LONGEST_SIDE = 400  # tokens; this also bounds the depth of every recursion over a tree
LARGEST = 10**30  # of a number that the analyst follows through a solution
_DEEPEST = 60
_LARGEST_BITS = 4096
_PRECEDENCE = {",": 1, "mod": 2, "≪": 3, "≫": 3, "+": 4, "-": 4, "±": 4, "*": 5, "/": 5, "of": 5}
_PRECEDENCE |= {"^": 7, "!": 8, "°": 8}
_SIGN = 6  # of a sign, and of a product without one where that is read as binding tightly
_ZERO = Token(NUMBER, "")  # what a sign is taken from


def _whole(value: Value, most: float = math.inf) -> int:
    if value != int(value) or abs(value) > most:
        raise ValueError("not a modest whole number")
    return int(value)


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        if abs(exponent) * _bits(base) > 2 * _LARGEST_BITS or base == exponent == 0:
            raise ValueError("too large, or undefined")
        if base < 0 and exponent.denominator % 2 and exponent.denominator > 1:
            return (-1) ** exponent.numerator * (-base) ** exponent  # the real root
    return base**exponent


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


OPERATIONS: dict[str, Callable] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"^": _power, "abs": abs, "min": min, "max": max},
    **{"sqrt": lambda x: x**0.5, "root": lambda x, n: _power(x, 1 / n)},
    **{"floor": math.floor, "ceil": math.ceil, "exp": cmath.exp, "ln": cmath.log, "log": cmath.log},
    **{"arcsin": cmath.asin, "arccos": cmath.acos, "arctan": cmath.atan},
    **{"sin": cmath.sin, "cos": cmath.cos, "tan": cmath.tan, "cot": lambda x: 1 / cmath.tan(x)},
    **{"sec": lambda x: 1 / cmath.cos(x), "csc": lambda x: 1 / cmath.sin(x)},
    "mod": lambda n, modulus: _whole(n) % _whole(modulus),
    "!": lambda n: math.factorial(_whole(n, 400)),
    "binom": lambda n, k: math.comb(_whole(n, 4000), _whole(k)),
    "gcd": lambda a, b, *more: math.gcd(*map(_whole, (a, b, *more))),
    "lcm": lambda a, b, *more: math.lcm(*map(_whole, (a, b, *more[:8]))),
    "≪": lambda n, places: _whole(n) << _whole(places, 1000),
    "≫": lambda n, places: _whole(n) >> _whole(places, 1000),
}
_ANGLED = ("sin", "cos", "tan", "cot", "sec", "csc")


def is_fraction(tokens: list[Token], at: int) -> bool:
    part = tokens[at : at + 3]
    kinds = [token.kind for token in part]
    return kinds == [NUMBER, OPERATOR, NUMBER] and part[1].text == "/" and part[1].tight


def is_mixed(tokens: list[Token], at: int) -> bool:
    whole = tokens[at - 1].kind == NUMBER and not tokens[at - 1].places
    return whole and is_fraction(tokens, at) and tokens[at].value < tokens[at + 2].value


def parse(tokens: list[Token], style: str = "") -> Tree:
    """An expression's tree, or else BLANK.

    The style "flat" goes from left to right, as a pocket calculator does, and "tight" reads
    `1/2x` as `1/(2x)`.
    """
    if len(tokens) == 1 and tokens[0].kind in (NUMBER, UNKNOWN):
        return tokens[0]
    if not tokens or len(tokens) > LONGEST_SIDE:
        return BLANK
    parser = _Parser(tokens, style)
    try:
        tree = parser.expression(_PRECEDENCE[","])
    except (IndexError, ValueError):
        return BLANK
    return tree if parser.at == len(tokens) else BLANK


class _Parser:
    def __init__(self, tokens: list[Token], style: str) -> None:
        self.tokens, self.style, self.at, self.depth = [*tokens, BLANK], style, 0, 0

    def takes(self, text: str) -> bool:
        found = self.tokens[self.at].text == text
        self.at += found
        return found

    def expression(self, floor: int) -> Tree:
        """As much as binds more tightly than `floor`."""
        if (depth := self.depth) > _DEEPEST:
            raise ValueError("nested too deeply")
        self.depth += 1
        tree = self.operand()
        while (token := self.tokens[self.at]) is not BLANK and token.kind != CLOSE:
            is_written = token.kind == OPERATOR
            name = token.text if is_written else "*"
            rank = _PRECEDENCE[name]
            rank = min(rank, 4) if self.style == "flat" else rank
            if self.style == "tight" and not is_written:
                rank = _SIGN
            if rank <= floor:
                break
            self.at += is_written
            if name in "!°":
                tree = (name, tree)
            else:
                tree = (name.replace("of", "*"), tree, self.expression(rank - (rank == 7)))
        self.depth = depth
        return tree

    def operand(self) -> Tree:
        tokens, at = self.tokens, self.at
        token = tokens[at]
        self.at += 1
        if token.text in ("-", "±"):
            tree = self.expression(_SIGN)
            if token.text == "-" and isinstance(tree, Token) and tree.kind == NUMBER:
                return replace(tree, text=f"-{tree.text}", value=-tree.value, amount=-tree.amount)
            return token.text, _ZERO, tree
        if token.kind == OPEN:
            (tree,) = self.bracketed()
            return tree
        if token.kind == FUNCTION:
            return self.applied(token.text)
        if token.kind not in (NUMBER, UNKNOWN):
            raise ValueError("not an operand")
        if token.kind == NUMBER and is_mixed(tokens, at + 1):
            self.at += 3
            return "+", token, ("/", tokens[at + 1], tokens[at + 3])
        divisor = tokens[at - 1].text == "/" and (self.style == "flat" or not tokens[at - 1].tight)
        if divisor and is_fraction(tokens, at):  # 6 / 1/2 is 12
            self.at += 2
            return "/", token, tokens[at + 2]
        return token

    def bracketed(self) -> list[Tree]:
        trees = [self.expression(_PRECEDENCE[","])]
        while self.takes(","):
            trees.append(self.expression(_PRECEDENCE[","]))
        if self.tokens[self.at].kind != CLOSE:
            raise ValueError("an open bracket")
        self.at += 1
        return trees

    def applied(self, name: str) -> Tree:
        """A function of what follows it: `gcd(4, 6)`, `sin^2 3x`, `log_2 8`, `sqrt 2`."""
        name, _, base = name.partition("_")
        power = self.expression(_PRECEDENCE["^"]) if self.takes("^") else None
        if self.takes("("):
            operands = self.bracketed()
        elif is_fraction(self.tokens, self.at) and name != "sqrt":
            operands = [("/", self.tokens[self.at], self.tokens[self.at + 2])]
            self.at += 3
        else:
            operands = [self.expression(_SIGN)]
            while name != "sqrt" and self.tokens[self.at].kind == UNKNOWN:
                operands = [("*", operands[0], self.expression(_SIGN))]
        if base:
            kind = NUMBER if base.isdecimal() else UNKNOWN
            operands.append(Token(kind, base, value=Fraction(base if kind == NUMBER else 0)))
        if power is not None and (evaluate(power) or 0).real <= 0:
            raise ValueError("an inverse function, or an iterated one")
        return (name, *operands) if power is None else ("^", (name, *operands), power)


def evaluate(tree: Tree, reading: Reading = NOTATION) -> Value | None:
    """None if it holds an unknown that has no value, is undefined or grows out of bounds."""
    try:
        value = _value(tree, reading)
        if isinstance(value, Fraction):
            return value
        if not abs(value) < 1e300:
            return None
        return value.real if abs(value.imag) <= 1e-14 * abs(value) else value
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return None


def _value(tree: Tree, reading: Reading) -> Value:
    if isinstance(tree, Token):
        value = reading.get(tree.text, tree.value) if tree.kind == NUMBER else reading[tree.text]
        return value * reading["%"] if tree.percent else value
    name, first = tree[0], _value(tree[1], reading)
    others = [_value(other, reading) for other in tree[2:]]
    if name == "°":
        return first
    if name == "/" and reading.get("//"):
        return Fraction(first // others[0])
    if name == "±":
        return first + reading["±"] * others[0]
    if name in _ANGLED:
        first *= reading["angle"]
    value = OPERATIONS[name](first, *(others or [reading["log"]] * (name == "log")))
    if name.startswith("arc"):
        return value / reading["angle"]
    if isinstance(value, Fraction) and _bits(value) > _LARGEST_BITS:
        raise OverflowError
    return Fraction(value) if isinstance(value, int) else value


def leaves(tree: Tree) -> Iterator[Token]:
    waiting = [tree]
    while waiting:
        if not isinstance(part := waiting.pop(), Token):
            waiting += part[:0:-1]
        elif part is not _ZERO:
            yield part


def written(tree: Tree, floor: int = 0) -> str:
    """A tree as text, with only the brackets that it needs."""
    if isinstance(tree, Token):
        text = tree.text + "%" * tree.percent
        return f"({text})" if tree.value < 0 and floor > _PRECEDENCE["^"] else text
    name, left, *others = tree
    if name not in _PRECEDENCE:
        return f"{name}({', '.join(map(written, tree[1:]))})"
    rank = _PRECEDENCE[name]
    text = written(left, rank + (name == "^"))
    if others:
        right = written(others[0], rank + (name not in "+*"))
        is_coefficient = name == "*" and right[0].isalpha() and text.lstrip("-").isdigit()
        is_tight = name == "^" or left is _ZERO
        text += right if is_coefficient else f"{name}{right}" if is_tight else f" {name} {right}"
    else:
        text += name
    return f"({text})" if rank < floor else text


def show(value: Value, places: int = 4) -> str:
    """A number for an explanation: exact if it is short, else to some decimal places."""
    if isinstance(value, complex):
        return f"{show(value.real, places)} {'+-'[value.imag < 0]} {show(abs(value.imag), places)}i"
    if value == int(value) and abs(value) < 10 ** (60 if isinstance(value, Fraction) else 15):
        return str(int(value))
    exact = Fraction(value)
    number = Decimal(exact.numerator) / exact.denominator
    if 0.001 < abs(value) < 1e15:
        return f"{number:.{places + 2 * (abs(value) < 0.01)}f}".rstrip("0").rstrip(".")
    return f"{number:.6g}"
