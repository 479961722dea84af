"""Sentence vectors kept on disk, so that no text is embedded twice.

A cache is a folder of shards. A shard is an .npz file of text hashes and their vectors. It appears
whole or not at all and never changes, so runs can share a cache without locks, and a killed run
loses only the shard that it was working on.
"""

import hashlib
import uuid
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from brittlemap.core import files
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import progress, warn

FORMAT = "v1"
SHARD_ROWS = 2048
HASH_BYTES = 16


def cached_vectors(
    texts: Sequence[str], compute: Callable[[Sequence[str]], np.ndarray], key: str
) -> np.ndarray:
    """A float32 row for each text, calling `compute` only on texts that the cache lacks.

    `key` must hold everything but the text that changes what `compute` returns.
    """
    folder = files.home() / "cache" / "vectors" / FORMAT / _hash(key).hex()
    hashes = [_hash(text) for text in texts]
    missing = {text_hash: row for row, text_hash in enumerate(hashes)}
    sources = np.array([missing[text_hash] for text_hash in hashes], dtype=np.intp)

    def blocks() -> Iterator[tuple[list[int], np.ndarray]]:
        for shard in sorted(folder.glob("*.npz")):
            if missing:
                yield from _take(shard, missing)
        # Texts of like length go together, which fills the model's batches.
        todo = sorted(missing.values(), key=lambda row: len(texts[row]))
        with progress("Embedding", len(todo), "sentence") as bar:
            for start in range(0, len(todo), SHARD_ROWS):
                rows = todo[start : start + SHARD_ROWS]
                block = np.asarray(compute([texts[row] for row in rows]), dtype=np.float32)
                _save(folder, [hashes[row] for row in rows], block)
                bar.update(len(rows))
                yield rows, block

    vectors = np.empty((0, 0), dtype=np.float32)
    for rows, block in blocks():
        if not len(vectors):
            vectors = np.empty((len(texts), block.shape[1]), dtype=np.float32)
        vectors[rows] = block
    copies = np.flatnonzero(sources != np.arange(len(texts)))
    vectors[copies] = vectors[sources[copies]]
    return vectors


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()[:HASH_BYTES]


def _take(shard: Path, missing: dict[bytes, int]) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield the rows that a shard can fill with their vectors, and strike them from `missing`."""
    try:
        with shard.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
            hashes = stored["hashes"].tolist()
            found = [place for place, text_hash in enumerate(hashes) if text_hash in missing]
            if not found:
                return
            block = stored["vectors"][found]
    except (FileNotFoundError, PermissionError):  # another run's to mend, or another user's
        return
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        warn(f"{shard} is damaged, so its sentences will be embedded again.")
        with suppress(OSError):
            shard.unlink()
        return
    yield [missing.pop(hashes[place]) for place in found], block


def _save(folder: Path, hashes: list[bytes], vectors: np.ndarray) -> None:
    try:
        with files.atomic(folder / f"{uuid.uuid4().hex}.npz") as path, path.open("wb") as stream:
            np.savez(stream, hashes=np.array(hashes, dtype=f"V{HASH_BYTES}"), vectors=vectors)
    except OSError as error:
        raise BrittlemapError(
            f"Cannot save sentence vectors in {folder}: {error.strerror}. "
            "Free some space, or set BRITTLEMAP_HOME to a folder that you can write to."
        ) from error
