"""What earlier releases stored, as this one reads it. Opening a folder never changes it."""

import json
from pathlib import Path
from typing import Any


def owners(folder: Path) -> dict[str, dict[str, str]]:
    """Who wrote what in a folder of format 1 or 2, whose manifest was its only record."""
    from brittlemap.core.files import sha256

    manifest = _ours(folder / "manifest.json")
    if "format_version" not in manifest:
        return {}
    files = {name: sha256(folder / name) for name in ("manifest.json",)}
    for stage in manifest.get("stages", {}).values():
        files |= stage["files"]
    return {manifest.get("kind", "run"): files}


def _ours(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}
