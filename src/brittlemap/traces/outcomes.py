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
from brittlemap.grading.marks import ANSWERED
from brittlemap.grading.replies import Reply, parse_reply
from brittlemap.grading.turns import continued
from brittlemap.text.questions import own_text, problem_id
from brittlemap.traces import cells, chats, scores, tools
from brittlemap.traces.cells import UnusableRow
from brittlemap.traces.golds import check_gold, gold_answers, listed_options

GRADES = ("correct", "log_correct")
_PER_REPLY = ("thinking", "finish_reason", "answer", "extracted", *GRADES)
_FAILED = (chats.FAILED, "abort", "aborted", "cancelled")  # finish reasons
_AS_REASONS = {"true": "length", "truncated": "length", "false": ""}  # as trainers log them
# An error that is logged as the reply opens as errors do, and speaks of the service.
_AS_AN_ERROR = re.compile(
    r"""[\W_]{0,4}(?: (?:[\w.]++\ ){0,3}[\w.]{0,80}(?:error|exception|failed|failure|time[d ]*out)
        (?:\ ?[-:.,$\](>]|"|\Z|\ (?:code|to|occurred|after|with|during|while|in|\w+ing|\d{3})\b)
      | traceback\ \( | rate\ limit | !doctype | html> | https?connectionpool
      | (?:http\S*\ )?[45]\d\d\W+(?:too\ many|bad\ |service|gateway|unauth) )""",
    re.I | re.X,
)
_OF_THE_SERVICE = re.compile(
    r"""(?-i:\A[\W_]*(?:[A-Z]+[ _])?(?:ERROR|FAILED|TIMEOUT)[\W_]*\Z | API) | \brequests?\b
      | rate.?limit | time[d ]*out | connection | overloaded | unavailable | gateway | quota
      | (?:code|status|http|error)\W{1,3}[45]\d\d\b | server.?error | retries | unauthori | \bapi\b
      | context.?(?:length|window) | litellm | openai | anthropic | out\ of\ memory""",
    re.I | re.X,
)


@dataclass
class Trace:
    """A row of the trace table. One whose status is `unknown` or `failed` is counted apart."""

    trace_id: str
    problem_id: str
    model: str
    question: str  # the problem's own text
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
    prompt: str = ""  # all that the model was sent, as far as the log has it


def grade_row(
    row: dict[str, Any], answer_kind: str | None = None, thinks: bool = False
) -> list[Trace]:
    """A trace for each reply in the row. Raises UnusableRow.

    If the log keeps its model's thinking (`thinks`), a prompt may have opened the reply's.
    """
    asked, question = whole_question(row), whole_question(row, own=True)
    gold, reference = _gold(row, asked, answer_kind)
    identifier = _problem_id(question)
    sent = chats.sent(row["question"], has_reply=row["question"] == row.get("response"))
    texts = dict.fromkeys([chats.sent(row.get("prompt")), sent, asked])
    prompt = "\n".join(text for text in texts if sum(text in other for other in texts) == 1)
    replies = _replies(row)
    if not gold.known and len(replies) > 1 and row.get("log_correct") in (0, 1):
        raise UnusableRow(
            f"we cannot grade this kind of answer, and the log has one grade for {len(replies)} "
            "replies; 'correct' needs one for each"
        )
    traces = []
    for number, said in enumerate(replies):
        own = {name: _share(row, name, number, len(replies)) for name in _PER_REPLY if name in row}
        # Transformers gives the prompt back before the reply, worked examples and all.
        text = said.text if prompt == question else said.text.removeprefix(prompt)
        response = chats.with_thinking(chats.words(own.get("thinking")), text)
        turns = tools.exchange(continued(sent, response) if thinks else response)
        reply, steps = _read(turns, row.get("steps"))
        thoughts = takewhile(set(reply.thoughts).__contains__, steps[: len(reply.thoughts)])
        reason = _cell(own, "finish_reason")
        reason = _AS_REASONS.get(reason.lower(), reason) or said.finish_reason
        fault = _cell(row, "format_fault") or format_fault(prompt, reply)
        answer, status = _judged(gold, reply, reason, turns, own)
        ours = logged = None
        if status != "correct" and _has_failed(said.text.strip(), reason, gold):
            status = "failed"
        else:
            status, ours, logged = _graded(own, gold, reply, status, fault, bool(steps))
        parts = [_cell(row, "id"), _cell(row, "epoch"), str(number + 1) if len(replies) > 1 else ""]
        traces.append(
            Trace(
                trace_id="#".join(filter(None, parts)) if parts[0] else "",
                problem_id=identifier,
                model=_cell(row, "model"),
                question=question,
                response=turns.whole,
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
                prompt=prompt,
            )
        )
    return traces


def _judged(
    gold: Gold, reply: Reply, reason: str, turns: tools.Exchange, row: dict[str, Any]
) -> tuple[str, str]:
    """The answer and our status. What a harness `extracted` gives way to what the reply marks."""
    given = _cell(row, "answer") or turns.submitted
    if extracted := _cell(row, "extracted"):
        answer, status = gold.judge(reply, reason)
        given = "" if reply.mark and status in ("correct", "wrong") else extracted
    if turns.is_waiting and gold.answers and not (given or reply.mark):
        return "", "truncated"
    answer, status = gold.judge(reply, reason, "" if cells.is_missing(given) else given)
    # Where the file does not show what its commas mean, 7,5 may be 7.5.
    is_decimal = any(re.sub(r"(?<=\d),(?=\d\d?\Z)", ".", g) == answer != g for g in gold.answers)
    return answer, "unknown" if status == "wrong" and is_decimal else status


