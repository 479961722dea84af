"""Which problems of a pool may be trained on: no copy or near-copy of an evaluation problem."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from brittlemap.text.numbers import CARDINALS
from brittlemap.text.questions import own_text, ungarbled

NEAR = 0.55  # the cosine from which two wordings are one
ALIKE = 0.25  # ... and from which they are, if they also have the same numbers
RETOLD = 0.05  # ... or the same quantities, in digits or words, and the same answer
TEMPLATE = 5  # evaluation problems with one wording, from which that wording is a template
DISTINCTIVE = 7  # a text of more words than this does not recur by chance
_OPTIONS = re.compile(r"\s\(?A[).:] ")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u9fff\uac00-\ud7af"  # Thai to Korean
_WORD = re.compile(rf"\d+\.\d+|[{_UNSPACED}]|[^\W{_UNSPACED}]+|[-+*/^=<>%]")
_SIGNS = str.maketrans("‐‑‒–—−×÷", "------*/", "\xad\u200b\u200c\u200d\ufeff")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def leaks(pool: pd.DataFrame, evaluation: pd.DataFrame) -> pd.Series:
    """For each problem of the pool: "evaluation" if it is or holds an evaluated question,
    "near_copies" if it is like one, and else "". `asked` is its whole prompt, if given."""
    evaluation = evaluation.drop_duplicates("question")
    evaluation = evaluation.assign(question=evaluation["question"].map(own_text))
    stems = evaluation["question"].str.split(_OPTIONS, n=1).str[0].map(plain)
    known = {*evaluation["question"].map(plain), *stems[stems.str.count(" ") >= DISTINCTIVE]}
    long = {text for text in known if text.count(" ") >= DISTINCTIVE}
    exact = _holds(pool.get("asked", pool["question"]), known) | _holds(pool["reference"], long)
    near = near_copies(pool.assign(question=pool["question"].map(own_text)), evaluation)
    return pd.Series(np.select([exact, near], ["evaluation", "near_copies"], ""), pool.index)


def _holds(texts: pd.Series, questions: set[str]) -> np.ndarray:
    """Which texts hold a plain question word for word. Each is sought by its rarest word."""
    plains = [f" {plain(text)} " for text in texts]
    counts = Counter(word for text in plains for word in set(text.split()))
    sought = defaultdict(list)
    for question in questions - {""}:
        sought[min(question.split(), key=counts.__getitem__)].append(f" {question} ")
    found = (any(q in t for word in set(t.split()) for q in sought.get(word, ())) for t in plains)
    return np.fromiter(found, bool, len(plains))


def near_copies(pool: pd.DataFrame, evaluation: pd.DataFrame) -> np.ndarray:
    """For each problem of the pool, whether an evaluation problem has nearly its wording, or
    its numbers and much of its wording, or its quantities and answer and a little of its wording.

    Where the evaluation itself fills one template with different numbers, only the numbers tell
    its problems apart, so there new numbers make a new problem.
    """
    texts, known = pool["question"].map(plain), evaluation["question"].map(plain)
    ours, theirs = _wordings(texts, known)
    both = [*texts, *known], [*pool["gold"], *evaluation["gold"]]
    numbers = pd.Series(map(_numbers, *both)).factorize()[0]
    sums = pd.Series(map(_sum, *both)).factorize()[0]
    our_numbers, their_numbers = np.split(numbers, [len(pool)])
    our_sums, their_sums = np.split(sums, [len(pool)])
    variants = [
        ((alike >= ALIKE) & (their_numbers[rows, None] != their_numbers)).sum(axis=1)
        for rows, alike in _cosines(theirs, theirs)
    ]
    single = np.concatenate(variants) + 1 < TEMPLATE
    copies = texts.isin(known).to_numpy(copy=True)
    for rows, alike in _cosines(ours, theirs):
        same = our_numbers[rows, None] == their_numbers
        retold = (our_sums[rows, None] == their_sums) & (their_sums >= 0) & (alike >= RETOLD)
        copies[rows] |= ((alike >= NEAR) & single | (alike >= ALIKE) & same | retold).any(axis=1)
    return copies


def plain(text: str) -> str:
    """Words, numbers and operators in lower case, with single spaces between. In a script that has
    no spaces, each character is a word."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", ungarbled(text)).translate(_SIGNS)
    return " ".join(_WORD.findall(_NUMBER.sub(lambda n: n[0].replace(",", ""), text).casefold()))


def phrases(text: str) -> list[str]:
    """The words and pairs of words of a plain text, with every number made alike."""
    words = _NUMBER.sub("0", text).split()
    return [*words, *map(" ".join, zip(words, words[1:], strict=False)), ""]


def _wordings(*sets: pd.Series) -> list[sparse.csr_array]:
    """A phrase counts for little if it is common in either set, as a prompt's instructions are."""
    counter = CountVectorizer(analyzer=phrases, binary=True, dtype=np.float32)
    counts = counter.fit_transform(pd.concat(sets))
    parts = [counts[: len(sets[0])], counts[len(sets[0]) :]]
    rarity = np.min([TfidfTransformer().fit(part).idf_ for part in parts], axis=0)
    return [sparse.csr_array(normalize(part.multiply(rarity))) for part in parts]


def _numbers(text: str, gold: str) -> str:
    """What tells apart problems of one wording. Under two numbers, the answer must help."""
    numbers = sorted(_NUMBER.findall(text))
    return " ".join(numbers if len(numbers) > 1 else [*numbers, plain(gold)])


def _sum(text: str, gold: str) -> str | None:
    """What a paraphrase keeps: the answer and the quantities, if there are two. "One" is too
    often no quantity to count."""
    spelt = (CARDINALS[word] for word in text.split() if word in CARDINALS)
    values = sorted(set(map(float, [*_NUMBER.findall(text), *spelt])) - {0, 1})
    return f"{values} {plain(gold)}" if gold and len(values) > 1 else None


def _cosines(left: sparse.csr_array, right: sparse.csr_array) -> Iterator[tuple[slice, np.ndarray]]:
    columns, step = sparse.csr_array(right.T), max(1, 4_000_000 // right.shape[0])
    for at in range(0, left.shape[0], step):
        yield slice(at, at + step), (left[at : at + step] @ columns).toarray()
