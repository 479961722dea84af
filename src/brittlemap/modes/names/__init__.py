"""Names for modes that a person would say, each tried on problems that had no part in it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.modes.names.book import Name, book
from brittlemap.modes.names.choice import Choice, Chooser, distinct, mentioning, settle
from brittlemap.modes.names.contrast import Labeller, contrasted
from brittlemap.modes.names.evidence import Sample
from brittlemap.modes.names.patterns import Matcher
from brittlemap.text.words import Tokens, index

RESERVED = 3  # one problem in so many has no part in choosing names, and tries them
FAILS = 0.3  # the fit there below which a name is given up


def name_modes(
    table: pd.DataFrame,
    holds: sparse.sparray,
    texts: Sequence[str] | Tokens,
    problem: np.ndarray,
    *,
    labeller: Labeller | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A `label` for each row of `table` (kind, parent_id, label), a column of `holds`.

    Operations are named from their sentences, and wording modes from those and their cue, which
    comes as the label. An act may get a narrower name, and the rest keep theirs. `name_fit` is the
    share of a mode's sentences that hold its name's `pattern`, less the share of other sentences,
    on the reserved problems; it is empty for a name that is a definition, or a labeller's. An
    operation is not `nameable` if neither the book nor a phrase of its own tells it from the rest.
    """
    names = (
        table[["label"]].assign(name_fit=np.nan, nameable=True, pattern="").astype({"label": str})
    )
    kinds, cues = (
        table["kind"].where(table["parent_id"].notna()).to_numpy(),
        table["label"].to_numpy(),
    )
    modes = np.flatnonzero(pd.Series(kinds).isin(["operation", "wording", "act"]))
    if not len(modes):
        return names
    sample = Sample(texts, sparse.csc_array(holds)[:, modes], problem, seed)
    lot = np.random.default_rng(seed).permutation(problem.max() + 1) % RESERVED
    reserved = lot[sample.problem] == RESERVED - 1
    chooser, unseen = (
        Chooser(sample, sample.groups.within(~reserved)),
        sample.groups.within(reserved),
    )

    def fit(group: int, name: Name) -> float:
        is_definition = kinds[modes[group]] != "operation" and not name.pattern
        return np.nan if is_definition else unseen.fit(group, sample.matcher(name.pattern))

    def choose(group: int, mode: int) -> Choice:
        if kinds[mode] == "act":
            return chooser.act(group, cues[mode])
        is_wording = kinds[mode] == "wording"
        choice = chooser.wording(group, cues[mode]) if is_wording else chooser.operation(group)
        kept = [name for name in choice.names if not fit(group, name) < FAILS]
        if kept:
            return Choice(kept, choice.score)
        return mentioning(cues[mode]) if is_wording else chooser.typical(group)

    choices = [choose(group, mode) for group, mode in enumerate(modes.tolist())]
    settled = settle(choices, np.delete(cues, modes).tolist())
    rows = table.index[modes]
    names.loc[rows, "label"] = [name.label for name in settled]
    names.loc[rows, "pattern"] = [name.pattern for name in settled]
    names.loc[rows, "name_fit"] = [fit(group, name) for group, name in enumerate(settled)]
    names.loc[rows, "nameable"] = (kinds[modes] != "operation") | [c.score > 0 for c in choices]
    if labeller and not isinstance(texts, Tokens):
        asked = np.flatnonzero(pd.Series(kinds).isin(["operation", "wording", "notation"]))
        said = labeller(contrasted(table, holds, texts, problem, asked, seed))
        return _renamed(names, table, dict(zip(asked, said, strict=True)))
    return names


def true_to_name(examples: Sequence[Sequence[str]], patterns: Sequence[str]) -> list[list[str]]:
    """Each mode's examples, with those first that show what its name says."""
    matcher = Matcher(index(text for texts in examples for text in texts), book()["terms"])
    ordered, start = [], 0
    for texts, pattern in zip(examples, patterns, strict=True):
        shows = matcher(pattern)[start : start + len(texts)]
        ordered.append([texts[i] for i in np.argsort(~shows, kind="stable")])
        start += len(texts)
    return ordered


def _renamed(names: pd.DataFrame, table: pd.DataFrame, said: dict[int, str]) -> pd.DataFrame:
    """A labeller's names. A mode that is defined by a cue keeps it, in brackets."""
    from brittlemap.llm.labeller import UNLABELLED  # late, as it loads the API's client

    options = [[label] for label in names["label"]]
    renamed = np.zeros(len(names), dtype=bool)
    for mode, name in said.items():
        if name != UNLABELLED:
            name = name[:1].lower() + name[1:] if name[1:2].islower() else name
            renamed[mode] = True
            if table["kind"].iloc[mode] == "operation":
                options[mode] = [name, f"{name} ({options[mode][0]})"]
            else:
                options[mode] = [f"{name} ({table['label'].iloc[mode]})"]
    return names.assign(
        label=distinct(options),
        name_fit=names["name_fit"].mask(renamed),
        pattern=names["pattern"].mask(renamed, ""),
    )
