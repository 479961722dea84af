"""The map of modes: fitted once without outcomes, saved as plain data, applied to any traces."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from brittlemap.core.columns import KEY
from brittlemap.core.endpoint import Served
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import checked
from brittlemap.core.matrices import beside, incidence
from brittlemap.core.messages import warn
from brittlemap.embedding import vectors
from brittlemap.modes import mapfiles, tree
from brittlemap.modes.corpus import Corpus
from brittlemap.modes.labels import Labeller, as_labeller
from brittlemap.modes.members import members_table
from brittlemap.modes.operations import Located
from brittlemap.modes.problems import Statements
from brittlemap.modes.sentences import corpus_of, sentences

MANY_UNPLACED = 0.2
OF_PROBLEMS = ("problem", "topic")  # the readers of questions, and not of traces
READ = [*KEY, "problem_id", "question", "reference", "thinking_steps", "answer"]
COLUMNS: dict[str, Any] = {  # of the table, with their types
    **{"mode_id": int, "parent_id": "Int64", "kind": str, "measure": str, "label": str},
    **{"named_by": str, "is_leaf": bool, "n_sentences": int, "n_problems": int},
    **{"examples": object, "base_id": "Int64", "threshold": float, "needs_reference": bool},
    "ambiguous": bool,
}


@dataclass(frozen=True)
class Placement:
    """Where some traces lie on a map."""

    sentences: pd.DataFrame  # model, trace_id, problem_id, step, text, thinking
    holds: sparse.csc_array  # sentences by modes. A mode of the problem holds no sentence.
    leaf: np.ndarray  # of each sentence: the mode_id of its finest operation
    members: sparse.csr_array  # traces by modes, in the order given
    misfits: np.ndarray  # of each sentence: does it resemble none that the map was fitted on?

    @property
    def unplaced(self) -> float:
        """The share of the sentences that are misfits."""
        return float(self.misfits.sum() / max(len(self.misfits), 1))


@dataclass(eq=False)
class ModeMap:
    """A fitted set of modes, with a row for each in `table`. `apply` finds them in other traces,
    `place` in their sentences and `place_problems` in problems. `save` and `load` use a folder."""

    table: pd.DataFrame = field(repr=False)
    readers: tree.Readers = field(repr=False)
    _last: tuple[int, Placement] | None = field(default=None, init=False, repr=False)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{n} {kind}" for kind, n in self.table["kind"].value_counts().items())
        return f"<ModeMap of {len(self.table)} modes: {kinds}>"

    def place(self, traces: pd.DataFrame, *, quiet: bool = False) -> Placement:
        """The modes of each sentence and trace. No trace affects another's. The last placement is
        remembered, since fitting, saving and judging all ask for the same one."""
        traces = checked(traces, "question", "steps")
        key, last = _fingerprint(traces), self._last
        if last and last[0] == key:
            return last[1]
        table = sentences(traces)
        corpus, asked = corpus_of(traces, table), self.place_problems(traces, quiet=quiet)
        placement = _placement(table, corpus, self._locate(corpus), asked)
        self._last = key, placement
        if not quiet:
            warn_of_unplaced(placement.unplaced)
        return placement

    def apply(self, traces: pd.DataFrame) -> pd.DataFrame:
        """A row for each mode of each trace: mode_id, model, trace_id. `attrs["unplaced"]` is the
        share of the sentences that fit the map badly."""
        placement = self.place(traces)
        table = members_table(checked(traces), placement.members)
        table.attrs["unplaced"] = placement.unplaced
        return table

    def place_problems(self, problems: pd.DataFrame, *, quiet: bool = False) -> sparse.csr_array:
        """A sparse matrix of problems by modes, from `question` and `reference` alone. Only
        "problem" modes have members, and a problem with no reference is in none that
        `needs_reference`."""
        if "question" not in getattr(problems, "columns", ()):
            raise BrittlemapError("The problems lack the column question. See load_problems.")
        readers = [self.readers[name] for name in OF_PROBLEMS if name in self.readers]
        if not readers or not len(problems):
            return incidence([], [], (len(problems), len(self.table)))
        row, questions, references = _distinct(problems)
        lacking = sum(not text.strip() for text in references)
        if lacking and not quiet and self.table["needs_reference"].any():
            warn(
                f"{lacking:,} of {len(references):,} problems have no reference solution, so they "
                "are in none of the modes that describe one."
            )
        statements = Statements.of(questions, references)
        everything = np.ones((len(questions), 1), dtype=bool)
        holds = beside([everything, *(reader.transform(statements) for reader in readers)])
        return _last_columns(holds, len(self.table))[row]

    def save(self, folder: str | Path) -> None:
        """Write the map to a folder. It replaces an earlier map, and no other file."""
        mapfiles.save(Path(folder), self.table, self.readers)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """From the folder that `save` wrote, or from a run folder. It needs no embedder."""
        return cls(*mapfiles.load(Path(folder).expanduser()))

    def _locate(self, corpus: Corpus) -> Located:
        holds, leaf, misfits = Located.nowhere(len(corpus.texts))
        for kind, reader in self.readers.items():
            if kind == "operation":
                holds, leaf, misfits = reader.transform(corpus)
            elif kind == "share":
                holds = beside([holds, reader.transform(corpus, holds)])
            elif kind not in OF_PROBLEMS:
                holds = beside([holds, tree.rooted(reader.transform(corpus))])
        return Located(holds, leaf, misfits)


@threadpool_limits.wrap(1)  # the matrices are small, and several threads add up in varying order
def find_modes(
    traces: pd.DataFrame,
    *,
    embedder: Served | vectors.Embedder | None = None,
    labeller: Served | Labeller | None = None,
    min_problems: int = 20,
    max_leaves: int = 80,
    seed: int = 0,
) -> ModeMap:
    """Find the kinds of step and of problem in some traces, without looking at their outcomes.

    The result is a `ModeMap`, which does not depend on the order of the rows. Words are related by
    the traces that they share, or by an `embedder`. A mode spans at least `min_problems`, or a
    fifth of all if that is fewer. The `seed` only draws the sentences that an LLM `labeller` sees.
    """
    traces = checked(traces, "question", "steps")
    embed = partial(vectors.embed, embedder=vectors.as_embedder(embedder)) if embedder else None
    labeller = as_labeller(labeller)
    table = sentences(traces)
    corpus = corpus_of(traces, table)
    least = max(2, min(min_problems, corpus.n_problems // 5))

    nodes, readers, located = pd.DataFrame(), tree.Readers(), Located.nowhere(0)
    if written := table["text"].tolist():
        nodes, readers, located = tree.sentence_modes(
            corpus, written, embed, labeller, least, max_leaves, seed
        )
    each = traces.sort_values(["question", "reference"]).drop_duplicates("problem_id")
    _, questions, references = _distinct(each)
    problems = Statements.of(questions, references)
    of_problems, reader, asked = tree.problem_modes(problems, embed, least, first=len(nodes))
    nodes = pd.concat([nodes, of_problems], ignore_index=True).reindex(columns=list(COLUMNS))
    modes = ModeMap(nodes.astype(COLUMNS), readers | reader)

    row, spellings, _ = _distinct(traces)
    if len(spellings) == len(questions):
        asked = _last_columns(asked, len(nodes))[row]
    else:  # some problem is written in two ways, and the fit has read only one
        asked = modes.place_problems(traces, quiet=True)
    modes._last = _fingerprint(traces), _placement(table, corpus, located, asked)
    return modes


def _placement(
    sentences: pd.DataFrame, corpus: Corpus, located: Located, asked: sparse.csr_array
) -> Placement:
    """`asked` is the traces by all modes, as their problems place them."""
    empty = incidence([], [], (len(sentences), asked.shape[1] - located.holds.shape[1]))
    holds = beside([located.holds, empty])
    members = corpus.by_trace @ holds + asked
    return Placement(sentences, holds, located.leaf, members, located.misfits)


def _last_columns(holds: sparse.sparray, width: int) -> sparse.csr_array:
    """The modes of the problem come after all others."""
    return beside([incidence([], [], (holds.shape[0], width - holds.shape[1])), holds]).tocsr()


def warn_of_unplaced(share: float) -> None:
    if share > MANY_UNPLACED:
        warn(
            f"{share:.0%} of these sentences resemble none that the map was fitted on, "
            "so its modes may not describe them. Fit a map on traces like these."
        )


def _distinct(problems: pd.DataFrame) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's place among the sorted distinct problems, and their questions and references."""
    texts = problems.reindex(columns=["question", "reference"]).astype("string").fillna("")
    row = texts.groupby(list(texts)).ngroup()
    distinct = texts.drop_duplicates().sort_values(list(texts))
    return row.to_numpy(), distinct["question"].tolist(), distinct["reference"].tolist()


def _fingerprint(traces: pd.DataFrame) -> int:
    """A hash of all that decides a placement."""
    return hash((*map(tuple, traces["steps"]), *(tuple(traces[name].tolist()) for name in READ)))
