"""`brittlemap repair`."""

import argparse
from pathlib import Path
from typing import Any

import brittlemap as bm
from brittlemap.cli.paper import add_set_argument
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import home
from brittlemap.core.messages import say


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "repair",
        help="run the repair experiment with a real model (needs brittlemap[repair])",
        description="Diagnose a model, fine-tune it on chosen and on random data, and test both. "
        "The default takes an hour or more on a CPU, and resumes if it is stopped.",
    )
    parser.add_argument(
        "study", nargs="?", default="repair", metavar="STUDY", help="a .toml file with [repair]"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: runs/STUDY-live in the data folder"
    )
    add_set_argument(parser)
    parser.set_defaults(command=repair)


def repair(options: argparse.Namespace) -> None:
    from brittlemap.repair.recording import diagnosis

    given = dict(options.set)
    study = bm.load_study(options.study, given)
    if not study.repair:
        raise BrittlemapError(f"The study '{study.name}' has no [repair].")
    settings = study.model_dump(exclude={"traces", "generator"}) | {"repair.recording": ""}
    if study.repair.pool and "data" not in given:
        settings["data"] = Path(study.repair.pool).name
    out = options.out or home() / "runs" / f"{study.name}-live"
    results = bm.run(diagnosis(study.repair, study.seed), out, settings=settings)
    print("\n".join(results.notes("repair")["summary"]))
    page = "paper.pdf" if results.has("paper.pdf") else "explorer.html"
    say(f"Results are in {results.folder}: open {page}.")
