"""Choose each group's name: the one that fits most of its sentences, and few others."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from brittlemap.modes.names.book import BARE, Name
from brittlemap.modes.names.evidence import Groups, Sample
from brittlemap.modes.names.own_words import OwnWords, stems
from brittlemap.text.words import GRAMMAR

MOST, FEW = 0.5, 0.3  # a name holds for at least, of its group's sentences, and at most, of others
LEAST_FIT = 0.4
NEARLY, PASSABLY = 0.75, 0.5  # of the best name's score: names that will do when it is taken
QUOTED = 0.6  # how much a name that quotes a phrase is liked, beside one from the book alone
OFTEN = 0.3
WORDING, WORDING_PRECISION = 0.8, 0.15  # a wording mode is exact, so its name must be nearly so
WORDLESS = "taking assorted steps"


@dataclass(frozen=True)
class Choice:
    names: list[Name]  # the best first
    score: float  # 0 when nothing tells the group from the rest, or its definition is its name


class Chooser:
    """Names from what `groups` holds of the sample, and from no other sentence."""

    def __init__(self, sample: Sample, groups: Groups) -> None:
        self.sample, self.groups = sample, groups
        self.own = OwnWords(sample, groups)
        self.overall = groups.overall(sample.found)
        self.preference = np.array([name.preference for name in sample.names])

    def operation(self, group: int) -> Choice:
        """The book's names that fit, or else a typical sentence."""
        phrases = self.own.phrases(group)
        if not (choice := self._from_book(group, phrases)).names:
            return self.typical(group, phrases)
        best = choice.names[0]
        shown = [
            replace(best, label=f"{best.label}, as in “{text}”")
            for text in self.own.typical_sentences(group, phrases, best.pattern)
        ]
        narrowed = self._narrowed(group, best) + self._often(group, best, phrases)
        return Choice(choice.names + narrowed + shown, choice.score)

    def cluster(self, group: int) -> Choice:
        """A cluster often gathers one story's sentences, so it is told apart by its subject."""
        phrases = self.own.phrases(group)
        choice = self._from_book(group, phrases)
        rows = self.groups.members[group]
        calculates = self.sample.matcher("@calculation")[rows].sum() >= MOST * len(rows)
        lead = "doing calculations" if calculates else "reasoning"
        about = [Name(f"{lead} about “{p}”", p) for p in phrases if self._score(group, p)]
        if not choice.names + about:
            return self.typical(group, phrases)
        names = choice.names + about
        return Choice(names + self._often(group, names[0], phrases), choice.score)

    def _often(self, group: int, name: Name, phrases: list[str]) -> list[Name]:
        rows = self.groups.members[group]
        return [
            replace(name, label=f"{name.label} (often saying “{phrase}”)")
            for phrase in phrases
            if self.sample.matcher(phrase)[rows].mean() >= OFTEN
            and "“" not in name.label
            and not stems(phrase) <= stems(name.label)
        ]

    def _from_book(self, group: int, phrases: list[str]) -> Choice:
        """The best names, then the best with a phrase of the group's own, then passable ones."""
        scores = self._book_scores(group)[0]
        if not (top := scores.max()):
            return Choice([], 0)
        order = np.argsort(-scores, kind="stable")[:6]
        names = [self.sample.names[i] for i in order if scores[i] >= NEARLY * top]
        rest = [self.sample.names[i] for i in order if NEARLY * top > scores[i] >= PASSABLY * top]
        told = [
            Name(f"{names[0].label} (“{phrase}”)", f"{names[0].pattern} & {phrase}")
            for phrase in phrases
            if "“" not in names[0].label and not stems(phrase) <= stems(names[0].label)
        ]
        told = [name for name in told if self._score(group, name.pattern)]
        if told and QUOTED * self._score(group, told[0].pattern) > top:
            names.insert(0, told.pop(0))
        return Choice(names + told + rest, top)

    def _narrowed(self, group: int, name: Name) -> list[Name]:
        """The name with a topic or purpose that its group has more often than its namesakes."""
        found, holds = self.sample.found, self.sample.matcher(name.pattern)
        within = self.groups.within(holds)
        inside = found[within.members[group]].mean(axis=0)
        usual = found[within.background[:2000]].mean(axis=0) if len(within.background) else inside
        gains = (inside - usual) * (inside >= OFTEN) * (inside >= 1.5 * usual)
        tail = re.compile(f"(?:working|reasoning|{name.label.split()[0]}) ((?:to|with|about) .*)")
        return [
            replace(name, label=f"{name.label}, often {match[1]}")
            for i in np.argsort(-gains, kind="stable")[: (gains > 0).sum()]
            if (match := tail.fullmatch(self.sample.names[i].label))
            and not stems(match[1]) & stems(name.label)
        ]

    def act(self, group: int, label: str) -> Choice:
        """An act keeps its name, unless the book has a narrower one that begins alike."""
        opening = " ".join(label.split()[:2]) + " "
        narrower = [n.label.startswith(opening) and n.label != label for n in self.sample.names]
        scores = self._book_scores(group)[0] * narrower
        return Choice(
            [self.sample.names[scores.argmax()]] * int(scores.any()) + [Name(label, "")], 2
        )

    def typical(self, group: int, phrases: list[str] | None = None) -> Choice:
        """A typical sentence. The name owns up if no phrase runs through most of the group."""
        phrases = self.own.phrases(group) if phrases is None else phrases
        pattern = next((phrase for phrase in phrases if self._score(group, phrase)), "")
        lead = "writing steps like" if pattern else "taking assorted steps, such as"
        labels = [f"{lead} “{s}”" for s in self.own.typical_sentences(group, phrases, pattern)]
        names = [Name(label, pattern) for label in labels or [WORDLESS]]
        return Choice(names, QUOTED * self._score(group, pattern))

    def wording(self, group: int, cue: str) -> Choice:
        """`cue` is the mode's definition, such as: “left” or “remaining”."""
        scores, inside, precision = self._book_scores(group)
        least = np.where(self.preference > BARE, WORDING_PRECISION, MOST)
        scores *= (inside >= WORDING) & (precision >= least)
        best = self.sample.names[scores.argmax()]
        if not scores.max() or "“" in best.label:
            return mentioning(cue)
        labels = [f"{best.label} ({words})" for words in _shortened(cue)]
        if stems(cue) - {"with"} <= stems(best.label) and precision[scores.argmax()] >= WORDING:
            labels.insert(0, best.label)
        return Choice([replace(best, label=label) for label in labels], scores.max())

    def _book_scores(self, group: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of the book's names: its score, its share of the group, and its precision."""
        inside, outside = self.groups.rates(group, self.sample.found, self.overall)
        scores = self.preference * self._scores(group, inside, outside)
        return scores, inside, self._precision(group, inside, outside)

    def _score(self, group: int, pattern: str) -> float:
        return float(self._scores(group, *self.groups.rates(group, self.sample.matcher(pattern))))

    def _precision(self, group: int, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        share = self.groups.shares[group]
        return share * inside / np.maximum(share * inside + (1 - share) * outside, 1e-12)

    def _scores(self, group: int, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Being true of the group counts for more than being true of it alone."""
        fits = (inside >= MOST) & (outside <= FEW) & (inside - outside >= LEAST_FIT)
        return fits * inside * self._precision(group, inside, outside) ** 0.4


def mentioning(cue: str) -> Choice:
    """The name that is true of a wording mode by its definition."""
    first = cue.partition("”")[0].lstrip("“")
    verb = "saying" if " " in first or first.lower() in GRAMMAR else "mentioning"
    return Choice([Name(f"{verb} {words}", "") for words in _shortened(cue)], 0)


def distinct(choices: Iterable[Sequence[str]]) -> list[str]:
    """For each group its first choice that is not taken, or else the first one with a number."""
    taken: Counter[str] = Counter()
    labels = []
    for options in choices:
        label = next((option for option in options if not taken[option.lower()]), options[0])
        taken[label.lower()] += 1
        labels.append(label if taken[label.lower()] == 1 else f"{label} ({taken[label.lower()]})")
    return labels


def settle(choices: Sequence[Choice], taken: Sequence[str] = ()) -> list[Name]:
    """A name for each, no two alike. Where two want one name, it goes to the better fit."""
    order = sorted(range(len(choices)), key=lambda group: -choices[group].score)
    options = [[name.label for name in choices[group].names] for group in order]
    labels = distinct([*([label] for label in taken), *options])[len(taken) :]
    settled = {}
    for group, label in zip(order, labels, strict=True):
        names = choices[group].names
        settled[group] = replace(
            next((n for n in names if n.label == label), names[0]), label=label
        )
    return [settled[group] for group in range(len(choices))]


def _shortened(cue: str) -> list[str]:
    """Ways to say a cue, the shortest first."""
    words = re.sub(r"(\w{3,})(\w*)/\1(?:e?s|e?d|ing|ly)?”", r"\1\2”", cue).split(" or ")
    short = [f"{', '.join(words[:n])} or the like" for n in range(2, len(words)) if len(words) > 3]
    return [*short, " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))]
