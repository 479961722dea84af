"""`brittlemap grade`, and the options of every command that reads traces."""

import argparse
import sys
from collections import Counter
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.core.spreadsheet import csv_text

_HEADER = ["trace_id", "status", "answer", "gold"]
_SHOWN = 5  # disputes in the summary


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "grade",
        help="show how a log is read, and print each trace's grade as CSV",
        description="Grade traces, and print CSV: trace_id, status, answer, gold. "
        "With several models there is a fifth column, model.",
    )
    add_files_argument(parser)
    parser.add_argument(
        "--disputes",
        action="store_true",
        help="print only the traces on which the log's grade and ours differ, with both grades",
    )
    add_reading_arguments(parser)
    parser.set_defaults(command=grade)


def add_files_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a log, or a table of traces")


def add_column_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=_column,
        metavar="OURS=THEIRS",
        help="say what a column holds, as in gold=answer; may be repeated",
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_column_argument(parser)
    parser.add_argument("--model", metavar="NAME", help="the model of rows that name none")
    parser.add_argument("--encoding", metavar="NAME", help="the files' encoding, such as cp1250")
    parser.add_argument(
        "--answer-kind",
        metavar="KIND",
        help="compare all answers as: number, formula, option, time, literal, text or exact",
    )
    parser.add_argument(
        "--pass-mark",
        type=float,
        metavar="SCORE",
        help="the lowest score that counts as correct, if the log's are not 0 and 1",
    )
    parser.add_argument(
        "--strict", action="store_true", help="stop at an unusable row instead of leaving it out"
    )


def chosen_columns(options: argparse.Namespace) -> dict[str, str]:
    columns: dict[str, str] = {}
    for ours, theirs in options.column:
        if columns.setdefault(ours, theirs) != theirs:
            raise BrittlemapError(
                f"--column gives '{ours}' twice: '{columns[ours]}' and '{theirs}'."
            )
    return columns


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `load_traces`."""
    names = ("model", "strict", "encoding", "answer_kind", "pass_mark")
    return {name: vars(options)[name] for name in names} | {"columns": chosen_columns(options)}


def grade(options: argparse.Namespace) -> None:
    import pandas as pd

    from brittlemap.core.phrasing import plural
    from brittlemap.traces.load import load_traces
    from brittlemap.traces.telling import fails_for_form, grades_differ

    traces = load_traces(options.files, references=False, **reading_options(options))
    rejected = traces.attrs["rejected"]
    apart = [row for row in rejected if row["kind"] == "unknown"]
    ungraded = pd.DataFrame(apart, columns=["position", "model", *_HEADER])
    ungraded = ungraded.set_index("position").assign(status="unknown")
    table = pd.concat([ungraded, traces[ungraded.columns]]).sort_index(kind="stable")
    header = _HEADER + ["model"] * (table["model"].nunique() > 1)
    differing = traces[grades_differ(traces)]
    if options.disputes:
        header += ["log_correct", "our_correct", "format_fault"]
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    shown = differing if options.disputes else table
    sys.stdout.write(csv_text(header, shown[header].to_numpy()))
    disputes = differing[~fails_for_form(differing)]
    for trace in disputes.head(0 if options.disputes else _SHOWN).itertuples():
        say(
            f"  {trace.trace_id}: {trace.answer!r:.42} for {trace.gold!r:.42} is "
            f"{'right' if trace.log_correct else 'wrong'} by the log, and not by us"
        )
    left_out = Counter(
        (row["model"], row["kind"] == "failed") for row in rejected if row["kind"] != "unknown"
    )
    for model, statuses in table.groupby("model", sort=False)["status"]:
        counts = {"failed request": left_out[model, True], "unusable row": left_out[model, False]}
        also = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
        say(f"{model}: {_score(Counter(statuses))}" + f". Left out: {also}" * bool(also))


def _score(counts: Counter[str]) -> str:
    unknown = counts.pop("unknown", 0)
    total, correct = counts.total(), counts.pop("correct", 0)
    score = f"{correct:,} of {total:,} correct" + (f" ({correct / total:.2%})" if total else "")
    score += "".join(f", {count:,} {status}" for status, count in counts.most_common())
    if unknown:
        low, high = correct / (total + unknown), (correct + unknown) / (total + unknown)
        score += f". {unknown:,} more could not be graded; with them it is {low:.2%} to {high:.2%}"
    return score


def _column(argument: str) -> tuple[str, str]:
    ours, equals, theirs = argument.partition("=")
    if not equals or not ours.strip():
        raise argparse.ArgumentTypeError(f"'{argument}' is not OURS=THEIRS, as in gold=answer")
    return ours.strip(), theirs.strip()
