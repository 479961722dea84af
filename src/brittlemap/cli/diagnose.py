"""`brittlemap diagnose`, and the commands that measure and refit the analyst."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brittlemap.cli.generate import SERVER_OPTIONS
from brittlemap.cli.grade import add_reading_arguments, reading_options
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.core.spreadsheet import csv_text

if TYPE_CHECKING:
    from brittlemap.core.cases import Analyst
    from brittlemap.core.endpoint import Endpoint


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "diagnose",
        help="find the first wrong step of each wrong trace",
        description="Print CSV, a row for each wrong trace: trace_id, step, category, explanation. "
        "Steps count from 0, and the step is empty where the analyst abstains. With several "
        "models there is a further column, model.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="traces, as for `grade`")
    add_reading_arguments(parser)
    parser.add_argument(
        "--confidence", action="store_true", help="add the chance that the step is the right one"
    )
    _add_analyst_arguments(parser)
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
    _add_analyst_arguments(parser)
    parser.set_defaults(command=score_analyst)

    parser = commands.add_parser(
        "fit-analyst",
        help="refit the local analyst's weights",
        description="Refit the local analyst to the labelled solutions, and write weights.json "
        "and accuracy.json.",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: in the package, where they are read"
    )
    parser.set_defaults(command=fit_analyst)


def _add_analyst_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("an LLM analyst, in place of the local one")
    group.add_argument("--analyst-model", metavar="NAME", help="the model's name on the server")
    for name, (metavar, meaning) in SERVER_OPTIONS.items():
        group.add_argument(_flag(name), metavar=metavar, help=meaning)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _endpoint(options: argparse.Namespace) -> Endpoint | None:
    given = {name: value for name in SERVER_OPTIONS if (value := vars(options)[name]) is not None}
    if options.analyst_model is None:
        if given:
            raise BrittlemapError(f"{_flag(min(given))} is for an LLM: add --analyst-model NAME.")
        return None
    from pydantic import ValidationError

    from brittlemap.core.endpoint import Endpoint

    try:
        return Endpoint(model=options.analyst_model, **given)
    except ValidationError as error:
        fault = error.errors()[0]
        name, cause = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        flag = _flag(name if name in given else "analyst_model")
        raise BrittlemapError(f"{flag}: {cause}.") from None


def _analyst(endpoint: Endpoint | None) -> Analyst:
    if endpoint is None:
        from brittlemap.diagnosis.local.analyst import local_analyst

        return local_analyst
    from brittlemap.llm.analyst import llm_analyst

    return llm_analyst(endpoint)


def diagnose(options: argparse.Namespace) -> None:
    from brittlemap.core.cases import UNCATEGORIZED
    from brittlemap.core.columns import KEY
    from brittlemap.diagnosis.scoring import accuracy_note
    from brittlemap.diagnosis.table import diagnose_traces
    from brittlemap.grading.causes import with_causes
    from brittlemap.traces.load import graded_table
    from brittlemap.traces.references import with_references

    endpoint = _endpoint(options)
    traces, _ = graded_table(options.files, **reading_options(options))
    traces = with_causes(traces)
    wrong = with_references(traces[traces["status"] == "wrong"])
    found = diagnose_traces(wrong, _analyst(endpoint)).round({"confidence": 3})
    found = wrong[[*KEY, "cause", "cause_detail"]].merge(found, on=KEY, how="left")
    other = "Not diagnosed, as the cause is " + found["cause"] + ": " + found["cause_detail"]
    found = found.fillna({"category": UNCATEGORIZED, "explanation": other.str.rstrip(": .") + "."})
    header = ["trace_id", "step", "category", "explanation"]
    header += ["model"] * (traces["model"].nunique() > 1) + ["confidence"] * options.confidence
    rows = found[header].astype(object).where(found[header].notna(), None)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(csv_text(header, rows.itertuples(index=False)))
    if wrong.empty:
        say("No trace has a wrong answer, so there is nothing to diagnose.")
        return
    say(f"Found a first wrong step in {found['step'].count():,} of {len(found):,} wrong traces.")
    say(accuracy_note(endpoint, float((wrong["reference"] != "").mean())))


def score_analyst(options: argparse.Namespace) -> None:
    from brittlemap.diagnosis import scoring
    from brittlemap.diagnosis.scorecard import report_text

    endpoint = _endpoint(options)
    if options.sample is not None and (endpoint is None or options.sample < 1):
        raise BrittlemapError("--sample takes a number from 1, and goes with --analyst-model.")
    if endpoint is None:
        from brittlemap.diagnosis.fitting import fit_and_measure

        _, report = fit_and_measure()
    else:
        report = scoring.measure(_analyst(endpoint), options.sample)
        scoring.store_report(endpoint, report)
    sys.stdout.write(report_text(report))


def fit_analyst(options: argparse.Namespace) -> None:
    from brittlemap.diagnosis.fitting import refit
    from brittlemap.diagnosis.scorecard import report_text
    from brittlemap.diagnosis.scoring import ACCURACY

    folder = options.out or ACCURACY.parent
    sys.stdout.write(report_text(refit(folder)))
    say(f"Wrote the weights and their accuracy to {folder}")
