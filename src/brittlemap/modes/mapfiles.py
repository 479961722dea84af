"""A map on disk: JSON, Parquet and arrays of numbers. Loading one runs no code."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core import files
from brittlemap.core.errors import BrittlemapError
from brittlemap.modes.notation import Notation
from brittlemap.modes.operations import Operations
from brittlemap.modes.problems import Problems
from brittlemap.modes.shares import Shares
from brittlemap.modes.tree import Acts
from brittlemap.modes.wording import Wording

FORMAT = 1  # Raise it with any change to how text is read, or a saved map would place it otherwise.
READERS = {
    "operation": Operations,
    "notation": Notation,
    "wording": Wording,
    "act": Acts,
    "share": Shares,
    "problem": Problems,
}
RULES, TABLE, ARRAYS = "map.json", "table.parquet", "arrays.npz"


def _plain(readers: dict[str, Any]) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """What goes into JSON, and the arrays."""
    rules: dict[str, dict[str, Any]] = {kind: {} for kind in readers}
    arrays = {}
    for kind, reader in readers.items():
        for name, value in vars(reader).items():
            if isinstance(value, np.ndarray):
                arrays[f"{kind}.{name}"] = value
            else:
                rules[kind][name] = value
    return rules, arrays


def digest(readers: dict[str, Any]) -> str:
    """The same for two maps that place every trace alike."""
    rules, arrays = _plain(readers)
    content = [
        json.dumps([FORMAT, rules]).encode(),
        *(array.tobytes() for array in arrays.values()),
    ]
    return hashlib.sha256(b"".join(content)).hexdigest()


def save(folder: Path, table: pd.DataFrame, readers: dict[str, Any]) -> None:
    rules, arrays = _plain(readers)
    with files.atomic(folder / TABLE) as scratch:
        table.to_parquet(scratch, index=False)
    with files.atomic(folder / ARRAYS) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)
    digests = {name: files.sha256(folder / name) for name in (TABLE, ARRAYS)}
    described = {"format": FORMAT, "sha256": digests, "readers": rules}
    files.write_text(folder / RULES, json.dumps(described))


def load(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    if (folder / "map" / RULES).is_file():
        folder /= "map"
    if not (folder / RULES).is_file():
        raise BrittlemapError(
            f"{folder} holds no map of modes. `brittlemap run` and ModeMap.save write one."
        )
    try:
        described = json.loads((folder / RULES).read_bytes())
        if described["format"] != FORMAT:
            raise BrittlemapError(
                f"The map in {folder} has format {described['format']}, and this version of "
                f"brittlemap reads format {FORMAT}. Use the version that saved it, or fit it again."
            )
        for name in (TABLE, ARRAYS):
            if files.sha256(folder / name) != described["sha256"][name]:
                raise ValueError(f"{name} is not the one that was saved with it")
        rules = described["readers"]
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            for key in arrays:
                kind, _, name = key.partition(".")
                rules[kind][name] = arrays[key]
        readers = {kind: READERS[kind](**state) for kind, state in rules.items()}
        table = pd.read_parquet(folder / TABLE)
        return table.assign(examples=table["examples"].map(list)), readers
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise BrittlemapError(f"The map in {folder} is damaged ({error}). Fit it again.") from error
