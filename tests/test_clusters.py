import hdbscan
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from brittlemap.clusters import neighbours, spanning
from brittlemap.clusters.clusters import cluster, cluster_study
from brittlemap.core.errors import BrittlemapError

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
    points, places = neighbours.distinct_rows(vectors)
    copies = np.bincount(places)
    tree = spanning.exact_tree(points, copies, min_samples)
    heights = np.sort(np.concatenate([tree.weights, np.repeat(tree.core, copies - 1)]))
    expected = library(vectors, 5, min_samples).single_linkage_tree_.to_numpy()[:, 2]
    np.testing.assert_allclose(heights, expected, atol=2e-5)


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


@pytest.mark.parametrize("spread", [0.05, 0.6])
def test_a_large_study_is_approximated_and_says_so(monkeypatch, spread):
    monkeypatch.setattr(spanning, "CELL_POINTS", 20)
    vectors = blobs(2, size=1200, centres=12, spread=spread)
    problems = [str(row // 4) for row in range(len(vectors))]
    settings = {"min_cluster_size": 10, "min_samples": 2, "seed": 0}
    exact, note = cluster_study(vectors, problems, **settings)
    assert note == "" and (exact == cluster(vectors, 10, 2)).all()
    rough, note = cluster_study(vectors, problems, exact_limit=500, **settings)
    assert "approximate" in note and "500" in note
    assert adjusted_rand_score(exact, rough) > 0.95
    backwards, _ = cluster_study(vectors[::-1], problems[::-1], exact_limit=500, **settings)
    assert (backwards[::-1] == rough).all()
