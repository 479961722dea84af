"""Take the story out of sentences, so that what is left says what they do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import agreed, incidence, pooled
from brittlemap.text.words import CONNECTIVES, Tokens, index

GAP, NUMBER = "_", "#"
# A word belongs to the stories when it is rare, or when nearly every use repeats the question.
# An uncommon word that the model brings in by itself, such as "substitute", is part of its method.
RARE_SHARE, RARE_COUNT, COPIED_SHARE, OWN_SHARE = 0.02, 4, 0.85, 0.3
MATHEMATICAL = 0.05  # a text is mathematics when this share of its sentences calculates
_SIGNS = "+−×÷=^√≈<>≤≥≠±"
_CODE = re.compile(
    r"^[ \t]*(?:def \w+\(|function \w+\(|#include\b|```(?:py|java|c|js|rust|go))", re.M
)


@dataclass(frozen=True)
class Corpus:
    """The sentences as tokens, with the problem of each. It holds no outcome."""

    texts: list[str]
    tokens: Tokens
    problem: np.ndarray
    trace: np.ndarray
    model: np.ndarray
    answer: np.ndarray  # sentences of one model on one problem share a number
    asked: sparse.csr_array  # problems by vocabulary: does the question hold the token?

    @property
    def n_problems(self) -> int:
        return self.asked.shape[0]

    def spread(self, matrix: sparse.sparray) -> np.ndarray:
        """For each column of a sentences-by-anything matrix, how many problems it spans."""
        used, first = pooled(matrix, self.answer), np.unique(self.answer, return_index=True)[1]
        return (used if len(first) == self.n_problems else agreed(used, self.problem[first])).sum(
            axis=0
        )

    def reach(self, matrix: sparse.sparray) -> np.ndarray:
        """The same for the model that uses each column most, since a habit may be one model's."""
        first = np.unique(self.answer, return_index=True)[1]
        model = self.model[first]
        of_model = incidence(model, np.arange(len(first)), (model.max(initial=0) + 1, len(first)))
        return (of_model.astype(np.int32) @ pooled(matrix, self.answer)).toarray().max(axis=0)

    def is_story(self) -> tuple[np.ndarray, np.ndarray]:
        """For each token: is it rare, and does nearly every use repeat the question?"""
        count, copied = self.usage
        uncommon = (count < RARE_SHARE * self.n_problems) & (copied > OWN_SHARE)
        return (count < RARE_COUNT) | uncommon, copied > COPIED_SHARE

    @property
    def is_name(self) -> np.ndarray:
        """For each token: always with a capital, and mostly from the question. "Wait" is not."""
        return ~self.tokens.lower_case & (self.usage[1] >= 0.5)

    @cached_property
    def used(self) -> sparse.csr_array:
        """Problems by vocabulary: does the reasoning hold the token?"""
        return pooled(self.tokens.matrix(), self.problem)

    @cached_property
    def usage(self) -> tuple[np.ndarray, np.ndarray]:
        """For each token: the problems whose reasoning uses it, and the share that ask it too."""
        count = self.used.sum(axis=0)
        return count, self.used.multiply(self.asked).sum(axis=0) / np.maximum(count, 1)


def make_corpus(
    texts: pd.Series,
    questions: pd.Series,
    models: pd.Series | None = None,
    trace: np.ndarray | None = None,
) -> Corpus:
    """`questions` gives, for each sentence, the question of its problem, and `trace` a number."""
    problem, distinct = pd.factorize(questions)
    both = index([*texts, *distinct])
    n, end = len(texts), both.starts[len(texts)]
    asking = np.repeat(np.arange(len(distinct)), np.diff(both.starts[n:]))
    asked = incidence(asking, both.ids[end:], (len(distinct), len(both.vocabulary)))
    tokens = replace(
        both, ids=both.ids[:end], capital=both.capital[:end], starts=both.starts[: n + 1]
    )
    model = np.zeros(n, int) if models is None else pd.factorize(models)[0]
    answer = pd.factorize(model * len(distinct) + problem)[0]
    trace = answer if trace is None else trace
    code = np.zeros(trace.max(initial=-1) + 1, dtype=bool)
    code[trace] = np.array([is_code(question) for question in distinct], dtype=bool)[problem]
    tokens = without_stray_symbols(tokens, trace, code)
    return Corpus(list(texts), tokens, problem, trace, model, answer, asked)


def is_code(question: str) -> bool:
    return bool(_CODE.search(question))


def calculating(tokens: Tokens) -> np.ndarray:
    """Which sentences set a sign beside an operand. A dash or a plus needs two, one a number."""
    kept = (np.isin(tokens.kinds, ["number", "unknown"]) | tokens.among(_SIGNS))[tokens.ids]
    ids, rows = tokens.ids[kept], tokens.rows()[kept]
    sign, number = tokens.among(_SIGNS)[ids], (tokens.kinds == "number")[ids]
    sure = tokens.among("=×÷^√≈")[ids]  # a dash or a plus also joins words
    pair = rows[:-1] == rows[1:]
    beside = pair & ((sure[:-1] & ~sign[1:]) | (sure[1:] & ~sign[:-1]))
    between = (
        pair[:-1] & pair[1:] & sign[1:-1] & ~sign[:-2] & ~sign[2:] & (number[:-2] | number[2:])
    )
    found = np.concatenate([rows[:-1][beside], rows[1:-1][between]])
    return np.bincount(found, minlength=len(tokens)) > 0


def without_stray_symbols(
    tokens: Tokens, trace: np.ndarray, code: np.ndarray | Sequence[bool]
) -> Tokens:
    """Without the signs and lone letters of the traces that are not mathematics, where a dash is
    no subtraction and "B" no unknown. `code` says of each trace whether it is about a program."""
    sizes = np.bincount(trace, minlength=len(code))
    prose = np.bincount(trace, calculating(tokens), len(code)) < MATHEMATICAL * sizes
    stray = (tokens.kinds == "unknown") | tokens.among(_SIGNS + "|")
    return tokens.only(
        ~(stray[tokens.ids] & (prose | np.asarray(code, bool))[trace[tokens.rows()]])
    )


def method_words(corpus: Corpus) -> list[str]:
    """The words that belong to no story."""
    tokens, (rare, copied) = corpus.tokens, corpus.is_story()
    return tokens.vocabulary[(tokens.kinds == "word") & ~(rare | copied | corpus.is_name)].tolist()


def remove_story(corpus: Corpus) -> list[str]:
    """Each sentence with # for a number and _ for a run of story words."""
    return masked(corpus.tokens, method_words(corpus))


def masked(tokens: Tokens, spared: Iterable[str]) -> list[str]:
    """Each text with # for a number and _ for a run of words that are not `spared`."""
    story = (tokens.kinds == "word") & ~tokens.among(spared)
    story |= (tokens.kinds == "grammar") & (tokens.vocabulary == "s")  # as in "Ann's"
    spelling = np.where(story, GAP, tokens.vocabulary)
    for i in np.flatnonzero(tokens.kinds == "number"):
        number = tokens.vocabulary[i]
        spelling[i] = "#/#" if "/" in number else "#%" if "%" in number else NUMBER
    gap = story[tokens.ids]
    repeat = gap & np.roll(gap, 1)
    repeat[tokens.starts[:-1][np.diff(tokens.starts) > 0]] = False
    silent = np.array([t in CONNECTIVES or t == "," for t in tokens.vocabulary], dtype=bool)
    return [
        " ".join(kept) or GAP for kept in tokens.select(spelling, ~repeat & ~silent[tokens.ids])
    ]
