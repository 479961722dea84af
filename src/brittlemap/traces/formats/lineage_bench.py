"""lineage-bench's CSV, which has no header: size, relation, right option, prompt, model, reply."""

from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows

_RELATIONS = ("ANCESTOR", "DESCENDANT", "COMMON_ANCESTOR", "COMMON_DESCENDANT", "OTHER")


def read(rows: Rows) -> Log | None:
    if not (rows.is_headless and rows.has("6") and rows.sample[0]["2"] in _RELATIONS):
        return None
    last = str(len(rows.sample[0]))
    rows = rows.adding(lambda row: {"size": f"size {row['1']}"})
    columns = {"question": "4", "response": last, "gold": "3", "model": "5", "skill": "size"}
    return Log("lineage-bench results", rows, columns)
