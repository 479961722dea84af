"""Arithmetic expressions as trees, evaluated exactly. Nothing is ever `eval`ed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from operator import add, mul, sub, truediv

from brittlemap.diagnosis.local.lexer import BLANK, CLOSE, NUMBER, OPEN, OPERATOR, UNKNOWN, Token

Tree = Token | tuple[str, "Tree", "Tree"]

LONGEST_SIDE = 120  # tokens; this also bounds the depth of every recursion over a tree
OPERATIONS: dict[str, Callable] = {"+": add, "-": sub, "*": mul, "/": truediv, "^": pow}
_LARGEST_BITS = 256
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "of": 2, "^": 5}


def is_fraction(tokens: list[Token], at: int) -> bool:
    part = tokens[at : at + 3]
    kinds = [token.kind for token in part]
    return kinds == [NUMBER, OPERATOR, NUMBER] and part[1].text == "/" and part[1].tight


def is_mixed(tokens: list[Token], at: int) -> bool:
    whole = tokens[at - 1].kind == NUMBER and not tokens[at - 1].places
    return whole and is_fraction(tokens, at) and tokens[at].value < tokens[at + 2].value


def parse(tokens: list[Token], left_to_right: bool = False) -> Tree:
    """An expression's tree, or else BLANK. `left_to_right` is how a pocket calculator reads."""
    if not tokens or len(tokens) > LONGEST_SIDE:
        return BLANK
    excess = sum((token.kind == OPEN) - (token.kind == CLOSE) for token in tokens)
    while excess > 0 and tokens[0].kind == OPEN:
        tokens, excess = tokens[1:], excess - 1
    try:
        tree, end = _expression(tokens, 0, 0, left_to_right)
    except (IndexError, ValueError):
        return BLANK
    return tree if end == len(tokens) else BLANK


def _expression(tokens: list[Token], at: int, floor: int, flat: bool) -> tuple[Tree, int]:
    tree, at = _operand(tokens, at, flat)
    while at < len(tokens) and tokens[at].kind != CLOSE:
        written = tokens[at].kind == OPERATOR
        operator = tokens[at].text if written else "*"
        rank = 1 if flat else _PRECEDENCE[operator]
        if rank <= floor:
            break
        right, at = _expression(tokens, at + written, rank - (operator == "^" and not flat), flat)
        tree = ("*" if operator == "of" else operator, tree, right)
    return tree, at


def _operand(tokens: list[Token], at: int, flat: bool) -> tuple[Tree, int]:
    token = tokens[at]
    if token.text == "-":
        tree, at = _expression(tokens, at + 1, 4, flat)
        if isinstance(tree, Token) and tree.kind == NUMBER:
            return replace(tree, text=f"-{tree.text}", value=-tree.value, amount=-tree.amount), at
        return ("-", Token(NUMBER, "0"), tree), at
    if token.kind == OPEN:
        tree, at = _expression(tokens, at + 1, 0, flat)
        if tokens[at].kind != CLOSE:
            raise ValueError("an open bracket")
        return tree, at + 1
    if token.kind not in (NUMBER, UNKNOWN):
        raise ValueError("not an operand")
    if token.kind == NUMBER and is_mixed(tokens, at + 1):
        return ("+", token, ("/", tokens[at + 1], tokens[at + 3])), at + 4
    divisor = at > 0 and tokens[at - 1].text == "/" and (flat or not tokens[at - 1].tight)
    if divisor and is_fraction(tokens, at):  # 6 / 1/2 is 12
        return ("/", token, tokens[at + 2]), at + 3
    return token, at + 1


def evaluate(tree: Tree, percents: bool = True) -> Fraction | None:
    """The exact value. None if it holds an unknown, divides by zero or grows out of bounds."""
    if isinstance(tree, Token):
        if tree.kind != NUMBER:
            return None
        return tree.value / 100 if tree.percent and percents else tree.value
    operator, left, right = tree[0], evaluate(tree[1], percents), evaluate(tree[2], percents)
    if left is None or right is None or (operator == "/" and not right):
        return None
    if operator == "^" and (right.denominator != 1 or abs(right) > 64 or (not left and right <= 0)):
        return None
    value = OPERATIONS[operator](left, right)
    bits = max(value.numerator.bit_length(), value.denominator.bit_length())
    return value if bits <= _LARGEST_BITS else None


def leaves(tree: Tree) -> Iterator[Token]:
    if isinstance(tree, Token):
        yield tree
    else:
        yield from leaves(tree[1])
        yield from leaves(tree[2])


def written(tree: Tree, floor: int = 0) -> str:
    """A tree as text, with only the brackets that it needs."""
    if isinstance(tree, Token):
        text = tree.text + "%" * tree.percent
        return f"({text})" if tree.value < 0 and floor > _PRECEDENCE["^"] else text
    operator, left, right = tree
    rank = _PRECEDENCE[operator]
    power, ordered = operator == "^", operator in "-/"
    text = f"{written(left, rank + power)} {operator} {written(right, rank + ordered)}"
    return f"({text})" if rank < floor else text


def show(value: Fraction | float) -> str:
    """A number for an explanation: exact if it is short, else to four decimal places."""
    if value == int(value):
        return str(int(value))
    number = float(value)
    return f"{number:.4f}".rstrip("0").rstrip(".") if 0.01 < abs(number) < 1e11 else f"{number:.6g}"
