"""The map of modes: fitted once without outcomes, saved as plain data, applied to any traces."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.columns import KEY, require
from brittlemap.core.endpoint import Served
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.matrices import incidence
from brittlemap.core.messages import warn
from brittlemap.embedding import vectors
from brittlemap.modes import mapfiles, shares, tree
from brittlemap.modes.members import members_table, own_members
from brittlemap.modes.names import name_modes
from brittlemap.modes.names.contrast import Labeller, as_labeller
from brittlemap.modes.nesting import beside, joined
from brittlemap.modes.problems import problem_branch
from brittlemap.modes.sentences import blinded, corpus_of, text_column, trace_rows
from brittlemap.modes.sentences import sentences as sentences_of
from brittlemap.modes.story import is_code, without_stray_symbols
from brittlemap.text.words import Tokens, index

MANY_UNPLACED = 0.2
COLUMNS = {  # of the table, with the value of a mode to which one does not apply
    **dict.fromkeys(["mode_id", "parent_id", "kind"]),
    **{"measure": "presence", "label": None, "is_leaf": None, "n_sentences": 0},
    **dict.fromkeys(["n_problems", "examples", "base_id", "threshold", "name_fit"]),
    **{"pattern": "", "needs_reference": False},
}


@dataclass(frozen=True)
class Placement:
    """Where some traces lie on a map."""

    sentences: pd.DataFrame  # model, trace_id, problem_id, step, text, thinking
    holds: sparse.csc_array  # sentences by modes. A mode of the problem holds no sentence.
    leaf: np.ndarray  # of each sentence: the mode_id of its finest operation
    members: sparse.csr_array  # traces by modes, in the order given
    unplaced: float  # the share of the sentences that resemble none that the map was fitted on


@dataclass(eq=False)
class ModeMap:
    """Modes, and what finds them in any trace. `table` has a row for each, in order of mode_id."""

    table: pd.DataFrame = field(repr=False)
    readers: dict[str, Any] = field(repr=False)  # by kind, then "share", then "problem"
    _last: tuple[bytes, Placement] | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{n} {kind}" for kind, n in self.table["kind"].value_counts().items())
        return f"<ModeMap of {len(self.table)} modes: {kinds}>"

    def place(self, traces: pd.DataFrame, *, quiet: bool = False) -> Placement:
        """The modes of each sentence and trace. No trace affects another's."""
        key = _fingerprint(traces)
        if self._last and self._last[0] == key:
            return self._last[1]
        sentences = sentences_of(traces)
        row = trace_rows(sentences, traces)
        texts = blinded(traces, sentences["text"].tolist(), row)
        code = [is_code(question) for question in text_column(traces, "question")]
        tokens = without_stray_symbols(index(texts), row, code)
        holds, leaf, typicality = tree.read(self.readers, texts, tokens)
        if "share" in self.readers:
            holds = beside([holds, self.readers["share"].read(holds, row)])
        asked = self.place_problems(traces, quiet=quiet)
        placement = self._placement(traces, sentences, tokens, holds, leaf, typicality, asked)
        self._last = key, placement
        if not quiet:
            warn_of_unplaced(placement.unplaced)
        return placement

    def apply(self, traces: pd.DataFrame) -> pd.DataFrame:
        """A row for each mode of each trace: mode_id, model, trace_id. `attrs["unplaced"]` is the
        share of the sentences that fit the map badly."""
        placement = self.place(traces)
        table = members_table(traces, placement.members)
        table.attrs["unplaced"] = placement.unplaced
        return table

    def place_problems(self, problems: pd.DataFrame, *, quiet: bool = False) -> sparse.csr_array:
        """Problems by modes, from `question` and `reference` alone. Only modes of the kind
        "problem" have members, and one that `needs_reference` has none that lack a reference."""
        if "question" not in problems:
            raise BrittlemapError("The problems lack the column question.")
        of_traces = incidence([], [], (len(problems), (self.table["kind"] != "problem").sum()))
        if "problem" not in self.readers or not len(problems):
            return incidence([], [], (len(problems), len(self.table)))
        row, questions, references = _distinct_problems(problems)
        lacking = sum(not text.strip() for text in references)
        if lacking and not quiet and self.table["needs_reference"].any():
            warn(
                f"{lacking:,} of {len(references):,} problems have no reference solution, so they "
                "are in none of the modes that describe one."
            )
        holds = self.readers["problem"].place(questions, references)
        return beside([of_traces, holds.tocsr()[row]]).tocsr()

    def save(self, folder: str | Path) -> None:
        mapfiles.save(Path(folder), self.table, self.readers)

    @classmethod
    def load(cls, folder: str | Path) -> "ModeMap":
        """From the folder that `save` wrote, or from a run folder. It needs no embedder."""
        return cls(*mapfiles.load(Path(folder).expanduser()))

    def recall(self, traces: pd.DataFrame, placement: Placement) -> None:
        """Know a placement, so that placing the same traces is free."""
        self._last = _fingerprint(traces), placement

    def _placement(
        self,
        traces: pd.DataFrame,
        sentences: pd.DataFrame,
        tokens: Tokens,
        holds: sparse.csc_array,
        leaf: np.ndarray,
        typicality: np.ndarray,
        asked: sparse.csr_array,
    ) -> Placement:
        holds = beside(
            [holds, incidence([], [], (len(sentences), len(self.table) - holds.shape[1]))]
        )
        members = own_members(traces, sentences, holds) + asked
        operations = self.readers.get("operation")
        misfits = operations.misfits(tokens, typicality).sum() if operations else len(sentences)
        return Placement(sentences, holds, leaf, members, float(misfits / max(len(sentences), 1)))


