"""verl's dumps of rollouts and validation, and the tables that its generation writes."""

from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    columns: dict[str, str | None]
    if rows.has("prompt", "reward_model"):
        columns = {"question": "prompt", "gold": "reward_model.ground_truth"}
        return Log("a verl table", rows, columns, is_plain=True)
    if not rows.has("input", "output", "score", "step"):
        return None
    gold = rows.first("gts.ground_truth", "gts.target", "gts", "ground_truth")
    is_puzzle = bool(rows.first("gts.numbers"))  # Countdown's target is not its answer
    rows = rows.adding(lambda row: {"checkpoint": f"step {row.get('step')}"})
    checkpoints = {f"step {step}" for step in rows.values("step")}
    columns = {
        "question": "input",
        "response": "output",
        "gold": None if is_puzzle else gold,
        "answer": None,  # `pred` is what the reward function extracted, or a mark that it failed
        "log_correct": rows.first("acc", "score"),
        "model": "checkpoint" if len(checkpoints) > 1 else "",
    }
    return Log("verl rollouts", rows, columns, min(checkpoints, default=""), is_plain=True)
