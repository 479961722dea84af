"""How a reply is written: working that is missing, asserted or imagined. None is proof of an
error, so each is shown beside its share of the correct traces."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from brittlemap.account.answers import beside_gold, options
from brittlemap.core.frames import checked, for_loops
from brittlemap.core.phrasing import clipped
from brittlemap.text.mathematics import plain
from brittlemap.text.numbers import CARDINALS

HABITS = ("no_working", "imagined_tool", "asserted", "bluff", "guess", "unreached")
FEW_WORDS = 12  # that a bare answer may stand in
CLOSING = 3  # the last steps, in which a result is asserted or guessed
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
_CALCULATION = re.compile(r"[=≈≡]|\d\)? ?[-+*/×÷^x] ?\(?\$?\d|\b(?:plus|minus|times|because)\b")
_FIGURE = re.compile(r"\d{1,3}(?:\{?,\}?\d{3}(?!\d))+(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+")
_FRACTION = re.compile(r"(\d+)(?: ?/ ?|\}\{)(\d+)")
_SMALL = list(CARDINALS)
_SUM = re.compile(r"\d\)? ?[-+*/×÷^] ?\(?\$?\d.*[=≈≡]|[=≈≡].*[=≈≡]|\d\)? ?[-+*×] ?\(?\$?\d")
_CONCLUDES = re.compile(r"(?:[=≈]|\b(?:is|be)) \W{0,3}[\d,.]+(?: \w+)?\W*$")
_TOOL = re.compile(
    r"\b(?:using|use|requires?|with the (?:help|aid) of|via) (?:an? |the )?(?:\w+ ){0,2}?"
    r"(calculator|computer(?! (?:sci|prog))|solver|software|wolfram|sympy|matlab|mathematica\b"
    r"|(?:computational|graphing|numerical|programming|online|symbolic)(?= (?:tool|method|lang)))"
    r"|(?:^|\b(?:after|by|we) )run(?:ning)? (?:this|the) (?:\w+ )?(code|program|script)"
    r"|^(print)\("
)
_BLUFF = re.compile(
    r"\b(?:(?:well[- ])?known (?:result|solution|answer|value|problem)s?\b|it is known that"
    r"|it can be shown|it turns out|(?:by|through|some) (?:trial and error|inspection)"
    r"|(?:after|through) (?:\w+ )?(?:test|try|check|explor|analyz|examin)ing "
    r"(?:\w+ )?(?:various|several|different|all|some|a few|possible|values|combinations))"
)
_HAS_TOOL = re.compile(r"<tool_|```output")
_OF_CODE = re.compile(r"(?i)\b(?:def|code|python|program|write a function)\b")
_GUESS = re.compile(
    r"\b(?:i(?:'ll| will|'m going to| am going to|'d)? (?:have to |just )?(?:guess|go with|choose)"
    r"|(?:educated|best|reasonable|a) guess|most likely answer"
    r"|(?:cannot|can't|unable to|impossible to|not possible to) (?:be )?(?:determine|solve)"
    r"|not enough information|i(?:'m| am) (?:not sure|stuck))"
)
_SKIP = re.compile(
    r"\b(?:after|by|upon|through) (?:\w+ ){0,2}?(?:calculat|comput|solv|simplif|evaluat|perform)"
    r"|^(?:calculat|comput|solv|simplify|evaluat|perform)ing\b"
    r"|\b(?:is|are) (?:found|calculated|determined) to be"
)
_ASKS_FOR_WORKING = re.compile(r"(?i)step[- ]by[- ]step|show your (?:work|reasoning|steps)|<think>")


def is_asked_to_work(prompt: str) -> bool:
    return bool(_ASKS_FOR_WORKING.search(prompt))


def habits(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for each trace, right or wrong, and a yes or no for each habit."""
    rows = for_loops(checked(traces)).itertuples()
    found = [{name for name, _, _ in shown(row)} for row in rows]
    return pd.DataFrame({name: [name in its for its in found] for name in HABITS}, traces.index)


