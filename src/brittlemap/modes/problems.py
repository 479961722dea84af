"""Modes of the problem itself: what its question says, what its reference solution does, and how
long each is. They are the same for every model, and known before any model answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from brittlemap.core.matrices import incidence
from brittlemap.modes.nesting import COMMONEST, EXAMPLES, Branch, beside, cue_branch
from brittlemap.modes.notation import OPERATORS, Notation, find_notation
from brittlemap.modes.story import (
    MATHEMATICAL,
    NUMBER,
    is_code,
    make_corpus,
    masked,
    without_stray_symbols,
)
from brittlemap.modes.wording import Wording, find_wording, stem
from brittlemap.text.sentences import split_sentences
from brittlemap.text.words import GRAMMAR, Tokens, index

# The families of cue. Of two cues with the same problems, that of the earlier family stays.
FAMILIES = ("stated", "wording", "frame", "solution", "words", "steps")
OF_REFERENCE, LENGTHS = ("solution", "steps"), ("words", "steps")
WITH_REFERENCE = 0.9  # with fewer references, having one would pass for a kind of problem
LONGEST = (0.5, 0.25, 0.1)  # a mode of length holds at most this share of the problems
COUNTED = 0.2  # a plural that so often follows a number is a thing of the story, or a measure
MEASURES = frozenset(
    stem(word)
    for word in """seconds minutes hours days weeks months years times dollars cents miles meters
    metres kilometers centimeters inches yards pounds ounces grams kilograms liters gallons degrees
    units digits integers sides ways less""".split()  # noqa: SIM905
)
Split = tuple[list[str], np.ndarray]  # some texts' sentences, and the text that each is from
_split = lru_cache(maxsize=1 << 13)(split_sentences)


@dataclass(frozen=True)
class Problems:
    spared: list[str]  # the questions' words that belong to no story
    spellings: dict[str, str]
    constants: list[str]
    cues: list[list]  # a family, and its cue

    def place(self, questions: Sequence[str], references: Sequence[str]) -> sparse.csc_array:
        """Problems by modes: the root, and then the cues."""
        return _with_root(self.read(questions, _sentences(questions), _steps(references)))

    def read(self, questions: Sequence[str], sentences: Split, steps: Split) -> sparse.csc_array:
        """Problems by cues. A problem without a reference is in no mode that needs one."""
        (asking, asked), (solving, solved) = sentences, steps
        question, solution = index(asking), index(solving)
        solution = without_stray_symbols(solution, solved, [is_code(text) for text in questions])
        of = {name: [cue for family, cue in self.cues if family == name] for name in FAMILIES}
        pool, lengths = _pooling(asked, len(questions)), _lengths(questions, solved)
        matrices = [
            pool @ Notation([], of["stated"]).read(question),
            pool @ Wording(self.spellings, of["wording"]).read(question),
            pool @ _frames(masked(question, self.spared), of["frame"])[1],
            _pooling(solved, len(questions))
            @ Notation(self.constants, of["solution"]).read(solution),
            *(lengths[name][:, None] >= np.array(of[name]) for name in LENGTHS),
        ]
        by_family = np.argsort([FAMILIES.index(family) for family, _ in self.cues], kind="stable")
        return beside(matrices)[:, np.argsort(by_family)]


def problem_branch(
    questions: Sequence[str],
    references: Sequence[str],
    embed: Callable[[Sequence[str]], np.ndarray],
    min_problems: int,
) -> Branch:
    """The modes of some distinct problems. Its `holds` has a row for each problem."""
    if np.mean([bool(text.strip()) for text in references]) < WITH_REFERENCE:
        references = [""] * len(questions)
    (asking, asked), (solving, solved) = _sentences(questions), _steps(references)
    named = pd.Series(questions, dtype=object)
    question = make_corpus(pd.Series(asking, dtype=object), named.iloc[asked])
    # The things of a story are left out as names are. A question's own length makes no habit.
    question = replace(
        question,
        tokens=replace(question.tokens, lower_case=_of_no_story(question.tokens)),
        trace=np.arange(len(asking)),
    )
    solution = make_corpus(pd.Series(solving, dtype=object), named.iloc[solved])
    tokens = question.tokens
    spared = tokens.vocabulary[(tokens.kinds == "word") & tokens.lower_case].tolist()
    wording, worded, _ = find_wording(question, np.zeros(len(asking), int), min_problems, embed)
    stated, solved_by = find_notation(question)[0], find_notation(solution)[0]
    frames, framed = _frames(masked(tokens, spared), None)
    is_mathematics = (
        np.mean([NUMBER in text for text in masked(tokens, [])] or [False]) >= MATHEMATICAL
    )
    is_mathematics &= np.mean([is_code(text) for text in questions]) < 0.5

    found: list[tuple[str, object, str]] = [
        ("wording", cue, _mentioning(label))
        for cue, label in zip(wording.cues, worded, strict=True)
    ]
    for cue in stated.cues if is_mathematics else ():
        if cue.startswith(("working with ", "using ")) and "unknown" not in cue:
            found.append(
                ("stated", cue, f"state {cue.removeprefix('working with ').removeprefix('using ')}")
            )
    for at in np.flatnonzero(framed.sum(axis=0) >= min_problems):
        found.append(("frame", frames[at], f"say “{frames[at].replace(NUMBER, 'N')}”"))
    found += [("solution", cue, f"call for {cue}") for cue in solved_by.cues]
    lengths = _lengths(questions, solved)
    for name, what in zip(LENGTHS, ("words in the question", "steps in the solution"), strict=True):
        measured = lengths[name][lengths[name] > 0]
        cuts = np.quantile(measured, 1 - np.array(LONGEST), method="lower") if len(measured) else []
        found += [(name, int(n) + 1, f"have {n + 1} or more {what}") for n in sorted(set(cuts))]

    cues = [[family, cue] for family, cue, _ in found]
    reader = Problems(spared, wording.spellings, solved_by.constants, cues)
    holds = reader.read(questions, (asking, asked), (solving, solved))
    size = holds.sum(axis=0)
    branch = cue_branch(
        "problem",
        reader,
        [f"problems that {label}" for *_, label in found],
        holds,
        (size >= min_problems) & (size <= COMMONEST * len(questions)),
        np.array([FAMILIES.index(family) for family, _ in cues]),
        rank=_telling,
    )
    families = ["", *(family for family, _ in branch.reader.cues)]
    branch.nodes["measure"] = np.where(np.isin(families, LENGTHS), "length", "presence")
    branch.nodes["needs_reference"] = np.isin(families, OF_REFERENCE)
    branch = branch._replace(holds=_with_root(branch.holds[:, 1:]))
    branch.nodes["n_problems"] = branch.holds.sum(axis=0)
    branch.nodes["examples"] = _examples(branch, questions)
    return branch


def _examples(branch: Branch, questions: Sequence[str]) -> list[list[str]]:
    """Each mode's shortest questions, or the sentences of them that show what its label says."""
    shortest = np.argsort([len(text) for text in questions], kind="stable")
    chosen = [shortest[inside[shortest]][:EXAMPLES] for inside in branch.holds.toarray().T]
    used = np.unique(np.concatenate(chosen))
    sentences, row = _sentences([questions[at] for at in used])
    shows = branch.reader.place(sentences, [""] * len(sentences)).toarray()
    shows[:, 0] = shows[:, branch.nodes["measure"] == "length"] = False
    return [
        [
            next((sentences[s] for s in np.flatnonzero(showing & (used[row] == at))), questions[at])
            for at in problems
        ]
        for problems, showing in zip(chosen, shows.T, strict=True)
    ]


