"""The winner's curse: a mode that was chosen for being extreme is less so on new problems.

A score is taken as normal about its true value. A mode has a verdict only if its score passed the
critical one, so the likelihood is that of a truncated normal (Zhong and Prentice, 2008). Far above
the critical score that changes nothing, and just above it the estimate falls to no effect.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from brittlemap.stats.intervals import Z
from brittlemap.stats.permutation import ALPHA

# No estimate goes past the baseline, so those of false findings err one way. This margin on the
# critical score, set by simulation, makes that error about as small as weak ones' opposite one.
MARGIN = 0.07


def expected(
    table: pd.DataFrame,
    overall: pd.DataFrame | pd.Series,
    score: np.ndarray,
    critical: float,
    typical: np.ndarray | float,
) -> pd.DataFrame:
    """`table` has each mode's rate and interval, and `overall` those of all traces. No mode keeps
    less of its gap than the `typical` share that is real in its family."""
    size = np.maximum(np.abs(score), 1e-9)
    chosen = size > critical
    likeliest = _solve(lambda true: true + _hazard(critical + MARGIN - true), size, size)
    least = _solve(
        lambda true: special.log_ndtr(true - size) - special.log_ndtr(true - critical),
        np.log(ALPHA / 2),
        size,
    )
    kept = np.maximum(np.where(chosen, likeliest / size, 0), typical)
    base, gap = overall["correct_rate"], table["correct_rate"] - overall["correct_rate"]
    rate = base + kept * gap
    # The end that faces the baseline moves towards it, at most to the baseline's own far bound.
    shift = np.where(chosen, (size - Z - least) / size * gap.abs(), np.inf)
    low = np.minimum(table["low"], np.maximum(table["low"] - shift, overall["low"]))
    high = np.maximum(table["high"], np.minimum(table["high"] + shift, overall["high"]))
    columns = {
        "expected_rate": rate,
        "expected_low": np.minimum(np.where(gap > 0, low, table["low"]), rate),
        "expected_high": np.maximum(np.where(gap < 0, high, table["high"]), rate),
    }
    return pd.DataFrame(columns)


def real_share(score: np.ndarray, critical: float) -> float:
    """The share of a typical mode's gap that is real (James and Stein, 1961), taken on the low
    side: only the spread of the scores beyond what chance could give counts."""
    tested = np.minimum(score[score != 0] ** 2, critical**2)
    if not len(tested):
        return 0.0
    independent = ALPHA / 2 / special.ndtr(-min(critical, 8))
    real = max(tested.mean() - 1 - Z * np.sqrt(2 / np.clip(independent, 1, len(tested))), 0)
    return real / (1 + real)


def _hazard(x: np.ndarray) -> np.ndarray:
    return np.sqrt(2 / np.pi) / special.erfcx(x / np.sqrt(2))


def _solve(
    rising: Callable[[np.ndarray], np.ndarray], target: np.ndarray | float, high: np.ndarray
) -> np.ndarray:
    """Where a rising function meets its target, or the nearer end of the range that is searched."""
    low = np.full_like(high, -2 * Z)
    for _ in range(30):
        middle = (low + high) / 2
        below = rising(middle) < target
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low
