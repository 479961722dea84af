"""From traces and their modes to verdicts: the whole analysis in one call."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from brittlemap.core.columns import KEY
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import HypothesisId
from brittlemap.core.frames import checked
from brittlemap.core.messages import warn
from brittlemap.modes.map import ModeMap
from brittlemap.modes.sentences import sentences as sentences_of
from brittlemap.stats.findings import distinct, ranks
from brittlemap.stats.first_errors import first_errors
from brittlemap.stats.hypotheses import as_modes
from brittlemap.stats.permutation import check_settings
from brittlemap.stats.power import FEW_GROUPS, power
from brittlemap.stats.units import Units, by_plan
from brittlemap.stats.verdicts import direction, verdicts

# Jupyter shows the first ten of a wide table.
COLUMNS = """model label n_problems correct_rate low high baseline p_adjusted verdict reported
rank mode_id kind measure ambiguous parent_id is_leaf examples n_units score p_floor basis
failure_share correct_share
first_errors first_error_rate first_error_low first_error_high first_error_baseline
held_out_rate held_out_low held_out_high held_out_problems held_out_baseline
within within_effect within_low within_high within_problems p_within_problem
task task_names p_skill_adjusted length p_length_adjusted length_share
expected_rate expected_low expected_high"""
STEPLESS = 0.9  # the share of replies with one sentence at most from which a model shows no steps


def judge(
    traces: pd.DataFrame,
    modes: ModeMap | Mapping[str, Any],
    *,
    mistakes: pd.DataFrame | None = None,
    diagnoses: pd.DataFrame | None = None,
    permutations: int = 4999,
    holdout: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Test which modes go with failure: a row for each model and mode.

    `modes` is a map from `find_modes`, or your own hypotheses: a dict from a name to a boolean for
    each trace. One call is corrected as one family, so give it all the hypotheses that you tried.
    That cannot cover a hunch that came from these same failures: test it on other problems.

    `correct_rate` is the mode's accuracy, `low` and `high` its 95% interval, and `baseline` the
    accuracy on all problems. `verdict` is "brittle" (fails more) or "robust" (less) if `p_adjusted`
    is at most 0.05, and else "inconclusive". `reported` marks the distinct findings, and `rank`
    orders them. `expected_rate` is corrected for the winner's curse, and `length`, `task` and
    `within` say whether a confounder explains the verdict. `attrs["power"]` says what could have
    been detected, and counts the traces left out for failing by another cause than reasoning.

    With `mistakes`, from `bm.mistakes`, a trace that a calculator would mend counts as correct,
    since its plan was right. With `diagnoses`, the table says where errors start. `holdout` is a
    share of the problems that has no part in the verdicts, and gives `held_out_rate`.
    """
    check_settings(permutations, seed)
    diagnoses = pd.DataFrame(columns=[*KEY, "step"]) if diagnoses is None else diagnoses
    if not {*KEY, "step"} <= set(getattr(diagnoses, "columns", [])):
        raise BrittlemapError("diagnoses needs the columns model, trace_id and step: see diagnose.")
    diagnoses = diagnoses.astype(dict.fromkeys(KEY, str))
    traces, index = by_plan(traces, mistakes), traces.index
    if is_map := isinstance(modes, ModeMap):
        placed, nodes = modes.place(traces), modes.table.reset_index(drop=True)
        members, sentences, holds = placed.members, placed.sentences, placed.holds
    else:
        nodes, members = as_modes(modes, index)
        sentences = sentences_of(traces)
        holds = sparse.csr_array((len(sentences), len(nodes)), dtype=bool)
    every = Units.of(traces, members, sentences)
    is_held, reasoning = _held_out(every, holdout, seed), every.on_reasoning

    parts, judged, powers = [], {}, {}
    for model in sorted(traces["model"].unique()):
        its = every.traces["model"] == model
        units, also = _evidence(every, its, its & ~is_held)
        judged[model] = units
        # The matrices are small: a second thread gains little, and stalls on a busy machine.
        with threadpool_limits(1):
            table, critical = verdicts(units, nodes, permutations, seed, also)
        found = distinct(units, table["score"].to_numpy() * (direction(table) != 0), nodes)
        shares = every.shares((its & reasoning).to_numpy())
        table = table.join([shares, first_errors(units, sentences, holds, diagnoses)])
        table = table.assign(model=model, reported=table.index.isin(found))
        if (held := its & reasoning & is_held).any():
            rates = every.where(held).rates()
            rates = rates.rename(columns={"correct_rate": "rate", "n_problems": "problems"})
            table = table.join(rates.add_prefix("held_out_"))
        parts.append(table.join(nodes.drop(columns="n_problems", errors="ignore")))

        stepless = is_map and (units.traces["log_sentences"] < np.log1p(1.5)).mean() >= STEPLESS
        left_out = every.traces["cause"][its & ~reasoning].value_counts().sort_index().to_dict()
        powers[model] = power(units, critical, seed, stepless) | {"left_out": left_out}
        if powers[model]["limit"] == FEW_GROUPS:
            warn(f"{model}: {powers[model]['statement']}")

    table = pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS.split())
    table["rank"] = ranks(table, judged)
    if not is_map:
        keys = pd.MultiIndex.from_frame(every.traces[KEY])
        ids = [
            HypothesisId(-1 - mode, label, tuple(keys[every.traces_in(mode)]))
            for mode, label in enumerate(nodes["label"])
        ]
        table["mode_id"] = pd.Series(ids * len(parts), dtype=object)
    table.attrs = {"power": powers}
    return table


