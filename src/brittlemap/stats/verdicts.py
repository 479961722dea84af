"""Which modes are brittle or robust, and which confounders could explain them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng

from brittlemap.stats import confounders
from brittlemap.stats.expected import expected, real_share
from brittlemap.stats.permutation import ALPHA, Test, agreeing, jointly, max_test
from brittlemap.stats.units import Units

ACROSS, WITHIN = "across problems", "within problems"
BEYOND, LONG, SHORT = "beyond length", "hard because long", "easy because short"
UNDECIDED = "length not ruled out"
BEYOND_TASK, RESTATES, TASK_UNDECIDED = "beyond task", "restates a task", "task not ruled out"
WORSE, BETTER = "worse on the same problem", "better on the same problem"
MARKS, WITHIN_UNDECIDED = "only marks the problems", "not shown within problems"


def plain_tests(units: Units, count: int, rng: Generator) -> list[Test]:
    """The test across problems and, with repeated samples, the one within them, as one family."""
    return jointly([max_test(v.weights, v.failure, v.strata, count, rng) for v in units.views])


def plain_test(units: Units, count: int, rng: Generator) -> Test:
    return _stronger(plain_tests(units, count, rng))


def length_test(units: Units, count: int, rng: Generator) -> Test:
    return _stronger(jointly([confounders.given_length(v, count, rng)[0] for v in units.views]))


def _stronger(tests: list[Test]) -> Test:
    one, other = tests[0].score, tests[-1].score
    return Test(np.where(np.abs(other) > np.abs(one), other, one), tests[0].largest)


def direction(table: pd.DataFrame) -> np.ndarray:
    """1 for a brittle mode, -1 for a robust one, and 0 without a verdict."""
    return (table["verdict"] == "brittle").to_numpy(int) - (table["verdict"] == "robust").to_numpy()


def verdicts(
    units: Units,
    modes: pd.DataFrame,
    count: int,
    seed: int,
    also: Sequence[tuple[Units, Sequence[int]]] = (),
) -> tuple[pd.DataFrame, float]:
    """A row for each mode, with its rate, verdict and confounders; and the critical score.

    Each of `also` is other evidence, and the directions of the verdicts that must stand on it too.
    Every test draws its own permutations, so that none depends on whether another was needed.
    """
    table, tests = units.rates(), plain_tests(units, count, default_rng(seed))
    if units.is_sampled:  # many samples can show an effect that only one problem has
        table = table.join(confounders.within_problems(units))
        tests[1] = replace(tests[1], least=table.pop("p_clustered").to_numpy())
    across, last = tests[0], tests[-1]
    # With repeated samples, the units' outcomes and the mode's own traces could point two ways.
    # Then samples of the same problem decide, if they can.
    within = (last.p <= ALPHA) & units.is_sampled
    lean = np.where(within, last.score, across.score)
    apart = (across.p <= ALPHA) & (across.score * lean > 0)
    apart &= across.score * (units.accuracy - table["correct_rate"].to_numpy()) > 0
    side = np.sign(lean) * (within | apart)
    p = agreeing(tests, side)
    for other, sides in also:
        if (doubted := np.isin(side, sides)).any():
            again = agreeing(plain_tests(other, count, default_rng(seed)), side)
            p = np.where(doubted, np.maximum(p, again), p)
    side *= p <= ALPHA
    table = table.assign(
        score=np.where(apart, across.score, lean),
        p_adjusted=p,
        p_floor=1 / (count + 1),
        verdict=np.select([side > 0, side < 0], ["brittle", "robust"], "inconclusive"),
        basis=np.select([side == 0, apart], ["", ACROSS], WITHIN),
    )
    typical = real_share(across.score, across.critical)
    readings = [
        expected(table, units.overall(), across.score, across.critical, typical),
        _length(units, table, modes, count, default_rng([seed, 1])),
        _task(units, side, tests[1:], count, default_rng([seed, 2])),
    ]
    if not units.is_sampled:
        return table.join(readings).assign(within="", within_problems=0), across.critical
    p = np.where(table["within_problems"] > 0, last.p, np.nan)
    idle = (side == 0) | (modes["kind"] == "problem")
    rules = [idle, (p <= ALPHA) & (side > 0), p <= ALPHA, table.pop("explained")]
    reading = np.select(rules, ["", WORSE, BETTER, MARKS], WITHIN_UNDECIDED)
    return table.join(readings).assign(p_within_problem=p, within=reading), across.critical


def _length(
    units: Units, table: pd.DataFrame, modes: pd.DataFrame, count: int, rng: Generator
) -> pd.DataFrame:
    is_length = (modes["measure"] == "length").to_numpy()  # which cannot confound itself
    side, fits = direction(table), [confounders.given_length(v, count, rng) for v in units.views]
    p = np.where(is_length, np.nan, agreeing(jointly([test for test, _ in fits]), side))
    share, explained = np.full(len(table), np.nan), np.zeros(len(table), bool)
    for basis, view, (_, remove) in zip((ACROSS, WITHIN), units.views, fits, strict=False):
        rows = np.flatnonzero((table["basis"] == basis) & ~is_length)
        clusters = view.strata if view.stratified else np.arange(len(view))
        gaps = confounders.effects(view.weights[:, rows], view.failure, remove, clusters)
        share[rows] = (1 - gaps["left"] / gaps["total"]).clip(0, 1)
        explained[rows] = gaps["explained"]
    rules = [(side == 0) | is_length, p <= ALPHA, explained & (side > 0), explained]
    reading = np.select(rules, ["", BEYOND, LONG, SHORT], UNDECIDED)
    return pd.DataFrame({"p_length_adjusted": p, "length_share": share, "length": reading})


def _task(
    units: Units, side: np.ndarray, within: list[Test], count: int, rng: Generator
) -> pd.DataFrame:
    p, names = np.full(len(side), np.nan), np.full(len(side), "", dtype=object)
    task = pd.Categorical(units.traces["skill"])
    if 1 < len(task.categories) <= units.problem.max():
        # Samples of one problem are of one task too.
        p = agreeing(jointly([confounders.given_task(units, task, count, rng), *within]), side)
        rows = np.flatnonzero((side != 0) & (p > ALPHA))
        names[rows] = confounders.restated_tasks(units, task, rows)
    rules = [(side == 0) | np.isnan(p), p <= ALPHA, names != ""]
    reading = np.select(rules, ["", BEYOND_TASK, RESTATES], TASK_UNDECIDED)
    return pd.DataFrame({"p_skill_adjusted": p, "task": reading, "task_names": names.astype(str)})
