"""Modes of operation: k-means leaves of story-free sentences, under a Ward tree.

Only a sample is embedded. A linear model learns those embeddings from the sentences' terms, and
then stands in for the embedder, so that placing a sentence needs nothing but the map.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from brittlemap.core.matrices import incidence
from brittlemap.modes.notation import OPERATORS
from brittlemap.modes.story import Corpus, masked, method_words
from brittlemap.text.words import Tokens

SENTENCES_PER_LEAF = 35
FIT_LIMIT = 20_000  # Leaves are fitted on at most this many sentences; the rest join the nearest.
EMBED_LIMIT = 2_000
BLOCK = 20_000
MAX_TERMS, DIMENSIONS, RIDGE = 8000, 64, 0.3
TERMS: dict[str, Any] = {"token_pattern": r"\S+", "ngram_range": (1, 2), "dtype": np.float32}
SIGNS = ("x", *OPERATORS, "#%", "#/#")  # the tokens that show what a story-free sentence calculates
WEIGHTS = (0.8, 1.0, 0.6)  # of a sentence's meaning, its terms and its signs
FAR = 0.01  # the share of the fitted sentences that count as too far from their leaf
UNSEEN = 0.4  # a sentence with a larger share of words that the fit never met is not placed well


@dataclass(frozen=True)
class Operations:
    spared: list[str]  # the words of no story
    seen: list[str]  # the words of the traces that are not names
    terms: list[str]
    rarity: np.ndarray  # of each term
    meaning: np.ndarray  # terms by dimensions of the embedding
    axes: np.ndarray  # terms by their own principal directions
    centres: np.ndarray
    least_typical: float
    cues: list[list[int]]  # the leaves under each mode

    def points(self, texts: Sequence[str] | np.ndarray) -> np.ndarray:
        """A story-free sentence's meaning, terms and signs, side by side."""
        weights = CountVectorizer(vocabulary=self.terms, **TERMS).transform(texts)
        weights.data = (np.log(weights.data) + 1) * self.rarity[weights.indices]
        parts = weights @ self.meaning, weights @ self.axes, _signs(texts)
        return np.hstack(
            [weight * _unit(part) for weight, part in zip(WEIGHTS, parts, strict=True)]
        )

    def locate(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Each sentence's leaf, and its typicality: minus its squared distance from the centre."""
        text_of, distinct = pd.factorize(np.array(masked(tokens, self.spared), dtype=object))
        leaf, typicality = np.zeros(len(distinct), int), np.zeros(len(distinct))
        for start in range(0, len(distinct), BLOCK):
            part = slice(start, start + BLOCK)
            leaf[part], typicality[part] = _nearest(self.points(distinct[part]), self.centres)
        return leaf[text_of], typicality[text_of]

    def misfits(self, tokens: Tokens, typicality: np.ndarray) -> np.ndarray:
        """Which sentences are far from every leaf, or made of words that the fit never met."""
        word = (tokens.kinds == "word")[tokens.ids] & ~tokens.capital
        unseen = word & ~tokens.among(self.seen)[tokens.ids]
        words, new = (np.bincount(tokens.rows(), x, len(tokens)) for x in (word, unseen))
        return (typicality < self.least_typical) | (new > UNSEEN * words)

    def under(self) -> sparse.csr_array:
        """Leaves by modes."""
        modes = [mode for mode, leaves in enumerate(self.cues) for _ in leaves]
        return incidence(np.concatenate(self.cues), modes, (len(self.centres), len(self.cues)))


def find_operations(
    corpus: Corpus,
    embed: Callable[[Sequence[str]], np.ndarray],
    *,
    min_problems: int,
    max_leaves: int,
    seed: int,
) -> tuple[Operations, np.ndarray]:
    """The operations, with a cue for every node, root first and leaves last; and their parents."""
    tokens, spared = corpus.tokens, method_words(corpus)
    fitted = np.random.default_rng(seed).permutation(len(tokens))[:FIT_LIMIT]
    texts = np.asarray(masked(tokens, spared), dtype=object)[fitted]
    seen = tokens.vocabulary[(tokens.kinds == "word") & tokens.lower_case].tolist()
    # One thread, because several add up in an order that varies from run to run.
    with threadpool_limits(1):
        operations = Operations(spared, seen, *_term_models(texts, embed, seed), np.zeros(0), 0, [])
    points = operations.points(texts)
    leaves = min(max_leaves, len(fitted) // SENTENCES_PER_LEAF, len(set(texts)))
    while True:
        centres = _centres(points, max(leaves, 1), seed)
        leaf, typicality = _nearest(points, centres)
        spread = pd.Series(corpus.problem[fitted]).groupby(leaf).nunique().median()
        if spread >= min_problems or leaves <= 1:
            break
        leaves = int(leaves * min(0.85, spread / min_problems + 0.1))
    centres = centres[np.unique(leaf)]
    under, parent = [[at] for at in range(len(centres))], np.full(2 * len(centres) - 1, -1)
    merges = hierarchy.linkage(centres, "ward")[:, :2].astype(int) if len(centres) > 1 else []
    for left, right in merges:
        parent[[left, right]] = len(parent) - 1 - len(under)
        under.append(under[left] + under[right])
    # Templated traces lie so close to their centres that any other would count as far.
    least = min(float(np.quantile(typicality, FAR)), -1.0)
    return replace(operations, centres=centres, least_typical=least, cues=under[::-1]), parent[::-1]


def _term_models(
    texts: np.ndarray, embed: Callable[[Sequence[str]], np.ndarray], seed: int
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    terms = TfidfVectorizer(max_features=MAX_TERMS, sublinear_tf=True, **TERMS)
    weights = terms.fit_transform(texts)
    axes = randomized_svd(weights, DIMENSIONS, n_iter=4, random_state=seed)[2].T
    sample = np.flatnonzero(~pd.Series(texts).duplicated())[:EMBED_LIMIT]
    vectors = embed(texts[sample].tolist())
    left, size, _ = randomized_svd(vectors - vectors.mean(axis=0), DIMENSIONS, random_state=seed)
    likeness = (weights[sample] @ weights[sample].T).toarray() + RIDGE * np.eye(len(sample))
    meaning = weights[sample].T @ linalg.solve(likeness, left * size, assume_a="pos")
    arrays = (np.ascontiguousarray(x, dtype=np.float32) for x in (terms.idf_, meaning, axes))
    return terms.get_feature_names_out().tolist(), *arrays  # type: ignore[return-value]


def _signs(masked: Sequence[str] | np.ndarray) -> np.ndarray:
    """Sentences by SIGNS: 1 where the sentence holds the sign."""
    tokens = (set(text.split()) for text in masked)
    return np.array([[sign in seen for sign in SIGNS] for seen in tokens], dtype=np.float32)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _centres(points: np.ndarray, leaves: int, seed: int) -> np.ndarray:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")  # empty leaves are dropped
        return KMeans(leaves, n_init=1, max_iter=30, random_state=seed).fit(points).cluster_centers_


def _nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # A sparse product sums each row alone. BLAS would round a row by its place in the batch.
    closeness = 2 * (sparse.csr_array(points) @ centres.T) - (centres**2).sum(axis=1)
    return closeness.argmax(axis=1), closeness.max(axis=1) - (points**2).sum(axis=1)
