"""Does `select` choose the problems that a model fails? Fit on half of GSM8K, choose from the rest.

`select` was developed on the models in DEVELOPED and on other kinds than KINDS. The docs give the
figures of REPORTED.
"""

import re

import numpy as np
import pandas as pd
from harness import main

import brittlemap as bm
from brittlemap.core.sources import fetch
from brittlemap.repair.copies import near_copies
from brittlemap.text.numbers import CARDINALS

DEVELOPED = (
    "gpt-3.5-turbo-0125",
    "Qwen2-7B-Instruct",
    "claude-3-haiku-20240307",
    "gemini-1.5-pro",
    "Meta-Llama-3-8B-Instruct",
)
REPORTED = (
    "Meta-Llama-3.1-8B-Instruct",
    "Mixtral-8x7B-Instruct-v0.1",
    "gemma-2-9b-it",
    "gemini-1.5-flash",
    "gpt-4o-mini-2024-07-18",
)
SHARE = 0.15  # of the other half
KINDS = {  # whose failures are planted
    "percentages": r"%|percent",
    "ages": r"years? old|\bage\b|older|younger",
    "times": r"\b(?:minutes?|hours?)\b",
    "reading": r"\b(?:books?|pages?|reads?|reading)\b",
    "liquids": r"\b(?:gallons?|liters?|cups?|water|milk|juice)\b",
    "animals": r"\b(?:dogs?|cats?|pupp(?:y|ies)|kittens?|pets?|birds?|cows?|chickens?|animals?)\b",
}


def halves(model: str) -> list[pd.DataFrame]:
    traces = bm.load_traces(fetch(f"WildEval/ZeroEval/result_dirs/gsm/{model}.json"))
    traces = traces[traces["cause"].isin(["", "reasoning"])].sort_values("problem_id")
    first = np.random.default_rng(0).permutation(len(traces)) % 2 == 0
    return [traces[half].reset_index(drop=True) for half in (first, ~first)]


def chosen(fitted: pd.DataFrame, other: pd.DataFrame, modes: bm.ModeMap, size: int) -> pd.DataFrame:
    pool = other[["trace_id", "question", "gold", "reference"]].rename(columns={"trace_id": "id"})
    examples = bm.select(fitted, pool, size, replay=0, modes=modes)
    return other.set_index("trace_id").loc[examples["id"]].assign(role=examples["role"].array)


def failures(fitted: pd.DataFrame, other: pd.DataFrame, modes: bm.ModeMap) -> dict[str, float]:
    """The share of problems that the model fails, for each way of choosing."""
    size = round(SHARE * len(other))
    picked, failed = chosen(fitted, other, modes, size), ~other["correct"]
    longest = {
        f"longest {name}s": failed[other[name].str.len().nlargest(size).index].mean()
        for name in ("question", "reference")
    }
    return {
        "size": size,
        "random": failed.mean(),
        **longest,
        "select": 1 - picked["correct"].mean(),
        "in a finding": (picked["role"] == "targeted").mean(),
    }


def planted(fitted: pd.DataFrame, other: pd.DataFrame, modes: bm.ModeMap) -> dict[str, float]:
    """The share of the chosen that is of a kind, when half of its right answers are made wrong.

    As many are chosen as half of the kind's problems in the pool.
    """
    shares = {}
    for kind, pattern in KINDS.items():
        inside = fitted["question"].str.contains(pattern, case=False)
        hit = inside & fitted["correct"] & (np.random.default_rng(1).random(len(fitted)) < 0.5)
        weak = fitted.assign(
            correct=fitted["correct"] & ~hit, cause=fitted["cause"].mask(hit, "reasoning")
        )
        size = int(other["question"].str.contains(pattern, case=False).sum()) // 2
        picked = chosen(weak, other, modes, size)
        shares[kind] = picked["question"].str.contains(pattern, case=False).mean()
    return shares


def copies() -> dict[str, float]:
    """How many of GSM8K's training problems, and what share of altered test problems, count as
    near-copies of its test set. The thresholds were chosen on the first 200; these are the rest."""
    train, test = (bm.load_problems("openai/gsm8k", split=name) for name in ("train", "test"))
    common = set(re.findall(r"\b[a-z]+\b", " ".join(train["question"])))

    def renamed(text: str) -> str:
        return re.sub(r"\b[A-Z][a-z]+\b", lambda w: w[0] if w[0].lower() in common else "Zed", text)

    def renumbered(text: str) -> str:
        return re.sub(r"\d+", lambda number: str(int(number[0]) + 3), text)

    def retold(text: str) -> str:
        words = {str(value): word for word, value in CARDINALS.items()}
        spelt = " ".join(words.get(word, word) for word in renamed(text).split())
        return " ".join(re.split(r"(?<=[.?]) ", spelt)[::-1])

    changes = {
        "names, order and spelt numbers": retold,
        "names": renamed,
        "numbers": renumbered,
        "both": lambda text: renamed(renumbered(text)),
        "instructions": lambda text: f"Solve this step by step. {text} End with a number.",
    }
    altered = [
        test[200:].assign(question=test["question"].map(change), kind=kind)
        for kind, change in changes.items()
    ]
    pool = pd.concat([train.assign(kind="train"), *altered], ignore_index=True)
    caught = pd.Series(near_copies(pool, test)).groupby(pool["kind"])
    return caught.mean().to_dict() | {"train": int(caught.sum()["train"])}


def choosing() -> dict[str, dict]:
    found = {}
    for name in REPORTED:
        first, second = halves(name)
        given = first, second, bm.find_modes(first)
        found[name] = {"fail": failures(*given), "planted": planted(*given)}
    return found


def development_choosing() -> dict[str, dict]:
    parts = {name: halves(name) for name in DEVELOPED}
    return {name: failures(*both, bm.find_modes(both[0])) for name, both in parts.items()}


if __name__ == "__main__":
    main(choosing, development_choosing, copies)
