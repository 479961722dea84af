"""A reply of several turns, as text: calls in <tool_call>, and results in <tool_response>."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from brittlemap.grading.replies import parse_reply
from brittlemap.traces.cells import text
from brittlemap.traces.paths import at, leaves

_CALL = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.S)
_NEXT = r"(?:<\|im_end\|>\s*<\|im_start\|>)?"
_RESULT = re.compile(
    rf"{_NEXT}(?:\b(?:user|tool)\n+)?(<tool_response>.*?(?:</tool_response>|\Z))"
    rf"(?:\s*{_NEXT}assistant(?:\n+|\Z))?",
    re.S,
)
_TAGS = {"search": "tool_call>", "information": "tool_response>"}
_ARGUMENTS = ("function.arguments", "arguments", "input", "args", "parameters", "code")


class Exchange(NamedTuple):
    whole: str  # without the names of the speakers
    last: str  # the last turn, without its calls
    steps: list[str] | None = None  # of all the turns, if there is more than one or a call
    is_waiting: bool = False  # it ends on a call, or on its result
    submitted: str = ""  # an answer that it handed to a tool for answers


def called(call: Any) -> str:
    """A call in any API's shape."""
    return f"<tool_call>{text(call)}</tool_call>"


def returned(result: str) -> str:
    return f"<tool_response>{result}</tool_response>"


def exchange(response: str) -> Exchange:
    """The model's words and its calls are steps. What a tool returns is not."""
    if "</search>" in response and "</information>" in response:  # as search agents are trained
        response = re.sub(
            r"(</?)(search|information)>", lambda tag: tag[1] + _TAGS[tag[2]], response
        )
    if "</tool_" not in response:
        return Exchange(response, response)
    pieces = _RESULT.split(response)
    turns = [turn for turn in pieces[::2] if turn.strip()] or [""]
    steps, name, arguments = [], "", ""
    for turn in turns:
        for number, part in enumerate(_CALL.split(turn)):
            if number % 2:
                name, arguments = _read(part)
            steps += [f"{name}: {arguments}".strip(": ")] if number % 2 else parse_reply(part).steps
    is_waiting = bool(_CALL.search(turns[-1]))
    submitted = arguments if is_waiting and re.match("submit|final_?answer", name) else ""
    whole, last = "\n".join(filter(None, map(str.strip, pieces))), _CALL.sub("", turns[-1])
    return Exchange(whole, last, steps, is_waiting and not submitted, submitted)


def _read(call: str) -> tuple[str, str]:
    """The tool's name and its arguments. A lone argument, such as a program, needs no name."""
    content = _parsed(call)
    given = [found for path in _ARGUMENTS if (found := at(content, path)) is not None]
    if not isinstance(content, dict) or not given:
        return "", call.strip()
    name = at(content, "function.name") or content.get("name") or content.get("function")
    arguments = _parsed(given[0])
    values = [value for _, value in leaves(arguments)]
    return text(name), text(values[0] if len(values) == 1 else arguments).strip()


def _parsed(value: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(value, strict=False)
    return value
