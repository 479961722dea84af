"""The local embedder beside sentence-transformers: `python benchmarks/embedding.py`.

Both are timed with an empty vector cache, after their imports and a first sentence.
"""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import GSM8K, main, measure, sentences, start_clock

from brittlemap.embedding.local import LocalEmbedder
from brittlemap.embedding.vectors import embed

PEER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def ours(texts: list[str], one_at_a_time: bool = False) -> np.ndarray:
    with tempfile.TemporaryDirectory() as home:
        os.environ["BRITTLEMAP_HOME"] = home
        embedder = LocalEmbedder()
        embedder(["Load the model."])
        start_clock()
        if one_at_a_time:
            return np.concatenate([embed([text], embedder) for text in texts])
        return embed(texts, embedder)


def peer(texts: list[str]) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(PEER_MODEL, device="cpu")
    model.encode(["Load the model."])
    start_clock()
    return model.encode(texts, normalize_embeddings=True)


def embedding(run: Path = GSM8K) -> dict[str, Any]:
    texts = sentences(run)
    mine, theirs = measure(ours, texts), measure(peer, texts)
    alone = measure(ours, texts[::25], True)
    cosines = (mine.result * theirs.result).sum(axis=1)
    return {
        "sentences": len(texts),
        "seconds": mine.seconds,
        "peak_gb": mine.peak_gb,
        "peer_seconds": theirs.seconds,
        "peer_peak_gb": theirs.peak_gb,
        "times_faster": theirs.seconds / mine.seconds,
        "mean_cosine": float(cosines.mean()),
        "least_cosine": float(cosines.min()),
        "independent_of_batch": np.array_equal(alone.result, mine.result[::25]),
    }


if __name__ == "__main__":
    main(embedding)
