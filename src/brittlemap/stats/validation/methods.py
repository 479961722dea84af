"""The methods under comparison, each as sets of traces and a way to test them."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.matrices import incidence, pooled
from brittlemap.modes.sentences import trace_rows
from brittlemap.stats.fisher import cluster_tests
from brittlemap.stats.permutation import ALPHA
from brittlemap.stats.units import Units, by_plan
from brittlemap.stats.verdicts import plain_test
from brittlemap.text.words import index

PERMUTATIONS = 99  # few give a coarse p-value, but as exact a 5% test as many do
KEYWORD_PROBLEMS = 5


@dataclass(frozen=True)
class PaperMethod:
    """The paper's clusters of one model's sentences."""

    cluster_ids: np.ndarray
    trace: np.ndarray  # of each sentence

    def test(self, failed: np.ndarray, among: np.ndarray | None = None) -> pd.DataFrame:
        among = np.ones(len(failed), dtype=bool) if among is None else among
        ids = np.where(among[self.trace], self.cluster_ids, -1)
        return cluster_tests(ids, 1 - failed[self.trace], 1 - failed[among])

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


@dataclass(frozen=True)
class Subject:
    """What the checks run on: one model's traces that are correct or fail in their reasoning."""

    model: str
    units: Units
    paper: PaperMethod
    texts: list[str]  # of the sentences
    tree: pd.DataFrame

    @classmethod
    def of(
        cls,
        traces: pd.DataFrame,
        sentences: pd.DataFrame,
        members: pd.DataFrame,
        tree: pd.DataFrame,
        mistakes: pd.DataFrame | None = None,
    ) -> Self:
        """From a run's tables of those names. Takes the model with the most reasoning failures."""
        if "cluster_id" not in sentences:
            raise BrittlemapError("A quick run has no clusters to validate. Run it in full first.")
        traces = traces.assign(mended=by_plan(traces, mistakes)["mended"].to_numpy())
        every = Units.stored(traces, sentences, members, len(tree))
        model = (every.on_reasoning * every.failed).groupby(every.traces["model"]).sum().idxmax()
        chosen = every.on_reasoning & (every.traces["model"] == model)
        trace = trace_rows(sentences, every.traces[chosen])
        if (ours := sentences[trace >= 0]).empty:
            raise BrittlemapError(
                f"{model} wrote no sentences to validate on. Set validation = false."
            )
        paper = PaperMethod(ours["cluster_id"].to_numpy(), trace[trace >= 0])
        return cls(model, every.where(chosen), paper, ours["text"].tolist(), tree)

    @property
    def of_steps(self) -> np.ndarray:
        """Which modes are of the trace, and not of the problem."""
        return (self.tree["kind"] != "problem").to_numpy()

    def matching(self, pattern: str) -> np.ndarray:
        """Which traces have a sentence that matches a regular expression, whatever its case."""
        found = list(map(bool, map(re.compile(pattern, re.IGNORECASE).search, self.texts)))
        return np.bincount(self.paper.trace, found, len(self.units.failed)) > 0

    def baselines(self) -> dict[str, Units]:
        """Rivals of the modes under the same test: their operations alone, and single words."""
        units, tokens, trace = self.units, index(self.texts), self.paper.trace
        owner = incidence(trace, np.arange(len(trace)), (len(units.failed), len(trace)))
        words = owner @ tokens.matrix()
        is_common = pooled(words, units.problem).sum(axis=0) >= KEYWORD_PROBLEMS
        operations = np.flatnonzero(self.tree["kind"] == "operation")
        return {
            "operations": units.with_modes(units.members[:, operations]),
            "keywords": units.with_modes(words[:, is_common & (tokens.kinds == "word")]),
        }
