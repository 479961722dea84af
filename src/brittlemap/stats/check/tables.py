"""The tables of a check: each new model beside the base."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import Cause
from brittlemap.core.matrices import incidence
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.check import explaining
from brittlemap.stats.check.change import NONE_SHOWN, WORSENED, Change, least_permutations
from brittlemap.stats.permutation import ALPHA, agreeing
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import direction, plain_tests

TASK = "task"
COLUMNS = {  # after `model`
    "changes": """n_problems fixed broken difference low high p before after n_units p_change change
        regressed incomplete too_few base_problems samples_before samples_after answers_before
        answers_after regraded reprompted""",
    "findings": """mode_id label n_problems correct_rate baseline p_adjusted holds change kind
        finding verdict base_rate base_baseline n_paired before after difference low high p_change
        lopsided reported stands_out fixed broken""",
    "tasks": """label n_paired fixed broken before after difference low high p_change change
        reported""",
    "shifts": "what name mode_id before after p_change moved difference mistake_id source",
    "moves": "before after problems",
    "samples": "solved problems solved_after before after contribution chance",
    "left_out": "reason task problems",
    "pairs": "problem_id before after outcome before_trace after_trace",
}


@dataclass(frozen=True)
class Tables:
    changes: pd.DataFrame  # a row for each new model
    findings: pd.DataFrame  # and each finding of the base, or other mode or task that changed
    tasks: pd.DataFrame  # and each task
    shifts: pd.DataFrame  # and each cause, mistake and habit, the length, and each use that moved
    moves: pd.DataFrame  # and each cause before with each cause after
    samples: pd.DataFrame  # and the problems that the base never, sometimes and always solved
    left_out: pd.DataFrame  # and each task and reason for which problems are not compared
    pairs: pd.DataFrame  # and each shared problem
    modes: pd.DataFrame  # and each mode: its rate in that model's own traces


def check_tables(
    traces: pd.DataFrame,
    members: sparse.sparray,
    judged: pd.DataFrame,
    marks: pd.DataFrame,
    rejected: pd.DataFrame,
    permutations: int,
    seed: int,
) -> Tables:
    """Compare every other model in `traces` with the first, whose every mode is `judged`.

    `members` is traces by modes, `marks` has a row for each mistake or habit of each trace, and
    `rejected` one for each row of a log that gave no trace.
    """
    base, *new = traces["model"].unique()
    sets, of_tasks = _sets(traces, judged)
    members = sparse.hstack([members, of_tasks], format="csr", dtype=bool)
    every = Units.of(traces.assign(after=traces["model"] != base), members)
    permutations = max(permutations, least_permutations(len(new)))
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in (*COLUMNS, "modes")}
    models = every.traces["model"]
    for model in new:
        its = (models == model) & every.on_reasoning
        rates = sets.join(_holding(every, its, sets, seed))
        table = rates.drop(columns=["low", "high"], errors="ignore")
        before, after = (every.traces[models == name] for name in (base, model))
        fates = explaining.fates(before, after, rejected[rejected["model"] == model])
        is_compared = fates["reason"] == explaining.COMPARED
        if is_compared.any():
            shared = every.traces["problem_id"].isin(fates.index[is_compared])
            pair = every.where(shared & models.isin([base, model]))
            found = _paired(Change(pair, permutations, seed, len(new)), table, marks)
        else:
            found = _unpaired(table)
        is_cut = "cut" in set(rejected["kind"][rejected["model"] == model])
        found["changes"] = found["changes"].assign(
            regressed=WORSENED in {*found["changes"]["change"], *found["findings"]["change"]},
            incomplete=found["changes"]["too_few"] | explaining.is_partial(fates, is_cut),
            base_problems=(fates["reason"] != "added").sum(),
        )
        found["left_out"] = fates[~is_compared].value_counts().reset_index(name="problems")
        own = rates[rates["kind"] != TASK].drop(columns=["finding", "base_rate", "base_baseline"])
        own["verdict"] = own["verdict"].where(own["holds"], "inconclusive")
        found["modes"] = own.rename(columns={"holds": "reported"})
        for name in parts:
            parts[name].append(found.get(name, pd.DataFrame()).assign(model=model))
    tables = {name: pd.concat(part, ignore_index=True) for name, part in parts.items()}
    for name, columns in COLUMNS.items():
        tables[name] = tables[name].reindex(columns=["model", *columns.split()])
    tables["findings"] = tables["findings"].astype({"n_paired": int, "reported": bool})
    tables["shifts"] = tables["shifts"].astype({"moved": bool, "mode_id": "Int64"})
    return Tables(**tables)


def _sets(traces: pd.DataFrame, judged: pd.DataFrame) -> tuple[pd.DataFrame, sparse.csr_array]:
    """A table of the modes and then the tasks; and traces by tasks."""
    modes = judged[["mode_id", "label", "kind", "is_leaf"]].assign(
        finding=(is_finding := judged["reported"].isin([True])),
        verdict=judged["verdict"].astype(object).where(is_finding, ""),
        base_rate=judged["correct_rate"],
        base_baseline=judged["baseline"],
    )
    task, names = pd.factorize(traces["skill"].where(traces["skill"] != ""), sort=True)
    rows = np.flatnonzero(task >= 0)
    inside = incidence(rows, task[rows], (len(traces), len(names)))
    if len(names) == 1 and len(rows) == len(traces):  # the only task's change is the overall one
        names, inside = names[:0], inside[:, :0]
    tasks = pd.DataFrame({"label": names, "kind": TASK, "verdict": ""})
    table = pd.concat([modes, tasks.assign(is_leaf=False, finding=False)], ignore_index=True)
    return table.astype({"mode_id": "Int64"}), inside


def _holding(every: Units, its: pd.Series, sets: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each set's rate in one model's traces, and for the findings, a test of those alone. As when
    they were found, a trace that a calculator would mend counts as correct."""
    if not its.any():
        unknown = dict.fromkeys(["correct_rate", "baseline", "p_adjusted"], np.nan)
        return pd.DataFrame(unknown | {"n_problems": 0, "holds": False}, sets.index)
    units, found = every.where(its), np.flatnonzero(sets["finding"])
    units = units.with_outcomes(units.failed * ~units.traces["mended"].to_numpy())
    table, side = units.rates().assign(p_adjusted=np.nan), direction(sets)[found]
    if len(found):
        followed = units.with_modes(units.members[:, found])
        tests = plain_tests(followed, least_permutations(1), np.random.default_rng(seed))
        table.loc[found, "p_adjusted"] = agreeing(tests, side)
    return table.assign(holds=table["p_adjusted"] <= ALPHA)


