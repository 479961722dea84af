"""The change between two sets of traces on the same problems, and its permutation test.

A pair is the `Units` of both sets, whose traces have a column `after`.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from brittlemap.core.matrices import averaging
from brittlemap.stats.intervals import clustered_ratio
from brittlemap.stats.permutation import ALPHA, BLOCK, Test, permutations
from brittlemap.stats.units import Units

FLIPS = 9999


def difference(
    before: pd.DataFrame, after: pd.DataFrame, seed: int = 0, runs: str | None = None
) -> dict[str, Any]:
    """`mean_change` and its p-value, from graded traces that share some problems."""
    sides = [before.assign(after=False), after.assign(after=True)]
    both = pd.concat(sides, ignore_index=True)
    pair = Units.of(both[both.groupby("problem_id")["after"].transform("nunique") == 2])
    found = mean_change(pair, runs)
    return found if "p" in found else found | {"p": overall_p(pair, FLIPS, seed)}


def by_problem(pair: Units) -> pd.DataFrame:
    """Each problem's share of correct samples `before` and `after`, and the `change`."""
    rates = pair.traces.groupby(["problem_id", "after"])["correct"].mean().astype(float).unstack()
    rates = rates.set_axis(["before", "after"], axis=1)
    return rates.assign(change=(rates["after"] - rates["before"]).round(12))


def mean_change(pair: Units, runs: str | None = None) -> dict[str, Any]:
    """How accuracy changes, with a 95% t interval. A problem is `fixed` when more of its samples
    are correct after.

    `runs` names a column that tells apart whole runs, such as training seeds. If a side has
    several, the variance between them is added (Satterthwaite, 1946), and `p` is the interval's.
    """
    problems, n, after = by_problem(pair), len(pair), pair.traces["after"]
    sizes = pair.total @ np.maximum(contrast(pair), 0)
    totals = pair.total @ (contrast(pair) * (1 - pair.failed))
    mean, variance = map(float, clustered_ratio(totals, sizes))
    mean = round(mean, 12) + 0.0  # so that no change is 0, and not -1e-17
    found = {
        "n_problems": len(problems),
        "n_units": n,
        "fixed": int((problems["change"] > 0).sum()),
        "broken": int((problems["change"] < 0).sum()),
        "before": problems["before"].mean(),
        "after": problems["after"].mean(),
        "difference": mean,
    }
    if n == 1:
        return found | {"low": -1.0, "high": 1.0}
    sides = pair.traces.groupby("after") if runs else []
    means = [side.groupby(runs)["correct"].mean().astype(float) for _, side in sides]
    between = [(each.var() / len(each), len(each) - 1) for each in means if len(each) > 1]
    parts = [(variance * n / (n - 1), n - 1), *between]
    variance = sum(part for part, _ in parts)
    if between and variance > 0:
        freedom = variance**2 / sum(part**2 / its for part, its in parts)
        found["p"] = 2 * special.stdtr(freedom, -abs(mean) / variance**0.5)
    else:
        # As if one more unit had changed in one draw, or else no change would look certain.
        samples = min(after.sum(), (~after).sum()) / len(problems)
        freedom, variance = n - 1, variance + 1 / (n**2 * samples)
    margin = special.stdtrit(freedom, 1 - ALPHA / 2) * variance**0.5
    return found | {"low": max(mean - margin, -1.0), "high": min(mean + margin, 1.0)}


def contrast(pair: Units) -> np.ndarray:
    """Weights of the traces that give, for each problem, its mean after less its mean before."""
    after = pair.traces["after"].to_numpy()
    side = 2 * pair.problem + after
    return np.where(after, 1, -1) / np.bincount(side)[side]


def changes(pair: Units, values: sparse.sparray) -> sparse.csr_array:
    """Units by columns: how much each column's sum over a unit's problems has changed."""
    return sparse.csr_array(pair.total @ sparse.diags_array(contrast(pair)) @ values)


def change_score(pair: Units, values: sparse.sparray) -> np.ndarray:
    """Each column's total change, in standard deviations of its sign flips."""
    moved = changes(pair, values)
    return moved.sum(axis=0) / np.sqrt(np.maximum((moved * moved).sum(axis=0), 1e-6))


def swap_test(pair: Units, values: sparse.sparray, count: int, seed: int) -> Test:
    """Has any column of `values` (traces by columns) changed? Corrected by maxT.

    Between two draws from one model, swapping the sides changes nothing. Whole units are swapped,
    so that a change must hold beyond these problems. That is exact only with as many samples on
    each side. Otherwise a change must also stand when each problem's traces are dealt out anew.
    """
    rng, moved = np.random.default_rng(seed), changes(pair, values)
    moved = moved[abs(moved).sum(axis=1) > 0]  # swapping any other unit changes nothing

    def test(variance: np.ndarray, totals: Iterable[np.ndarray]) -> Test:
        scale = np.sqrt(np.maximum(variance, 1e-6))
        largest = [(np.abs(block) / scale).max(axis=1, initial=0) for block in totals]
        return Test(moved.sum(axis=0) / scale, np.concatenate(largest))

    shapes = [(min(BLOCK, count - start), moved.shape[0]) for start in range(0, count, BLOCK)]
    signs = (2 * rng.integers(2, size=shape, dtype=np.int8) - 1 for shape in shapes)
    rough = moved.astype(np.float32)  # as in `max_test`
    flipped = test((moved * moved).sum(axis=0), (np.asfortranarray(x) @ rough for x in signs))
    if _is_balanced(pair):
        return flipped
    values, weights = sparse.csr_array(values, dtype=float), contrast(pair)
    n, mean = np.bincount(pair.problem), averaging(pair.problem)
    within = mean @ (values * values) - (mean @ values).power(2)
    variance = (np.bincount(pair.problem, weights**2) * n / (n - 1)) @ within
    deals = permutations(weights, pair.problem, count, rng)
    return replace(flipped, least=test(variance, (block @ values for block in deals)).p)


def overall_p(pair: Units, count: int, seed: int) -> float:
    """`swap_test` of the accuracy. If all changes are of one size, it is McNemar's exact test."""
    correct = sparse.csr_array(1 - pair.failed[:, None])
    moved = changes(pair, correct).toarray().round(12)
    moved = moved[moved != 0]
    if len(np.unique(np.abs(moved))) == 1 and _is_balanced(pair):
        fewer = min((moved > 0).sum(), (moved < 0).sum())
        return min(2 * float(special.bdtr(fewer, len(moved), 0.5)), 1.0)
    return float(swap_test(pair, correct, count, seed).p[0])


def _is_balanced(pair: Units) -> bool:
    after = np.bincount(pair.problem, pair.traces["after"])
    return bool((2 * after == np.bincount(pair.problem)).all())
