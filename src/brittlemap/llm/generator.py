"""The generator: a model solves each problem, and its replies become rows of traces."""

from collections.abc import Iterable

import pandas as pd
from pydantic import BaseModel

from brittlemap.core.endpoint import Endpoint, Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.llm.batch import Batch
from brittlemap.llm.cache import rejections
from brittlemap.llm.chat import chat_batch, complete, warn_rejected
from brittlemap.llm.failures import setting
from brittlemap.llm.prompts import conversation

COPIED = ("gold", "reference", "group", "skill")


class SolutionForm(BaseModel):
    steps: list[str]
    final_answer: str


class IncompleteError(BrittlemapError):
    """Some problems have no reply. `traces` holds those of the others."""

    def __init__(self, message: str, traces: pd.DataFrame) -> None:
        super().__init__(message)
        self.traces = traces


def generate(problems: pd.DataFrame, model: Served) -> pd.DataFrame:
    """A trace for each of `load_problems`' rows, in order. A reply is kept as it came.

    `model` is a served model's name, or its settings.
    """
    if not (isinstance(problems, pd.DataFrame) and {"id", "question"} <= set(problems.columns)):
        raise BrittlemapError("The problems need an id and a question, as load_problems gives.")
    endpoint, limit = as_endpoint(model), setting("generator", "max_tokens")
    complete(batch := generator_batch(problems["question"], endpoint))
    replies = [batch.replies.get(name) for name in batch.names]
    asked = list(zip(map(str, problems["id"]), replies, strict=True))
    said = {f"id {id}": reply["said"] for id, reply in asked if reply and "rejected" in reply}
    if len(said) > 1 and all("rejected" in reply for reply in replies if reply):
        raise BrittlemapError(
            f"The server would take none of the prompts ({next(iter(said.values()))}). Check "
            f"{limit}, which counts towards the context. To ask again with the same settings, "
            f"delete {rejections()}."
        )
    warn_rejected("generator", said, "refused")
    if cut := sum(reply["finish_reason"] == "length" for reply in replies if reply):
        warn(f"{cut:,} of the replies reached the limit of {endpoint.max_tokens} tokens: {limit}.")
    if missing := [id for id, reply in asked if reply is None]:
        shown = ", ".join(missing[:10]) + (", ..." if len(missing) > 10 else "")
        raise IncompleteError(batch.shortfall(f"problems (id {shown})"), _traces(problems, batch))
    return _traces(problems, batch)


def generator_batch(questions: Iterable[str], endpoint: Endpoint) -> Batch:
    conversations = [conversation("generator", question) for question in questions]
    return chat_batch(endpoint, "generator", conversations, SolutionForm)


def _traces(problems: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    thinks = any("thinking" in reply for reply in batch.replies.values())
    return pd.DataFrame(
        {
            "id": problem["id"],
            "model": batch.endpoint.model,
            "question": problem["question"],
            **({"thinking": reply.get("thinking", "")} if thinks else {}),
            "response": reply["content"],
            "finish_reason": reply["finish_reason"],
            **{column: problem[column] for column in COPIED if problem.get(column)},
        }
        for problem, name in zip(problems.to_dict("records"), batch.names, strict=True)
        if (reply := batch.replies.get(name))
    )
