"""Topics: sets of questions that are alike as wholes, although no one word is in them all.

A question is a point, by latent semantic analysis of its story-free terms. A topic is the questions
within some angle of a centre. Nobody knows how wide a weak subject is, so centres come from k-means
at several scales, and each has topics of several widths.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from brittlemap.core.matrices import pooled
from brittlemap.modes import space
from brittlemap.modes.book import Entries
from brittlemap.modes.corpus import Corpus, masked
from brittlemap.modes.members import without_twins
from brittlemap.modes.problems import Statements
from brittlemap.modes.wording import quoted, stem
from brittlemap.text.words import FILLER

MAX_TERMS, FEWEST_USES, DIMENSIONS, FIT_LIMIT = 2500, 3, 48, 3000
PAIR_WEIGHT, SUBJECT_WEIGHT = 0.5, 0.8  # beside 1 for a single token, and 1 for all of the terms
SCALES = (3, 4, 6, 8, 12, 16, 24, 32)  # numbers of centres
WIDTHS = (1, 0.7, 1.4, 2, 0.5)  # a topic's size, over that of its centre's k-means group
SAME = 0.8  # two topics that overlap by this much (Jaccard) are one
# A topic is named by a few words, each several times as common in it as outside, and each in some
# share of its questions that the others miss. If they cover too few, it has no name and is dropped.
NAMING_WORDS, LIFT, LEAST_GAIN, NAMED_SHARE = 4, 3, 0.05, 1 / 3
EMPTY = FILLER | {"each", "all", "many", "much", "one", "two", "three", "four", "five", "such"}


@dataclass(frozen=True)
class Topics:
    spared: list[str]  # the stems that belong to no story
    terms: list[str]
    subjects: list[str]  # an expression for the vocabulary of each
    rarity: np.ndarray  # of each term, and then of each subject
    axes: np.ndarray  # those by dimensions, and a last row that centres the points
    centres: np.ndarray
    cues: list[list[Any]]  # a centre, the cosine to exceed, and a label

    @classmethod
    def fit(cls, questions: Corpus, spared: list[str], min_problems: int) -> Self:
        stems = sorted(set(map(stem, spared)))
        texts, subjects = _story_free(questions, stems), [*Entries.fit("subject").patterns.values()]
        terms, counts = space.commonest_terms(texts, MAX_TERMS, FEWEST_USES)
        weights = space.rarity(counts) * [PAIR_WEIGHT if " " in term else 1 for term in terms]
        rarity = np.concatenate([weights, space.rarity(_uses(questions, subjects))])
        topics = cls(stems, terms, subjects, rarity, np.zeros(0), np.zeros(0), [])
        features = topics._features(questions, texts)
        scales = [scale for scale in SCALES if scale * min_problems <= len(texts)]
        if not scales or not (axes := space.principal_axes(features, DIMENSIONS, True)[0]).size:
            return topics
        topics = replace(topics, axes=np.vstack([axes, -features.mean(axis=0) @ axes]))
        points = topics._points(features)
        sample = points[:: -(-len(points) // FIT_LIMIT)]
        fits = [space.k_means(sample, scale) for scale in scales]
        centres = space.unit(np.vstack([found for found, _ in fits]))
        shares = np.concatenate([np.bincount(group) / len(group) for _, group in fits])
        cues = [
            [at, cut]
            for at, share in enumerate(shares)
            for cut in _cuts(points @ centres[at], share * np.array(WIDTHS))
        ]
        topics = replace(topics, centres=centres, cues=cues)
        holds = topics._holds(points)
        kept = np.flatnonzero(holds.sum(axis=0) >= min_problems)
        kept = kept[without_twins(holds[:, kept], SAME)]
        labels = pd.Series(_labels(questions, spared, holds[:, kept]), kept, object)
        labels = labels.dropna().drop_duplicates()
        return replace(topics, cues=[[*cues[at], label] for at, label in labels.items()])

    def transform(self, problems: Statements) -> sparse.csc_array:
        """Problems by cues."""
        questions = problems.question
        if not self.cues:
            return sparse.csc_array((len(questions.traces), 0), dtype=bool)
        features = self._features(questions, _story_free(questions, self.spared))
        return self._holds(self._points(features))

    def labels(self) -> list[str]:
        return [label for *_, label in self.cues]

    def _features(self, questions: Corpus, texts: list[str]) -> sparse.csr_array:
        terms = space.term_counts(texts, self.terms).sign() * self.rarity[: len(self.terms)]
        subjects = np.sqrt(_uses(questions, self.subjects)) * self.rarity[len(self.terms) :]
        subjects = sparse.csr_array(SUBJECT_WEIGHT * space.unit(subjects))
        return space.unit(sparse.hstack([space.unit(terms), subjects], format="csr"))

    def _points(self, features: sparse.csr_array) -> np.ndarray:
        """A question with no known term is near no centre."""
        is_known = features.sum(axis=1) > 0
        return space.unit(features @ self.axes[:-1] + self.axes[-1]) * is_known[:, None]

    def _holds(self, points: np.ndarray) -> sparse.csc_array:
        closeness = points @ self.centres.T
        return sparse.csc_array(np.column_stack([closeness[:, at] > x for at, x, *_ in self.cues]))


def _story_free(questions: Corpus, stems: list[str]) -> list[str]:
    """Each whole question as `masked` gives it, with stems for words."""
    tokens = questions.tokens
    spelt, is_word = tokens.vocabulary.copy(), tokens.kinds == "word"
    spelt[is_word] = [stem(word) for word in spelt[is_word]]
    sizes = np.bincount(questions.trace[tokens.rows()], minlength=len(questions.traces))
    return masked(replace(tokens, vocabulary=spelt, starts=np.append(0, sizes.cumsum())), stems)


def _uses(questions: Corpus, subjects: list[str]) -> np.ndarray:
    """Problems by subjects: how often the question uses the subject's vocabulary."""
    texts = pc.utf8_lower(pa.array(questions.traces["question"], pa.large_string()))
    return np.column_stack([pc.count_substring_regex(texts, subject) for subject in subjects])


