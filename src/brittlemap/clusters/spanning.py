"""HDBSCAN's slow step: the minimum spanning tree under mutual reachability.

A point's core distance is the distance to its `min_samples`-th nearest other sentence. The mutual
reachability of two points is the largest of their distance and their two core distances
(Campello, Moulavi and Sander, 2013). Points are distinct, and `copies` counts their sentences.

One core distance is the weight of several edges, so exact ties are everywhere, and they decide
which cluster gets a point between two. The library breaks them by the order of the rows. Here the
shorter edge goes first, which a change in the vectors' last digits leaves as it is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csgraph

from brittlemap.clusters.neighbours import (
    TILE,
    nearest,
    neighbours,
    squared_distances,
    squared_lengths,
)
from brittlemap.core.messages import progress

SPARE_NEIGHBOURS = 14  # Beyond the core. More of them mean fewer points to search from again.
CELL_POINTS = 1000
CELLS_A_POINT = 3


@dataclass(frozen=True)
class SpanningTree:
    edges: np.ndarray  # Pairs of rows, lightest first.
    weights: np.ndarray  # Each edge's mutual reachability.
    core: np.ndarray  # Each point's core distance.


def exact_tree(points: np.ndarray, copies: np.ndarray, min_samples: int) -> SpanningTree:
    """The tree by Borůvka's method: in each round every component takes its shortest edge out.

    Lists of neighbours usually hold that edge. A point is searched from again only when an edge
    that its list lacks could be shorter than the best that its component knows.
    """
    everyone = np.arange(len(points))
    near, reach = neighbours(points, 1 + min_samples + SPARE_NEIGHBOURS)
    counted = np.cumsum(copies[near], axis=1)
    rank = np.minimum((counted <= min_samples).sum(axis=1), near.shape[1] - 1)
    core, core_neighbour = reach[everyone, rank], near[everyone, rank]
    # Borůvka's method takes any of the edges that tie. These are all the others that might.
    inner, column = np.nonzero(np.arange(near.shape[1]) <= rank[:, None])
    tied = np.column_stack([inner, near[inner, column]])[column > 0]
    floor = reach[:, -1].copy()  # No unlisted edge out of the point's component is shorter.
    reach = np.maximum(reach, np.maximum(core[:, None], core[near]))

    edges, component = np.empty((0, 2), dtype=np.intp), everyone
    while (sizes := np.bincount(component)).size > 1:
        reach[component[near] == component[:, None]] = np.inf
        shortest = np.full(len(sizes), np.inf, dtype=np.float32)
        np.minimum.at(shortest, component, reach.min(axis=1))
        active = component != sizes.argmax()  # The largest can wait for the others to reach it.
        unsure = np.flatnonzero(active & (floor < shortest[component]))
        # Column 0 began as the point itself, so it is free to hold what the search finds.
        near[unsure, 0], floor[unsure] = _shortest_out(points, core, component, unsure)
        reach[unsure, 0] = floor[unsure]

        choice = reach.argmin(axis=1)
        order = np.lexsort((reach[everyone, choice], component))
        leaders = order[np.cumsum(sizes) - sizes]
        leaders = leaders[active[leaders]]
        taken = np.column_stack([leaders, near[leaders, choice[leaders]]])
        edges = np.concatenate([edges, taken])
        component = _components(edges, len(points))
    core = _distances(points, np.column_stack([everyone, core_neighbour]))
    return _lightest_tree(points, np.concatenate([edges, tied]), core)


def _shortest_out(
    points: np.ndarray, core: np.ndarray, component: np.ndarray, sources: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each source's most reachable point in another component, and that squared reachability."""
    squared = squared_lengths(points)
    target = np.zeros(len(sources), dtype=np.intp)
    best = np.full(len(sources), np.inf, dtype=np.float32)
    with progress("Joining clusters", len(sources), "sentence") as bar:
        for first in range(0, len(sources), TILE):
            part = slice(first, first + TILE)
            rows = sources[part]
            block = points[rows]
            for start in range(0, len(points), TILE):
                others = slice(start, start + TILE)
                tile = squared_distances(block, points[others], squared[rows], squared[others])
                np.maximum(tile, core[others], out=tile)
                tile[component[rows, None] == component[others]] = np.inf
                column = tile.argmin(axis=1)
                found = tile[np.arange(len(rows)), column]
                target[part] = np.where(found < best[part], column + start, target[part])
                best[part] = np.minimum(found, best[part])
            bar.update(len(rows))
    return target, np.maximum(best, core[sources])


