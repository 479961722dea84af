import os
from pathlib import Path

import hdbscan
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import brittlemap as bm
from brittlemap import BrittlemapError, cluster
from brittlemap.clusters import neighbours, spanning

ROOT = Path(__file__).parents[1]
seeds = st.integers(0, 10**6)


@pytest.fixture(autouse=True, scope="module")
def small_tiles():
    """Make small inputs take the paths of large ones: many tiles, and lists that run out."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "TILE", 64)
        patch.setattr(spanning, "TILE", 64)
        patch.setattr(spanning, "SPARE_NEIGHBOURS", 2)
        yield


def blobs(seed, size=200, centres=8, spread=0.3, copies=30):
    random = np.random.default_rng(seed)
    middles = random.normal(size=(centres, 24))[random.integers(centres, size=size)]
    rows = middles + random.normal(size=(size, 24)) * random.uniform(0.2, 1, (size, 1)) * spread
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    return np.concatenate([rows, rows[random.integers(size // 10, size=copies)]])


def lattice(seed):
    """Points of a small grid: many copies, and most distances tied."""
    random = np.random.default_rng(seed)
    return random.integers(4, size=(random.integers(12, 200), 4)).astype(np.float32)


def library(vectors, min_cluster_size, min_samples):
    model = hdbscan.HDBSCAN(min_cluster_size, min_samples, metric="precomputed")
    return model.fit(cdist(vectors, vectors))


@given(seeds, st.integers(1, 40))
def test_neighbours_are_the_nearest_with_self_first(seed, k):
    points = blobs(seed, copies=0)
    near, squared = neighbours.neighbours(points, k)
    truth = cdist(points, points, "sqeuclidean")
    assert (near[:, 0] == np.arange(len(points))).all()
    np.testing.assert_allclose(squared, np.sort(truth)[:, :k], atol=2e-6)
    np.testing.assert_allclose(squared, np.take_along_axis(truth, near, 1), atol=2e-6)


@pytest.mark.parametrize("make", [blobs, lattice])
@given(seed=seeds, min_samples=st.integers(1, 8))
def test_tree_has_the_librarys_hierarchy_with_copies_and_ties(make, seed, min_samples):
    vectors = make(seed)
    points, copies = np.unique(vectors, axis=0, return_counts=True)
    tree = spanning.exact_tree(points, copies, min_samples)
    heights = np.sort(np.concatenate([tree.weights, np.repeat(tree.core, copies - 1)]))
    expected = library(vectors, 5, min_samples).single_linkage_tree_.to_numpy()[:, 2]
    np.testing.assert_allclose(heights, expected, atol=2e-5)


@given(seeds, st.integers(2, 8))
def test_of_edges_that_tie_the_tree_takes_the_shorter(seed, min_samples):
    points = blobs(seed, size=80, spread=1.0, copies=0)
    lengths = cdist(points, points)
    core = np.sort(lengths)[:, min_samples]
    weights = np.maximum(lengths, np.maximum.outer(core, core))
    turns = np.argsort(np.lexsort((lengths.ravel(), weights.ravel()))).reshape(weights.shape) + 1.0
    expected = np.column_stack(minimum_spanning_tree(np.triu(turns, 1)).nonzero())
    tree = spanning.exact_tree(points, np.ones(len(points), dtype=int), min_samples)
    assert sorted(tree.edges.tolist()) == sorted(expected.tolist())


@given(seeds, st.integers(3, 12), st.sampled_from([0.3, 1.0, 2.0]))
def test_labels_are_the_librarys_where_no_tie_decides_them(seed, min_cluster_size, spread):
    vectors = blobs(seed, spread=spread)  # With min_samples=1, core distances make no ties.
    ours, theirs = cluster(vectors, min_cluster_size, 1), library(vectors, min_cluster_size, 1)
    assert adjusted_rand_score(ours, theirs.labels_) == 1
    assert ((ours == -1) == (theirs.labels_ == -1)).all()


@pytest.mark.parametrize("min_samples", [2, 5])
def test_labels_match_the_librarys_default_call(min_samples):
    vectors = blobs(1, size=600, centres=20, spread=0.6, copies=20)
    theirs = hdbscan.HDBSCAN(5, min_samples).fit_predict(vectors)
    assert theirs.max() >= 15
    assert adjusted_rand_score(cluster(vectors, 5, min_samples), theirs) >= 0.99


@pytest.mark.parametrize("make", [blobs, lattice])
@given(seed=seeds, min_samples=st.integers(1, 6))
def test_copies_share_a_label_and_order_changes_nothing(make, seed, min_samples):
    vectors = make(seed)
    labels = cluster(vectors, 5, min_samples)
    order = np.random.default_rng(seed).permutation(len(vectors))
    assert (cluster(vectors[order], 5, min_samples) == labels[order]).all()
    _, first, inverse = np.unique(vectors, axis=0, return_index=True, return_inverse=True)
    assert (labels == labels[first][inverse]).all()
    sizes = np.bincount(labels[labels >= 0])
    assert (sizes >= 5).all() and (np.diff(sizes) <= 0).all()


def test_each_copy_counts_towards_a_cluster():
    labels = cluster(np.repeat(np.eye(3), [8, 6, 1], axis=0))
    assert labels[:14].tolist() == [0] * 8 + [1] * 6


@pytest.mark.parametrize(
    "vectors", [np.empty((0, 0)), np.eye(1), np.eye(3), np.eye(40), np.ones((30, 4))]
)
def test_tiny_or_shapeless_input_is_all_noise(vectors):
    assert cluster(vectors).tolist() == [-1] * len(vectors)


def test_warns_only_when_one_cluster_swallows_most_sentences(capsys):
    cluster(blobs(0))
    assert "one cluster" not in capsys.readouterr().err
    cluster(np.repeat(np.eye(2), [90, 10], axis=0))
    assert "one cluster holds 90%" in capsys.readouterr().err


def test_bad_input_is_named():
    with pytest.raises(BrittlemapError, match="min_cluster_size"):
        cluster(blobs(0), min_cluster_size=1)
    with pytest.raises(BrittlemapError, match="finite"):
        cluster(np.full((20, 3), np.nan))


@pytest.fixture
def find(monkeypatch):
    """`bm.find_clusters`, without the seconds that UMAP's process takes."""
    monkeypatch.setattr("brittlemap.clusters.layout._umap", lambda points, seed: points[:, :2])
    return bm.find_clusters


