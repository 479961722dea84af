"""An analyst's diagnoses of a table of traces."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from brittlemap.core.cases import Analyst, Case, Diagnosis
from brittlemap.core.columns import KEY, Cause, require
from brittlemap.core.endpoint import Endpoint, Served, as_endpoint
from brittlemap.diagnosis.scoring import accuracy_note

if TYPE_CHECKING:
    import pandas as pd


def diagnose_traces(traces: pd.DataFrame, analyst: Analyst) -> pd.DataFrame:
    """A row for each wrong answer; where there is a `cause`, only if that is reasoning."""
    import pandas as pd

    require(traces, *KEY, "question", "steps", "answer", "gold", "reference", "status")
    wrong = traces[traces["status"] == "wrong"]
    if "cause" in wrong:
        wrong = wrong[wrong["cause"].fillna(Cause.REASONING) == Cause.REASONING]
    cases = [
        Case(row.question, list(row.steps), row.answer, row.gold, row.reference, row.trace_id)
        for row in wrong.itertuples()
    ]
    found = pd.DataFrame(
        [asdict(diagnosis) for diagnosis in analyst(cases)] if cases else [],
        columns=[field.name for field in fields(Diagnosis)],
    ).astype({"step": "Int64", "category": str, "explanation": str, "confidence": float})
    return pd.concat([wrong[KEY].reset_index(drop=True), found], axis=1)


def diagnose(traces: pd.DataFrame, analyst: Served | Analyst | None = None) -> pd.DataFrame:
    """The first wrong step of each reasoning failure, with its category and an explanation.

    The analyst is the local one, a served model, or a function from cases to diagnoses.
    `attrs["accuracy"]` says how often it is right.
    """
    endpoint = None if analyst is None or callable(analyst) else as_endpoint(analyst)
    table = diagnose_traces(traces, analyst if callable(analyst) else _analyst(endpoint))
    references = traces.merge(table[KEY])["reference"] != ""
    note = accuracy_note(endpoint, float(references.mean()) if len(table) else 1.0)
    table.attrs = {
        "accuracy": "The analyst's accuracy is unmeasured." if callable(analyst) else note
    }
    return table


def _analyst(endpoint: Endpoint | None) -> Analyst:
    if endpoint:
        from brittlemap.llm.analyst import llm_analyst

        return llm_analyst(endpoint)
    from brittlemap.diagnosis.local.analyst import local_analyst

    return local_analyst
