"""Our accuracy beside ZeroEval's published figures, and where the two gradings part.

    python benchmarks/accuracy.py [--disputed]

ZeroEval publishes totals, not grades. To see which replies a gap comes from, this script also
grades by a reconstruction of its rule, and shows how close that comes to the published total.
--disputed lists those replies.
"""

import argparse
import ast
import json
import re
import time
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
HEADER = [
    "Model",
    "brittlemap (%)",
    "Published (%)",
    "Gap",
    "First-number rule (%)",
    "Right only for us",
    "Right only by the rule",
]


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


def compare(task: str, list_disputed: bool) -> None:
    summary = json.loads(fetch(f"{RESULTS}/{task}.summary.json").read_bytes())
    published = {row["Model"]: float(row["Acc"]) for row in summary if row["Mode"] == "greedy"}
    paths = [fetch(name) for name in pins() if name.startswith(f"{RESULTS}/{task}/")]
    started = time.process_time()
    traces = list(bm.load_traces(paths, references=False).itertuples())
    seconds = time.process_time() - started
    print(f"\n{task}: {len(traces):,} replies read and graded in {seconds:.1f} s of CPU time\n")
    print(f"| {' | '.join(HEADER)} |\n|---|{'--:|' * (len(HEADER) - 1)}")
    disputed = []
    for model in sorted({trace.model for trace in traces}, key=lambda name: -published[name]):
        own = [trace for trace in traces if trace.model == model]
        differing = [t for t in own if t.correct != first_number_rule(t.response, t.gold)]
        disputed += differing
        ours = sum(trace.correct for trace in own)
        only_ours = sum(trace.correct for trace in differing)
        only_rule = len(differing) - only_ours
        accuracy = round(100 * ours / len(own), 2)
        print(
            f"| {model} | {accuracy:.2f} | {published[model]:.2f} "
            f"| {accuracy - published[model]:+.2f} "
            f"| {100 * (ours - only_ours + only_rule) / len(own):.2f} | {only_ours} | {only_rule} |"
        )
    for trace in disputed if list_disputed else []:
        given = trace.answer or answer_field(trace.response)
        print(trace.model, trace.trace_id, trace.status, given[:80], trace.gold, sep="\t")
    if task == "gsm":
        free_text(traces)


def free_text(traces: list[Any]) -> None:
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
    print(
        f"\nFrom the reasoning alone, the answer of {found / total:.1%} of {total:,} right replies "
        f"is found; the last number is the answer in {by_last_number / total:.1%}."
    )


def python_outputs() -> None:
    """On CRUXEval, our grade beside Python's equality, wherever the reply's answer parses."""
    agrees = []
    paths = [fetch(name) for name in pins() if f"{RESULTS}/crux/" in name]
    for trace in bm.load_traces(paths).itertuples():
        with suppress(ValueError, SyntaxError, KeyError, TypeError):
            reply = trace.response[trace.response.index("{") :]
            answer = json.JSONDecoder(strict=False).raw_decode(reply)[0]["answer"]
            value = ast.literal_eval(answer.strip()) if isinstance(answer, str) else answer
            agrees.append(trace.correct == (value == ast.literal_eval(trace.gold)))
    print(f"\nCRUXEval: {sum(agrees):,} of {len(agrees):,} grades equal Python's equality.")


def reasoning_gym(list_disputed: bool) -> None:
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
            if list_disputed:
                print(
                    trace.trace_id, trace.our_correct, trace.answer[:60], trace.gold[:60], sep="\t"
                )
    print("\nreasoning-gym", *(f"{n:6,} {name}" for name, n in counts.most_common()), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--disputed", action="store_true")
    options = parser.parse_args()
    for task in ("gsm", "math-l5"):
        compare(task, options.disputed)
    python_outputs()
    reasoning_gym(options.disputed)
