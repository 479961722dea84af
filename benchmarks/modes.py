"""Fitting, judging and applying the modes, at scale: `python benchmarks/modes.py`.

Times leave out imports. Only `applying` counts the reading of the traces.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import MODELS, Measurement, main, measure, sentences, start_clock
from joblib.externals.loky import get_reusable_executor
from plants import thinking_traces

import brittlemap as bm

FITTED, APPLIED = (100_000, 1_000_000), (500_000, 5_000_000)
SENTENCES_PER_TRACE = 6
SENTENCES_PER_ROLLOUT = 150


def modes_and_verdicts(folder: Path) -> list[str]:
    """What notebooks 3 and 4 do for the modes, at the default settings. Gives the findings."""
    traces, find_modes, judge = pd.read_parquet(folder / "traces.parquet"), bm.find_modes, bm.judge
    start_clock()
    return judge(traces, find_modes(traces)).query("reported")["label"].tolist()


def bertopic(texts: list[str]) -> int:
    from bertopic import BERTopic

    vectors = bm.embed(texts)
    start_clock()
    topics = BERTopic().fit(texts, vectors).get_topics()
    get_reusable_executor(reuse=True).shutdown()  # or its idle workers hold the process for minutes
    return len(topics)


def beside_bertopic(run: Path = MODELS) -> dict[str, Any]:
    texts = sentences(run)
    mine, theirs = measure(modes_and_verdicts, run), measure(bertopic, texts)
    return {
        "sentences": len(texts),
        "seconds": mine.seconds,
        "peak_gb": mine.peak_gb,
        "peer_seconds": theirs.seconds,
        "peer_peak_gb": theirs.peak_gb,
        "times_faster": theirs.seconds / mine.seconds,
    }


def spliced(real: list[str], size: int, each: int) -> Iterator[list[str]]:
    """Synthetic traces of `each` sentences. A sentence joins the halves of two real ones, so that
    nearly all are distinct."""
    rng, words = np.random.default_rng(0), [text.split() for text in real]
    for _ in range(size // each):
        pairs = ((words[a], words[b]) for a, b in rng.integers(len(words), size=(each, 2)))
        yield [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs]


def synthesise(run: Path, size: int, folder: Path) -> None:
    """Each trace is of its own problem, and fails more if its first sentence has a percentage."""
    steps = list(spliced(sentences(run), size, SENTENCES_PER_TRACE))
    ids = pd.Series(range(len(steps))).astype(str)
    asked = bm.open_run(run)["traces"].sample(
        len(ids), replace=True, random_state=0, ignore_index=True
    )
    success = np.where(["%" in texts[0] for texts in steps], 0.34, 0.85)
    asked[["reference"]].assign(
        model="synthetic",
        **dict.fromkeys(["trace_id", "problem_id", "group"], ids),
        question=asked["question"] + " " + ids,
        steps=steps,
        correct=np.random.default_rng(0).random(len(ids)) < success,
    ).to_parquet(folder / "traces.parquet")


def million(run: Path = MODELS) -> dict[str, Any]:
    timed = []
    for size in FITTED:
        with tempfile.TemporaryDirectory() as folder:
            measure(synthesise, run, size, Path(folder))
            timed.append(measure(modes_and_verdicts, Path(folder)))
    return scaling(FITTED, timed) | {"findings": [each.result for each in timed]}


def scaling(sizes: tuple[int, int], timed: list[Measurement]) -> dict[str, Any]:
    return {
        "synthetic_sentences": sizes,
        "seconds": [each.seconds for each in timed],
        "peak_gb": [each.peak_gb for each in timed],
        "times_the_time": timed[1].seconds / timed[0].seconds,
    }


def fit(folder: Path) -> list[str]:
    """Fit a map to the thinking traces with empty caches, and save it. Gives their sentences."""
    traces, find_modes = thinking_traces(), bm.find_modes
    os.environ["BRITTLEMAP_HOME"] = str(folder / "home")
    start_clock()
    find_modes(traces).save(folder / "map")
    return [text for steps in traces["steps"] for text in steps]


def applied(modes: Path, real: list[str], sizes: tuple[int, int]) -> dict[str, Any]:
    timed = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            with (log := Path(folder, "rollouts.jsonl")).open("w") as lines:
                for at, steps in enumerate(spliced(real, size, SENTENCES_PER_ROLLOUT)):
                    reply = "\n".join([*steps, f"The answer is {at % 2}."])
                    row = {"id": at, "question": f"Puzzle {at}?", "response": reply, "gold": "1"}
                    print(json.dumps(row), file=lines)
            timed.append(measure(bm.apply_map, modes, log, Path(folder, "out")))
    return scaling(sizes, timed) | {"placed": [each.result.attrs["sentences"] for each in timed]}


def applying() -> dict[str, Any]:
    """The map of 400 thinking traces: fitted, and applied to synthetic ones in JSON Lines."""
    with tempfile.TemporaryDirectory() as folder:
        fitted = measure(fit, Path(folder))
        figures = applied(Path(folder, "map"), fitted.result, APPLIED)
    return {"fit_seconds": fitted.seconds} | figures


if __name__ == "__main__":
    main(beside_bertopic, million, applying)
