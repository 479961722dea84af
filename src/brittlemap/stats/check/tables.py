"""The tables of a check: each new model beside the base."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import Cause
from brittlemap.core.frames import checked
from brittlemap.modes.map import ModeMap, warn_of_unplaced
from brittlemap.stats.check.change import NONE_SHOWN, Change
from brittlemap.stats.paired import by_problem
from brittlemap.stats.permutation import ALPHA, agreeing, check_settings
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import direction, plain_tests

TASK = "task"
CHANGES = "model n_problems fixed broken difference low high p before after n_units p_change change"
FINDINGS = """model mode_id label n_problems correct_rate baseline p_adjusted holds change kind
finding verdict base_rate base_baseline n_paired before after difference low high p_change lopsided
reported"""
SHIFTS = "model what name mode_id before after p_change moved"
PAIRS = "model problem_id before after outcome"


@dataclass(frozen=True)
class Tables:
    changes: pd.DataFrame  # a row for each new model
    findings: pd.DataFrame  # and each finding of the base, or other mode or task that changed
    shifts: pd.DataFrame  # and each cause, the length, and each mode whose use moved
    pairs: pd.DataFrame  # and each shared problem
    modes: pd.DataFrame  # and each mode: its rate in that model's own traces


def check_tables(
    traces: pd.DataFrame, modes: ModeMap, judged: pd.DataFrame, permutations: int, seed: int
) -> Tables:
    """Compare every other model in `traces` with the base, whose table from `judge` is `judged`."""
    check_settings(permutations, seed)
    traces, base = checked(traces, "correct"), judged["model"].iloc[0]
    new = [model for model in traces["model"].unique() if model != base]
    placed = modes.place(traces, quiet=True)
    misfits = placed.misfits[(placed.sentences["model"] != base).to_numpy()]
    warn_of_unplaced(misfits.sum() / max(len(misfits), 1))
    sets, of_tasks = _sets(traces, judged)
    members = sparse.hstack([placed.members, of_tasks], format="csr", dtype=bool)
    every = Units.of(traces.assign(after=traces["model"] != base), members)
    # A claim needs a p-value of 0.005 or less, divided among the new models.
    permutations = max(permutations, 1000 * len(new) - 1)
    parts, models, problems = [], every.traces["model"], every.traces["problem_id"]
    for model in new:
        its = (models == model) & every.on_reasoning
        rates = sets.join(_holding(every, its, sets, permutations, seed))
        table = rates.drop(columns=["low", "high"], errors="ignore")
        shared = problems.isin(problems[models == base]) & problems.isin(problems[models == model])
        if shared.any():
            pair = every.where(shared & models.isin([base, model]))
            found = _paired(Change(pair, permutations, seed, len(new)), table)
        else:
            found = _unpaired(table)
        own = rates[rates["kind"] != TASK].drop(columns=["finding", "base_rate", "base_baseline"])
        own["verdict"] = own["verdict"].where(own["holds"], "inconclusive")
        parts.append([part.assign(model=model) for part in (*found, own)])
    changes, findings, shifts, pairs, own = (
        pd.concat(part, ignore_index=True) for part in zip(*parts, strict=True)
    )
    return Tables(
        changes.reindex(columns=CHANGES.split()),
        findings.reindex(columns=FINDINGS.split()).astype({"n_paired": int, "reported": bool}),
        shifts.reindex(columns=SHIFTS.split()).astype({"moved": bool}),
        pairs.reindex(columns=PAIRS.split()),
        own.rename(columns={"holds": "reported"}),
    )


def _sets(traces: pd.DataFrame, judged: pd.DataFrame) -> tuple[pd.DataFrame, sparse.csr_array]:
    """A table of the modes and then the tasks; and traces by tasks."""
    judged = judged.sort_values("mode_id", ignore_index=True)
    modes = judged[["mode_id", "label", "kind", "is_leaf"]].assign(
        finding=judged["reported"].astype(bool),
        verdict=judged["verdict"].where(judged["reported"], ""),
        base_rate=judged["correct_rate"],
        base_baseline=judged["baseline"],
    )
    inside = pd.get_dummies(traces["skill"].where(traces["skill"] != ""))
    inside = inside.loc[:, ~inside.all()]  # the change of the only task is the overall one
    tasks = pd.DataFrame({"label": inside.columns, "kind": TASK, "verdict": ""})
    table = pd.concat([modes, tasks.assign(is_leaf=False, finding=False)], ignore_index=True)
    return table.astype({"mode_id": "Int64"}), sparse.csr_array(inside.to_numpy(bool))


def _holding(
    every: Units, its: pd.Series, sets: pd.DataFrame, count: int, seed: int
) -> pd.DataFrame:
    """Each set's rate in one model's traces, and for the findings, a test of those alone."""
    if not its.any():
        unknown = dict.fromkeys(["correct_rate", "baseline", "p_adjusted"], np.nan)
        return pd.DataFrame(unknown | {"n_problems": 0, "holds": False}, sets.index)
    units, found = every.where(its), np.flatnonzero(sets["finding"])
    table, side = units.rates().assign(p_adjusted=np.nan), direction(sets)[found]
    if len(found):
        followed = units.with_modes(units.members[:, found])
        tests = plain_tests(followed, count, np.random.default_rng(seed))
        table.loc[found, "p_adjusted"] = agreeing(tests, side)
    return table.assign(holds=table["p_adjusted"] <= ALPHA)


def _paired(change: Change, sets: pd.DataFrame) -> list[pd.DataFrame]:
    table = sets.join(change.sets(sets["finding"].to_numpy(), (sets["kind"] == TASK).to_numpy()))
    table = table[table["finding"] | (table["change"] != NONE_SHOWN)]
    estimates = pd.DataFrame([change.difference(row) for row in table.index], table.index)
    table = table.join(estimates.rename(columns={"n_problems": "n_paired", "n_units": "paired"}))
    table = table.sort_values(["finding", "reported", "strength"], ascending=False, kind="stable")

    names = [("cause", cause.value, None) for cause in Cause] + [("length", "characters", None)]
    names += [("use", row.label, row.mode_id) for row in sets.itertuples()]
    shifts = pd.DataFrame(names, columns=["what", "name", "mode_id"]).astype({"mode_id": "Int64"})
    shifts = shifts.join(change.shifts()).assign(size=lambda t: (t["after"] - t["before"]).abs())
    finest = sets["mode_id"][sets["is_leaf"] | sets["finding"]].dropna()
    uses = shifts[shifts["moved"] & shifts["mode_id"].isin(finest)]
    uses = uses.sort_values("size", ascending=False, kind="stable")

    pairs = by_problem(change.pair).reset_index()
    cases = [pairs["change"] > 0, pairs["change"] < 0, pairs["after"] > 0.5]
    pairs["outcome"] = np.select(cases, ["fixed", "broken", "right"], "wrong")
    overall = pd.DataFrame([change.overall])
    return [overall, table, pd.concat([shifts[shifts["what"] != "use"], uses]), pairs]


def _unpaired(sets: pd.DataFrame) -> list[pd.DataFrame]:
    overall = {"n_problems": 0, "fixed": 0, "broken": 0, "n_units": 0, "change": NONE_SHOWN}
    table = sets[sets["finding"]].assign(change=NONE_SHOWN, n_paired=0, lopsided=False)
    return [pd.DataFrame([overall]), table.assign(reported=True), pd.DataFrame(), pd.DataFrame()]
