"""A table of the user's own whose rows hold, or are, an API's reply objects."""

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.chats import REPLY_MARKS
from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows


def read(rows: Rows) -> Log | None:
    marks = (start + mark for start in ("response.", "") for mark in REPLY_MARKS.split())
    if not (path := rows.first(*marks)):
        return None
    if set(rows.names) <= {"id", "custom_id", "response", "error", "result"}:
        raise BrittlemapError(
            f"{rows.file} is a batch's output, which holds no questions. Join it by `custom_id` "
            "with a table of `question` and `gold`."
        )
    reply = "response" if path.startswith("response.") else "(row)"
    if reply == "(row)":  # without the user's `answer`, which would pass for the model's
        rows = rows.adding(lambda r: {reply: {n: r[n] for n in r if "answer" not in n.lower()}})
    columns = f"response={reply} question=body.messages|body.input"
    columns += " choices=" if path.startswith("choices") else ""
    paths = [f"{reply}.{name}" for name in ("model", "body.model", "modelVersion")]
    models = {str(model) for path in paths for model in rows.values(path)}
    if len(models) > 1 and not rows.has("model"):
        columns += f" model={'|'.join(paths)}"
    return Log("a table of an API's replies", rows, columns, min(models, default=""), is_plain=True)