def sentences_of(vectors):
    _, kinds = np.unique(vectors, axis=0, return_inverse=True)
    words = ["apples", "buses", "coins", "dogs", "eggs"]
    texts = [f"There are {kind * 7919 % 10007} {words[kind % 5]}." for kind in kinds]
    return pd.DataFrame({"text": texts, "problem_id": (kinds // 4).astype(str)})


def with_noise(vectors, size, seed):
    return vectors + np.random.default_rng(seed).uniform(-size, size, vectors.shape)


@pytest.mark.parametrize("min_samples", [1, 2, 5])
def test_noise_in_the_last_digits_changes_no_id(min_samples):
    vectors = blobs(3, size=300, centres=40, spread=1.0)
    labels = cluster(vectors, 5, min_samples)
    sizes = np.bincount(labels[labels >= 0])
    assert len(set(sizes)) < len(sizes) / 2
    for seed, size in enumerate([1e-7, 1e-6, 1e-5, 1e-5]):
        assert (cluster(with_noise(vectors, size, seed), 5, min_samples) == labels).all()


def test_noise_and_order_change_nothing_in_table_2(find):
    traces = bm.load_traces(ROOT / "data/repair/diagnosis.jsonl").head(120)
    sentences = bm.sentences(traces)
    try:
        vectors = bm.embed(sentences["text"])
    except BrittlemapError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs the embedding model: {error}")

    def table2(sentences, vectors):
        placed, clusters = find(sentences, vectors)
        return bm.tables.table2(bm.judge_clusters(traces, placed).merge(clusters), traces).data

    expected = table2(sentences, vectors)
    assert len(expected) == 8
    for seed, size in enumerate([1e-7, 1e-6, 1e-5, 1e-5]):
        order = np.random.default_rng(seed).permutation(len(sentences))
        found = table2(sentences.iloc[order], with_noise(vectors, size, seed)[order])
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_change_in_one_cluster_renumbers_and_renames_no_other(find):
    vectors = with_noise(np.repeat(np.eye(30)[:4], [9, 8, 7, 6], axis=0), 1e-2, 0)
    sentences = sentences_of(vectors)
    placed, before = find(sentences, vectors)
    assert before["cluster_id"].tolist() == placed["cluster_id"].unique().tolist()  # largest first
    vectors[:9] = -3 * np.eye(30)[10:19]
    _, after = find(sentences, vectors)
    assert after.to_dict("records") == before[1:].to_dict("records")


@pytest.mark.parametrize("size", [0, 3])
def test_a_study_too_small_for_clusters_has_none(find, size):
    placed, clusters = find(sentences_of(np.eye(3))[:size], np.eye(3)[:size])
    assert placed["cluster_id"].tolist() == [-1] * size
    assert clusters.empty and list(clusters) == ["cluster_id", "problems", "label"]


def test_vectors_that_do_not_match_the_sentences_are_refused():
    with pytest.raises(BrittlemapError, match="3 rows and 2 vectors"):
        bm.find_clusters(sentences_of(np.eye(3)), np.eye(2))


@pytest.mark.parametrize("spread", [0.05, 0.6])
def test_a_large_study_is_approximated_and_says_so(find, monkeypatch, spread):
    monkeypatch.setattr(spanning, "CELL_POINTS", 20)
    vectors = blobs(2, size=1200, centres=12, spread=spread)
    sentences = sentences_of(vectors)
    exact, clusters = find(sentences, vectors, min_cluster_size=10)
    assert clusters.attrs["clustering"] == ""
    assert adjusted_rand_score(exact["cluster_id"], cluster(vectors, 10, 2)) == 1
    rough, clusters = find(sentences, vectors, min_cluster_size=10, exact_limit=500)
    assert "500" in clusters.attrs["clustering"]
    assert adjusted_rand_score(exact["cluster_id"], rough["cluster_id"]) > 0.95
    backwards, _ = find(sentences[::-1], vectors[::-1], min_cluster_size=10, exact_limit=500)
    pd.testing.assert_frame_equal(backwards[::-1], rough)
