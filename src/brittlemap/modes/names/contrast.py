"""Have a labeller name modes, from their sentences beside some that are not theirs."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.endpoint import Served, as_endpoint

Labeller = Callable[[Sequence[Sequence[str]]], list[str]]
SAMPLE, OTHERS = 12, 6  # sentences that a labeller sees of each group, and from outside it


class Contrasted(list[str]):
    """A group's sentences. A labeller that can use them finds others, not of it, in `others`."""

    others: Sequence[str] = ()


def contrasted(
    table: pd.DataFrame,
    holds: sparse.sparray,
    texts: Sequence[str],
    problem: np.ndarray,
    modes: np.ndarray,
    seed: int,
) -> list[Contrasted]:
    """For each of `modes`: its sentences, and its nearest relatives' (the rest of its parent)."""
    holds, sentences = sparse.csc_array(holds), np.asarray(texts, dtype=object)
    turn = np.random.default_rng(seed).permutation(len(sentences))

    def rows_of(mode: int) -> np.ndarray:
        return holds.indices[holds.indptr[mode] : holds.indptr[mode + 1]]

    def draw(rows: np.ndarray, size: int) -> list[str]:
        rows = rows[np.argsort(turn[rows])][: 50 * size]
        first = np.sort(np.unique(problem[rows], return_index=True)[1])
        return list(dict.fromkeys(sentences[rows[first]]))[:size]

    samples = []
    for mode in modes:
        sample = Contrasted(draw(rows_of(mode), SAMPLE))
        relatives = rows_of(int(table["parent_id"].iloc[mode]))
        sample.others = draw(np.setdiff1d(relatives, rows_of(mode), assume_unique=True), OTHERS)
        samples.append(sample)
    return samples


def as_labeller(labeller: Served | Labeller | None) -> Labeller | None:
    if labeller is None or callable(labeller):
        return labeller
    from brittlemap.llm.labeller import llm_labeller

    return llm_labeller(as_endpoint(labeller))
