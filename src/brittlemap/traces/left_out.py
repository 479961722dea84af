"""The rows that give no trace, as plain records: file, line, reason, kind and model.

The kinds: a "failed" request, a row inside which the file is "cut", any other "unusable" row, and a
reply whose grade is "unknown".
"""

from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.core.phrasing import plural
from brittlemap.traces.limits import CUT
from brittlemap.traces.outcomes import Trace

LeftOut = dict[str, Any]
_KEPT = ("model", "problem_id", "question", "answer", "gold")
_SHOWN = 5  # rows in a message
_GRADE_THEM = "Name a column of grades with --column correct=NAME, or try --answer-kind."
_GROUPS = [("unusable cut", "unusable row", " (rejected):"), ("failed", "failed request", ":")]
_GROUPS += [("unknown", "answer", f" that could not be graded. {_GRADE_THEM}")]


def unusable(file: str, line: int, reason: str, strict: bool, model: str = "") -> LeftOut:
    if strict:
        raise BrittlemapError(
            f"{file}, line {line}: {reason}. Fix the row, or run without --strict to skip it."
        )
    kind = "cut" if reason == CUT else "unusable"
    return {"file": file, "line": line, "reason": reason, "kind": kind, "model": model}


def ungraded(file: str, line: int, trace: Trace, position: int, strict: bool) -> LeftOut:
    """A failed request, or a reply that nobody can grade. `position` traces come before it."""
    reason = f"cannot tell whether {trace.answer[:60]!r} is the gold answer {trace.gold[:60]!r}"
    reason = reason if trace.gold else "it has no gold answer, and no score in the log"
    if has_failed := trace.status == "failed":
        reason = f"the request failed ({' '.join(trace.response.split())[:100] or 'no response'})"
    kept = {name: vars(trace)[name] for name in _KEPT}
    kept |= {"kind": trace.status, "trace_id": trace.trace_id or trace.problem_id}
    return unusable(file, line, reason, strict and has_failed) | kept | {"position": position}


def of_kind(kinds: str, rows: list[LeftOut]) -> list[LeftOut]:
    return [row for row in rows if row["kind"] in kinds.split()]


def say_left_out(rows: list[LeftOut]) -> None:
    for kinds, noun, advice in _GROUPS:
        if found := of_kind(kinds, rows):
            warn(f"Left out {plural(len(found), noun)}{advice}{_listed(found)}")


def no_traces(file: str, rows: list[LeftOut]) -> BrittlemapError:
    rows = [row for row in rows if row["file"] == file]
    if of_kind("unknown", rows):
        return BrittlemapError(f"No answer in {file} can be graded. {_GRADE_THEM}{_listed(rows)}")
    return BrittlemapError(f"{file} has no usable row.{_listed(rows)}")


def _listed(rows: list[LeftOut]) -> str:
    more = f"\n  and {len(rows) - _SHOWN:,} more" if len(rows) > _SHOWN else ""
    return "".join(map("\n  {file}, line {line}: {reason}".format_map, rows[:_SHOWN])) + more
