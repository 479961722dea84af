"""Modes by share. A long trace does nearly everything once, so what tells is how much of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import incidence

LONG, LONG_SHARE = 30, 0.2  # traces are long when this share of them has so many sentences
HABIT_SHARE, HABIT_SENTENCES = 0.4, 2  # a habit is in this share of them, this often on average
MAX_HABITS = 250  # of each kind: the most frequent ones
TOPS = (0.5, 0.35, 0.23, 0.15, 0.1)  # a share mode holds about this share of the traces


def are_long(trace: np.ndarray) -> bool:
    """`trace` numbers the trace of each sentence."""
    return bool(len(trace)) and float(np.mean(np.bincount(trace) >= LONG)) >= LONG_SHARE


def counts(holds: sparse.sparray, trace: np.ndarray, n_traces: int) -> np.ndarray:
    """Traces by modes: how many of a trace's sentences the mode holds."""
    owner = incidence(trace, np.arange(len(trace)), (n_traces, len(trace)))
    return (owner.astype(np.int32) @ holds).toarray()


def habits(holds: sparse.sparray, trace: np.ndarray) -> np.ndarray:
    """For each column: is it common enough in long traces to be measured by its share?"""
    chosen = np.zeros(holds.shape[1], dtype=bool)
    if are_long(trace):
        sizes = np.bincount(trace)
        total = holds.sum(axis=0)
        frequent = np.argsort(-total, kind="stable")[: 2 * MAX_HABITS]
        used = counts(holds[:, frequent], trace, len(sizes))[sizes >= LONG]
        present = (used > 0).sum(axis=0)
        common = (present >= HABIT_SHARE * len(used)) & (
            used.sum(axis=0) >= HABIT_SENTENCES * present
        )
        chosen[frequent[common][:MAX_HABITS]] = True
    return chosen


@dataclass(frozen=True)
class Shares:
    cues: list[list[float]]  # a mode_id, and the share of a trace's sentences that it must pass

    def read(self, holds: sparse.csc_array, trace: np.ndarray) -> sparse.csc_array:
        """Sentences by cues: the mode's sentences, in the traces that have much of it."""
        sizes, rows = np.bincount(trace), []
        for mode, threshold in self.cues:
            own = holds.indices[holds.indptr[int(mode)] : holds.indptr[int(mode) + 1]]
            share = np.bincount(trace[own], minlength=len(sizes)) / np.maximum(sizes, 1)
            rows.append(own[share[trace[own]] > threshold])
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        parts = np.ones(starts[-1], dtype=bool), np.concatenate([trace[:0], *rows]), starts
        return sparse.csc_array(parts, shape=(len(trace), len(rows)))


def find_shares(
    nodes: pd.DataFrame, holds: sparse.csc_array, trace: np.ndarray, problem: np.ndarray, least: int
) -> Shares:
    """For each habit, thresholds that cut off the traces with most of it, widest first. Each cut
    spans at least `least` problems."""
    sizes, cues = np.bincount(trace), []
    problem_of = np.zeros(len(sizes), dtype=int)
    problem_of[trace] = problem
    for ids in nodes.dropna(subset="parent_id").groupby("kind", sort=False).groups.values():
        modes = np.asarray(ids)[habits(holds[:, np.asarray(ids)], trace)]
        shares = counts(holds[:, modes], trace, len(sizes)) / np.maximum(sizes, 1)[:, None]
        for mode, share in zip(modes, shares.T, strict=True):
            wider = np.sum(share > 0)
            for cut in np.quantile(share[sizes > 0], 1 - np.array(TOPS)):
                threshold = float(f"{cut:.2g}")  # so that a label can say it exactly
                inside = share > threshold
                if inside.sum() < 0.9 * wider and len(set(problem_of[inside])) >= least:
                    cues.append([int(mode), threshold])
                    wider = inside.sum()
    return Shares(cues)


def share_nodes(shares: Shares, nodes: pd.DataFrame) -> pd.DataFrame:
    """A row for each cue, to follow the nodes, under its mode or the next wider share of it."""
    base, threshold = np.reshape(shares.cues, (-1, 2)).T
    table = nodes.iloc[base.astype(int)].reset_index(drop=True)
    ids = len(nodes) + np.arange(len(table))
    return table.assign(
        mode_id=ids,
        parent_id=np.where(table["mode_id"].duplicated(), ids - 1, table["mode_id"]),
        measure="share",
        label=[
            f"{label} in over {100 * cut:g}% of its sentences"
            for label, cut in zip(table["label"], threshold, strict=True)
        ],
        is_leaf=False,
        base_id=table["mode_id"],
        threshold=threshold,
    )
