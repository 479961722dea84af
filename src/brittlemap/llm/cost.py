"""The requests and tokens that some batches will cost, net of the cache."""

from collections.abc import Iterable
from statistics import fmean

import pandas as pd

from brittlemap.llm.batch import Batch
from brittlemap.llm.chat import CHARACTERS_PER_TOKEN, estimated_tokens
from brittlemap.llm.checkpoints import Checkpoint
from brittlemap.llm.replies import usage
from brittlemap.llm.server import Request

REPLY_TOKENS = {"generator": 150, "analyst": 60, "labeller": 15, "embedder": 0}  # round guesses


def row(batch: Batch, name: str = "", times: float = 1, is_guess: bool = False) -> pd.Series:
    """A batch that is only like the real ones stands for so many `times` itself."""
    requests, usual = batch.to_send(), REPLY_TOKENS[batch.role]
    mark, count = "~" * is_guess, round(times * len(requests))
    limit = batch.endpoint.max_tokens if usual else 0
    seen = [n for reply in batch.replies.values() if (n := usage(reply).get("completion_tokens"))]
    cells = {
        "model": batch.endpoint.model,
        "cached": "?" if is_guess else f"{len(batch.replies):,}",
        "requests": f"{mark}{count:,}",
        "tokens in": _about(times * sum(map(_tokens, requests))),
        "tokens out": _about(count * fmean(seen or [min(usual, limit)])),
        "out at most": f"{mark}{count * limit:,}" if count * limit else "0",
    }
    return pd.Series(cells, name=name or batch.role)


def table(rows: Iterable[pd.Series]) -> str:
    costs = pd.DataFrame(rows).fillna("")
    notes = ["~ marks an estimate."]
    if (costs["cached"] == "?").any():
        notes.append("? marks requests that depend on earlier replies; some may be cached.")
    return f"{costs.to_string()}\n{' '.join(notes)}"


def checks(known: Checkpoint, jobs: int = 1, is_run: bool = False) -> list[pd.Series]:
    """A row for the requests that tell which checkpoint is served: before each job, and at the
    start of a run. The first job of all sends none, since it chooses them."""
    now = len(known.witnesses) * known.is_checked
    count = now * (1 + is_run) + (now + known.room()) * (jobs - 1)
    cells = {"model": known.endpoint.model, "requests": f"{'~' * (jobs > 1)}{count}"}
    return [pd.Series(cells, name=f"check the {known.role}")] if count else []


def plan(rows: Iterable[pd.Series]) -> str:
    return (
        f"{table(rows)}\nNothing was sent. Retries, an analyst's longer thinking and the parts of "
        "long solutions are not counted."
    )


def _tokens(request: Request) -> float:
    if "messages" in request.body:
        return estimated_tokens(request.body["messages"])
    return sum(map(len, request.body["input"])) / CHARACTERS_PER_TOKEN


def _about(count: float) -> str:
    return f"~{float(f'{count:.2g}'):,.0f}" if count else "0"
