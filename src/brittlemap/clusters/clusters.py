"""The paper's clusters: HDBSCAN directly on the sentence vectors.

Every copy of a sentence counts as a point, as it does in the `hdbscan` library, so a sentence that
is written `min_cluster_size` times can be a cluster alone. All its copies get one label.
"""

from collections.abc import Sequence

import numpy as np

from brittlemap.clusters.neighbours import distinct_rows
from brittlemap.clusters.spanning import Tree, approximate_tree, exact_tree
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn

NOISE = -1


def cluster(vectors: np.ndarray, min_cluster_size: int = 5, min_samples: int = 2) -> np.ndarray:
    """Exact HDBSCAN: a cluster id for each row, with -1 for noise. Cluster 0 is the largest.

    The order of the rows changes neither the clusters nor their ids.
    """
    return _cluster(vectors, min_cluster_size, min_samples, exact_limit=len(vectors), seed=0)[0]


def cluster_study(
    vectors: np.ndarray,
    problem_ids: Sequence[str],
    *,
    min_cluster_size: int,
    min_samples: int,
    exact_limit: int = 150_000,
    seed: int,
) -> tuple[np.ndarray, str]:
    """Cluster ids, and a note for the outputs, which is empty when the ids are exact.

    Past `exact_limit` distinct sentences the search for neighbours is approximate. No problem is
    left out, because most clusters are the sentences of one or two problems.
    """
    labels, exact = _cluster(vectors, min_cluster_size, min_samples, exact_limit, seed)
    note = (
        f"The clusters are approximate: the study has more than {exact_limit:,} distinct "
        f"sentences, so each of the {len(vectors):,} sentences of its {len(set(problem_ids)):,} "
        "problems was compared only with those in the same regions of the embedding space."
    )
    return labels, "" if exact else note


def _cluster(
    vectors: np.ndarray, min_cluster_size: int, min_samples: int, exact_limit: int, seed: int
) -> tuple[np.ndarray, bool]:
    if min_cluster_size < 2 or min_samples < 1:
        raise BrittlemapError(
            "min_cluster_size must be 2 or more and min_samples 1 or more, "
            f"but they are {min_cluster_size} and {min_samples}."
        )
    if len(vectors) < 2 * min_cluster_size:  # HDBSCAN's clusters are born in pairs.
        return np.full(len(vectors), NOISE), True
    points, places = distinct_rows(vectors)
    copies = np.bincount(places)
    if exact := len(points) <= exact_limit:
        tree = exact_tree(points, copies, min_samples)
    else:
        tree = approximate_tree(points, copies, min_samples, seed)
    labels = _by_size(_select(tree, copies, min_cluster_size)[places])
    if (share := np.mean(labels == 0)) > 0.5:
        warn(
            f"one cluster holds {share:.0%} of the sentences, so the clusters say little. "
            f"Try a lower min_samples (now {min_samples}) or min_cluster_size "
            f"(now {min_cluster_size})."
        )
    return labels, exact


def _select(tree: Tree, copies: np.ndarray, min_size: int) -> np.ndarray:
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


def _by_size(labels: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels[labels != NOISE])
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(ranks, NOISE)[labels]
