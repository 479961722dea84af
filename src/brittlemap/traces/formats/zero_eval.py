"""ZeroEval's result files."""

from functools import cache
from pathlib import Path

from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    if not rows.has("session_id", "output", "generator"):
        return None
    path = rows.path
    columns = {
        "id": rows.first("id", "session_id"),
        "question": rows.first("question", "problem"),
        "response": "output",
        "gold": rows.first("correct_answer", "answer"),
        "model": "generator",
    }
    rows = rows.adding(lambda row: {"generator": _model(str(row.get("generator") or ""), path)})
    return Log("ZeroEval results", rows, columns)


@cache
def _model(generator: str, path: Path) -> str:
    """The published summaries go by the file's name, unless it has since been renamed."""
    model = generator.rpartition("/")[2]
    stem = path.name.removesuffix(".gz").removesuffix(".json")
    is_own = stem.startswith((f"{model}@", f"{model}.")) or path.parent.parent.name == "result_dirs"
    return stem if is_own else model
