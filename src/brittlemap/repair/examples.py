"""A pool's solution as it is trained on: ending on its answer in the form that was evaluated."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from brittlemap.grading.demands import format_fault
from brittlemap.grading.equality import split_gold
from brittlemap.grading.gold import Gold
from brittlemap.grading.json_replies import KEY
from brittlemap.grading.kinds.option import written_options
from brittlemap.grading.marks import last_box
from brittlemap.grading.replies import parse_reply

Form = Callable[[str, str], str]  # from the working and the answer to a reply
SAMPLE = 500  # traces, from which the evaluation's form is told
# Each way to end on an answer, and how a reply shows it.
_LINES = {
    "The answer is {}.": r"(?i)answer is",
    "Answer: {}": r"Answer\W*:",
    "ANSWER: {}": r"ANSWER\W*:",
    "#### {}": r"#### ?\S+\s*\Z",
    r"$\boxed{{{}}}$": r"\\boxed",
    "[ANSWER]{}[/ANSWER]": r"\[/ANSWER\]",
    "<solution>{}</solution>": r"</solution>",
    "<final_answer>{}</final_answer>": r"</final_answer>",
    "<answer>{}</answer>": r"</answer>",
}
_LAST_ANSWER = re.compile(
    r"""(?: (?:^|(?<=[.!?]\ )) [*\ ]* (?:(?:So|Thus|Therefore),?\ )?
            (?:\#{4} | (?:the\ )?(?:final\ )?answer(?:\ is:?|\**:)) [^\n=]{1,80}
          | ^[$\\\[(\ ]* \\boxed\{[^\n]*\} [$\\\]).\ ]* | <answer>[^\n]*</answer> )\Z""",
    re.I | re.M | re.X,
)
_NOTE = re.compile(r"<<[-+*/^%().,\dx]*[\d)]=-?[\d.,/]+(?:e-?\d+)?>>")
_CODE = re.compile(r"```\s*\Z|\A(?:def|import|class|from \S+ import) ")


def without_notes(solution: str) -> str:
    """Without GSM8K's calls to a calculator, such as `<<2*4=8>>`."""
    return _NOTE.sub("", solution).strip()


def form_of(traces: pd.DataFrame) -> Form | None:
    """The form that the prompts demand, or else the one that most right replies have, if any."""
    sample = traces.iloc[:: len(traces) // SAMPLE + 1]
    forms: dict[str, Form] = {line: partial(_ending_on, line) for line in _LINES}
    forms["json"], used = partial(_as_json, "reasoning", False, "answer"), Counter[str]()
    for reply in map(parse_reply, sample.loc[sample["correct"], "response"]):
        if reply.mark == "json":
            keys = {bool(key["answer"]): key for key in KEY.finditer(reply.said)}
            if len(keys) == 2:
                working, answer = (re.findall(r"\w[\w ]*", keys[k][0])[0] for k in (False, True))
                is_list = reply.said.startswith("[", keys[False].end())
                forms["json"] = partial(_as_json, working, is_list, answer)
            used["json"] += 1
        else:
            shown = [line for line, sign in _LINES.items() if re.search(sign, reply.said[-300:])]
            used[shown[-1] if shown else ""] += 1
    prompts = sample.get("prompt", sample["question"]).tolist()
    faults = {
        name: sum(bool(format_fault(prompt, written)) for prompt in prompts)
        for name, written in {
            "": parse_reply(""),
            **{name: parse_reply(form("", "1")) for name, form in forms.items()},
        }.items()
    }
    return forms.get(min(faults, key=lambda name: (faults[name] > len(prompts) / 2, -used[name])))


def contradicts(problem: Mapping[str, Any]) -> bool:
    """Whether a solution ends on another answer than its gold."""
    return _status(problem) == "wrong"


def messages(problem: Mapping[str, Any], form: Form | None) -> list[dict[str, Any]]:
    """The chat, in which only calculator notes and the form of the final answer are changed."""
    chat = [
        turn | {"content": _NOTE.sub("", turn["content"])}
        if turn["role"] == "assistant" and isinstance(turn.get("content"), str)
        else turn
        for turn in problem["messages"]
    ]
    text, gold = chat[-1].get("content"), problem["gold"]
    is_short = "\n" not in gold and len(re.findall(r"(?<![\\\w])[^\W\d]{2,}", gold)) < 4
    if not (isinstance(text, str) and is_short and _status(problem) in ("correct", "no_answer")):
        return chat
    reply, prompt = parse_reply(text), "\n".join(str(turn.get("content")) for turn in chat[:-1])
    if reply.mark == "json" or (form is None and (reply.mark or text == gold)):
        return chat
    gold = gold if gold in text else re.sub(r"(?<=\d)\.0+\Z", "", gold)  # as a sheet saved it
    form = form or partial(_ending_on, next(iter(_LINES)))
    # A form that the pool's own prompt demands stays too.
    is_demanded = format_fault(prompt, parse_reply(form("", gold)))
    written = form(text if is_demanded else _working(text), gold)
    return [*chat[:-1], chat[-1] | {"content": written}]


def _status(problem: Mapping[str, Any]) -> str:
    solution, question = without_notes(problem["reference"]), problem["question"]
    if not problem["gold"] or _CODE.search(solution):  # only running it would tell
        return "unknown"
    if split_gold(solution)[0] == problem["gold"]:
        return "correct"
    gold, reply = (
        Gold([problem["gold"]], question, written_options(question)),
        parse_reply(solution),
    )
    return gold.judge(reply)[1]


def _working(solution: str) -> str:
    """Without a last sentence that only states the answer, and without the box around one."""
    if (last := _LAST_ANSWER.search(solution)) and not re.search(r"\. |, \w{3}", last[0]):
        return solution[: last.start()].rstrip()
    if box := last_box(solution):
        return solution.replace(rf"\boxed{{{box.content}}}", box.content)
    return solution


def _ending_on(line: str, working: str, answer: str) -> str:
    return f"{working}\n{line.format(answer.strip('$') if 'boxed' in line else answer)}".lstrip()


def _as_json(working_key: str, is_list: bool, answer_key: str, working: str, answer: str) -> str:
    steps = list(filter(None, working.splitlines())) if is_list else working
    return json.dumps({working_key: steps, answer_key: answer}, ensure_ascii=False)
