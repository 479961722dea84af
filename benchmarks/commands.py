"""Whole commands, as a user waits for them, in CPU time and with empty vector caches.

    python benchmarks/commands.py [--beside PATH/TO/ANOTHER/brittlemap]

With `--beside`, each row is also a ratio to that installation. The row of OlympiadBench is run if
BRITTLEMAP_MIRROR holds its log. Downloads are not timed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
from harness import measure

import brittlemap as bm
from brittlemap.core import sources

REPEATS, CPU = 3, itemgetter("cpu_seconds")  # a short row gives its least time
OURS = [sys.executable, "-m", "brittlemap"]
OLYMPIAD = Path(
    os.environ.get("BRITTLEMAP_MIRROR", ""),
    "open-thought/reasoning-gym-eval/reasoninggym-paper-experiments/math-evals/Qwen",
    "Qwen2.5-3B-Instruct/math_eval/olympiadbench/test_qwen25-math-cot_-1_seed0_t0.0_s0_e-1.jsonl",
)
METRICS = """import sys, time, pandas as pd, brittlemap as bm
rows = pd.read_json(sys.argv[1], lines=True, dtype=False).head(1000)
bm.load_traces, bm.metrics
started = time.process_time()
bm.metrics(bm.load_traces(rows))
print(time.process_time() - started)"""


def timed(*command: str | Path) -> dict[str, float]:
    """What a command takes: the CPU time of all its processes, the peak memory of the largest,
    and the share of the wait that has passed when it prints its first result."""
    with tempfile.TemporaryDirectory() as home:
        if (downloads := sources.home() / "downloads").is_dir():
            Path(home, "downloads").symlink_to(downloads)
        environment, started = os.environ | {"BRITTLEMAP_HOME": home}, time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as child:
            child.stdout.read(1)
            first = time.perf_counter() - started
            child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    seconds = time.perf_counter() - started
    return {
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "seconds": seconds,
        "peak_gb": usage.ru_maxrss / (1e6 if sys.platform == "linux" else 1e9),
        "first_result": first / seconds,
    }


def write_logs(folder: Path) -> None:
    """A base and a new log at each size, from the recorded models' replies to GSM8K.

    The large ones hold ten models' replies as one model's, each to a problem of its own.
    """
    files = sorted(bm.load_study("models").traces.files, key=lambda name: "gpt-3.5" not in name)
    solved = pd.read_json(sources.fetch(sources.GSM8K_TEST), lines=True)
    sources.fetch(sources.GSM8K_TRAIN)
    replies = [pd.read_json(sources.fetch(name)) for name in files[:11]]
    for size, copies in (("1300", 1), ("13000", 10)):
        for side, first in (("base", 0), ("new", 1)):
            logs = []
            for number, rows in enumerate(replies[first : first + copies]):
                log = pd.DataFrame({"question": rows["question"] + f" ({number})" * (copies > 1)})
                log["response"] = rows["output"].str[0]
                log["reference"] = rows["question"].map(solved.set_index("question")["answer"])
                logs.append(log.assign(gold=log["reference"].str.split("#### ").str[-1]))
            pd.concat(logs).to_json(folder / f"{side}{size}.jsonl", orient="records", lines=True)


def commands(logs: Path, out: Path) -> dict[str, list[str | Path]]:
    """Each row's arguments. A check's base is the run of the row before it."""
    rows: dict[str, list[str | Path]] = {}
    for size in ("1300", "13000"):
        rows[f"run_{size}"] = ["run", logs / f"base{size}.jsonl", "--quick"]
        rows[f"check_{size}"] = ["check", out / f"run_{size}", logs / f"new{size}.jsonl"]
    if OLYMPIAD.is_file():
        rows["run_olympiad"] = ["run", OLYMPIAD, "--quick"]
    rows["paper"] = ["paper", "gsm8k", "--figures", out / "figures"]
    return {name: [*arguments, "--out", out / name] for name, arguments in rows.items()}


def metrics(logs: Path) -> dict[str, float]:
    """Reading 1,000 traces and `bm.metrics` of them, after import."""
    seconds = subprocess.check_output([sys.executable, "-c", METRICS, logs / "base1300.jsonl"])
    return {"cpu_seconds": float(seconds)}


def weekly(beside: str | None = None) -> dict[str, Any]:
    rows: dict[str, dict[str, Any]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        measure(write_logs, logs := Path(scratch))  # apart, as a child inherits this one's peak
        programs = {"ours": OURS} | ({"beside": [beside]} if beside else {})
        for name in commands(logs, logs):  # the sides take turns, as a machine's speed drifts
            runs: dict[str, list] = {side: [] for side in programs}
            for side, program in [*programs.items()] * (REPEATS if name.endswith("1300") else 1):
                shutil.rmtree(logs / side / name, ignore_errors=True)
                runs[side].append(timed(*program, *commands(logs, logs / side)[name]))
            rows[name] = {side: min(its, key=CPU) for side, its in runs.items()}
        rows["metrics"] = {"ours": min((metrics(logs) for _ in range(REPEATS)), key=CPU)}
    if beside:
        rows["metrics"]["beside"] = rows["run_1300"]["beside"]  # it may have no `bm.metrics`
        for row in rows.values():
            row["times_faster"] = row["beside"]["cpu_seconds"] / row["ours"]["cpu_seconds"]
    return rows


def start_up() -> dict[str, float]:
    """The best of five, beside a Python that does nothing."""
    rows = {"help_seconds": [*OURS, "--help"], "bare_python_seconds": [sys.executable, "-c", ""]}
    return {name: min(timed(*row)["seconds"] for _ in range(5)) for name, row in rows.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside")
    print(json.dumps(weekly(**vars(parser.parse_args())), indent=2))
