"""The paper's analysis: each cluster's correctness, and Fisher's test against the baseline."""

import numpy as np
import pandas as pd
from scipy import special

from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.permutation import ALPHA

ROBUST_ROWS, BRITTLE_ROWS = 3, 5  # as in the paper's Table 2


def fisher(correct: int, failed: int, base_correct: int, base_failed: int) -> tuple[float, float]:
    """The one-sided p-value, in the direction that the cluster leans, and the two-sided one."""
    sizes = np.array([correct + failed])
    one, two = _fisher(np.array([correct]), sizes, base_correct, base_correct + base_failed)
    return float(one[0]), float(two[0])


def _fisher(correct: np.ndarray, sizes: np.ndarray, right: int, traces: int) -> np.ndarray:
    """All clusters at once: the validation needs too many tests to give SciPy one at a time."""
    cluster = np.repeat(np.arange(len(sizes)), sizes + 1)
    possible = np.arange(len(cluster)) - np.searchsorted(cluster, cluster)
    seen, size = correct[cluster], sizes[cluster]
    factorial = special.gammaln(np.arange(sizes.max(initial=0) + traces + 1) + 1)

    def ways(n: np.ndarray | int, k: np.ndarray) -> np.ndarray:
        held = np.clip(k, 0, n)
        return np.where(k == held, factorial[n] - factorial[held] - factorial[n - held], -np.inf)

    total = seen + right
    chance = ways(size, possible) + ways(traces, total - possible) - ways(size + traces, total)
    chance = np.exp(chance)
    further = np.where(seen * traces >= size * right, possible >= seen, possible <= seen)
    rarer = chance <= chance[possible == seen][cluster] * (1 + 1e-7)
    p = np.array([np.bincount(cluster, chance * tail) for tail in (further, rarer)], dtype=float)
    return np.where(p > 1 - 1e-7, 1.0, p)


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
    one_sided, two_sided = _fisher(correct, sizes, right, len(outcomes))
    return pd.DataFrame(
        {
            "cluster_id": ids,
            "correctness": correct / sizes,
            "sentences": sizes,
            "side": np.where(correct / sizes >= outcomes.mean(), "robust", "brittle"),
            "p": one_sided,
            "p_two_sided": two_sided,
            "starred": one_sided < ALPHA,
        }
    )


def highlighted(clusters: pd.DataFrame) -> pd.DataFrame:
    """Table 2's rule: the smallest one-sided p-values on each side of the baseline."""
    ranked = clusters[clusters["p"] < 1].sort_values(["p", "cluster_id"])
    robust = ranked[ranked["side"] == "robust"].head(ROBUST_ROWS)
    return pd.concat([robust, ranked[ranked["side"] == "brittle"].head(BRITTLE_ROWS)])


def judge_clusters(traces: pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    """The paper's test: a row for each `cluster_id` of the sentences, with its correctness and
    Fisher's p-values. It counts sentences as independent, so it raises false alarms."""
    outcomes = traces["correct"].to_numpy(bool)
    inherited = outcomes[trace_rows(sentences, traces)]
    return cluster_tests(sentences["cluster_id"].to_numpy(), inherited, outcomes)
