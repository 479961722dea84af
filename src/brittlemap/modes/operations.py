"""Modes of operation: k-means leaves of story-free sentences, under a Ward tree.

Nothing here is random and nothing is embedded, because k-means turns the least change in its input
or its start into other groups. So the same sentences give the same modes on any machine.
"""

import heapq
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from brittlemap.core.matrices import incidence
from brittlemap.modes.corpus import Corpus, masked
from brittlemap.modes.notation import OPERATORS
from brittlemap.text.words import FILLER

SENTENCES_PER_LEAF = 35
FIT_LIMIT = 20_000  # Leaves are fitted on at most this many sentences; the rest join the nearest.
BLOCK = 20_000
MAX_TERMS, DIMENSIONS = 1500, 64
TERMS: dict[str, Any] = {"token_pattern": r"\S+", "ngram_range": (1, 2)}
SIGNS = ("x", *OPERATORS, "#%", "#/#")  # the tokens that show what a story-free sentence calculates
TERM_WEIGHT, WORD_WEIGHT, SIGN_WEIGHT = (
    1.0,
    1.2,
    0.6,
)  # all terms, words of content alone, and signs
LOOSEST = 0.55  # a branch with more of the variance of all sentences has no typical one
FAR = 0.01  # the share of the fitted sentences that count as too far from their leaf
UNSEEN = 0.4  # a sentence with a larger share of words that the fit never met is not placed well
ROUNDING = 1e-9  # numbers that differ by less are equal


class Located(NamedTuple):
    holds: sparse.csc_array  # sentences by modes
    leaf: np.ndarray  # of each sentence: its finest operation
    misfits: np.ndarray  # is it far from every leaf, or made of words that the fit never met?

    @classmethod
    def nowhere(cls, size: int) -> Self:
        return cls(sparse.csc_array((size, 0), dtype=bool), np.full(size, -1), np.ones(size, bool))


