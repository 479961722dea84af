"""From a matrix of cues to a branch of modes, and from branches to one table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

ROOTS = {
    "operation": "All operations",
    "notation": "Any notation",
    "wording": "Any wording",
    "act": "Any act of thinking",
    "problem": "All problems",
}
COMMONEST = 0.6  # a cue in a larger share of the problems tells too little by being there
MAX_CUES = 1000  # of each kind: the most widely used ones
EXAMPLES = 3
SAME = 0.95  # two cues whose sentences overlap by this much (Jaccard) are one


class Branch(NamedTuple):
    nodes: pd.DataFrame  # parent_id, kind, label. The root comes first, and has the parent -1.
    reader: Any  # a dataclass of plain data: its `read` gives a column for each of its `cues`
    holds: sparse.csc_array


def cue_branch(
    kind: str,
    reader: Any,
    labels: list[str],
    holds: sparse.sparray,
    usable: np.ndarray,
    family: np.ndarray | None = None,
    rank: Callable[[str], Any] = len,
) -> Branch:
    """Nest each usable cue under the narrowest cue of its family that holds all that it does."""
    size = holds.sum(axis=0)
    order = sorted(np.flatnonzero(usable), key=lambda c: (-size[c], len(labels[c]), labels[c]))
    order = order[:MAX_CUES]
    holds, size = sparse.csc_array(holds[:, order]), size[order]
    family = np.zeros(len(order)) if family is None else family[order]
    counted = holds.astype(np.int32)
    shared = (counted.T @ counted).toarray()
    twins = shared >= SAME * (size[:, None] + size - shared)
    kept: list[int] = []
    # Of twins, the one of the first family stays, and then the one whose label ranks first.
    for cue in sorted(range(len(order)), key=lambda cue: (family[cue], rank(labels[order[cue]]))):
        if not twins[cue, kept].any():
            kept.append(cue)
    kept.sort()
    parents = [-1]
    for at, cue in enumerate(kept):
        inside = (shared[cue, kept[:at]] == size[cue]) & (family[kept[:at]] == family[cue])
        parents.append(int(np.flatnonzero(inside)[-1]) + 1 if inside.any() else 0)
    names = [ROOTS[kind], *(labels[order[cue]] for cue in kept)]
    return Branch(
        pd.DataFrame({"parent_id": parents, "kind": kind, "label": names}),
        replace(reader, cues=[reader.cues[order[cue]] for cue in kept]),
        rooted(holds[:, kept]),
    )


def rooted(holds: sparse.sparray) -> sparse.csc_array:
    """With a first column for all of the cues together."""
    return beside([sparse.csc_array((holds.sum(axis=1) > 0)[:, None]), holds])


def beside(matrices: Sequence[sparse.sparray]) -> sparse.csc_array:
    return sparse.hstack([sparse.csc_array(matrix) for matrix in matrices], "csc", bool)


def joined(branches: Sequence[pd.DataFrame], first: int = 0) -> pd.DataFrame:
    """One table of nodes, numbered through from `first`."""
    tables, offset = [], first
    for table in branches:
        parent = table["parent_id"].astype("Int64")
        tables.append(table.assign(parent_id=parent.where(parent >= 0) + offset))
        offset += len(table)
    nodes = pd.concat(tables, ignore_index=True)
    nodes.insert(0, "mode_id", np.arange(first, offset))
    return nodes.assign(is_leaf=~nodes["mode_id"].isin(nodes["parent_id"].dropna()))
