"""Sentences as words, numbers and symbols, the same whether they were typed plainly or in LaTeX."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
from scipy import sparse

from brittlemap.core.matrices import incidence
from brittlemap.text.mathematics import plain

# Grammar, which says nothing of what a sentence does. Words such as "each" and "than" do.
# Connectives place a sentence in its argument, and are left out of it altogether.
CONNECTIVES = frozenset(
    """so therefore thus hence then now next finally however yet since because if when while
    also just only""".split()  # noqa: SIM905
)
GRAMMAR = CONNECTIVES | frozenset(
    """a an the and or but of to in on at by for from with as into is are was were be been being
    am has have had having do does did will would can could should shall may might must it its
    he she they we you i him her them us his their our your my me this that these those there
    which who whom whose what not no cannot don doesn didn isn s t ll re ve d m""".split()  # noqa: SIM905
)
# Words that fit any step of any argument, and so name none.
FILLER = GRAMMAR | frozenset(
    """calculate calculated calculating determine find finding found need needs know get gets got
    see let how out up number amount means gives given us use using problem first""".split()  # noqa: SIM905
)

# The symbols that `plain` leaves as they were typed, since they may be something else in prose.
_SPELLINGS = {"*": "×", "/": "÷", "-": "−", "<=": "≤", ">=": "≥", "!=": "≠", "sqrt": "√"}
_ARROW_OR_TAG = re.compile(r"<?[-=]{1,3}>|<-{1,3}(?= )|</?[A-Za-z_]{2,20}>")
_DOLLAR_MATHS = re.compile(r"\$(?=\S)([^$]{1,400})(?<=[^\s(=+*/-])\$(?!\d)")
_LETTER_TIMES = re.compile(r"(?<=[\w%)]) x (?=[$(]?\d)|(?<=\d)x(?=\d)")
_HEXADECIMAL = re.compile(r"\b0x[0-9a-fA-F]{1,64}\b")  # a number, and no multiple of an unknown
_CAMEL = re.compile(r"[A-Z](?<=[a-z]{2}.)(?=[a-z])")  # TypeError is an error
_PER = re.compile(r"(?<=[a-z\d])/(?=[a-z]{2})")
_NUMBER = r"(?:\d+(?:,\d{3})*(?:\.\d+)?|(?<![\w.])\.\d+)"
_TOKEN = re.compile(
    rf"[^\W\d_]{{2,}}(?:-(?=[^\W_]))?|\d+:\d\d|[$€£]?{_NUMBER}(?:/\d+(?!\.?\d)|%)?(?:-(?=[a-z]{{3}}))?"
    r"|['’][a-z]{1,2}\b|\\[A-Za-z]+|[<>!]=|[^\W\d_]|[-+*×/÷=<>≤≥≠≈^√%°±()|!,;:…⇒∞⌈⌉⌊⌋]"
)
_LONE_LETTER = re.compile(r"a(?= ?[-+*/=^)])(?:(?<=[\d(]a)|(?<=[-+*/=] a)|(?<!\wa)(?= ?[+*/=^]))")


@lru_cache(maxsize=1 << 15)  # a fit reads each question more than once
def tokenise(text: str) -> list[str]:
    """The tokens as written. `canonical` gives each its usual spelling."""
    if ">" in text or "<-" in text:
        text = _ARROW_OR_TAG.sub(" ; ", text)
    if text.count("$") > 1:
        text = _DOLLAR_MATHS.sub(r" \1 ", text)
    text = plain(text)
    if "x" in text:
        text = _HEXADECIMAL.sub(lambda found: str(int(found[0], 16)), text)
        text = _LETTER_TIMES.sub(" × ", text)
    if "/" in text:
        text = _PER.sub(" per ", text)
    if "=" in text:
        text = _LONE_LETTER.sub("x", text)  # in an equation, "a" is an unknown and no article
    return list(chain.from_iterable(map(_tokens_in, text.split())))


@lru_cache(maxsize=1 << 17)
def _tokens_in(unspaced: str) -> list[str]:
    return _TOKEN.findall(_CAMEL.sub(lambda capital: " " + capital[0], unspaced))


def canonical(token: str) -> tuple[str, str]:
    """A token's usual spelling, and its kind: word, grammar, number, unknown or symbol."""
    if token in _SPELLINGS:
        return _SPELLINGS[token], "symbol"
    token = token.rstrip("-").lower()
    if token[0] in "'’":
        return token[1:], "grammar"
    if any(character.isdigit() for character in token):
        return token, "number"
    if len(token) == 1 and token.isalpha() and token not in "aiπ":
        return "x", "unknown"
    if token in GRAMMAR:
        return token, "grammar"
    word = token.lstrip("\\")
    return (word, "word") if word.isalpha() and word != "π" else (token, "symbol")


