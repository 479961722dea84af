"""OpenCompass's predictions, and its results with details."""

import re

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.formats import FILE_NAME, Log, no_replies
from brittlemap.traces.paths import at, objects_at
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    details = rows.whole.get("details")
    if isinstance(details, dict):
        found = [{"id": key} | row for key, row in details.items() if isinstance(row, dict)]
    else:
        found = objects_at(rows.whole, "details")
    if at(details, "type") == "PPL" or rows.has("in-context examples", "prediction"):
        raise no_replies(rows.file)
    if at(found, "origin_prediction") and (at(found, "prompt") or at(found, "origin_prompt")):
        rows = rows.holding(found)
    elif any(at(found, name) for name in ("example_abbr", "origin_prediction", "origin_prompt")):
        raise BrittlemapError(
            f"{rows.file} holds OpenCompass's scores, without the model's prompts and replies. "
            "Name the file of the same task under predictions/."
        )
    elif not rows.has("origin_prompt", "prediction"):
        return None
    # It writes to predictions/<model>/<task>.json, and likewise to results/.
    path = rows.path
    is_in_place = path.parent.parent.name in ("predictions", "results")
    task = re.sub(r"_\d\d?$", "", path.stem)  # a long task is split into <task>_0, <task>_1, ...
    task = task if path.with_stem(f"{task}_0").exists() else path.stem
    rows = rows.adding(lambda _: {FILE_NAME: task * is_in_place})
    columns = {
        "id": rows.first("id", "idx"),
        "question": rows.first("origin_prompt", "prompt"),
        "response": rows.first("origin_prediction", "prediction"),
        "gold": rows.first("gold", "references"),
        "log_correct": rows.first("correct", "is_correct"),
        "skill": rows.first(FILE_NAME),
    }
    return Log("OpenCompass output", rows, columns, path.parent.name * is_in_place)