def warn_of_unplaced(share: float) -> None:
    if share > MANY_UNPLACED:
        warn(
            f"{share:.0%} of these sentences resemble none that the map was fitted on, "
            "so its modes may not describe them. Fit a map on traces like these."
        )


def find_modes(
    traces: pd.DataFrame,
    *,
    embedder: Served | vectors.Embedder | None = None,
    labeller: Served | Labeller | None = None,
    min_problems: int = 20,
    max_leaves: int = 80,
    seed: int = 0,
    names: bool = True,
) -> ModeMap:
    """Fit a map to the traces and their problems. It sees no outcome, and no order of the rows.

    The `embedder` turns texts into vectors, by default with the local model. A `labeller` names the
    modes. A mode spans at least `min_problems`, or a fifth of them if that is fewer. Without
    `names` the modes are the same, and found sooner, but labelled roughly.
    """
    _fingerprint(traces)
    embed = partial(vectors.embed, embedder=vectors.as_embedder(embedder))
    namer = as_labeller(labeller)
    given, keyed = traces, traces.assign(text=traces["steps"].map("\n".join))
    order = [
        name for name in ("model", "problem_id", "text", "answer", "trace_id") if name in keyed
    ]
    traces = keyed.sort_values(order)
    sentences = sentences_of(traces)
    texts, corpus = sentences["text"].tolist(), corpus_of(traces, sentences)

    def name(nodes: pd.DataFrame, holds: sparse.csc_array) -> pd.DataFrame:
        if not names:  # only the names of operations decide which modes there are
            nodes = nodes.assign(kind=nodes["kind"].replace("wording", ""))
        text = texts if labeller else corpus.tokens
        return name_modes(nodes, holds, text, corpus.problem, labeller=namer, seed=seed)

    found = tree.build_tree(
        corpus, embed, min_problems=min_problems, max_leaves=max_leaves, seed=seed, name=name
    )
    least = tree.fewest_problems(min_problems, traces["problem_id"].nunique())
    habits = shares.find_shares(found.nodes, found.holds, corpus.trace, corpus.problem, least)
    if habits.cues:
        found = replace(
            found,
            nodes=pd.concat(
                [found.nodes, shares.share_nodes(habits, found.nodes)], ignore_index=True
            ),
            holds=beside([found.holds, habits.read(found.holds, corpus.trace)]),
            readers=found.readers | {"share": habits},
        )
    tables, readers = [tree.describe(found, texts, corpus)], found.readers

    _, questions, references = _distinct_problems(traces.drop_duplicates("problem_id"))
    if questions and (branch := problem_branch(questions, references, embed, least)).reader.cues:
        tables.append(joined([branch.nodes], first=len(found.nodes)))
        readers = readers | {"problem": branch.reader}

    modes = ModeMap(_table(tables), readers)
    row, spellings, _ = _distinct_problems(traces)
    if "problem" in readers and spellings == questions:  # so the fit has read every one
        of_traces = incidence([], [], (len(traces), len(found.nodes)))
        asked = beside([of_traces, branch.holds.tocsr()[row]]).tocsr()
    else:
        asked = modes.place_problems(traces, quiet=True)
    placed = modes._placement(
        traces, sentences, corpus.tokens, found.holds, found.leaf, found.typicality, asked
    )
    rows = np.argsort(trace_rows(sentences, given), kind="stable")  # back in the order given
    parts = sentences.iloc[rows].reset_index(drop=True), placed.holds[rows], placed.leaf[rows]
    modes.recall(
        given, Placement(*parts, placed.members[trace_rows(given, traces)], placed.unplaced)
    )
    return modes


def _table(parts: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    defaults = {name: value for name, value in COLUMNS.items() if value is not None}
    table = table.reindex(columns=list(COLUMNS)).astype(dict.fromkeys(defaults, object))
    types: dict[str, Any] = {name: type(value) for name, value in defaults.items()}
    return table.fillna(defaults).astype(types | {"parent_id": "Int64", "base_id": "Int64"})


def _distinct_problems(table: pd.DataFrame) -> tuple[np.ndarray, list[str], list[str]]:
    """Each row's place among the distinct problems, and their questions and references."""
    places: dict[tuple[str, str], int] = {}
    pairs = zip(text_column(table, "question"), text_column(table, "reference"), strict=True)
    row = np.array([places.setdefault(pair, len(places)) for pair in pairs], dtype=int)
    return row, [question for question, _ in places], [reference for _, reference in places]


def _fingerprint(traces: pd.DataFrame) -> bytes:
    """A digest of all that decides a placement."""
    needed = [*KEY, "problem_id", "question", "steps"]
    require(traces, *needed)
    if traces.duplicated(KEY).any():
        model, name = traces.loc[traces.duplicated(KEY), KEY].iloc[0]
        raise BrittlemapError(f"Two traces of the model {model} have the trace_id {name}.")
    digest = hashlib.sha256()
    for name in [*needed, "answer", "reference", "thinking_steps"]:
        values = traces[name].map(list) if name == "steps" else traces.get(name, pd.Series())
        digest.update(json.dumps(values.tolist(), default=str).encode())
    return digest.digest()
