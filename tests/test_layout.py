import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from brittlemap.clusters.layout import layout


def topics(size):
    random = np.random.default_rng(0)
    topic = np.arange(size) % 4
    vectors = np.eye(32)[topic] + random.normal(scale=0.05, size=(size, 32))
    return vectors, topic, [f"p{row // 6}" for row in range(size)]


def share_beside_own_topic(spots, topic):
    return np.mean(topic[np.argsort(cdist(spots, spots))[:, 1:4]] == topic[:, None])


@pytest.mark.parametrize("size", [0, 1, 2, 3, 15])
def test_few_sentences_get_principal_components(size):
    vectors, _, problems = topics(size)
    spots, note = layout(vectors, problems, seed=0)
    assert spots.shape == (size, 2) and np.isfinite(spots).all()
    assert ("principal components" in note) == (size > 0)
    if size in (2, 3):  # They lie in a plane, so nothing is lost.
        np.testing.assert_allclose(cdist(spots, spots), cdist(vectors, vectors), atol=1e-5)


def test_the_smallest_umap_keeps_topics_and_copies_together():
    vectors, topic, problems = topics(16)
    already_imported = "umap" in sys.modules
    spots, note = layout(np.concatenate([vectors, vectors[:1]]), [*problems, "copy"], seed=0)
    assert note == "" and (spots[0] == spots[-1]).all()
    assert share_beside_own_topic(spots[:-1], topic) > 0.7
    assert ("umap" in sys.modules) == already_imported


def test_past_the_limit_the_rest_are_placed_whatever_the_order():
    vectors, topic, problems = topics(300)
    spots, note = layout(vectors, problems, seed=0, limit=100)
    assert "100 of the 300" in note
    assert share_beside_own_topic(spots, topic) > 0.98
    backwards, _ = layout(vectors[::-1], problems[::-1], seed=0, limit=100)
    assert (backwards[::-1] == spots).all()
