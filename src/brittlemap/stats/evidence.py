"""Traces with their modes, and which of them bear on reasoning."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import Cause
from brittlemap.core.matrices import incidence
from brittlemap.modes.map import ModeMap
from brittlemap.modes.sentences import sentences as sentences_of
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.hypotheses import as_modes, completed
from brittlemap.stats.units import Units, lengths


@dataclass(frozen=True)
class Evidence:
    """Traces and what is known of them. Rows of `members` and `lengths` are those of `traces`."""

    traces: pd.DataFrame
    nodes: pd.DataFrame
    members: sparse.csr_array
    lengths: np.ndarray
    sentences: pd.DataFrame
    holds: sparse.csr_array  # sentences by modes; empty for hypotheses and stored tables

    @classmethod
    def of(cls, traces: pd.DataFrame, modes: ModeMap | Mapping[str, Any]) -> Evidence:
        table = completed(traces)
        if isinstance(modes, ModeMap):
            placed, nodes = modes.place(traces), modes.table.reset_index(drop=True)
            members, sentences, holds = placed.members, placed.sentences, placed.holds
            sentences = sentences.astype({"model": str, "trace_id": str})
        else:
            (nodes, members), sentences = as_modes(modes, traces.index), sentences_of(table)
            holds = sparse.csr_array((len(sentences), len(nodes)), dtype=bool)
        members, holds = sparse.csr_array(members), sparse.csr_array(holds)
        return cls(table, nodes, members, lengths(table, sentences), sentences, holds)

    @classmethod
    def stored(
        cls,
        traces: pd.DataFrame,
        sentences: pd.DataFrame,
        members: pd.DataFrame,
        tree: pd.DataFrame,
    ) -> Evidence:
        """From a run's tables of those names, which spares placing the traces again."""
        table, shape = completed(traces), (len(traces), len(tree))
        matrix = incidence(trace_rows(members, table), members["mode_id"], shape)
        holds = sparse.csr_array((len(sentences), len(tree)), dtype=bool)
        return cls(table, tree, matrix, lengths(table, sentences), sentences, holds)

    @property
    def right_answer(self) -> pd.Series:
        """Which traces fail although their answer is, or may be, right."""
        return self.traces["cause"].isin([Cause.FORMAT.value, Cause.GRADE.value])

    @property
    def judged(self) -> pd.Series:
        """Which traces are correct, or fail in their reasoning."""
        return self.traces["cause"].isin(["", Cause.REASONING.value])

    def rows(self, chosen: pd.Series) -> np.ndarray:
        """The chosen traces, in an order that does not depend on that of the input."""
        return self.traces[chosen].sort_values(["problem_id", "trace_id"]).index.to_numpy()

    def units(self, chosen: pd.Series, right: pd.Series | None = None) -> Units:
        """The chosen traces as units. Those marked `right` count as correct."""
        rows = self.rows(chosen)
        traces = self.traces.iloc[rows]
        if right is not None:
            traces = traces.assign(correct=traces["correct"] | right[rows])
        return Units.of(traces, self.members[rows], self.lengths[rows])
