"""Texts as points: latent semantic analysis and k-means.

k-means turns the least change in its input or its start into other groups, so nothing here depends
on a seed, and what rounding could decide is rounded off first. scikit-learn would take longer to
import than these take to run.
"""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg, sparse

from brittlemap.core.matrices import averaging

SPARE, PASSES = 24, 3  # more axes than are wanted help those to converge
STEPS = 30  # of k-means, at most
DIGITS = 9
ROUNDING = 10.0**-DIGITS  # numbers that differ by less are equal


def term_counts(texts: Iterable[str], terms: Sequence[str]) -> sparse.csr_array:
    """Texts by the given terms. A term is a token, or two in a row."""
    found, counts = _all_terms(texts)
    counts.resize((counts.shape[0], len(found) + 1))  # an empty column, for a term that none has
    return counts[:, pd.Index(found).get_indexer(pd.Index(terms))]


def commonest_terms(
    texts: Iterable[str], most: int, fewest: int = 1
) -> tuple[list[str], sparse.csr_array]:
    """The terms that the most texts hold, at least `fewest` each, and the texts by those."""
    found, counts = _all_terms(texts)
    spread = (counts > 0).sum(axis=0)
    order = np.argsort(found, kind="stable")
    kept = order[np.sort(np.argsort(-spread[order], kind="stable")[:most])]
    kept = kept[spread[kept] >= fewest]
    return found[kept].tolist(), counts[:, kept]


def _all_terms(texts: Iterable[str]) -> tuple[np.ndarray, sparse.csr_array]:
    split = pc.split_pattern(pa.array(list(texts), pa.large_string()), " ")
    row, tokens = pc.list_parent_indices(split).to_numpy(), split.flatten().dictionary_encode()
    token, spelt = tokens.indices.to_numpy().astype(int), np.array(tokens.dictionary, dtype=object)
    first = np.flatnonzero(row[:-1] == row[1:])
    pair, pairs = pd.factorize(token[first] * len(spelt) + token[first + 1])
    terms = np.concatenate([spelt, spelt[pairs // len(spelt)] + " " + spelt[pairs % len(spelt)]])
    where = np.concatenate([row, row[first]]), np.concatenate([token, len(spelt) + pair])
    return terms, sparse.csr_array((np.ones(len(where[0])), where), (len(split), len(terms)))


def rarity(counts: sparse.sparray) -> np.ndarray:
    """Each term's inverse document frequency."""
    return np.log((1 + counts.shape[0]) / (1 + (counts > 0).sum(axis=0)))


def unit(rows: sparse.sparray | np.ndarray) -> sparse.csr_array | np.ndarray:
    """Each row scaled to length 1, unless it has none."""
    scaled = rows / np.maximum(np.sqrt((rows * rows).sum(axis=1)), 1e-6)[:, None]
    return sparse.csr_array(scaled) if sparse.issparse(rows) else scaled


def principal_axes(
    rows: sparse.sparray, count: int = 64, centred: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The columns by their first axes, and each axis's singular value. It is subspace iteration
    from one fixed start."""
    if not (width := rows.shape[1]):
        return np.zeros((0, 0)), np.zeros(0)
    basis = np.random.default_rng(0).normal(size=(width, min(width, count + SPARE)))
    mean = rows.mean(axis=0) * centred

    def times_gram(vectors: np.ndarray) -> np.ndarray:
        return rows.T @ (rows @ vectors - mean @ vectors)

    for _ in range(PASSES):
        basis = linalg.qr(times_gram(times_gram(basis)), mode="economic", check_finite=False)[0]
    sizes, found = linalg.eigh(basis.T @ times_gram(basis))
    # An axis is not determined if it has no size, or the same as one that is left out.
    kept = sizes > sizes[:-count].max(initial=0) + ROUNDING * max(sizes[-1], 1)
    return basis @ found[:, kept], np.sqrt(sizes[kept])


def k_means(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` centres, in order of their first points, and each point's centre."""
    part = _halved(points, count)
    for _ in range(STEPS):
        centres, before = averaging(part) @ points, part
        part, used = pd.factorize(_closeness(points, centres).argmax(axis=1))
        if (part == before).all():
            break
    return centres[used], part


def nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's centre, and its typicality: minus its squared distance from it."""
    closeness = _closeness(points, centres)
    return closeness.argmax(axis=1), closeness.max(axis=1) - np.einsum("ij,ij->i", points, points)


def _closeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Of two centres that are equally near, the first is made the nearer."""
    closeness = points @ (2 * centres.T.astype(float))
    closeness -= (centres**2).sum(axis=1) + ROUNDING / 1000 * np.arange(len(centres))
    return closeness


def _halved(points: np.ndarray, count: int) -> np.ndarray:
    """A start for k-means: the widest part is cut across its principal axis, again and again."""

    def part(rows: np.ndarray) -> tuple[float, int, np.ndarray, np.ndarray]:
        centred = points[rows] - points[rows].mean(axis=0)
        return -round(np.vdot(centred, centred), 6), rows[0], rows, centred

    parts, last = [part(np.arange(len(points)))], [points.shape[1] - 1] * 2
    while len(parts) < count and parts[0][0] < 0:
        *_, rows, centred = heapq.heappop(parts)
        along = centred @ linalg.eigh(centred.T @ centred, subset_by_index=last)[1][:, 0]
        side = along * np.sign(along[np.abs(along) > ROUNDING][0]) > ROUNDING  # an axis has no sign
        for half in (rows[side], rows[~side]):
            heapq.heappush(parts, part(half))
    found = np.zeros(len(points), dtype=int)
    for number, (_, _, rows, _) in enumerate(sorted(parts)):
        found[rows] = number
    return found
