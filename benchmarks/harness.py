"""Run a function in a fresh process, and measure its CPU time and peak memory."""

import argparse
import json
import multiprocessing
import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUNS = Path(__file__).resolve().parents[1] / "data" / "runs"
GSM8K, MODELS = RUNS / "gsm8k", RUNS / "models-quick"  # which the row `studies` makes
_started = 0.0


@dataclass(frozen=True)
class Measurement:
    result: Any
    seconds: float  # Of CPU time, with its children's.
    peak_gb: float  # Of the whole process, with its imports and inputs, but not of its children.


def measure(function: Callable[..., Any], *arguments: Any) -> Measurement:
    """Call a module-level function in a new interpreter. Pass large inputs as paths."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call, function, arguments).result()


def start_clock() -> None:
    """Call this in a measured function to leave its imports and loading out of the time."""
    global _started
    _started = sum(os.times()[:4])


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Measurement:
    start_clock()
    result = function(*arguments)
    return Measurement(result, sum(os.times()[:4]) - _started, _peak_bytes() / 1e9)


def _peak_bytes() -> int:
    if sys.platform == "linux":  # There getrusage would report the parent's peak if it is higher.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def sentences(run: Path) -> list[str]:
    """The sentences of a finished run."""
    import pandas as pd

    if not (run / "sentences.parquet").is_file():
        sys.exit(f"{run} has no sentences.parquet. Run `make results` first.")
    return pd.read_parquet(run / "sentences.parquet", columns=["text"])["text"].tolist()


def main(*rows: Callable[..., dict[str, Any]]) -> None:
    """A script's command line. Each row is a function of a run folder, and prints as JSON."""
    named = {row.__name__: row for row in rows}
    parser = argparse.ArgumentParser()
    parser.add_argument("--row", choices=named, action="append", help="default: every row")
    parser.add_argument("--run", type=Path, help="a run folder, in place of the row's own study")
    options = parser.parse_args()
    for name in options.row or named:
        figures = named[name](options.run) if options.run else named[name]()
        print(json.dumps({name: figures}, indent=2), flush=True)
