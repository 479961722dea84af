"""What a server's error means: try again, give up this request, or stop them all."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from httpx2 import Response

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError

LONGEST_RETRY_AFTER = 300.0  # seconds

# What servers say. They agree on no codes, so these are matched against the whole error.
_FILTERED = r"content.?(filter|policy|management)|moderat|flagged|invalid_prompt"
_CONTEXT = r"context.?(length|size|window|limit)"
_TOO_LONG = (
    r"(prompt|input) (is )?too (long|large)|above_max_length|maximum model length"
    r"|exceeds? the (available |maximum )?(context|number of tokens)"
)
_NO_SYSTEM = (
    r"(system|developer).(role|message|instruction|prompt)s? (is |are )?not (supp|enabled|allowed)"
    r"|not support\W+system|roles must alternate|only user and assistant roles"
)
_NO_MODEL = r"model_not_found|(invalid|unknown) model|model\b.{0,80}(not found|not exist)"
_DELAY = r"(?:retry.?delay|(?:retry|try again) (?:in|after))\W+((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
Why = Literal["filtered", "too long", "system role", "thinking", ""]


class RequestFailed(Exception):
    """One request failed, and others may succeed. Any BrittlemapError stops them all."""

    def __init__(self, reason: str = "", why: Why = "") -> None:
        super().__init__(reason)
        self.why = why


class Transient(RequestFailed):
    """The same request may succeed later."""

    def __init__(
        self, reason: str, why: Why = "", status: int = 0, retry_after: float | None = None
    ) -> None:
        super().__init__(reason, why)
        self.status, self.retry_after = status, retry_after


class Rejected(RequestFailed):
    """The server will never take this prompt."""


class Unsent(RequestFailed):
    """The run ended before this request was answered."""


def setting(role: str, name: str) -> str:
    """Where a user changes a setting."""
    flag = "analyst-model" if (role, name) == ("analyst", "model") else name.replace("_", "-")
    option = f" (--{flag})" if role in ("generator", "analyst") else ""
    return f"`{name}` in [{role}]{option}"


def meaning(endpoint: Endpoint, role: str, response: Response, body: str, said: str) -> Exception:
    """`body` is the server's whole error, and `said` the part that a message may quote."""
    url, status, body = endpoint.shown_address(), response.status_code, body.lower()
    wait = _retry_after(response.headers, body)
    if status in (400, 403, 422, 451) and re.search(_FILTERED, body):
        return Rejected(said, "filtered")
    if status in (400, 422, 500) and re.search(_NO_SYSTEM, body):
        return Rejected(said, "system role")
    never_fits = status == 413 or (status == 429 and "request too large" in body)
    if never_fits or (status in (400, 422, 500) and re.search(_TOO_LONG, body)):
        return Rejected(said, "too long")
    # A server whose slots share one context also says this when it is merely busy.
    why: Why = "too long" if re.search(_CONTEXT, body) else ""
    if why and status in (400, 422):
        return Rejected(said, why)
    if "insufficient_quota" in body or (status == 402 and wait is None and "in_flight" not in body):
        return BrittlemapError(f"The {role}'s quota is exhausted ({said}). Add credit.")
    if status in (401, 403):
        if endpoint.key():
            return BrittlemapError(f"{url} refused the key in {endpoint.variable()} ({said}).")
        return BrittlemapError(
            f"{url} wants a key, and none was sent ({said}). Put it in a variable, and name that "
            f"with {setting(role, 'key_variable')}."
        )
    passes = status in (402, 408, 409, 429) or (status >= 500 and status != 501)
    if {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), passes):
        if wait is not None and wait > LONGEST_RETRY_AFTER:
            return BrittlemapError(f"{url} asks for a wait of {wait:.0f} s ({said}).")
        return Transient(said, why, status, wait)
    if status in (404, 405, 410, 501) or status < 400 or re.search(_NO_MODEL, body):
        return BrittlemapError(
            f"{url} does not serve '{endpoint.model}' as {role} ({said}). Change "
            f"{setting(role, 'model')}, or check the base URL, which usually ends in /v1."
        )
    for word, name, advice in _remedies(endpoint):
        if re.search(word, body):
            return RequestFailed(f"{said} Set {setting(role, name)} to {advice}")
    return Rejected(said)


def _remedies(endpoint: Endpoint) -> list[tuple[str, str, str]]:
    """A word in a server's refusal of a request, the setting that mends it, and how."""
    formats = [f for f in ("json_schema", "json_object", "text") if f != endpoint.response_format]
    return [
        *(
            (rf"\b{re.escape(name.lower())}\b", "extra_body", f"a body without '{name}'")
            for name in endpoint.extra_body
        ),
        ("batch", "batch_size", "a smaller number"),
        ("max_completion_tokens", "token_field", "the field that the server names"),
        ("temperature", "temperature", 'omit, or a reasoning model\'s effort to "none"'),
        ("reasoning.?effort", "reasoning_effort", "another value, or leave it out"),
        ("json_schema|json_object|response_format", "response_format", " or ".join(formats)),
    ]


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """The wait that a server asks for: a header of seconds or a date (RFC 9110), or in words."""
    for name, unit in (("retry-after-ms", "ms"), ("retry-after", "s")):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * _SECONDS[unit]
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    if delay := re.search(_DELAY, body):
        parts = re.findall(r"([\d.]+) ?(ms|[hms])", delay[1])
        return sum(float(number) * _SECONDS[unit] for number, unit in parts)
    return None
