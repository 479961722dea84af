"""Inspect's `.eval` and `.json` logs."""

from dataclasses import replace
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.traces.chats import is_chat
from brittlemap.traces.formats import Log
from brittlemap.traces.paths import at, leaves, object_at, objects_at
from brittlemap.traces.rows import Record, Rows
from brittlemap.traces.scores import number

_COLUMNS = """id=id epoch=epoch question=input prompt=prompt response=output gold=target error=error
correct=(edited-score) choices=choices finish_reason=limit model=model
skill=metadata.subject|metadata.category|task"""
_VALUES = {"C": 1, "I": 0, "N": 0, "P": 0.5, "yes": 1, "no": 0, "true": 1, "false": 0}


def read(rows: Rows) -> Log | None:
    log = rows.whole
    if not {"eval", "version"} <= log.keys():
        return None
    if not (samples := objects_at(log, "samples")):
        raise BrittlemapError(
            f"{rows.file} is an Inspect log without samples. Run with --log-samples."
        )
    if (status := log.get("status", "started")) != "success":
        warn(f"{rows.file} is the log of an unfinished evaluation (its status is '{status}').")
    shared = {"model": at(log, "eval.model"), "task": at(log, "eval.task")}
    wants_all = any(at(log, "plan.steps.params.multiple_correct") or [])
    kept = {n: _row(s, wants_all) | shared for n, s in enumerate(samples, 1) if not _is_excluded(s)}
    rows = replace(rows, read=lambda: map(Record, kept, kept.values()))
    if excluded := len(samples) - len(kept):
        say(f"{rows.file}: leaving out the {excluded:,} samples that the log excludes.")
    scores = dict.fromkeys(f"scores.{n}" for row in rows.sample for n, _ in leaves(row["scores"]))
    return Log("an Inspect log", rows, _COLUMNS, scores=list(scores))


def _is_excluded(sample: dict[str, Any]) -> bool:
    reasons = [at(score, "reason") for score in object_at(sample, "scores").values()]
    return "excluded" in reasons or bool(sample.get("invalidation"))


def _row(sample: dict[str, Any], wants_all: bool) -> dict[str, Any]:
    kept = {name: value for name, value in sample.items() if name not in ("events", "attachments")}
    sample = _attached(kept, object_at(sample, "attachments"))
    scores = {name: _verdict(at(s, "value")) for name, s in object_at(sample, "scores").items()}
    verdict = next((value for _, value in leaves(scores)), None)
    is_edited = any(at(score, "history") for score in object_at(sample, "scores").values())
    messages, choices = objects_at(sample, "messages"), objects_at(sample, "output.choices")
    # After calls to tools, the reply is all that the model said since the question.
    used_tools = len(choices) < 2 and is_chat(messages) and "tool" in at(messages, "role", [])
    target = sample.get("target")
    if isinstance(target, list) and (wants_all or "choice" in scores):
        target = ",".join(map(str, target))  # the scorer wants all of them
    is_stopped = sample.get("limit") and not (verdict == 1 or sample.get("error"))
    return sample | {
        "prompt": [m.get("content") for m in messages if m.get("role") in ("system", "user")],
        "output": None if sample.get("error") else messages if used_tools else choices or None,
        "target": target,
        "limit": "limit" if is_stopped else None,
        "scores": scores,
        "(edited-score)": verdict if is_edited else None,
    }


def _verdict(score: Any) -> Any:
    """Inspect's letters as it counts them: correct, incorrect, no answer and partial credit."""
    if isinstance(score, dict):
        return {name: _verdict(value) for name, value in score.items()}
    if isinstance(score, str):
        return _VALUES.get(score, number(score))
    return None if isinstance(score, list) else score


def _attached(value: Any, attachments: dict[str, Any]) -> Any:
    """Put back the long texts that Inspect stores once."""
    if isinstance(value, dict):
        return {key: _attached(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_attached(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    return value
