"""Chat requests: what is sent for a role, and whether a reply has its form."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from brittlemap.core.endpoint import OMIT, Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.grading.replies import parse_reply
from brittlemap.llm import cache
from brittlemap.llm.batch import Batch
from brittlemap.llm.failures import RequestFailed, Transient, Unsent
from brittlemap.llm.replies import said
from brittlemap.llm.server import Request

Messages = Sequence[Mapping[str, str]]
Form = TypeVar("Form", bound=BaseModel)
# A conversation, and a check that returns the value, or raises ValueError if it does not fit.
Question = tuple[Messages, Callable[[Form], Form]]
CHARACTERS_PER_TOKEN, TOKENS_PER_MESSAGE = 3.5, 4  # round guesses, without the model's tokenizer
_ESCAPE = re.compile(r'(\\["\\/]|\\u[0-9a-fA-F]{4}|\\[nt](?![a-z])|\\n(?!eq?\b))|\\')


def chat_batch(
    endpoint: Endpoint, role: str, conversations: Sequence[Messages], form: type[BaseModel]
) -> Batch:
    """At temperature 0 equal conversations share a reply. Otherwise each is its own sample."""
    url, settings = endpoint.address(), _settings(endpoint, form)
    seen: Counter[str] = Counter()
    wanted = []
    for messages in conversations:
        name = cache.key(url, settings | _worded(messages, "cached_as"))
        seen[name] += 1
        is_new_sample = settings.get("temperature") != 0 and seen[name] > 1
        body = settings | _worded(messages, "content")
        wanted.append((cache.key(name, seen[name]) if is_new_sample else name, body))
    return Batch(endpoint, role, wanted, lambda some: [Request(some[n], [n]) for n in some])


class NotCached(Exception):
    """A chat that may not send needs a reply that is not cached."""


class Chat:
    """A model in a role, whose checkpoint is checked once however often it is asked."""

    def __init__(self, endpoint: Endpoint, role: str, may_send: bool = True) -> None:
        self.endpoint, self.role, self.may_send = endpoint, role, may_send

    def ask(
        self, form: type[Form], questions: Sequence[Question[Form]]
    ) -> list[Form | ValueError | RequestFailed]:
        """Each valid value; or why the reply was still invalid after the model was told its fault;
        or why that one request failed. Servers do not always enforce a form."""
        results: dict[int, Form | ValueError | RequestFailed] = {}
        asking = {position: messages for position, (messages, _) in enumerate(questions)}
        for _ in range(2):
            batch = chat_batch(self.endpoint, self.role, list(asking.values()), form)
            if self.may_send:
                batch.send()
            elif batch.requests:
                raise NotCached
            self.endpoint, failed = batch.endpoint, own_failures(batch, len(questions))
            if len(failed) < len(batch.errors):
                raise BrittlemapError(batch.shortfall("requests"))
            for position, name in zip(list(asking), batch.names, strict=True):
                messages, (_, check) = asking.pop(position), questions[position]
                if name in failed:
                    results.setdefault(position, failed[name])
                    continue
                try:
                    results[position] = check(_read_form(batch.replies[name], form))
                except ValueError as fault:
                    results[position] = fault
                    asking[position] = _correction(messages, batch.replies[name], fault)
        return [results[position] for position in range(len(questions))]


def own_failures(batch: Batch, asked: int) -> dict[str, RequestFailed]:
    """The failures that are their prompts' own, and cost nothing more. One that names no cause is
    the server's or a setting's if it strikes most prompts, or over 5% if it may pass."""
    failed = {name: e for name, e in batch.errors.items() if isinstance(e, RequestFailed)}
    vague = [failure for failure in failed.values() if failure.why not in ("filtered", "too long")]
    passing = sum(isinstance(failure, Transient) for failure in vague)
    has_stopped = any(isinstance(e, BrittlemapError | Unsent) for e in batch.errors.values())
    if has_stopped or len(vague) > max(1, asked / 2) or passing > max(1, asked / 20):
        return {}
    return failed


def warn_failed(role: str, failures: Mapping[str, Exception], result: str) -> None:
    """Name the prompts that got no usable reply."""
    if failures:
        lines = "".join(f"\n  {name}: {why}" for name, why in list(failures.items())[:10])
        rest = f"\n  and {', '.join(list(failures)[10:])}" if len(failures) > 10 else ""
        warn(f"The {role} gave no usable reply to {len(failures):,} prompts. {result}{lines}{rest}")


def estimated_tokens(messages: Messages) -> float:
    return sum(TOKENS_PER_MESSAGE + len(m["content"]) / CHARACTERS_PER_TOKEN for m in messages)


def _worded(messages: Messages, text: str) -> dict[str, Any]:
    """A reworded message is `cached_as` it was, so that its paid replies are found."""
    worded = [{"role": m["role"], "content": m.get(text, m["content"])} for m in messages]
    return {"messages": worded}


def _settings(endpoint: Endpoint, form: type[BaseModel]) -> dict[str, Any]:
    """The body but for its messages. Paid replies are found by it, so any change loses them."""
    settings: dict[str, Any] = {"model": endpoint.model, endpoint.token_field: endpoint.max_tokens}
    if endpoint.temperature != OMIT:
        settings["temperature"] = float(endpoint.temperature)
    if endpoint.response_format == "json_object":
        settings["response_format"] = {"type": "json_object"}
    elif endpoint.response_format == "json_schema":
        name = form.__name__.removesuffix("Form").lower()
        schema = {"name": name, "strict": True, "schema": _schema(form)}
        settings["response_format"] = {"type": "json_schema", "json_schema": schema}
    if endpoint.reasoning_effort:
        settings["reasoning_effort"] = endpoint.reasoning_effort
    return settings | endpoint.extra_body


def _schema(form: type[BaseModel]) -> dict[str, Any]:
    """Written without titles and descriptions, so that rewording code keeps the cache's names."""
    whole = form.model_json_schema()

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return plain(whole["$defs"][node["$ref"].rpartition("/")[2]])
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            closed = {"required": list(fields), "additionalProperties": False}
            return {"type": "object", "properties": fields, **closed}
        kept = {key: value for key, value in node.items() if key not in ("title", "description")}
        return kept | {"items": plain(node["items"])} if "items" in node else kept

    return plain(whole)


