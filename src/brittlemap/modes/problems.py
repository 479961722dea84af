"""Modes of the problem itself: what its question says, what its reference solution does, and how
long each is. They are the same for every model, and known before any model answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core.matrices import beside, incidence
from brittlemap.embedding.vectors import Embedder
from brittlemap.modes.corpus import MATHEMATICAL, NUMBER, Corpus, masked, sentences_of, workings
from brittlemap.modes.notation import OPERATORS, SPOKEN, Notation
from brittlemap.modes.wording import ANY, Wording, stem
from brittlemap.text.words import GRAMMAR, Tokens

# The families of cue. Of two cues with the same problems, that of the earlier family stays.
FAMILIES = ("stated", "wording", "frame", "solution", "words", "steps")
OF_REFERENCE = ("solution", "steps")
LENGTHS = {"words": "words in the question", "steps": "steps in the solution"}
WITH_REFERENCE = 0.9  # with fewer references, having one would pass for a kind of problem
LONGEST = np.array([0.5, 0.25, 0.1])  # a mode of length holds at most this share of the problems
COUNTED = 0.2  # a plural that so often follows a number is a thing of the story, or a measure
MEASURES = frozenset(
    stem(word)
    for word in """seconds minutes hours days weeks months years times dollars cents miles meters
    metres kilometers centimeters inches yards pounds ounces grams kilograms liters gallons degrees
    units digits integers sides ways less""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Statements:
    """Some problems as they are read. Each counts as a trace, of its question or its solution."""

    question: Corpus
    solution: Corpus

    @classmethod
    def of(cls, questions: Sequence[str], references: Sequence[str]) -> Self:
        problems = pd.DataFrame({"question": questions, "problem_id": range(len(questions))})
        question, solution = (
            Corpus.of(*sentences_of(texts), problems.assign(model=""))
            for texts in (questions, workings(references))
        )
        return cls(question, solution.without_stray_symbols())

    def lengths(self, name: str) -> np.ndarray:
        if name == "steps":
            return self.solution.per_trace()
        return np.array([len(text.split()) for text in self.question.traces["question"]], int)


@dataclass(frozen=True)
class Problems:
    spared: list[str]  # the questions' words that belong to no story
    spellings: dict[str, str]  # this and `shown` are those of a `Wording`
    shown: dict[str, str]
    constants: list[str]
    cues: list[list[Any]]  # a family, and its cue

    @classmethod
    def fit(cls, problems: Statements, embed: Embedder | None, min_problems: int) -> Self:
        """Every cue of some distinct problems, by family and then simplest first."""
        question = problems.question.without_stray_symbols()
        # The things of a story are left out as names are.
        tokens = replace(question.tokens, lower_case=_of_no_story(question.tokens))
        question = replace(question, tokens=tokens)
        spared = tokens.vocabulary[(tokens.kinds == "word") & tokens.lower_case].tolist()
        wording = Wording.fit(question, embed, min_problems)
        solution = Notation.fit(problems.solution)
        frames = {frame for text in masked(tokens, spared) for frame in _frames_in(text)}
        found: dict[str, list[Any]] = {
            "stated": _stated(question),
            "wording": wording.cues,
            "frame": sorted(frames, key=lambda frame: (-len(frame), frame)),
            "solution": solution.cues,
        }
        for name in LENGTHS:
            sizes = problems.lengths(name)
            cuts = np.quantile(sizes[sizes > 0], 1 - LONGEST, method="lower") if sizes.any() else []
            found[name] = sorted({int(cut) + 1 for cut in cuts})
        if np.sum(problems.lengths("steps") > 0) < WITH_REFERENCE * question.n_problems:
            found |= {family: [] for family in OF_REFERENCE}
        cues = [[family, cue] for family in FAMILIES for cue in found[family]]
        return cls(spared, wording.spellings, wording.shown, solution.constants, cues)

    def transform(self, problems: Statements) -> sparse.csc_array:
        """Problems by cues. A problem without a reference is in no mode that needs one."""
        question, solution = problems.question, problems.solution
        of = {name: [cue for family, cue in self.cues if family == name] for name in FAMILIES}
        matrices = [
            question.by_trace @ Notation([], of["stated"]).transform(question),
            question.by_trace @ Wording(self.spellings, of["wording"], {}).transform(question),
            question.by_trace @ _frames(masked(question.tokens, self.spared), of["frame"]),
            solution.by_trace @ Notation(self.constants, of["solution"]).transform(solution),
            *(problems.lengths(name)[:, None] >= np.array(of[name]) for name in LENGTHS),
        ]
        by_family = np.argsort([FAMILIES.index(family) for family, _ in self.cues], kind="stable")
        return beside(matrices)[:, np.argsort(by_family)]

    def labels(self) -> list[str]:
        return [f"problems that {self._predicate(family, cue)}" for family, cue in self.cues]

    def _predicate(self, family: str, cue: Any) -> str:
        match family:
            case "stated":
                return f"state {SPOKEN.get(form := cue.split()[1], form)}"
            case "wording":
                words = Wording({}, [], self.shown).quoted(cue)
                doing = [OPERATORS[word] for word in cue if word in OPERATORS and cue[0] == ANY]
                return f"involve {doing[0]} ({words})" if len(doing) == 1 else f"mention {words}"
            case "frame":
                return f"say “{cue.replace(NUMBER, 'N')}”"
            case "solution":
                return f"call for {Notation([], [cue]).labels()[0]}"
        return f"have {cue} or more {LENGTHS[family]}"


