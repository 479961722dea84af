"""`brittlemap generate`: have a model solve problems, and save its traces."""

import argparse
import json
from pathlib import Path
from typing import Any

from brittlemap.cli.grade import add_column_argument, chosen_columns
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import write_text
from brittlemap.core.messages import say

# Each is a setting of an endpoint, which checks it and holds its default.
SERVER_OPTIONS = {
    "base_url": ("URL", "such as http://localhost:11434/v1 (default: OPENAI_BASE_URL, or OpenAI)"),
    "key_variable": ("NAME", "holds the key (default: OPENAI_API_KEY; '' for none)"),
    "concurrency": ("N", "requests at a time (default: 8)"),
    "timeout": ("SECONDS", "for one request (default: 120)"),
    "retries": ("N", "further tries of a failed request (default: 4)"),
    "max_tokens": ("N", "the longest reply (default: 1024)"),
    "token_field": ("FIELD", "max_tokens (default), or max_completion_tokens"),
    "temperature": ("T", "a number (default: 0), or omit"),
    "response_format": ("FORMAT", "json_object (default), json_schema or text"),
    "reasoning_effort": ("EFFORT", "for a reasoning model: none, low, medium, high and so on"),
    "extra_body": ("JSON", """more fields for each request, as in '{"top_k": 20}'"""),
}


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "generate",
        help="have a model solve problems, and save its traces",
        description="Have a model solve problems, through OpenAI or a compatible server. Replies "
        "are cached as they arrive, so the same command resumes.",
    )
    parser.add_argument(
        "problems",
        metavar="PROBLEMS",
        help="a file with `question` and `gold`, or a Hugging Face dataset such as openai/gsm8k",
    )
    parser.add_argument("--model", required=True, help="the model's name on the server")
    parser.add_argument("--out", type=Path, metavar="FILE.jsonl", help="where the traces go")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that holds other traces"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show the requests and tokens to come; send nothing"
    )
    choice = parser.add_argument_group("choice of problems")
    choice.add_argument("--config", help="the dataset's configuration")
    choice.add_argument("--split", help="the dataset's split (default: test, or its only one)")
    choice.add_argument("--revision", help="the dataset's commit, tag or branch on the Hub")
    add_column_argument(parser)
    choice.add_argument("--encoding", metavar="NAME", help="the file's encoding, such as cp1250")
    choice.add_argument("--sample", type=int, metavar="N", help="take a random sample")
    choice.add_argument("--seed", type=int, default=0, help="of the sample (default: 0)")
    server = parser.add_argument_group("server")
    for name, (metavar, meaning) in SERVER_OPTIONS.items():
        server.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=meaning)
    parser.set_defaults(command=run)


def run(options: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from brittlemap.core.endpoint import Endpoint
    from brittlemap.llm.generator import IncompleteError, cached_rows, generate
    from brittlemap.traces.problems import load_problems

    given = {name: value for name in SERVER_OPTIONS if (value := vars(options)[name]) is not None}
    try:
        given["extra_body"] = json.loads(given.get("extra_body", "{}"))
        endpoint = Endpoint(model=options.model, **given)
    except json.JSONDecodeError as error:
        raise BrittlemapError(f"--extra-body must be a JSON object: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        option, cause = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        raise BrittlemapError(f"--{option.replace('_', '-')}: {cause}.") from None
    if not options.dry_run:
        _check_destination(options.out, Path(options.problems).expanduser())
    problems = load_problems(
        options.problems,
        config=options.config,
        split=options.split,
        revision=options.revision,
        columns=chosen_columns(options),
        encoding=options.encoding,
        sample=options.sample,
        seed=options.seed,
    )
    if options.dry_run:
        from brittlemap.pipeline.plan import dry_run

        print(dry_run(problems, None, generator=endpoint))
        return
    for path in (options.out, _partial(options.out)):
        if path.exists() and not options.overwrite:
            _check_nothing_is_lost(path, cached_rows(problems, endpoint))
    try:
        _save(generate(problems, endpoint).to_dict("records"), options.out)
    except IncompleteError as error:
        # What an earlier run wrote is never replaced by an incomplete file.
        if error.rows:
            _save(error.rows, _partial(options.out))
        raise
    _partial(options.out).unlink(missing_ok=True)


def _check_destination(out: Path | None, problems: Path) -> None:
    if out is None:
        raise BrittlemapError("Name the file for the traces with --out FILE.jsonl.")
    if out.is_dir() or out.suffix.lower() not in (".jsonl", ".ndjson"):
        raise BrittlemapError(f"--out must name a file that ends in .jsonl, and {out} does not.")
    if out.exists() and problems.exists() and out.samefile(problems):
        raise BrittlemapError(f"--out would overwrite the problems in {out}. Name another file.")
    out.parent.mkdir(parents=True, exist_ok=True)


def _check_nothing_is_lost(path: Path, coming: list[dict[str, str]]) -> None:
    """A file is this job's when the cache has all its replies, for these problems and settings."""

    def identity(row: dict[str, str]) -> tuple[object, ...]:
        return row["model"], row["id"], row["question"], row["response"]

    ours, columns = set(map(identity, coming)), {name for row in coming for name in row}
    try:
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        # A prompt that the server would not take has left no reply to lose.
        if all(row.keys() <= columns and (identity(row) in ours or _is_empty(row)) for row in rows):
            return
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise BrittlemapError(
        f"{path} holds something that this command would not write again, such as the traces of "
        "another model, problem set or setting. Name another --out, or add --overwrite."
    )


def _is_empty(row: dict[str, str]) -> bool:
    return not row["response"] and row["finish_reason"] in ("refusal", "content_filter")


def _partial(out: Path) -> Path:
    return out.with_suffix(".incomplete.jsonl")


def _save(rows: list[dict[str, str]], path: Path) -> None:
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))
    say(f"Wrote {len(rows):,} {'trace' if len(rows) == 1 else 'traces'} to {path}")
