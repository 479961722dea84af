"""Modes of wording: words, groups of related words, and phrases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy
from Stemmer import Stemmer

from brittlemap.core.matrices import incidence, pooled
from brittlemap.embedding.vectors import Embedder
from brittlemap.modes import space
from brittlemap.modes.corpus import RARE_COUNT, RARE_SHARE, Corpus
from brittlemap.modes.notation import OPERATORS
from brittlemap.text.words import CONNECTIVES, FILLER, GRAMMAR, Tokens

MAX_WORDS = 1500  # the most widely used ones
MAX_GROUP, LONG_WORD = 6, 9  # words, and letters
SHARED_USE = 0.4  # words whose uses overlap less (Bhattacharyya) count as less alike
SIMILAR = 0.4  # the least mean cosine, after centring, between the two halves of a group
SPOKEN = OPERATORS | {"%": "percentage"}  # signs take part as words, so "%" can join "percent"
_ENDING = re.compile(r"[eiy]?(?:s|d|ed|es|ings?|ly)?$")

# Grammar and filler that say nothing by being there, but may by how often they are.
HABITUAL = CONNECTIVES | {"but", "or", "not", "no", "might", "may", "could", "should", "must"}
HABITUAL |= {"would", "let", "need", "know", "means", "given", "see", "i", "we"}
ANY, BOTH, PHRASE = "any", "both", "phrase"


@dataclass(frozen=True)
class Wording:
    spellings: dict[str, str]  # from a token to its word
    cues: list[list[str]]  # ANY, BOTH or PHRASE, and then the words
    shown: dict[str, str]  # how a label writes a word or a phrase, where that differs

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        embed: Embedder | None,
        min_problems: int,
        leaf: np.ndarray | None = None,
    ) -> Self:
        """Every cue in the corpus, simplest first. `leaf` is each sentence's operation, and is
        missing for questions, which have neither operations nor habits."""
        habitual = HABITUAL if leaf is not None and corpus.is_long else frozenset()
        spellings, shown = _spellings(corpus, max(2, min_problems // 5), habitual)
        words, word_of, holds = _words(corpus.tokens, spellings)
        if len(words) < 2:
            return cls({}, [], {})
        spread = corpus.spread(holds)
        leaf = np.zeros(holds.shape[0], int) if leaf is None else leaf
        by_leaf = pooled(sparse.eye_array(len(leaf), dtype=bool), leaf).astype(float) @ holds
        spoken = [SPOKEN.get(word, word) for word in words]
        vectors = embed(spoken) if embed else _company(corpus.by_trace @ holds)
        alike = _related(vectors, by_leaf.toarray().T)

        # A group of nothing but rare words from the questions is a topic, such as farm animals.
        usual = ~(corpus.is_rare & corpus.is_copied) & (corpus.usage[0] >= RARE_COUNT)
        general = np.isin(np.arange(len(words)), word_of[usual])
        general |= spread >= RARE_SHARE * corpus.n_problems
        groups = [
            [words[w] for w in sorted(group, key=lambda w: (-spread[w], w))]
            for group in [[w] for w in range(len(words))] + alike
            if general[group].any() and any(words[w].isalpha() for w in group)
        ]
        # Two words of a kind in a sentence, as "hours" with "minutes", often mean a conversion.
        common = {w for w, n in zip(words, spread, strict=True) if n >= min_problems} - set(SPOKEN)
        pairs = {pair for group in groups for pair in combinations(sorted(common & set(group)), 2)}
        phrases = _common_phrases(corpus, words, word_of, min_problems)
        cues = [[ANY, *group] for group in groups] + [[BOTH, *pair] for pair in pairs]
        cues += [[PHRASE, *phrase.split()] for phrase in phrases]
        # In templated text many words go together, and "average" says more than "day".
        cues.sort(key=lambda cue: (len(cue) - (cue[0] == PHRASE), -len("".join(cue)), cue))
        return cls(spellings, cues, shown | phrases)

    def transform(self, corpus: Corpus) -> sparse.csr_array:
        """Sentences by cues."""
        words, word_of, holds = _words(corpus.tokens, self.spellings)
        number = {word: at for at, word in enumerate(words)}

        def cues_of(kind: str) -> dict[int, list[int]]:
            chosen = {at: rest for at, (how, *rest) in enumerate(self.cues) if how == kind}
            return {at: [number[word] for word in rest] for at, rest in chosen.items()}

        def uses(kind: str) -> sparse.csr_array:
            pairs = [(word, at) for at, rest in cues_of(kind).items() for word in rest]
            word, cue = np.reshape(pairs, (-1, 2)).T
            return incidence(word, cue, (len(words), len(self.cues)))

        cue_of = {a * len(words) + b: at for at, (a, b) in cues_of(PHRASE).items()}
        found = _phrases(corpus.tokens, words, word_of)
        found = found[found["key"].isin(cue_of)]
        phrases = incidence(
            found["row"], found["key"].map(cue_of), (holds.shape[0], len(self.cues))
        )
        both = holds.astype(np.int8) @ uses(BOTH) > 1
        return sparse.csr_array(holds @ uses(ANY) + both + phrases)

    def labels(self) -> list[str]:
        is_said = (how == PHRASE or word in GRAMMAR for how, word, *_ in self.cues)
        verbs = ("saying" if said else "mentioning" for said in is_said)
        return [f"{verb} {self.quoted(cue)}" for verb, cue in zip(verbs, self.cues, strict=True)]

    def quoted(self, cue: list[str]) -> str:
        """Such as: “left”, “remaining” or “rest”."""
        how, *words = cue
        words = [" ".join(words)] if how == PHRASE else words
        return quoted([self.shown.get(x, x) for x in words], "with" if how == BOTH else "or")


def is_bare(cue: list[str]) -> bool:
    """Could it have several meanings? A phrase fixes its words', and long words seldom have two."""
    return cue[0] == ANY and min(map(len, cue[1:])) < LONG_WORD


