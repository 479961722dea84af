"""Texts to unit vectors, by any embedder."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from brittlemap.core.endpoint import Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.embedding.local import DEFAULT_MODEL, LocalEmbedder

Embedder = Callable[[Sequence[str]], np.ndarray]

TEXTS_PER_CALL = 100_000


def embed(
    texts: Iterable[str], embedder: Served | Embedder | None = None, *, normalise: bool = True
) -> np.ndarray:
    """A vector for each text, of length 1 unless `normalise` is false. Vectors are cached.

    The embedder is the default local model, another's Hub name or folder, the settings of a
    served one, or a function from texts to vectors.
    """
    if isinstance(texts, str):
        raise BrittlemapError("embed takes a list of texts, not one text.")
    texts = list(texts)
    for other in (text for text in texts if not isinstance(text, str)):
        raise BrittlemapError(f"embed takes texts, but was given {other!r}.")
    embedder = as_embedder(embedder)
    if not normalise:
        return np.asarray(embedder(texts))
    distinct = sorted(set(texts))  # Sorted, so that no embedder can depend on the order of traces.
    place = {text: number for number, text in enumerate(distinct)}
    places = np.fromiter((place[text] for text in texts), dtype=np.intp, count=len(texts))
    vectors = np.empty((0, 0), dtype=np.float32)
    for start in range(0, len(distinct), TEXTS_PER_CALL):
        block = _unit_vectors(distinct[start : start + TEXTS_PER_CALL], embedder)
        if start == 0:
            vectors = np.empty((len(texts), block.shape[1]), dtype=np.float32)
        rows = np.flatnonzero((places >= start) & (places < start + len(block)))
        for part in np.array_split(rows, len(rows) // 4096 + 1):
            vectors[part] = block[places[part] - start]
    return vectors


def _unit_vectors(texts: Sequence[str], embedder: Embedder) -> np.ndarray:
    vectors = np.ascontiguousarray(embedder(texts), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise BrittlemapError(
            f"The embedder must return one vector a text, but for {len(texts)} texts "
            f"it returned an array of shape {vectors.shape}."
        )
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        text = texts[int(np.argmin(np.isfinite(lengths)))]
        raise BrittlemapError(f"The embedder returned NaN or infinity for {text[:80]!r}.")
    return vectors / np.where(lengths > 0, lengths, np.float32(1))


def as_embedder(embedder: Served | Embedder | None) -> Embedder:
    if embedder is None or isinstance(embedder, str):
        return LocalEmbedder(embedder or DEFAULT_MODEL)
    from brittlemap.llm.embedder import endpoint_embedder

    return embedder if callable(embedder) else endpoint_embedder(as_endpoint(embedder))
