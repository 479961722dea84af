"""What an analyst is given and what it returns, whether it is local or a language model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

REASONING = "Reasoning Error"
CALCULATION = "Calculation Error"
MISINTERPRETATION = "Misinterpretation Error"
INVENTION = "Factual Invention"
UNCATEGORIZED = "Uncategorized by Analyst"
CATEGORIES = (REASONING, CALCULATION, MISINTERPRETATION, INVENTION, UNCATEGORIZED)
# How a step is known: by a false equality in it, by the local analyst's ranking, or by another.
CHECKED, ESTIMATED, ANALYST = "checked", "estimated", "analyst"


@dataclass(frozen=True)
class Case:
    """A solution known to be wrong. Text that is not known is empty."""

    question: str
    steps: Sequence[str]
    answer: str = ""
    gold: str = ""
    reference: str = ""
    name: str = ""  # the trace's id, for messages


@dataclass(frozen=True)
class Diagnosis:
    """The first wrong step, counted from 0, or None when the analyst abstains."""

    step: int | None
    category: str
    explanation: str
    confidence: float | None = None
    basis: str = ANALYST


Analyst = Callable[[Sequence[Case]], list[Diagnosis]]
