"""Sparse tables of what holds what, and the ways to merge their rows."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse


def incidence(
    rows: np.ndarray | Sequence[int], columns: np.ndarray | Sequence[int], shape: tuple[int, int]
) -> sparse.csr_array:
    """A sparse matrix that is true at each (row, column)."""
    where = (np.asarray(rows, dtype=np.int32), np.asarray(columns, dtype=np.int32))
    return sparse.csr_array((np.ones(len(where[0]), dtype=bool), where), shape=shape)


def pooled(matrix: sparse.sparray, groups: np.ndarray) -> sparse.csr_array:
    """Rows merged by group: true where any row of the group is."""
    shape = (int(groups.max(initial=-1)) + 1, len(groups))
    return sparse.csr_array(incidence(groups, np.arange(len(groups)), shape) @ matrix)


def averaging(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that takes the mean of each group's rows."""
    sizes = np.bincount(groups)
    where = (groups.astype(np.int32), np.arange(len(groups), dtype=np.int32))
    return sparse.csr_array((1 / sizes[groups], where), shape=(len(sizes), len(groups)))


def agreed(used: sparse.sparray, problem: np.ndarray) -> sparse.csr_array:
    """From a row for each model's answer to a problem, to a row for each problem: true where at
    least two of the models, and a third of them, are. A model that is alone decides alone."""
    models = np.bincount(problem)
    needed = np.maximum(np.minimum(models, 2), np.ceil(models / 3))
    return sparse.csr_array(
        sparse.diags_array(models / needed) @ averaging(problem) @ used > 1 - 1e-9
    )


def beside(matrices: Sequence[sparse.sparray | np.ndarray]) -> sparse.csc_array:
    return sparse.hstack([sparse.csc_array(matrix) for matrix in matrices], "csc", bool)


def rows_in(matrix: sparse.csc_array, column: int) -> np.ndarray:
    """The rows that are true in a column."""
    return matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]
