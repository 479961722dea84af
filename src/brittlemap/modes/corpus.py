"""Sentences as the modes read them: as tokens, each with its trace, and with no outcome."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import agreed, incidence, pooled
from brittlemap.text.sentences import split_sentences
from brittlemap.text.words import CONNECTIVES, Tokens, index

GAP, NUMBER = "_", "#"
# A word belongs to the stories when it is rare, or when nearly every use repeats the question.
# An uncommon word that the model brings in by itself, such as "substitute", is part of its method.
RARE_SHARE, RARE_COUNT, COPIED_SHARE, OWN_SHARE = 0.02, 4, 0.85, 0.3
MATHEMATICAL = 0.05  # a text is mathematics when this share of its sentences calculates
LONG, LONG_SHARE = 30, 0.2  # traces are long when this share of them has so many sentences
_SIGNS = "+−×÷=^√≈<>≤≥≠±"
_CODE = re.compile(
    r"^[ \t]*(?:def \w+\(|function \w+\(|#include\b|```(?:py|java|c|js|rust|go))", re.M
)
_split = lru_cache(maxsize=1 << 15)(split_sentences)


@dataclass(frozen=True)
class Corpus:
    """Whatever is counted here is the same in any order of the traces."""

    texts: Sequence[str]
    tokens: Tokens
    trace: np.ndarray  # of each sentence: its row in `traces`
    traces: pd.DataFrame  # model, problem_id, question

    @classmethod
    def of(cls, texts: Sequence[str], trace: np.ndarray, traces: pd.DataFrame) -> Self:
        return cls(texts, index(texts), trace, traces[["model", "problem_id", "question"]])

    def without_stray_symbols(self) -> Self:
        """Without the signs and lone letters of the traces that are not mathematics, where a dash
        is no subtraction and "B" no unknown."""
        tokens = self.tokens
        prose = self.per_trace(calculating(tokens)) < MATHEMATICAL * self.per_trace()
        stray = (tokens.kinds == "unknown") | tokens.among(_SIGNS + "|")
        dropped = stray[tokens.ids] & (prose | self.is_code)[self.trace[tokens.rows()]]
        return replace(self, tokens=tokens.only(~dropped))

    def per_trace(self, chosen: np.ndarray | None = None) -> np.ndarray:
        """How many sentences each trace has, or how many of the `chosen` ones."""
        return np.bincount(self.trace, chosen, len(self.traces))

    @property
    def by_trace(self) -> sparse.csr_array:
        """Traces by sentences."""
        size = len(self.trace)
        return incidence(self.trace, np.arange(size), (len(self.traces), size))

    @property
    def is_code(self) -> np.ndarray:
        """For each trace: does its question hold a program?"""
        return np.array([bool(_CODE.search(text)) for text in self.traces["question"]], dtype=bool)

    @property
    def is_long(self) -> bool:
        sizes = self.per_trace()
        return bool(sizes.any() and np.mean(sizes[sizes > 0] >= LONG) >= LONG_SHARE)

    @cached_property
    def problem_of_trace(self) -> np.ndarray:
        return pd.factorize(self.traces["problem_id"], sort=True)[0]

    @cached_property
    def problem(self) -> np.ndarray:
        """Of each sentence."""
        return self.problem_of_trace[self.trace]

    @cached_property
    def n_problems(self) -> int:
        return self.traces["problem_id"].nunique()

    def spread(self, holds: sparse.sparray) -> np.ndarray:
        """For each column of a sentences-by-anything matrix, how many problems it spans. With
        several models, those are the problems on which they agree."""
        used, answers = self._by_answer(holds)
        if len(answers) > self.n_problems:
            used = agreed(used, self.problem_of_trace[answers])
        return used.sum(axis=0)

    def reach(self, holds: sparse.sparray) -> np.ndarray:
        """The same for the model that uses each column most, since a habit may be one model's."""
        used, answers = self._by_answer(holds)
        models = self.traces["model"].to_numpy()[answers]
        return np.max([used[models == model].sum(axis=0) for model in set(models)], axis=0)

    def _by_answer(self, holds: sparse.sparray) -> tuple[sparse.csr_array, np.ndarray]:
        """The rows merged for each model and problem, and a trace of each of those."""
        answer = self.traces.groupby(["model", "problem_id"]).ngroup().to_numpy()
        return pooled(self.by_trace, answer) @ holds, np.unique(answer, return_index=True)[1]

    @cached_property
    def asked(self) -> sparse.csr_array:
        """Problems by vocabulary: does the question hold the token?"""
        texts, trace = sentences_of(self.traces["question"])
        questions, size = index(texts), len(trace)
        own = incidence(self.problem_of_trace[trace], np.arange(size), (self.n_problems, size))
        return own @ questions.matrix() @ questions.spelt_as(self.tokens)

    @cached_property
    def usage(self) -> tuple[np.ndarray, np.ndarray]:
        """For each token: the problems whose reasoning uses it, and the share that ask it too."""
        used = pooled(self.by_trace, self.problem_of_trace) @ self.tokens.matrix()
        count = used.sum(axis=0)
        return count, used.multiply(self.asked).sum(axis=0) / np.maximum(count, 1)

    @property
    def is_rare(self) -> np.ndarray:
        count, copied = self.usage
        return (count < RARE_COUNT) | (count < RARE_SHARE * self.n_problems) & (copied > OWN_SHARE)

    @property
    def is_copied(self) -> np.ndarray:
        return self.usage[1] > COPIED_SHARE

    @property
    def is_name(self) -> np.ndarray:
        """For each token: always with a capital, and mostly from the question. "Wait" is not."""
        return ~self.tokens.lower_case & (self.usage[1] >= 0.5)

    def method_words(self) -> list[str]:
        """The words that belong to no story."""
        story = self.is_rare | self.is_copied | self.is_name
        return self.tokens.vocabulary[(self.tokens.kinds == "word") & ~story].tolist()


def sentences_of(texts: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """The sentences of some questions or reference solutions, and which of them each is from."""
    split = list(map(_split, texts))
    row = np.repeat(np.arange(len(split)), np.array(list(map(len, split)), dtype=int))
    return [sentence for part in split for sentence in part], row


def workings(references: Iterable[str]) -> list[str]:
    """GSM8K's closing "#### 18" repeats the answer, and is no step."""
    return [text.partition("\n####")[0] for text in references]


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
    silent = tokens.among([*CONNECTIVES, ","])
    return [
        " ".join(kept) or GAP for kept in tokens.select(spelling, ~repeat & ~silent[tokens.ids])
    ]
