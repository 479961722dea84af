"""The paper's analysis: each cluster's correctness, and Fisher's test against the baseline."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import stats

from brittlemap.permutation import ALPHA

ROBUST_ROWS, BRITTLE_ROWS = 3, 5  # as in the paper's Table 2


@lru_cache(maxsize=100_000)
def fisher(correct: int, failed: int, base_correct: int, base_failed: int) -> tuple[float, float]:
    """The one-sided p-value, in the direction that the cluster leans, and the two-sided one."""
    table = [[correct, failed], [base_correct, base_failed]]
    side = "greater" if correct * base_failed >= failed * base_correct else "less"
    return float(stats.fisher_exact(table, side).pvalue), float(stats.fisher_exact(table).pvalue)


def cluster_tests(
    cluster_ids: np.ndarray, inherited: np.ndarray, outcomes: np.ndarray
) -> pd.DataFrame:
    """A row for each cluster. `inherited` is each sentence's outcome, `outcomes` each trace's."""
    inside = cluster_ids >= 0
    sizes = np.bincount(cluster_ids[inside])
    correct = np.bincount(cluster_ids[inside], inherited[inside]).astype(int)
    ids = np.flatnonzero(sizes)
    sizes, correct = sizes[ids], correct[ids]
    right = int(outcomes.sum())
    counts = zip(correct.tolist(), (sizes - correct).tolist(), strict=True)
    tests = np.array([fisher(*pair, right, len(outcomes) - right) for pair in counts]).reshape(
        -1, 2
    )
    return pd.DataFrame(
        {
            "cluster_id": ids,
            "correctness": correct / sizes,
            "sentences": sizes,
            "side": np.where(correct / sizes >= outcomes.mean(), "robust", "brittle"),
            "p": tests[:, 0],
            "p_two_sided": tests[:, 1],
            "starred": tests[:, 0] < ALPHA,
        }
    )


def highlighted(clusters: pd.DataFrame) -> pd.DataFrame:
    """Table 2's rule: the smallest one-sided p-values on each side of the baseline."""
    ranked = clusters[clusters["p"] < 1].sort_values(["p", "cluster_id"])
    robust = ranked[ranked["side"] == "robust"].head(ROBUST_ROWS)
    return pd.concat([robust, ranked[ranked["side"] == "brittle"].head(BRITTLE_ROWS)])
