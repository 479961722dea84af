"""Labels for groups that no definition names: the operations, and the paper's clusters.

An operation shows its most central sentence, without its story. A cluster mostly is a story, so it
shows its own words. Either follows the name of a definition that covers most of the group. Or an
LLM names it. A label is only shown: nothing is decided from one.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, groupby
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.endpoint import Served, as_endpoint
from brittlemap.core.matrices import beside, incidence, rows_in
from brittlemap.modes import space
from brittlemap.modes.book import Definitions, definitions
from brittlemap.modes.corpus import MATHEMATICAL, RARE_COUNT, Corpus, calculating
from brittlemap.text.words import CONNECTIVES, FILLER

Labeller = Callable[[Sequence[Sequence[str]]], list[str]]  # an empty name is none
SAMPLE, OTHERS = 12, 6  # sentences that a labeller sees of each group, and from outside it
COVERS = 0.8  # the share of a group that a definition must hold, to name it
READ, TRIED = 2000, 20  # a group's sentences that are compared, and those tried as quotations
SHORTEST, LONGEST = 2, 14  # tokens of a quotation
FLAWS = 2  # so many gaps or lost tokens do it no harm
GENERAL = 0.01  # a quotation keeps the words that this share of all sentences have
OWN_WORDS, SUBJECT_SHARE = 2, 0.5  # a cluster's subject: so many words, each in this share of it
ALL_STORY = "writing little but a name, a number or a word of the problem"
GAP, NAME = "…", "<name>"


class Contrasted(list[str]):
    """A group's sentences. A labeller that can use them finds others, not of it, in `others`."""

    others: Sequence[str] = ()


