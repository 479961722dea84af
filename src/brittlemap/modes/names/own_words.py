"""A group's own words, for what the phrase book cannot say: telling phrases, typical sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from string import ascii_uppercase

import numpy as np

from brittlemap.modes.names.book import book
from brittlemap.modes.names.evidence import Groups, Sample
from brittlemap.modes.names.patterns import inflections
from brittlemap.text.words import FILLER, GRAMMAR

GAP, NUMBER, NAME = "…", "N", "<name>"
READ = 50  # sentences of a group, each from a problem of its own
LONGEST_PHRASE, LONGEST_SENTENCE, OPENING = 4, 14, 7  # tokens
SHARED = 3  # sentences that must use a word before a name may
TRIED, KEPT = 12, 3  # phrases
COMMON, OWN_WORDS = 0.3, 3  # a typical sentence keeps so many words that this share of a group uses
# What is left where tokens lost a quotation, a subscript or a bracket.
_GARBLED = re.compile(
    r"N N|x x|= =|[−+×÷^=] (?:[)=+×÷^]|$)|[−+×÷^=(:]$|\( \)|^[^ ] ?$|[,:] [,:]"
    r"|\b(?:is|are|be|of|the|to|with|and|that|returns?) ?(?:$|,|(?:which|is|and|[stdm])\b)"
)


class OwnWords:
    """The groups' sentences as words, without the names of people and the values of numbers."""

    def __init__(self, sample: Sample, groups: Groups) -> None:
        self.sample, self.groups = sample, groups
        tokens = sample.tokens
        is_name = (tokens.kinds == "word") & ~tokens.lower_case
        is_name &= np.array([token not in _general() for token in tokens.vocabulary], dtype=bool)
        self.spelling = np.where(is_name, NAME, tokens.vocabulary)
        numbers = np.flatnonzero(tokens.kinds == "number")
        self.spelling[numbers] = [re.sub(r"[\d.,]+", NUMBER, n) for n in tokens.vocabulary[numbers]]

    def sentences(self, group: int, pattern: str = "") -> list[list[str]]:
        tokens, rows = self.sample.tokens, self.groups.members[group]
        rows = rows[self.sample.matcher(pattern)[rows]]
        first = np.sort(np.unique(self.sample.problem[rows], return_index=True)[1])
        return [
            self.spelling[tokens.ids[tokens.starts[row] : tokens.starts[row + 1]]].tolist()
            for row in rows[first[:READ]]
        ]

    def phrases(self, group: int) -> list[str]:
        """The most telling phrases, best first. No two share a word."""
        counts = Counter(p for words in self.sentences(group) for p in dict.fromkeys(_runs(words)))
        scored = []
        for phrase, count in counts.most_common(TRIED):
            if count < SHARED:
                break
            inside, outside = self.groups.rates(group, self.sample.matcher(phrase))
            if inside > 2 * outside:
                length = 1 + 0.2 * phrase.count(" ")
                scored.append((-length * inside**2 / (outside + 0.02) ** 0.5, phrase))
        kept: list[str] = []
        for _, phrase in sorted(scored):
            if len(kept) < KEPT and not stems(phrase) & stems(" ".join(kept)):
                kept.append(phrase)
        return kept

    def typical_sentences(self, group: int, phrases: list[str], pattern: str) -> list[str]:
        """The most typical that hold the pattern, with a gap for words that might tell a story."""
        sentences = self.sentences(group, pattern)
        counts = Counter(word for words in sentences for word in dict.fromkeys(words))
        telling = " ".join(phrases).split()
        common = [
            w for w, n in counts.most_common() if n >= COMMON * len(sentences) and n >= SHARED
        ]
        own = [w for w in dict.fromkeys([*telling, *common]) if w.isalpha() and w not in _general()]
        skeletons = dict.fromkeys(_skeleton(words, own[:OWN_WORDS]) for words in sentences)

        def likeness(words: tuple[str, ...]) -> float:
            said = set(words) - {GAP, ","}
            shared = sum(counts[word] * (3 if word in telling else 1) for word in said)
            flaws = words.count(GAP) + 3 * len(_GARBLED.findall(" ".join(words)))
            flaws += 5 * (words.count("(") != words.count(")")) + 4 * (
                len(words) >= LONGEST_SENTENCE
            )
            return shared * min(len(said), 5) / (len(words) + 4 * flaws + 6)

        ranked = sorted(filter(likeness, skeletons), key=likeness, reverse=True)
        return [_written(words) for words in ranked[:KEPT]]


def stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"\w+", text) if word not in GRAMMAR}


def _runs(words: list[str]) -> Iterator[str]:
    """Runs of words that neither start nor end with grammar."""
    for start, first in enumerate(words):
        if first in FILLER:
            continue
        for end in range(start, min(start + LONGEST_PHRASE, len(words))):
            if not words[end].isalpha() or len(words[end]) < 2 and words[end] != "a":
                break
            if words[end] not in FILLER:
                yield " ".join(words[start : end + 1])


def _skeleton(words: list[str], own: list[str]) -> tuple[str, ...]:
    spared = [w if not w.isalpha() or w in _general() or w in own else GAP for w in words]
    merged = [w for word, run in groupby(spared) for w in ([word] if word in (GAP, NAME) else run)]
    if len(merged) > LONGEST_SENTENCE:
        merged = [*merged[: LONGEST_SENTENCE - (merged[LONGEST_SENTENCE - 1] == GAP)], GAP]
    elif not any(word in (GAP, NAME) or NUMBER in word for word in merged):
        merged = [*merged[:-1][:OPENING], GAP]  # no sentence is quoted whole
    return tuple(merged)


def _written(words: tuple[str, ...]) -> str:
    letters = iter(ascii_uppercase)
    text = " ".join(next(letters) if w == NAME else "I" if w == "i" else w for w in words)
    text = re.sub(r" (s|t|ll|re|ve|d|m)\b", r"'\1", text).replace("− >", "→")
    return re.sub(r" (?=[,:;)^])|(?<=[(^]) |(?<=\bx) (?=\()", "", text).strip(",:; ")


@cache
def _general() -> frozenset[str]:
    """Words of method and not of any story: grammar, and those of the phrase book's own names."""
    patterns = [p for section in book()["sections"] for p in section["names"].values()]
    words = re.findall(r"[a-z]+", " ".join([*patterns, *book()["terms"].values()]))
    return FILLER | {NUMBER, "x"} | {form for word in words for form in inflections(word)}
