"""Which sentences and traces are in which modes, as matrices and as tables."""

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import KEY
from brittlemap.core.matrices import agreed, averaging


def agreed_members(traces: pd.DataFrame, own: sparse.sparray) -> sparse.csr_array:
    """From each trace's own modes to those on which the models agree. With several models a mode is
    a set of problems, the same for all, because a model's own sentences reflect its style."""
    if traces["model"].nunique() == 1:
        return sparse.csr_array(own)
    problem, _ = pd.factorize(traces["problem_id"])
    answer = traces.groupby(["problem_id", "model"], sort=False).ngroup().to_numpy()
    problem_of = np.zeros(answer.max() + 1, dtype=int)
    problem_of[answer] = problem
    return agreed(averaging(answer) @ own >= 0.5, problem_of)[problem]


def shared_rows(holds: sparse.sparray) -> np.ndarray:
    """For each two columns, how many rows they share."""
    counted = holds.astype(np.int32)
    return (counted.T @ counted).toarray()


def without_twins(holds: sparse.sparray, same: float) -> list[int]:
    """The columns that overlap no earlier one of them by so much (Jaccard)."""
    size = (shared := shared_rows(holds)).diagonal()
    twins = shared >= same * (size[:, None] + size - shared)
    kept: list[int] = []
    for at in range(len(size)):
        if not twins[at, kept].any():
            kept.append(at)
    return kept


def members_table(traces: pd.DataFrame, members: sparse.sparray) -> pd.DataFrame:
    by_mode = sparse.csc_array(members)
    by_mode.sort_indices()
    table = traces[KEY].iloc[by_mode.indices].reset_index(drop=True)
    table.insert(0, "mode_id", np.repeat(np.arange(members.shape[1]), np.diff(by_mode.indptr)))
    return table


def holds_table(holds: sparse.sparray) -> pd.DataFrame:
    """`sentence` is a row's position in the table of sentences."""
    sentence, mode = sparse.coo_array(holds).coords
    return pd.DataFrame({"sentence": sentence, "mode_id": mode})
