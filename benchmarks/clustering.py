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
from harness import RUNS, main, measure, sentences, start_clock
from sklearn.metrics import adjusted_rand_score

from brittlemap.clusters.clusters import cluster, cluster_study
from brittlemap.clusters.layout import layout
from brittlemap.clusters.neighbours import distinct_rows, neighbours
from brittlemap.embedding.local import LocalEmbedder
from brittlemap.embedding.vectors import embed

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


def approximately(path: Path, problem_ids: list[str]) -> np.ndarray:
    vectors = np.load(path)
    start_clock()
    settings = {"min_cluster_size": MIN_CLUSTER_SIZE, "min_samples": MIN_SAMPLES, "seed": 0}
    return cluster_study(vectors, problem_ids, exact_limit=0, **settings)[0]


def mapped(path: Path, problem_ids: list[str], options: dict[str, int]) -> np.ndarray:
    vectors = np.load(path)
    start_clock()
    return layout(vectors, problem_ids, seed=0, **options)[0]


@contextmanager
def saved(vectors: np.ndarray) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "vectors.npy"), vectors)
        yield path


def study_vectors(run: Path) -> np.ndarray:
    return embed(sentences(run), LocalEmbedder())


def problem_ids(run: Path) -> list[str]:
    table = pd.read_parquet(run / "sentences.parquet")
    if "problem_id" not in table:
        table = table.merge(pd.read_parquet(run / "traces.parquet"), "left", ["model", "trace_id"])
    return table["problem_id"].tolist()


def rotated_up(vectors: np.ndarray) -> np.ndarray:
    """The same geometry in the paper's dimensions, with a little noise in every one of them."""
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(PAPER_DIMENSIONS, vectors.shape[1]))).Q
    wide = vectors @ rotation.T
    wide += random.normal(scale=NOISE_LENGTH / PAPER_DIMENSIONS**0.5, size=wide.shape)
    return (wide / np.linalg.norm(wide, axis=1, keepdims=True)).astype(np.float32)


def paper_size(run: Path = RUNS / "gsm8k") -> dict[str, Any]:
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


def models_size(run: Path = RUNS / "models") -> dict[str, Any]:
    """Exact clustering beside one pass of dot products, and the approximate one beside it."""
    vectors = study_vectors(run)
    with saved(vectors) as path:
        exact, floor = measure(ours, path, MIN_SAMPLES), measure(all_dot_products, path)
        rough = measure(approximately, path, problem_ids(run))
    return {
        "shape": list(vectors.shape),
        "seconds": exact.seconds,
        "cpu_seconds": exact.cpu_seconds,
        "peak_gb": exact.peak_gb,
        "pass_seconds": floor.seconds,
        "pass_cpu_seconds": floor.cpu_seconds,
        "pass_peak_gb": floor.peak_gb,
        "times_the_pass": exact.seconds / floor.seconds,
        "clusters": int(exact.result.max()) + 1,
        "approximate_seconds": rough.seconds,
        "approximate_clusters": int(rough.result.max()) + 1,
        "approximate_ari": adjusted_rand_score(exact.result, rough.result),
    }


def sampled_map(run: Path = RUNS / "models") -> dict[str, Any]:
    """The default map beside a UMAP of every sentence, by the true neighbours that each keeps."""
    from scipy.spatial import KDTree

    vectors, problems = study_vectors(run), problem_ids(run)
    points, places = distinct_rows(vectors)
    truth = neighbours(points, 15)[0][:, 1:]
    figures: dict[str, Any] = {"distinct_sentences": len(points)}
    with saved(vectors) as path:
        for name, options in {"whole": {"limit": len(points)}, "sampled": {}}.items():
            drawn = measure(mapped, path, problems, options)
            spots = drawn.result[np.unique(places, return_index=True)[1]]
            around = KDTree(spots).query(spots, 100)[1]
            kept = (truth[:, :, None] == around[:, None, :]).any(axis=2)
            figures[f"{name}_seconds"] = drawn.seconds
            figures[f"{name}_neighbours_within_nearest_100"] = float(kept.mean())
    return figures


if __name__ == "__main__":
    main(paper_size, models_size, sampled_map)
