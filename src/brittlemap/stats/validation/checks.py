"""False alarms, planted weaknesses and replication."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import optimize, special
from threadpoolctl import threadpool_limits

from brittlemap.core.messages import progress
from brittlemap.stats.permutation import ALPHA, permutations, scores
from brittlemap.stats.units import LENGTHS, Units
from brittlemap.stats.validation.methods import PaperMethod, Subject, top_brittle
from brittlemap.stats.validation.plants import COVERAGE, REPORTED, Plant, planted_failures
from brittlemap.stats.verdicts import length_test, plain_test

LENGTH_SLOPE = 1.0  # log odds of failure for each standard deviation of log length
NULL_PERMUTATIONS = 19  # a test is as exactly 5% with these as with many, only less powerful
PLANT_DRAWS = 10
SPLITS = 20


def shuffled(units: Units, rng: np.random.Generator) -> np.ndarray:
    """Failures of the traces, after the units have exchanged their failure rates."""
    rate = next(permutations(units.failure, units.strata, 1, rng))[0]
    rank = pd.Series(rng.random(len(units.unit))).groupby(units.unit).rank().to_numpy()
    return (rank - 0.5 < (rate * np.bincount(units.unit))[units.unit]).astype(float)


def by_length(units: Units, measure: int, rng: np.random.Generator) -> np.ndarray:
    """Failures that depend on one measure of length alone, at the study's failure rate."""
    length = units.traces[LENGTHS[measure]].to_numpy()
    logit = LENGTH_SLOPE * (length - length.mean()) / max(length.std(), 1e-9)
    rate = np.clip(units.failed.mean(), 0.05, 0.95)
    shift = optimize.brentq(lambda x: special.expit(logit + x).mean() - rate, -50, 50)
    return (rng.random(len(length)) < special.expit(logit + shift)).astype(float)


def false_alarms(
    units: Units,
    paper: PaperMethod,
    draw: Callable[[], np.ndarray],
    count: int,
    rng: np.random.Generator,
    adjust: bool = False,
) -> pd.DataFrame:
    """For each of `count` draws of failures: the paper's stars, and the modes' verdicts."""
    rows = []
    # The matrices are small: a second thread gains little, and stalls on a busy machine.
    with threadpool_limits(1), progress("Simulating outcomes", count, "draw") as bar:
        for _ in range(count):
            null = units.with_outcomes(draw())
            clusters = paper.test(null.failed)
            test = (length_test if adjust else plain_test)(null, NULL_PERMUTATIONS, rng)
            flags = clusters["starred"], clusters["p_two_sided"] < ALPHA, test.p <= ALPHA
            rows.append([int(flag.sum()) for flag in flags])
            bar.update()
    return pd.DataFrame(rows, columns=["stars", "two_sided_stars", "verdicts"])


def f1(found: np.ndarray, truth: np.ndarray) -> float:
    return float(2 * (found & truth).sum() / max(found.sum() + truth.sum(), 1))


def planted(
    subject: Subject, rng: np.random.Generator, plants: Iterable[Plant] = REPORTED
) -> pd.DataFrame:
    """Each method's mean F1 on each plant that covers 3 to 30% of these traces. A plant is a kind
    of step, so the modes name their top finding among those of steps, as the report does."""
    baselines, rows = subject.baselines(), []
    for plant in plants:
        weak = subject.matching(plant.pattern)
        if not COVERAGE[0] <= weak.mean() <= COVERAGE[1]:
            continue
        for _ in range(PLANT_DRAWS):
            failed = planted_failures(weak, rng).astype(float)
            found = [top_brittle(subject.units.with_outcomes(failed), rng, subject.of_steps)]
            found += [top_brittle(each.with_outcomes(failed), rng) for each in baselines.values()]
            found.append(subject.paper.top_brittle(failed))
            rows.append([plant.name, plant.family, weak.mean(), *(f1(x, weak) for x in found)])
    columns = ["plant", "family", "coverage", "modes", *baselines, "clusters"]
    table = pd.DataFrame(rows, columns=columns)
    return table.groupby(["plant", "family"], sort=False, as_index=False).mean()


def replication(subject: Subject, seed: int) -> pd.DataFrame:
    """For each split: the top brittle set of steps is chosen on one half of the units, whether or
    not it has a verdict. Its lift is its failure rate on the other half, over that half's own.
    As in `judge`, a trace that a calculator would mend is no failure."""
    units = subject.units.with_outcomes(subject.units.failed * ~subject.units.traces["mended"])
    rng, rows = np.random.default_rng(seed), []
    for _ in range(SPLITS):
        half = rng.permutation(len(units)) < len(units) // 2
        score = scores(units.weights[half], units.failure[half], units.strata[half])
        mode = int(np.argmax(np.where(subject.of_steps, score, -np.inf)))
        cluster = subject.paper.top_brittle(units.failed, half[units.unit], flagged=False)
        held_out = ~half[units.unit] / np.bincount(units.problem)[units.problem]
        weights = held_out * np.array([np.ones(len(cluster)), units.traces_in(mode), cluster])
        with np.errstate(invalid="ignore"):  # a set may have no problem in the other half
            overall, *rates = weights @ units.failed / weights.sum(axis=1)
            rows.append([mode, *(rate / overall for rate in rates)])
    return pd.DataFrame(rows, columns=["mode_id", "modes", "clusters"])
