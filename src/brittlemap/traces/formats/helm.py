"""HELM's `scenario_state.json`."""

from typing import Any

from brittlemap.traces.formats import FOLDER_NAME, Log, no_replies
from brittlemap.traces.paths import at, object_at, objects_at
from brittlemap.traces.rows import Rows

GOLD, OPTIONS = "instance.references (tagged correct)", "output_mapping (its options)"


def read(rows: Rows) -> Log | None:
    if not (states := objects_at(rows.whole, "request_states")):
        return None
    if "separate" in str(at(rows.whole, "adapter_spec.method")):
        raise no_replies(rows.file)
    # A run's folder is named <scenario>:<settings>,model=<model>.
    scenario, is_run, _ = rows.path.parent.name.partition("model=")
    shared = {FOLDER_NAME: scenario.rstrip(":,") if is_run else ""}
    rows = rows.holding([state | shared | _derived(state) for state in states])
    columns = {
        "id": "id",
        "epoch": "train_trial_index" if any(at(states, "train_trial_index", [])) else "",
        "question": "instance.input.text",
        "prompt": "request.prompt",
        "response": "result.completions",
        "gold": GOLD,
        "choices": rows.first(OPTIONS),
        "model": "request.model",
        "skill": rows.first(FOLDER_NAME),
        "error": "result.error",
    }
    return Log("a HELM run", rows, columns, str(at(rows.whole, "adapter_spec.model") or ""))


def _derived(state: dict[str, Any]) -> dict[str, Any]:
    references = objects_at(state, "instance.references")
    golds = [at(each, "output.text") for each in references if "correct" in str(each.get("tags"))]
    options = object_at(state, "output_mapping")
    names = [at(state, "instance.id"), at(state, "instance.perturbation.name")]
    return {
        "id": "/".join(str(name) for name in names if name),
        GOLD: [letter for letter, option in options.items() if option in golds] or golds,
        OPTIONS: list(options.values()),
    }
