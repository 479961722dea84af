"""Holding a confounder fixed: the lengths, the task, or the problem itself.

A test says whether an effect is left. That none is found does not show that none is there, so
`effects` measures how much is left, and a confounder is blamed only when that is little.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse, special

from brittlemap.core.matrices import averaging
from brittlemap.stats.intervals import Z, clustered_ratio
from brittlemap.stats.permutation import ALPHA, Test, centred, crossed, max_test
from brittlemap.stats.units import LENGTHS, Units

LEFT = 0.5  # a confounder explains a gap when less than this share of it is shown to be left
SAME_AS_TASKS = 2 / 3  # the share of a mode's variance from which it is the tasks by another name
NAMED_TASKS, NAMED_SHARE = 3, 0.8
RIDGE = 0.1
COLUMNS_AT_ONCE = 64

Residuals = Callable[[np.ndarray], np.ndarray]  # regresses a confounder out of each column


def effects(
    weights: sparse.sparray, failure: np.ndarray, remove: Residuals, clusters: np.ndarray
) -> pd.DataFrame:
    """Each mode's gap in failure: `total`, and `left` with its standard `error` once a confounder
    is regressed out of both mode and outcome (Frisch and Waugh, 1933)."""
    residual, parts = remove(failure), []
    pool = sparse.diags_array(np.bincount(clusters), dtype=float) @ averaging(clusters)
    for start in range(0, max(weights.shape[1], 1), COLUMNS_AT_ONCE):
        mode = weights[:, start : start + COLUMNS_AT_ONCE].toarray().astype(float)
        mode -= mode.mean(axis=0)
        free = remove(mode)
        spread, kept = (mode**2).sum(axis=0), (free**2).sum(axis=0)
        spread, size = (np.where(x > 1e-6, x, np.nan) for x in (spread, kept))
        left, variance = clustered_ratio(pool @ (free * residual[:, None]), size[None], null=True)
        variance = np.maximum(variance, residual.var() / size)  # that of independent rows
        parts.append(np.column_stack([failure @ mode / spread, left, variance**0.5, kept / spread]))
    table = pd.DataFrame(np.vstack(parts), columns=["total", "left", "error", "unpredicted"])
    most = np.sign(table["total"]) * table["left"] - special.ndtri(ALPHA) * table["error"]
    return table.assign(explained=most < LEFT * table["total"].abs())


def given_length(units: Units, count: int, rng: np.random.Generator) -> tuple[Test, Residuals]:
    """Does a mode fail more, or less, than traces of its lengths do?

    Failure is logistic in linear splines of the lengths. Its residuals are permuted among units of
    like predicted risk, since their spread depends on it.
    """
    lengths = units.mean @ units.traces[LENGTHS].to_numpy()
    places = np.linspace(0, 1, np.clip(len(units) // 100 + 1, 2, 7), endpoint=False)
    splines = np.hstack([np.maximum(lengths - knot, 0) for knot in np.quantile(lengths, places, 0)])
    splines = (splines - splines.mean(axis=0)) / np.maximum(splines.std(axis=0), 1e-9)
    risk = _logistic(splines, units.failure) if np.ptp(units.failure) > 1e-9 else units.failure

    def within(values: np.ndarray) -> np.ndarray:
        return centred(values, units.strata) if units.stratified else values

    def remove(values: np.ndarray) -> np.ndarray:
        values = within(values)
        return values - basis @ (basis.T @ values)

    covariates = np.column_stack([np.ones(len(units)), within(risk), within(splines)])
    basis, sizes, _ = np.linalg.svd(covariates, full_matrices=False)
    basis = basis[:, sizes > 1e-8 * sizes[0]]
    if units.stratified:
        strata, residual = units.strata, remove(units.failure)
    else:
        edges = np.linspace(0, 1, np.clip(len(units) // 40, 1, 20) + 1)[1:-1]
        strata = crossed(units.strata, np.searchsorted(np.quantile(risk, edges), risk))
        residual = centred(units.failure - risk, strata)
    return max_test(units.weights, residual, strata, count, rng, basis), remove


def _logistic(predictors: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Fitted chances, by Newton's method with a light ridge. The validation makes a thousand such
    fits, and scikit-learn takes ten times as long over each."""
    x = np.column_stack([np.ones(len(outcome)), predictors])
    ridge = np.diag([1e-6] + [RIDGE] * predictors.shape[1])
    beta = np.zeros(x.shape[1])
    for _ in range(30):  # the test regresses out what a rough fit leaves
        risk = special.expit(x @ beta)
        slope = x.T @ (outcome - risk) - ridge @ beta
        step = np.linalg.solve((x.T * risk * (1 - risk)) @ x + ridge, slope)
        if slope @ step < 1e-4:
            break
        beta += step / max(1, np.abs(x @ step).max() / 4)
    return risk.round(9)  # units of equal lengths must tie, whatever a product's last digit


def given_task(units: Units, task: pd.Categorical, count: int, rng: np.random.Generator) -> Test:
    """Does a mode fail more, or less, than other problems of the same task?"""
    # A group may span tasks. It is exchanged with those of its main one, net of every task's level.
    main = (units.mean @ averaging(task.codes).T.sign()).argmax(axis=1)
    residual = units.mean @ centred(units.failed, task.codes)
    return max_test(units.weights, residual, crossed(units.strata, main), count, rng)


def restated_tasks(units: Units, task: pd.Categorical, modes: np.ndarray) -> list[str]:
    """For each of some modes, the tasks that account for its gap, or "" if none are shown to."""
    members, by_task = units.members[:, modes], averaging(task.codes)
    table = effects(members, units.failed, lambda x: centred(x, task.codes), units.unit)
    restates = table["explained"] | (table["unpredicted"] <= 1 - SAME_AS_TASKS)
    inside, level = (by_task.sign() @ members).toarray(), by_task @ units.failed
    parts = inside.T * (level - units.failed.mean()) * np.sign(table[["total"]].to_numpy())
    names = []
    for at, part in enumerate(np.maximum(parts, 0)):
        order = np.argsort(-part, kind="stable")
        needed = np.searchsorted(part[order].cumsum(), NAMED_SHARE * part.sum()) + 1
        named = task.categories[order[: min(needed, NAMED_TASKS)]]
        shown = ", ".join(name or "no task" for name in named)
        more = f" and {needed - NAMED_TASKS} more" if needed > NAMED_TASKS else ""
        names.append(shown + more if restates[at] else "")
    return names


def within_problems(units: Units) -> pd.DataFrame:
    """The correct rate of samples with each mode, less that of the same problems' other samples.
    `p_clustered` goes with its interval, and counts units, not samples."""
    table = effects(units.members, units.failed, lambda x: centred(x, units.problem), units.unit)
    share = sparse.csr_array(averaging(units.problem) @ units.members)
    columns = {
        "within_effect": -table["left"],
        "within_low": (-table["left"] - Z * table["error"]).clip(-1, 1),
        "within_high": (-table["left"] + Z * table["error"]).clip(-1, 1),
        "within_problems": (share > 0).sum(axis=0) - (share > 1 - 1e-9).sum(axis=0),
        "explained": table["explained"],
        "p_clustered": 2 * special.ndtr(-(table["left"] / table["error"]).abs().fillna(0)),
    }
    return pd.DataFrame(columns)
