"""Exact nearest neighbours by matrix products, which beat search trees in hundreds of dimensions.

Distances here are squared and in float32, which suits vectors of about unit length.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress

TILE = 1024  # A tile of 1024 x 1024 distances stays in the processor's cache.


def as_vectors(vectors: np.ndarray) -> np.ndarray:
    fault = "Vectors must be a table of finite numbers, with a row a sentence."
    try:
        vectors = np.ascontiguousarray(vectors, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise BrittlemapError(fault) from error
    if not len(vectors):
        return vectors.reshape(0, 1)
    if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors.sum(axis=1)).all():
        raise BrittlemapError(fault)
    return vectors


def distinct_rows(vectors: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct vectors, as they first come in `order`, and each row's place among them."""
    first_rows: dict[bytes, int] = {}  # by their digests: np.unique would copy the vectors thrice
    first = np.empty(len(vectors), dtype=np.intp)
    for row in order:
        first[row] = first_rows.setdefault(sha256(vectors[row]).digest(), row)
    rows = order[first[order] == order]
    places = np.empty(len(vectors), dtype=np.intp)
    places[rows] = np.arange(len(rows))
    return vectors[rows], places[first]


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def squared_distances(
    a: np.ndarray, b: np.ndarray, a_squared: np.ndarray, b_squared: np.ndarray
) -> np.ndarray:
    tile = (-2 * a) @ b.T
    tile += a_squared[:, None]
    tile += b_squared
    return tile


def nearest(points: np.ndarray, targets: np.ndarray, k: int) -> np.ndarray:
    """For each point, the rows of its k nearest targets, nearest first."""
    halves = squared_lengths(targets) / 2
    found = np.empty((len(points), k), dtype=np.intp)

    def search(start: int) -> None:
        closeness = points[start : start + TILE] @ targets.T
        closeness -= halves
        for rank in range(k):
            found[start : start + TILE, rank] = best = closeness.argmax(axis=1)
            closeness[np.arange(len(best)), best] = -np.inf

    with _cores() as pool:
        list(pool.map(search, range(0, len(points), TILE)))
    return found


@contextmanager
def _cores() -> Iterator[ThreadPoolExecutor]:
    """A tile to a core beats all cores on one tile, and rounds alike on any number of them."""
    with threadpool_limits(1), ThreadPoolExecutor(cpu_count()) as pool:
        yield pool


def neighbours(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each point's k nearest points, itself first, and the squared distances to them.

    Each pair is multiplied once. Only a distance under a point's kth best so far is looked at.
    """
    k = min(k, len(points))
    squared = squared_lengths(points)
    rows = np.zeros((len(points), k), dtype=np.intp)
    best = np.full((len(points), k), np.inf, dtype=np.float32)
    bound = np.full(len(points), np.inf, dtype=np.float32)  # each point's kth best so far
    parts = [slice(start, start + TILE) for start in range(0, len(points), TILE)]
    rounds = [[(part, part) for part in parts]]
    rounds += [[(a, b) for b in parts[at + 1 :]] for at, a in enumerate(parts)]

    def candidates(pair: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, columns and distances of the pairs in a tile that may be among the best."""
        a, b = pair
        tile = squared_distances(points[a], points[b], squared[a], squared[b])
        if a == b:
            np.fill_diagonal(tile, -np.inf)
            width = min(k, len(tile))
            near = tile <= np.partition(tile, width - 1, axis=1)[:, width - 1, None]
        else:  # a bound may be out of date, which only lets more through
            near = (tile < bound[a, None]) | (tile < bound[b])
        i, j = np.divmod(np.flatnonzero(near), tile.shape[1])
        return i, j, tile[i, j]

    with _cores() as pool, progress("Finding neighbours", sum(map(len, rounds)), "tile") as bar:
        for pairs in rounds:
            for (a, b), (i, j, distance) in zip(pairs, pool.map(candidates, pairs), strict=True):
                for own, other, point, row in [(a, b, i, j), (b, a, j, i)][: 1 + (a != b)]:
                    new = distance < bound[own][point]
                    _keep_best(
                        rows[own], best[own], point[new], row[new] + other.start, distance[new]
                    )
                    bound[own] = best[own].max(axis=1)
                bar.update()
    order = np.argsort(best, axis=1, kind="stable")
    return np.take_along_axis(rows, order, 1), np.take_along_axis(best, order, 1).clip(min=0)


def _keep_best(
    rows: np.ndarray, best: np.ndarray, point: np.ndarray, row: np.ndarray, distance: np.ndarray
) -> None:
    """Offer each `point` a new neighbour, and keep in place the nearest of the old and the new."""
    order = np.argsort(point, kind="stable")
    offered, first, offers = np.unique(point[order], return_index=True, return_counts=True)
    k = best.shape[1]
    room = ((0, 0), (0, offers.max(initial=0)))
    all_rows = np.pad(rows[offered], room)
    all_best = np.pad(best[offered], room, constant_values=np.inf)
    line = np.repeat(np.arange(len(offered)), offers)
    slot = k + np.arange(len(order)) - first[line]
    all_rows[line, slot], all_best[line, slot] = row[order], distance[order]
    kept = np.argpartition(all_best, k - 1, axis=1)[:, :k]
    rows[offered] = np.take_along_axis(all_rows, kept, axis=1)
    best[offered] = np.take_along_axis(all_best, kept, axis=1)
