"""Reach into a row. `a.b` is a field of an object, or of each object in a list; `a.0` an item."""

import re
from collections.abc import Iterator
from typing import Any

ABSENT: Any = object()


def at(value: Any, path: str, default: Any = None) -> Any:
    """What a path leads to. A name may itself hold dots, and `a[0]` is `a.0`."""
    if isinstance(value, dict):
        if path in value:
            return value[path]
        path = re.sub(r"\[(-?\d+)\]", r".\1", path).replace("[]", "") if "[" in path else path
        for dot in re.finditer(r"\.", path):
            if (outer := path[: dot.start()]) in value:
                return at(value[outer], path[dot.end() :], default)
    elif isinstance(value, list):
        first, _, rest = path.partition(".")
        if not re.fullmatch(r"-?[0-9]{1,9}", first):
            found = [at(item, path, ABSENT) for item in value]
            if any(item is not ABSENT for item in found):
                return [None if item is ABSENT else item for item in found]
        elif -len(value) <= int(first) < len(value):
            return at(value[int(first)], rest, default) if rest else value[int(first)]
    return default


def object_at(value: Any, path: str) -> dict[str, Any]:
    return found if isinstance(found := at(value, path), dict) else {}


def objects_at(value: Any, path: str) -> list[dict[str, Any]]:
    found = at(value, path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value inside a value, with the path to it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if path else str(name))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif value is not None:
        yield path, value
