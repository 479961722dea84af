"""Chat requests: what is sent for a role, what is kept of a reply, and whether it has its form."""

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
from brittlemap.llm.failures import Rejected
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
    bodies = [{**settings, "messages": list(messages)} for messages in conversations]
    seen: Counter[str] = Counter()
    names = []
    for body in bodies:
        name = cache.key(url, body)
        seen[name] += 1
        is_new_sample = settings.get("temperature") != 0 and seen[name] > 1
        names.append(cache.key(name, seen[name]) if is_new_sample else name)
    batch = Batch(endpoint, role, names)
    distinct = dict(zip(names, bodies, strict=True)).items()
    batch.requests = [Request(body, [n], _read) for n, body in distinct if n not in batch.replies]
    return batch


def complete(batch: Batch) -> None:
    """Send it. A prompt that will never be taken gets an empty reply, whose `rejected` says why."""
    batch.send()
    rejected = {name: error for name, error in batch.errors.items() if isinstance(error, Rejected)}
    # An error that names no cause is the prompt's own only if it is rare and others get through.
    unexplained = sum(error.why == "invalid" for error in rejected.values())
    is_rare = bool(batch.replies) and unexplained <= max(1, len(batch.names) // 100)
    for name, error in rejected.items():
        finish_reason = "content_filter" if error.why == "filtered" else "refusal"
        reply = {"content": "", "finish_reason": finish_reason}
        reply |= {"rejected": error.why, "said": str(error)}
        if error.why != "invalid":
            cache.store(name, reply)
        if error.why != "invalid" or is_rare:
            batch.replies[name] = reply


def ask(
    endpoint: Endpoint, role: str, form: type[Form], questions: Sequence[Question[Form]]
) -> list[Form | ValueError | Rejected]:
    """Each valid value; or why the reply was still invalid after the model was told its fault; or
    why the server will never take the prompt. Servers do not always enforce a form."""
    results: dict[int, Form | ValueError | Rejected] = {}
    asking = {position: messages for position, (messages, _) in enumerate(questions)}
    for _ in range(2):
        batch = chat_batch(endpoint, role, list(asking.values()), form)
        complete(batch)
        if batch.missing():
            raise BrittlemapError(batch.shortfall("requests"))
        for position, name in zip(list(asking), batch.names, strict=True):
            messages, reply = asking.pop(position), batch.replies[name]
            if "rejected" in reply:
                results.setdefault(position, Rejected(reply["said"], reply["rejected"]))
                continue
            _, check = questions[position]
            try:
                results[position] = check(_read_form(reply, form))
            except ValueError as fault:
                results[position] = fault
                asking[position] = _correction(messages, reply, fault)
    return [results[position] for position in range(len(questions))]


def warn_rejected(role: str, said: Mapping[str, str], result: str) -> None:
    """Name the prompts that the server would not take. `said` has its words for each."""
    if said:
        lines = "".join(f"\n  {name}: {words}" for name, words in list(said.items())[:10])
        rest = f"\n  and {', '.join(list(said)[10:])}" if len(said) > 10 else ""
        warn(
            f"The server would not take {len(said):,} of the {role}'s prompts, which count as "
            f"{result}. To ask again, delete {cache.rejections()}.{lines}{rest}"
        )


def estimated_tokens(messages: Messages) -> float:
    return sum(TOKENS_PER_MESSAGE + len(m["content"]) / CHARACTERS_PER_TOKEN for m in messages)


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
    properties = {
        name: {key: value for key, value in field.items() if key not in ("title", "description")}
        for name, field in form.model_json_schema()["properties"].items()
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _read(payload: Any) -> list[cache.Entry]:
    choice = payload["choices"][0]
    message, finish_reason = choice["message"], choice.get("finish_reason") or ""
    content = _text(message.get("content"))
    thinking = _text(message.get("reasoning") or message.get("reasoning_content"))
    if isinstance(parts := message.get("content"), list):
        thinking += "".join(_text(part.get("thinking")) for part in parts)
    if message.get("refusal"):
        content, finish_reason = _text(message["refusal"]), "refusal"
    if finish_reason in ("error", "abort") or not (content or finish_reason):
        raise ValueError("not a finished reply")
    reply = {
        "content": content,
        **({"thinking": thinking} if thinking.strip() else {}),
        "finish_reason": str(finish_reason),
        "model": payload.get("model"),
        "usage": payload.get("usage"),
    }
    return [reply]


def _text(value: Any) -> str:
    """The text of a field that is null, a string or a list of typed parts."""
    if isinstance(value, list):
        value = "".join(part.get("text", "") for part in value if part["type"] == "text")
    # Half of a surrogate pair is valid JSON, but cannot be written as UTF-8.
    return re.sub("[\ud800-\udfff]", "\ufffd", value or "")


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
