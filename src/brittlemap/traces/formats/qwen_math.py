"""The outputs of Qwen2.5-Math's evaluation, in which the replies are named `code`."""

from brittlemap.traces.formats import FOLDER_NAME, Log
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    if not rows.has("question", "gt", "code", "pred"):
        return None
    # It writes to <model>/math_eval/<task>/.
    *_, model, marker, task, _ = ["", "", "", *rows.path.parts]
    model, task = (model, task) if marker == "math_eval" else ("", "")
    rows = rows.adding(lambda _: {FOLDER_NAME: task})
    columns = {
        "id": "idx",
        "question": "question",
        "response": "code",
        "gold": "gt",
        "log_correct": rows.first("score"),
        "reference": rows.first("solution", "gt_cot"),
        "finish_reason": rows.first("finish_reason"),
        "skill": rows.first("subject", "type", FOLDER_NAME),
    }
    if "####" in str(rows.sample[0].get("answer")):
        columns["reference"] = "answer"
    return Log("Qwen's maths evaluation", rows, columns, model)
