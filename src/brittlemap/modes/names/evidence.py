"""A sample of each group's sentences, and how well a pattern tells them from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from brittlemap.modes.names.book import Name, book, names_for
from brittlemap.modes.names.patterns import Matcher
from brittlemap.text.words import Tokens, index

BACKGROUND = 12_000  # sentences drawn from the whole log
FEWEST, MOST = 45, 600  # sentences of a group: a rare one is topped up


@dataclass(frozen=True)
class Groups:
    """Rows of a sample: each group's, and some that stand for the whole log."""

    members: list[np.ndarray]
    background: np.ndarray
    shares: np.ndarray  # of the log's sentences, in each group

    def within(self, keep: np.ndarray) -> "Groups":
        members = [rows[keep[rows]] for rows in self.members]
        return Groups(members, self.background[keep[self.background]], self.shares)

    def rates(
        self, group: int, found: np.ndarray, overall: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each column of `found`: its share of the group's sentences, and of the others."""
        rows, share = self.members[group], self.shares[group]
        overall = self.overall(found) if overall is None else overall
        inside = found[rows].sum(axis=0) / max(len(rows), 1)
        return inside, np.clip((overall - share * inside) / max(1 - share, 1e-9), 0, 1)

    def overall(self, found: np.ndarray) -> np.ndarray:
        axis = 0 if found.ndim > 1 else None  # None counts far faster
        count = np.count_nonzero(found.take(self.background, axis=0), axis=axis)
        return np.asarray(count) / max(len(self.background), 1)

    def fit(self, group: int, found: np.ndarray) -> float:
        """The share of the group's sentences that are found, less the share of the others."""
        if not len(self.members[group]):
            return np.nan
        inside, outside = self.rates(group, found)
        return float(inside - outside)


class Sample:
    """Sentences drawn at random, and the names of the phrase book that each one holds."""

    def __init__(
        self, texts: Sequence[str] | Tokens, holds: sparse.sparray, problem: np.ndarray, seed: int
    ) -> None:
        holds = sparse.csc_array(holds)
        turn = np.random.default_rng(seed).permutation(len(texts))
        drawn = []
        for start, end in pairwise(holds.indptr):
            turns = np.sort(turn[holds.indices[start:end]])[:MOST]
            drawn.append(turns[: max(FEWEST, int((turns < BACKGROUND).sum()))])
        background = np.arange(min(BACKGROUND, len(texts)))
        taken = np.unique(np.concatenate([background, *drawn]))
        rows = np.argsort(turn)[taken]
        self.problem = problem[rows]
        members = [np.searchsorted(taken, turns) for turns in drawn]
        self.groups = Groups(members, background, np.diff(holds.indptr) / max(len(texts), 1))
        self.tokens = _tokens_of(texts, rows)
        self.matcher = Matcher(self.tokens, book()["terms"])
        self.names: list[Name] = names_for(self.matcher)

    @cached_property
    def found(self) -> np.ndarray:
        """Sentences by `names`."""
        return np.array([self.matcher(name.pattern) for name in self.names]).T.copy()


def _tokens_of(texts: Sequence[str] | Tokens, rows: np.ndarray) -> Tokens:
    if not isinstance(texts, Tokens):
        return index(np.asarray(texts, dtype=object)[rows])
    lengths = np.diff(texts.starts)[rows]
    starts = np.concatenate([[0], np.cumsum(lengths)])
    at = np.repeat(texts.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
    return replace(texts, ids=texts.ids[at], starts=starts)
