"""The paper's clusters: HDBSCAN directly on the sentence vectors."""

from collections.abc import Sequence

import numpy as np


def cluster(vectors: np.ndarray, min_cluster_size: int = 5, min_samples: int = 2) -> np.ndarray:
    """A cluster id for each row, with -1 for noise."""
    import hdbscan

    if len(vectors) < 2 * min_cluster_size:
        return np.full(len(vectors), -1)
    _, first, inverse = np.unique(vectors, axis=0, return_index=True, return_inverse=True)
    model = hdbscan.HDBSCAN(min_cluster_size, min_samples, algorithm="generic")
    return model.fit_predict(vectors.astype(np.float64))[first][inverse]


def cluster_study(
    vectors: np.ndarray,
    problem_ids: Sequence[str],
    *,
    min_cluster_size: int,
    min_samples: int,
    exact_limit: int = 150_000,
    seed: int,
) -> tuple[np.ndarray, str]:
    """Cluster ids, and a note for the outputs that is empty when they are exact."""
    return cluster(vectors, min_cluster_size, min_samples), ""
