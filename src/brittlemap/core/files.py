"""Where things are kept, and how to write a file so that it is never seen half-written."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries notebooks/ and data/ inside the package; a checkout has them at its top.
IN_CHECKOUT = not (PACKAGE / "bundled").is_dir()
ROOT = PACKAGE.parents[1] if IN_CHECKOUT else PACKAGE / "bundled"
SCRATCH = ".brittlemap-partial"


def home() -> Path:
    """The folder that holds downloads/ and cache/."""
    if chosen := os.environ.get("BRITTLEMAP_HOME"):
        return Path(chosen).expanduser().resolve()
    if IN_CHECKOUT:
        return ROOT / "data"
    from platformdirs import user_data_path

    # Not the user's cache folder, which cleaners empty: paid replies are kept here.
    return user_data_path("brittlemap")


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{SCRATCH}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