def _paired(change: Change, sets: pd.DataFrame, marks: pd.DataFrame) -> dict[str, pd.DataFrame]:
    pair, is_task = change.pair, sets["kind"] == TASK
    table = sets.join(change.sets(sets["finding"].to_numpy(), is_task.to_numpy()))
    is_listed = table["finding"] | (table["change"] != NONE_SHOWN)
    table = table[is_listed | is_task]
    estimates = pd.DataFrame([change.difference(row) for row in table.index], table.index)
    estimates["n_paired"] = estimates.get("n_problems")
    table = table.join(estimates.drop(columns=["n_problems", "n_units"], errors="ignore"))
    table = table.sort_values(["finding", "reported", "strength"], ascending=False, kind="stable")
    tasks = table[(table["kind"] == TASK) & (table["n_paired"] > 0)]
    return {
        "changes": pd.DataFrame([change.overall | explaining.overview(pair)]),
        "findings": table[is_listed[table.index]],
        "tasks": tasks.sort_values("strength", ascending=False, kind="stable"),
        "shifts": pd.concat([_mistakes(change, marks), _style(change, sets)]),
        "moves": explaining.moves(pair),
        "samples": explaining.samples(pair),
        "pairs": explaining.pairs(pair),
    }


def _mistakes(change: Change, marks: pd.DataFrame) -> pd.DataFrame:
    """All are tested, since which are reported depends on the logs. A relation to the gold that
    is no commoner than chance in either log is then left out, and so is such a habit unless it
    moved."""
    marks = marks.assign(row=trace_rows(marks, change.pair.traces)).query("row >= 0")
    kinds = marks.groupby("mistake_id", as_index=False).agg(
        name=("label", "first"), source=("source", "first"), reported=("reported", "any")
    )
    where = marks["row"], pd.Index(kinds["mistake_id"]).get_indexer(marks["mistake_id"])
    shape = len(change.pair.failed), len(kinds)
    found = change.mistakes(sparse.csr_array((marks["weight"], where), shape))
    causes = found[: len(Cause)].assign(what="cause", name=list(map(str, Cause)))
    table = kinds.join(found[len(Cause) :].reset_index(drop=True))
    table["what"] = np.where(table["source"] == "habit", "habit", "mistake")
    table = table[table["reported"] | (table["moved"] & (table["what"] == "habit"))]
    return pd.concat([causes, _largest_first(table)])


def _style(change: Change, sets: pd.DataFrame) -> pd.DataFrame:
    found = change.style()
    uses = found[1:].reset_index(drop=True).assign(name=sets["label"], mode_id=sets["mode_id"])
    uses = uses.assign(what="use", source=sets["kind"])
    uses = uses[uses["moved"] & (sets["is_leaf"] | sets["finding"])]
    return pd.concat([found[:1].assign(what="length", name="characters"), _largest_first(uses)])


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    """Those that moved, by how much; then the others, by how common they are."""
    size = table["difference"].abs().where(table["moved"], table[["before", "after"]].max(axis=1))
    return table.assign(size=size).sort_values(["moved", "size"], ascending=False, kind="stable")


def _unpaired(sets: pd.DataFrame) -> dict[str, pd.DataFrame]:
    counts = dict.fromkeys(["n_problems", "fixed", "broken", "samples_before", "samples_after"], 0)
    table = sets[sets["finding"]].assign(n_paired=0, lopsided=False, stands_out=False)
    return {
        "changes": pd.DataFrame([counts | {"change": NONE_SHOWN, "too_few": True}]),
        "findings": table.assign(change=NONE_SHOWN, reported=True),
    }