def _has_failed(said: str, reason: str, gold: Gold) -> bool:
    """An error can also be the answer, to a question about code."""
    if reason.lower() in _FAILED or len(said) > 5000 or not _AS_AN_ERROR.match(said):
        return reason.lower() in _FAILED
    is_asked_for = any(_AS_AN_ERROR.match(f"{answer}:") for answer in gold.answers)
    is_new = (word.lower() not in gold.question.lower() for word in _OF_THE_SERVICE.findall(said))
    return any(is_new) and not is_asked_for and not ANSWERED.search(said)


def _graded(
    row: dict[str, Any], gold: Gold, reply: Reply, status: str, fault: str, has_steps: bool
) -> tuple[str, Grade, Grade]:
    """The status that counts, our grade, and the log's.

    A `correct` cell always decides. A harness's grade does where we cannot tell, and where it
    fails a reply that lacks the form asked for.
    """
    verdict = cells.truth(row.get("correct"))
    logged = scores.verdict(row["log_correct"]) if "log_correct" in row else verdict
    is_sure = gold.known and status != "unknown"
    if logged and is_sure and status in ("wrong", "no_answer") and not reply.mark:
        # We could only guess which of its values is its answer.
        is_sure = not re.search(rf"(?<![\w.]){re.escape(gold.answers[0])}(?!\w|\.\d)", reply.said)
    ours = status == "correct" if is_sure or status == "correct" else None
    if verdict is None and (not is_sure or (fault and logged is False)):
        verdict = logged
    if verdict is None and not gold.answers:
        if "log_correct" in row:
            return "unknown", None, None
        raise UnusableRow(
            "no gold answer (an object or a test is not one), and no grade in the log"
        )
    if verdict is None:  # words that differ from the gold's may be right, and the log is silent
        is_unscored = "log_correct" in row and not is_sure and status == "wrong"
        return "unknown" if is_unscored else status, ours, logged
    # A task that is graded elsewhere, such as a proof, need not end in a short answer.
    is_wrong = status in ("correct", "unknown") or (status == "no_answer" and has_steps)
    return "correct" if verdict else "wrong" if is_wrong else status, ours, logged


def _cell(row: dict[str, Any], name: str) -> str:
    return cells.text(row.get(name)).strip()


def whole_question(row: dict[str, Any], *, own: bool = False) -> str:
    """The question, after its story and before its options. If `own`, without its instructions."""
    if not (asked := chats.question_text(row.get("question"))):
        raise UnusableRow("no question")
    question = _own_text(asked) if own else asked
    if isinstance(story := row.get("story"), str) and story.strip() not in asked:
        question = f"{cells.text(story).strip()} {question}"
        question = _own_text(question) if own else question
    if not (options := listed_options(row.get("choices"))) or written_options(question):
        return question
    return "\n".join([question, *(f"{letter}) {option}" for letter, option in options.items())])


def _gold(row: dict[str, Any], question: str, kind: str | None) -> tuple[Gold, str]:
    """The row's gold answer and its worked solution."""
    split = list(map(split_gold, gold_answers(row.get("gold"), question)))
    reference = cells.text(row.get("reference")).strip()
    if not split and split_gold(reference)[1]:
        split = [split_gold(reference)]
    first, solution = split[0] if split else ("", "")
    check_gold(first, question, "is_sheet" in row)
    options = tuple(listed_options(row.get("choices")).items())
    gold = _problem(question, tuple(answer for answer, _ in split), options, kind)
    return gold, reference or solution


# Models and samples share their problems.
_own_text, _problem_id = lru_cache(4096)(own_text), lru_cache(4096)(problem_id)


@lru_cache(4096)
def _problem(
    question: str, golds: tuple[str, ...], options: tuple[tuple[str, str], ...], kind: str | None
) -> Gold:
    return Gold(golds, question, dict(options) or written_options(question), kind)


def _replies(row: dict[str, Any]) -> list[chats.Said]:
    value, error = row.get("response"), row.get("error")
    has_other = bool(row.get("thinking")) or row.get("steps") not in (None, "")
    has_failed = cells.text(error).strip().lower() not in (
        "",
        "false",
        "0",
        "none",
        "ok",
        "success",
    )
    if has_failed and not has_other and cells.is_missing(cells.text(value).strip("[]")):
        return [chats.failed_request(error)]
    found = chats.replies(value)
    if not found or (value is None and not has_other and not row.get("finish_reason")):
        return [chats.failed_request("no response")]
    return found


def _share(row: dict[str, Any], name: str, number: int, n_replies: int) -> Any:
    """What a cell says of one of the row's replies."""
    value = row.get(name)
    if isinstance(value, list) and len(value) == n_replies:
        return value[number]
    if n_replies == 1 or name == "finish_reason" or value in (None, ""):
        return value
    if name in ("log_correct", "thinking", "extracted"):
        return None
    raise UnusableRow(
        f"the response is a list of {n_replies} replies, and '{name}' does not match it in length; "
        "a list of steps belongs in 'steps'"
    )


def _read(turns: tools.Exchange, given_steps: Any) -> tuple[Reply, list[str]]:
    """The last turn and all the steps. Those that the log gives are kept, and stand in for it."""
    reply = parse_reply(turns.last)
    if given_steps is None:
        return reply, turns.steps or reply.steps
    listed = cells.as_list(given_steps)
    steps = [cells.text(as_text(step) if isinstance(step, dict) else step) for step in listed or []]
    written = parse_reply("\n".join(steps) if listed is not None else cells.text(given_steps))
    reply = reply if turns.whole.strip() else written
    return reply, steps or written.steps or turns.steps or reply.steps
