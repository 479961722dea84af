"""`brittlemap apply`."""

import argparse
from typing import Any

from brittlemap.cli.grade import add_files_argument, add_reading_arguments, reading_options


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "apply",
        help="find a saved map's modes in logs of any size",
        description="Write the modes of every trace to Parquet pieces, and count them by model. "
        "The same command resumes the work.",
    )
    parser.add_argument("map", metavar="MAP", help="a run folder, or the folder of a saved map")
    add_files_argument(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers then do the work"
    )
    add_reading_arguments(parser)
    parser.set_defaults(command=apply)


def apply(options: argparse.Namespace) -> None:
    from brittlemap.modes.applying import PIECES, SUMMARY, apply_map

    facts = apply_map(
        options.map,
        options.files,
        options.out,
        scheduler=options.scheduler,
        **reading_options(options),
    ).attrs
    print(
        f"Found the modes of {facts['traces']:,} traces. Of their {facts['sentences']:,} "
        f"sentences, {facts['unplaced']:.1%} are unlike any that the map was fitted on.\n"
        f"{options.out}/{PIECES}/ has each trace's modes (pieces: {facts['pieces']:,}, "
        f"already there: {facts['resumed']:,}), and {options.out}/{SUMMARY} counts them."
    )
