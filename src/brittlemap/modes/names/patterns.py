"""Find the sentences that hold a pattern of words.

A pattern is clauses joined by " & ", all of which must hold; one that begins with "!" must not.
A clause is terms joined by ", ", one of which must occur. A term is `@name` for another pattern,
or tokens in a row, spelt as `text.words.canonical` spells them ("x" is any lone letter). A word
also stands for its regular inflections. In capitals: START of the sentence, any WORD, a NAME, any
number N, and the kinds of number in `_NUMBERS`.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from brittlemap.text.words import Tokens

_NUMBERS = {
    **{"N": "", "MONEY": "^[$€£]", "PERCENT": "%$"},
    **{"FRACTION": "/", "DECIMAL": r"\.", "CLOCK": ":"},
}


class Matcher:
    """`matcher(pattern)` says, for each sentence of `tokens`, whether it holds the pattern."""

    def __init__(self, tokens: Tokens, terms: Mapping[str, str]) -> None:
        self.tokens, self.terms = tokens, terms
        self._rows = np.append(tokens.rows(), -1)
        self._order = np.argsort(tokens.ids, kind="stable")
        self._bounds = np.searchsorted(
            tokens.ids[self._order], np.arange(len(tokens.vocabulary) + 1)
        )
        self._ids: dict[str, list[int]] = {}
        self._clause = lru_cache(maxsize=1000)(self._any_term)
        numbers = {kind: re.compile(cue).search for kind, cue in _NUMBERS.items()}
        for i in np.flatnonzero(np.diff(self._bounds)).tolist():
            token, spellings = tokens.vocabulary[i], [tokens.vocabulary[i]]
            if tokens.kinds[i] == "number":
                spellings += [kind for kind, search in numbers.items() if search(token)]
            elif tokens.kinds[i] == "word":
                spellings += ["WORD"] if tokens.lower_case[i] else ["WORD", "NAME"]
            for spelling in spellings:
                self._ids.setdefault(spelling, []).append(i)

    def __call__(self, pattern: str) -> np.ndarray:
        found = np.ones(len(self.tokens), dtype=bool)
        for clause in filter(None, pattern.split(" & ")):
            is_denied = clause.startswith("!")
            found &= self._clause(clause.removeprefix("!")) != is_denied
        return found

    def _any_term(self, clause: str) -> np.ndarray:
        found = np.zeros(len(self.tokens), dtype=bool)
        for term in re.split(r"(?<=\S), ", clause):
            found[self(self.terms[term[1:]]) if term[0] == "@" else self._term(term)] = True
        return found

    def _term(self, term: str) -> np.ndarray:
        first, *rest = (self._ids_of(word) for word in term.removeprefix("START ").split())
        runs = [self._order[self._bounds[i] : self._bounds[i + 1]] for i in first]
        at = np.concatenate([self._order[:0], *runs])
        if term.startswith("START "):
            at = at[self._rows[at - 1] != self._rows[at]]
        for ids in rest:
            at = at[self._rows[at + 1] == self._rows[at]] + 1
            at = at[np.isin(self.tokens.ids[at], ids)]
        return self._rows[at]

    def _ids_of(self, word: str) -> list[int]:
        return [i for form in inflections(word) for i in self._ids.get(form, [])]


def inflections(word: str) -> set[str]:
    if len(word) < 3 or not word.islower() or word in ("the", "not", "can", "for", "new"):
        return {word}
    stem = word.removesuffix("e")
    plural = word + "es" if word.endswith(("s", "x", "ch", "sh")) else word + "s"
    return {word, plural, stem + "ed", stem + "ing"}
