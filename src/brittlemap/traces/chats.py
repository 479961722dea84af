"""Questions and replies in the shapes that chat models' APIs give them."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from brittlemap.traces import limits, tools
from brittlemap.traces.cells import UnusableRow, text
from brittlemap.traces.paths import at, leaves

_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant"}
_ROLES |= dict.fromkeys(["function", "observation", "ipython", "environment"], "tool")
FOLLOW_UP = "follow-up"  # the role of a user's turn that asks no new question
FAILED = "error"  # the finish reason of a failed request, whose text is its error
# What wraps a reply: OpenAI's Batch, chat and Responses; Anthropic's batches; Gemini; Bedrock;
# vLLM; Ollama; Transformers.
_WRAPPERS = "body result choices candidates message output outputs response generated_text"
_REASONS = "finish_reason finishReason stop_reason stopReason done_reason incomplete_details.reason"
_NOT_DONE = "queued|in_progress|cancell?ed|failed|errored|expired"
_THOUGHTS = ("reasoning_content", "reasoning", "thinking")
_OBJECT = re.compile(r"""\[?\s*\{\s*["']""")
_CHAT_FIELD = re.compile(r"""["'](?:role|from|choices|candidates)["']:""")
_PRINTED = re.compile(r"(?:ChatCompletion|ModelResponse|Response|Message|RequestOutput)\(\w*id=")
# What marks an API's object.
REPLY_MARKS = """choices.0.message choices.0.finish_reason body.choices body.output output.0.type
candidates.0.finishReason candidates.0.content content.0.type result.message message.role"""
# A chat template's marks for a turn, with its special tokens or, as trainers decode it, without.
_TEMPLATE = [
    (r"<[|｜]((?i:system|user|assistant))[|｜]>|(?:^|(?<=[.?!] ))(User|Assistant):", r"\n\1\2\n"),
    (r"\[INST\]|<</SYS>>", "\nuser\n"),
    (r"\[/INST\]", "\nassistant\n"),
    (r"<[|｜](?!image|vision)[\w▁]{1,30}[|｜]>|</?s>|<bos>|<(?:start|end)_of_turn>", "\n"),
    (r"(?<=\S)(?=(?:user|assistant)\n\n|assistant\n*\Z)", "\n"),
]
_TURN = re.compile(r"^(system|[Uu]ser|[Aa]ssistant|model)$", re.M)
# Where the parts of a message hold a call to a tool, and its result.
_CALLS = ("functionCall", "function_call", "toolUse", "executableCode")
_RESULTS = ("functionResponse", "toolResult", "codeExecutionResult")


class Said(NamedTuple):
    text: str  # with any separate reasoning first, in a <think> block
    finish_reason: str = ""


class UnknownShape(UnusableRow):
    """`path` leads to the longest text in an object that is no reply of a known shape."""

    def __init__(self, value: dict[str, Any]) -> None:
        super().__init__(f"the response is an object of unknown shape ({', '.join(value)[:80]})")
        self.path = max(leaves(value), key=lambda leaf: len(str(leaf[1])), default=("", ""))[0]


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_role, value))


def as_chat(value: Any) -> Any:
    """A chat that is written as JSON or in a template, as a list of messages. Else the value."""
    written = value = _restored(value)
    if not isinstance(value, str) or not any(map(value.__contains__, ("user", "User", "[INST]"))):
        return value
    for mark, turn in _TEMPLATE:
        written = re.sub(mark, turn, written, flags=re.M)
    _, *parts = _TURN.split(written)
    chat = [{"role": r, "content": c} for r, c in zip(parts[::2], parts[1::2], strict=True)]
    is_prompt = list(map(_role, chat))[-2:] in (["user", "assistant"], ["system", "user"])
    is_quoted = is_prompt and "Assistant:" in value and "?" in parts[-1]  # and then asked about
    return chat if is_prompt and not is_quoted else value


def asked(value: Any) -> list[str]:
    """What the user said in each turn of a chat."""
    turns = chat if is_chat(chat := as_chat(value)) else []
    return [_message(turn).strip() for turn in turns if _role(turn) == "user"]


def with_follow_ups(value: Any, follow_ups: list[str]) -> Any:
    """A chat in which these turns of the user's are marked as carrying on from the question."""
    if not is_chat(chat := as_chat(value)):
        return value
    later = [turn for turn in chat if _role(turn) == "user"][1:]
    later = [turn for turn in later if _message(turn).strip() in follow_ups]
    return [turn | {"role": FOLLOW_UP} if turn in later else turn for turn in chat]


def question_text(value: Any) -> str:
    """Of a chat, the last thing that the user asked: earlier turns are worked examples."""
    if is_chat(value := as_chat(value)):
        return "".join(asked(value)[-1:])
    if isinstance(value, list) and len(value) == 1:
        return question_text(value[0])
    if isinstance(value, dict | list):
        raise UnusableRow("the question is a list or an object, not text")
    return text(value).strip()


def sent(value: Any, has_reply: bool = False) -> str:
    """All the text of a prompt, without the reply that a whole chat ends in."""
    if not is_chat(value := _restored(value)):
        return "\n".join(text(part) for _, part in leaves(value)).strip()
    asks = [n for n, turn in enumerate(value, 1) if _role(turn) in ("user", FOLLOW_UP)]
    return "\n".join(map(_message, value[: max(asks, default=0) if has_reply else None])).strip()