def _correction(messages: Messages, reply: cache.Entry, fault: ValueError) -> Messages:
    return [
        *messages,
        {"role": "assistant", "content": reply["content"].strip()[:2000] or "(nothing)"},
        {"role": "user", "content": f"That reply is invalid: {fault}. Give only the JSON object."},
    ]


def _read_form(reply: cache.Entry, form: type[Form]) -> Form:
    """The last JSON object after any thinking. The faults' wording is part of later requests."""
    if reply["finish_reason"] in ("refusal", "content_filter"):
        raise ValueError("it is a refusal")
    objects = _objects(parse_reply(said(reply)).said)
    if not objects:
        cut = reply["finish_reason"] == "length"
        raise ValueError("it reached the limit on tokens" if cut else "it holds no JSON object")
    fitting = [found for found in objects if found.keys() & form.model_fields.keys()]
    try:
        return form.model_validate((fitting or objects)[-1])
    except ValidationError as error:
        places = [[key for key in fault["loc"] if isinstance(key, str)] for fault in error.errors()]
        keys = sorted({f'"{place[-1]}"' for place in places})
        raise ValueError(f"it has no allowed value for {' or '.join(keys)}") from None


def _objects(text: str) -> list[dict[str, Any]]:
    # Not json-repair, which would close a reply that was cut off, and change the faults.
    # LaTeX such as \times would be read as a tab, and \sqrt is no escape at all.
    text = _ESCAPE.sub(lambda escape: escape[1] or "\\\\", text)
    decoder, found, end = json.JSONDecoder(strict=False), [], 0
    for brace in re.finditer(r'\{\s*"', text):
        if brace.start() >= end:
            try:
                value, end = decoder.raw_decode(text, brace.start())
            except (ValueError, RecursionError):
                continue
            found.append(value)
    return found
