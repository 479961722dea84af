"""Where each sentence sits on the map. UMAP is for the picture only: no result depends on it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from brittlemap.clusters.neighbours import nearest, neighbours
from brittlemap.core import files
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say

NEIGHBOURS = 15  # UMAP's default.
MOST_MAPPED = 10_000
JITTER = 0.03  # Of a placed sentence, on a map that is about 10 wide.


def layout(
    points: np.ndarray, places: np.ndarray, problem_ids: Sequence[str], seed: int
) -> tuple[np.ndarray, str]:
    """Two coordinates for each sentence, and a note for the outputs that is empty for plain UMAP.

    `places` holds each sentence's row among the distinct `points`, so copies share a spot.
    """
    if not len(points):
        return np.empty((0, 2), dtype=np.float32), ""
    if len(points) <= NEIGHBOURS:
        note = "There are too few sentences for UMAP, so the map shows two principal components."
        return _principal_components(points, seed)[places], note
    if len(points) <= MOST_MAPPED:
        return _umap(points, seed)[places], ""

    random = np.random.default_rng(seed)
    sample = _sample(places, problem_ids, MOST_MAPPED, random)
    mapped = _umap(points[sample], seed)
    others = np.setdiff1d(np.arange(len(points)), sample)
    spots = np.empty((len(points), 2), dtype=mapped.dtype)
    spots[sample], spots[others] = mapped, mapped[nearest(points[others], points[sample], 1)[:, 0]]
    spots[others] += random.normal(scale=JITTER, size=(len(others), 2))
    note = (
        f"UMAP mapped {MOST_MAPPED:,} of the {len(points):,} distinct sentences, sampled evenly "
        "by problem. Each of the others is drawn beside the mapped sentence most like it."
    )
    return spots[places], note


def _sample(
    places: np.ndarray, problem_ids: Sequence[str], size: int, random: np.random.Generator
) -> np.ndarray:
    """Points drawn from the problems in turn: one from each, then a second from each, and so on."""
    _, problems = np.unique(np.asarray(problem_ids, dtype=str), return_inverse=True)
    problem = np.zeros(places.max() + 1, dtype=np.intp)
    np.maximum.at(problem, places, problems)  # A sentence of several problems counts for one.
    lots = random.permutation(len(problem))
    order = np.lexsort((lots, problem))
    turn = np.arange(len(order)) - np.searchsorted(problem[order], problem[order])
    return np.sort(order[np.lexsort((lots[order], turn))[:size]])


def _principal_components(points: np.ndarray, seed: int) -> np.ndarray:
    """The first two, by subspace iteration, which is quick at any number of dimensions."""
    centred = points - points.mean(axis=0)
    basis = np.random.default_rng(seed).normal(size=(points.shape[1], 16)).astype(np.float32)
    for _ in range(4):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    directions, sizes, _ = np.linalg.svd(centred @ basis, full_matrices=False)
    scores = (directions * sizes)[:, :2]
    return np.pad(scores, ((0, 0), (0, 2 - scores.shape[1])))


def _umap(points: np.ndarray, seed: int) -> np.ndarray:
    near, squared = neighbours(points, NEIGHBOURS)
    start = _principal_components(points, seed)
    compiled = files.home() / "cache" / "numba"
    first_use = "" if compiled.is_dir() else " (the first run compiles it)"
    say(f"Mapping {len(points):,} sentences with UMAP{first_use}")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input.npz"), Path(folder, "output.npy")
        np.savez(source, start=start, near=near, distances=np.sqrt(squared), seed=seed % 2**32)
        # Run as a script, in an empty folder, it can import nothing from the user's own.
        worker = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("umap_worker.py"), source, target],
            cwd=folder,
            env=os.environ | {"NUMBA_CACHE_DIR": str(compiled)},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if worker.returncode:
            cause = worker.stderr.strip().rpartition("\n")[2] or f"exit code {worker.returncode}"
            raise BrittlemapError(
                f"UMAP failed ({cause}). Check that umap-learn 0.6 or later is installed, "
                f"delete {compiled} and run again."
            )
        return np.load(target)
