"""From traces and their modes to verdicts: the whole analysis in one call."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from brittlemap.core.columns import KEY
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.modes.map import ModeMap
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats import power, verdicts
from brittlemap.stats.evidence import Evidence
from brittlemap.stats.first_errors import first_errors, role
from brittlemap.stats.hypotheses import completed
from brittlemap.stats.timing import timing
from brittlemap.stats.units import Units

FEWEST_PERMUTATIONS = 99
STEPLESS = 0.9  # the share of replies with one sentence at most from which a model shows no steps
DIAGNOSED = [*KEY, "step", "category"]
HELD_OUT = {
    "correct_rate": "held_out_rate",
    "low": "held_out_low",
    "high": "held_out_high",
    "n_problems": "held_out_problems",
}


def judge(
    traces: pd.DataFrame,
    modes: ModeMap | Mapping[str, Any],
    *,
    diagnoses: pd.DataFrame | None = None,
    permutations: int = 4999,
    holdout: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Test which modes go with failure: a row for each model and mode.

    `modes` is a map from `find_modes`, or hypotheses: a dict of name to a boolean for each trace.
    They are corrected as one family for each model. `reported` marks the findings, and
    `attrs["power"]` says for each model what could have been detected, and which traces were left
    out for failing by another cause than reasoning.

    With `diagnoses`, the table says where errors start. `holdout` is a share of the problems, or
    of their groups, that has no part in the verdicts and gives `held_out_rate`.
    """
    if permutations < FEWEST_PERMUTATIONS:
        raise BrittlemapError(f"permutations must be at least {FEWEST_PERMUTATIONS}.")
    if not 0 <= holdout < 1:
        raise BrittlemapError("holdout is a share of the problems: at least 0, and below 1.")
    evidence = Evidence.of(traces, modes)
    reserved = _reserved(evidence.traces, holdout, seed)
    if diagnoses is None:
        diagnoses = pd.DataFrame(columns=DIAGNOSED)
    if not set(DIAGNOSED) <= set(diagnoses):
        raise BrittlemapError(f"diagnoses needs the columns {', '.join(DIAGNOSED)}: see diagnose.")
    diagnoses = diagnoses.astype(dict.fromkeys(KEY, str))
    parts, powers = [], {}
    # The matrices are small: a second thread gains little, and stalls on a busy machine.
    with threadpool_limits(1):
        for model in sorted(evidence.traces["model"].unique()):
            table, powers[model] = _judge_model(
                evidence, model, reserved, diagnoses, permutations, seed
            )
            parts.append(table)
            if powers[model]["limit"] == power.FEW_GROUPS:
                warn(f"{model}: {powers[model]['statement']}")
    table = pd.concat(parts, ignore_index=True)
    table.attrs = {"power": powers}
    return table


def _reserved(traces: pd.DataFrame, share: float, seed: int) -> pd.Series:
    """Which traces are held out: whole units, the same for every model."""
    unit, names = pd.factorize(traces.groupby("problem_id")["group"].transform("min"), sort=True)
    count = round(share * len(names))
    if share and not 0 < count < len(names):
        raise BrittlemapError(
            f"A share of {share} cannot be held out of {len(names)} problems or groups."
        )
    return pd.Series((np.random.default_rng(seed).permutation(len(names)) < count)[unit])


def _judge_model(
    evidence: Evidence,
    model: str,
    reserved: pd.Series,
    diagnoses: pd.DataFrame,
    count: int,
    seed: int,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    traces, nodes, judged = evidence.traces, evidence.nodes, evidence.judged
    its = traces["model"] == model
    choosing, right = its & ~reserved, evidence.right_answer
    used = choosing & judged
    if nothing := not used.any():  # then stand-ins give the table its shape, and are blanked below
        used = its
    units = evidence.units(used)
    if nothing:
        units = units.with_outcomes(np.ones(len(units.failed)))

    # Only failures are ever left out, and that could make a finding by itself. Without its right
    # answers in the wrong format a mode looks brittle, and without its cut-off replies, robust.
    also = []
    if (choosing & right).any():
        also.append((evidence.units(choosing & (judged | right), right), [1, -1]))
    if (choosing & ~judged & ~right).any():
        also.append((evidence.units(choosing, right), [-1]))
    table = verdicts.judge(units, count, seed, also)
    facts = verdicts.power(units, table, seed)
    table = verdicts.findings(units, table, nodes, count, seed)
    if nothing:
        table[list(table.select_dtypes(float).columns.drop("p_floor"))] = np.nan
        table[["n_problems", "n_units"]] = 0
    table = table.drop(columns="held_out_rate").join(_held_out(evidence, its & judged & reserved))
    failures = (its & judged & ~traces["correct"]).to_numpy(float)
    table["failure_share"] = evidence.members.T @ failures / (failures.sum() or np.nan)
    table = nodes.drop(columns="n_problems", errors="ignore").assign(model=model).join(table)

    rows = evidence.rows(used)
    trace = trace_rows(evidence.sentences, traces.iloc[rows])
    own = np.flatnonzero(trace >= 0)
    holds = evidence.holds[own]
    times, opening = timing(units, table, trace[own], holds, count, seed)
    errors = first_errors(traces.iloc[rows], evidence.sentences.iloc[own], holds, diagnoses)
    table = table.join([times, errors]).assign(role=role)
    table.loc[table["kind"] == "problem", "within"] = ""

    stepless = np.mean(np.bincount(trace[own], minlength=len(rows)) <= 1) >= STEPLESS
    if stepless and (nodes["kind"] != "hypothesis").any() and 0 < units.accuracy < 1:
        facts = power.stated(**facts | {"limit": power.NO_STEPS})
    return table, facts | {
        "left_out": {c: int(n) for c, n in traces["cause"][its & ~judged].value_counts().items()},
        "judged": int((choosing & judged).sum()),
        "failures": int(failures.sum()),
        "held_out_units": traces["group"][its & reserved].nunique(),
        "early_sentences": opening,
    }


def _held_out(evidence: Evidence, chosen: pd.Series) -> pd.DataFrame:
    columns = [*HELD_OUT.values(), "held_out_baseline"]
    if not chosen.any():
        return pd.DataFrame(np.nan, evidence.nodes.index, columns)
    units = evidence.units(chosen)
    return units.rates().rename(columns=HELD_OUT).assign(held_out_baseline=units.accuracy)[columns]


def by_skill(traces: pd.DataFrame) -> pd.DataFrame:
    """Each model's accuracy on each task in `skill`, worst first, with a 95% interval."""
    traces, rows = completed(traces), []
    for (model, skill), its in traces[traces["skill"] != ""].groupby(["model", "skill"]):
        rates = Units.of(its, sparse.csr_array((len(its), 0)), np.empty((len(its), 0))).overall()
        rows.append([model, skill, *rates[["n_problems", "correct_rate", "low", "high"]]])
    types = {"model": str, "skill": str, "problems": int}
    types |= dict.fromkeys(["correct_rate", "low", "high"], float)
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.sort_values(["model", "correct_rate", "skill"], ignore_index=True)