def _with_root(holds: sparse.csc_array) -> sparse.csc_array:
    return beside([np.ones((holds.shape[0], 1), dtype=bool), holds])


def _mentioning(label: str) -> str:
    doing = [verb for sign, verb in OPERATORS.items() if f"“{sign}”" in label]
    if len(doing) == 1 and "” with “" not in label:
        return f"involve {doing[0]} ({_listed(label)})"
    return f"mention {_listed(label)}"


def _listed(label: str) -> str:
    *first, last = label.split(" or ") if "” or “" in label else [label]
    if len(first) > 2:
        return f"{', '.join(first[:3])} or the like"
    return f"{', '.join(first)} or {last}" if first else last


def _telling(label: str) -> tuple[int, int]:
    """In templated problems many words go together, and "average" says more than "day"."""
    return label.count("“") + label.count(" and "), -len(label) if "“" in label else len(label)


def _sentences(texts: Sequence[str]) -> Split:
    split = [_split(text) for text in texts]
    rows = np.repeat(np.arange(len(split)), np.array([len(part) for part in split], dtype=int))
    return [sentence for part in split for sentence in part], rows


def _steps(references: Sequence[str]) -> Split:
    """A solution's sentences. GSM8K's closing "#### 18" repeats the answer, and is no step."""
    return _sentences([text.partition("\n####")[0] for text in references])


def _pooling(rows: np.ndarray, n_problems: int) -> sparse.csr_array:
    return incidence(rows, np.arange(len(rows)), (n_problems, len(rows)))


def _lengths(questions: Sequence[str], solved: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "words": np.array([len(text.split()) for text in questions], dtype=int),
        "steps": np.bincount(solved, minlength=len(questions)),
    }


def _of_no_story(tokens: Tokens) -> np.ndarray:
    """For each token: is it neither a name nor a thing that the questions count?"""
    size, inner = len(tokens.vocabulary), np.diff(tokens.rows()) == 0
    ids, before = tokens.ids[1:][inner], tokens.ids[:-1][inner]
    is_name = ~tokens.lower_case & (np.bincount(ids, minlength=size) > 0)
    counts = np.array([token.isdigit() or token == "many" for token in tokens.vocabulary], bool)
    counted = np.bincount(ids, counts[before], size) > COUNTED * np.bincount(
        tokens.ids, minlength=size
    )
    things = {stem(token) for token in tokens.vocabulary[counted] if token.endswith("s")} - MEASURES
    words = tokens.vocabulary[tokens.kinds != "number"]
    return ~is_name & ~tokens.among(word for word in words if stem(word) in things)


def _frames(texts: list[str], chosen: list[str] | None) -> tuple[list[str], sparse.csr_array]:
    """The frames, and which story-free sentences hold each."""
    if chosen == [] or not any(map(_frames_in, texts)):
        return chosen or [], incidence([], [], (len(texts), len(chosen or [])))
    counter = CountVectorizer(analyzer=_frames_in, vocabulary=chosen)
    holds = sparse.csr_array(counter.fit_transform(texts) > 0)
    return counter.get_feature_names_out().tolist(), holds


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
