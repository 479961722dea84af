"""Training data: each row as a whole chat, or with the reason why it must not be trained on."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.grading.equality import split_gold
from brittlemap.grading.kinds import kind_of
from brittlemap.grading.marks import enclosed
from brittlemap.traces import cells, chats, scores
from brittlemap.traces.columns import Sources, plain_name, score_columns, used
from brittlemap.traces.files import Input
from brittlemap.traces.flags import Flags
from brittlemap.traces.golds import are_tests
from brittlemap.traces.paths import at, leaves
from brittlemap.traces.problems import COLUMNS, find_columns, open_problems, problem_of, read_rows
from brittlemap.traces.rows import Rows

_VERDICT = re.compile(
    r"(?:is_)?(?:correct(?:ness.*)?|pass(?:ed)?|verified|valid|accepted)|labels?|verdict"
)
_FAULT = re.compile(r"(?:is_|has_)?(?:incorrect|wrong|error|rejected)")
_PARTS = ("instruction", "question", "input")
_MEDIA = {"image", "images", "audio", "audios", "video", "videos"}
# What a chat needs beside its question and solution, and the names that it goes by.
_BESIDE = {
    "prompt": "system system_prompt",
    "history": "history",
    "instruction": "instruction",
    "input": "input",
    "thinking": "thinking reasoning_content reasoning",
    "tools": "tools",
    "finish_reason": "finish_reason stop_reason",
}
_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant"}


def load_pool(
    source: Input,
    flags: Flags,
    *,
    config: str | None = None,
    split: str | None = None,
    revision: str | None = None,
    is_trained_on: bool = True,
) -> pd.DataFrame:
    """A row a problem, with its `messages` and `tools`. A reply is its `reference`.

    `unfit` is "unsolved", "marked_wrong", "unfinished", "not_text" or "". Problems that are not
    trained on need only their words, so their verdicts and gold answers are never a fault.
    """
    rows = open_problems(source, flags, config, split, revision)
    sources = find_columns(rows, flags, is_pool=True)
    free = {plain_name(name): name for name in rows.names if name not in used(sources)}
    for ours, names in _BESIDE.items():
        sources.setdefault(ours, [free[name] for name in names.split() if name in free])
    if sources.get("gold") == sources.get("reference"):  # a solution gives only what it marks
        sources["gold"] = []
    if flags.columns.get("response") and "reference" not in flags.columns:
        sources["reference"] = []
    verdicts = _verdicts(rows, sources, flags) if is_trained_on else {}
    sources = {ours: theirs for ours, theirs in sources.items() if ours != "correct"}
    if set(sources.get("gold", [])) & set(verdicts):
        sources.pop("gold", None)

    def example(values: dict[str, Any], row: Mapping[str, Any]) -> dict[str, Any]:
        marks = [scores.passes(_cell(row, name), mark) for name, mark in verdicts.items()]
        values = values | {"gold": None} if are_tests(values.get("gold")) else values
        try:
            found = _example(values, [*marks, *_faultless(row)])
        except cells.UnusableRow:
            if is_trained_on:
                raise
            found = _example(values | {"gold": None}, [])
        has_media = any(row[name] not in (None, "", []) for name in row.keys() & _MEDIA)
        return found | {"unfit": "not_text"} if has_media else found

    examples = read_rows(rows, sources, example, may_repeat=True)
    return pd.DataFrame(examples, columns=[*COLUMNS, "messages", "tools", "unfit"])


def _verdicts(rows: Rows, sources: Sources, flags: Flags) -> dict[str, float]:
    """The columns that say whether a solution is right, and the least score that passes in each."""
    named = sources.get("correct", [])
    if "correct" not in flags.columns:
        if sources.get("reference") and sources.get("response"):
            return {}  # they are of a model's replies, and the reference is what is trained on
        is_solved = sources.get("reference") or sources.get("response")
        free = [name for name in rows.names if is_solved and name != flags.columns.get("gold")]
        named = [n for n in free if _VERDICT.fullmatch(plain_name(n)) and _are_verdicts(rows, n)]
        scored = score_columns(rows, sources, with_parts=True)
        score = scores.best_score(rows, scored, flags.pass_mark is not None)
        named += [score] if score and (not named or flags.pass_mark is not None) else []
    marks = dict.fromkeys(named, 1.0)
    for name in named:
        if not scores.are_verdicts(scores.numbers([_cell(row, name) for _, row, _ in rows])):
            if flags.pass_mark is None:
                raise BrittlemapError(
                    f"{rows.file}: '{name}' holds scores other than 0 and 1. Give the lowest that "
                    "a solution may have with --pass-mark, or ignore them with --column correct=."
                )
            marks[name] = flags.pass_mark
    return marks


def _cell(row: Mapping[str, Any], name: str) -> Any:
    return cells.as_list(value := at(row, name)) or value


def _are_verdicts(rows: Rows, name: str) -> bool:
    words = {str(v).lower() for row in rows.sample for _, v in leaves(_cell(row, name))}
    return bool(words := words - {"", "none", "nan"}) and all(
        re.fullmatch(r"-?[01](?:\.0)?|true|false|yes|no|(?:in)?correct|wrong|(?:pass|fail)\w*", w)
        for w in words
    )


def _faultless(row: Mapping[str, Any]) -> list[bool]:
    """What columns such as `is_wrong` say."""
    named = (row[name] for name in row if _FAULT.fullmatch(plain_name(name)))
    return [str(value).lower() not in ("true", "1") for value in named]


def _example(values: dict[str, Any], marks: list[Any]) -> dict[str, Any]:
    if not _turns(values.get("question")) and values.keys() & {"instruction", "input"}:
        before, asked, after = (cells.text(values.get(name)).strip() for name in _PARTS)
        parts = [before * (before not in asked), asked, after * (after not in asked)]
        values = values | {"question": "\n\n".join(filter(None, parts))}
    reply = values.get("response")
    if isinstance(reply, list) and reply and all(isinstance(sample, str) for sample in reply):
        listed = [mark for mark in marks if isinstance(mark, list) and len(mark) == len(reply)]
        best = next((n for n in range(len(reply)) if all(_passes(m[n]) for m in listed)), 0)
        reply, marks = reply[best], [mark[best] if mark in listed else mark for mark in marks]
    problem = problem_of(values)
    if not problem["reference"] and len(problem["gold"].split()) > 8:  # prose that marks no answer
        problem |= {"gold": "", "reference": problem["gold"]}
    own = cells.text(values.get("reference")).strip()
    chat = _chat(values, problem["question"], own or reply or problem["reference"])
    said = chats.replies(chat)[0] if chat[-1]["role"] == "assistant" else chats.Said("")
    text = said.text.strip()
    faults = {
        "unsolved": not text,
        "marked_wrong": not all(map(_passes, marks)),
        "unfinished": not own and values.get("finish_reason") in ("length", "max_tokens"),
    }
    return problem | {
        "gold": problem["gold"] or _marked(text),
        "reference": text,
        "messages": chat,
        "tools": cells.as_list(values.get("tools")) or None,
        "unfit": next(filter(faults.__getitem__, faults), ""),
    }


def _marked(solution: str) -> str:
    """The answer that it marks. Words after `####` or `the answer is` may be a heading or prose."""
    if (found := enclosed(solution)) and found.mark == "tag":
        return found.content
    answer = split_gold(solution)[0]
    return answer if answer != solution and (found or kind_of(answer) != "text") else ""


def _passes(mark: Any) -> bool:
    """A list holds a verdict for each step. No verdict is no mark against a solution."""
    return all(cells.truth(verdict) is not False for _, verdict in leaves(mark))


def _chat(values: dict[str, Any], question: str, reply: Any) -> list[dict[str, Any]]:
    """All the turns, whether one cell holds them or the prompt and the reply have one each."""
    chat, said = _turns(values.get("question")), _turns(reply)
    if not chat:
        chat = _turns(values.get("history")) or [
            {"role": role, "content": cells.text(content)}
            for pair in cells.as_list(values.get("history")) or []
            for role, content in zip(("user", "assistant"), pair, strict=False)
        ]
        chat.append({"role": "user", "content": question})
    elif isinstance(chat[-1].get("content"), str) and chat[-1]["role"] == "user":
        chat[-1]["content"] = question  # with any story and options
    if any(turn["role"] == "user" for turn in said):  # the reply's cell repeats the prompt
        chat = said
    elif chat[-1]["role"] != "assistant":
        text = next((one.text.strip() for one in chats.replies(reply or "")), "")
        text = text and chats.with_thinking(chats.words(values.get("thinking")), text)
        chat += said or [{"role": "assistant", "content": text}]
    if (system := values.get("prompt")) and chat[0]["role"] != "system":
        chat.insert(0, {"role": "system", "content": cells.text(system)})
    return chat


def _turns(value: Any) -> list[dict[str, Any]]:
    """With `role` and `content` for ShareGPT's names, and every other field as it is."""
    turns = []
    for turn in chat if chats.is_chat(chat := chats.as_chat(value)) else []:
        fields = {{"from": "role", "value": "content"}.get(k, k): v for k, v in turn.items()}
        role = str(fields["role"]).lower()
        if isinstance(value, str) and isinstance(fields.get("content"), str):
            fields["content"] = fields["content"].strip()
        if fields.get("content") or fields.get("tool_calls") or role != "assistant":
            kept = {name: held for name, held in fields.items() if held is not None}
            turns.append(kept | {"role": _ROLES.get(role, role)})
    return turns
