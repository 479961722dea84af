"""Modes of notation: the symbols, kinds of number and shapes of calculation in a sentence.

They catch the operations that no word gives away. Nothing here names a skill: every shape that
the sentences hold often enough becomes a mode. Its cue is a key of `SHAPES` and what fills its
gaps, such as "with × decimal", and its label reads that aloud.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, combinations, groupby, pairwise
from typing import Self

import numpy as np
from scipy import sparse

from brittlemap.core.matrices import incidence
from brittlemap.modes.corpus import Corpus
from brittlemap.text.words import Tokens

OPERATORS = {"+": "adding", "−": "subtracting", "×": "multiplying", "÷": "dividing"}
SPOKEN = OPERATORS | {
    "≈": "approximating",
    "…": "skipping terms with “…”",
    "^": "powers",
    "√": "square roots",
    "π": "pi",
    "°": "degrees",
    "|": "absolute values",
    "±": "plus or minus",
    "<": "inequalities",
    "percentage": "a percentage",
    "clock": "a clock time",
    "ratio": "a number over another (a/b)",
    "fraction": "a fraction",
    "decimal": "a decimal",
    "small": "a decimal below 1",
    "large": "a number over 999",
    "unknown": "an unknown",
}
SHAPES = {  # simplest first. A gap is filled with a spoken word, or by its name with a sign.
    "does": "{0}",
    "uses": "using {0}",
    "has": "working with {0}",
    "part": "dividing, or taking a fraction",
    "brackets": "calculating with brackets",
    "equation": "writing an equation with an unknown",
    "multiple": "taking a multiple of an unknown (2x)",
    "value": "giving the value of an unknown (x = a)",
    "negative": "getting a negative result",
    "result": "getting {0} as the result",
    "chain": "chaining equalities (a = b = c)",
    "twice": "{0} repeatedly (a {signs[0]} b {signs[0]} c)",
    "run": "{0} four or more terms",
    "mixed": "mixing operations in one expression",
    "several": "doing several operations in one expression",
    "many": "doing three or more operations in one expression",
    "both": "{0} and {1} in one expression",
    "then": "{0} then {1} (a {signs[0]} b {signs[1]} c)",
    "by": "{0} by {1}",
    "factor": "multiplying or dividing by {0}",
    "with": "{0} with {1}",
}
_SYMBOLS = (
    {sign: f"does {sign}" for sign in "+−×÷≈…"}
    | {sign: f"uses {sign}" for sign in "^√π°|±"}
    | dict.fromkeys("<>≤≥≠", "uses <")
    | {"%": "has percentage"}
)
CONSTANT_SHARE, CONSTANT_PROBLEMS = 0.3, 0.01

Operand = tuple[str, ...]  # what can be said of it, such as ("decimal", "money") or ("60",)
Item = str | Operand
UNKNOWN, FRACTION = ("unknown",), ("fraction",)


@dataclass(frozen=True)
class Notation:
    constants: list[str]  # the numbers that count by their value
    cues: list[str]

    @classmethod
    def fit(cls, corpus: Corpus) -> Self:
        """Every cue that the sentences hold, simplest first."""
        constants, order = _constants(corpus), list(SHAPES)
        cues = set().union(*_read(corpus.tokens, constants)[0])
        return cls(constants, sorted(cues, key=lambda cue: (order.index(cue.split()[0]), cue)))

    def transform(self, corpus: Corpus) -> sparse.csr_array:
        """Sentences by cues."""
        found, shape_of = _read(corpus.tokens, self.constants)
        column = {cue: at for at, cue in enumerate(self.cues)}
        pairs = [
            (row, column[cue]) for row, cues in enumerate(found) for cue in cues & column.keys()
        ]
        rows, columns = np.reshape(pairs, (-1, 2)).T
        return incidence(rows, columns, (len(found), len(self.cues)))[shape_of]

    def labels(self) -> list[str]:
        return [
            SHAPES[shape].format(*(SPOKEN.get(sign, sign) for sign in signs), signs=signs)
            for shape, *signs in map(str.split, self.cues)
        ]


def _read(tokens: Tokens, constants: list[str]) -> tuple[list[set[str]], list[int]]:
    """The cues of each distinct run of symbols and operands, and which run each sentence has."""
    items = np.empty(len(tokens.vocabulary), dtype=object)
    for i, (token, kind) in enumerate(zip(tokens.vocabulary, tokens.kinds, strict=True)):
        if kind == "number":
            items[i] = _forms(token) + ((_value(token),) if _value(token) in constants else ())
        else:
            items[i] = UNKNOWN if kind == "unknown" else token
    # Words are left out, so "3 boxes × 4 pens" reads as "3 × 4". Many sentences then coincide.
    shapes: dict[tuple[Item, ...], int] = defaultdict(lambda: len(shapes))
    shape_of = [shapes[tuple(kept)] for kept in tokens.select(items, _is_notation(tokens))]
    return [set().union(*map(_cues, _calculations(shape))) for shape in shapes], shape_of


def _is_notation(tokens: Tokens) -> np.ndarray:
    return np.isin(tokens.kinds, ["number", "symbol", "unknown"])[tokens.ids]


def _forms(number: str) -> Operand:
    """The ways in which a written number is more than a plain small integer."""
    digits = re.sub(r"[^\d./]", "", number)
    top, slash, bottom = digits.partition("/")
    whole, _, decimals = top.partition(".")
    found = {
        "money": number[0] in "$€£",
        "percentage": number.endswith("%"),
        "clock": ":" in number,
        "ratio": bool(slash),
        "fraction": bool(slash) and (len(top), top) < (len(bottom), bottom),
        "decimal": bool(decimals),
        "small": bool(decimals) and not whole.strip("0"),
        "large": len(whole) > 3 and ":" not in number,
    }
    return tuple(form for form, holds in found.items() if holds)


def _value(number: str) -> str:
    """Of 12/4, the divisor."""
    return number.rpartition("/")[2]


def _constants(corpus: Corpus) -> list[str]:
    """Numbers of the method, like the 60 in "× 60": where they multiply or divide, they were often
    neither asked nor calculated."""
    tokens, kept = corpus.tokens, _is_notation(corpus.tokens)
    values, value_of = np.unique(list(map(_value, tokens.vocabulary)), return_inverse=True)
    ids, problem = tokens.ids[kept], corpus.problem[tokens.rows()[kept]]
    times, over, equals = ((tokens.vocabulary == sign)[ids] for sign in "×÷=")
    slashed = np.array(["/" in token for token in tokens.vocabulary], dtype=bool)[ids]
    inner = np.diff(tokens.rows()[kept], prepend=-1) == 0  # not the first of its sentence

    def after(signs: np.ndarray) -> np.ndarray:
        return np.roll(signs, 1) & inner

    def before(signs: np.ndarray) -> np.ndarray:
        return np.roll(signs & inner, -1)

    def by_problem(chosen: np.ndarray) -> sparse.csr_array:
        return incidence(problem[chosen], value_of[ids[chosen]], (corpus.n_problems, len(values)))

    factors = by_problem(after(times | over) | before(times) | slashed)
    results = by_problem(after(equals) & ~before(times | over) & ~slashed)
    spelling = incidence(np.arange(len(value_of)), value_of, (len(value_of), len(values)))
    count = factors.sum(axis=0)
    unexplained = count - factors.multiply(corpus.asked @ spelling + results).sum(axis=0)
    often = unexplained >= np.maximum(CONSTANT_SHARE * count, CONSTANT_PROBLEMS * corpus.n_problems)
    return [str(value) for value in values[often] if value.isdigit() and value != "1"]


def _calculations(items: tuple[Item, ...]) -> Iterator[tuple[Item, ...]]:
    """Split at punctuation, and between two operands that nothing joins (but keep "2x")."""
    start = 0
    for end, item in enumerate(items):
        if item in (",", ";", ":"):
            yield items[start:end]
            start = end + 1
        elif end > start and item != UNKNOWN and tuple is type(item) is type(items[end - 1]):
            yield items[start:end]
            start = end
    yield items[start:]


@lru_cache(maxsize=1 << 16)
def _cues(written: tuple[Item, ...]) -> frozenset[str]:
    """Of one calculation."""
    items = list(_divisions(written))
    bare = [item for item in items if item not in ("(", ")")]
    depths = accumulate((item == "(") - (item == ")") for item in items)
    inside = [item for item, depth in zip(items, depths, strict=True) if depth > 0]
    whole = {
        "part": "÷" in items or FRACTION in items,
        "brackets": bool(_operators(inside)),
        "chain": items.count("=") > 1,
        "equation": "=" in items and UNKNOWN in items and bool(_operators(items)),
    }
    cues = [cue for cue, holds in whole.items() if holds]
    cues += [f"has {form}" for item in written for form in _kinds(item)]
    cues += [_SYMBOLS[item] for item in items if isinstance(item, str) and item in _SYMBOLS]
    for _, side in groupby(bare, lambda item: item == "="):
        cues += _chains(_operators(list(side)))
    return frozenset([*cues, *_neighbours(bare)])


def _operators(items: list[Item]) -> list[str]:
    return [str(item) for item in items if item in OPERATORS]


def _kinds(item: Item) -> list[str]:
    """What can be said of an operand, apart from its value."""
    return [form for form in item if not form.isdigit()] if isinstance(item, tuple) else []


def _divisions(items: tuple[Item, ...]) -> Iterator[Item]:
    """Read 12/4, and 3/4 before an equals sign, as a division. Any other 3/4 is a fraction."""
    for item, following in pairwise([*items, ""]):
        if "ratio" not in _kinds(item):
            yield item
        elif "fraction" in item and (following != "=" or len(items) > 3):
            yield FRACTION
        else:
            yield from ((), "÷", tuple(form for form in item if form.isdigit()))


def _neighbours(items: list[Item]) -> Iterator[str]:
    """A sign with what stands next to it."""
    for at, (left, right) in enumerate(pairwise(items)):
        if isinstance(left, tuple) and right == UNKNOWN:
            yield "multiple"
        if left == "=" and right == "−":
            yield "negative"
        if left == "=" and at + 2 == len(items):
            yield from (f"result {form}" for form in _kinds(right))
        if left == UNKNOWN and right == "=" and at + 3 == len(items):
            yield "value"
        for operator, operand in ((left, right), (right, left)):
            if operator in OPERATORS and isinstance(operand, tuple):
                for form in operand:
                    if not form.isdigit():
                        yield f"with {operator} {form}"
                    elif operator == "×" or (operator == "÷" and operand is right):
                        yield from (f"by {operator} {form}", f"factor {form}")


def _chains(operators: list[str]) -> Iterator[str]:
    """What several operators do together in one expression."""
    distinct = sorted(set(operators))
    counts = {"several": len(operators) > 1, "many": len(operators) > 2, "mixed": len(distinct) > 1}
    yield from (cue for cue, holds in counts.items() if holds)
    yield from (f"both {first} {second}" for first, second in combinations(distinct, 2))
    for first, second in pairwise(operators):
        yield f"twice {first}" if first == second else f"then {first} {second}"
    yield from (f"run {operator}" for operator, run in groupby(operators) if len(list(run)) > 2)
