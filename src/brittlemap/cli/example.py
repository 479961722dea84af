"""`brittlemap example`."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from brittlemap.core.files import ROOT

FILES = ("diagnosis.jsonl", "calculated.parquet", "pool.parquet", "repaired.parquet")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "example", help="copy the tutorial's logs and problems to a folder"
    )
    parser.add_argument("out", type=Path, metavar="DIR")
    parser.set_defaults(command=example)


def example(options: argparse.Namespace) -> None:
    from brittlemap.core.output import Output

    with Output(options.out, "example", FILES) as output:
        for name in FILES:
            shutil.copyfile(ROOT / "data" / "repair" / name, output.path(name))
    print(f"Wrote {', '.join(FILES)} to {options.out}.")
