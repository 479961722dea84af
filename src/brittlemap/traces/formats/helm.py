"""HELM's `scenario_state.json`."""

from typing import Any

from brittlemap.traces.formats import Log, no_replies
from brittlemap.traces.paths import at, object_at, objects_at
from brittlemap.traces.rows import Rows

_COLUMNS = """id=id epoch=train_trial_index question=instance.input.text prompt=request.prompt
response=result.completions gold=(tagged-correct) choices=(output_mapping) model=request.model
skill=(folder) error=result.error"""


def read(rows: Rows) -> Log | None:
    if not (states := objects_at(rows.whole, "request_states")):
        return None
    if "separate" in str(at(rows.whole, "adapter_spec.method")):
        raise no_replies(rows.file)
    # A run's folder is named <scenario>:<settings>,model=<model>.
    scenario, is_run, _ = rows.path.parent.name.partition("model=")
    shared = {"(folder)": scenario.rstrip(":,") if is_run else ""}
    rows = rows.holding([state | shared | _derived(state) for state in states])
    return Log("a HELM run", rows, _COLUMNS, str(at(rows.whole, "adapter_spec.model") or ""))


def _derived(state: dict[str, Any]) -> dict[str, Any]:
    references = objects_at(state, "instance.references")
    golds = [at(each, "output.text") for each in references if "correct" in str(each.get("tags"))]
    options = object_at(state, "output_mapping")
    names = [at(state, "instance.id"), at(state, "instance.perturbation.name")]
    return {
        "id": "/".join(str(name) for name in names if name),
        "(tagged-correct)": [letter for letter, option in options.items() if option in golds]
        or golds,
        "(output_mapping)": list(options.values()),
    }
