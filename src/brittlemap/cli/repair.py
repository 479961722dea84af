"""`brittlemap repair`."""

import argparse
from pathlib import Path
from typing import Any

from brittlemap.cli.paper import _setting
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import home, write_text
from brittlemap.core.messages import say


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "repair",
        help="run the repair experiment with a real model (needs brittlemap[repair])",
        description="Diagnose a model, fine-tune it on chosen and on random data, and test both. "
        "The default takes about an hour on a CPU, and resumes if it is stopped.",
    )
    parser.add_argument(
        "study", nargs="?", default="repair", metavar="STUDY", help="a .toml file with [repair]"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: runs/<study>-live in the data folder"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="change a setting, as in repair.size=500; may be repeated",
    )
    parser.set_defaults(command=repair)


def repair(options: argparse.Namespace) -> None:
    from brittlemap import experiment
    from brittlemap.core.study import load_study
    from brittlemap.pipeline.whole import run_study

    settings = dict(options.set)
    study = load_study(options.study, settings)
    if not study.repair:
        raise BrittlemapError(f"The study '{study.name}' has no [repair].")
    out = (options.out or home() / "runs" / f"{study.name}-live").resolve()
    traces = experiment.diagnosis(study.repair, study.seed)
    log = out / "inputs" / "diagnosis.jsonl"
    write_text(log, traces.to_json(orient="records", lines=True))
    if study.repair.pool:
        settings.setdefault("data", Path(study.repair.pool).name)
    settings |= {"traces.files": [str(log)], "repair.recording": ""}
    results = run_study(options.study, out, settings=settings)
    print("\n".join(results.notes("repair")["summary"]))
    say(f"Results are in {results.folder}: open paper.pdf.")
