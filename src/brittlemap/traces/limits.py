"""Limits on what is read, each far above real use."""

from typing import Any

from brittlemap.core.errors import BrittlemapError

FILE_BYTES = 4 * 2**30  # after decompression
TEXT_CHARACTERS = 5_000_000  # one question, reply or gold answer
NESTING = 100  # lists and objects inside one another

TOO_DEEP = f"lists and objects are nested more than {NESTING} deep, which is the limit"
CUT = "the file ends inside this row, which is not valid JSON"


def check_size(size: int, file: str) -> None:
    if size > FILE_BYTES:
        raise BrittlemapError(
            f"{file} holds more than the limit of {FILE_BYTES / 2**30:g} GiB. "
            "Split it into several files."
        )


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        nests = [item for item in level if isinstance(item, dict | list)]
        if not nests:
            return False
        level = [v for nest in nests for v in (nest.values() if isinstance(nest, dict) else nest)]
    return True
