"""The details that lighteval saves, in its present layout and in the older one."""

import re
from typing import Any

from brittlemap.grading.kinds import literal
from brittlemap.traces.cells import as_list
from brittlemap.traces.formats import Log, no_replies
from brittlemap.traces.paths import at, leaves, object_at
from brittlemap.traces.rows import Rows

_COLUMNS = """id=doc.id question=doc.query|example response=model_response.text|predictions
thinking=model_response.reasonings gold=gold|(gold_index) skill=task"""


def read(rows: Rows) -> Log | None:
    if not (rows.has("doc", "model_response") or rows.has("example", "full_prompt", "predictions")):
        return None
    # It writes to details/<model>/<date>/details_<suite>|<task>|<shots>_<date>.parquet.
    model = re.search(r".*/details/(.+)/\d{4}-[^/]+/[^/]+$", rows.path.as_posix())
    task = re.match(r"details_(.+)_\d{4}-", rows.path.name)
    rows = rows.adding(lambda row: _derived(row, task[1] if task else ""))
    said = rows.first("model_response.text", "predictions")
    if not any(type(part) is str for _, part in leaves(rows.values(said))):
        raise no_replies(rows.file)
    scores = list(dict.fromkeys(f"metric.{name}" for row in rows.sample for name in row["metric"]))
    return Log("lighteval details", rows, _COLUMNS, model[1] if model else "", scores=scores)


def _derived(row: dict[str, Any], task: str) -> dict[str, Any]:
    # Older versions print every value.
    printed = ("predictions", "gold", "choices", "gold_index", "metrics")
    row = row | {name: _unprinted(row[name]) for name in printed if isinstance(row.get(name), str)}
    doc = object_at(row, "doc") or row
    choices = list(held) if isinstance(held := doc.get("choices"), str) else held  # "ABCD"
    golds = [at(choices, str(n)) for _, n in leaves(doc.get("gold_index"))]
    metrics = object_at(row, "metric") or object_at(row, "metrics")
    name = re.sub(r"\|\d+(\|\d)?$", "", str(at(row, "doc.task_name") or task))
    return row | {
        "(gold_index)": [gold for _, gold in leaves(golds)],
        "metric": {name: value for name, value in metrics.items() if not isinstance(value, list)},
        "task": name.rpartition("|")[2],
    }


def _unprinted(cell: str) -> Any:
    value = as_list(cell) if cell.startswith(("['", '["')) else literal.read(cell)
    if isinstance(value, list):
        return [list(item) if isinstance(item, tuple) else item for item in value]
    return value if isinstance(value, dict) else cell
