"""Traces with their modes, counted by the units of evidence: problems, or groups of problems."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import KEY, Cause
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import checked
from brittlemap.core.matrices import averaging, incidence
from brittlemap.modes.corpus import sentences_of, workings
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.intervals import rate_interval
from brittlemap.stats.permutation import crossed

LIKE_COUNTS = 1.3  # units are permuted among those whose numbers of traces are within this ratio
# Samples are compared if so many are of problems with both outcomes, in so many units. With fewer
# units than that, no interval that counts units could exclude zero.
FEWEST_SAMPLES, FEWEST_MIXED = 20, 4
LENGTHS = ["log_sentences", "log_text", "log_reference_sentences", "log_reference", "log_question"]


@dataclass(frozen=True)
class Units:
    """Arrays have a row for each trace, but `strata`, `weights` and `failure` for each unit."""

    traces: pd.DataFrame
    members: sparse.csr_array  # traces by modes
    failed: np.ndarray
    problem: np.ndarray
    unit: np.ndarray
    strata: np.ndarray  # within which outcomes are exchangeable
    stratified: bool = False  # each row is a unit, and only rows of one stratum are compared

    @classmethod
    def of(
        cls,
        traces: pd.DataFrame,
        members: sparse.sparray | None = None,
        sentences: pd.DataFrame | None = None,
    ) -> Self:
        """The traces are sorted by content, so that no permutation depends on their order.
        Given their `sentences`, they gain the columns `LENGTHS`."""
        members = sparse.csr_array((len(traces), 0) if members is None else members)
        traces = traces.reset_index(drop=True)
        if sentences is not None:
            traces[LENGTHS] = _lengths(traces, sentences)
        keys = traces.reindex(columns=["problem_id", "model", "steps", "correct", "trace_id"])
        keys["steps"] = keys["steps"].map("\n".join, na_action="ignore")
        rows = keys.sort_values(list(keys)).index.to_numpy()
        return cls._counted(traces.iloc[rows], members[rows])

    @classmethod
    def stored(
        cls, traces: pd.DataFrame, sentences: pd.DataFrame, members: pd.DataFrame, modes: int
    ) -> Self:
        """From a run's tables of those names, which spares placing the traces again."""
        traces = checked(traces, "correct")
        matrix = incidence(trace_rows(members, traces), members["mode_id"], (len(traces), modes))
        return cls.of(traces, matrix, sentences)

    @classmethod
    def in_strata(
        cls, traces: pd.DataFrame, members: sparse.sparray, failed: np.ndarray, strata: np.ndarray
    ) -> Self:
        each = np.arange(len(failed))
        return cls(traces, sparse.csr_array(members), failed, each, each, strata, stratified=True)

    @classmethod
    def _counted(cls, traces: pd.DataFrame, members: sparse.csr_array) -> Self:
        problem, _ = pd.factorize(traces["problem_id"])
        # A problem is never split between units, even if its rows name different groups.
        group, _ = pd.factorize(traces["group"], sort=True)
        unit, _ = pd.factorize(pd.Series(group).groupby(problem).transform("min"))
        problems_in_unit = np.bincount(unit, 1 / np.bincount(problem)[problem])
        strata = like_counts(np.bincount(unit), problems_in_unit)
        failed = 1 - traces["correct"].to_numpy(float)
        return cls(traces.reset_index(drop=True), members, failed, problem, unit, strata)

    def where(self, chosen: pd.Series | np.ndarray) -> Self:
        rows = np.flatnonzero(chosen)
        return self._counted(self.traces.iloc[rows], self.members[rows])

    def with_modes(self, members: sparse.sparray | np.ndarray) -> Self:
        return replace(self, members=sparse.csr_array(members))

    def with_outcomes(self, failed: np.ndarray) -> Self:
        changed = replace(self, failed=np.asarray(failed, float))
        vars(changed).update(mean=self.mean, weights=self.weights)  # simulations need the speed
        return changed

    @property
    def on_reasoning(self) -> pd.Series:
        """Which traces are correct, or fail in their reasoning."""
        return self.traces["cause"].isin(["", Cause.REASONING.value])

    @property
    def right_answer(self) -> pd.Series:
        """Which traces are correct, or fail although their answer is, or may be, right."""
        return self.traces["cause"].isin(["", Cause.FORMAT.value, Cause.GRADE.value])

    def __len__(self) -> int:
        return len(self.strata)

    def traces_in(self, mode: int) -> np.ndarray:
        return self.members[:, [mode]].toarray()[:, 0]

    @cached_property
    def total(self) -> sparse.csr_array:
        """From traces to units: their sum."""
        return averaging(self.unit).sign()

    @cached_property
    def mean(self) -> sparse.csr_array:
        """From traces to units: the mean of a problem's samples, then of a unit's problems."""
        first = np.unique(self.problem, return_index=True)[1]
        return averaging(self.unit[first]) @ averaging(self.problem)

    @cached_property
    def weights(self) -> sparse.csc_array:
        """Units by modes: the share of a unit's traces that are in the mode."""
        return sparse.csc_array(self.mean @ self.members)

    @property
    def failure(self) -> np.ndarray:
        return self.mean @ self.failed

    @property
    def accuracy(self) -> float:
        return float(1 - (averaging(self.problem) @ self.failed).mean())

    @cached_property
    def views(self) -> list[Self]:
        """The ways to compare: across these units, and then, where samples of one problem differ
        in outcome, among those samples. There each trace is a unit, and each problem a stratum."""
        samples = np.bincount(self.problem)[self.problem]
        failures = np.bincount(self.problem, self.failed)[self.problem]
        rows = np.flatnonzero((samples > 1) & (failures > 0) & (failures < samples))
        if len(rows) < FEWEST_SAMPLES or len(set(self.unit[rows])) < FEWEST_MIXED:
            return [self]
        mixed = self.traces.iloc[rows], self.members[rows], self.failed[rows]
        return [self, self.in_strata(*mixed, pd.factorize(self.problem[rows])[0])]

    @property
    def is_sampled(self) -> bool:
        return len(self.views) > 1

    def rates(self) -> pd.DataFrame:
        """For each mode: its problems and units, and its correctness with a 95% interval.

        A problem counts once, with the mean of those of its traces that are in the mode.
        """
        by_problem = averaging(self.problem)
        inside = sparse.csr_array(by_problem @ self.members)
        right = sparse.csr_array(by_problem @ sparse.diags_array(1 - self.failed) @ self.members)
        right = right.multiply(inside.power(-1)) if inside.nnz else right
        pool = incidence(self.unit, self.problem, (len(self), inside.shape[0])).astype(float)
        trials = pool @ (inside > 0)
        table = rate_interval(pool @ right, trials).rename(columns={"rate": "correct_rate"})
        return table.assign(
            n_problems=trials.sum(axis=0).round().astype(int),
            n_units=(trials > 0).sum(axis=0),
            baseline=self.accuracy,
        )

    def shares(self, among: np.ndarray | bool = True) -> pd.DataFrame:
        """For each mode: its share of the failures, and of the correct traces."""
        outcomes = {
            "failure_share": among * self.failed,
            "correct_share": among * (1 - self.failed),
        }
        return pd.DataFrame(
            {k: x @ self.members / (x.sum() or np.nan) for k, x in outcomes.items()}
        )

    def overall(self) -> pd.Series:
        """`rates`, of all the traces."""
        return self.with_modes(np.ones((len(self.failed), 1), bool)).rates().iloc[0]