@dataclass(frozen=True)
class Operations:
    spared: list[str]  # the words of no story
    seen: list[str]  # the words of the traces that are not names
    terms: list[str]
    rarity: np.ndarray  # of each term
    axes: np.ndarray  # terms by dimensions
    blocks: list[list[Any]]  # runs of dimensions: the first, the end, and the length to scale it to
    centres: np.ndarray
    least_typical: float
    cues: list[list[int]]  # the leaves under each mode: the root first, the leaves last, in reverse

    @classmethod
    def fit(cls, corpus: Corpus, min_problems: int, max_leaves: int) -> Self:
        tokens, spared = corpus.tokens, corpus.method_words()
        seen = tokens.vocabulary[(tokens.kinds == "word") & tokens.lower_case].tolist()
        table = pd.DataFrame({"text": masked(tokens, spared), "problem": corpus.problem})
        table = table.sort_values(["text", "problem"]).iloc[:: -(-len(table) // FIT_LIMIT)]
        # One thread, because several add up in an order that varies from run to run.
        with threadpool_limits(1):
            terms, rarity, weights = _commonest_terms(table["text"])
            content = np.isin(terms, sorted(set(spared) - FILLER))
            of_terms, of_words = _axes(weights, np.ones(len(terms), bool)), _axes(weights, content)
            axes, cut = np.hstack([of_terms, of_words]), of_terms.shape[1]
            blocks = [[0, cut, TERM_WEIGHT], [cut, axes.shape[1], WORD_WEIGHT]]
            space = cls(spared, seen, terms, rarity, axes, blocks, np.zeros(0), 0, [])
            points = space._points(table["text"])
            centres = _leaves(points, table["problem"], min_problems, max_leaves)
        leaf, typicality = _nearest(points, centres)
        # Templated traces lie so close to their centres that any other would count as far.
        least = min(float(np.quantile(typicality, FAR)) - ROUNDING, -1.0)
        cues = _branches(points, leaf, centres)
        return replace(space, centres=centres, least_typical=least, cues=cues)

    def transform(self, corpus: Corpus) -> Located:
        tokens = corpus.tokens
        text_of, distinct = pd.factorize(np.array(masked(tokens, self.spared), dtype=object))
        leaf, typicality = np.zeros(len(distinct), int), np.zeros(len(distinct))
        for start in range(0, len(distinct), BLOCK):
            part = slice(start, start + BLOCK)
            leaf[part], typicality[part] = _nearest(self._points(distinct[part]), self.centres)
        word = (tokens.kinds == "word")[tokens.ids] & ~tokens.capital
        unseen = word & ~tokens.among(self.seen)[tokens.ids]
        words, new = (np.bincount(tokens.rows(), x, len(tokens)) for x in (word, unseen))
        misfits = (typicality[text_of] < self.least_typical) | (new > UNSEEN * words)
        leaf = leaf[text_of]
        return Located(self.under()[leaf].tocsc(), len(self.cues) - 1 - leaf, misfits)

    def under(self) -> sparse.csr_array:
        """Leaves by cues."""
        modes = [mode for mode, leaves in enumerate(self.cues) for _ in leaves]
        return incidence(np.concatenate(self.cues), modes, (len(self.centres), len(self.cues)))

    def _points(self, texts: pd.Series | np.ndarray) -> np.ndarray:
        """A story-free sentence's terms, words and signs, side by side."""
        precision = self.axes.dtype
        weights = CountVectorizer(vocabulary=self.terms, dtype=precision, **TERMS).transform(texts)
        weights.data = (np.log(weights.data) + 1) * self.rarity[weights.indices]
        parts = [size * _unit(weights @ self.axes[:, a:b]) for a, b, size in self.blocks]
        held = (set(text.split()) for text in texts)
        signs = np.array([[sign in tokens for sign in SIGNS] for tokens in held], dtype=precision)
        return np.hstack([*parts, SIGN_WEIGHT * _unit(signs)])


def _commonest_terms(texts: pd.Series) -> tuple[list[str], np.ndarray, sparse.csr_matrix]:
    """The terms, their inverse document frequencies, and the texts by their TF-IDF weights."""
    counter, weighting = CountVectorizer(**TERMS), TfidfTransformer(sublinear_tf=True)
    counts = counter.fit_transform(texts)
    # The vectoriser's own `max_features` breaks ties differently on different processors.
    kept = np.sort(np.argsort(-counts.getnnz(axis=0), kind="stable")[:MAX_TERMS])
    weights = weighting.fit_transform(counts[:, kept])
    return counter.get_feature_names_out()[kept].tolist(), weighting.idf_, weights


def _axes(weights: sparse.csr_matrix, chosen: np.ndarray) -> np.ndarray:
    """Terms by the principal axes of the chosen ones."""
    if not (count := int(chosen.sum())):
        return np.zeros((len(chosen), 0))
    own, largest = normalize(weights[:, chosen]), [max(count - DIMENSIONS - 1, 0), count - 1]
    sizes, found = linalg.eigh((own.T @ own).toarray(), subset_by_index=largest)
    # An axis is not determined if it has no size, or the same as one that is left out.
    found = found[:, sizes > (sizes[0] if count > DIMENSIONS else 0) + ROUNDING * sizes[-1]]
    axes = np.zeros((len(chosen), found.shape[1]))
    axes[chosen] = found
    return axes


def _leaves(points: np.ndarray, problem: pd.Series, min_problems: int, most: int) -> np.ndarray:
    """The centres, in order of their first points. There are fewer until the median leaf spans
    `min_problems`."""
    count = max(min(most, len(points) // SENTENCES_PER_LEAF), 1)
    while True:
        start = _halved(points, count)
        centres = KMeans(len(start), init=start, max_iter=30).fit(points).cluster_centers_
        leaf = _nearest(points, centres)[0]
        spread = problem.groupby(leaf).nunique().median()
        if spread >= min_problems or len(start) == 1:
            return centres[pd.unique(leaf)]
        count = max(int(len(start) * min(0.85, spread / min_problems + 0.1)), 1)


def _halved(points: np.ndarray, count: int) -> np.ndarray:
    """A start for k-means: the widest part is cut across its principal axis, again and again."""

    def part(rows: np.ndarray) -> tuple[float, int, np.ndarray]:
        return -round(points[rows].var(axis=0).sum() * len(rows), 6), rows[0], rows

    parts = [part(np.arange(len(points)))]
    while len(parts) < count and parts[0][0] < 0:
        rows = heapq.heappop(parts)[2]
        centred = points[rows] - points[rows].mean(axis=0)
        along = centred @ linalg.eigh(centred.T @ centred)[1][:, -1]
        side = along * np.sign(along[np.abs(along) > ROUNDING][0]) > ROUNDING  # an axis has no sign
        for half in (rows[side], rows[~side]):
            heapq.heappush(parts, part(half))
    return np.array([points[rows].mean(axis=0) for *_, rows in sorted(parts)])


def _branches(points: np.ndarray, leaf: np.ndarray, centres: np.ndarray) -> list[list[int]]:
    """The leaves under the root, under each branch that is tight enough, and under each leaf."""
    under = [[at] for at in range(len(centres))]
    for left, right, *_ in hierarchy.linkage(centres, "ward") if len(centres) > 1 else []:
        under.append(under[int(left)] + under[int(right)])
    limit = LOOSEST * points.var(axis=0).sum()
    return [
        leaves
        for leaves in reversed(under)
        if len(leaves) in (1, len(centres))
        or points[np.isin(leaf, leaves)].var(axis=0).sum() <= limit
    ]


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's centre, and its typicality: minus its squared distance from it."""
    # A sparse product sums each row alone. BLAS would round a row by its place in the batch.
    closeness = 2 * (sparse.csr_array(points) @ centres.T) - (centres**2).sum(axis=1)
    return closeness.argmax(axis=1), closeness.max(axis=1) - (points**2).sum(axis=1)