def approximate_tree(
    points: np.ndarray, copies: np.ndarray, min_samples: int, seed: int
) -> SpanningTree:
    """As `exact_tree`, in nearly linear time, from exact trees of overlapping k-means cells."""
    cells = _cells(points, seed)
    core = np.full(len(points), np.inf)
    trees = []
    with progress("Clustering", len(cells), "cell") as bar:
        for cell in cells:
            if len(cell) > min_samples:
                tree = exact_tree(points[cell], copies[cell], min_samples)
                core[cell] = np.minimum(core[cell], tree.core)
                trees.append(cell[tree.edges])
            bar.update()
    edges = np.concatenate([np.empty((0, 2), dtype=np.intp), *trees])
    # Groups that share no cell are far apart, so one point can stand for each.
    _, envoys = np.unique(_components(edges, len(points)), return_index=True)
    bridges = exact_tree(points[envoys], copies[envoys], min_samples)
    core[envoys] = np.where(np.isinf(core[envoys]), bridges.core, core[envoys])
    return _lightest_tree(points, np.concatenate([edges, envoys[bridges.edges]]), core)


def _cells(points: np.ndarray, seed: int) -> list[np.ndarray]:
    """The rows in each cell. A point lies in the cells of its few nearest centres."""
    count = len(points) // CELL_POINTS + 1
    sample = points[np.random.default_rng(seed).permutation(len(points))[: 64 * count]]
    centres = sample[:count].copy()
    for _ in range(5):  # scikit-learn's k-means would vary with the number of threads.
        owner = nearest(sample, centres, 1)[:, 0]
        for centre in np.unique(owner):
            centres[centre] = sample[owner == centre].mean(axis=0)
    owners = nearest(points, centres, min(CELLS_A_POINT, count))
    rows = np.argsort(owners, axis=None, kind="stable") // owners.shape[1]
    return np.split(rows, np.cumsum(np.bincount(owners.ravel()))[:-1])


def _distances(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Distances by subtraction, which unlike a product stays accurate for very close points."""
    blocks = np.array_split(pairs, len(pairs) // 256 + 1)
    squared = [squared_lengths(points[block[:, 0]] - points[block[:, 1]]) for block in blocks]
    return np.sqrt(np.concatenate(squared), dtype=np.float64)


def _graph(edges: np.ndarray, size: int) -> coo_array:
    """Edges that weigh 1, 2, ... in turn. SciPy before 1.17 needs 32-bit rows."""
    return coo_array((np.arange(1.0, len(edges) + 1), edges.T.astype(np.int32)), shape=(size, size))


def _components(edges: np.ndarray, size: int) -> np.ndarray:
    return csgraph.connected_components(_graph(edges, size), directed=False)[1]


def _lightest_tree(points: np.ndarray, edges: np.ndarray, core: np.ndarray) -> SpanningTree:
    edges = np.unique(np.sort(edges, axis=1), axis=0)
    lengths = _distances(points, edges)
    weights = np.maximum(lengths, core[edges].max(axis=1))
    order = np.lexsort((lengths, weights))
    turns = csgraph.minimum_spanning_tree(_graph(edges[order], len(points))).data
    kept = order[np.sort(turns).astype(np.intp) - 1]
    return SpanningTree(edges[kept], weights[kept], core)