def by_plan(traces: pd.DataFrame, mistakes: pd.DataFrame | None) -> pd.DataFrame:
    """Checked traces, in which those that a calculator would mend are `mended`, and count as
    correct: their plan was right."""
    traces, mended = checked(traces, "correct"), np.zeros(len(traces), bool)
    if mistakes is not None:
        if not {*KEY, "mended"} <= set(getattr(mistakes, "columns", [])):
            raise BrittlemapError("mistakes needs the table that bm.mistakes gives.")
        slips = mistakes.loc[mistakes["mended"].isin([True]), KEY].astype(str)
        mended = traces.index.isin(trace_rows(slips, traces)) & ~traces["correct"]
    traces.loc[mended, ["correct", "status", "cause"]] = True, "correct", ""
    return traces.assign(mended=mended)


def like_counts(*counts: np.ndarray) -> np.ndarray:
    """Strata of units with like counts, since the mean of many traces varies less than one."""
    return crossed(*(np.round(np.log(n / n.min()) / np.log(LIKE_COUNTS)) for n in counts))


def _lengths(traces: pd.DataFrame, sentences: pd.DataFrame) -> np.ndarray:
    row = trace_rows(sentences, traces)
    measures = [
        np.bincount(row, minlength=len(traces)),
        np.bincount(row, sentences["text"].str.len(), len(traces)),
        np.bincount(sentences_of(workings(traces["reference"]))[1], minlength=len(traces)),
        traces["reference"].str.len(),
        traces["question"].str.len(),
    ]
    return np.log1p(np.column_stack(measures).astype(float))
