"""Which kinds of problem fail more often than their length explains.

A regression on every word at once spreads one rare weakness over thousands of coefficients, and
shrinks it away. Here the model is taken to have a few weak kinds, each of which fails some share of
the problems that would otherwise be solved. Every candidate is weighed by its posterior chance of
being such a kind, and then the next is sought in what is left: a sum of single effects.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from brittlemap.core.matrices import incidence
from brittlemap.modes.wording import stem
from brittlemap.repair.copies import plain

KINDS = 10  # that are sought. Before the evidence, the odds of an nth are 1 to n.
LOSSES = np.linspace(0.2, 0.95, 6)  # the shares of its problems that a weak kind may lose
LEAST_LOSS = 0.05  # that counts. Chance alone gives most problems a little.
FEWEST = 5  # evaluated problems in a candidate
TOPICS, TOPIC_WORDS = 60, (3, 6, 12)  # dimensions of the words' company, and sizes of a topic
RAREST, COMMONEST = 0.0015, 0.15  # the shares of the questions that a word of a topic is in
SAMPLE = 20_000  # questions, from which the words' company is learnt


def losses(
    questions: pd.Series, modes: sparse.sparray, failed: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """For each new problem, the chance that its kind makes it fail when it would not otherwise.

    The rows of `questions` and `modes` are the evaluated problems, and then the new ones. `failed`
    is each evaluated problem's share of failures, and `expected` what its length predicts.
    """
    known = len(failed)
    words = _words(questions, known)
    cues = sparse.hstack([modes, words], format="csr", dtype=np.float32)
    singles = sparse.eye_array(cues.shape[1], format="csc")
    topics = singles[:, modes.shape[1] :] @ _topics(words, known)
    candidates = sparse.hstack([singles, topics], format="csc")  # each holds any of its cues
    family = np.repeat([0, 1, 2], [modes.shape[1], words.shape[1], topics.shape[1]])
    inside = sparse.csc_array(cues[:known] @ candidates > 0)
    size = inside.sum(axis=0)
    open_ = np.flatnonzero((size >= FEWEST) & (size <= known / 2))
    if not len(open_):
        return np.zeros(len(questions) - known)
    candidates, inside, family = candidates[:, open_], inside[:, open_], family[open_]
    prior = 1 / (np.bincount(family)[family] * len(set(family)))
    spared = np.ones(len(questions))
    for nth in range(1, KINDS + 1):
        loss = _loss(inside, prior / nth, failed, 1 - (1 - expected) * spared[:known])
        likely = np.flatnonzero(loss > 1e-4)
        spared *= 1 - (cues @ candidates[:, likely] > 0) @ loss[likely]
    lost = 1 - spared[known:]
    return lost * (lost >= LEAST_LOSS)


def _loss(
    inside: sparse.csc_array, prior: np.ndarray, failed: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """Each candidate's posterior mean loss, if one of them at most is weak."""
    gains = failed[:, None] * np.log1p(np.outer(1 / expected - 1, LOSSES))
    gains += np.outer(1 - failed, np.log1p(-LOSSES))
    odds = inside.T @ gains + np.log(prior / len(LOSSES))[:, None]
    return np.exp(odds - np.logaddexp(logsumexp(odds), 0)) @ LOSSES


def _words(questions: pd.Series, known: int) -> sparse.csr_array:
    """Questions by the stems that recur. The first column, of no word, is true for all."""
    counter = CountVectorizer(
        analyzer=lambda text: ["", *(stem(w) for w in plain(text).split() if not w[0].isdigit())],
        binary=True,
        min_df=2,
    )
    words = sparse.csr_array(counter.fit_transform(questions))
    recurs = (words.mean(axis=0) >= RAREST) | (words[:known].sum(axis=0) >= FEWEST)
    return words[:, np.flatnonzero(recurs)]


def _topics(words: sparse.csr_array, known: int) -> sparse.csr_array:
    """Words by topics: an evaluated word, and those that keep most nearly its company.

    The pool's questions help to tell that "Monday" goes with "Tuesday". No outcome has a part.
    """
    seen = words[:known].sum(axis=0)
    apt = np.flatnonzero((seen > 0) & (seen < COMMONEST * known))
    seeds = np.flatnonzero(seen[apt] >= 3)
    if not len(seeds):
        return incidence([], [], (words.shape[1], 0))
    sample = TfidfTransformer().fit_transform(words[:: words.shape[0] // SAMPLE + 1])
    company = normalize(randomized_svd(sample, TOPICS, random_state=0)[2].T[apt])
    nearest = apt[np.argsort(-company[seeds] @ company.T, axis=1, kind="stable")]
    shape = (words.shape[1], len(seeds))
    members = (nearest[:, :size] for size in TOPIC_WORDS)
    topics = [incidence(m.ravel(), np.indices(m.shape)[0].ravel(), shape) for m in members]
    return sparse.hstack(topics)
