"""A log's own scores: which of them is its verdict, and what counts as a pass."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from brittlemap.traces.cells import UnusableRow, truth
from brittlemap.traces.paths import at, leaves
from brittlemap.traces.rows import Rows

_OF_THE_ANSWER = re.compile(r"acc|correct|match|pass|judge|verdict|answer|succe|\bq?em\b", re.I)
_OF_OTHER_THINGS = re.compile(r"format|incorrect|not_|loose|inst_level|len(gth)?\b|token", re.I)


def number(score: Any) -> float | None:
    """None for a verdict in words, for true and false, and for no score."""
    with suppress(TypeError, ValueError, OverflowError):
        value = float(score.replace(",", ".") if isinstance(score, str) else score)
        return None if isinstance(score, bool) or math.isnan(value) else value
    return None


def numbers(scores: Any) -> list[float]:
    return [value for _, score in leaves(scores) if (value := number(score)) is not None]


def verdict(score: Any) -> bool | None:
    """Also as a judge writes it: `Judgement: Yes`. None for a cell that cannot be read."""
    with suppress(UnusableRow):
        return truth(score.rpartition(":")[2] if isinstance(score, str) else score)
    return None


def _is_score(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_score, value))
    return number(value) is not None or verdict(value) is not None


def are_verdicts(values: Iterable[float]) -> bool:
    """1 is a pass, and 0 or -1 a failure. Where 0 is the highest of two, it could be either."""
    return (seen := set(values)) <= {-1, 0, 1} and seen != {-1, 0}


def best_score(rows: Rows, paths: Iterable[str], has_mark: bool) -> str:
    """The score that is likeliest to say whether the answer is right, or "". One that holds
    verdicts comes first, unless the user has given a pass mark."""

    def rank(path: str) -> tuple[bool, ...]:
        values = rows.values(path)
        is_other = bool(_OF_OTHER_THINGS.search(path))
        is_named = bool(_OF_THE_ANSWER.search(path)) or not numbers(values)
        return is_other, are_verdicts(numbers(values)) == has_mark, not is_named

    held = [p for p in paths if 2 * sum(map(_is_score, rows.values(p))) > len(rows.values(p))]
    return min(held, key=rank, default="")


def passes(score: Any, mark: float | None) -> Any:
    """A number as true or false, or as no grade if the mark is not known."""
    if isinstance(score, list):
        return [passes(each, mark) for each in score]
    if (value := number(score)) is None:
        return score
    return None if mark is None else value >= mark


def question(rows: Rows, path: str) -> str:
    """Ask for a pass mark, showing the scores: `0 (12 times), 0.5 (once), 1 (30 times)`."""
    counts = Counter(value for _, row, _ in rows for value in numbers(at(row, path)))
    times = {value: f"{n:,} times" if n > 1 else "once" for value, n in sorted(counts.items())}
    spread = ", ".join(f"{value:g} ({n})" for value, n in times.items())
    if len(counts) > 6:
        spread = f"{len(counts):,} values from {min(counts):g} to {max(counts):g}"
    return (
        f"{rows.file}: the scores in '{path}' are {spread}. "
        "Give the lowest score that counts as correct with --pass-mark SCORE."
    )
