"""The methods under comparison, each as sets of traces and a way to test them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.matrices import incidence
from brittlemap.modes.sentences import corpus_of, trace_rows
from brittlemap.modes.story import Corpus
from brittlemap.stats.evidence import Evidence
from brittlemap.stats.fisher import cluster_tests
from brittlemap.stats.permutation import ALPHA
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import plain_test

# Few permutations give a coarse p-value, but as exact a 5% test as many do.
PERMUTATIONS = 99
KEYWORD_PROBLEMS = 5


@dataclass(frozen=True)
class PaperMethod:
    """The paper's clusters of one model's sentences."""

    cluster_ids: np.ndarray
    trace: np.ndarray  # of each sentence

    @classmethod
    def of(cls, traces: pd.DataFrame, sentences: pd.DataFrame) -> "PaperMethod":
        return cls(sentences["cluster_id"].to_numpy(), trace_rows(sentences, traces))

    def test(self, failed: np.ndarray, among: np.ndarray | None = None) -> pd.DataFrame:
        among = np.ones(len(failed), dtype=bool) if among is None else among
        ids = np.where(among[self.trace], self.cluster_ids, -1)
        return cluster_tests(ids, 1 - failed[self.trace], 1 - failed[among])

    def members(self, n_traces: int) -> sparse.csr_array:
        inside = self.cluster_ids >= 0
        shape = (n_traces, int(self.cluster_ids.max(initial=-1)) + 1)
        return incidence(self.trace[inside], self.cluster_ids[inside], shape)

    def top_brittle(
        self, failed: np.ndarray, among: np.ndarray | None = None, flagged: bool = True
    ) -> np.ndarray:
        """Which traces are in the brittle cluster with the smallest p-value."""
        table = self.test(failed, among)
        table = table[(table["side"] == "brittle") & (table["starred"] | (not flagged))]
        top = table.sort_values(["p", "cluster_id"])["cluster_id"].head(1)
        return np.bincount(self.trace[np.isin(self.cluster_ids, top)], minlength=len(failed)) > 0


def top_brittle(
    units: Units, rng: np.random.Generator, among: np.ndarray | bool = True
) -> np.ndarray:
    """Which traces are in the strongest brittle mode `among` some. None, if it has no verdict."""
    test = plain_test(units, PERMUTATIONS, rng)
    brittle = np.flatnonzero((test.p <= ALPHA) & (test.score > 0) & among)
    top = brittle[np.argsort(-test.score[brittle], kind="stable")[:1]]
    return units.members[:, top].sum(axis=1) > 0


def keyword_units(units: Units, corpus: Corpus, trace: np.ndarray) -> Units:
    """The baseline: every single word is a mode, under the same test."""
    words = corpus.tokens.matrix()
    usable = (corpus.tokens.kinds == "word") & (corpus.usage[0] >= KEYWORD_PROBLEMS)
    owner = incidence(trace, np.arange(len(trace)), (len(units.failed), len(trace)))
    return replace(units, members=sparse.csr_array(owner @ words[:, np.flatnonzero(usable)]))


def only(units: Units, modes: pd.Series) -> Units:
    """The same evidence for some of the modes alone."""
    return replace(units, members=units.members[:, np.flatnonzero(modes)])


@dataclass(frozen=True)
class Subject:
    """What the checks run on: one model's traces that are correct or fail in their reasoning."""

    model: str
    traces: pd.DataFrame
    sentences: pd.DataFrame
    tree: pd.DataFrame
    units: Units
    paper: PaperMethod

    @classmethod
    def of(
        cls,
        traces: pd.DataFrame,
        sentences: pd.DataFrame,
        members: pd.DataFrame,
        tree: pd.DataFrame,
    ) -> "Subject":
        """From a run's tables of those names. Takes the model with the most reasoning failures."""
        if "cluster_id" not in sentences:
            raise BrittlemapError("A quick run has no clusters to validate. Run it in full first.")
        evidence = Evidence.stored(traces, sentences, members, tree)
        traces = evidence.traces
        model = (evidence.judged & ~traces["correct"]).groupby(traces["model"]).sum().idxmax()
        chosen = evidence.judged & (traces["model"] == model)
        traces = traces.iloc[evidence.rows(chosen)]
        sentences = sentences[trace_rows(sentences, traces) >= 0]
        if sentences.empty:
            raise BrittlemapError(
                f"{model} wrote no sentences to validate on. Set validation = false."
            )
        paper = PaperMethod.of(traces, sentences)
        return cls(model, traces, sentences, tree, evidence.units(chosen), paper)

    @property
    def of_steps(self) -> np.ndarray:
        """Which modes are of the trace, and not of the problem."""
        return (self.tree["kind"] != "problem").to_numpy()

    @cached_property
    def rivals(self) -> dict[str, Units]:
        """The modes, their operations alone, and single keywords, all under the same test."""
        corpus = corpus_of(self.traces, self.sentences)
        return {
            "modes": self.units,
            "operations": only(self.units, self.tree["kind"] == "operation"),
            "keywords": keyword_units(self.units, corpus, self.paper.trace),
        }
