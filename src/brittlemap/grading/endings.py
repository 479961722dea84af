"""How a reply ends: on an answer, in mid-sentence, or going round in circles."""

import re
from enum import Enum, auto

TAIL = 400  # characters, as are all lengths here
TERSE = 80  # a reply this short may be a bare answer, however it ends
PROBE = 30
TURNS, LOOP = 3, 200  # the least that makes a loop
LONG_TURNS, LONG_LOOP = 20, 750  # the same, where the sign is weaker

_MARKED = re.compile(
    r"\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|</(?:final_)?answer>|^#### ?-?\$?\d"
    r"|\"answer\"\s*:\s*(?:\"[^\n]*\"|[\s\S]{0,500}\})",
    re.I | re.M,
)
_ANNOUNCED = re.compile(
    r"\b(?:answer|result)\b[*_]*(?: (?:is|would be)\b:?|\s?[:=]|\n)[\s*]*[^\s:*][^\n]*\Z|答案", re.I
)
_SPECIAL = re.compile(r"(?:\s*(?:<\|\w+\|>|\\n))+$")
_REVISED = re.compile(r"\b(?:Wait|Hmm|But wait|Actually|Alternatively)\b")
_HEADING = re.compile(r"#{1,4} (?!.*(?i:answer)).*|.*:\*\*")
_SENTENCE = re.compile(r"(?:[.!?。！？][\"'”’)*_$]*|```|\\[\])]|\$\$|\w>)$")
_RESULT = re.compile(r"[=≈] ?\S+(?: [a-z]+){0,3}$")
_BROKEN = re.compile(
    r"(?:[,，:;=+×÷^\\(\[{]|[\w)] [-*/]|\\(?!pi|infty|circ)[a-z]{2,}"
    r"|\s(?:[Tt]he|an|of|to|and|or|is|are|[Ww]e|that|with|by|[Ff]or|as|if|be|from|into|which"
    r"|So|Since|Therefore))$"
)


class Ending(Enum):
    ANSWER = auto()  # it marks something as its answer, or ends by announcing one
    SENTENCE = auto()  # a full stop, or the end of a displayed formula or a tag
    BARE = auto()  # the whole reply is a few words or a value
    RESULT = auto()  # with no full stop, as are the next three: "= 12", or "= 12 pens"
    VALUE = auto()  # another number, a symbol or a name
    AMOUNT = auto()  # a number and a few words: "has 12 pens left"
    WORD = auto()
    BROKEN = auto()  # where nothing can end: on "the", a comma or an operator, or inside a bracket


def ending(reply: str) -> Ending:
    said = reply.rpartition("</think>")[2].strip()
    tail = _SPECIAL.sub("", said[-TAIL:])
    *earlier, rest = _MARKED.split(said)
    is_sentence = _SENTENCE.search(tail[-12:]) and not _is_open(said, "")
    if earlier and (is_sentence or not _REVISED.search(rest)):
        return Ending.ANSWER
    if is_sentence:
        return Ending.ANSWER if _ANNOUNCED.search(tail) else Ending.SENTENCE
    line = tail.rpartition("\n")[2]
    is_broken = _BROKEN.search(tail[-20:]) or _HEADING.fullmatch(line) or _is_open(said, line)
    if is_broken and (len(said) > TERSE or re.match(r"(?:[A-Za-z']+ ){3}", said)):
        return Ending.BROKEN
    if _ANNOUNCED.search(re.split(r"(?<=[a-z\d][.!?])\s", tail)[-1]):
        return Ending.ANSWER
    if len(said) <= TERSE:
        return Ending.BARE
    if _RESULT.search(line):
        return Ending.RESULT
    if not re.search(r"\b[a-z]+$", line):
        return Ending.VALUE
    return Ending.AMOUNT if re.search(r"\d\S*(?: \S+){1,4}$", line) else Ending.WORD


def _is_open(reply: str, line: str) -> bool:
    """Whether the reply stops inside its thinking, JSON, code or formula, or a line's bracket."""
    return (
        "<think>" in reply
        or reply.count("```") % 2 == 1
        or (reply.startswith("{") and "}" not in reply[-TERSE:])
        or any(reply.rfind(f"\\{left}") > reply.rfind(f"\\{right}") for left, right in ("[]", "()"))
        or line.count("{") > line.count("}")
        or line.rfind("(") > max(line.rfind(")"), line.rfind("]"))
    )


def ends_in_loop(reply: str) -> bool:
    """Whether the reply ends in one passage over and over, or only just gets out of one."""
    text = reply.rstrip()
    if _repeats(text, TURNS, LOOP) or _repeats(text[:-LOOP], LONG_TURNS // 2, LONG_LOOP):
        return True
    if len(reply) - len(text) > LONG_LOOP:  # white space without end
        return ending(text) is not Ending.ANSWER
    if len(text) < 2 * LONG_LOOP or _MARKED.search(text[-TAIL:]):
        return False
    # Without an answer, a loop may also be one whose turns differ, or whose numbers change.
    counting = re.sub(r"\d+", "0", text[-8000:])[:-5]
    return text.count(text[-TAIL:]) >= TURNS or _repeats(counting, LONG_TURNS, LONG_LOOP)


def _repeats(text: str, turns: int, length: int) -> bool:
    probe, at = text[-PROBE:], len(text) - PROBE
    for _ in range(50):
        if at <= 0 or (at := text.rfind(probe, 0, at + PROBE - 1)) < 0:
            return False
        period = len(text) - PROBE - at
        span = max(turns * period, length)
        if span <= len(text) and text[-span:-period] == text[period - span :]:
            return True
    return False
