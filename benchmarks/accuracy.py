"""Our grades beside ZeroEval's published totals, Python's equality and reasoning-gym's scores.

ZeroEval publishes totals, not grades. To see which replies a gap comes from, `published` also
grades by a reconstruction of its rule: an answer is right if its first number is the gold's.
"""

import ast
import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import pandas as pd

import brittlemap as bm
from brittlemap.core.sources import fetch, pins
from brittlemap.grading.equality import same_answer
from brittlemap.grading.json_replies import read_fields
from brittlemap.grading.replies import parse_reply
from brittlemap.traces.telling import fails_for_form

RESULTS = "WildEval/ZeroEval/result_dirs"


def answer_field(response: str) -> str:
    """The `answer` of the reply's first JSON object."""
    with suppress(ValueError, KeyError):
        content, _ = json.JSONDecoder().raw_decode(
            response[response.index("{") :].replace("\n", "")
        )
        return str(content["answer"])
    found = re.search(r'"answer"\s*:\s*(?:"([^"]*)"|([^,\s]*))', response)
    return (found[1] or found[2] or "") if found else ""


def first_number(text: str) -> float | None:
    text = text.replace("$", "").replace(",", "").strip()
    if fraction := re.fullmatch(r"(-?[\d.]+) ?/ ?([1-9]\d*)", text):
        return float(fraction[1]) / float(fraction[2])
    found = re.search(r"-?\d+(\.\d+)?", text)
    return float(found[0]) if found else None


def first_number_rule(response: str, gold: str) -> bool:
    """An answer is right if its first number is the gold answer's first number."""
    wanted = first_number(gold)
    return wanted is not None and first_number(answer_field(response)) == wanted


def published() -> dict[str, Any]:
    """For each model, its accuracy by each grader, and the replies on which they differ."""
    found: dict[str, Any] = {}
    for task in ("gsm", "math-l5"):
        summary = json.loads(fetch(f"{RESULTS}/{task}.summary.json").read_bytes())
        theirs = {row["Model"]: float(row["Acc"]) for row in summary if row["Mode"] == "greedy"}
        paths = [fetch(name) for name in pins() if name.startswith(f"{RESULTS}/{task}/")]
        traces = bm.load_traces(paths, references=False)
        traces["by_rule"] = list(map(first_number_rule, traces["response"], traces["gold"]))
        found[task] = [
            {
                "model": model,
                "replies": len(own),
                "published": theirs[model],
                "ours": round(100 * own["correct"].mean(), 2),
                "rule": round(100 * own["by_rule"].mean(), 2),
                "right_only_for_us": (own["correct"] & ~own["by_rule"]).sum(),
                "right_only_by_rule": (own["by_rule"] & ~own["correct"]).sum(),
            }
            for model, own in traces.groupby("model")
        ]
        if task == "gsm":
            found["free_text"] = free_text(list(traces.itertuples()))
    return found


def free_text(traces: list[Any]) -> dict[str, float]:
    """How often a right reply's answer is found in its reasoning alone, read as free text.

    The rules were written against these models' replies to the even problems, so this uses the odd.
    """
    found = by_last_number = total = 0
    for trace in traces:
        if trace.correct and int(trace.trace_id.rpartition("#")[2]) % 2:
            fields = read_fields(trace.response)
            text = "\n".join(fields.reasoning) if fields else ""
            numbers = re.findall(r"-?\d[\d,]*(?:\.\d+)?", text)
            total += 1
            found += bool(
                same_answer(parse_reply(text).answer(trace.question, "number"), trace.gold)
            )
            by_last_number += bool(numbers and same_answer(numbers[-1].strip(","), trace.gold))
    return {"replies": total, "found": found / total, "last_number": by_last_number / total}


def python_outputs() -> dict[str, int]:
    """On CRUXEval, our grade beside Python's equality, wherever the reply's answer parses."""
    agrees = []
    paths = [fetch(name) for name in pins() if f"{RESULTS}/crux/" in name]
    for trace in bm.load_traces(paths).itertuples():
        with suppress(ValueError, SyntaxError, KeyError, TypeError):
            reply = trace.response[trace.response.index("{") :]
            answer = json.JSONDecoder(strict=False).raw_decode(reply)[0]["answer"]
            value = ast.literal_eval(answer.strip()) if isinstance(answer, str) else answer
            agrees.append(trace.correct == (value == ast.literal_eval(trace.gold)))
    return {"replies": len(agrees), "agree": sum(agrees)}


def reasoning_gym() -> dict[str, int]:
    """Our grade beside the harness's full marks, by task."""
    counts: Counter[str] = Counter()
    traces = bm.load_traces([fetch(name) for name in pins() if "/zero-shot/" in name])
    for trace in traces.assign(fails_for_form=fails_for_form(traces)).itertuples():
        if pd.isna(trace.our_correct):
            counts["left to the log"] += 1
        elif trace.our_correct == trace.correct or trace.fails_for_form:
            counts["right, but lacks the tag" if trace.fails_for_form else "agree"] += 1
        else:
            counts[f"{trace.skill}: right only {'for us' if trace.our_correct else 'there'}"] += 1
    return dict(counts.most_common())
