"""Replies that must have a form. Servers do not always enforce one, so each is checked here."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.replies import parse_reply
from brittlemap.llm import cache
from brittlemap.llm.chat import Messages, chat_batch, complete

Form = TypeVar("Form", bound=BaseModel)
_ESCAPE = re.compile(r'(\\["\\/]|\\u[0-9a-fA-F]{4}|\\[nt](?![a-z])|\\n(?!eq?\b))|\\')


class NotTaken(ValueError):
    """The server will never take the prompt, so there is nothing to correct."""

    def __init__(self, reply: cache.Entry) -> None:
        super().__init__(reply["said"])
        self.too_long = reply["rejected"] == "too long"


def ask(
    endpoint: Endpoint,
    role: str,
    conversations: Sequence[Messages],
    form: type[Form],
    check: Callable[[int, Form], None] = lambda position, value: None,
) -> list[Form | ValueError]:
    """Each valid value, or why the reply was still invalid after the model was told its fault.

    `check` raises ValueError for a value that does not fit the conversation at that position.
    """
    results: dict[int, Form | ValueError] = {}
    asking = dict(enumerate(conversations))
    for _ in range(2):
        complete(batch := chat_batch(endpoint, role, list(asking.values()), form))
        if batch.missing():
            raise BrittlemapError(batch.shortfall("requests"))
        again: dict[int, Messages] = {}
        for (position, messages), name in zip(asking.items(), batch.names, strict=True):
            reply = batch.replies[name]
            if "rejected" in reply:
                results.setdefault(position, NotTaken(reply))
                continue
            try:
                results[position] = value = _read_form(reply, form)
                check(position, value)
            except ValueError as fault:
                results[position] = fault
                again[position] = _correction(messages, reply, fault)
        asking = again
    return [results[position] for position in range(len(conversations))]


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
    objects = _objects(parse_reply(reply["content"]).said)
    if not objects:
        cut = reply["finish_reason"] == "length"
        raise ValueError("it reached the limit on tokens" if cut else "it holds no JSON object")
    fitting = [found for found in objects if found.keys() & form.model_fields.keys()]
    try:
        return form.model_validate((fitting or objects)[-1])
    except ValidationError as error:
        keys = sorted({f'"{fault["loc"][0]}"' for fault in error.errors()})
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
