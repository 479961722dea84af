"""The paper's clusters: HDBSCAN directly on the sentence vectors.

Every copy of a sentence counts as a point, as it does in the `hdbscan` library, so a sentence that
is written `min_cluster_size` times can be a cluster alone. All its copies get one label.
"""

import numpy as np

from brittlemap.clusters.neighbours import as_vectors, distinct_rows
from brittlemap.clusters.spanning import SpanningTree, approximate_tree, exact_tree
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn

NOISE = -1


def cluster(vectors: np.ndarray, min_cluster_size: int = 5, min_samples: int = 2) -> np.ndarray:
    """Exact HDBSCAN: a cluster id for each row, with -1 for noise. Cluster 0 is the largest.

    The order of the rows changes neither the clusters nor their ids.
    """
    vectors = as_vectors(vectors)
    # What would otherwise be a tie goes by the position along one arbitrary, fixed direction.
    direction = np.random.default_rng(0).normal(size=vectors.shape[1])
    positions = np.einsum("ij,j->i", vectors, direction)
    points, places = distinct_rows(vectors, np.argsort(positions))
    labels = hdbscan_labels(points, np.bincount(places), min_cluster_size, min_samples)[places]

    inside = labels != NOISE
    sizes, totals = np.bincount(labels[inside]), np.bincount(labels[inside], positions[inside])
    ids = np.argsort(np.lexsort((totals, -sizes)))
    return np.append(ids, NOISE)[labels]


def hdbscan_labels(
    points: np.ndarray,
    copies: np.ndarray,
    min_cluster_size: int,
    min_samples: int,
    *,
    exact: bool = True,
    seed: int = 0,
) -> np.ndarray:
    """A label for each distinct point: -1, or else 0, 1, ... in no meaningful order."""
    if min_cluster_size < 2 or min_samples < 1:
        raise BrittlemapError(
            "min_cluster_size must be 2 or more and min_samples 1 or more, "
            f"but they are {min_cluster_size} and {min_samples}."
        )
    if copies.sum() < 2 * min_cluster_size:  # HDBSCAN's clusters are born in pairs.
        return np.full(len(points), NOISE)
    if exact:
        tree = exact_tree(points, copies, min_samples)
    else:
        tree = approximate_tree(points, copies, min_samples, seed)
    labels = _select(tree, copies, min_cluster_size)

    sizes = np.bincount(labels - NOISE, copies)[1:]
    if (share := sizes.max(initial=0) / copies.sum()) > 0.5:
        warn(
            f"one cluster holds {share:.0%} of the sentences, so the clusters say little. "
            f"Try a lower min_samples (now {min_samples}) or min_cluster_size "
            f"(now {min_cluster_size})."
        )
    return labels


def _select(tree: SpanningTree, copies: np.ndarray, min_size: int) -> np.ndarray:
    """Each point's label, from the library's own condensing and choice by excess of mass."""
    from hdbscan._hdbscan_linkage import label
    from hdbscan._hdbscan_tree import compute_stability, condense_tree, get_clusters

    # Further copies hang from their point at its core distance. They come first among equal
    # weights, so that copies are together before they join anything else.
    originals = np.repeat(np.arange(len(copies)), copies - 1)
    extras = [originals, len(copies) + np.arange(len(originals)), tree.core[originals]]
    edges = np.concatenate([np.column_stack(extras), np.column_stack([tree.edges, tree.weights])])
    condensed = condense_tree(label(edges[np.argsort(edges[:, 2], kind="stable")]), min_size)
    return get_clusters(condensed, compute_stability(condensed))[0][: len(copies)]
