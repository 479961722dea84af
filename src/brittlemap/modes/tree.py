"""The tree of the sentences' modes: operations, notation, wording and acts, from coarse to fine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import incidence
from brittlemap.modes.acts import ACTS, acts_of
from brittlemap.modes.names import name_modes, true_to_name
from brittlemap.modes.names.clusters import SAMPLE, Labeller, distinct
from brittlemap.modes.nesting import (
    COMMONEST,
    EXAMPLES,
    ROOTS,
    Branch,
    beside,
    cue_branch,
    joined,
    rooted,
)
from brittlemap.modes.notation import find_notation
from brittlemap.modes.operations import find_operations
from brittlemap.modes.shares import are_long, habits
from brittlemap.modes.story import Corpus, calculating
from brittlemap.modes.wording import find_wording
from brittlemap.text.words import Tokens

CALCULATE = 0.1  # notation is read only where this share of the traces calculates


@dataclass(frozen=True)
class ModeTree:
    """`nodes` has a row for each column of `holds`, and a parent holds all that its children do."""

    nodes: pd.DataFrame  # mode_id, parent_id, kind, label, is_leaf, n_sentences
    holds: sparse.csc_array  # sentences by modes
    leaf: np.ndarray  # of each sentence: the mode_id of its finest operation
    typicality: np.ndarray  # of each sentence, within that leaf
    readers: dict[str, Any]  # by kind, in the order of the nodes: what finds the modes in new text


@dataclass(frozen=True)
class Acts:
    cues: list[str]

    def read(self, texts: Sequence[str]) -> sparse.csr_array:
        return acts_of(texts)[:, [ACTS.index(cue) for cue in self.cues]]


def fewest_problems(min_problems: int, n_problems: int) -> int:
    return max(2, min(min_problems, n_problems // 5))


def build_tree(
    corpus: Corpus,
    embed: Callable[[Sequence[str]], np.ndarray],
    *,
    min_problems: int = 20,
    max_leaves: int = 80,
    seed: int = 0,
    name: Callable[[pd.DataFrame, sparse.csc_array], pd.DataFrame] | None = None,
) -> ModeTree:
    """Find the modes of a corpus. Neither it nor `embed` knows any outcome.

    `name` stands in for `name_modes`, given the nodes and what they hold.
    """
    least = fewest_problems(min_problems, corpus.n_problems)
    if not len(corpus.tokens):
        nodes = joined([pd.DataFrame({"parent_id": [], "kind": [], "label": []}).astype(str)])
        return ModeTree(nodes.assign(n_sentences=0), *read({}, [], corpus.tokens), {})
    operations, parent = find_operations(
        corpus, embed, min_problems=least, max_leaves=max_leaves, seed=seed
    )
    leaf, typicality = operations.locate(corpus.tokens)
    table = pd.DataFrame({"parent_id": parent, "kind": "operation", "label": ""})
    table.loc[0, "label"] = ROOTS["operation"]
    branches = {"operation": Branch(table, operations, sparse.csc_array(operations.under()[leaf]))}

    found: dict[str, tuple[Any, list[str], sparse.csr_array]] = {}
    if np.mean(np.bincount(corpus.trace, calculating(corpus.tokens)) > 0) >= CALCULATE:
        found["notation"] = find_notation(corpus)
    found["wording"] = find_wording(corpus, leaf, least, embed)
    if are_long(corpus.trace):
        found["act"] = Acts(ACTS), ACTS, acts_of(corpus.texts)
    for kind, (reader, labels, cues) in found.items():
        spread = corpus.spread(cues)
        telling = (spread <= COMMONEST * corpus.n_problems) | habits(cues, corpus.trace)
        branch = cue_branch(
            kind,
            reader,
            labels,
            cues,
            (np.maximum(spread, corpus.reach(cues)) >= least) & (telling | (kind == "act")),
        )
        if branch.reader.cues:
            branches[kind] = branch

    nodes = joined([branch.nodes for branch in branches.values()])
    holds = beside([branch.holds for branch in branches.values()])
    names = (
        name(nodes, holds)
        if name
        else name_modes(nodes, holds, corpus.tokens, corpus.problem, seed=seed)
    )
    # A branch whose sentences share nothing that can be named is no mode. Its children move up.
    kept = (names.pop("nameable") | nodes["is_leaf"] | nodes["parent_id"].isna()).to_numpy()
    nodes, holds = _only(nodes.assign(**names), kept), holds[:, np.flatnonzero(kept)]
    operations = replace(
        operations, cues=[c for c, keep in zip(operations.cues, kept, strict=False) if keep]
    )
    readers = {kind: branch.reader for kind, branch in branches.items()} | {"operation": operations}
    nodes["n_sentences"] = np.diff(holds.indptr)
    return ModeTree(nodes, holds, len(operations.cues) - 1 - leaf, typicality, readers)


def _only(nodes: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    """The kept nodes, numbered afresh, each under its nearest kept ancestor."""
    parent = nodes["parent_id"].fillna(-1).to_numpy(int, copy=True)
    for node, above in enumerate(parent):  # a parent comes before its children
        if above >= 0 and not kept[above]:
            parent[node] = parent[above]
    number = np.cumsum(kept) - 1
    parents = pd.Series(number[parent], dtype="Int64").where(parent >= 0)
    return nodes.assign(mode_id=number, parent_id=parents)[kept].reset_index(drop=True)


def read(
    readers: dict[str, Any], texts: Sequence[str], tokens: Tokens
) -> tuple[sparse.csc_array, np.ndarray, np.ndarray]:
    """The `holds`, `leaf` and `typicality` of any sentences. Each is read alone."""
    if "operation" not in readers:
        return (
            incidence([], [], (len(tokens), 0)).tocsc(),
            np.full(len(tokens), -1),
            np.zeros(len(tokens)),
        )
    operations = readers["operation"]
    leaf, typicality = operations.locate(tokens)
    given = {"notation": tokens, "wording": tokens, "act": texts}
    cues = [rooted(readers[kind].read(text)) for kind, text in given.items() if kind in readers]
    # The leaves are the last of the operations, in reverse.
    return beside([operations.under()[leaf], *cues]), len(operations.cues) - 1 - leaf, typicality


def typical(tree: ModeTree, texts: Sequence[str], corpus: Corpus) -> list[list[str]]:
    """For each mode, the sentences nearest the centres of their leaves. Leaves take turns in
    proportion to their part in the mode, and each sentence is from its own problem."""
    samples = []
    for mode in range(tree.holds.shape[1]):
        rows = tree.holds.indices[tree.holds.indptr[mode] : tree.holds.indptr[mode + 1]]
        rows = rows[:: len(rows) // 2000 + 1]
        rows = rows[np.lexsort((-tree.typicality[rows], tree.leaf[rows]))]
        leaf = tree.leaf[rows]
        turn = (np.arange(len(rows)) - np.searchsorted(leaf, leaf) + 0.5) / np.bincount(leaf)[leaf]
        rows = rows[np.argsort(turn, kind="stable")]
        first = np.sort(np.unique(corpus.problem[rows], return_index=True)[1])
        samples.append(
            list(dict.fromkeys(texts[row] for row in rows[first][: 3 * SAMPLE]))[:SAMPLE]
        )
    return samples


def describe(
    tree: ModeTree, texts: Sequence[str], corpus: Corpus, labeller: Labeller | None = None
) -> pd.DataFrame:
    """The nodes with their typical sentences. A labeller renames the operations."""
    samples = typical(tree, texts, corpus)
    shown = true_to_name(samples, tree.nodes["pattern"].tolist()) if samples else []
    nodes = tree.nodes.assign(
        n_sentences=np.diff(tree.holds.indptr),
        n_problems=corpus.spread(tree.holds),
        examples=[sample[:EXAMPLES] for sample in shown],
    )
    named = np.flatnonzero((nodes["kind"] == "operation") & nodes["parent_id"].notna())[::-1]
    if labeller and len(named):
        names = zip(labeller([samples[mode] for mode in named]), nodes["label"][named], strict=True)
        nodes.loc[named, "label"] = distinct([name, f"{name} ({local})"] for name, local in names)
    return nodes
