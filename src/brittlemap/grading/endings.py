"""How a reply ends: on an answer, in mid-sentence, or going round in circles."""

import re
from enum import Enum, auto

from brittlemap.grading.marks import Marked

TAIL = 400  # characters, as are all lengths here
TERSE = 80  # a reply this short may be a bare answer, however it ends
PROBE = 30
TURNS, LOOP = 3, 200  # the least that makes a loop
LONG_TURNS, LONG_LOOP = 20, 750  # the same, where the sign is weaker

_REVISED = re.compile(r"\b(?:Wait|Hmm|But wait|Actually|Alternatively)\b")
_HEADING = re.compile(r"#{1,4} (?!.*(?i:answer)).*|.*:\*\*")
_SENTENCE = re.compile(r"(?:[.!?。！？][\"'”’)*_$]*|```|\\[\])]|\$\$|\w>|\n\})$")
_RESULT = re.compile(r"[=≈] ?\S+(?: [a-z]+){0,3}$")
_BROKEN = re.compile(
    r"(?:[,，:;=+×÷^\\(\[{]|[\w)] [-*/]|\\(?!pi|infty|circ)[a-z]{2,}"
    r"|\s(?:[Tt]he|an|of|to|and|or|is|are|[Ww]e|that|with|by|[Ff]or|as|if|be|from|into|which"
    r"|then|than|but|because|So|Since|Therefore))$"
)


class Ending(Enum):
    ANSWER = auto()  # it marks something as its answer, or ends by announcing one
    SENTENCE = auto()  # a full stop, or the end of a displayed formula, a tag or JSON
    BARE = auto()  # the whole reply is a few words or a value
    RESULT = auto()  # with no full stop, as are the next three: "= 12", or "= 12 pens"
    VALUE = auto()  # another number, a symbol or a name
    AMOUNT = auto()  # a number and a few words: "has 12 pens left"
    WORD = auto()
    BROKEN = auto()  # where nothing can end: on "the", a comma or an operator, or inside a bracket


def ending(said: str, marked: Marked | None) -> Ending:
    """Of a reply's visible text, given the last answer that is marked in it."""
    rest = said[marked.end :].strip() if marked else ""
    said = said.strip()
    tail = re.sub(r"(?:\s*\\n)+$", "", said[-TAIL:])  # line breaks that a log left escaped
    is_sentence = _SENTENCE.search(tail[-12:]) and not _is_open(said, "")
    if marked and marked.mark != "words" and (is_sentence or not _REVISED.search(rest)):
        return Ending.ANSWER
    announces = 0 < len(rest) < TAIL and "\n" not in rest
    if is_sentence:
        return Ending.ANSWER if announces else Ending.SENTENCE
    line = tail.rpartition("\n")[2]
    is_broken = _BROKEN.search(tail[-20:]) or _HEADING.fullmatch(line) or _is_open(said, line)
    if is_broken and (len(said) > TERSE or re.match(r"(?:[A-Za-z']+ ){3}|(?s:.*)```\w", said)):
        return Ending.BROKEN
    if announces and not re.search(r"[a-z\d][.!?]\s", rest):
        return Ending.ANSWER
    if len(said) <= TERSE:
        return Ending.BARE
    if _RESULT.search(line):
        return Ending.RESULT
    if not re.search(r"\b[a-z]+$", line):
        return Ending.VALUE
    return Ending.AMOUNT if re.search(r"\d\S*(?: \S+){1,4}$", line) else Ending.WORD


def _is_open(reply: str, line: str) -> bool:
    """Whether the reply stops inside its JSON, code or formula, or a line's bracket."""
    return (
        reply.count("```") % 2 == 1
        or (reply.startswith("{") and "}" not in reply[-TERSE:])
        or any(reply.rfind(f"\\{left}") > reply.rfind(f"\\{right}") for left, right in ("[]", "()"))
        or line.count("{") > line.count("}")
        or line.rfind("(") > max(line.rfind(")"), line.rfind("]"))
    )


def ends_in_loop(reply: str, is_answered: bool) -> bool:
    """Whether the reply ends in one passage over and over, or only just gets out of one."""
    text = reply.rstrip()
    if _repeats(text, TURNS, LOOP) or _repeats(text[:-LOOP], LONG_TURNS // 2, LONG_LOOP):
        return True
    if is_answered:
        return False
    if len(reply) - len(text) > LONG_LOOP:  # white space without end
        return True
    if len(text) < 2 * LONG_LOOP:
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
