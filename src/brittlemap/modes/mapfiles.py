"""A map on disk: JSON, Parquet and arrays of numbers. Loading one runs no code."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brittlemap import migrations
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import sha256
from brittlemap.core.output import Output, settle
from brittlemap.modes.book import Entries
from brittlemap.modes.notation import Notation
from brittlemap.modes.operations import Operations
from brittlemap.modes.problems import Problems
from brittlemap.modes.shares import Shares
from brittlemap.modes.topics import Topics
from brittlemap.modes.wording import Wording

# A map carries its words, expressions and centres, but not the code that splits and tokenises text
# and reads notation. A change to that needs a new format, or a saved map would place otherwise.
FORMAT = 2
READERS = {
    "operation": Operations,
    "notation": Notation,
    "step": Entries,
    "wording": Wording,
    "act": Entries,
    "share": Shares,
    "problem": Problems,
    "topic": Topics,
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
    """The same for two maps with the same rules."""
    rules, arrays = _plain(readers)
    content = [json.dumps([FORMAT, rules]).encode(), *(a.tobytes() for a in arrays.values())]
    return hashlib.sha256(b"".join(content)).hexdigest()


def save(folder: Path, table: pd.DataFrame, readers: dict[str, Any]) -> None:
    rules, arrays = _plain(readers)
    with Output(folder, "map", [TABLE, ARRAYS, RULES]) as output:
        table.to_parquet(output.path(TABLE), index=False)
        np.savez_compressed(output.path(ARRAYS), **arrays)
        digests = {name: sha256(output.path(name)) for name in (TABLE, ARRAYS)}
        described = {"format": FORMAT, "sha256": digests, "readers": rules}
        output.path(RULES).write_text(json.dumps(described))


def load(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    for place in (folder, folder / "map"):
        settle(place)
    if (folder / "map" / RULES).is_file():
        folder /= "map"
    if not (folder / RULES).is_file():
        raise BrittlemapError(
            f"{folder} holds no map of modes. `brittlemap run` and ModeMap.save write one."
        )
    try:
        described = json.loads((folder / RULES).read_bytes())
        if described["format"] > FORMAT:
            raise BrittlemapError(
                f"The map in {folder} has format {described['format']}, and this brittlemap reads "
                f"formats up to {FORMAT}. Upgrade brittlemap, or fit the map again."
            )
        for name in (TABLE, ARRAYS):
            if sha256(folder / name) != described["sha256"][name]:
                raise ValueError(f"{name} is not the one that was saved with it")
        rules, table = described["readers"], pd.read_parquet(folder / TABLE)
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            for key in arrays:
                kind, _, name = key.partition(".")
                rules[kind][name] = arrays[key]
        if described["format"] < FORMAT:
            table, rules = migrations.saved_map(table, rules)
        readers = {kind: READERS[kind](**state) for kind, state in rules.items()}
        table = table.assign(ambiguous=table.get("ambiguous", False))
        return table.assign(examples=table["examples"].map(list)), readers
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise BrittlemapError(f"The map in {folder} is damaged ({error}). Fit it again.") from error