def _cuts(closeness: np.ndarray, shares: np.ndarray) -> list[float]:
    """What each share of the questions exceeds. It lies midway to the next, so that rounding cannot
    move a question across it, and new ones of the same template fall inside."""
    ranked = np.append(-1, np.sort(closeness.round(6)))
    last = ranked[-np.round(shares * len(closeness)).astype(int).clip(1, len(closeness))]
    return ((last + ranked[(np.searchsorted(ranked, last) - 1).clip(0)]) / 2).clip(1e-6).tolist()


def _labels(questions: Corpus, spared: list[str], holds: sparse.csc_array) -> list[str | None]:
    tokens = questions.tokens
    held = questions.by_trace @ tokens.matrix()
    content = np.flatnonzero(tokens.among(set(spared) - EMPTY))
    content = content[np.argsort(-held.sum(axis=0)[content], kind="stable")]
    word, _ = pd.factorize(np.array([stem(x) for x in tokens.vocabulary[content]], dtype=object))
    shown = tokens.vocabulary[content[np.unique(word, return_index=True)[1]]]
    held = pooled(held[:, content].T, word).astype(np.int32)
    total, labels = held.sum(axis=1), []
    for inside, uses in zip(holds.T.toarray(), (held @ holds).T.toarray(), strict=True):
        size, chosen = inside.sum(), list[np.intp]()
        least = max(LEAST_GAIN * size, 2)
        apt = (uses >= least) & (uses * (len(inside) - size) > LIFT * (total - uses) * size)
        own, missed = held[apt].toarray()[:, inside], np.ones(size)
        while len(chosen) < NAMING_WORDS and ((gain := own @ missed) >= least).any():
            chosen.append(np.argmax(gain * (gain >= least) * (uses[apt] / total[apt]) ** 2))
            missed *= 1 - own[chosen[-1]]
        share = 1 - missed.mean()
        facts = f"{int(100 * share + 1e-9)}% of them use one of these words"
        label = share >= NAMED_SHARE and f"problems about {quoted(shown[apt][chosen])} ({facts})"
        labels.append(label or None)
    return labels
