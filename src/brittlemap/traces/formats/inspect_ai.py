"""Inspect's `.eval` and `.json` logs."""

from dataclasses import replace
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.traces.chats import is_chat
from brittlemap.traces.formats import Log
from brittlemap.traces.paths import at, object_at, objects_at
from brittlemap.traces.rows import Record, Rows

SCORE, EDITED = "(the first score)", "(an edited score)"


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
    kept = [
        Record(n, _row(s, wants_all) | shared)
        for n, s in enumerate(samples, 1)
        if not _is_excluded(s)
    ]
    rows = replace(rows, read=lambda: kept)
    if excluded := len(samples) - len(kept):
        say(f"{rows.file}: leaving out the {excluded:,} samples that the log excludes.")
    columns = {
        "id": "id",
        "epoch": "epoch" if any(str(sample.get("epoch", 1)) != "1" for sample in samples) else "",
        "question": "input",
        "prompt": "prompt",
        "response": "output",
        "gold": "target",
        "log_correct": SCORE,
        "correct": rows.first(EDITED),
        "answer": rows.first("submit"),
        "choices": rows.first("choices"),
        "finish_reason": rows.first("limit"),
        "model": "model",
        "skill": rows.first("metadata.subject", "metadata.category", "task"),
        "error": "error",
    }
    return Log("an Inspect log", rows, columns)


def _is_excluded(sample: dict[str, Any]) -> bool:
    reasons = [at(score, "reason") for score in object_at(sample, "scores").values()]
    return "excluded" in reasons or bool(sample.get("invalidation"))


def _row(sample: dict[str, Any], wants_all: bool) -> dict[str, Any]:
    kept = {name: value for name, value in sample.items() if name not in ("events", "attachments")}
    sample = _attached(kept, object_at(sample, "attachments"))
    scores = {name: _verdict(at(s, "value")) for name, s in object_at(sample, "scores").items()}
    verdict = next((value for value in scores.values() if isinstance(value, bool)), None)
    is_edited = any(at(score, "history") for score in object_at(sample, "scores").values())
    messages, choices = objects_at(sample, "messages"), objects_at(sample, "output.choices")
    # After calls to tools, the reply is all that the model said since the question.
    used_tools = len(choices) < 2 and is_chat(messages) and "tool" in at(messages, "role", [])
    calls = [call for message in messages for call in objects_at(message, "tool_calls")]
    submitted = [at(call, "arguments.answer") for call in calls if call.get("function") == "submit"]
    target = sample.get("target")
    if isinstance(target, list) and (wants_all or "choice" in scores):
        target = ",".join(map(str, target))  # the scorer wants all of them
    return sample | {
        "prompt": [m.get("content") for m in messages if m.get("role") in ("system", "user")],
        "output": None if sample.get("error") else messages if used_tools else choices or None,
        "target": target,
        "submit": submitted[-1] if submitted else None,
        "limit": "limit" if sample.get("limit") and not (verdict or sample.get("error")) else None,
        "scores": scores,
        SCORE: verdict,
        EDITED: verdict if is_edited else None,
    }


def _verdict(score: Any) -> Any:
    """Inspect's C, I and N (no answer) as true or false. Partial credit stays as it is."""
    if isinstance(score, dict):  # several scores, of which the first verdict is the strictest
        return next((value for value in score.values() if isinstance(value, bool)), score)
    return score in ("C", 1) if score in ("C", "I", "N", 0, 1) else score


def _attached(value: Any, attachments: dict[str, Any]) -> Any:
    """Put back the long texts that Inspect stores once."""
    if isinstance(value, dict):
        return {key: _attached(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_attached(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    return value
