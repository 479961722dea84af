"""Causes where the truth is known: real replies, some left whole, some cut off, some made to loop.

Only replies that their log grades correct are used, since those are surely finished. Half stay
correct; the others are marked wrong, with no finish reason. The rules were written on other logs.
"""

import csv
import json
import random
import re
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
from harness import main

from brittlemap.core import sources
from brittlemap.grading.causes import with_causes

TOKEN = re.compile(r"\s*(?:[A-Za-z]+|\d{1,3}|[^\w\s]{1,2}|\w)")


def text_of(ending: str) -> str:
    (name,) = (name for name in sources.pins() if re.search(f"{ending}$", name))
    return sources.fetch(name).read_text(encoding="utf-8")


def finished_replies() -> dict[str, list[str]]:
    amc = json.loads(text_of("step_800/.*json"))["categories"][0]["datasets"][0]["results"]
    qwen = [json.loads(line) for line in text_of("rlft/.*jsonl").splitlines()]
    csv.field_size_limit(2**30)
    lineage = csv.reader(text_of("qwen-14b_8.csv").splitlines(keepends=True))
    haiku = json.loads(text_of("gsm/claude-3-haiku-20240307.json"))
    in_json = [r["output"][0] for r in haiku if r["answer"].strip("# ") in r["output"][0][-30:]]
    prose = [
        m[1].replace("\\n", "\n")
        for r in in_json
        if (m := re.search(r'"reasoning": "(.*?)",\n', r, re.S))
    ]
    return {
        "AMC, in tags": [
            c["full_model_response"] for r in amc for c in r["completions"] if c["score"] == 1
        ],
        "GSM8K, in tags": [row["code"][0] for row in qwen if row["score"][0]],
        "lineage, long thinking": [row[-1] for row in lineage if row[2] in row[-1][-30:]],
        "GSM8K, in JSON": in_json,
        "GSM8K, plain prose": prose,
        "GSM8K, no last full stop": [text.rstrip(". ") for text in prose],
    }


def cut(reply: str, chance: random.Random) -> str:
    ends = [token.end() for token in TOKEN.finditer(reply)]
    return reply[: ends[int(chance.uniform(0.3, 0.85) * len(ends))]]


def loop(reply: str, chance: random.Random) -> str:
    """The reply up to some point, its last few sentences again and again, and then the cut."""
    start = cut(reply, chance)
    turn = " " + " ".join(re.split(r"(?<=[.\n])\s", start)[-chance.randint(2, 4) :])
    return start + turn * max(4, 1000 // len(turn)) + turn[: chance.randrange(len(turn))]


CHANGES: dict[str, Callable[[str, random.Random], str]] = {
    "reasoning": lambda reply, _: reply,
    "unfinished": cut,
    "loop": loop,
}


def causes() -> dict[str, Any]:
    """For each log and true cause: how many traces were given each cause."""
    chance, rows = random.Random(0), []
    for log, replies in finished_replies().items():
        for number, reply in enumerate(replies):
            truth = ["", "reasoning", "", "unfinished", "", "reasoning", "", "loop"][number % 8]
            rows.append((log, CHANGES[truth](reply, chance) if truth else reply, not truth, truth))
    traces = pd.DataFrame(rows, columns=["model", "response", "correct", "truth"])
    started = time.process_time()
    failed = with_causes(traces).query("not correct")
    seconds = time.process_time() - started
    counts = failed.groupby(["model", "truth"])["cause"].value_counts()
    return {
        **{f"{log}: {truth}": counts[log, truth].to_dict() for log, truth, _ in counts.index},
        "microseconds_a_trace": round(1e6 * seconds / len(traces)),
    }


if __name__ == "__main__":
    main(causes)
