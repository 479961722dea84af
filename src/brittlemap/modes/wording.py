"""Modes of wording: words, groups of near-synonyms, and phrases."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
import snowballstemmer
from scipy import sparse
from scipy.cluster import hierarchy

from brittlemap.core.matrices import incidence
from brittlemap.modes.notation import OPERATORS, SYMBOLS
from brittlemap.modes.shares import are_long
from brittlemap.modes.story import RARE_SHARE, Corpus
from brittlemap.text.words import CONNECTIVES, FILLER, Tokens

MAX_WORDS = 1500  # the most widely used ones
MAX_GROUP = 6
SHARED_USE = 0.4  # words whose uses overlap less (Bhattacharyya) count as less alike
SIMILAR = 0.3  # the least mean cosine, after centring, between the two halves of a group
_ENDING = re.compile(r"[eiy]?(?:s|d|ed|es|ings?|ly)?$")

# Grammar and filler that say nothing by being there, but may by how often they are.
HABITUAL = CONNECTIVES | {"but", "or", "not", "no", "might", "may", "could", "should", "must"}
HABITUAL |= {"would", "let", "need", "know", "means", "given", "see", "i", "we"}
ANY, BOTH, PHRASE = "any", "both", "phrase"


@dataclass(frozen=True)
class Wording:
    spellings: dict[str, str]  # from a token to its word
    cues: list[list[str]]  # ANY, BOTH or PHRASE, and then the words

    def read(self, tokens: Tokens) -> sparse.csr_array:
        """Sentences by cues."""
        number = {word: at for at, word in enumerate(sorted(set(self.spellings.values())))}
        word_of = np.array(
            [number.get(self.spellings.get(key, ""), -1) for key in _keys(tokens)], dtype=np.int32
        )
        holds, words = _holds(tokens, word_of, len(number)), list(number)
        named = [(how, [number[word] for word in rest]) for how, *rest in self.cues]

        def uses(kind: str) -> sparse.csr_array:
            pairs = [(w, at) for at, (how, ws) in enumerate(named) if how == kind for w in ws]
            word, cue = np.reshape(pairs, (-1, 2)).T
            return incidence(word, cue, (len(words), len(named)))

        keys, rows, _ = _phrases(tokens, words, word_of)
        cue_of = pd.Index(
            [
                ws[0] * len(words) + ws[1] if how == PHRASE else -1 - at
                for at, (how, ws) in enumerate(named)
            ]
        ).get_indexer(keys)
        phrases = incidence(rows[cue_of >= 0], cue_of[cue_of >= 0], (len(tokens), len(named)))
        both = holds.astype(np.int8) @ uses(BOTH) > 1
        return sparse.csr_array(holds @ uses(ANY) + both + phrases)


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)


def find_wording(
    corpus: Corpus,
    leaf: np.ndarray,
    min_problems: int,
    embed: Callable[[Sequence[str]], np.ndarray],
) -> tuple[Wording, list[str], sparse.csr_array]:
    """Every cue in the corpus, its label, and a matrix of sentences by cues.

    `leaf` is each sentence's operation.
    """
    words, shown, word_of = _words(corpus, max(2, min_problems // 5))
    tokens = corpus.tokens
    if len(words) < 2:
        return Wording({}, []), [], incidence([], [], (len(tokens), 0))
    holds = _holds(tokens, word_of, len(words))
    spread = corpus.spread(holds)

    vectors = embed([SYMBOLS.get(word, word).split()[-1] for word in words])
    uses = incidence(leaf, np.arange(len(leaf)), (leaf.max() + 1, len(leaf))).astype(float) @ holds
    groups = [[word] for word in range(len(words))] + _synonyms(vectors, uses.toarray().T)
    groups = [sorted(group, key=lambda word: -spread[word]) for group in groups]
    # A group of nothing but rare words copied from the questions is a topic, such as farm animals.
    rare, copied = corpus.is_story()
    general = np.isin(np.arange(len(words)), word_of[~(rare & copied) & (corpus.usage[0] > 3)])
    general |= spread >= RARE_SHARE * corpus.n_problems
    groups = [g for g in groups if general[g].any() and any(words[w].isalpha() for w in g)]
    labels = [" or ".join(f"“{shown[word]}”" for word in group) for group in groups]
    cues = [[ANY, *(words[word] for word in group)] for group in groups]

    # Two words of a kind in one sentence, such as "hours" with "minutes", often mean a conversion.
    pairs = sorted({(min(p), max(p)) for group in groups for p in combinations(group, 2)})
    pairs = [p for p in pairs if all(spread[w] >= min_problems and words[w].isalpha() for w in p)]
    labels += [f"“{shown[a]}” with “{shown[b]}”" for a, b in pairs]
    cues += [[BOTH, words[a], words[b]] for a, b in pairs]

    keys, rows, spans = _phrases(tokens, words, word_of)
    distinct, first, phrase = np.unique(keys, return_index=True, return_inverse=True)
    common = corpus.spread(incidence(rows, phrase, (len(tokens), len(distinct)))) >= min_problems
    labels += [f"“{' '.join(tokens.vocabulary[tokens.ids[a:b]])}”" for a, b in spans[first[common]]]
    cues += [[PHRASE, *(words[w] for w in divmod(key, len(words)))] for key in distinct[common]]

    spellings = {key: words[w] for key, w in zip(_keys(tokens), word_of, strict=True) if w >= 0}
    wording = Wording(spellings, cues)
    return wording, labels, wording.read(tokens)


def _keys(tokens: Tokens) -> list[str]:
    """How each vocabulary entry is looked up among the spellings."""
    return [
        "%" if token.endswith("%") else token if kind != "unknown" else ""
        for token, kind in zip(tokens.vocabulary, tokens.kinds, strict=True)
    ]


def _holds(tokens: Tokens, word_of: np.ndarray, n_words: int) -> sparse.csr_array:
    sequence = word_of[tokens.ids]
    return incidence(tokens.rows()[sequence >= 0], sequence[sequence >= 0], (len(tokens), n_words))


def _words(corpus: Corpus, least: int) -> tuple[list[str], list[str], np.ndarray]:
    """Each stem's commonest spelling, the same for a label, and the stem of each token (or -1).

    Operators and "%" take part as if spoken, so that "%" can join "percent". Names do not.
    """
    tokens, (count, _) = corpus.tokens, corpus.usage
    spellings, is_name = defaultdict(list), corpus.is_name
    habitual = HABITUAL if are_long(corpus.trace) else ()
    for i in np.flatnonzero(count > 0):
        token, kind = tokens.vocabulary[i], tokens.kinds[i]
        if token in habitual:
            spellings[token].append(i)
        elif kind == "word" and token not in FILLER and not is_name[i]:
            spellings[stem(token)].append(i)
        elif kind == "number" and token.endswith("%"):
            spellings["%"].append(i)
        elif token in OPERATORS or token == "%":
            spellings[token].append(i)
    stems = sorted(spellings, key=lambda key: (-count[spellings[key]].sum(), key))
    stems = [key for key in stems if count[spellings[key]].sum() >= least][:MAX_WORDS]
    word_of = np.full(len(tokens.vocabulary), -1, dtype=np.int32)
    words, shown = [], []
    for number, key in enumerate(stems):
        word_of[spellings[key]] = number
        first, *rest = sorted(spellings[key], key=lambda i: -count[i])
        words.append(key if key in SYMBOLS else tokens.vocabulary[first])
        # A stem can join two words, as in "combining/combinations". A label must own up to both.
        others = [
            tokens.vocabulary[i]
            for i in rest
            if 3 * count[i] >= count[first] and key not in SYMBOLS
        ]
        roots = words[-1], _ENDING.sub("", words[-1])
        others = [word for word in others if _ENDING.sub("", word) not in roots]
        shown.append("/".join([words[-1], *others[:1]]))
    return words, shown, word_of


def _synonyms(vectors: np.ndarray, uses: np.ndarray) -> list[list[int]]:
    """The small, tight branches of an average-linkage tree over the words.

    Words must be alike in meaning and in the operations that use them (`uses`: words by leaves).
    By meaning alone, "combining" like terms would join a "pair" of socks.
    """
    centred = vectors - vectors.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    roots = np.sqrt(uses / np.maximum(uses.sum(axis=1, keepdims=True), 1))
    likeness = centred @ centred.T * np.minimum(roots @ roots.T / SHARED_USE, 1)
    distances = np.maximum(1 - likeness, 0)[np.triu_indices(len(vectors), 1)]
    branches = [[word] for word in range(len(vectors))]
    groups = []
    for left, right, distance, size in hierarchy.linkage(distances, "average"):
        branches.append(branches[int(left)] + branches[int(right)])
        if size <= MAX_GROUP and distance <= 1 - SIMILAR:
            groups.append(branches[-1])
    return groups


def _phrases(
    tokens: Tokens, words: list[str], word_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two words in a row, or with only grammar between them, such as "times as many". For each:
    a number for the two words, the sentence, and the span of tokens."""
    spelt = np.array([word.isalpha() for word in words] + [False])[word_of]
    at = np.flatnonzero((tokens.kinds != "grammar")[tokens.ids]).astype(np.int32)
    ids, rows = tokens.ids[at], tokens.rows()[at]
    joined = spelt[ids[:-1]] & spelt[ids[1:]] & (rows[:-1] == rows[1:]) & (np.diff(at) <= 2)
    keys = (word_of[ids[:-1]] * len(words) + word_of[ids[1:]])[joined]
    return keys, rows[:-1][joined], np.column_stack([at[:-1], at[1:] + 1])[joined]
