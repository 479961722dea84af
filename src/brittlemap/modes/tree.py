"""Fit each kind of mode, keep the cues that are common enough to test, and nest them.

A kind is a dataclass of plain data. Its `fit` gives every cue that it can find, its `transform`
finds its `cues` in any text, and its `labels` are only shown.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import beside, rows_in
from brittlemap.embedding.vectors import Embedder
from brittlemap.modes.book import definitions
from brittlemap.modes.corpus import Corpus, calculating
from brittlemap.modes.labels import Groups, Labeller, label_operations
from brittlemap.modes.members import shared_rows, without_twins
from brittlemap.modes.operations import Located, Operations
from brittlemap.modes.problems import LENGTHS, OF_REFERENCE, Problems, Statements
from brittlemap.modes.shares import Shares, habits
from brittlemap.modes.topics import Topics
from brittlemap.modes.wording import Wording, is_bare

ROOTS = {
    "operation": "All operations",
    "notation": "Any notation",
    "step": "Any kind of step",
    "wording": "Any wording",
    "act": "Any act of thinking",
    "problem": "All problems",
}
CALCULATE = 0.1  # notation is read only where this share of the traces calculates
COMMONEST = 0.6  # a cue in a larger share of the problems tells too little by being there
MAX_CUES = 1000  # of each kind: the most widely used ones
SAME = 0.95  # two cues whose sentences overlap by this much (Jaccard) are one
# A word has one meaning in a log if this share of its uses lies in one mode that is not of words,
# and that is at most so many times its size.
ONE_MEANING, WIDER = 0.8, 3
EXAMPLES, USUAL = 3, 90  # of each mode: those nearest to so many characters
Readers = dict[str, Any]  # the fitted kinds, and "share", in the order of their modes


def sentence_modes(
    corpus: Corpus,
    written: list[str],
    embed: Embedder | None,
    labeller: Labeller | None,
    min_problems: int,
    max_leaves: int,
    seed: int,
) -> tuple[pd.DataFrame, Readers, Located]:
    """A row for each mode of the sentences, which are `written` so in their traces."""
    operations = Operations.fit(corpus, min_problems, max_leaves)
    holds, leaf, misfits = operations.transform(corpus)
    under = operations.under()[:, 1:]
    nodes = _nested("operation", [""] * under.shape[1], under, 0)
    groups = Groups(corpus, written, defined := definitions(corpus), operations.spared)
    nodes.update(label_operations(groups, holds, nodes["parent_id"].dropna(), labeller, seed))

    wording = Wording.fit(corpus, embed, min_problems, leaf)
    kinds: dict[str, Any] = {**defined, "wording": (wording, wording.transform(corpus))}
    if np.mean(corpus.per_trace(calculating(corpus.tokens)) > 0) < CALCULATE:
        del kinds["notation"]
    if not corpus.is_long:
        del kinds["act"]
    readers: Readers = {"operation": operations}
    for kind, (candidates, found) in kinds.items():
        spread = corpus.spread(found)
        common = np.maximum(spread, corpus.reach(found)) >= min_problems
        telling = (spread <= COMMONEST * corpus.n_problems) | habits(corpus, found)
        reader, found = _selected(candidates, found.tocsc(), common & (telling | (kind == "act")))
        if reader.cues:
            nodes = pd.concat([nodes, _nested(kind, reader.labels(), found, len(nodes))])
            holds, readers[kind] = beside([holds, rooted(found)]), reader
    is_word = np.zeros(len(nodes), dtype=bool)
    if "wording" in readers:  # which comes last
        is_word[-len(readers["wording"].cues) :] = list(map(is_bare, readers["wording"].cues))
    # An operation may itself be no more than the sentences with some word.
    nodes["ambiguous"] = _ambiguous(holds, is_word, ~nodes["kind"].isin(["wording", "operation"]))
    if (shares := Shares.fit(corpus, holds, nodes, min_problems)).cues:
        nodes = pd.concat([nodes, shares.nodes(nodes)])
        holds, readers["share"] = beside([holds, shares.transform(corpus, holds)]), shares

    examples = _examples(written, corpus.problem, holds)
    sizes = {"n_sentences": holds.sum(axis=0), "n_problems": corpus.spread(holds)}
    return nodes.assign(examples=examples, **sizes), readers, Located(holds, leaf, misfits)


def problem_modes(
    problems: Statements, embed: Embedder | None, min_problems: int, first: int
) -> tuple[pd.DataFrame, Readers, sparse.csc_array]:
    """A row for each mode of some distinct problems, numbered from `first`, and its problems."""
    cues = Problems.fit(problems, embed, min_problems)
    topics = Topics.fit(problems.question, cues.spared, min_problems)
    readers, parts = {}, [np.ones((problems.question.n_problems, 1), dtype=bool)]
    for name, candidates in ("problem", cues), ("topic", topics):
        holds = candidates.transform(problems)
        size, most = holds.sum(axis=0), COMMONEST * holds.shape[0]
        readers[name], holds = _selected(candidates, holds, (size >= min_problems) & (size <= most))
        parts.append(holds)
    if (holds := beside(parts)).shape[1] == 1:
        return pd.DataFrame(), {}, holds[:, 1:]
    found: list[list[Any]] = [["", None], *readers["problem"].cues]
    found += [["topic", cue] for cue in readers["topic"].cues]
    families = [family for family, _ in found]
    is_word = np.array([family == "wording" and is_bare(cue) for family, cue in found])
    labels = readers["problem"].labels() + readers["topic"].labels()
    measures = dict.fromkeys(LENGTHS, "length") | {"topic": "topic"}
    questions = problems.question.traces["question"]
    nodes = _nested("problem", labels, holds[:, 1:], first, families[1:]).assign(
        measure=[measures.get(family, "presence") for family in families],
        needs_reference=np.isin(families, OF_REFERENCE),
        n_problems=holds.sum(axis=0),
        examples=_examples(questions, questions.index, holds),
        ambiguous=_ambiguous(holds, is_word, ~np.isin(families, ["wording", *LENGTHS])),
    )
    return nodes, {name: reader for name, reader in readers.items() if reader.cues}, holds


def _examples(texts: Sequence[str], problems: np.ndarray, holds: sparse.sparray) -> list[list[str]]:
    """For each column, a few of its texts of a readable length, each of a problem of its own."""
    table = pd.DataFrame({"odd": [abs(len(x) - USUAL) for x in texts], "text": texts})
    table = table.assign(problem=problems).sort_values(["odd", "text", "problem"])
    holds, pairs = holds.tocsr()[table.index].tocsc(), table[["problem", "text"]].to_numpy()
    rows = (rows_in(holds, mode)[:50] for mode in range(holds.shape[1]))
    firsts = (dict(pairs[its].tolist()).values() for its in rows)
    return [list(dict.fromkeys(own))[:EXAMPLES] for own in firsts]


def _ambiguous(holds: sparse.csc_array, is_word: np.ndarray, is_setting: np.ndarray) -> np.ndarray:
    """Which modes are bare words that are used in no one setting, as "round" may be in rounding,
    in a round trip and in a game."""
    words, settings = (holds[:, np.flatnonzero(x)].astype(np.int32) for x in (is_word, is_setting))
    size, found = words.sum(axis=0)[:, None], is_word.copy()
    within = (words.T @ settings).toarray() >= ONE_MEANING * size
    found[is_word] = ~(within & (settings.sum(axis=0) <= WIDER * size)).any(axis=1)
    return found


def rooted(holds: sparse.sparray) -> sparse.csc_array:
    """With a first column for all of the cues together."""
    return beside([(holds.sum(axis=1) > 0)[:, None], holds])


def _selected(
    reader: Any, holds: sparse.csc_array, usable: np.ndarray
) -> tuple[Any, sparse.csc_array]:
    """With only the usable cues, largest first. Of twins the first stays, as the simpler."""
    size, cues = holds.sum(axis=0), np.flatnonzero(usable)
    cues = np.sort(cues[np.argsort(-size[cues], kind="stable")[:MAX_CUES]])
    kept = without_twins(holds[:, cues], SAME)
    cues = cues[kept][np.argsort(-size[cues[kept]], kind="stable")]
    return replace(reader, cues=[reader.cues[cue] for cue in cues]), holds[:, cues]


def _nested(
    kind: str, labels: list[str], holds: sparse.sparray, first: int, families: Sequence[str] = ()
) -> pd.DataFrame:
    """A root with the mode_id `first`, and then the cues. Each is under the last one before it that
    is of its family and holds all that it does."""
    shared, family = shared_rows(holds), np.array(families or [kind] * len(labels))
    inside = np.tril((shared == shared.diagonal()[:, None]) & (family[:, None] == family), -1)
    ids = first + np.arange(len(labels) + 1)
    parents = (inside * ids[1:]).max(axis=1, initial=first)
    return pd.DataFrame(
        {
            "mode_id": ids,
            "parent_id": pd.array([None, *parents], dtype="Int64"),
            "kind": kind,
            "measure": "presence",
            "label": [ROOTS[kind], *labels],
            "named_by": "definition",
            "is_leaf": ~np.isin(ids, parents),
            "n_sentences": 0,
            "needs_reference": False,
        }
    )