def shown(trace: Any) -> Iterator[tuple[str, int | None, str]]:
    """Each habit of a trace, with its step and its evidence."""
    steps = [step.lower() for step in trace.steps]
    text = " ".join(steps)
    if not text and not trace.response:  # the log holds the answer alone
        return
    if trace.answer and _is_bare(text, trace.answer.lower(), trace.question):
        yield "no_working", None, beside_gold(trace.answer, trace.gold)
        return
    has_no_tool = not _HAS_TOOL.search(trace.response) and not _OF_CODE.search(trace.question)
    sayings = {"imagined_tool": (_TOOL, 0), "bluff": (_BLUFF, 0), "guess": (_GUESS, -CLOSING)}
    for name, (saying, start) in sayings.items():
        for at in range(len(steps))[start:] if has_no_tool or saying is not _TOOL else []:
            said = saying.search(steps[at])
            if said and said[said.lastindex or 0] not in trace.question.lower():
                yield name, at, _quoted(trace, at, said.start())
                break
    if not options(trace):
        yield from _unsupported(trace, steps)


def _is_bare(text: str, answer: str, question: str) -> bool:
    """A few words around the answer, or the question's own sum with its result."""
    if len(text) > 200 + len(answer):
        return False
    rest = plain(text.replace(answer, " ") if len(answer) > 3 else text)
    task, equals, result = rest.rpartition("=")
    if equals and "=" not in task and not _CALCULATION.search(result):
        is_copy = len(task) > 4 and "".join(task.split()) in "".join(plain(question).split())
        return is_copy or not re.search(r"\d", task) and len(_WORD.findall(rest)) <= FEW_WORDS
    return len(_WORD.findall(rest)) <= FEW_WORDS and not _CALCULATION.search(rest)


def _unsupported(trace: Any, steps: Sequence[str]) -> Iterator[tuple[str, int | None, str]]:
    """An answer of numbers that no calculation gives."""
    wanted = [(_value(one), _margin(one)) for one in _FIGURE.findall(trace.answer[:200])]
    if not steps or not any(value for value, _ in wanted) or "def " in trace.question:
        return
    closing = range(max(len(steps) - CLOSING, 0), len(steps))
    at = next((at for at in closing if _holds(steps[at], wanted)), len(steps))
    said, before = steps[at] if at < len(steps) else "answer", " ".join(steps[:at])
    if _SUM.search(plain(said)):
        return
    if "answer" in said and len(_WORD.findall(said)) < 8 + len(wanted):
        if at and not _holds(before, wanted):
            last, answer = trace.steps[at - 1], beside_gold(trace.answer, trace.gold, 30)
            ending = f"ends “{'…' * (len(last) > 80)}{last[-80:]}”, and {answer}"
            yield "unreached" if _CONCLUDES.search(last) else "asserted", at - 1, ending
    elif skipped := _SKIP.search(said):
        yield "asserted", at, _quoted(trace, at, skipped.start())
    elif at and "=" not in before and _is_idle(before, said, trace.question, wanted):
        yield "asserted", at, _quoted(trace, at, 0)


def _is_idle(before: str, said: str, question: str, wanted: list[tuple[float, float]]) -> bool:
    """The steps before the answer's have no number of their own, and it has only the answer."""
    is_new = not _holds(question, wanted) and len(_numbers(said)) <= len(wanted)
    return is_new and _numbers(before) <= {0, 1, 2, *_numbers(question)}


def _holds(text: str, wanted: list[tuple[float, float]]) -> bool:
    """Whether each of these numbers is there: rounded, as a percentage, a fraction or a word."""
    found = _numbers(text)
    found |= {_value(a) / _value(b) for a, b in _FRACTION.findall(text) if _value(b)}
    return all(
        any(abs(one - value) < margin or 100 * one == value for one in found)
        or (value < 20 and _SMALL[int(value)] in text)
        for value, margin in wanted
    )


def _numbers(text: str) -> set[float]:
    return {_value(one) for one in _FIGURE.findall(text)}


def _value(figure: str) -> float:
    return float(re.sub("[{,}]", "", figure) if "," in figure else figure)


def _margin(figure: str) -> float:
    """A decimal may be rounded to its last place, and a whole number either way."""
    places = len(figure.partition(".")[2].rstrip("0"))
    return 0.5001 * 10.0**-places if places else 0.9999


def _quoted(trace: Any, at: int, start: int) -> str:
    step, answer = trace.steps[at], beside_gold(trace.answer, trace.gold, 30)
    return f"“{clipped('…' + step[start:] if start > 40 else step, 110)}”; {answer}"
