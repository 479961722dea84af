"""The patterns of wrong answers where the truth is known, and held-out failures."""

import os
import random
from pathlib import Path
from typing import Any

import pandas as pd
from harness import main

import brittlemap as bm

LOGS = 60  # of each kind
SIZES = (20, 60, 250)  # failures


def unrelated() -> dict[str, Any]:
    """The share of logs with a reported pattern, when no wrong answer belongs to its problem."""
    studies = {name: bm.load_traces(bm.load_study(name)) for name in ("gsm8k", "code")}
    word, code = (its.drop_duplicates("problem_id") for its in studies.values())
    digits, letters = list(map(str, range(1, 10))), list("ABCD")
    kinds = {  # the problems, their golds unless they keep their own, and what answers come from
        "wrong answers of other problems": (word, None, word.query("not correct")["answer"]),
        "golds of other problems": (word, None, word["gold"]),
        "numbers up to 1,000": (word, None, map(str, range(1000))),
        "outputs of other programs": (code, None, code["gold"]),
        "small counts": (word, digits, digits),
        "options": (word, letters, letters),
    }
    alarms = {}
    for name, (problems, golds, answers) in kinds.items():
        pool, found = list(answers), []
        for seed in range(LOGS):
            draw, size = random.Random(seed), SIZES[seed % len(SIZES)]
            log = problems.sample(size, random_state=seed)[["question", "reference", "gold"]]
            log = log.assign(answer=draw.choices(pool, k=size))
            log = log.assign(gold=draw.choices(golds, k=size)) if golds else log
            found.append(_reported(log))
        alarms[name] = sum(map(bool, found)), sorted(set().union(*found))
    return {"logs of each kind": LOGS, "with a reported pattern": alarms}


def planted() -> dict[str, Any]:
    """How often a pattern is reported, once it is planted in 20 of 100 real wrong answers."""
    wrong = bm.load_traces(bm.load_study("gsm8k")).query("not correct")
    wrong = wrong[wrong["gold"].str.isdigit()][["question", "reference", "gold", "answer"]]
    plants = {"factor": (2, 0), "off_by_one": (1, 1), "sign": (-1, 0)}
    power = dict.fromkeys(plants, 0)
    for name, (times, plus) in plants.items():
        for seed in range(20):
            log = wrong.sample(100, random_state=seed, ignore_index=True)
            log.loc[:19, "answer"] = (log["gold"][:20].astype(int) * times + plus).astype(str)
            power[name] += name in _reported(log)
    return {"of 20 logs": power}


def held_out() -> dict[str, Any]:
    """What the account says of the failures in gym_labels.csv, which were labelled before it was
    written. Its `mistake_id` was read beside that label, and `holds` or not. All is model-labelled.

    BRITTLEMAP_MIRROR must hold a clone of github.com/open-thought/reasoning-gym-eval.
    """
    clone = Path(os.environ["BRITTLEMAP_MIRROR"], "open-thought/reasoning-gym-eval")
    files = sorted(clone.glob("*/zero-shot/easy/meta-llama_llama-3.3-70b*165756/*/*.json"))
    labels = pd.read_csv(Path(__file__).with_name("gym_labels.csv"))
    failures = bm.failures(bm.load_traces(files)).merge(
        labels, on="trace_id", suffixes=("", "_read")
    )
    named = failures[failures["source"].isin(["check", "answer", "habit"])]
    is_read = named["mistake_id"] == named["mistake_id_read"]
    holding = named[is_read & (named["holds"] == "yes")]
    return {
        "failures": len(labels),
        "named": len(named),
        "not_read": named["trace_id"][~is_read].tolist(),
        "hold": holding["source"].value_counts().to_dict(),
    }


def _reported(log: pd.DataFrame) -> set[str]:
    found = bm.mistakes(log.assign(correct=log["answer"] == log["gold"]))
    return set(found[found["reported"]]["mistake_id"])


if __name__ == "__main__":
    main(unrelated, planted, held_out)
