"""Measure the named rows, and keep their figures in results/ for evidence.py.

    python benchmarks/run.py [ROW...]

With no name, it measures every row but those of ON_REQUEST.
"""

import json
import os
import platform
import sys
from importlib import import_module
from pathlib import Path

RESULTS = Path(__file__).with_name("results")
ROWS = {  # each is the function of that name, in this module
    **dict.fromkeys(["unrelated", "planted"], "mistakes"),
    **dict.fromkeys(["false_steps", "recorded_slips", "other_styles", "analyst"], "analyst"),
    **dict.fromkeys(["published", "python_outputs", "reasoning_gym"], "accuracy"),
    "causes": "causes",
    **dict.fromkeys(["habits", "subjects", "problem_kinds"], "plants"),
    "acts": "acts",
    **dict.fromkeys(["expected_rates", "powers", "length_readings"], "readings"),
    **dict.fromkeys(["simulated", "splits", "refitted", "power"], "check"),
    **dict.fromkeys(["choosing", "copies"], "choosing"),
    **dict.fromkeys(["paper_size", "models_size", "sampled_map", "noise"], "clustering"),
    "embedding": "embedding",
    **dict.fromkeys(["beside_bertopic", "million", "applying"], "modes"),
    **dict.fromkeys(["weekly", "start_up"], "commands"),
    "concurrency": "concurrency",
}
# `make results` measures the first two. The others' docstrings say what they need.
ON_REQUEST = {"studies": "studies", "repair": "studies", "replay": "replay", "held_out": "mistakes"}


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.is_file():
        return f"{platform.processor()}, {os.cpu_count()} cores"
    name = cpuinfo.read_text().split("model name")[1].splitlines()[0].strip("\t: ")
    cores = len(os.sched_getaffinity(0))
    return f"{name}, {cores} core{'s' * (cores > 1)}"


def record(name: str) -> None:
    figures = getattr(import_module((ROWS | ON_REQUEST)[name]), name)()
    text = json.dumps({"machine": machine(), "figures": figures}, default=lambda x: x.item())
    rounded = json.loads(text, parse_float=lambda digits: round(float(digits), 7))
    (RESULTS / f"{name}.json").write_text(json.dumps(rounded, indent=1) + "\n")
    print(json.dumps({name: rounded["figures"]}, indent=1), flush=True)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ROWS | ON_REQUEST):
        sys.exit(f"Unknown rows: {', '.join(sorted(unknown))}. Known: {', '.join(ROWS)}.")
    for row in sys.argv[1:] or ROWS:
        record(row)
