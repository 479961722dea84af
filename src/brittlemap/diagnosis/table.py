"""An analyst's diagnoses of a table of traces."""

from dataclasses import asdict, fields

import pandas as pd

from brittlemap.core.cases import Analyst, Diagnosis
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.endpoint import Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import cases_of, checked
from brittlemap.diagnosis.local.analyst import local_analyst
from brittlemap.diagnosis.scoring import accuracy_note
from brittlemap.diagnosis.words import worded

_TYPES = {"step": "Int64", "category": str, "explanation": str, "confidence": float, "basis": str}


def diagnose(traces: pd.DataFrame, analyst: Served | Analyst | None = None) -> pd.DataFrame:
    """The first wrong step of each reasoning failure, with its category and an explanation.

    The analyst is the local one, a served model, or a function from cases to diagnoses. `step`
    counts from 0, and is empty if the analyst abstains. `basis` is "checked" if the step states a
    false equality, "estimated" if the local analyst only ranked it first, with the probability
    `confidence`, and "analyst" for any other. `attrs["accuracy"]` says how often it is right.
    """
    traces = checked(traces, "question", "steps", "status")
    wrong = traces[traces["status"] == "wrong"].reset_index(drop=True)
    if "cause" in wrong:
        is_reasoning = wrong["cause"].fillna(Cause.REASONING) == Cause.REASONING
        wrong = wrong[is_reasoning].reset_index(drop=True)
    cases = cases_of(wrong)
    with_reference = float((wrong["reference"] != "").mean()) if cases else 1.0
    if analyst is None:
        analyst, accuracy = local_analyst, accuracy_note(None, with_reference)
    elif callable(analyst):
        accuracy = worded("unmeasured", endpoint=None)
    else:
        from brittlemap.llm.analyst import llm_analyst

        endpoint = as_endpoint(analyst)
        analyst, accuracy = llm_analyst(endpoint), accuracy_note(endpoint, with_reference)

    found = [asdict(diagnosis) for diagnosis in analyst(cases)] if cases else []
    if len(found) != len(cases):
        raise BrittlemapError(f"The analyst gave {len(found)} diagnoses for {len(cases)} cases.")
    columns = [field.name for field in fields(Diagnosis)]
    table = wrong[KEY].join(pd.DataFrame(found, columns=columns).astype(_TYPES))
    table.loc[table["step"].isna(), "basis"] = ""
    table.attrs = {"accuracy": accuracy}
    return table
