"""The paper's clusters of a study's sentences, with their labels and their places on the map."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from brittlemap.clusters.clusters import cluster_study
from brittlemap.clusters.layout import layout
from brittlemap.core.endpoint import Served
from brittlemap.modes.names.clusters import label_clusters
from brittlemap.modes.names.contrast import Labeller, as_labeller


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
    cluster. The clusters' `attrs` say whether either had to be approximated."""
    problems = sentences["problem_id"]
    sizes = {"min_cluster_size": min_cluster_size, "min_samples": min_samples}
    # UMAP uses one core, and so does naming. Both sides limit BLAS, and neither may lift that.
    with threadpool_limits(1), ThreadPoolExecutor(1) as beside:
        mapped = beside.submit(layout, vectors, problems, seed=seed)
        ids, note = cluster_study(vectors, problems, **sizes, exact_limit=exact_limit, seed=seed)
        labels = label_clusters(sentences["text"].tolist(), ids, as_labeller(labeller), seed)
    places, mapping = mapped.result()
    spans = problems[ids >= 0].groupby(ids[ids >= 0]).nunique()
    clusters = spans.rename_axis("cluster_id").reset_index(name="problems")
    clusters["label"] = pd.Series(labels, dtype=str)
    clusters.attrs = {"clustering": note, "map": mapping}
    return sentences.assign(cluster_id=ids, x=places[:, 0], y=places[:, 1]), clusters
