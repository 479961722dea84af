"""A permutation test of many overlapping modes at once, with the family-wise error held.

The statistic of a mode is the failure that its units carry. Its permutation mean, variance and
skewness are known exactly, and put every mode on one scale, so that small and large modes compete
fairly. Each mode is then compared with the largest score of any mode, in either direction, under
the same permutations (Westfall and Young, 1993, single-step maxT).

Sums are sparse products, and scores are rounded, so that neither a p-value nor the order of two
modes depends on the processor. Permutations are scored in single precision, which `TIE` absorbs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from numbers import Integral

import numpy as np
from scipy import sparse

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.matrices import averaging

ALPHA = 0.05
FEWEST = 99  # permutations that a user may ask for
TIE = 1e-3  # a tie that rounding has split counts against the mode, never for it
DIGITS = 6  # of a score
BLOCK = 250  # how many permutations are held at a time


@dataclass(frozen=True)
class Null:
    """The permutation distribution of each mode's statistic, by its first three moments."""

    mean: np.ndarray
    deviation: np.ndarray  # infinite where no permutation changes the statistic
    skewness: np.ndarray

    def score(self, totals: np.ndarray) -> np.ndarray:
        """A z-score corrected for skewness: the signed root deviance of a matched Poisson."""
        z = (totals - self.mean) / self.deviation
        t = np.maximum(self.skewness * z, -1 + 1e-6)
        with np.errstate(invalid="ignore", divide="ignore"):
            factor = np.sqrt(2 * ((1 + t) * np.log1p(t) - t)) / np.abs(t)
        return z * np.where(np.abs(t) < 0.03, 1 - t / 6 + 5 / 72 * t * t, factor)  # its series


@dataclass(frozen=True)
class Test:
    score: np.ndarray  # positive where a mode fails more than expected
    largest: np.ndarray  # the largest absolute score of any mode, in each permutation
    least: np.ndarray | float = 0.0  # the p-values of another test that a mode must also pass

    @property
    def p(self) -> np.ndarray:
        """Adjusted over all modes and both directions."""
        smaller = np.searchsorted(np.sort(self.largest), np.abs(self.score) - TIE)
        return np.maximum((len(self.largest) - smaller + 1) / (len(self.largest) + 1), self.least)

    @property
    def critical(self) -> float:
        """The score that a verdict must exceed."""
        return float(np.sort(self.largest)[-int(ALPHA * (len(self.largest) + 1))]) + TIE


def check_settings(permutations: int, seed: int) -> None:
    for name, value, least in ("permutations", permutations, FEWEST), ("seed", seed, 0):
        if not isinstance(value, Integral) or value < least:
            raise BrittlemapError(f"{name} must be a whole number from {least}, not {value!r}.")


def jointly(tests: Sequence[Test]) -> list[Test]:
    """Tests with independent permutations, corrected as one family."""
    largest = np.max([test.largest for test in tests], axis=0)
    return [replace(test, largest=largest) for test in tests]


def agreeing(tests: Sequence[Test], direction: np.ndarray) -> np.ndarray:
    """Each mode's smallest p-value among the tests that do not point against its `direction`."""
    return np.min([np.where(test.score * direction >= 0, test.p, 1) for test in tests], axis=0)


