"""`brittlemap select`."""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import brittlemap as bm
from brittlemap.cli.grade import add_column_argument, chosen_columns
from brittlemap.core.errors import BrittlemapError


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "select",
        help="choose training examples for a run's findings",
        description="Choose training examples for a run's findings, and write them as chat JSON "
        "Lines. The run's own problems, and near-copies of them, are never chosen.",
    )
    add = parser.add_argument
    add("run", metavar="RUN", help="a run folder")
    add("pool", metavar="POOL", help="a file or Hugging Face dataset of problems with solutions")
    add("--size", type=int, required=True, metavar="N", help="examples to write, replay included")
    add("--out", type=Path, required=True, metavar="FILE.jsonl", help="where they go")
    add(
        "--finding",
        dest="findings",
        type=int,
        action="append",
        default=[],
        metavar="ID",
        help="a mode's number; may be repeated (default: every brittle finding)",
    )
    add(
        "--replay",
        type=_share,
        default=0.65,
        metavar="SHARE",
        help="the share drawn at random, so that the model forgets less (default: 0.65)",
    )
    add(
        "--control",
        type=Path,
        metavar="FILE",
        help="also write N random examples, to train a control",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="FILE",
        help="other evaluation problems to keep out; may be repeated",
    )
    add("--model", metavar="NAME", help="which of the run's models to choose for")
    add_column_argument(parser)
    add("--encoding", metavar="NAME", help="the pool file's encoding, if it is not UTF-8")
    add("--config", metavar="NAME", help="the dataset's configuration")
    add("--split", metavar="NAME", help="the dataset's split (default: train)")
    add("--pass-mark", type=float, metavar="X", help="the lowest score that a solution may have")
    add("--seed", type=int, default=0, metavar="N", help="for the random draws (default: 0)")
    parser.set_defaults(command=select)


def select(options: argparse.Namespace) -> None:
    from brittlemap.core.output import output_file
    from brittlemap.core.phrasing import plural
    from brittlemap.repair.select import CONTROL, TARGETED

    outputs = [path for path in (options.out, options.control) if path]
    named = [Path(p).expanduser().resolve() for p in (*outputs, options.pool, *options.exclude)]
    if twice := [path for path in named[: len(outputs)] if named.count(path) > 1]:
        raise BrittlemapError(f"{twice[0]} is named twice, and would be overwritten.")
    passed = ("findings", "replay", "exclude", "model", "seed", "encoding", "config", "split")
    given = {name: vars(options)[name] for name in (*passed, "pass_mark")}
    given |= {"columns": chosen_columns(options), "control": bool(options.control)}
    with ExitStack() as stack:
        scratches = [stack.enter_context(output_file(path, "select")) for path in outputs]
        examples = bm.select(options.run, options.pool, options.size, **given)
        parts = [rows for _, rows in examples.groupby(examples["role"] == CONTROL)]
        for scratch, rows in zip(scratches, parts, strict=True):
            chats = rows[["messages", "tools"]].to_dict("records")
            kept = ({name: value for name, value in chat.items() if value} for chat in chats)
            lines = (json.dumps(chat, default=str) + "\n" for chat in kept)
            scratch.write_bytes("".join(lines).encode())
    for path, rows in zip(outputs, parts, strict=True):
        print(f"{path}: {plural(len(rows), 'example')}")
        finding = "for finding " + rows["mode_id"].astype(str) + ": " + rows["label"].astype(str)
        reasons = finding.where(rows["role"] == TARGETED, rows["role"])
        for reason, count in reasons.value_counts().items():
            print(f"{count:>7,} {reason}")


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a share, such as 0.3 or 30%") from None
