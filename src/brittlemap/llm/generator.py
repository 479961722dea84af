"""The generator: a model solves each problem, and its replies become rows of traces."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel

from brittlemap.core.endpoint import Endpoint, Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.llm.batch import Request
from brittlemap.llm.cache import Reply, rejections
from brittlemap.llm.chat import chat_requests, complete, uncached, warn_rejected
from brittlemap.llm.prompts import conversation
from brittlemap.llm.server import setting

if TYPE_CHECKING:
    import pandas as pd

COPIED = ("gold", "reference", "group", "skill")


class Solution(BaseModel):
    steps: list[str]
    final_answer: str


class IncompleteError(BrittlemapError):
    """Some problems have no reply. `rows` holds the traces of the others."""

    def __init__(self, message: str, rows: list[dict[str, str]]) -> None:
        super().__init__(message)
        self.rows = rows


def generator_requests(questions: Iterable[str], endpoint: Endpoint) -> list[Request]:
    return chat_requests(endpoint, [conversation("generator", q) for q in questions], Solution)


def generate(problems: pd.DataFrame, model: Served) -> pd.DataFrame:
    """A trace for each problem, in order. A reply is kept as it came, however it is formed."""
    import pandas as pd

    endpoint = as_endpoint(model)
    requests = generator_requests(problems["question"], endpoint)
    replies, outcome = complete(endpoint, "generator", requests)
    rows = _rows(problems, endpoint, replies)
    asked = list(zip(map(str, problems["id"]), replies, strict=True))
    missing = [id for id, reply in asked if reply is None]
    said = {f"id {id}": reply["said"] for id, reply in asked if reply and "rejected" in reply}
    if len(said) > 1 and all("rejected" in reply for reply in replies if reply):
        raise BrittlemapError(
            f"The server would take none of the prompts ({next(iter(said.values()))}). Check "
            f"{setting('generator', 'max_tokens')}, which counts towards the context. To ask "
            f"again with the same settings, delete {rejections()}."
        )
    warn_rejected("generator", said, "refused")
    if cut := sum(row["finish_reason"] == "length" for row in rows):
        limit = setting("generator", "max_tokens")
        warn(f"{cut:,} of the replies reached the limit of {endpoint.max_tokens} tokens: {limit}.")
    if missing:
        shown = ", ".join(missing[:10]) + (", ..." if len(missing) > 10 else "")
        raise IncompleteError(
            f"Replies are missing for {len(missing):,} of {len(problems):,} problems (id {shown}). "
            f"{outcome.explain()} The same command requests only what is missing.",
            rows,
        )
    return pd.DataFrame(rows)


def cached_rows(problems: pd.DataFrame, endpoint: Endpoint) -> list[dict[str, str]]:
    """The traces that `generate` would give without a request."""
    requests = generator_requests(problems["question"], endpoint)
    known, _ = uncached(requests)
    return _rows(problems, endpoint, [known.get(request.names[0]) for request in requests])


def _rows(
    problems: pd.DataFrame, endpoint: Endpoint, replies: Sequence[Reply | None]
) -> list[dict[str, str]]:
    thinks = any(reply and "thinking" in reply for reply in replies)
    return [
        {
            "id": problem["id"],
            "model": endpoint.model,
            "question": problem["question"],
            **({"thinking": reply.get("thinking", "")} if thinks else {}),
            "response": reply["content"],
            "finish_reason": reply["finish_reason"],
            **{column: problem[column] for column in COPIED if problem.get(column)},
        }
        for problem, reply in zip(problems.to_dict("records"), replies, strict=True)
        if reply is not None
    ]
