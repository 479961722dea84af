"""HDBSCAN beside its peers, and what approximating costs: `python benchmarks/clustering.py`.

Every time leaves out imports and the loading of the vectors.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hdbscan
import numpy as np
import pandas as pd
import sklearn.cluster
from harness import GSM8K, MODELS, main, measure, sentences, start_clock
from sklearn.metrics import adjusted_rand_score

import brittlemap as bm
from brittlemap.clusters import layout
from brittlemap.clusters.clusters import cluster, hdbscan_labels
from brittlemap.clusters.neighbours import distinct_rows, neighbours

MIN_CLUSTER_SIZE, MIN_SAMPLES = 5, 2
DEFAULT_MIN_SAMPLES = 5  # What `hdbscan.HDBSCAN()` uses.
PAPER_DIMENSIONS = 3072
NOISE_LENGTH = 0.05
PEERS = ("hdbscan generic", "hdbscan on a float32 product", "scikit-learn brute")


def ours(path: Path, min_samples: int) -> np.ndarray:
    vectors = np.load(path)
    start_clock()
    return cluster(vectors, MIN_CLUSTER_SIZE, min_samples)


def peer(path: Path, name: str, min_samples: int) -> np.ndarray:
    vectors = np.load(path)
    start_clock()
    if name == "hdbscan default":
        model = hdbscan.HDBSCAN(MIN_CLUSTER_SIZE, min_samples)
    elif name == "hdbscan generic":
        model = hdbscan.HDBSCAN(MIN_CLUSTER_SIZE, min_samples, algorithm="generic")
        vectors = vectors.astype(np.float64)
    elif name == "hdbscan on a float32 product":
        model = hdbscan.HDBSCAN(MIN_CLUSTER_SIZE, min_samples, metric="precomputed")
        vectors = np.sqrt((2 - 2 * (vectors @ vectors.T)).clip(min=0), dtype=np.float64)
    else:  # scikit-learn counts a point among its own samples.
        model = sklearn.cluster.HDBSCAN(
            MIN_CLUSTER_SIZE, min_samples + 1, algorithm="brute", copy=False
        )
    return model.fit_predict(vectors)


def all_dot_products(path: Path) -> None:
    vectors = np.load(path)
    block = np.empty((1024, len(vectors)), dtype=np.float32)
    start_clock()
    for start in range(0, len(vectors), len(block)):
        rows = vectors[start : start + len(block)]
        np.matmul(rows, vectors.T, out=block[: len(rows)])


def approximately(path: Path) -> np.ndarray:
    vectors = np.load(path)
    start_clock()
    points, places = distinct_rows(vectors, np.arange(len(vectors)))
    copies = np.bincount(places)
    return hdbscan_labels(points, copies, MIN_CLUSTER_SIZE, MIN_SAMPLES, exact=False)[places]


def mapped(path: Path, problem_ids: list[str], limit: int) -> np.ndarray:
    vectors, layout.MOST_MAPPED = np.load(path), limit
    start_clock()
    return layout.layout(*distinct_rows(vectors, np.arange(len(vectors))), problem_ids, 0)[0]


@contextmanager
def saved(vectors: np.ndarray) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "vectors.npy"), vectors)
        yield path


def study_vectors(run: Path) -> np.ndarray:
    return bm.embed(sentences(run))


def problem_ids(run: Path) -> list[str]:
    return pd.read_parquet(run / "sentences.parquet")["problem_id"].tolist()


def rotated_up(vectors: np.ndarray) -> np.ndarray:
    """The same geometry in the paper's dimensions, with a little noise in every one of them."""
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(PAPER_DIMENSIONS, vectors.shape[1]))).Q
    wide = vectors @ rotation.T
    wide += random.normal(scale=NOISE_LENGTH / PAPER_DIMENSIONS**0.5, size=wide.shape)
    return (wide / np.linalg.norm(wide, axis=1, keepdims=True)).astype(np.float32)