@dataclass(frozen=True)
class Groups:
    """What can be said of any group of a corpus's sentences, given by their rows."""

    corpus: Corpus
    written: Sequence[str]  # the sentences as their traces have them
    defined: Definitions
    spared: Sequence[str] = ()  # words that are known to be of no story

    def labels(self, rows: np.ndarray) -> tuple[str, list[str]]:
        """What names the group, "entry" or "sentence", and its possible labels, best first."""
        name, rows = self._covering(self._read(rows))
        quotes = [self._story_free(row) for row in self._central(rows)[:TRIED]]
        quotes = [x for x in quotes if len(x) - x.count(GAP) - x.count(NAME) >= SHORTEST]
        quotes.sort(key=lambda words: max(words.count(GAP) + len(words[LONGEST:]), FLAWS))
        if not (shown := list(map(_spelt, quotes))):
            return ("entry", [name]) if name else ("sentence", [ALL_STORY])
        if name:
            return "entry", [f"{name}, as in “{quote}”" for quote in shown]
        return "sentence", [f"writing “{quote}” or the like" for quote in shown]

    def subject(self, rows: np.ndarray) -> str:
        """A label from the words that mark the group out from all sentences, if it has any."""
        tokens, counts = self.corpus.tokens, self._held[rows].sum(axis=0)
        content = (tokens.kinds == "word") & tokens.lower_case & ~tokens.among(FILLER)
        common = np.flatnonzero(content & (counts >= SUBJECT_SHARE * len(rows)))
        marking = counts[common] ** 2 / self._sentences_with[common]
        words = tokens.vocabulary[common[np.argsort(-marking, kind="stable")[:OWN_WORDS]]]
        name, about = self._covering(rows)[0], " and ".join(f"“{word}”" for word in words)
        return about and (f"{name}, about {about}" if name else f"writing about {about}")

    def sample(self, rows: np.ndarray, size: int, seed: int) -> list[str]:
        """Distinct sentences at random, each of a problem of its own."""
        drawn = np.random.default_rng(seed).permutation(rows[np.argsort(self._rank[rows])])
        return list(dict.fromkeys(self.written[row] for row in self._one_a_problem(drawn)))[:size]

    def _covering(self, rows: np.ndarray) -> tuple[str, np.ndarray]:
        """The narrowest definition that holds most of the sentences, and those that it holds."""
        names, defined = self._definitions
        covering = np.flatnonzero(defined[rows].sum(axis=0) >= COVERS * len(rows))
        if not len(covering):
            return "", rows
        narrowest = covering[np.argmin(self._sizes[covering])]
        return names[narrowest], rows[defined[rows][:, [narrowest]].toarray()[:, 0]]

    def _central(self, rows: np.ndarray) -> np.ndarray:
        """The sentences nearest the group's mean by their terms, nearest first, one a problem."""
        terms = self._terms[rows := self._read(rows)]
        likeness = (terms @ terms.sum(axis=0)).round(9)
        return self._one_a_problem(rows[np.argsort(-likeness, kind="stable")])

    def _one_a_problem(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.sort(np.unique(self.corpus.problem[rows], return_index=True)[1])]

    def _read(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(self._rank[rows])][:: len(rows) // READ + 1]

    def _story_free(self, row: int) -> list[str]:
        tokens = self.corpus.tokens
        spelt = self._spelling[tokens.ids[tokens.starts[row] : tokens.starts[row + 1]]]
        words = dropwhile(lambda word: word in CONNECTIVES or word == ",", spelt)
        return [w for word, run in groupby(words) for w in ([word] if word in (GAP, NAME) else run)]

    @cached_property
    def _definitions(self) -> tuple[list[str], sparse.csr_array]:
        """Their labels, and the sentences by them."""
        readers, holds = zip(*self.defined.values(), strict=True)
        return [label for reader in readers for label in reader.labels()], beside(holds).tocsr()

    @cached_property
    def _spelling(self) -> np.ndarray:
        """Of each vocabulary entry, with N for a number's digits and a mark for a story's word."""
        tokens = self.corpus.tokens
        general = self._sentences_with >= max(GENERAL * len(tokens), RARE_COUNT)
        kept = (general & tokens.lower_case) | tokens.among(self.spared)
        story = (tokens.kinds == "word") & ~kept
        spelling = np.where(story, np.where(tokens.lower_case, GAP, NAME), tokens.vocabulary)
        numbers = tokens.kinds == "number"
        spelling[numbers] = [re.sub(r"[\d.,]+", "N", number) for number in spelling[numbers]]
        return spelling

    @cached_property
    def _held(self) -> sparse.csr_array:
        return self.corpus.tokens.matrix()

    @cached_property
    def _sentences_with(self) -> np.ndarray:
        return self._held.sum(axis=0)

    @cached_property
    def _terms(self) -> sparse.csr_array:
        """Sentences by the TF-IDF weights of their story-free tokens."""
        term, distinct = pd.factorize(self._spelling)
        merged = incidence(np.arange(len(term)), term, (len(term), len(distinct) + 1))
        held = self._held @ merged
        return space.unit(held * (space.rarity(held) + 1))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return self._definitions[1].sum(axis=0)

    @cached_property
    def _rank(self) -> np.ndarray:
        """Each sentence's place by its content, which settles every tie."""
        table = pd.DataFrame({"text": self.written, "read": self.corpus.texts})
        table["problem"] = self.corpus.problem
        return np.argsort(table.sort_values(list(table)).index.to_numpy())


def label_operations(
    groups: Groups,
    holds: sparse.csc_array,
    parents: pd.Series,
    labeller: Labeller | None,
    seed: int,
) -> pd.DataFrame:
    """The `label` and `named_by` of each mode in `parents`, no two labels alike. A labeller sees a
    mode's sentences beside its nearest relatives': the rest of its parent."""
    samples = []
    for mode, parent in parents.items() if labeller else ():
        samples.append(Contrasted(groups.sample(rows_in(holds, mode), SAMPLE, seed)))
        relatives = np.setdiff1d(rows_in(holds, parent), rows_in(holds, mode))
        samples[-1].others = groups.sample(relatives, OTHERS, seed)
    said = labeller(samples) if labeller and samples else [""] * len(parents)
    found, taken = {}, Counter[str]()
    for mode, name in reversed(list(zip(parents.index, said, strict=True))):  # leaves choose first
        source, options = groups.labels(rows_in(holds, mode))
        if name:
            name = name[:1].lower() + name[1:] if name[1:2].islower() else name
            source, options = "labeller", [name, *(f"{name} ({option})" for option in options)]
        label = next((option for option in options if not taken[option]), options[0])
        taken[label] += 1
        found[mode] = label if taken[label] == 1 else f"{label} ({taken[label]})", source
    return pd.DataFrame.from_dict(found, orient="index", columns=["label", "named_by"])


def label_clusters(
    texts: Sequence[str], cluster_ids: np.ndarray, labeller: Labeller | None, seed: int
) -> list[str]:
    """A label for each of the clusters 0, 1, ..., from its own sentences and the texts as a whole.
    The `seed` draws what a labeller sees."""
    if cluster_ids.max(initial=-1) < 0:
        return []
    order = np.random.default_rng(seed).permutation(len(texts))
    members = [order[cluster_ids[order] == n] for n in range(cluster_ids.max() + 1)]
    samples = [[texts[row] for row in rows[:SAMPLE]] for rows in members]
    said = labeller(samples) if labeller else [""] * len(members)

    alone = pd.DataFrame({"problem_id": texts, "model": "", "question": ""})
    corpus = Corpus.of(texts, np.arange(len(texts)), alone)
    if calculating(corpus.tokens).mean() < MATHEMATICAL:
        corpus = corpus.without_stray_symbols()
    groups = Groups(corpus, texts, definitions(corpus))
    return [
        name or groups.subject(rows) or groups.labels(rows)[1][0]
        for name, rows in zip(said, members, strict=True)
    ]


def as_labeller(labeller: Served | Labeller | None) -> Labeller | None:
    if labeller is None or callable(labeller):
        return labeller
    from brittlemap.llm.labeller import llm_labeller  # late, as it loads the API's client

    return llm_labeller(as_endpoint(labeller))


def _spelt(words: list[str]) -> str:
    """A story-free sentence, cut short, with letters for its names."""
    if len(words) > LONGEST:
        words = [*words[: LONGEST - (words[LONGEST - 1] == GAP)], GAP]
    letters = iter(ascii_uppercase)
    text = " ".join(next(letters) if w == NAME else "I" if w == "i" else w for w in words)
    text = re.sub(r" (s|t|ll|re|ve|d|m)\b", r"'\1", text)
    return re.sub(r" (?=[,:;)^])|(?<=[(^]) |(?<=\bx) (?=\()", "", text).strip(",:; ") or GAP
