"""OpenCompass's predictions, and its results with details."""

import re

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.formats import Log, no_replies
from brittlemap.traces.paths import at, objects_at
from brittlemap.traces.rows import Rows

_COLUMNS = """id=(part-and-id)|id|idx question=origin_prompt|prompt gold=gold|references
response=origin_prediction|prediction log_correct=correct|is_correct skill=(file)"""
_SCORED = ("example_abbr", "origin_prediction", "origin_prompt")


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
    elif _is_judged(rows) or any(at(found, name) for name in _SCORED):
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
    # It leaves out a gold answer that is false or 0, and counts each part's ids from 0.
    kinds = {type(gold) for gold in rows.values("gold")}
    absent = {"gold": kinds.pop()()} if kinds in ({bool}, {int}) else {}

    def derived(row: dict[str, object]) -> dict[str, object]:
        name = f"{path.stem}/{row.get('id', row.get('idx', ''))}" if task != path.stem else ""
        return absent | row | {"(file)": task * is_in_place, "(part-and-id)": name}

    return Log("OpenCompass output", rows.adding(derived), _COLUMNS, path.parent.name * is_in_place)


def _is_judged(rows: Rows) -> bool:
    """A judge's replies are saved as a model's are, but under results/."""
    if not rows.has("origin_prompt", "prediction"):
        return False
    asks_for_verdict = re.compile(r"\bCORRECT\b.*\bINCORRECT\b", re.S).search
    top = rows.path.parent.parent
    is_result = top.name == "results" and top.with_name("predictions").is_dir()
    return is_result or all(asks_for_verdict(str(p)) for p in rows.values("origin_prompt") or [""])