def paper_size(run: Path = GSM8K) -> dict[str, Any]:
    """Speed and agreement at the default call's settings, then agreement at the studies' own.

    At the studies' settings the library's ties decide some labels, and it breaks them by the order
    of the rows. So its agreement with itself on shuffled rows is given too.
    """
    vectors = rotated_up(study_vectors(run))
    with saved(vectors) as path:
        mine = measure(ours, path, DEFAULT_MIN_SAMPLES)
        default = measure(peer, path, "hdbscan default", DEFAULT_MIN_SAMPLES)
        peers = {name: measure(peer, path, name, DEFAULT_MIN_SAMPLES) for name in PEERS}
        fine, fine_peer = ours(path, MIN_SAMPLES), peer(path, PEERS[0], MIN_SAMPLES)
        untied, untied_peer = ours(path, 1), peer(path, PEERS[0], 1)
    order = np.random.default_rng(0).permutation(len(vectors))
    with saved(vectors[order]) as path:
        shuffled_peer = peer(path, PEERS[0], MIN_SAMPLES)
    return {
        "shape": list(vectors.shape),
        "seconds": mine.seconds,
        "peak_gb": mine.peak_gb,
        "default_seconds": default.seconds,
        "default_peak_gb": default.peak_gb,
        "peer_seconds": {name: peers[name].seconds for name in PEERS},
        "peer_peak_gb": {name: peers[name].peak_gb for name in PEERS},
        "times_faster_than_default": default.seconds / mine.seconds,
        "times_faster_than_fastest": min(each.seconds for each in peers.values()) / mine.seconds,
        "ari_with_default": adjusted_rand_score(mine.result, default.result),
        "ari_at_min_samples_1": adjusted_rand_score(untied, untied_peer),
        "ari_at_study_settings": adjusted_rand_score(fine, fine_peer),
        "library_ari_with_itself_shuffled": adjusted_rand_score(fine_peer[order], shuffled_peer),
    }


def models_size(run: Path = MODELS) -> dict[str, Any]:
    """Exact clustering beside one pass of dot products, and the approximate one beside it."""
    vectors = study_vectors(run)
    with saved(vectors) as path:
        exact, floor = measure(ours, path, MIN_SAMPLES), measure(all_dot_products, path)
        rough = measure(approximately, path)
    return {
        "shape": list(vectors.shape),
        "seconds": exact.seconds,
        "peak_gb": exact.peak_gb,
        "pass_seconds": floor.seconds,
        "pass_peak_gb": floor.peak_gb,
        "times_the_pass": exact.seconds / floor.seconds,
        "clusters": int(exact.result.max()) + 1,
        "approximate_seconds": rough.seconds,
        "approximate_clusters": int(rough.result.max()) + 1,
        "approximate_ari": adjusted_rand_score(exact.result, rough.result),
    }


def sampled_map(run: Path = MODELS) -> dict[str, Any]:
    """The default map beside a UMAP of every sentence, by the true neighbours that each keeps."""
    from scipy.spatial import KDTree

    vectors, problems = study_vectors(run), problem_ids(run)
    points, places = distinct_rows(vectors, np.arange(len(vectors)))
    truth = neighbours(points, 15)[0][:, 1:]
    figures: dict[str, Any] = {"distinct_sentences": len(points)}
    with saved(vectors) as path:
        for name, limit in {"whole": len(points), "sampled": layout.MOST_MAPPED}.items():
            drawn = measure(mapped, path, problems, limit)
            spots = drawn.result[np.unique(places, return_index=True)[1]]
            around = KDTree(spots).query(spots, 100)[1]
            kept = (truth[:, :, None] == around[:, None, :]).any(axis=2)
            figures[f"{name}_seconds"] = drawn.seconds
            figures[f"{name}_neighbours_within_nearest_100"] = float(kept.mean())
    return figures


def noise(run: Path = GSM8K, draws: int = 20) -> dict[str, Any]:
    """What uniform noise on every coordinate changes, in each of some draws of each size."""
    traces, texts = (pd.read_parquet(run / f"{name}.parquet") for name in ("traces", "sentences"))
    vectors = study_vectors(run)
    layout._umap = lambda points, seed: points[:, :2]  # no table rests on the picture

    def results(vectors: np.ndarray) -> tuple[pd.Series, pd.DataFrame, pd.DataFrame]:
        placed, clusters = bm.find_clusters(texts, vectors)
        rates = bm.judge_clusters(traces, placed).merge(clusters)
        return placed["cluster_id"], rates, bm.tables.table2(rates, traces).data

    ids, rates, table = results(vectors)
    figures: dict[str, Any] = {"sentences": len(ids), "clusters": len(rates)}
    for size in (1e-7, 1e-6, 1e-5):
        changes = []
        for seed in range(draws):
            shift = np.random.default_rng(seed).uniform(-size, size, vectors.shape)
            new_ids, new_rates, new_table = results(vectors + shift)
            counts = [(len(each), each["starred"].sum()) for each in (rates, new_rates)]
            same_rows = np.array_equal(new_table, table)
            changes.append(((new_ids != ids).sum(), not same_rows, counts[0] != counts[1]))
        moved, rows, notes = np.transpose(changes)
        figures[f"{size:g}"] = {
            "draws_that_change_a_row_of_table2": int(rows.sum()),
            "draws_that_change_a_count_in_its_note": int(notes.sum()),
            "draws_that_move_a_sentence": int(np.count_nonzero(moved)),
            "most_sentences_moved": int(moved.max()),
        }
    return figures


if __name__ == "__main__":
    main(paper_size, models_size, sampled_map, noise)