def power_sums(values: np.ndarray | None, cell: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The sums of the values, of their squares and of their cubes, in each cell of a table. None
    stands for ones."""
    powers = [None] if values is None else [values, values * values, values * values * values]
    sums = [np.bincount(cell, x, shape[0] * shape[1]).reshape(shape) for x in powers]
    return np.broadcast_to(np.array(sums, float), (3, *shape))


def null_of_sums(sizes: np.ndarray, weights: np.ndarray, failure: np.ndarray) -> Null:
    """The null distribution, from `power_sums` of strata by modes."""
    n = sizes[:, None].astype(float)
    (w2, w3), (y2, y3) = (
        (s2 - s1 * s1 / n, s3 - 3 * s2 * s1 / n + 2 * s1 * s1 * s1 / n**2)
        for s1, s2, s3 in (weights, failure)
    )
    variance = (w2 * y2 / np.maximum(n - 1, 1)).sum(axis=0)
    third = (w3 * y3 * n / np.maximum((n - 1) * (n - 2), 1)).sum(axis=0)
    deviation = np.where(variance > 1e-9, np.sqrt(np.abs(variance)), np.inf)
    return Null((weights[0] * failure[0] / n).sum(axis=0), deviation, third / deviation**3)


def null_moments(weights: sparse.csc_array, failure: np.ndarray, strata: np.ndarray) -> Null:
    """Moments of `weights.T @ failure` when `failure` is permuted within strata."""
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    counts, shape = np.diff(weights.indptr), (len(sizes), weights.shape[1])
    is_binary = (weights.data == 1).all()  # then every power is the same
    if is_binary and len(sizes) == 1:
        sums = np.tile(counts.astype(float), (3, 1, 1))
    else:
        cell = strata[weights.indices] * shape[1] + np.repeat(np.arange(shape[1]), counts)
        sums = power_sums(None if is_binary else weights.data.astype(float), cell, shape)
    return null_of_sums(sizes, sums, power_sums(failure, strata, (len(sizes), 1)))


def scores(weights: sparse.csc_array, failure: np.ndarray, strata: np.ndarray) -> np.ndarray:
    return null_moments(weights, failure, strata).score(weights.T @ failure).round(DIGITS)


def permutations(
    values: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Blocks of rows, each row being `values` shuffled within strata."""
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    order = np.lexsort((strata, sizes[strata]))  # strata of one size are shuffled in one call
    widths, cells = np.unique(sizes[strata], return_counts=True)
    place = np.argsort(order)
    for start in range(0, count, BLOCK):
        block = np.tile(values[order].astype(float), (min(BLOCK, count - start), 1))
        for width, end, length in zip(widths, cells.cumsum(), cells, strict=True):
            alike = block[:, end - length : end].reshape(len(block), -1, width)  # a view
            rng.permuted(alike, axis=2, out=alike)
        yield block.take(place, axis=1) if len(sizes) > 1 else block


def max_test(
    weights: sparse.csc_array,
    failure: np.ndarray,
    strata: np.ndarray,
    count: int,
    rng: np.random.Generator,
    basis: np.ndarray | None = None,
) -> Test:
    """Test every column of `weights` (units by modes) against `count` permutations.

    With an orthonormal `basis` of covariates, `failure` holds residuals, and every permutation has
    them regressed out again, as the observed residuals had (Freedman and Lane, 1983). That shrinks
    it a second time, so it is scaled back, or the observed scores would look too large.
    """
    null = null_moments(weights, failure, strata)
    if basis is not None:
        # Regressing mixes the strata a little. A mode that lies in a stratum with next to no spread
        # would be scored on that leak alone, and would drown all the others, so scales get a floor.
        floor = null_moments(weights, failure, np.zeros_like(strata)).deviation / 2
        null = replace(null, deviation=np.maximum(null.deviation, floor))
        size = np.linalg.norm(failure - basis @ (basis.T @ failure))

    def residuals(block: np.ndarray) -> np.ndarray:
        if basis is not None:
            block = block - (block @ basis) @ basis.T
            block *= size / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-3)
        return block - level

    # Without its stratum's level an outcome adds nothing to a total's mean, and no digits cancel.
    level = failure - centred(failure, strata)
    null = replace(null, mean=np.zeros_like(null.mean))
    rough = Null(*(moment.astype(np.float32) for moment in astuple(null)))
    # By rows the product keeps its sums in the cache, which repays the conversion over many blocks.
    stored = (weights.tocsr() if count > BLOCK else weights).astype(np.float32)
    largest = [
        np.abs(rough.score(residuals(block).astype(np.float32, "F") @ stored)).max(1, initial=0)
        for block in permutations(failure, strata, count, rng)
    ]
    score = null.score(residuals(failure[None])[0] @ weights)
    return Test(score.round(DIGITS), np.concatenate(largest, dtype=float))


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The values, less the mean of their group."""
    groups = np.unique(groups, return_inverse=True)[1]
    return values - (averaging(groups) @ values)[groups]


def crossed(*labelings: np.ndarray) -> np.ndarray:
    """Strata within which all the labelings are constant."""
    strata = np.zeros(len(labelings[0]), dtype=int)
    for labeling in labelings:
        distinct, codes = np.unique(labeling, return_inverse=True)
        strata = np.unique(strata * len(distinct) + codes, return_inverse=True)[1]
    return strata
