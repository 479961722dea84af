"""Where errors start: the analyst's first wrong steps, laid over the modes."""

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import incidence
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.intervals import rate_interval
from brittlemap.stats.units import Units

LOCATED = 0.5  # the share of errors that must be located, to say where errors start
FEWEST = 5  # first errors in a mode, for it to have a rate


def first_errors(
    units: Units, sentences: pd.DataFrame, holds: sparse.sparray, diagnoses: pd.DataFrame
) -> pd.DataFrame:
    """For each mode, the hazard: the share of its reached steps that hold the first error.

    Every step of a correct trace is reached, and a wrong trace's steps up to its first error.
    A failed trace with no located error says nothing of where, and is left out. When that is most
    of them, there are no rates.
    """
    first, at = np.full(len(units.traces), np.nan), trace_rows(diagnoses, units.traces)
    first[at[at >= 0]] = diagnoses["step"].astype(float).to_numpy()[at >= 0]
    first[units.failed == 0] = np.nan  # a slip in a right plan

    row = trace_rows(sentences, units.traces)
    ours = np.flatnonzero(row >= 0)
    pairs = np.column_stack([row, sentences["step"]])[ours]
    pairs, step_of = np.unique(pairs, axis=0, return_inverse=True)
    trace, step = pairs.T
    # Steps by modes, with one more column for all steps.
    steps = incidence(step_of.ravel(), ours, (len(pairs), len(sentences))) @ holds
    steps = sparse.hstack([steps, sparse.csr_array(np.ones((len(pairs), 1), bool))], format="csr")

    def count(chosen: np.ndarray) -> sparse.csr_array:
        rows = np.flatnonzero(chosen)
        return units.total @ incidence(trace[rows], rows, (len(first), len(pairs))) @ steps

    events = count(step == first[trace])
    table = pd.DataFrame({"first_errors": events.sum(axis=0).astype(int)})
    if np.isfinite(first).sum() >= LOCATED * max((units.traces["status"] == "wrong").sum(), 1):
        reached = count((units.failed[trace] == 0) | (step <= first[trace]))
        table = table.join(rate_interval(events, reached).add_prefix("first_error_"))
        table["first_error_baseline"] = table["first_error_rate"].iloc[-1]
        table.loc[table["first_errors"] < FEWEST, list(table)[1:]] = np.nan
    return table.iloc[:-1]
