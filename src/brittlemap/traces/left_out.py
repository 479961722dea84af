"""The rows that give no trace, as plain records: file, line, reason, kind and model."""

from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.core.phrasing import plural
from brittlemap.traces.outcomes import Trace

LeftOut = dict[str, Any]
_SHOWN = 5  # rows in a message
_GRADE_THEM = "Name a column of verdicts with --column correct=NAME, or try --answer-kind."


def unusable(file: str, line: int, reason: str, strict: bool) -> LeftOut:
    if strict:
        raise BrittlemapError(
            f"{file}, line {line}: {reason}. Mend the row, or leave out --strict to skip it."
        )
    return {"file": file, "line": line, "reason": reason, "kind": "unusable", "model": ""}


def unknown(file: str, line: int, trace: Trace, position: int) -> LeftOut:
    """A reply that neither we nor the log can grade. `position` traces come before it."""
    reason = f"cannot tell whether {trace.answer[:60]!r} is the gold answer {trace.gold[:60]!r}"
    kept = {name: vars(trace)[name] for name in ("model", "problem_id", "answer", "gold")}
    kept |= {
        "kind": "unknown",
        "trace_id": trace.trace_id or trace.problem_id,
        "position": position,
    }
    return unusable(file, line, reason, strict=False) | kept


def of_kind(kind: str, rows: list[LeftOut]) -> list[LeftOut]:
    return [row for row in rows if row["kind"] == kind]


def say_left_out(rows: list[LeftOut]) -> None:
    if found := of_kind("unusable", rows):
        warn(f"Left out {plural(len(found), 'unusable row')} (rejected):{_listed(found)}")
    if found := of_kind("unknown", rows):
        count = plural(len(found), "answer")
        warn(f"Left out {count} that could not be graded. {_GRADE_THEM}{_listed(found)}")


def no_traces(file: str, rows: list[LeftOut]) -> BrittlemapError:
    rows = [row for row in rows if row["file"] == file]
    if of_kind("unknown", rows):
        return BrittlemapError(f"No answer in {file} can be graded. {_GRADE_THEM}{_listed(rows)}")
    return BrittlemapError(f"{file} has no usable row.{_listed(rows)}")


def _listed(rows: list[LeftOut]) -> str:
    more = f"\n  and {len(rows) - _SHOWN:,} more" if len(rows) > _SHOWN else ""
    return (
        "".join("\n  {file}, line {line}: {reason}".format(**row) for row in rows[:_SHOWN]) + more
    )