def replies(value: Any) -> list[Said]:
    """Each reply in a cell. A list holds repeated samples, if not a chat or a reply's parts."""
    value = _restored(value)
    if is_chat(value):
        return _reply_in(value)
    if isinstance(value, list):
        if value and all(isinstance(part, dict) and "type" in part for part in value):
            return [Said(_message({"content": value}))]
        return [reply for item in value for reply in replies(item)]
    if isinstance(value, str) and _PRINTED.match(value):
        raise UnusableRow("the response is a printed object; save its text, or `model_dump()`")
    if not isinstance(value, dict):
        return [Said(text(value))]
    names = {str(name).lower() for name in value}
    if names & {"answer", "final_answer"} and not names & {"text", "content", "choices"}:
        return [Said(text(value))]  # a reply that was asked for as JSON
    state = at(value, "result.type") or value.get("status")
    if value.get("error") or re.fullmatch(_NOT_DONE, str(state)):
        return [failed_request(value.get("error") or state)]
    if at(value, "promptFeedback.blockReason"):
        return [Said("", "content_filter")]
    reason = _reason(value)
    for name in _WRAPPERS.split():
        if name in value and value[name] is not None and "content" not in value:
            found = replies(value[name]) or [Said("")] * bool(reason)
            return [
                Said(with_thinking(_thinking(value), said.text), said.finish_reason or reason)
                for said in found
            ]
    if reason or "content" in value or "role" in value or isinstance(value.get("text"), str):
        return [Said(_message(value), reason)]
    raise UnknownShape(value)


def with_thinking(thinking: str, response: str) -> str:
    is_apart = thinking.strip() and thinking not in response
    return f"<think>{thinking}</think>{response}" if is_apart else response


def failed_request(error: Any) -> Said:
    return Said(text(at(error, "message") or error).strip(), FAILED)


def _reply_in(chat: list[dict[str, Any]]) -> list[Said]:
    """All that follows the question. In a chat that the model opens, the user only answers it."""
    roles = list(map(_role, chat))
    asks = [n for n, role in enumerate(roles, 1) if role == "user" and roles[0] != "assistant"]
    said, reason = [], None
    for turn, role in list(zip(chat, roles, strict=True))[max(asks, default=0) :]:
        if role in ("assistant", "function_call"):
            said.append(_message(turn) if role == "assistant" else tools.called(_message(turn)))
            reason = _reason(turn)
        elif said:
            said.append(tools.returned(re.sub("</?tool_response>", "", _message(turn))))
    return [] if reason is None else [Said("\n".join(said), reason)]


def _restored(value: Any) -> Any:
    """A chat or an API's object that a CSV holds as JSON, or as Python prints it."""
    if isinstance(value, str) and _OBJECT.match(value) and _CHAT_FIELD.search(value):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                found = read(value)
                is_reply = is_chat(found if isinstance(found, list) else [found])
                is_reply |= any(at(found, n) for n in ["choices.0.text", *REPLY_MARKS.split()])
                return found if is_reply and not limits.is_too_deep(found) else value
    return value


def _role(message: Any) -> str:
    role = str(message.get("role") or message.get("from") or "") if type(message) is dict else ""
    if role == "user" and _message(message).startswith("<tool_response>"):
        return "tool"
    return _ROLES.get(role.lower(), role.lower())


def _reason(reply: dict[str, Any]) -> str:
    if reply.get("refusal") or any(at(reply, "output.content.refusal") or []):
        return "refusal"
    reason = next(filter(None, (at(reply, name) for name in _REASONS.split())), "")
    return text(at(reason, "reason") or reason)


def _thinking(message: dict[str, Any]) -> str:
    return words(next(filter(None, map(message.get, _THOUGHTS)), ""))


def _message(message: dict[str, Any]) -> str:
    names = ("content.parts", "content", "parts", "text", "value", "prompt")
    content = next(filter(None, (at(message, name) for name in names)), "")
    thoughts, said = [_thinking(message)], []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            said.append(part)
        elif re.search("tool_use$|_call$", str(part.get("type"))) or part.keys() & _CALLS:
            said.append(tools.called(next(filter(None, map(part.get, _CALLS)), part)))
        elif re.search("_result$|_call_output$", str(part.get("type"))) or part.keys() & _RESULTS:
            said.append(tools.returned(words(part.get("content") or part.get("output"))))
        elif part.get("type") in ("reasoning", "thinking") or part.get("thought"):
            shown = [] if part.get("redacted") else ["reasoning", "thinking", "text", "content"]
            thoughts.append(next(filter(None, map(part.get, [*shown, "summary"])), ""))
        else:
            thoughts.append(at(part, "reasoningContent.reasoningText.text"))
            said.append(part.get("content") if part.get("type") == "message" else part.get("text"))
    calls = message.get("tool_calls") or message.get("function_call") or []
    said += map(tools.called, calls if isinstance(calls, list) else [calls])
    return with_thinking(words(thoughts), words(said))


def words(value: Any) -> str:
    """The text in a part, or in a list of parts."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(words, value)))
    return words(value.get("text")) if isinstance(value, dict) else text(value)
