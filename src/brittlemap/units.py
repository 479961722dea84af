"""From sentences to the units of evidence: problems, or groups of problems."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, stats

from brittlemap.matrices import agreed, averaging, incidence
from brittlemap.modes.story import Corpus, make_corpus
from brittlemap.permutation import crossed
from brittlemap.reading.sentences import split_sentences

KEY = ["model", "trace_id"]
LIKE_COUNTS = 1.3  # units are permuted among those whose numbers of traces are within this ratio


def in_fixed_order(traces: pd.DataFrame) -> pd.DataFrame:
    """Sort by content, so that nothing later can depend on the order of the input."""
    keyed = traces.assign(text=traces["steps"].map("\n".join))
    order = ["model", "problem_id", "text", "status", "answer", "trace_id"]
    return keyed.sort_values(order, ignore_index=True).drop(columns="text")


def sentences_of(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for every sentence of every step of every trace."""
    found = [
        (row, step, sentence)
        for row, steps in enumerate(traces["steps"])
        for step, text in enumerate(steps)
        for sentence in split_sentences(text)
    ]
    table = pd.DataFrame(found, columns=["row", "step", "text"])
    table = table.astype({"row": int, "step": int, "text": str})
    keys = traces[[*KEY, "problem_id"]].iloc[table.pop("row")].reset_index(drop=True)
    return pd.concat([keys, table], axis=1)


def trace_rows(table: pd.DataFrame, traces: pd.DataFrame) -> np.ndarray:
    """The position in `traces` of the trace that each row of `table` belongs to."""
    return pd.MultiIndex.from_frame(traces[KEY]).get_indexer(pd.MultiIndex.from_frame(table[KEY]))


def corpus_of(traces: pd.DataFrame, sentences: pd.DataFrame) -> Corpus:
    """What the modes are built from: the sentences, their questions and their models."""
    questions = traces.groupby("problem_id")["question"].transform("first")
    return make_corpus(
        sentences["text"], questions.iloc[trace_rows(sentences, traces)], sentences["model"]
    )


def matching(pattern: str, traces: pd.DataFrame, sentences: pd.DataFrame) -> np.ndarray:
    """Which traces have a sentence that matches a regular expression, whatever its case."""
    search = re.compile(pattern, re.IGNORECASE).search
    found = np.array([search(text) is not None for text in sentences["text"]], dtype=bool)
    return np.bincount(trace_rows(sentences[found], traces), minlength=len(traces)) > 0


def membership(
    traces: pd.DataFrame, sentences: pd.DataFrame, holds: sparse.sparray
) -> sparse.csr_array:
    """Traces by modes. A trace is in a mode when one of its sentences is.

    With several models a mode is a set of problems, the same for all, because a model's own
    sentences reflect its style: those on which enough of the models use it.
    """
    shape = (len(traces), len(sentences))
    own = incidence(trace_rows(sentences, traces), np.arange(len(sentences)), shape) @ holds
    if traces["model"].nunique() == 1:
        return sparse.csr_array(own)
    problem, _ = pd.factorize(traces["problem_id"])
    answer = traces.groupby(["problem_id", "model"], sort=False).ngroup().to_numpy()
    problem_of = np.zeros(answer.max() + 1, dtype=int)
    problem_of[answer] = problem
    return agreed(averaging(answer) @ own >= 0.5, problem_of)[problem]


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


def holds_matrix(table: pd.DataFrame, n_sentences: int, n_modes: int) -> sparse.csr_array:
    return incidence(table["sentence"], table["mode_id"], (n_sentences, n_modes))


def lengths(traces: pd.DataFrame, sentences: pd.DataFrame) -> np.ndarray:
    """Log lengths of each trace and of its reference solution, in sentences and in characters."""
    row = trace_rows(sentences, traces)
    references = {text: len(split_sentences(text)) for text in traces["reference"].unique()}
    measures = [
        np.bincount(row, minlength=len(traces)),
        np.bincount(row, sentences["text"].str.len(), len(traces)),
        traces["reference"].map(references),
        traces["reference"].str.len(),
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

    @classmethod
    def of(cls, traces: pd.DataFrame, members: sparse.csr_array, lengths: np.ndarray) -> "Units":
        problem, _ = pd.factorize(traces["problem_id"])
        # A problem is never split between units, even if its rows name different groups.
        unit, _ = pd.factorize(traces.groupby("problem_id")["group"].transform("min"))
        return cls(members, 1.0 - traces["correct"].to_numpy(float), problem, unit, lengths)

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

    @property
    def accuracy(self) -> float:
        return float(1 - (averaging(self.problem) @ self.failed).mean())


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