def _stated(question: Corpus) -> list[str]:
    """The kinds of number and the symbols that the questions hold, if they are mathematics."""
    numbered = question.tokens.matrix() @ (question.tokens.kinds == "number")
    code = question.is_code
    if numbered.sum() < MATHEMATICAL * len(numbered) or 2 * code.sum() >= len(code):
        return []
    cues = Notation.fit(question).cues
    return [cue for cue in cues if cue.split()[0] in ("has", "uses") and cue != "has unknown"]


def _of_no_story(tokens: Tokens) -> np.ndarray:
    """For each token: is it neither a name nor a thing that the questions count?"""
    size, inner = len(tokens.vocabulary), np.diff(tokens.rows()) == 0
    ids, before = tokens.ids[1:][inner], tokens.ids[:-1][inner]
    is_name = ~tokens.lower_case & (np.bincount(ids, minlength=size) > 0)
    counts = np.array([token.isdigit() or token == "many" for token in tokens.vocabulary], bool)
    uses = np.bincount(tokens.ids, minlength=size)
    counted = np.bincount(ids, counts[before], size) > COUNTED * uses
    things = {stem(token) for token in tokens.vocabulary[counted] if token.endswith("s")} - MEASURES
    words = tokens.vocabulary[tokens.kinds != "number"]
    return ~is_name & ~tokens.among(word for word in words if stem(word) in things)


def _frames(texts: list[str], frames: list[str]) -> sparse.csr_array:
    """Story-free sentences by frames."""
    column = {frame: at for at, frame in enumerate(frames)}
    pairs = [
        (at, column[x]) for at, text in enumerate(texts) for x in _frames_in(text) if x in column
    ]
    rows, columns = np.reshape(pairs, (-1, 2)).T
    return incidence(rows, columns, (len(texts), len(frames)))


@lru_cache(maxsize=1 << 14)
def _frames_in(text: str) -> list[str]:
    """A number or a comparison with the words around it: "# years ago", "as many as"."""
    tokens, frames = text.split(), []
    anchors = [at for at, token in enumerate(tokens) if token[0] == NUMBER or token == "as"]
    for start, size in {(at - back, n) for at in anchors for n in (2, 3) for back in range(n)}:
        run = tokens[start : start + size] if start >= 0 else []
        words = [token for token in run if token[0] != NUMBER]
        if (
            len(run) == size
            and all(word.isalpha() for word in words)
            and any(word not in GRAMMAR and word != "x" for word in words)
            and {"a", "an", "the", "and"}.isdisjoint((run[0], run[-1]))
        ):
            frames.append(" ".join(run))
    return frames
