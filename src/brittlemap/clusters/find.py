"""The paper's clusters of a study's sentences, with their labels and their places on the map."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from brittlemap.clusters.clusters import NOISE, hdbscan_labels
from brittlemap.clusters.layout import layout
from brittlemap.clusters.neighbours import as_vectors, distinct_rows
from brittlemap.core.endpoint import Served
from brittlemap.core.errors import BrittlemapError
from brittlemap.modes.labels import Labeller, as_labeller, label_clusters

APPROXIMATE = (
    "The clusters are approximate: the study has more than {limit:,} distinct sentences, so each "
    "of the {sentences:,} sentences of its {problems:,} problems was compared only with those in "
    "the same regions of the embedding space."
)


def find_clusters(
    sentences: pd.DataFrame,
    vectors: np.ndarray,
    *,
    labeller: Served | Labeller | None = None,
    min_cluster_size: int = 5,
    min_samples: int = 2,
    exact_limit: int = 150_000,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sentences with a `cluster_id` and a place on the UMAP map, and a labelled row for each
    cluster, largest first. The clusters' `attrs` say whether either had to be approximated.

    With the sentences sorted by their text, a cluster's id is the number of its first sentence.
    So ids have gaps, and a change in one cluster renumbers no other.
    """
    vectors = as_vectors(vectors)
    if not {"text", "problem_id"} <= set(sentences) or len(sentences) != len(vectors):
        raise BrittlemapError(
            "find_clusters takes the table that bm.sentences returns, and a vector for each of "
            f"its rows. It was given {len(sentences):,} rows and {len(vectors):,} vectors."
        )
    texts, problems = sentences["text"].tolist(), sentences["problem_id"]
    # The texts settle every tie, since unlike the vectors they are the same on any machine.
    order = np.array(sorted(range(len(texts)), key=texts.__getitem__), dtype=np.intp)
    points, places = distinct_rows(vectors, order)
    exact = len(points) <= exact_limit

    # UMAP uses one core, and so does naming. Both sides limit BLAS, and neither may lift that.
    with threadpool_limits(1), ThreadPoolExecutor(1) as beside:
        mapped = beside.submit(layout, points, places, problems, seed)
        groups = hdbscan_labels(
            points, np.bincount(places), min_cluster_size, min_samples, exact=exact, seed=seed
        )[places]
        labels = label_clusters(texts, groups, as_labeller(labeller), seed)
    spots, map_note = mapped.result()

    members = pd.DataFrame({"number": np.argsort(order), "problem": problems.to_numpy()})
    by_group = members[groups != NOISE].groupby(groups[groups != NOISE])
    ids = by_group["number"].min().to_numpy()
    spans = by_group["problem"].nunique().to_numpy()
    clusters = pd.DataFrame({"cluster_id": ids, "problems": spans, "label": pd.array(labels, str)})
    clusters = clusters.iloc[np.lexsort((ids, -by_group.size()))].reset_index(drop=True)
    note = APPROXIMATE.format(limit=exact_limit, sentences=len(texts), problems=problems.nunique())
    clusters.attrs = {"clustering": "" if exact else note, "map": map_note}
    found = {"cluster_id": np.append(ids, NOISE)[groups], "x": spots[:, 0], "y": spots[:, 1]}
    return sentences.assign(**found), clusters
