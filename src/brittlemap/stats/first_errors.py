"""Where errors start: the analyst's first wrong steps, laid over the modes."""

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.cases import CATEGORIES
from brittlemap.core.matrices import incidence
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.units import clustered_rate
from brittlemap.stats.verdicts import WORSE

SHARES = {category: f"share_{category.split()[0].lower()}" for category in CATEGORIES}
LOCATED = 0.5  # the share of errors that must be located, to say where errors start
STARTS, FOLLOWS, HARD = "goes wrong here", "follows the mistake", "marks hard problems"


def first_errors(
    traces: pd.DataFrame, sentences: pd.DataFrame, holds: sparse.sparray, diagnoses: pd.DataFrame
) -> pd.DataFrame:
    """For each mode: how often its steps hold the first error, among those reached without one.

    Every step of a correct trace is reached, and a wrong trace's steps up to its first error.
    A failed trace with no located error says nothing of where, and is left out. When that is most
    of them, the rates are empty.
    """
    located = diagnoses.dropna(subset="step")
    at = trace_rows(located, traces)
    first, category = np.full(len(traces), np.inf), np.full(len(traces), "", dtype=object)
    first[at[at >= 0]] = located["step"].to_numpy(float)[at >= 0]
    category[at[at >= 0]] = located["category"].to_numpy()[at >= 0]

    # Steps by modes, with one more column for all steps.
    row = trace_rows(sentences, traces)
    ours = np.flatnonzero(row >= 0)
    pairs = np.column_stack([row, sentences["step"]])[ours]
    pairs, step_of = np.unique(pairs, axis=0, return_inverse=True)
    trace, step = pairs.T
    steps = incidence(step_of.ravel(), ours, (len(pairs), len(sentences))) @ holds
    steps = sparse.hstack([steps, sparse.csr_array(np.ones((len(pairs), 1), bool))], format="csr")

    def count(chosen: np.ndarray, owner: np.ndarray) -> sparse.csr_array:
        rows = np.flatnonzero(chosen)
        return incidence(owner[trace[rows]], rows, (len(traces), len(pairs))).astype(float) @ steps

    unit, each = pd.factorize(traces["group"])[0], np.arange(len(traces))
    diagnosed = np.isfinite(first)[trace]
    reached = (traces["correct"].to_numpy()[trace] | diagnosed) & (step <= first[trace])
    wrong = step == first[trace]
    events, trials = count(wrong, unit), count(reached, unit)
    table = clustered_rate(events, trials).add_prefix("first_error_")
    table.insert(0, "steps_reached", trials.sum(axis=0).astype(int))
    table.insert(1, "first_errors", events.sum(axis=0).astype(int))
    for name, column in SHARES.items():
        table[column] = (
            count(wrong & (category[trace] == name), unit).sum(axis=0) / table["first_errors"]
        )
    using = pd.Series((count(diagnosed, each) > 0).sum(axis=0))
    table["after_error"] = 1 - (count(diagnosed & reached, each) > 0).sum(axis=0) / using
    table["first_error_baseline"] = table["first_error_rate"].iloc[-1]
    share = np.isfinite(first).sum() / max((traces["status"] == "wrong").sum(), 1)
    if share < LOCATED:
        table[table.columns.drop(["steps_reached", "first_errors"])] = np.nan
    return table.iloc[:-1].assign(located=share)


def role(modes: pd.DataFrame) -> np.ndarray:
    """How a brittle mode relates to the error, by the first rule that holds: its interval of first
    errors lies above the rate of all steps; or most wrong traces reach it only after the error."""
    known = (modes["verdict"] == "brittle") & modes["after_error"].notna()
    known &= modes["located"] >= LOCATED
    starts = modes["first_error_low"] > modes["first_error_baseline"]
    harms = modes.get("within", "") == WORSE  # then it is known not to be a mere mark
    rules = [~known, starts, modes["after_error"] > 0.5, known & harms]
    return np.select(rules, ["", STARTS, FOLLOWS, ""], HARD)
