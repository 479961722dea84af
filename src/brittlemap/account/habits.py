"""How a reply is written: working that is missing, asserted or imagined. None is proof of an
error, so each is shown beside its share of the correct traces."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from brittlemap.account.answers import beside_gold
from brittlemap.account.relations import read_answer, results
from brittlemap.core.frames import checked
from brittlemap.core.phrasing import clipped
from brittlemap.text.mathematics import plain
from brittlemap.text.numbers import NUMBER, value_of

HABITS = ("no_working", "imagined_tool", "asserted", "bluff", "guess", "unreached")
FEW_WORDS = 12  # that a bare answer may stand in
CLOSING = 3  # the last steps, in which a result is asserted or guessed
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
_CALCULATION = re.compile(r"[=≈≡]|\d\)? ?[-+*/×÷^x] ?\(?\$?\d|\b(?:plus|minus|times|because)\b")
_TOOL = (
    r"(?:calculator|computer(?! (?:sci|prog))|solver|software|wolfram|sympy|matlab|mathematica\b"
    r"|(?:computational|graphing|numerical|programming|online|symbolic) (?:tool|method|lang|util))"
)
_SAYINGS = {  # the words that a step must hold for it to be worth a look, and what it must say
    "imagined_tool": (
        ("calculator", "comput", "solver", "software", "wolfram", "sympy", "mat", "tool", "run"),
        re.compile(
            rf"\b(?:using|use|with the (?:help|aid) of|via) (?:an? |the )?(?:\w+ ){{0,2}}?{_TOOL}"
            r"|(?:^|\b(?:after|by|we) )run(?:ning)? (?:this|the) (?:\w+ )?(?:code|program|script)"
        ),
    ),
    "bluff": (
        ("known", "shown", "trial", "inspection", "turns out", "after", "through"),
        re.compile(
            r"\b(?:(?:well[- ])?known (?:result|solution|answer|value|problem)s?\b|it is known that"
            r"|it can be shown|it turns out|(?:by|through|some) (?:trial and error|inspection)"
            r"|(?:after|through) (?:\w+ )?(?:test|try|check|explor|analyz|examin)ing "
            r"(?:\w+ )?(?:various|several|different|all|some|a few|possible|values|combinations))"
        ),
    ),
}
_GUESS = re.compile(
    r"\b(?:i(?:'ll| will|'m going to| am going to|'d)? (?:have to |just )?(?:guess|go with|choose)"
    r"|(?:educated|best|reasonable|a) guess|for (?:the sake of )?simplicity|most likely answer"
    r"|(?:cannot|can't|unable to|impossible to|not possible to) (?:be )?(?:determine|solve)"
    r"|not enough information|i(?:'m| am) (?:not sure|stuck))"
)
_SKIP = re.compile(
    r"\b(?:after|by|upon|through) (?:\w+ ){0,2}?(?:calculat|comput|solv|simplif|evaluat|perform)"
    r"|^(?:calculat|comput|solv|simplify|evaluat|perform)ing\b|\b(?:is found to be|we find that)"
)


def habits(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for each trace, right or wrong, and a yes or no for each habit."""
    found = [{name for name, _, _ in shown(row)} for row in checked(traces).itertuples()]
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
    for name, (cues, saying) in _SAYINGS.items():
        for at, step in enumerate(steps if any(cue in text for cue in cues) else []):
            if (said := saying.search(step)) and said[0].split()[-1] not in trace.question.lower():
                yield name, at, _quoted(trace.steps[at], said.start())
                break
    closing = range(max(len(steps) - CLOSING, 0), len(steps))
    if guessed := next(((at, m) for at in closing if (m := _GUESS.search(steps[at]))), None):
        yield "guess", guessed[0], _quoted(trace.steps[guessed[0]], guessed[1].start())
    if (value := read_answer(trace.answer).value) is not None and len(trace.gold) < 100:
        yield from _unsupported(trace, steps, value, read_answer(trace.answer).places)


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


def _unsupported(
    trace: Any, steps: Sequence[str], value: float, places: int
) -> Iterator[tuple[str, int | None, str]]:
    """A numerical answer that no calculation gives."""

    def is_answer(number: float) -> bool:
        margin = 0.5001 * 10.0**-places if places else 0.9999
        return any(abs(abs(one) - abs(value)) < margin for one in (number, 100 * number))

    first = next((at for at, step in enumerate(steps) if any(map(is_answer, _numbers(step)))), None)
    if first is not None and first < len(steps) - CLOSING:
        return
    if first is not None and re.search(r"\d.*[=≈≡]|[=≈≡].*\d\)? ?[-+*/×÷^]", plain(steps[first])):
        return
    before = " ".join(steps[:first])
    if first is not None and (said := _SKIP.search(steps[first])):
        yield "asserted", first, _quoted(trace.steps[first], said.start())
    elif set(_numbers(before)) <= {0, 1, 2, *_numbers(trace.question)} and "=" not in before:
        at = len(steps) - 1 if first is None else first
        if set(_numbers(trace.question)) and not any(map(is_answer, _numbers(trace.question))):
            yield "asserted", at, _quoted(trace.steps[at], 0) if steps else ""
    elif _is_announced(steps, first) and (reached := results(before)):
        at = max(at for at, step in enumerate(steps[:first]) if "=" in step)
        yield (
            "unreached",
            at,
            f"works to {reached[-1]:.10g}, and answers {clipped(trace.answer, 30)}",
        )


def _is_announced(steps: Sequence[str], first: int | None) -> bool:
    """The answer stands nowhere in the steps, or first in one that says no more than that."""
    return first is None or "answer" in steps[first] and len(_WORD.findall(steps[first])) < 8


def _numbers(text: str) -> Iterator[float]:
    found = map(value_of, NUMBER.finditer(plain(text)))
    return (float(one.value) for one in found if one and abs(one.value) < 1e300)


def _quoted(step: str, start: int) -> str:
    return f"“{clipped('…' + step[start:] if start > 40 else step, 110)}”"
