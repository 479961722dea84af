"""95% intervals that count units, however many traces or steps each unit holds."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from brittlemap.stats.permutation import ALPHA

Z = float(special.ndtri(1 - ALPHA / 2))
FEWEST_UNITS = 10  # from which their spread can be trusted


def clustered_ratio(
    totals: np.ndarray | sparse.sparray, sizes: np.ndarray | sparse.sparray, null: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the ratio of two sums over units, and its cluster-robust variance.

    A rate, a mean change and a slope are all such ratios. Under the `null` the variance is taken
    about zero, as in a score test, so that an effect of one unit alone is never certain.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = totals.sum(axis=0) / sizes.sum(axis=0)
        residuals = totals if null else totals - sizes * ratio
        return ratio, (residuals * residuals).sum(axis=0) / sizes.sum(axis=0) ** 2


def rate_interval(events: sparse.sparray, trials: sparse.sparray) -> pd.DataFrame:
    """Each column's rate, from counts for each unit, with Wilson's interval on the effective
    number of trials (Korn and Graubard, 1998). With one trial a unit it is the plain interval."""
    rate, variance = clustered_ratio(events, trials)
    rate, total = rate.clip(0, 1), trials.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        fewest = total**2 / (trials * trials).sum(axis=0)  # as if each unit's trials went alike
        is_measured = (variance > 1e-18) & ((trials > 0).sum(axis=0) >= FEWEST_UNITS)
        n = np.where(is_measured, np.minimum(rate * (1 - rate) / variance, total), fewest)
        centre = (n * rate + Z**2 / 2) / (n + Z**2)
        margin = Z * np.sqrt(n * rate * (1 - rate) + Z**2 / 4) / (n + Z**2)
    low, high = np.clip(centre - margin, 0, rate), np.clip(centre + margin, rate, 1)
    return pd.DataFrame({"rate": rate, "low": low, "high": high})
