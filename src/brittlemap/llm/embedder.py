"""Embeddings from an endpoint, cached text by text."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.llm import cache
from brittlemap.llm.batch import Batch
from brittlemap.llm.failures import Rejected
from brittlemap.llm.server import Request

# OpenAI takes 8,192 tokens an input and 300,000 a request, and a token is at least a byte.
TEXT_BYTES, REQUEST_BYTES = 8_192, 300_000
SHORTEST_CUT = 100  # characters: the length of a shorter text is not what the server minds
BLANK = "."  # stands in for an empty text, which servers refuse


def endpoint_embedder(endpoint: Endpoint) -> Callable[[Sequence[str]], np.ndarray]:
    """The function returns a float32 row for each text, as the server scaled it."""

    def embed(texts: Sequence[str]) -> np.ndarray:
        if not len(texts):
            return np.zeros((0, 0), dtype=np.float32)
        if cut := sum(len(text.encode(errors="replace")) > TEXT_BYTES for text in texts):
            warn(f"Only the first {TEXT_BYTES:,} bytes of {cut:,} long texts are embedded.")
        batch = embedding_batch(texts, endpoint)
        batch.send()
        while smaller := [new for old in batch.requests for new in _smaller(old, batch)]:
            batch.requests = smaller
            batch.send()
        if batch.missing():
            raise BrittlemapError(batch.shortfall("texts"))
        vectors = [_vector(batch.replies[name]["float32"]) for name in batch.names]
        if len(sizes := set(map(len, vectors))) > 1:
            raise BrittlemapError(
                f"'{endpoint.model}' has given vectors of sizes {sorted(sizes)}, so that name has "
                "stood for two models. Serve the present one under a new name."
            )
        return np.stack(vectors)

    return embed


def embedding_batch(texts: Sequence[str], endpoint: Endpoint) -> Batch:
    url = endpoint.address()
    cut = [text.encode(errors="replace")[:TEXT_BYTES].decode(errors="ignore") for text in texts]
    inputs = [start if text.strip() else BLANK for text, start in zip(texts, cut, strict=True)]
    extra = [endpoint.extra_body] if endpoint.extra_body else []
    names = [cache.key("embedding", url, endpoint.model, text, *extra) for text in inputs]
    batch = Batch(endpoint, "embedder", names)
    wanted = {n: text for n, text in zip(names, inputs, strict=True) if n not in batch.replies}
    batch.requests = [_request(some, endpoint) for some in _groups(wanted, endpoint.batch_size)]
    return batch


def _request(texts: Mapping[str, str], endpoint: Endpoint) -> Request:
    # Every server knows "float"; the SDK's own choice is base64.
    body = {"model": endpoint.model, "input": list(texts.values()), "encoding_format": "float"}
    return Request(body | endpoint.extra_body, list(texts), partial(_read, len(texts)))


def _smaller(request: Request, batch: Batch) -> list[Request]:
    """What to send in place of a request that was too long: its texts singly, or half its text."""
    error, endpoint = batch.errors.get(request.names[0]), batch.endpoint
    if not (isinstance(error, Rejected) and error.why == "too long"):
        return []
    texts = dict(zip(request.names, request.body["input"], strict=True))
    if len(texts) > 1:
        return [_request({name: text}, endpoint) for name, text in texts.items()]
    ((name, text),) = texts.items()
    if len(text) < SHORTEST_CUT:
        return []
    warn(f"{text[:40]!r}... is too long to embed. Trying its first {len(text) // 2:,} characters.")
    return [_request({name: text[: len(text) // 2]}, endpoint)]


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


def _read(expected: int, payload: Any) -> list[cache.Entry]:
    # Servers built on protobuf leave out an index of 0.
    items = sorted(payload["data"], key=lambda item: item.get("index") or 0)
    if [item.get("index") or 0 for item in items] != list(range(expected)):
        raise ValueError("not one vector for each text")
    vectors = np.stack([_vector(item["embedding"]) for item in items])
    if vectors.ndim != 2 or not np.isfinite(vectors).all() or not vectors.any(axis=1).all():
        raise ValueError("not a usable vector")
    return [{"float32": base64.b64encode(vector.tobytes()).decode()} for vector in vectors]


def _vector(value: str | list[float]) -> np.ndarray:
    if isinstance(value, str):
        return np.frombuffer(base64.b64decode(value), dtype="<f4")
    return np.array(value, dtype="<f4")