def quoted(words: Iterable[str], joint: str = "or") -> str:
    *first, last = (f"“{word}”" for word in words)
    return f"{', '.join(first)} {joint} {last}" if first else last


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return Stemmer("english").stemWord(word)


def _keys(tokens: Tokens) -> list[str]:
    """How each vocabulary entry is looked up among the spellings."""
    return [
        "%" if token.endswith("%") else token if kind != "unknown" else ""
        for token, kind in zip(tokens.vocabulary, tokens.kinds, strict=True)
    ]


def _words(
    tokens: Tokens, spellings: dict[str, str]
) -> tuple[list[str], np.ndarray, sparse.csr_array]:
    """The words, the word of each vocabulary entry (or -1), and sentences by words."""
    words = sorted(set(spellings.values()))
    word_of = pd.Index(words).get_indexer([spellings.get(key, "") for key in _keys(tokens)])
    known = np.flatnonzero(word_of >= 0)
    spelling = incidence(known, word_of[known], (len(word_of), len(words)))
    return words, word_of, tokens.matrix() @ spelling


def _spellings(
    corpus: Corpus, least: int, habitual: frozenset[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """From each token to its stem's commonest spelling, and from that to what a label shows."""
    tokens, is_name = corpus.tokens, corpus.is_name
    stems: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for at, (key, count) in enumerate(zip(_keys(tokens), corpus.usage[0], strict=True)):
        if key in habitual or key in SPOKEN:
            stems[key][key] += count
        elif tokens.kinds[at] == "word" and key not in FILLER and not is_name[at]:
            stems[stem(key)][key] += count
    spellings: dict[str, str] = {}
    shown = {}
    for counts in sorted(stems.values(), key=lambda counts: -sum(counts.values()))[:MAX_WORDS]:
        if sum(counts.values()) >= least:
            word, *rest = sorted(counts, key=lambda key: -counts[key])
            spellings |= dict.fromkeys(counts, word)
            # A stem can join two words, as in "combining/combinations". A label owns up to both.
            roots = word, _ENDING.sub("", word)
            for other in reversed(rest):
                if 3 * counts[other] >= counts[word] and _ENDING.sub("", other) not in roots:
                    shown[word] = f"{word}/{other}"
    return spellings, shown


def _company(held: sparse.csr_array) -> np.ndarray:
    """A vector for each word, from the traces that hold it: latent semantic analysis."""
    axes, sizes = space.principal_axes(space.unit(held * space.rarity(held)))
    return space.unit(axes * sizes)


def _related(vectors: np.ndarray, uses: np.ndarray) -> list[list[int]]:
    """The small, tight branches of an average-linkage tree over the words.

    Words must be alike in their vectors and in the operations that use them (`uses`: words by
    leaves). By vectors alone, "combining" like terms would join a "pair" of socks.
    """
    centred = vectors - vectors.mean(axis=0, dtype=float)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    roots = np.sqrt(uses / np.maximum(uses.sum(axis=1, keepdims=True), 1))
    likeness = centred @ centred.T * np.minimum(roots @ roots.T / SHARED_USE, 1)
    distances = (1 - likeness[np.triu_indices(len(vectors), 1)]).round(space.DIGITS).clip(0)
    branches = [[word] for word in range(len(vectors))]
    groups = []
    for left, right, distance, size in hierarchy.linkage(distances, "average"):
        branches.append(branches[int(left)] + branches[int(right)])
        if size <= MAX_GROUP and distance <= 1 - SIMILAR:
            groups.append(branches[-1])
    return groups


def _phrases(tokens: Tokens, words: Sequence[str], word_of: np.ndarray) -> pd.DataFrame:
    """Two words in a row, or with one word of grammar between them, such as "times as many". For
    each use: a key for the two words, the sentence, and the token between them (or -1)."""
    spelt = np.array([word.isalpha() for word in words] + [False])[word_of]
    at = np.flatnonzero((tokens.kinds != "grammar")[tokens.ids]).astype(np.int32)
    ids, rows = tokens.ids[at], tokens.rows()[at]
    joined = spelt[ids[:-1]] & spelt[ids[1:]] & (rows[:-1] == rows[1:]) & (np.diff(at) <= 2)
    first = np.flatnonzero(joined)
    key = word_of[ids[first]] * len(words) + word_of[ids[first + 1]]
    between = np.where(at[first + 1] - at[first] == 2, tokens.ids[at[first] + 1], -1)
    return pd.DataFrame({"key": key, "row": rows[first], "between": between})


def _common_phrases(
    corpus: Corpus, words: list[str], word_of: np.ndarray, min_problems: int
) -> dict[str, str]:
    """From the two words of each to the way in which it is most often written."""
    found = _phrases(corpus.tokens, words, word_of)
    phrase, keys = pd.factorize(found["key"])
    spread = corpus.spread(incidence(found["row"], phrase, (len(corpus.tokens), len(keys))))
    phrases = {}
    for key, between in found["between"][spread[phrase] >= min_problems].groupby(found["key"]):
        first, last = (words[word] for word in divmod(key, len(words)))
        usual = between.mode().min()
        middle = [corpus.tokens.vocabulary[usual]] if usual >= 0 else []
        phrases[f"{first} {last}"] = " ".join([first, *middle, last])
    return phrases
