"""Modes of notation: the symbols, kinds of number and shapes of calculation in a sentence.

They catch the operations that no word gives away. Nothing here names a skill: every shape that
the sentences hold often enough becomes a mode, labelled by reading its symbols aloud.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
from scipy import sparse

from brittlemap.core.matrices import incidence
from brittlemap.modes.story import Corpus
from brittlemap.text.words import Tokens

OPERATORS = {"+": "adding", "−": "subtracting", "×": "multiplying", "÷": "dividing"}
SYMBOLS = {
    **OPERATORS,
    **{
        "^": "using powers",
        "√": "using square roots",
        "%": "working with a percentage",
        "≈": "approximating",
        "π": "using pi",
    },
    **{
        "°": "using degrees",
        "|": "using absolute values",
        "±": "using plus or minus",
        "≠": "using inequalities",
    },
    "…": "skipping terms with “…”",
    **dict.fromkeys("<>≤≥", "using inequalities"),
}
UNKNOWN = "an unknown"
RATIO, FRACTION, PERCENTAGE = "a number over another (a/b)", "a fraction", "a percentage"
CONSTANT_SHARE, CONSTANT_PROBLEMS = 0.3, 0.01

Operand = tuple[str, ...]  # what can be said of it, such as ("a decimal", "money")
Item = str | Operand


def forms(number: str) -> Operand:
    """The ways in which a written number is more than a plain small integer."""
    digits = re.sub(r"[^\d./]", "", number)
    top, slash, bottom = digits.partition("/")
    whole, _, decimals = top.partition(".")
    found = {
        "money": number[0] in "$€£",
        PERCENTAGE: number.endswith("%"),
        "a clock time": ":" in number,
        RATIO: bool(slash),
        FRACTION: bool(slash) and (len(top), top) < (len(bottom), bottom),
        "a decimal": bool(decimals),
        "a decimal below 1": bool(decimals) and not whole.strip("0"),
        "a number over 999": len(whole) > 3 and ":" not in number,
    }
    return tuple(form for form, holds in found.items() if holds)


@dataclass(frozen=True)
class Notation:
    constants: list[str]
    cues: list[str]

    def read(self, tokens: Tokens) -> sparse.csr_array:
        """Sentences by cues."""
        return _shapes(tokens, set(self.constants), self.cues)[1][:, : len(self.cues)]


def find_notation(corpus: Corpus) -> tuple[Notation, list[str], sparse.csr_array]:
    """Every cue in the corpus, its label, and a matrix of sentences by cues."""
    constants = _constants(corpus)
    labels, holds = _shapes(corpus.tokens, constants, [])
    return Notation(sorted(constants), labels), labels, holds


def _shapes(
    tokens: Tokens, constants: set[str], first: list[str]
) -> tuple[list[str], sparse.csr_array]:
    """The cues, starting with `first`, and a matrix of sentences by cues."""
    items: dict[Item, int] = defaultdict(lambda: len(items))
    item_of = np.full(len(tokens.vocabulary), -1, dtype=np.int32)
    for i, (token, kind) in enumerate(zip(tokens.vocabulary, tokens.kinds, strict=True)):
        if kind == "number":
            value = _value(token)
            item_of[i] = items[forms(token) + (value,) * (value in constants)]
        elif kind in ("unknown", "symbol"):
            item_of[i] = items[(UNKNOWN,) if kind == "unknown" else token]
    # Words are left out, so "3 boxes × 4 pens" reads as "3 × 4". Many sentences then coincide.
    shapes: dict[tuple[int, ...], int] = defaultdict(lambda: len(shapes))
    shape_of = [shapes[tuple(kept)] for kept in tokens.select(item_of, item_of[tokens.ids] >= 0)]

    item_list = list(items)
    labels: dict[str, int] = defaultdict(lambda: len(labels))
    labels.update({label: at for at, label in enumerate(first)})
    known: dict[tuple[int, ...], list[int]] = {}
    rows, columns = [], []
    for row, shape in enumerate(shapes):
        for part in _calculations(shape, item_list):
            if part not in known:
                known[part] = [
                    labels[cue] for cue in sorted(set(_cues([item_list[i] for i in part])))
                ]
            columns += known[part]
            rows += [row] * len(known[part])
    return list(labels), incidence(rows, columns, (len(shapes), len(labels)))[shape_of]


def _constants(corpus: Corpus) -> set[str]:
    """Numbers of the method, like the 60 in "× 60": where they multiply or divide, they were often
    neither asked nor calculated."""
    tokens = corpus.tokens
    values, value_of = np.unique(
        [_value(token) for token in tokens.vocabulary], return_inverse=True
    )
    kept = np.isin(tokens.kinds, ["number", "symbol", "unknown"])[tokens.ids]
    ids, problem = tokens.ids[kept], corpus.problem[tokens.rows()[kept]]
    times, over, equals = ((tokens.vocabulary == sign)[ids] for sign in "×÷=")
    slashed = np.array(["/" in token for token in tokens.vocabulary], dtype=bool)[ids]

    def by_problem(chosen: np.ndarray) -> sparse.csr_array:
        return incidence(problem[chosen], value_of[ids[chosen]], (corpus.n_problems, len(values)))

    factors = by_problem(np.roll(times | over, 1) | np.roll(times, -1) | slashed)
    results = by_problem(np.roll(equals, 1) & ~np.roll(times | over, -1) & ~slashed)
    spelling = incidence(np.arange(len(value_of)), value_of, (len(value_of), len(values)))
    count = factors.sum(axis=0)
    unexplained = count - factors.multiply(corpus.asked @ spelling + results).sum(axis=0)
    often = unexplained >= np.maximum(CONSTANT_SHARE * count, CONSTANT_PROBLEMS * corpus.n_problems)
    return {str(value) for value in values[often] if value.isdigit() and value != "1"}


def _value(number: str) -> str:
    """Of 12/4, the divisor."""
    return number.rpartition("/")[2]


def _divisions(items: list[Item]) -> Iterator[Item]:
    """Read 12/4, and 3/4 before an equals sign, as a division. Any other 3/4 is a fraction."""
    for item, following in zip(items, [*items[1:], ""], strict=False):
        if isinstance(item, str) or RATIO not in item:
            yield item
        elif FRACTION in item and (following != "=" or len(items) > 3):
            yield (FRACTION,)
        else:
            yield from ((), "÷", tuple(form for form in item if form.isdigit()))


def _calculations(shape: tuple[int, ...], items: list[Item]) -> Iterator[tuple[int, ...]]:
    """Split at punctuation, and between two operands that nothing joins (but keep "2x")."""
    start = 0
    for end, i in enumerate(shape):
        if items[i] in (",", ";", ":"):
            yield shape[start:end]
            start = end + 1
        elif (
            end > start
            and items[i] != (UNKNOWN,)
            and all(isinstance(items[j], tuple) for j in shape[end - 1 : end + 1])
        ):
            yield shape[start:end]
            start = end
    yield shape[start:]


def _cues(items: list[Item]) -> Iterator[str]:
    for item in items:
        for form in item if isinstance(item, tuple) else ():
            if not form.isdigit():
                yield SYMBOLS["%"] if form == PERCENTAGE else f"working with {form}"
    items = list(_divisions(items))
    yield from (SYMBOLS[item] for item in items if isinstance(item, str) and item in SYMBOLS)
    if "÷" in items or (FRACTION,) in items:
        yield "dividing, or taking a fraction"
    operators = [item for item in items if item in OPERATORS]
    depths = accumulate((item == "(") - (item == ")") for item in items)
    if any(depth > 0 and item in OPERATORS for depth, item in zip(depths, items, strict=True)):
        yield "calculating with brackets"
    if items.count("=") > 1:
        yield "chaining equalities (a = b = c)"
    if "=" in items and operators and (UNKNOWN,) in items:
        yield "writing an equation with an unknown"
    bare = [item for item in items if item not in ("(", ")")]
    yield from _neighbours(bare)
    for is_equals, side in groupby(bare, lambda item: item == "="):
        if not is_equals:
            yield from _chains([str(item) for item in side if item in OPERATORS])


def _neighbours(items: list[Item]) -> Iterator[str]:
    """An operator with what stands next to it."""
    for at, (left, right) in enumerate(pairwise(items)):
        if isinstance(left, tuple) and right == (UNKNOWN,):
            yield "taking a multiple of an unknown (2x)"
        if left == "=" and right == "−":
            yield "getting a negative result"
        if left == "=" and isinstance(right, tuple) and at + 2 == len(items):
            results = (form for form in right if not form.isdigit())
            yield from (f"getting {form}{' in the result' * (form == UNKNOWN)}" for form in results)
        if left == (UNKNOWN,) and right == "=" and at + 3 == len(items):
            yield "giving the value of an unknown (x = a)"
        for operator, operand in ((left, right), (right, left)):
            if isinstance(operator, str) and operator in OPERATORS and isinstance(operand, tuple):
                for form in operand:
                    if not form.isdigit():
                        yield f"{OPERATORS[operator]} with {form}"
                    elif operator == "×" or (operator == "÷" and operand is right):
                        yield f"{OPERATORS[operator]} by {form}"
                        yield f"multiplying or dividing by {form}"


def _chains(operators: list[str]) -> Iterator[str]:
    """What several operators do together in one expression."""
    if len(operators) > 1:
        yield "doing several operations in one expression"
    if len(operators) > 2:
        yield "doing three or more operations in one expression"
    distinct = sorted(set(operators))
    if len(distinct) > 1:
        yield "mixing operations in one expression"
    for i, first in enumerate(distinct):
        for second in distinct[i + 1 :]:
            yield f"{OPERATORS[first]} and {OPERATORS[second]} in one expression"
    for first, second in pairwise(operators):
        then = "repeatedly" if first == second else f"then {OPERATORS[second]}"
        yield f"{OPERATORS[first]} {then} (a {first} b {second} c)"
    for operator, run in groupby(operators):
        if len(list(run)) > 2:
            yield f"{OPERATORS[operator]} four or more terms"
