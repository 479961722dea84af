"""`brittlemap check`: did a change help, and what did it break?"""

import argparse
from pathlib import Path
from typing import Any

import brittlemap as bm
from brittlemap.cli.generate import add_analyst_arguments, chosen_endpoint
from brittlemap.cli.grade import add_reading_arguments, reading_options
from brittlemap.core.messages import say

REGRESSED, ERROR, INCOMPLETE = 1, 2, 3


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="compare a new checkpoint with a base: what improved, what broke, and why",
        description="Compare the traces of another checkpoint or model with a base, and say why "
        "they differ. Between two draws from one model, at most 5% of checks claim a change.",
    )
    parser.add_argument("base", metavar="BASE", help="a run folder, or a log")
    parser.add_argument("new", nargs="+", metavar="NEW", help="a log; several give a trend")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", required=True, help="the folder to write to"
    )
    parser.add_argument(
        "--fail-on-regression",
        action="store_true",
        help="exit with 1 if accuracy is shown to fall, overall or in a mode or task, and else "
        "with 3 if the check is incomplete. An error always gives 2",
    )
    parser.add_argument("--json", action="store_true", help="print summary.json, and nothing else")
    parser.add_argument("--base-model", metavar="NAME", help="which model, if BASE has several")
    parser.add_argument("--seed", type=int, default=0, help="for the permutations (default: 0)")
    add_reading_arguments(parser)
    add_analyst_arguments(parser)
    parser.set_defaults(command=run, error_status=ERROR)


def run(options: argparse.Namespace) -> int:
    given = reading_options(options) | {"base_model": options.base_model, "seed": options.seed}
    analyst = chosen_endpoint(options, "analyst_model")
    result = bm.check(options.base, options.new, options.out, analyst=analyst, **given)
    if options.json:
        print(bm.open_run(options.out).path("summary.json").read_text("utf-8"), end="")
    else:
        print(result)
    say(f"Results are in {options.out}: open check.html or explorer.html.")
    if options.fail_on_regression and result.regressed:
        say(f"A regression was shown, so the exit status is {REGRESSED}.")
        return REGRESSED
    if options.fail_on_regression and result.incomplete:
        say(f"The check is incomplete, so the exit status is {INCOMPLETE}.")
        return INCOMPLETE
    return 0
