"""Grade one row: from values under our column names to traces."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from brittlemap.grading.demands import format_fault
from brittlemap.grading.equality import split_gold
from brittlemap.grading.gold import Gold
from brittlemap.grading.grades import Grade
from brittlemap.grading.json_replies import as_text
from brittlemap.grading.kinds.option import written_options
from brittlemap.grading.replies import Reply, parse_reply
from brittlemap.grading.turns import continued
from brittlemap.text.questions import problem_id
from brittlemap.traces import cells, chats
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.choices import listed_options, with_options
from brittlemap.traces.paths import leaves

_DATE = re.compile(r"\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)|[A-Z][a-z]{2}-\d\d")
_ACCOUNTING = re.compile(r"\(\$?(?:\d+|\d{1,3}(?:,\d{3})*\.\d+)\)|\$?\d[\d,.]*-")
_PER_REPLY = ("thinking", "finish_reason", "answer", "correct", "log_correct")


@dataclass
class Trace:
    """A row of the trace table. One whose status is `unknown` is counted apart instead."""

    trace_id: str
    problem_id: str
    model: str
    question: str
    response: str
    steps: list[str]
    answer: str
    gold: str
    reference: str
    group: str
    skill: str
    finish_reason: str
    status: str
    correct: bool
    thinking: str = ""  # reasoning that is set apart from the reply proper
    thinking_steps: int = 0  # how many of the first steps are thinking
    log_correct: Grade = None  # the log's own grade
    our_correct: Grade = None  # None where we cannot tell, or words could be right
    format_fault: str = ""  # a form that the prompt demanded and the reply lacks


def grade_row(
    row: dict[str, Any], answer_kind: str | None = None, thinks: bool = False
) -> list[Trace]:
    """A trace for each reply in the row. Raises UnusableRow.

    If the log keeps its model's thinking (`thinks`), a prompt may have opened the reply's.
    """
    gold, identifier, reference = _gold(row, answer_kind)
    prompt = "\n".join(str(text) for _, text in leaves([row.get("prompt"), row.get("question")]))
    replies = _replies(row)
    if not gold.known and len(replies) > 1 and row.get("log_correct") in (0, 1):
        raise UnusableRow(
            f"we cannot grade this kind of answer, and the log has one grade for {len(replies)} "
            "replies; 'correct' needs one for each"
        )
    traces = []
    for number, said in enumerate(replies):
        own = {name: _share(row, name, number, len(replies)) for name in _PER_REPLY if name in row}
        response = chats.with_thinking(chats.words(own.get("thinking")), said.text)
        response = continued(prompt, response) if thinks else response
        reply, steps = _read(response, row.get("steps"))
        thoughts = takewhile(set(reply.thoughts).__contains__, steps[: len(reply.thoughts)])
        reason = _cell(own, "finish_reason") or said.finish_reason
        given = cells.text(own.get("answer"))
        answer, our_status = gold.judge(reply, reason, "" if cells.is_missing(given) else given)
        fault = _cell(row, "format_fault") or format_fault(prompt, reply)
        ours, logged, verdict = _grades(own, gold, our_status, fault)
        status = our_status if verdict is None else _overruled(our_status, verdict, bool(steps))
        parts = [_cell(row, "id"), _cell(row, "epoch"), str(number + 1) if len(replies) > 1 else ""]
        traces.append(
            Trace(
                trace_id="#".join(filter(None, parts)) if parts[0] else "",
                problem_id=identifier,
                model=_cell(row, "model"),
                question=gold.question,
                response=response,
                steps=steps,
                answer=answer if status in ("correct", "wrong", "unknown") else "",
                gold=gold.answers[0] if gold.answers else "",
                reference=reference,
                group=_cell(row, "group") or identifier,
                skill=_cell(row, "skill"),
                finish_reason=reason,
                status=status,
                correct=status == "correct",
                thinking=reply.thinking,
                thinking_steps=len(list(thoughts)),
                log_correct=logged,
                our_correct=ours,
                format_fault=fault,
            )
        )
    return traces


def _grades(row: dict[str, Any], gold: Gold, status: str, fault: str) -> tuple[Grade, Grade, Grade]:
    """Our grade, the log's, and the one that overrules our status, if any does.

    A `correct` cell always does. A harness's grade does where we cannot tell, and where it fails a
    reply that lacks the form asked for.
    """
    is_sure = status == "correct" or (gold.known and status != "unknown")
    verdict = cells.truth(row.get("correct"))
    logged = cells.passed(row["log_correct"]) if "log_correct" in row else verdict
    if verdict is None and (status == "unknown" or not gold.known or (fault and logged is False)):
        verdict = logged
    if verdict is None and not gold.answers:
        raise UnusableRow(
            "no gold answer" + (", and 'correct' is empty" if "correct" in row else "")
        )
    return status == "correct" if is_sure else None, logged, verdict


def _cell(row: dict[str, Any], name: str) -> str:
    return cells.text(row.get(name)).strip()


def whole_question(row: dict[str, Any]) -> str:
    """The question, after its story and before its options."""
    if not (question := chats.question_text(row.get("question"))):
        raise UnusableRow("no question")
    if isinstance(story := row.get("story"), str) and story.strip() not in question:
        question = f"{cells.text(story).strip()} {question}"
    return with_options(question, listed_options(row.get("choices")))


def _gold(row: dict[str, Any], kind: str | None) -> tuple[Gold, str, str]:
    """The row's gold answer, its problem's id, and its worked solution."""
    question = whole_question(row)
    values = value if isinstance(value := row.get("gold"), list) else [value]
    if any(isinstance(value, dict) for value in values):
        raise UnusableRow("the gold answer is an object; name its field, as in --column gold=a.b")
    split = [split_gold(gold) for gold in map(cells.text, values) if not cells.is_missing(gold)]
    reference = cells.text(row.get("reference")).strip()
    if not split and split_gold(reference)[1]:
        split = [split_gold(reference)]
    first, solution = split[0] if split else ("", "")
    check_gold(first, question)
    options = tuple(listed_options(row.get("choices")).items())
    gold, identifier = _problem(question, tuple(answer for answer, _ in split), options, kind)
    return gold, identifier, reference or solution


def check_gold(gold: str, question: str) -> None:
    """Refuse a gold answer that a spreadsheet has changed."""
    if _DATE.fullmatch(gold):
        raise UnusableRow(f"the gold answer {gold!r} is a date that a spreadsheet made of it")
    if _ACCOUNTING.fullmatch(gold) and gold not in question:
        raise UnusableRow(f"the gold answer {gold!r} may be negative; write it as 6 or as -6")


@lru_cache(maxsize=4096)  # models and samples share their problems
def _problem(
    question: str, golds: tuple[str, ...], options: tuple[tuple[str, str], ...], kind: str | None
) -> tuple[Gold, str]:
    gold = Gold(golds, question, dict(options) or written_options(question), kind)
    return gold, problem_id(question)


def _replies(row: dict[str, Any]) -> list[chats.Said]:
    value, error = row.get("response"), row.get("error")
    has_other = bool(row.get("thinking")) or row.get("steps") not in (None, "")
    has_failed = cells.text(error).strip().lower() not in ("", "false", "0", "none")
    if value in (None, "") and not has_other and has_failed:
        raise chats.failed_request(error)
    found = chats.replies(value)
    if not found or (value is None and not has_other and not row.get("finish_reason")):
        raise UnusableRow("no response")
    return found


def _share(row: dict[str, Any], name: str, number: int, n_replies: int) -> Any:
    """What a cell says of one of the row's replies."""
    value = row.get(name)
    if isinstance(value, list) and len(value) == n_replies:
        return value[number]
    if n_replies == 1 or name == "finish_reason" or value in (None, ""):
        return value
    if name in ("log_correct", "thinking"):
        return None
    raise UnusableRow(
        f"the response is a list of {n_replies} replies, and '{name}' is not one as long; "
        "a list of steps belongs in 'steps'"
    )


def _read(response: str, given_steps: Any) -> tuple[Reply, list[str]]:
    """The reply and its steps. Steps that the log gives are kept, and stand in for a response."""
    if given_steps is None:
        return (reply := parse_reply(response)), reply.steps
    listed = cells.as_list(given_steps)
    steps = [cells.text(as_text(step) if isinstance(step, dict) else step) for step in listed or []]
    written = parse_reply("\n".join(steps) if listed is not None else cells.text(given_steps))
    reply = parse_reply(response) if response.strip() else written
    return reply, steps or written.steps or reply.steps


def _overruled(status: str, verdict: bool, has_steps: bool) -> str:
    # A task that is graded elsewhere, such as a proof, need not end in a short answer.
    is_wrong = status in ("correct", "unknown") or (status == "no_answer" and has_steps)
    return "correct" if verdict else "wrong" if is_wrong else status
