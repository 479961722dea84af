"""What is kept of a server's JSON, and whether it is the model's reply to the whole prompt."""

import base64
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from brittlemap.llm.cache import Entry
from brittlemap.llm.failures import Rejected, RequestFailed, setting

SMALLEST_CONTEXT = 256  # tokens
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"  # Thai, Japanese and Chinese
# Each match takes at least one token, with any tokenizer.
_TOKEN = re.compile(rf"[{_UNSPACED}]{{1,3}}|[^\W\d_{_UNSPACED}]+|\d{{1,3}}|[^\w\s]+(?![^\W\d])")


def read(body: Mapping[str, Any], payload: Any) -> list[Entry]:
    """A reply for a chat, or one for each text to embed. Raises if the JSON holds none."""
    return [_message(payload)] if "messages" in body else _vectors(len(body["input"]), payload)


def fault(body: Mapping[str, Any], reply: Entry, role: str) -> RequestFailed | None:
    """Why a reply must not be used. A generator that runs out of tokens is itself a finding."""
    if role == "embedder":
        return None
    prompt = "\n".join(message["content"] for message in body["messages"])
    if (seen := usage(reply).get("prompt_tokens", 0)) >= SMALLEST_CONTEXT:
        # A cut prompt fills the context, or half of it, give or take a few special tokens.
        is_suspect = (seen + 4) % 512 <= 8 or 5 * seen < len(prompt)
        is_few = is_suspect and seen < 0.95 * len(_TOKEN.findall(prompt))
        if is_few or (seen >= 2048 and seen.bit_count() == 1):
            return Rejected(f"the server cut the prompt to {seen:,} tokens", "too long")
    if role == "generator" or reply["finish_reason"] != "length":
        return None
    # More tokens would not help a reply that went straight to its JSON, and then ran on.
    hidden = usage(reply).get("reasoning_tokens")
    thinks = hidden or "thinking" in reply or not re.match(r"\s*(```\w*\s*)?\{", reply["content"])
    return (
        RequestFailed(
            f"the model was still thinking. Raise {setting(role, 'max_tokens')}", "thinking"
        )
        if thinks
        else None
    )


def said(reply: Entry) -> str:
    """Its text. A server that forces JSON may file that under the thinking, and say nothing."""
    thinking = reply.get("thinking", "").strip()
    is_misfiled = thinking.endswith("}") and reply["finish_reason"] == "stop"
    return thinking if is_misfiled and not reply["content"].strip() else reply["content"]


def usage(reply: Mapping[str, Any]) -> dict[str, int]:
    """The server's counts of tokens, if it gave any."""
    given = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    given = given | (given.get("completion_tokens_details") or {})
    return {kind: count for kind, count in given.items() if isinstance(count, int)}


def vector(value: str | list[float]) -> np.ndarray:
    if isinstance(value, str):
        return np.frombuffer(base64.b64decode(value), dtype="<f4")
    return np.array(value, dtype="<f4")


def same(ours: list[Entry], theirs: list[Entry]) -> bool:
    """Equal in all that both record, but for the counts of tokens and 16-bit rounding."""

    def equal(field: str, a: Any, b: Any) -> bool:
        if field != "float32":
            return field == "usage" or a is None or b is None or a == b
        a, b = vector(a), vector(b)
        return len(a) == len(b) and bool(np.linalg.norm(a - b) <= 0.03 * np.linalg.norm(b))

    pairs = zip(ours, theirs, strict=True)
    return len(ours) == len(theirs) and all(equal(f, a[f], b.get(f)) for a, b in pairs for f in a)


def _message(payload: Any) -> Entry:
    choice = payload["choices"][0]
    message, finish_reason = choice["message"], choice.get("finish_reason") or ""
    content = _text(message.get("content"))
    thinking = _text(message.get("reasoning") or message.get("reasoning_content"))
    if isinstance(parts := message.get("content"), list):
        thinking += "".join(_text(part.get("thinking")) for part in parts)
    if message.get("refusal"):
        content, finish_reason = _text(message["refusal"]), "refusal"
    has_failed = finish_reason in ("error", "abort") or payload.get("error") or choice.get("error")
    if has_failed or not (content or finish_reason):
        raise ValueError("not a finished reply")
    return {
        "content": content,
        **({"thinking": thinking} if thinking.strip() else {}),
        "finish_reason": str(finish_reason),
        **{name: payload.get(name) for name in ("model", "system_fingerprint", "usage")},
    }


def _text(value: Any) -> str:
    """The text of a field that is null, a string or a list of typed parts."""
    if isinstance(value, list):
        value = "".join(part.get("text", "") for part in value if part["type"] == "text")
    # Half of a surrogate pair is valid JSON, but cannot be written as UTF-8.
    return re.sub("[\ud800-\udfff]", "\ufffd", value or "")


def _vectors(expected: int, payload: Any) -> list[Entry]:
    # Servers built on protobuf leave out an index of 0.
    items = sorted(payload["data"], key=lambda item: item.get("index") or 0)
    if [item.get("index") or 0 for item in items] != list(range(expected)):
        raise ValueError("not one vector for each text")
    vectors = np.stack([vector(item["embedding"]) for item in items])
    if vectors.ndim != 2 or not np.isfinite(vectors).all() or not vectors.any(axis=1).all():
        raise ValueError("not a usable vector")
    return [{"float32": base64.b64encode(row.tobytes()).decode()} for row in vectors]
