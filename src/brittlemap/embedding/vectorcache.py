"""Sentence vectors kept on disk, so that no text is embedded twice.

A cache is a folder of shards. A shard is an .npz file of text hashes and their vectors. It appears
whole or not at all and never changes, so runs can share a cache without locks, and a killed run
loses only the shard that it was working on.
"""

import hashlib
import uuid
import zipfile
from collections.abc import Callable, Container, Sequence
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
    missing = dict(zip(hashes, texts, strict=True))
    found: dict[bytes, np.ndarray] = {}
    for shard in sorted(folder.glob("*.npz")):
        for text_hash, vector in _read(shard, missing) if missing else []:
            found[text_hash] = vector
            del missing[text_hash]
    # Texts of like length go together, which fills the model's batches.
    todo = sorted(missing, key=lambda text_hash: len(missing[text_hash]))
    with progress("Embedding", len(todo), "sentence") as bar:
        for start in range(0, len(todo), SHARD_ROWS):
            some = todo[start : start + SHARD_ROWS]
            block = np.asarray(compute([missing[text_hash] for text_hash in some]), np.float32)
            _save(folder, some, block)
            found.update(zip(some, block, strict=True))
            bar.update(len(some))
    return np.array([found[one] for one in hashes]) if hashes else np.empty((0, 0), np.float32)


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()[:HASH_BYTES]


def _read(shard: Path, wanted: Container[bytes]) -> list[tuple[bytes, np.ndarray]]:
    """Those of the wanted hashes that a shard holds, each with its vector."""
    try:
        with shard.open("rb") as stream, np.lib.npyio.NpzFile(stream) as stored:
            places = {one: at for at, one in enumerate(stored["hashes"].tolist()) if one in wanted}
            if not places:
                return []
            return list(zip(places, stored["vectors"][list(places.values())], strict=True))
    except (FileNotFoundError, PermissionError):  # another run's to mend, or another user's
        return []
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        warn(f"{shard} is damaged, so its sentences will be embedded again.")
        with suppress(OSError):
            shard.unlink()
        return []


def _save(folder: Path, hashes: list[bytes], vectors: np.ndarray) -> None:
    try:
        with files.atomic(folder / f"{uuid.uuid4().hex}.npz") as path, path.open("wb") as stream:
            np.savez(stream, hashes=np.array(hashes, dtype=f"V{HASH_BYTES}"), vectors=vectors)
    except OSError as error:
        raise BrittlemapError(
            f"Cannot save sentence vectors in {folder}: {error.strerror}. "
            "Free some space, or set BRITTLEMAP_HOME to a folder that you can write to."
        ) from error
