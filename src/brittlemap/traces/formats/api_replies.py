"""A table of the user's own whose rows hold, or are, an API's reply objects."""

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Rows

# What marks each API's object.
_MARKS = {
    "body.choices": "OpenAI Batch",
    "body.output": "OpenAI Batch",
    "choices.0.message": "OpenAI chat",
    "choices.0.finish_reason": "OpenAI completion",
    "output.0.type": "OpenAI Responses",
    "candidates.0.finishReason": "Gemini",
    "content.0.type": "Anthropic",
    "result.message": "Anthropic batch",
    "message.role": "chat",
}
ROW = "(the row)"


def read(rows: Rows) -> Log | None:
    if not (path := rows.first(*(start + mark for start in ("response.", "") for mark in _MARKS))):
        return None
    if set(rows.names) <= {"id", "custom_id", "response", "error", "result"}:
        raise BrittlemapError(
            f"{rows.file} is a batch's output, which holds no questions. Join it by `custom_id` "
            "with a table of `question` and `gold`."
        )
    reply = "response" if path.startswith("response.") else ROW
    if reply == ROW:
        not_options = {"choices": None} if path.startswith("choices") else {}
        rows = rows.adding(lambda row: {ROW: _reply(row)} | not_options)
    columns = {"response": reply, "question": rows.first("body.messages", "body.input")}
    paths = [f"{reply}.{name}" for name in ("model", "body.model", "modelVersion")]
    models = {str(model) for path in paths for model in rows.values(path)}
    if len(models) > 1 and not rows.has("model"):
        columns["model"] = rows.first(*paths)
    name = f"a table of {_MARKS[path.removeprefix('response.')]} replies"
    return Log(name, rows, columns, min(models, default=""), is_plain=True)


def _reply(row: dict[str, object]) -> dict[str, object]:
    """The row without the user's `answer`, which would pass for the model's."""
    return {name: value for name, value in row.items() if "answer" not in name.lower()}
