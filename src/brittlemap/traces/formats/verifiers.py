"""The rollouts that Prime Intellect's verifiers saves, in which `answer` is the gold answer."""

from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    if not rows.has("example_id", "prompt", "completion", "answer", "reward"):
        return None
    return Log("verifiers rollouts", rows, {"gold": "answer"}, is_plain=True)
