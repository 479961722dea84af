"""EvalPlus's `eval_results.json`. It holds no prompts, so a task's id stands for its question."""

from brittlemap.traces.formats import Log
from brittlemap.traces.paths import object_at, objects_at
from brittlemap.traces.rows import Rows

PASSED = "(base and plus tests)"


def read(rows: Rows) -> Log | None:
    tasks = object_at(rows.whole, "eval")
    samples = [sample for task in tasks for sample in objects_at(tasks, task)]
    if not samples or "base_status" not in samples[0]:
        return None
    statuses = ({each.get("base_status"), each.get("plus_status") or "pass"} for each in samples)
    found = [
        each | {PASSED: both == {"pass"}} for each, both in zip(samples, statuses, strict=True)
    ]
    columns = {"id": "task_id", "question": "task_id", "response": "solution", "correct": PASSED}
    return Log("EvalPlus results", rows.holding(found), columns)
