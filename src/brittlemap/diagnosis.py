"""What an analyst is given and what it returns, whether it is local or a language model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

REASONING = "Reasoning Error"
CALCULATION = "Calculation Error"
MISINTERPRETATION = "Misinterpretation Error"
INVENTION = "Factual Invention"
UNCATEGORIZED = "Uncategorized by Analyst"
CATEGORIES = (REASONING, CALCULATION, MISINTERPRETATION, INVENTION, UNCATEGORIZED)


@dataclass(frozen=True)
class Case:
    """A solution known to be wrong. Text that is not known is empty."""

    question: str
    steps: Sequence[str]
    answer: str = ""
    gold: str = ""
    reference: str = ""


@dataclass(frozen=True)
class Diagnosis:
    """The first wrong step, counted from 0, or None when the analyst abstains."""

    step: int | None
    category: str
    explanation: str
    confidence: float | None = None


Analyst = Callable[[Sequence[Case]], list[Diagnosis]]


def diagnose_traces(traces: pd.DataFrame, analyst: Analyst) -> pd.DataFrame:
    """A row for each trace whose status is `wrong`. Other failures are not reasoning errors."""
    import pandas as pd

    wrong = traces[traces["status"] == "wrong"]
    cases = [
        Case(row.question, list(row.steps), row.answer, row.gold, row.reference)
        for row in wrong.itertuples()
    ]
    found = pd.DataFrame(
        [asdict(diagnosis) for diagnosis in analyst(cases)] if cases else [],
        columns=[field.name for field in fields(Diagnosis)],
    ).astype({"step": "Int64", "category": str, "explanation": str, "confidence": float})
    return pd.concat([wrong[["model", "trace_id"]].reset_index(drop=True), found], axis=1)
