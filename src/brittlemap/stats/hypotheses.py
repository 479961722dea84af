"""A user's own hypotheses, checked and put in the form of modes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import booleans


def as_modes(
    hypotheses: Mapping[str, Any] | pd.DataFrame, index: pd.Index
) -> tuple[pd.DataFrame, sparse.csr_array]:
    """A table of modes, and traces by modes. A Series is matched to the traces by its index."""
    if not isinstance(hypotheses, Mapping | pd.DataFrame) or not len(hypotheses.keys()):
        raise BrittlemapError(
            "Give the modes from find_modes, or hypotheses by name, such as "
            '{"percent": traces["question"].str.contains("%")}.'
        )
    columns = [_aligned(x, index, f"The hypothesis '{name}'") for name, x in hypotheses.items()]
    table = pd.DataFrame({"mode_id": range(len(columns)), "label": list(map(str, hypotheses))})
    table = table.assign(kind="hypothesis", measure="presence", is_leaf=True, ambiguous=False)
    table["parent_id"] = pd.array([None] * len(columns), dtype="Int64")
    table["examples"] = [[] for _ in columns]
    return table, sparse.csr_array(np.column_stack(columns))


def _aligned(values: Any, index: pd.Index, what: str) -> np.ndarray:
    if isinstance(values, pd.Series) and not values.index.equals(index):
        # Row numbers are in every longer table's index too, so they cannot vouch for a match.
        if len(values) != len(index) and index.isin(range(len(index))).all():
            raise BrittlemapError(
                f"{what} has {len(values):,} values for {len(index):,} traces, and row numbers "
                "cannot tell which belong together. Compute it from this table of traces."
            )
        if not (values.index.is_unique and index.is_unique and index.isin(values.index).all()):
            raise BrittlemapError(
                f"{what} has another index than the traces. Compute it from the same table, or "
                "pass .to_numpy() if it is in the same order."
            )
        values = values.loc[index]
    if np.shape(values) != (len(index),):
        raise BrittlemapError(f"{what} must have one value for each of the {len(index):,} traces.")
    return booleans(pd.Series(values), what)
