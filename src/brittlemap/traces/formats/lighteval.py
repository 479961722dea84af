"""The details that lighteval saves, in its present layout and in the older one."""

import re
from typing import Any

from brittlemap.grading.kinds import literal
from brittlemap.traces.cells import as_list
from brittlemap.traces.formats import Log, no_replies
from brittlemap.traces.paths import at, leaves, object_at
from brittlemap.traces.rows import Rows

GOLD, SCORE = "doc.choices[gold_index]", "(the first metric)"


def read(rows: Rows) -> Log | None:
    is_present = rows.has("doc", "model_response")
    if not (is_present or rows.has("example", "full_prompt", "predictions")):
        return None
    # It writes to details/<model>/<date>/details_<suite>|<task>|<shots>_<date>.parquet.
    model = re.search(r".*/details/(.+)/\d{4}-[^/]+/[^/]+$", rows.path.as_posix())
    task = re.match(r"details_(.+)_\d{4}-", rows.path.name)
    rows = rows.adding(lambda row: _derived(row, task[1] if task else ""))
    said = "model_response.text" if is_present else "predictions"
    if not any(type(part) is str for _, part in leaves(rows.values(said))):
        raise no_replies(rows.file)
    columns = {
        "id": rows.first("doc.id"),
        "question": "doc.query" if is_present else "example",
        "response": said,
        "thinking": rows.first("model_response.reasonings"),
        "gold": rows.first("gold") or GOLD,
        "log_correct": SCORE,
        "skill": rows.first("task"),
    }
    return Log("lighteval details", rows, columns, model[1] if model else "")


def _derived(row: dict[str, Any], task: str) -> dict[str, Any]:
    doc = object_at(row, "doc") or row
    golds = [at(doc, f"choices.{n}") for _, n in leaves(doc.get("gold_index"))]
    metrics = row.get("metric") or row.get("metrics")
    if isinstance(metrics, str):  # older versions print every value
        metrics = literal.read(metrics)
    name = re.sub(r"\|\d+(\|\d)?$", "", str(at(row, "doc.task_name") or task))
    return {
        GOLD: [gold for _, gold in leaves(golds)],
        SCORE: next((score for _, score in leaves(metrics) if score in (0, 1)), None),
        "task": name.rpartition("|")[2],
    } | {name: as_list(row[name]) or row[name] for name in ("predictions", "gold") if name in row}
