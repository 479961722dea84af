"""Which problems of a pool may be trained on: no copy or near-copy of an evaluation problem."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from brittlemap.text.numbers import CARDINALS

NEAR = 0.55  # the cosine from which two wordings are one
ALIKE = 0.25  # ... and from which they are, if they also have the same numbers
RETOLD = 0.05  # ... or the same quantities, in digits or words, and the same answer
TEMPLATE = 5  # evaluation problems with one wording, from which that wording is a template
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def usable(pool: pd.DataFrame, evaluation: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """The problems that may be trained on, and how many were set aside for each reason."""
    pool = pool.reset_index(drop=True)
    texts = pool["question"].map(plain)
    exact = texts.isin(evaluation["question"].map(plain))
    near = near_copies(pool, evaluation.drop_duplicates("question")) & ~exact
    unsolved = (pool["reference"].str.strip() == "") & ~exact & ~near
    kept = ~(exact | near | unsolved)
    repeated = texts[kept].duplicated()
    counts = {"evaluation": exact, "near_copies": near, "unsolved": unsolved, "repeated": repeated}
    return pool[kept][~repeated], {"pool": len(pool)} | {k: int(v.sum()) for k, v in counts.items()}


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
    """Words, numbers and operators in lower case, with single spaces between."""
    text = _NUMBER.sub(lambda n: n[0].replace(",", ""), unicodedata.normalize("NFKC", text))
    return " ".join(re.findall(r"\d+\.\d+|\w+|[-+*/^=<>%]", text.casefold()))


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
