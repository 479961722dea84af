"""A dry run: the requests and tokens to come, net of the cache. It sends nothing."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean

import pandas as pd

from brittlemap.core.cases import UNCATEGORIZED, Case, Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.diagnosis.table import diagnose
from brittlemap.llm.analyst import Part, first_batch
from brittlemap.llm.batch import Batch
from brittlemap.llm.chat import CHARACTERS_PER_TOKEN, estimated_tokens
from brittlemap.llm.embedder import embedding_batch
from brittlemap.llm.generator import generate, generator_batch
from brittlemap.llm.preflight import example
from brittlemap.llm.replies import usage
from brittlemap.llm.server import Request
from brittlemap.modes.labels import SAMPLE
from brittlemap.modes.sentences import sentences
from brittlemap.traces.load import load_traces

# Round guesses, for what only a tokenizer or the run itself can tell.
REPLY_TOKENS = {"generator": 150, "analyst": 60, "labeller": 15, "embedder": 0}
WRONG_SHARE, STEPS_PER_TRACE, STEP_CHARACTERS = 0.25, 4, 80
STEPS_PER_CLUSTER, STEPS_PER_OPERATION, MOST_OPERATIONS = 20, 10, 100


def dry_run(problems: pd.DataFrame | None, traces: pd.DataFrame | None, **roles: Endpoint) -> str:
    """A table with a row for each role that has an endpoint."""
    if not roles:
        return "No role uses an endpoint, so nothing will be sent."
    rows = []
    if (generator := roles.pop("generator", None)) and problems is not None:
        batch = generator_batch(problems["question"], generator)
        rows.append(_row(batch))
        if roles and not batch.requests:  # the cache has every reply
            traces = load_traces(generate(problems, generator), columns={"response": "response"})
    for role, endpoint in roles.items():
        if traces is not None and role == "analyst":
            rows.append(_row(first_batch([*map(Part, _cases(traces))], endpoint)))
        elif traces is not None and role == "embedder":
            rows.append(_row(embedding_batch(sentences(traces)["text"].tolist(), endpoint)))
        else:
            rows.append(_guess(role, endpoint, problems, traces))
    table = pd.DataFrame(rows)
    lines = [
        table.to_string(),
        "\n~ marks an estimate. Retries and further parts are not counted. Nothing was sent.",
    ]
    if (table["cached"] == "?").any():
        lines.append("? marks requests that depend on an earlier stage; some may be cached.")
    if "embedder" in roles:
        lines.append("The modes also embed single words, which are not counted.")
    return "\n".join(lines)


def _cases(traces: pd.DataFrame) -> list[Case]:
    """What `diagnose` would ask of an analyst."""
    asked: list[Case] = []

    def abstain(cases: Sequence[Case]) -> list[Diagnosis]:
        asked.extend(cases)
        return [Diagnosis(None, UNCATEGORIZED, "")] * len(cases)

    diagnose(traces, abstain)
    return asked


def _guess(
    role: str, endpoint: Endpoint, problems: pd.DataFrame | None, traces: pd.DataFrame | None
) -> pd.Series:
    """For a role whose input does not exist yet: a typical request, times a likely number."""
    texts = [] if problems is None else list(problems["question"] + problems["reference"])
    n_steps = STEPS_PER_TRACE * len(texts) if traces is None else sum(map(len, traces["steps"]))
    labels = n_steps / STEPS_PER_CLUSTER + min(n_steps / STEPS_PER_OPERATION, MOST_OPERATIONS)
    requests, steps_each = {
        "analyst": (WRONG_SHARE * len(texts), STEPS_PER_TRACE),
        "labeller": (labels, SAMPLE),
        "embedder": (n_steps / endpoint.batch_size, min(n_steps, endpoint.batch_size)),
    }[role]
    question = "x" * (sum(map(len, texts)) // max(1, len(texts)))
    steps = [str(number).ljust(STEP_CHARACTERS, "x") for number in range(steps_each)]
    return _row(example(role, endpoint, question, steps), times=ceil(requests))


def _row(batch: Batch, times: int | None = None) -> pd.Series:
    """With `times`, the batch is only an example of so many."""
    mark, scale = ("", 1) if times is None else ("~", times)
    count, usual = scale * len(batch.requests), REPLY_TOKENS[batch.role]
    limit = batch.endpoint.max_tokens if usual else 0
    seen = [n for reply in batch.replies.values() if (n := usage(reply).get("completion_tokens"))]
    cells = {
        "model": batch.endpoint.model,
        "cached": "?" if mark else f"{len(batch.replies):,}",
        "requests": f"{mark}{count:,}",
        "tokens in": _about(scale * sum(map(_tokens, batch.requests))),
        "tokens out": _about(count * fmean(seen or [min(usual, limit)])),
        "out at most": f"{mark}{count * limit:,}" if count * limit else "0",
    }
    return pd.Series(cells, name=batch.role)


def _tokens(request: Request) -> float:
    if "messages" in request.body:
        return estimated_tokens(request.body["messages"])
    return sum(map(len, request.body["input"])) / CHARACTERS_PER_TOKEN


def _about(count: float) -> str:
    return f"~{float(f'{count:.2g}'):,.0f}" if count else "0"
