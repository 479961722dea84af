"""The JSON that `promptfoo eval --output` writes. Its assertions decide."""

from brittlemap.traces.formats import Log
from brittlemap.traces.paths import at, objects_at
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    results = objects_at(rows.whole, "results.results")
    if not at(results, "prompt.raw"):
        return None
    rows = rows.holding(results)
    columns = {
        "question": "prompt.raw",
        "response": "response.output",
        "correct": "success",
        "finish_reason": rows.first("response.finishReason"),
        "model": rows.first("provider.label", "provider.id"),
        "error": "error",
    }
    return Log("promptfoo results", rows, columns)
