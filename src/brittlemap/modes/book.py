"""Modes by definition: the entries of book.toml, each the sentences that match its expression."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from brittlemap.modes.corpus import Corpus
from brittlemap.modes.notation import Notation

OPENING = 160  # characters of a sentence that decide its act


@dataclass(frozen=True)
class Entries:
    section: str  # of the book: "step", "act" or "subject"
    patterns: dict[str, str]  # by key, in the book's order
    cues: list[str]  # the keys of the entries that are modes

    @classmethod
    def fit(cls, section: str) -> Self:
        """Every entry of a section. Nothing is learnt from the sentences."""
        patterns = {key: _pattern(entry) for key, entry in _book()[section].items()}
        return cls(section, patterns, list(patterns))

    def transform(self, corpus: Corpus) -> sparse.csr_array:
        """Sentences by cues."""
        is_act = self.section == "act"
        texts = pa.array(corpus.texts, pa.large_string())
        texts = pc.utf8_slice_codeunits(texts, 0, OPENING) if is_act else texts
        texts = pc.replace_substring(pc.utf8_lower(texts), "’", "'")
        keys = list(self.patterns) if is_act else self.cues
        found = np.column_stack([pc.match_substring_regex(texts, self.patterns[k]) for k in keys])
        if is_act:
            found &= found.cumsum(axis=1) == 1  # a sentence has only the first act that it matches
        return sparse.csr_array(found[:, [keys.index(cue) for cue in self.cues]])

    def labels(self) -> list[str]:
        return [_book()[self.section][cue]["label"] for cue in self.cues]


Definitions = dict[str, tuple[Entries | Notation, sparse.csr_array]]


def definitions(corpus: Corpus) -> Definitions:
    """For each kind that is defined beforehand: all its cues, and the sentences by those."""
    readers: dict[str, Entries | Notation] = {
        "step": Entries.fit("step"),
        "notation": Notation.fit(corpus),
        "act": Entries.fit("act"),
    }
    return {kind: (reader, reader.transform(corpus)) for kind, reader in readers.items()}


@cache
def _book() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("book.toml").read_text(encoding="utf-8"))


def _pattern(entry: dict[str, Any]) -> str:
    words = [rf"\b(?:{word})\b" for word in entry.get("words", [])]
    pattern = "|".join(words + entry.get("pattern", []))
    return re.sub(r"@(\w+)", lambda part: _book()["parts"][part[1]], pattern)
