"""`brittlemap generate`: have a model solve problems, and save its traces."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import brittlemap as bm
from brittlemap.cli.grade import add_column_argument, chosen_columns
from brittlemap.core.errors import BrittlemapError

if TYPE_CHECKING:
    from brittlemap.core.endpoint import Endpoint

DRY_RUN = "count the requests and tokens, and send nothing"
# Each is a setting of an endpoint, which checks it and holds its default.
SERVER_OPTIONS = {
    "base_url": ("URL", "such as http://localhost:11434/v1 (default: OPENAI_BASE_URL, or OpenAI)"),
    "key_variable": (
        "NAME",
        "the variable with the key (default: OPENAI_API_KEY; none for another URL)",
    ),
    "concurrency": ("N", "requests at a time (default: 8)"),
    "timeout": ("SECONDS", "for one request (default: 120)"),
    "retries": ("N", "further tries of a failed request (default: 4)"),
    "max_tokens": ("N", "the longest reply (default: 1024, or more for an analyst that thinks)"),
    "token_field": ("FIELD", "max_tokens (default), or max_completion_tokens"),
    "temperature": ("T", "a number (default: 0), or omit"),
    "response_format": ("FORMAT", "json_object (default), json_schema or text"),
    "reasoning_effort": ("EFFORT", "for a reasoning model: none, low, medium, high and so on"),
    "extra_body": ("JSON", """more fields for each request, as in '{"top_k": 20}'"""),
    "context_tokens": ("N", "the analyst's context window, if its server does not report it"),
    "checkpoint": (
        "NAME",
        'a name for the served weights, in place of a test for new ones; "" means the last seen',
    ),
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
        help="a file with question and gold, or a Hugging Face dataset such as openai/gsm8k",
    )
    parser.add_argument("--model", required=True, help="the model's name on the server")
    parser.add_argument("--out", type=Path, metavar="FILE.jsonl", help="where the traces go")
    parser.add_argument(
        "--overwrite", action="store_true", help="rename a file that is in the way, and go on"
    )
    parser.add_argument("--dry-run", action="store_true", help=DRY_RUN)
    choice = parser.add_argument_group("choice of problems")
    choice.add_argument("--config", help="the dataset's configuration")
    choice.add_argument("--split", help="the dataset's split (default: test, or its only one)")
    choice.add_argument("--revision", help="the dataset's commit, tag or branch on the Hub")
    add_column_argument(parser)
    choice.add_argument("--encoding", metavar="NAME", help="the file's encoding, such as cp1250")
    choice.add_argument("--sample", type=int, metavar="N", help="take a random sample")
    choice.add_argument("--seed", type=int, default=0, help="for the sample (default: 0)")
    add_server_arguments(parser.add_argument_group("server"))
    parser.set_defaults(command=generate)


def add_server_arguments(group: Any) -> None:
    for name, (metavar, meaning) in SERVER_OPTIONS.items():
        group.add_argument(_flag(name), metavar=metavar, help=meaning)


def add_analyst_arguments(parser: argparse.ArgumentParser, kinds: bool = False) -> None:
    group = parser.add_argument_group("an LLM analyst, in place of the local one")
    group.add_argument("--analyst-model", metavar="NAME", help="the model's name on the server")
    if kinds:
        group.add_argument(
            "--kind",
            action="append",
            metavar="WORDS",
            help="a kind of mistake to count, beside those that the analyst finds; may be repeated",
        )
    add_server_arguments(group)


def analyst_settings(options: argparse.Namespace) -> dict[str, object]:
    """The analyst's options as a study's settings."""
    analyst = chosen_endpoint(options, "analyst_model")
    settings = {"analyst": analyst and analyst.model_dump(), "kinds": options.kind}
    return {name: value for name, value in settings.items() if value}


def chosen_endpoint(options: argparse.Namespace, model: str) -> Endpoint | None:
    """The served model that the option `model` names, if it names one."""
    from pydantic import ValidationError

    from brittlemap.core.endpoint import Endpoint

    given = {name: value for name in SERVER_OPTIONS if (value := vars(options)[name]) is not None}
    if vars(options)[model] is None:
        if given:
            raise BrittlemapError(f"{_flag(min(given))} is for an LLM: add {_flag(model)} NAME.")
        return None
    try:
        given["extra_body"] = json.loads(given.get("extra_body", "{}"))
        return Endpoint(model=vars(options)[model], **given)
    except json.JSONDecodeError as error:
        raise BrittlemapError(f"--extra-body must be a JSON object: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        name, cause = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        raise BrittlemapError(f"{_flag(name if name in given else model)}: {cause}.") from None


def generate(options: argparse.Namespace) -> None:
    from brittlemap.llm import cost
    from brittlemap.llm.generator import generate_file, generator_batch

    endpoint = chosen_endpoint(options, "model")
    assert endpoint  # --model is required
    reading = ("config", "split", "revision", "encoding", "sample", "seed")
    given = {name: vars(options)[name] for name in reading}
    problems = bm.load_problems(options.problems, columns=chosen_columns(options), **given)
    if options.dry_run:
        batch = generator_batch(problems["question"], endpoint)
        print(cost.plan([cost.row(batch), *cost.checks(batch.checkpoint)]))
        return
    if not options.out or options.out.suffix.lower() not in (".jsonl", ".ndjson"):
        raise BrittlemapError("--out must name a file for the traces that ends in .jsonl.")
    out, path = options.out.expanduser(), Path(options.problems).expanduser()
    if out.resolve() == path.resolve():
        raise BrittlemapError(f"--out would overwrite the problems in {out}. Name another file.")
    source = path.name, options.config, options.split
    generate_file(problems, endpoint, out, source, options.overwrite)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