@dataclass(frozen=True)
class Tokens:
    """Many texts as one array of indices into a vocabulary, so that numpy can count them."""

    vocabulary: np.ndarray
    kinds: np.ndarray
    lower_case: np.ndarray  # per entry: is it written without a capital, and not by a slip?
    ids: np.ndarray
    capital: np.ndarray  # per token: is it written with a capital here?
    starts: np.ndarray  # text i is ids[starts[i]:starts[i + 1]]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def among(self, spellings: Iterable[str]) -> np.ndarray:
        """For each vocabulary entry: is it one of these?"""
        chosen = set(spellings)
        return np.array([token in chosen for token in self.vocabulary], dtype=bool)

    def rows(self) -> np.ndarray:
        """The text that each token stands in."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    def select(self, values: np.ndarray, keep: np.ndarray) -> Iterator[list]:
        """For each text, the `values` (one a vocabulary entry) of the tokens to `keep`."""
        kept = values[self.ids[keep]].tolist()
        starts = np.concatenate([[0], np.cumsum(keep)])[self.starts].tolist()
        return (kept[start:end] for start, end in pairwise(starts))

    def only(self, keep: np.ndarray) -> "Tokens":
        """The same texts with some of their tokens."""
        starts = np.concatenate([[0], np.cumsum(keep)])[self.starts]
        return replace(self, ids=self.ids[keep], capital=self.capital[keep], starts=starts)

    def matrix(self) -> sparse.csr_array:
        """Texts by vocabulary: which text holds which token."""
        return incidence(self.rows(), self.ids, (len(self), len(self.vocabulary)))

    def spelt_as(self, other: "Tokens") -> sparse.csr_array:
        """This vocabulary by the other's: true where they hold the same token."""
        place = {token: at for at, token in enumerate(other.vocabulary)}
        shared = np.flatnonzero(self.among(place))
        shape = len(self.vocabulary), len(other.vocabulary)
        return incidence(shared, [place[token] for token in self.vocabulary[shared]], shape)


def index(texts: Iterable[str]) -> Tokens:
    written: dict[str, int] = defaultdict(lambda: len(written))
    known: dict[str, array] = {}
    ids, starts = array("i"), [0]
    for text in texts:
        if text not in known:
            known[text] = array("i", map(written.__getitem__, tokenise(text)))
        ids += known[text]
        starts.append(len(ids))
    spelt = [canonical(token) for token in written]
    entries = sorted(set(spelt))
    position = {entry: i for i, entry in enumerate(entries)}
    merged = np.array([position[entry] for entry in spelt], dtype=np.int32)
    written_ids, first = np.asarray(ids, dtype=np.int32), np.array(starts)
    capital = np.array([token[0].isupper() for token in written], dtype=bool)[written_ids]
    inner_capital = capital.copy()
    inner_capital[first[:-1][np.diff(first) > 0]] = False
    small, large = (
        np.bincount(merged[written_ids], x, len(entries)) for x in (~capital, inner_capital)
    )
    return Tokens(
        np.array([token for token, _ in entries], dtype=object),
        np.array([kind for _, kind in entries], dtype=object),
        small > large / 10,
        merged[written_ids],
        capital,
        first,
    )
