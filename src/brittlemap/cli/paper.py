"""`brittlemap paper` and `brittlemap run`: the whole analysis, of a study or of a user's files."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import brittlemap as bm
from brittlemap.cli.generate import DRY_RUN, add_analyst_arguments, analyst_settings
from brittlemap.cli.grade import add_files_argument, add_reading_arguments, reading_options
from brittlemap.core.errors import UnavailableError
from brittlemap.core.files import home
from brittlemap.core.messages import say

if TYPE_CHECKING:
    from brittlemap.core.study import Study

DEFAULT, FALLBACK = "gsm8k", "demo"


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "paper", help="run a study, and write every table, figure and report"
    )
    parser.add_argument(
        "study",
        nargs="?",
        metavar="STUDY",
        help=f"{DEFAULT} (the default), {FALLBACK}, another built-in study or a .toml file",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: runs/STUDY in the data folder"
    )
    parser.add_argument(
        "--figures",
        type=Path,
        metavar="DIR",
        help=f"copy the tables and figures here, if the study is {DEFAULT} unchanged",
    )
    _add_shared_arguments(parser)
    parser.set_defaults(command=paper)

    parser = commands.add_parser("run", help="analyse your own model's logs")
    add_files_argument(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the run folder")
    add_reading_arguments(parser)
    add_analyst_arguments(parser, kinds=True)
    _add_shared_arguments(parser)
    parser.set_defaults(command=run)


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    add_set_argument(parser)
    parser.add_argument(
        "--quick",
        dest="set",
        action="append_const",
        const=("quick", True),
        help="skip the paper's clusters, the validation, the notebooks and the PDF",
    )
    printed = parser.add_mutually_exclusive_group()
    printed.add_argument("--json", action="store_true", help="print summary.json, and nothing else")
    printed.add_argument("--dry-run", action="store_true", help=DRY_RUN)


def add_set_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="change a setting, as in analyst.model=NAME; may be repeated",
    )


def _setting(argument: str) -> tuple[str, object]:
    import tomllib

    key, equals, text = argument.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"give KEY=VALUE, such as seed=1, not '{argument}'")
    try:
        return key.strip(), tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), text


def paper(options: argparse.Namespace) -> None:
    from brittlemap.pipeline.publishing import publish

    study = bm.load_study(options.study or DEFAULT, dict(options.set))
    if not options.study and (reason := _unavailable(study, _folder(study, options))):
        say(f"The data of the default study, {DEFAULT}, is not available. {reason}")
        say(f"Running the {FALLBACK} study instead: a small model on this project's own problems.")
        study = bm.load_study(FALLBACK, dict(options.set))
    results = _analyse(study, options)
    if results and options.figures and study == bm.load_study(DEFAULT):
        publish(results, options.figures)


def run(options: argparse.Namespace) -> None:
    from brittlemap.core.study import study_of_logs

    settings = analyst_settings(options) | dict(options.set)
    _analyse(study_of_logs(options.files, settings, **reading_options(options)), options)


def _folder(study: Study, options: argparse.Namespace) -> Path:
    return options.out or home() / "runs" / study.name


def _unavailable(study: Study, out: Path) -> UnavailableError | None:
    """Why the study's data cannot be had, if it is needed and cannot."""
    from brittlemap.core.study import locate
    from brittlemap.pipeline.fingerprints import input_hashes
    from brittlemap.pipeline.runner import is_up_to_date

    try:
        is_done = is_up_to_date(study, run := bm.Run(out), input_hashes(study, run))
        for source in [] if is_done else study.inputs():
            locate(source)
    except UnavailableError as error:
        return error
    return None


def _analyse(study: Study, options: argparse.Namespace) -> bm.Run | None:
    from brittlemap.report.cards import as_text

    if options.dry_run:
        from brittlemap.pipeline.dry_run import dry_run

        print(dry_run(study))
        return None
    opening = ""

    def print_account(run: bm.Run) -> None:
        from brittlemap.report.findings import overview

        nonlocal opening
        opening = as_text(list(overview.cards(run))) + "\n"
        print(opening, end="", file=sys.stderr if options.json else sys.stdout, flush=True)

    results = bm.run_study(study, _folder(study, options), on_account=print_account)
    if options.json:
        print(results.path("summary.json").read_text(encoding="utf-8"), end="")
    else:
        print(f"{as_text(results.cards)}\n".removeprefix(opening) + results.credit())
    reports = "explorer.html" if study.quick else "explorer.html or paper.pdf"
    say(f"Results are in {results.folder}: open {reports}.")
    return results
