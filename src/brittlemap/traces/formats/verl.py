"""verl's dumps of rollouts and validation, and the tables that its generation writes."""

import re
from typing import Any

from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows
from brittlemap.traces.tools import returned

# What the environment says between two of the model's turns.
_FEEDBACK = re.compile(r"\nuser\n(?!\s*<tool_)((?:(?!\nuser\n).)*?)\nassistant\n", re.S)


def read(rows: Rows) -> Log | None:
    columns: dict[str, str | None]
    if rows.has("prompt", "reward_model"):
        columns = {"question": "prompt", "gold": "reward_model.ground_truth"}
        return Log("a verl table", rows, columns, is_plain=True)
    if not rows.has("input", "output", "score", "step"):
        return None
    gold = rows.first("gts.ground_truth", "gts.target", "gts", "ground_truth")
    is_puzzle = bool(rows.first("gts.numbers"))  # Countdown's target is not its answer
    rows = rows.adding(_derived)
    checkpoints = {f"step {step}" for step in rows.values("step")}
    columns = {
        "question": "input",
        "response": "output",
        "gold": None if is_puzzle else gold,
        "answer": None,  # `pred` is what the reward function extracted, or a mark that it failed
        "model": "checkpoint" if len(checkpoints) > 1 else "",
    }
    return Log("verl rollouts", rows, columns, min(checkpoints, default=""), is_plain=True)


def _derived(row: dict[str, Any]) -> dict[str, Any]:
    if isinstance(output := row.get("output"), str):
        output = _FEEDBACK.sub(lambda said: returned(said[1]), output)
    return {"checkpoint": f"step {row.get('step')}", "output": output}
