"""Modes of operation: k-means leaves of story-free sentences, under a Ward tree."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy

from brittlemap.core.matrices import averaging, incidence
from brittlemap.modes import space
from brittlemap.modes.corpus import Corpus, masked
from brittlemap.modes.notation import OPERATORS
from brittlemap.text.words import FILLER

SENTENCES_PER_LEAF = 35
FIT_LIMIT = 10_000  # Leaves are fitted on at most this many sentences; the rest join the nearest.
BLOCK = 20_000
MAX_TERMS = 1500
SIGNS = ("x", *OPERATORS, "#%", "#/#")  # the tokens that show what a story-free sentence calculates
TERM_WEIGHT, WORD_WEIGHT, SIGN_WEIGHT = 1.0, 1.2, 0.6  # all terms, words of content, and signs
LOOSEST = 0.55  # a branch with more of the variance of all sentences has no typical one
FAR = 0.01  # the share of the fitted sentences that count as too far from their leaf
UNSEEN = 0.4  # a sentence with a larger share of words that the fit never met is not placed well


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
        terms, counts = space.commonest_terms(table["text"], MAX_TERMS)
        rarity = space.rarity(counts) + 1
        weights = _weighted(counts, rarity)
        content = np.isin(terms, sorted(set(spared) - FILLER))
        of_terms, of_words = _axes(weights, np.ones(len(terms), bool)), _axes(weights, content)
        axes, cut = np.hstack([of_terms, of_words]), of_terms.shape[1]
        blocks = [[0, cut, TERM_WEIGHT], [cut, axes.shape[1], WORD_WEIGHT]]
        unfitted = cls(spared, seen, terms, rarity, axes, blocks, np.zeros(0), 0, [])
        points = unfitted._points(table["text"])
        centres = _leaves(points, table["problem"], min_problems, max_leaves)
        leaf, typicality = space.nearest(points, centres)
        # Templated traces lie so close to their centres that any other would count as far.
        least = min(float(np.quantile(typicality, FAR)) - space.ROUNDING, -1.0)
        cues = _branches(points, leaf, centres)
        return replace(unfitted, centres=centres, least_typical=least, cues=cues)

    def transform(self, corpus: Corpus) -> Located:
        tokens = corpus.tokens
        text_of, distinct = pd.factorize(np.array(masked(tokens, self.spared), dtype=object))
        leaf, typicality = np.zeros(len(distinct), int), np.zeros(len(distinct))
        for start in range(0, len(distinct), BLOCK):
            part = slice(start, start + BLOCK)
            leaf[part], typicality[part] = space.nearest(self._points(distinct[part]), self.centres)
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
        counts = space.term_counts(texts, [*self.terms, *SIGNS])
        weights = _weighted(counts[:, : -len(SIGNS)], self.rarity)
        parts = [size * space.unit(weights @ self.axes[:, a:b]) for a, b, size in self.blocks]
        return np.hstack(
            [*parts, SIGN_WEIGHT * space.unit(counts[:, -len(SIGNS) :].sign().toarray())]
        )


def _weighted(counts: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """TF-IDF, with the logarithm of a count."""
    weights = counts.copy()
    weights.data = (np.log(counts.data) + 1) * rarity[counts.indices]
    return weights


def _axes(weights: sparse.csr_array, chosen: np.ndarray) -> np.ndarray:
    """Terms by the principal axes of the chosen ones."""
    found = space.principal_axes(space.unit(weights[:, chosen]))[0]
    axes = np.zeros((len(chosen), found.shape[1]))
    axes[chosen] = found
    return axes


def _leaves(points: np.ndarray, problem: pd.Series, min_problems: int, most: int) -> np.ndarray:
    """The centres, in order of their first points. There are fewer until the median leaf spans
    `min_problems`."""
    count = max(min(most, len(points) // SENTENCES_PER_LEAF), 1)
    while True:
        centres, leaf = space.k_means(points, count)
        spread = problem.groupby(leaf).nunique().median()
        if spread >= min_problems or len(centres) == 1:
            return centres
        count = max(int(len(centres) * min(0.85, spread / min_problems + 0.1)), 1)


def _branches(points: np.ndarray, leaf: np.ndarray, centres: np.ndarray) -> list[list[int]]:
    """The leaves under the root, under each branch that is tight enough, and under each leaf."""
    under = [[at] for at in range(len(centres))]
    for left, right, *_ in hierarchy.linkage(centres, "ward") if len(centres) > 1 else []:
        under.append(under[int(left)] + under[int(right)])
    sizes = np.bincount(leaf, minlength=len(centres))
    sums = sizes[:, None] * (averaging(leaf) @ points)
    squares = np.bincount(leaf, (points * points).sum(axis=1))

    def variance(leaves: list[int]) -> float:
        size = sizes[leaves].sum()
        return squares[leaves].sum() / size - ((sums[leaves].sum(axis=0) / size) ** 2).sum()

    limit = LOOSEST * variance(under[-1])
    return [x for x in under[::-1] if len(x) in (1, len(centres)) or variance(x) <= limit]
