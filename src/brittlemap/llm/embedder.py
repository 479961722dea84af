"""Embeddings from an endpoint, cached text by text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.llm import cache
from brittlemap.llm.batch import Batch
from brittlemap.llm.failures import setting
from brittlemap.llm.replies import vector
from brittlemap.llm.server import Request

# OpenAI takes 8,192 tokens an input and 300,000 a request, and a token is at least a byte.
TEXT_BYTES, REQUEST_BYTES = 8_192, 300_000
SHORTEST_CUT = 100  # characters: the length of a shorter text is not what the server minds
BLANK = "."  # stands in for an empty text, which servers refuse


def endpoint_embedder(endpoint: Endpoint) -> Callable[[Sequence[str]], np.ndarray]:
    """The function returns a float32 row for each text, as the server scaled it."""

    def embed(texts: Sequence[str]) -> np.ndarray:
        nonlocal endpoint
        if not len(texts):
            return np.zeros((0, 0), dtype=np.float32)
        if cut := sum(len(text.encode(errors="replace")) > TEXT_BYTES for text in texts):
            warn(f"Only the first {TEXT_BYTES:,} bytes of {cut:,} long texts are embedded.")
        batch = embedding_batch(texts, endpoint)
        batch.send()
        endpoint = batch.endpoint
        while smaller := [new for old in batch.requests for new in _smaller(old, batch)]:
            batch.requests = smaller
            batch.send()
        if batch.missing():
            raise BrittlemapError(batch.shortfall("texts"))
        vectors = [vector(batch.replies[name]["float32"]) for name in batch.names]
        if len(sizes := set(map(len, vectors))) > 1:
            raise BrittlemapError(
                f"'{endpoint.model}' has given vectors of sizes {sorted(sizes)}, so that name has "
                f"stood for two models. Name this one with {setting('embedder', 'checkpoint')}."
            )
        return np.stack(vectors)

    return embed


def embedding_batch(texts: Sequence[str], endpoint: Endpoint) -> Batch:
    url = endpoint.address()
    cut = [text.encode(errors="replace")[:TEXT_BYTES].decode(errors="ignore") for text in texts]
    inputs = [start if text.strip() else BLANK for text, start in zip(texts, cut, strict=True)]
    extra = [endpoint.extra_body] if endpoint.extra_body else []
    names = [cache.key("embedding", url, endpoint.model, text, *extra) for text in inputs]
    group = partial(_requests, endpoint, endpoint.batch_size)
    return Batch(endpoint, "embedder", list(zip(names, inputs, strict=True)), group)


def _requests(endpoint: Endpoint, size: int, texts: Mapping[str, str]) -> list[Request]:
    # Every server knows "float"; the SDK's own choice is base64.
    body = {"model": endpoint.model, "encoding_format": "float"} | endpoint.extra_body
    return [Request(body | {"input": list(g.values())}, list(g)) for g in _groups(texts, size)]


def _smaller(request: Request, batch: Batch) -> list[Request]:
    """What to send in place of a request that was too long: its texts singly, or half its text."""
    if getattr(batch.errors.get(request.names[0]), "why", "") != "too long":
        return []
    (name, text), *others = texts = list(zip(request.names, request.body["input"], strict=True))
    if others:
        return _requests(batch.endpoint, 1, dict(texts))
    if len(text) < SHORTEST_CUT:
        return []
    warn(f"{text[:40]!r}... is too long to embed. Trying its first {len(text) // 2:,} characters.")
    return _requests(batch.endpoint, 1, {name: text[: len(text) // 2]})


def _groups(texts: Mapping[str, str], most: int) -> Iterator[dict[str, str]]:
    group: dict[str, str] = {}
    size = 0
    for name, text in texts.items():
        if len(group) == most or size + len(text.encode()) > REQUEST_BYTES:
            yield group
            group, size = {}, 0
        group[name] = text
        size += len(text.encode())
    if group:
        yield group
