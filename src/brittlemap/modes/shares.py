"""Modes by share. A long trace does nearly everything once, so what tells is how much of it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import incidence, rows_in
from brittlemap.modes.corpus import LONG, Corpus

HABIT_SHARE, HABIT_SENTENCES = 0.4, 2  # a habit is in this share of long traces, this often in each
MAX_HABITS = 250  # of each kind: the most frequent ones
TOPS = np.array([0.5, 0.35, 0.23, 0.15, 0.1])  # a share mode holds about this share of the traces


@dataclass(frozen=True)
class Shares:
    cues: list[list[Any]]  # a mode_id, and the share of a trace's sentences that it must pass

    @classmethod
    def fit(
        cls, corpus: Corpus, holds: sparse.csc_array, nodes: pd.DataFrame, min_problems: int
    ) -> Self:
        """For each habit, thresholds that cut off the traces with most of it, widest first."""
        sizes, cues = corpus.per_trace(), []
        for _, ids in nodes.dropna(subset="parent_id").groupby("kind", sort=False)["mode_id"]:
            for mode in ids[habits(corpus, holds[:, ids.to_numpy()])].tolist():
                share = _share(corpus.trace[rows_in(holds, mode)], sizes)
                wider = len(share[share > 0])
                for cut in np.quantile(share[sizes > 0], 1 - TOPS):
                    threshold = float(f"{cut:.2g}")  # so that a label can say it exactly
                    inside = corpus.problem_of_trace[share > threshold]
                    if len(inside) < 0.9 * wider and len(set(inside)) >= min_problems:
                        cues.append([mode, threshold])
                        wider = len(inside)
        return cls(cues)

    def transform(self, corpus: Corpus, holds: sparse.csc_array) -> sparse.csc_array:
        """Sentences by cues: the mode's sentences, in the traces that have much of it."""
        sizes, rows = corpus.per_trace(), []
        for mode, threshold in self.cues:
            own = rows_in(holds, mode)
            rows.append(own[_share(corpus.trace[own], sizes)[corpus.trace[own]] > threshold])
        columns = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return incidence(np.concatenate(rows), columns, (len(corpus.trace), len(rows))).tocsc()

    def nodes(self, bases: pd.DataFrame) -> pd.DataFrame:
        """A row for each cue, to follow the `bases`, under its mode or the next wider share."""
        base, threshold = zip(*self.cues, strict=True)
        table = bases.iloc[list(base)].reset_index(drop=True)
        ids = len(bases) + np.arange(len(table))
        return table.assign(
            mode_id=ids,
            parent_id=np.where(table["mode_id"].duplicated(), ids - 1, base),
            measure="share",
            label=table["label"] + [f" in over {100 * x:g}% of its sentences" for x in threshold],
            is_leaf=False,
            ambiguous=False,  # how often a trace says a word is a habit, whatever it means
            base_id=base,
            threshold=threshold,
        )


def habits(corpus: Corpus, holds: sparse.sparray) -> np.ndarray:
    """For each column: is it common enough in long traces to be measured by its share?"""
    chosen = np.zeros(holds.shape[1], dtype=bool)
    if corpus.is_long:
        frequent = np.argsort(-holds.sum(axis=0), kind="stable")[: 2 * MAX_HABITS]
        used = corpus.by_trace[corpus.per_trace() >= LONG].astype(np.int32) @ holds[:, frequent]
        present, total = (used > 0).sum(axis=0), used.sum(axis=0)
        common = (present >= HABIT_SHARE * used.shape[0]) & (total >= HABIT_SENTENCES * present)
        chosen[frequent[common][:MAX_HABITS]] = True
    return chosen


def _share(traces: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each trace's share of its sentences that are among some, given by their `traces`."""
    return np.bincount(traces, minlength=len(sizes)) / np.maximum(sizes, 1)
