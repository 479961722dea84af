"""A model's replies, a file each, on disk as soon as they arrive. Runs can share the folder."""

import json
import os
from pathlib import Path
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import atomic, home, text_hash

FORMAT_VERSION = 1
Entry = dict[str, Any]


def key(*parts: object) -> str:
    """The name of a reply, from whatever changes it."""
    return text_hash(json.dumps(parts, sort_keys=True))


def _path(name: str, checkpoint: str) -> Path:
    name = key(name, checkpoint) if checkpoint else name
    return home() / "cache" / "replies" / name[:2] / f"{name}.json"


def load(name: str, checkpoint: str = "") -> Entry | None:
    """None when there is no such reply. A damaged file counts as none, and is replaced."""
    path = _path(name, checkpoint)
    try:
        stored = json.loads(path.read_bytes())
        version, reply = stored["format_version"], stored["reply"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    if version != FORMAT_VERSION:
        raise BrittlemapError(f"{path} is from a later release. Upgrade brittlemap.")
    # Older caches hold a request that failed with status 200 as a reply that says nothing.
    if not isinstance(reply, dict) or reply.get("content") == reply.get("finish_reason") == "":
        return None
    return reply


def store(name: str, reply: Entry, checkpoint: str = "") -> None:
    path = _path(name, checkpoint)
    with atomic(path) as scratch, scratch.open("w", encoding="ascii") as stream:
        stream.write(json.dumps({"format_version": FORMAT_VERSION, "reply": reply}))
        stream.flush()
        os.fsync(stream.fileno())


def check_writable() -> None:
    """Fail before anything is paid for that could not be kept."""
    try:
        store(key("writable"), {})
    except OSError as error:
        raise BrittlemapError(
            f"Replies cannot be cached ({error}). Set BRITTLEMAP_HOME to a writable folder."
        ) from error
