"""`brittlemap diagnose`, and the commands that measure and refit the analyst."""

import argparse
import sys
from pathlib import Path
from typing import Any

import brittlemap as bm
from brittlemap.cli.generate import DRY_RUN, add_analyst_arguments, chosen_endpoint
from brittlemap.cli.grade import add_files_argument, add_reading_arguments, reading_options
from brittlemap.core.cases import UNCATEGORIZED
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.core.spreadsheet import csv_text


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "diagnose",
        help="find the first wrong step of each wrong trace",
        description="Print CSV, a row for each wrong trace: trace_id, step, category, explanation. "
        "Steps count from 0, and the step is empty where the analyst abstains. With several "
        "models there is a further column, model.",
    )
    add_files_argument(parser)
    add_reading_arguments(parser)
    parser.add_argument(
        "--confidence",
        action="store_true",
        help="add the probability that the step named is the first wrong one",
    )
    parser.add_argument("--dry-run", action="store_true", help=DRY_RUN)
    add_analyst_arguments(parser)
    parser.set_defaults(command=diagnose)

    parser = commands.add_parser(
        "score-analyst",
        help="measure an analyst against labelled first wrong steps",
        description="Score an analyst on MR-GSM8K and on the teachers' labels, with and without "
        "the reference solution. The local analyst is refitted without the problems that it is "
        "scored on. An LLM is asked twice about each of about 1,300 solutions; its score is kept, "
        "and quoted under Table 1.",
    )
    parser.add_argument(
        "--sample", type=int, metavar="N", help="ask an LLM about only N solutions of each set"
    )
    add_analyst_arguments(parser)
    parser.set_defaults(command=score_analyst)

    parser = commands.add_parser(
        "fit-analyst",
        help="refit the local analyst's weights",
        description="Refit the local analyst to the labelled solutions, and write weights.json "
        "and accuracy.json.",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: over the package's own weights"
    )
    parser.set_defaults(command=fit_analyst)


def diagnose(options: argparse.Namespace) -> None:
    analyst = chosen_endpoint(options, "analyst_model")
    traces = bm.load_traces(options.files, **reading_options(options))
    if options.dry_run:
        from brittlemap.pipeline.dry_run import dry_diagnose

        print(dry_diagnose(traces, analyst))
        return
    found = bm.diagnose(traces, analyst)

    wrong = traces.query("status == 'wrong'")[["model", "trace_id", "cause", "cause_detail"]]
    rows = wrong.merge(found, how="left").round({"confidence": 3})
    other = "Not diagnosed, as the cause is " + rows["cause"] + ": " + rows["cause_detail"]
    rows = rows.fillna({"category": UNCATEGORIZED, "explanation": other.str.rstrip(": .") + "."})
    header = ["trace_id", "step", "category", "explanation"]
    if traces["model"].nunique() > 1:
        header.append("model")
    if options.confidence:
        header.append("confidence")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(csv_text(header, rows[header].to_numpy(object, na_value=None)))
    if rows.empty:
        say("No trace has a wrong answer, so there is nothing to diagnose.")
    else:
        say(f"Found a first wrong step in {rows['step'].count():,} of {len(rows):,} wrong traces.")
        say(found.attrs["accuracy"])
    if analyst and len(found) and not found["step"].count():
        raise BrittlemapError("The analyst found no wrong step in any trace.")


def score_analyst(options: argparse.Namespace) -> None:
    from brittlemap.diagnosis.fitting import fit_and_measure
    from brittlemap.diagnosis.scoring import measure, scorecard

    analyst = chosen_endpoint(options, "analyst_model")
    if options.sample is not None and (analyst is None or options.sample < 1):
        raise BrittlemapError("--sample takes a number from 1, and goes with --analyst-model.")
    report = measure(analyst, options.sample) if analyst else fit_and_measure()[1]
    sys.stdout.write(scorecard(report))


def fit_analyst(options: argparse.Namespace) -> None:
    from brittlemap.diagnosis.fitting import refit
    from brittlemap.diagnosis.scoring import ACCURACY, scorecard

    sys.stdout.write(scorecard(refit(options.out)))
    say(f"Wrote the weights and their accuracy to {options.out or ACCURACY.parent}")
