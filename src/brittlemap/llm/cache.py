"""Paid replies, a file each, on disk as soon as they arrive. Runs can share the folder."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import atomic, home

FORMAT_VERSION = 1
Entry = dict[str, Any]


def key(*parts: object) -> str:
    """The name of a reply, from whatever changes it."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def rejections() -> Path:
    """Where the prompts that a server would not take are noted, apart, so that they can go."""
    return home() / "cache" / "rejected"


def _path(name: str, rejected: bool = False) -> Path:
    return (rejections() if rejected else home() / "cache" / "replies") / name[:2] / f"{name}.json"


def load(name: str) -> Entry | None:
    """None when there is no such reply. A damaged file counts as none, and is replaced."""
    reply = _read(_path(name))
    # Older caches hold a request that failed with status 200 as a reply that says nothing.
    if reply is None or reply.get("content") == reply.get("finish_reason") == "":
        return _read(_path(name, rejected=True))
    return reply


def _read(path: Path) -> Entry | None:
    try:
        stored = json.loads(path.read_bytes())
        version, reply = stored["format_version"], stored["reply"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    if version != FORMAT_VERSION:
        raise BrittlemapError(f"{path} is from a later release. Upgrade brittlemap.")
    return reply if isinstance(reply, dict) else None


def store(name: str, reply: Entry) -> None:
    path = _path(name, "rejected" in reply)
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
