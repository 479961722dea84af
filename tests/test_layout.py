import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import brittlemap as bm


def topics(size):
    random = np.random.default_rng(0)
    topic = np.arange(size) % 4
    vectors = np.eye(32)[topic] + random.normal(scale=0.05, size=(size, 32))
    rows = [(f"Sentence {row}.", f"p{row // 6}") for row in range(size)]
    sentences = pd.DataFrame(rows, columns=["text", "problem_id"])
    return vectors, topic, sentences


def layout(vectors, sentences):
    placed, clusters = bm.find_clusters(sentences, vectors)
    return placed[["x", "y"]].to_numpy(), clusters.attrs["map"]


def share_beside_own_topic(spots, topic):
    return np.mean(topic[np.argsort(cdist(spots, spots))[:, 1:4]] == topic[:, None])


@pytest.mark.parametrize("size", [0, 1, 2, 3, 15])
def test_few_sentences_get_principal_components(size):
    vectors, _, sentences = topics(size)
    spots, note = layout(vectors, sentences)
    assert spots.shape == (size, 2) and np.isfinite(spots).all()
    assert ("principal components" in note) == (size > 0)
    if size in (2, 3):  # They lie in a plane, so nothing is lost.
        np.testing.assert_allclose(cdist(spots, spots), cdist(vectors, vectors), atol=1e-5)


def test_the_smallest_umap_keeps_topics_and_copies_together(tmp_path, monkeypatch):
    (tmp_path / "umap.py").write_text("raise SystemExit('The working folder was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    vectors, topic, sentences = topics(16)
    already_imported = "umap" in sys.modules
    spots, note = layout(vectors[[*range(16), 0]], sentences.iloc[[*range(16), 0]])
    assert note == "" and (spots[0] == spots[-1]).all()
    assert share_beside_own_topic(spots[:-1], topic) > 0.7
    assert ("umap" in sys.modules) == already_imported


def test_past_the_limit_the_rest_are_placed_whatever_the_order(monkeypatch):
    monkeypatch.setattr("brittlemap.clusters.layout.MOST_MAPPED", 100)
    vectors, topic, sentences = topics(300)
    spots, note = layout(vectors, sentences)
    assert "100 of the 300" in note
    assert share_beside_own_topic(spots, topic) > 0.98
    backwards, _ = layout(vectors[::-1], sentences[::-1])
    assert (backwards[::-1] == spots).all()
