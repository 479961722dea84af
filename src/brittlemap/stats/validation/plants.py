"""Weak operations to plant: a pattern over a trace's raw sentences says which problems have one.

These are only measured. The modes were developed with other plants, on other models' traces.
"""

from typing import NamedTuple

import numpy as np

SUCCESS, WEAKENED = 0.85, 0.4
COVERAGE = (0.03, 0.30)
WORDS, STRUCTURE = "named by words", "given away by no word"

_N = r"\$?\d[\d,]*(?:\.\d+)?"
_Q = rf"{_N}(?: [a-z]+){{0,2}}"  # a number, perhaps with its unit
_X = r" ?[*×] ?| x "


class Plant(NamedTuple):
    name: str
    family: str
    pattern: str


def planted_failures(weak: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.random(len(weak)) >= SUCCESS * np.where(weak, WEAKENED, 1)


REPORTED = (
    Plant("taking a percentage", WORDS, r"\d ?%|\bpercent"),
    Plant("converting units of time", WORDS, r"\bhours?\b.*\bminutes?\b|\bminutes?\b.*\bhours?\b"),
    Plant("solving for an unknown", WORDS, r"\bsolv|\bequations?\b"),
    Plant("halving", WORDS, r"\bhal(f|ve)"),
    Plant("applying a rate", WORDS, r"\bper (hour|day|week|month|year|minute|second)"),
    Plant("comparing amounts", WORDS, r"\b(more|less|fewer) than\b"),
    Plant("scaling by a factor", WORDS, r"\btimes (as|more|the)\b"),
    Plant("relating distance and speed", WORDS, r"\b(speed|distance|mph)\b"),
    Plant("subtracting, by name", WORDS, r"\bsubtract|\bminus\b|\bdifference\b"),
    Plant("dividing", STRUCTURE, rf"{_Q} ?[/÷] ?{_Q} ?="),
    Plant("taking a fraction", STRUCTURE, r"\b[1-9]/([2-9]|1\d)\b(?! ?=)"),
    Plant("multiplying by a decimal", STRUCTURE, rf"\d\.\d+(?:{_X})|(?:{_X})\$?\d*\.\d"),
    Plant("multiplying three factors", STRUCTURE, rf"{_Q}(?:{_X}){_Q}(?:{_X}){_N}"),
    Plant("subtracting twice over", STRUCTURE, rf"{_Q} ?- ?{_Q} ?- ?{_N}"),
    Plant("working in brackets", STRUCTURE, r"\([^()]*\d ?[-+*/] ?\$?\d[^()]*\)"),
    Plant("chaining equalities", STRUCTURE, r"=[^=a-z,]*\d[^=a-z,]*="),
    Plant("manipulating a variable", STRUCTURE, r"\b\d+[a-z]\b ?[-+=]|\b[b-z] ?[-+=] ?\d"),
    Plant("multiplying money", STRUCTURE, rf"\$[\d,.]+(?:{_X})\d|\d(?: [a-z]+)?(?:{_X})\$"),
)
