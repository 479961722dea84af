"""What changed on the problems that two logs share.

Every mode is tested in one family, so it does not matter that a finding was chosen where the first
log happened to fail.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import Cause
from brittlemap.core.matrices import averaging, incidence
from brittlemap.stats import paired
from brittlemap.stats.findings import forward_selection
from brittlemap.stats.permutation import ALPHA
from brittlemap.stats.units import Units

IMPROVED, WORSENED, NONE_SHOWN = "improved", "worsened", "none shown"
# How a check divides its chance of a false claim: between the accuracy; the modes and tasks; the
# causes, mistakes and habits; and the length and the use of each mode.
OVERALL, SETS, MISTAKES, STYLE = 0.4, 0.5, 0.075, 0.025
SHOWN, CLEAR = 2.0, 3.0  # scores in the side conditions, which can only withhold a claim
LEAST_SHIFT = 0.05  # in a mode's use. Smaller ones come from fitting the map to one of the logs.
LEAST_GROWTH = 0.02  # in the length, as a share of it
MOST_REPORTED = 3  # in each direction


@dataclass(frozen=True)
class Change:
    """A set is a mode or a task: a column of the pair's members. `rivals` is the number of new
    logs in the check, which share its chance of a false claim."""

    pair: Units
    permutations: int
    seed: int
    rivals: int = 1

    @cached_property
    def inside(self) -> sparse.csc_array:
        """Traces by sets, true for all traces of the problems that go with the set.

        To avoid regression to the mean, a set's problems are chosen from both logs together: those
        with half of their traces in it, or a larger share than the average problem has.
        """
        share = sparse.coo_array(averaging(self.pair.problem) @ self.pair.members)
        enough = np.minimum(share.sum(axis=0) / share.shape[0], 0.5)
        kept = share.data >= enough[share.col] - 1e-9
        return incidence(share.row[kept], share.col[kept], share.shape)[self.pair.problem].tocsc()

    @cached_property
    def overall(self) -> dict[str, Any]:
        found = paired.mean_change(self.pair)
        p = paired.overall_p(self.pair, self.permutations, self.seed)
        corrected = float(self._corrected(p, OVERALL))
        change = _named(np.sign(found["difference"]) * (corrected <= ALPHA)).item()
        too_few = 2 * 0.5 ** len(self.pair) > ALPHA * OVERALL / self.rivals  # were all to change
        return found | {"p": p, "p_change": corrected, "change": change, "too_few": too_few}

    def difference(self, chosen: int) -> dict[str, Any]:
        """Correctness before and after, on one set's problems."""
        rows = self.inside[:, [chosen]].sum(axis=1) > 0
        return paired.mean_change(self._outcomes.where(rows)) if rows.any() else {"n_problems": 0}

    @cached_property
    def _outcomes(self) -> Units:
        """The pair without its texts and sets, which are slow to take rows from."""
        traces = self.pair.traces[["problem_id", "group", "after", "correct"]]
        return replace(self.pair, traces=traces, members=self.pair.members[:, :0])

    def sets(self, findings: np.ndarray, tasks: np.ndarray) -> pd.DataFrame:
        """A row for each set: `p_change`, `change`, and which changed sets are `reported`.

        `findings` and `tasks` are masks. A mode that is neither counts as changed only if it
        `stands_out` from the overall change, or one general gain would be listed for every mode.
        """
        right = self.inside * (1 - self.pair.failed)[:, None]
        test = paired.swap_test(self.pair, right, self.permutations, self.seed)
        side, p = np.sign(test.score), self._corrected(test.p, SETS)
        lopsided = (p <= ALPHA) & self._is_lopsided(side)
        changed = (p <= ALPHA) & ~lopsided
        general = self.overall["difference"] * (self.overall["change"] != NONE_SHOWN)
        beyond = side * self._scores([], general)
        if general:
            changed &= findings | tasks | (beyond >= CLEAR)
        # Where a task says as much as a mode, it is the plainer name.
        strength = beyond * (beyond >= SHOWN) * np.where(tasks, 1.1, 1)
        reported = findings.copy()
        for sign in (-1, 1):
            ours = changed & (side == sign)
            known = np.flatnonzero(ours & findings).tolist()
            reported[self._distinct(strength * ours, sign, known, general)] = True
        columns = {"p_change": p, "change": _named(side * changed), "lopsided": lopsided}
        columns |= {"stands_out": changed & (beyond >= CLEAR), "strength": np.abs(test.score)}
        return pd.DataFrame(columns).assign(reported=reported)

    def mistakes(self, marks: sparse.sparray) -> pd.DataFrame:
        """A row for each cause, and then for each column of `marks` (traces by mistakes)."""
        causes = sparse.csr_array(np.column_stack([self.pair.traces["cause"] == c for c in Cause]))
        return self._shifts(sparse.hstack([causes, marks]), MISTAKES, self.permutations)

    def style(self) -> pd.DataFrame:
        """A row for the length in characters, and then for each set's use."""
        length = self.pair.traces["steps"].map(lambda steps: sum(map(len, steps))).to_numpy()
        values = sparse.hstack([sparse.csr_array(length[:, None]), self.pair.members])
        table = self._shifts(values, STYLE, least_permutations(self.rivals))
        least = np.append(LEAST_GROWTH * table["before"][0], np.full(len(table) - 1, LEAST_SHIFT))
        return table.assign(moved=table["moved"] & (table["difference"].abs() >= least))

    def _shifts(self, values: sparse.sparray, share: float, count: int) -> pd.DataFrame:
        """Each column's mean before and after, and whether it is shown to have `moved`."""
        values = sparse.csr_array(values, dtype=float)
        weights = paired.contrast(self.pair) / (self.pair.problem.max() + 1)
        before, after = ((np.maximum(sign * weights, 0) @ values).round(12) for sign in (-1, 1))
        p = self._corrected(paired.swap_test(self.pair, values, count, self.seed).p, share)
        table = {"before": before, "after": after, "difference": after - before, "p_change": p}
        return pd.DataFrame(table).assign(moved=p <= ALPHA)

    def _corrected(self, p: Any, share: float) -> Any:
        return np.minimum(p * self.rivals / share, 1)

    def _scores(self, without: list[int], less: float) -> np.ndarray:
        """Each set's score `without` the problems of some, beyond a change of `less` in each."""
        outcome = 1 - self.pair.failed - less * self.pair.traces["after"].to_numpy()
        outcome *= self.inside[:, without].sum(axis=1) == 0
        return paired.change_score(self.pair, self.inside * outcome[:, None]).round(6)

    def _distinct(
        self, strength: np.ndarray, sign: int, known: list[int], less: float
    ) -> list[int]:
        def adds(chosen: list[int]) -> np.ndarray:
            return sign * self._scores(known + chosen, less) >= CLEAR

        return forward_selection(strength * adds([]) if known else strength, adds, MOST_REPORTED)

    def _is_lopsided(self, side: np.ndarray) -> np.ndarray:
        """Which sets' changes could come from how their problems were chosen.

        When one log uses a mode more, its failures choose the problems, and they would go better
        in the other log by chance alone. Then the change must show on the problems that the better
        log chooses, or in the overall total.
        """
        pair, right, contrast = self.pair, 1 - self.pair.failed, paired.contrast(self.pair)
        shifted = np.abs(paired.change_score(pair, pair.members)) >= SHOWN
        by_problem, against = averaging(pair.problem).sign(), []
        for sign in (1, -1):
            share = by_problem @ (pair.members * np.maximum(sign * contrast, 0)[:, None])
            chosen = sparse.csr_array(share)[pair.problem]
            against.append(sign * paired.change_score(pair, chosen * right[:, None]))
        carried = side * (contrast @ right) >= np.abs((contrast * right) @ self.inside) / 2
        carried &= self.overall["p"] <= ALPHA
        return shifted & (np.where(side > 0, *against) < SHOWN) & ~carried


def least_permutations(rivals: int) -> int:
    """So many give a p-value small enough for any claim."""
    return 1000 * rivals - 1


def _named(direction: Any) -> np.ndarray:
    return np.select([direction > 0, direction < 0], [IMPROVED, WORSENED], NONE_SHOWN)
