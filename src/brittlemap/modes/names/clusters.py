"""Labels for the paper's clusters."""

from collections.abc import Sequence

import numpy as np

from brittlemap.core.matrices import incidence
from brittlemap.modes.names.choice import Chooser, distinct, settle
from brittlemap.modes.names.contrast import SAMPLE, Labeller
from brittlemap.modes.names.evidence import Sample

__all__ = ["SAMPLE", "Labeller", "distinct", "label_clusters"]


def label_clusters(
    texts: Sequence[str], cluster_ids: np.ndarray, labeller: Labeller | None, seed: int
) -> list[str]:
    """A label for each of the clusters 0, 1, ..., from a seeded sample of its sentences."""
    n_clusters = int(cluster_ids.max(initial=-1)) + 1
    if not n_clusters:
        return []
    if labeller:
        order = np.random.default_rng(seed).permutation(len(texts))
        ids = cluster_ids[order]
        return labeller(
            [[texts[row] for row in order[ids == n][:SAMPLE]] for n in range(n_clusters)]
        )
    rows = np.flatnonzero(cluster_ids >= 0)
    holds = incidence(rows, cluster_ids[rows], (len(texts), n_clusters))
    sample = Sample(texts, holds, np.arange(len(texts)), seed)
    chooser = Chooser(sample, sample.groups)
    return [name.label for name in settle([chooser.cluster(n) for n in range(n_clusters)])]
