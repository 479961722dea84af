"""A dry run: the requests and tokens to come, net of the cache. It sends nothing."""

from collections.abc import Sequence
from math import ceil
from statistics import fmean

import pandas as pd

from brittlemap.core.cases import Case
from brittlemap.core.endpoint import Endpoint
from brittlemap.llm.analyst import Finding, case_conversation, first_parts
from brittlemap.llm.batch import Request
from brittlemap.llm.chat import (
    CHARACTERS_PER_TOKEN,
    chat_requests,
    estimated_tokens,
    tokens,
    uncached,
)
from brittlemap.llm.embedder import embedding_requests
from brittlemap.llm.generator import cached_rows, generator_requests
from brittlemap.llm.labeller import sample_conversation

# Round guesses, for what only a tokenizer or the run itself can tell.
REPLY_TOKENS = {"generator": 150, "analyst": 60, "labeller": 15}
WRONG_SHARE, STEPS_PER_TRACE, STEP = 0.25, 4, "x" * 80
STEPS_PER_CLUSTER, STEPS_PER_MODE, MOST_MODES = 20, 10, 2200


def dry_run(
    problems: pd.DataFrame | None,
    traces: pd.DataFrame | None,
    *,
    generator: Endpoint | None = None,
    analyst: Endpoint | None = None,
    labeller: Endpoint | None = None,
    embedder: Endpoint | None = None,
) -> str:
    """A table with a row for each role that has an endpoint. `traces` is the trace table."""
    estimates = []
    if generator and problems is not None:
        requests = generator_requests(problems["question"], generator)
        estimates.append(_known("generator", generator, requests))
        if traces is None and estimates[0]["requests"] == "0" and (analyst or labeller or embedder):
            traces = _cached_traces(problems, generator)
    if traces is not None:
        n_steps = sum(map(len, traces["steps"]))
    else:
        n_steps = STEPS_PER_TRACE * (0 if problems is None else len(problems))
    if analyst:
        estimates.append(_analyst(analyst, problems, traces))
    if labeller:
        from brittlemap.modes.names.clusters import SAMPLE

        labels = n_steps / STEPS_PER_CLUSTER + min(n_steps / STEPS_PER_MODE, MOST_MODES)
        typical = sample_conversation([STEP] * SAMPLE)
        estimates.append(_guess("labeller", labeller, labels, estimated_tokens(typical)))
    if embedder:
        estimates.append(_embedder(embedder, traces, n_steps))
    if not estimates:
        return "No role uses an endpoint, so nothing will be sent."
    table = pd.DataFrame(estimates)
    lines = [
        table.to_string(),
        "\n~ marks an estimate. Retries and further parts are not counted. Nothing was sent.",
    ]
    if (table["cached"] == "?").any():
        lines.append("? marks requests that depend on an earlier stage; some may be cached.")
    if embedder:
        lines.append("The modes embed the sentences again without their story: up to twice this.")
    return "\n".join(lines)


def _cached_traces(problems: pd.DataFrame, generator: Endpoint) -> pd.DataFrame:
    from brittlemap.traces.load import graded_table

    rows = pd.DataFrame(cached_rows(problems, generator))
    return graded_table(rows, columns={"response": "response"})[0]


def _analyst(
    endpoint: Endpoint, problems: pd.DataFrame | None, traces: pd.DataFrame | None
) -> pd.Series:
    if traces is not None:
        from brittlemap.traces.references import with_references

        wrong = with_references(traces[traces["status"] == "wrong"])
        cases = [
            Case(row.question, row.steps, row.answer, row.gold, row.reference)
            for row in wrong.itertuples()
            if len(row.steps)
        ]
        conversations = [case_conversation(case, first_parts(case, endpoint)[0]) for case in cases]
        return _known("analyst", endpoint, chat_requests(endpoint, conversations, Finding))
    steps = [STEP] * STEPS_PER_TRACE
    sizes = [
        estimated_tokens(
            case_conversation(Case(row.question, steps, row.gold, row.gold, row.reference))
        )
        for row in ([] if problems is None else problems.itertuples())
    ]
    return _guess("analyst", endpoint, WRONG_SHARE * len(sizes), fmean(sizes or [0]))


def _embedder(endpoint: Endpoint, traces: pd.DataFrame | None, n_steps: int) -> pd.Series:
    if traces is None:
        size = n_steps * len(STEP) / CHARACTERS_PER_TOKEN
        return _row("embedder", endpoint, ceil(n_steps / endpoint.batch_size), size, 0)
    from brittlemap.modes.sentences import sentences as sentences_of

    _, known, requests = embedding_requests(sentences_of(traces)["text"].tolist(), endpoint)
    characters = sum(len(text) for request in requests for text in request.body["input"])
    size = characters / CHARACTERS_PER_TOKEN
    return _row("embedder", endpoint, len(requests), size, 0, len(known))


def _known(role: str, endpoint: Endpoint, requests: Sequence[Request]) -> pd.Series:
    known, remaining = uncached(requests)
    seen = [count for reply in known.values() if (count := tokens(reply, "completion_tokens"))]
    each = fmean(seen) if seen else min(REPLY_TOKENS[role], endpoint.max_tokens)
    size = sum(estimated_tokens(request.body["messages"]) for request in remaining)
    return _row(role, endpoint, len(remaining), size, each * len(remaining), len(known))


def _guess(role: str, endpoint: Endpoint, requests: float, size: float) -> pd.Series:
    count, each = ceil(requests), min(REPLY_TOKENS[role], endpoint.max_tokens)
    return _row(role, endpoint, count, count * size, count * each)


def _row(
    role: str, endpoint: Endpoint, count: int, sent: float, back: float, cached: int | None = None
) -> pd.Series:
    """`cached` is None when the requests are not yet known, and so are a guess."""
    mark = "~" if cached is None else ""
    most = 0 if role == "embedder" else count * endpoint.max_tokens
    cells = {
        "model": endpoint.model,
        "cached": "?" if cached is None else f"{cached:,}",
        "requests": f"{mark}{count:,}",
        "tokens in": _about(sent),
        "tokens out": _about(back),
        "out at most": f"{mark}{most:,}" if most else "0",
    }
    return pd.Series(cells, name=role)


def _about(count: float) -> str:
    return f"~{float(f'{count:.2g}'):,.0f}" if count else "0"
