"""`brittlemap check`: did a change help, and what did it break?"""

import argparse
from pathlib import Path
from typing import Any

import brittlemap as bm
from brittlemap.cli.grade import add_reading_arguments, reading_options
from brittlemap.core.messages import say, warn


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="compare new traces with a run: what improved, and what broke",
        description="Apply a run's map and findings to the traces of another checkpoint, model or "
        "set of problems. Between two draws from one model, at most 5% of checks claim a change.",
    )
    parser.add_argument("base", metavar="BASE", help="a run folder, or a log")
    parser.add_argument("new", nargs="+", metavar="NEW", help="a log; several give a trend")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="for the results")
    parser.add_argument(
        "--fail-on-regression",
        action="store_true",
        help="exit with 1 if accuracy is shown to fall, overall or in a mode or task",
    )
    parser.add_argument("--base-model", metavar="NAME", help="which one, if BASE has several")
    parser.add_argument("--seed", type=int, default=0, help="of the permutations (default: 0)")
    add_reading_arguments(parser)
    parser.set_defaults(command=run)


def run(options: argparse.Namespace) -> int:
    given = reading_options(options) | {"base_model": options.base_model, "seed": options.seed}
    result = bm.check(options.base, options.new, options.out, **given)
    print(result)
    say(f"Results are in {options.out}: open check.html or explorer.html.")
    if options.fail_on_regression:
        for model in result.changes.query("n_problems == 0")["model"]:
            warn(f"--fail-on-regression cannot judge {model}, which shares no problem with BASE.")
        if result.regressed:
            say("A regression was shown, so the exit status is 1.")
            return 1
    return 0