def _held_out(units: Units, share: float, seed: int) -> np.ndarray:
    """Which traces are held out: whole units, the same for every model."""
    if not isinstance(share, Real) or not 0 <= share < 1:
        raise BrittlemapError("holdout is a share of the problems: at least 0, and below 1.")
    count = round(share * len(units))
    if share and not 0 < count < len(units):
        raise BrittlemapError(
            f"A share of {share} cannot be held out of {len(units)} problems or groups."
        )
    return (np.random.default_rng(seed).permutation(len(units)) < count)[units.unit]


def _evidence(
    every: Units, its: pd.Series, used: pd.Series
) -> tuple[Units, list[tuple[Units, list[int]]]]:
    """The `used` traces that bear on reasoning, and the sensitivity analyses for leaving out the
    rest, each with the directions of the verdicts that must pass it.

    Only failures are ever left out, and that could make a finding by itself. Without its right
    answers in the wrong format a mode looks brittle, and without its cut-off replies, robust.
    """
    reasoning, right = every.on_reasoning, every.right_answer
    if not (used & reasoning).any():  # then no mode has a member
        units = every.where(its).with_outcomes(np.ones(its.sum()))
        return units.with_modes(sparse.csr_array(units.members.shape, dtype=bool)), []
    also = []
    if (used & ~reasoning & right).any():
        rows = used & (reasoning | right)
        also.append((every.where(rows).with_outcomes(~right[rows]), [1, -1]))
    if (used & ~reasoning & ~right).any():
        also.append((every.where(used).with_outcomes(~right[used]), [-1]))
    return every.where(used & reasoning), also


def by_skill(traces: pd.DataFrame) -> pd.DataFrame:
    """Each model's accuracy on each task in `skill`, worst first, with a 95% interval."""
    traces, rows = checked(traces, "correct"), []
    for (model, skill), its in traces[traces["skill"] != ""].groupby(["model", "skill"]):
        rates = Units.of(its).overall()
        rows.append([model, skill, *rates[["n_problems", "correct_rate", "low", "high"]]])
    types = {"model": str, "skill": str, "problems": int}
    types |= dict.fromkeys(["correct_rate", "low", "high"], float)
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.sort_values(["model", "correct_rate", "skill"], ignore_index=True)
