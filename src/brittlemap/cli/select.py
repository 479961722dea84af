"""`brittlemap select`."""

import argparse
import json
from pathlib import Path
from typing import Any

from brittlemap.cli.grade import add_column_argument, chosen_columns
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import write_text
from brittlemap.core.messages import say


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
    add("--out", type=Path, required=True, metavar="FILE.jsonl")
    add(
        "--finding",
        type=int,
        action="append",
        default=[],
        metavar="ID",
        help="a mode_id; may be repeated (default: every brittle finding)",
    )
    add(
        "--replay",
        type=_share,
        default=0.3,
        metavar="SHARE",
        help="the share drawn at random, against forgetting (default: 0.3)",
    )
    add("--control", type=Path, metavar="FILE", help="also write N random examples")
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="FILE",
        help="other evaluation problems to keep out; may be repeated",
    )
    add("--model", metavar="NAME", help="which of the run's models to choose for")
    add_column_argument(parser)
    add("--encoding", metavar="NAME", help="the pool file's, if it is not UTF-8")
    add("--config", metavar="NAME", help="the dataset's configuration")
    add("--split", metavar="NAME", help="the dataset's split (default: train)")
    add("--seed", type=int, default=0, metavar="N")
    parser.set_defaults(command=select)


def select(options: argparse.Namespace) -> None:
    from brittlemap.core import sources
    from brittlemap.core.phrasing import plural
    from brittlemap.repair import select as work
    from brittlemap.repair.selection import CONTROL, TARGETED

    _check_outputs(options)
    is_file = Path(options.pool).expanduser().exists() or options.pool in sources.pins()
    examples = work.select(
        options.run,
        options.pool,
        options.size,
        findings=options.finding,
        replay=options.replay,
        control=bool(options.control),
        exclude=options.exclude,
        model=options.model,
        seed=options.seed,
        columns=chosen_columns(options),
        encoding=options.encoding,
        config=options.config,
        split=options.split or (None if is_file else "train"),
    )
    say(work.set_aside(examples.attrs["set_aside"]))
    random = examples["role"] == CONTROL
    for path, rows in ((options.out, examples[~random]), (options.control, examples[random])):
        if path:
            write_text(path, "".join(json.dumps({"messages": m}) + "\n" for m in rows["messages"]))
            print(f"{path}: {plural(len(rows), 'example')}")
            named = "for finding " + rows["mode_id"].astype(str) + ": " + rows["label"].astype(str)
            reasons = named.where(rows["role"] == TARGETED, rows["role"])
            for reason, count in reasons.value_counts().items():
                print(f"{count:>7,} {reason}")


def _check_outputs(options: argparse.Namespace) -> None:
    """An output replaces nothing but an earlier selection, and never the pool."""
    taken = {Path(name).expanduser().resolve() for name in [options.pool, *options.exclude]}
    for path in filter(None, [options.out, options.control]):
        if path.resolve() in taken:
            raise BrittlemapError(f"{path} is named twice, and would be overwritten.")
        if path.exists() and not (path.is_file() and _is_selection(path)):
            raise BrittlemapError(
                f"{path} exists and is not an earlier selection. Name another file, or remove it."
            )
        taken.add(path.resolve())


def _is_selection(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8") as lines:
            return all(list(json.loads(line)) == ["messages"] for line in lines)
    except (ValueError, TypeError):
        return False


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a share, such as 0.3 or 30%") from None
