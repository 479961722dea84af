"""What training tools write of their rollouts. Most of their columns are found by name."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from brittlemap.traces.formats import Log
from brittlemap.traces.paths import at
from brittlemap.traces.rows import Record, Rows
from brittlemap.traces.tools import returned

# What the environment says between two of the model's turns.
_FEEDBACK = re.compile(r"\nuser\n(?!\s*<tool_)((?:(?!\nuser\n).)*?)\nassistant\n", re.S)


def read(rows: Rows) -> Log | None:
    if rows.has("prompt", "reward_model"):
        columns = "question=prompt gold=reward_model.ground_truth"
        return Log("a verl table", rows, columns, is_plain=True)
    if rows.has("input", "output", "score", "step"):
        return _verl(rows.adding(_of_verl))
    if rows.has("example_id", "prompt", "completion", "answer", "reward"):
        return Log("verifiers rollouts", rows, "gold=answer", is_plain=True)
    if rows.has("prompt", "completion") and rows.first("step.0"):
        samples = replace(rows, read=lambda: _unbatched(rows))
        return Log("ms-swift completions", samples, is_plain=True)
    return None


def _verl(rows: Rows) -> Log:
    """`pred` is no answer, as it may be a mark of failure, and Countdown's target is no gold."""
    gold = "" if rows.first("gts.numbers") else "gts.ground_truth|gts.target|gts|ground_truth"
    first, *others = sorted(set(rows.values("(step)")))
    columns = f"question=input response=output gold={gold} answer="
    columns += " model=(step)" if others else ""
    return Log("verl rollouts", rows, columns, first, is_plain=True)


def _of_verl(row: dict[str, Any]) -> dict[str, Any]:
    if isinstance(output := row.get("output"), str):
        output = _FEEDBACK.sub(lambda said: returned(said[1]), output)
    return {"(step)": f"step {row.get('step')}", "output": output}


def _unbatched(rows: Rows) -> Iterator[Record]:
    """In ms-swift a line is a batch, with a list for each column that varies."""
    for line, batch, fault in rows:
        lists = {name: held for name, held in batch.items() if isinstance(held, list)}
        for n in range(max(map(len, lists.values()), default=1)):
            yield Record(
                line, batch | {name: at(held, str(n)) for name, held in lists.items()}, fault
            )
