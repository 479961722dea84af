"""reasoning-gym's results: a file a task, or one file of categories of tasks.

Each task has its own verifier, which knows what we do not: that a fraction must be in lowest terms,
how near is near enough, or that another answer is as good. So its scores decide.
"""

import re
from pathlib import Path
from typing import Any

from brittlemap.core.frames import UNNAMED
from brittlemap.traces.formats import Log
from brittlemap.traces.paths import at, objects_at
from brittlemap.traces.rows import Rows

_COLUMNS = """id=id question=question prompt=system_prompt response=full_model_response
gold=expected_answer correct=score log_correct=score skill=name error=error"""
_TAGS = "<answer></answer>"  # where the harness looks for the answer, whatever its prompt


def read(rows: Rows) -> Log | None:
    categories = objects_at(rows.whole, "categories")
    tasks = [task for each in categories for task in objects_at(each, "datasets")] or [rows.whole]
    first = next(iter(objects_at(tasks[0], "results")), {})
    reply = objects_at(first, "completions")[:1] or [first]
    if "expected_answer" not in first or "full_model_response" not in reply[0]:
        return None
    rows = rows.holding([row for task in tasks for row in _rows(task)])
    return Log("reasoning-gym results", rows, _COLUMNS, _model(rows), pass_mark=1)


def _rows(task: dict[str, Any]) -> list[dict[str, Any]]:
    name = re.sub(r"^hf://datasets/([^/]+/[^/]+).*", r"\1", str(task.get("name", "")))
    prompt = str(task.get("system_prompt") or "")
    prompt += _TAGS * ("<answer>" not in prompt)
    shared = {"name": name, "category": task.get("category"), "system_prompt": prompt}
    rows = []
    for position, result in enumerate(objects_at(task, "results")):
        completions = objects_at(result, "completions") or [result]
        for number, completion in enumerate(completions, 1):
            own = {"id": f"{name}/{position}" + f"#{number}" * (len(completions) > 1)}
            rows.append(shared | result | completion | own)
    return rows


def _model(rows: Rows) -> str:
    """A task's file lies in <model>_<date>_<time>/<category>/. A local model is named by a path."""
    if model := str(at(rows.whole, "metadata.model") or ""):
        return Path(model).name if model.startswith((".", "/")) else model
    folder = rows.path.parent
    is_in_place = folder.name == rows.whole.get("category")
    return re.sub(r"_\d{8}_\d{6}$", "", folder.parent.name) if is_in_place else UNNAMED
