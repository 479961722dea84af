"""UMAP in a process of its own: `python -P umap_worker.py INPUT.npz OUTPUT.npy`.

Importing umap-learn compiles some fifty functions that a map never calls, which takes minutes on
first use. Here numba compiles a function only when it is called, and keeps the result on disk.
That changes numba for the whole process, which is why this one is kept apart from the user's.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

EPOCHS = 200


def on_first_call(decorator: Callable[..., Any], **fixed: bool) -> Callable[..., Any]:
    """The numba decorator without its type signatures, which are what make it compile at once."""

    def decorate(*arguments: Any, **options: Any) -> Any:
        return decorator(*filter(inspect.isfunction, arguments), **options | fixed)

    return decorate


def main(source: str, target: str) -> None:
    numba.njit = on_first_call(numba.njit, cache=True, parallel=False)
    numba.vectorize = on_first_call(numba.vectorize)
    from umap import UMAP

    with np.load(source) as given:
        start, near, distances = given["start"], given["near"], given["distances"]
        seed = int(given["seed"])
    model = UMAP(
        n_neighbors=near.shape[1],
        precomputed_knn=(near, distances),
        init=start,
        n_epochs=EPOCHS,
        random_state=seed,
        n_jobs=1,
        compatibility_layout=True,  # The classic optimiser, which compiles in a third of the time.
    )
    # Given the neighbours, UMAP reads only the number of rows from its data.
    np.save(target, model.fit_transform(start))


if __name__ == "__main__":
    main(*sys.argv[1:])
