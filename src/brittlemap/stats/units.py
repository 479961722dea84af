"""From sentences to the units of evidence: problems, or groups of problems."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, stats

from brittlemap.core.matrices import averaging, incidence
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.permutation import crossed
from brittlemap.text.sentences import split_sentences

LIKE_COUNTS = 1.3  # units are permuted among those whose numbers of traces are within this ratio
FEWEST_SAMPLES = 20  # of problems with both outcomes, for samples to be compared


def lengths(traces: pd.DataFrame, sentences: pd.DataFrame) -> np.ndarray:
    """Log lengths: each trace's and reference's in sentences and characters, and the question's."""
    row = trace_rows(sentences, traces)
    references = {text: len(split_sentences(text)) for text in traces["reference"].unique()}
    measures = [
        np.bincount(row, minlength=len(traces)),
        np.bincount(row, sentences["text"].str.len(), len(traces)),
        traces["reference"].map(references),
        traces["reference"].str.len(),
        traces["question"].str.len(),
    ]
    return np.log1p(np.column_stack(measures).astype(float))


@dataclass(frozen=True)
class Units:
    """One model's evidence. Arrays have a row for each trace; the properties, for each unit."""

    members: sparse.csr_array  # traces by modes
    failed: np.ndarray
    problem: np.ndarray
    unit: np.ndarray
    trace_lengths: np.ndarray
    samples: np.ndarray | None = None  # where a row is a mean: of how many traces, for each model
    skill: pd.Categorical | None = None  # where the problems are of several tasks
    blocks: np.ndarray | None = None  # strata that are given, not made from the units' sizes

    @classmethod
    def of(cls, traces: pd.DataFrame, members: sparse.csr_array, lengths: np.ndarray) -> "Units":
        problem, _ = pd.factorize(traces["problem_id"])
        # A problem is never split between units, even if its rows name different groups.
        unit, _ = pd.factorize(traces.groupby("problem_id")["group"].transform("min"))
        skill = pd.Categorical(traces.get("skill", []))
        tasks = skill if 1 < len(skill.categories) <= problem.max() else None
        failed = 1.0 - traces["correct"].to_numpy(float)
        return cls(members, failed, problem, unit, lengths, skill=tasks)

    @cached_property
    def views(self) -> list["Units"]:
        """The ways to compare: across these units, and then, where samples of one problem differ
        in outcome, among those samples. There each trace is a unit, and each problem a stratum."""
        share = (np.bincount(self.problem, self.failed) / np.bincount(self.problem))[self.problem]
        rows = np.flatnonzero((share > 0) & (share < 1))
        if np.count_nonzero(np.bincount(self.problem)[self.problem[rows]] > 1) < FEWEST_SAMPLES:
            return [self]
        each, problem = np.arange(len(rows)), pd.factorize(self.problem[rows])[0]
        members, failed, measured = self.members[rows], self.failed[rows], self.trace_lengths[rows]
        return [self, Units(members, failed, each, each, measured, blocks=problem)]

    def with_outcomes(self, failed: np.ndarray) -> "Units":
        """The same traces with other outcomes, for simulations."""
        changed = replace(self, failed=failed.astype(float))
        vars(changed).update(mean=self.mean, weights=self.weights, strata=self.strata)
        return changed

    def traces_in(self, mode: int) -> np.ndarray:
        return self.members[:, [mode]].toarray()[:, 0]

    def __len__(self) -> int:
        return self.mean.shape[0]

    @cached_property
    def mean(self) -> sparse.csr_array:
        """From traces to units: the mean of a problem's samples, then of a unit's problems."""
        unit_of = np.zeros(self.problem.max() + 1, dtype=int)
        unit_of[self.problem] = self.unit
        return averaging(unit_of) @ averaging(self.problem)

    @cached_property
    def weights(self) -> sparse.csc_array:
        """Units by modes: the share of a unit's traces that are in the mode."""
        return sparse.csc_array(self.mean @ self.members)

    @property
    def failure(self) -> np.ndarray:
        return self.mean @ self.failed

    @cached_property
    def strata(self) -> np.ndarray:
        """The mean of many traces varies less than one trace, so they are never exchanged."""
        if self.blocks is not None:
            return self.blocks
        traces = np.bincount(self.unit)
        problems = np.bincount(self.unit, 1 / np.bincount(self.problem)[self.problem])
        pooled = [] if self.samples is None else [np.bincount(self.unit, n) for n in self.samples.T]
        bins = [np.log(n / n.min()) / np.log(LIKE_COUNTS) for n in (traces, problems, *pooled)]
        return crossed(*np.round(bins))

    def rates(self, members: sparse.sparray | None = None) -> pd.DataFrame:
        """For each mode: its problems and units, and its correctness with a 95% interval.

        A problem counts once, with the mean of those of its traces that are in the mode.
        """
        members = self.members if members is None else members
        by_problem = averaging(self.problem)
        inside = sparse.csr_array(by_problem @ members)
        right = sparse.csr_array(by_problem @ sparse.diags_array(1 - self.failed) @ members)
        right = right.multiply(inside.power(-1)) if inside.nnz else right
        shape = (len(self), inside.shape[0])
        pool = incidence(self.unit, self.problem, shape).astype(float)
        trials = pool @ (inside > 0)
        table = clustered_rate(pool @ right, trials).rename(columns={"rate": "correct_rate"})
        table.insert(0, "n_problems", trials.sum(axis=0).round().astype(int))
        table.insert(1, "n_units", (trials > 0).sum(axis=0))
        return table

    def overall(self) -> pd.Series:
        """`rates`, of all the traces."""
        return self.rates(sparse.csr_array(np.ones((len(self.failed), 1), bool))).iloc[0]

    @property
    def accuracy(self) -> float:
        return float(1 - (averaging(self.problem) @ self.failed).mean())


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The values, less the mean of their group."""
    groups = np.unique(groups, return_inverse=True)[1]
    return values - (averaging(groups) @ values)[groups]


def clustered_rate(events: sparse.sparray, trials: sparse.sparray) -> pd.DataFrame:
    """Each column's rate, from counts per unit, with a 95% Wilson interval.

    The interval uses the effective number of trials, from the variance between units (Korn and
    Graubard, 1998). With one trial a unit it is the plain Wilson interval.
    """
    total, squares = trials.sum(axis=0), trials.multiply(trials).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        rate = np.clip(events.sum(axis=0) / total, 0, 1)
        scatter = events.multiply(events).sum(axis=0) + rate**2 * squares
        scatter -= 2 * rate * events.multiply(trials).sum(axis=0)
        fewest = total**2 / squares  # as if each unit were all right or all wrong
        effective = np.where(scatter > 1e-9, rate * (1 - rate) * total**2 / scatter, fewest)
        n = np.where((trials > 0).sum(axis=0) < 10, fewest, np.minimum(effective, total))
        z2 = stats.norm.ppf(0.975) ** 2
        centre = (rate + z2 / (2 * n)) / (1 + z2 / n)
        margin = np.sqrt(z2 * (rate * (1 - rate) / n + z2 / (4 * n**2))) / (1 + z2 / n)
    low, high = np.clip(centre - margin, 0, rate), np.clip(centre + margin, rate, 1)
    return pd.DataFrame({"rate": rate, "low": low, "high": high})


def units_by_model(
    traces: pd.DataFrame, sentences: pd.DataFrame, members: sparse.csr_array
) -> dict[str, Units]:
    measured = lengths(traces, sentences)
    return {
        str(model): Units.of(traces.iloc[rows], members[rows], measured[rows])
        for model, rows in traces.groupby("model").indices.items()
    }
