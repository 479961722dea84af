"""Problems to solve: from a pinned file, a user's file or a Hugging Face dataset."""

import hashlib
import os
import random
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError, UnavailableError
from brittlemap.core.messages import say, warn
from brittlemap.core.network import Call, allow
from brittlemap.core.study import Study, locate
from brittlemap.grading.equality import split_gold
from brittlemap.grading.gold import Gold
from brittlemap.traces import cells, chats, columns, files
from brittlemap.traces.columns import ALIASES, EITHER_ANSWER, LIKELY, Sources, pick, plain_name
from brittlemap.traces.conventions import conventions_of
from brittlemap.traces.files import Input, open_rows
from brittlemap.traces.flags import Flags
from brittlemap.traces.golds import check_gold, gold_answers, listed_options
from brittlemap.traces.outcomes import whole_question
from brittlemap.traces.paths import at, leaves
from brittlemap.traces.rows import Rows

COLUMNS = ("id", "question", "gold", "reference", "group", "skill")
# The names that a column goes by, best first. Without a model's reply, an answer is the gold one.
_NAMES = {ours: " ".join(ALIASES[ours]).split() for ours in (*COLUMNS, "choices", "response")}
_NAMES["gold"][-1:] = [*EITHER_ANSWER, "correct", "label", "solution"]
_NAMES["skill"] += LIKELY["skill"].split()
_NAMES["story"] = LIKELY["story"].split()
# These are looked for apart, since a solution may also be the gold answer.
_SOLUTIONS = {
    "reference": [*_NAMES.pop("reference"), "rationale"],
    "response": ["chosen", *_NAMES.pop("response")],
}
_OPTION = re.compile(r"(?:(?:option|choice)_?)?[a-j]|(?:option|choice)_?\d")
_WRONG_OPTION = re.compile(r"(?:incorrect_answer|wrong_answer|distractor)s?_?\d*")
GSM8K = {"train": sources.GSM8K_TRAIN, "test": sources.GSM8K_TEST}


def load_problems(
    source: Input | Study,
    *,
    config: str | None = None,
    split: str | None = None,
    sample: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    revision: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a file, DataFrame or Hugging Face dataset of problems: a row for each, in order.

    A problem without an `id` takes its position. `columns` maps brittlemap's column names to yours.
    `revision` pins a Hugging Face dataset. A larger `sample` with the same `seed` contains the
    smaller one, so cached replies are reused.
    """
    if isinstance(source, Study):
        if not source.problems:
            raise BrittlemapError(f"The study '{source.name}' has no [problems].")
        return load_problems(**source.problems.model_dump(exclude_defaults=True), seed=source.seed)
    if sample is not None and sample < 1:
        raise BrittlemapError(f"A sample needs at least 1 problem, not {sample}.")
    flags = Flags(columns or {}, encoding=encoding)
    rows = open_problems(source, flags, config, split, revision)
    problems = read_rows(rows, find_columns(rows, flags), _gradable)
    if sample is not None:
        if sample > len(problems):
            warn(f"{rows.file} has only {len(problems):,} problems, so the sample is all of them.")
        rng = random.Random(seed)  # only `random()` is promised to be the same in every Python
        order = sorted(range(len(problems)), key=lambda _: rng.random())
        problems = [problems[position] for position in sorted(order[:sample])]
    return pd.DataFrame(problems, columns=list(COLUMNS), dtype=str)


def open_problems(
    source: Input, flags: Flags, config: str | None, split: str | None, revision: str | None
) -> Rows:
    if isinstance(source, pd.DataFrame):
        return open_rows(source, "the DataFrame", flags)
    if not isinstance(source, str | os.PathLike):
        raise BrittlemapError(
            f"Problems come from a path or a DataFrame, not a {type(source).__name__}."
        )
    path = Path(name := os.fspath(source)).expanduser()
    if path.is_dir() and revision:
        raise BrittlemapError(f"{name} is a folder, so it has no revision to choose.")
    if not path.is_dir() and (file := _file(name, config, split, revision)):
        return open_rows(file, files.short_names([file])[0], flags, is_streamed=True)
    is_saved = any((path / mark).is_file() for mark in files.SAVED)
    loaded = files.saved_dataset(path) if is_saved else _dataset(name, config, split, revision)
    split = split or ("test" if isinstance(loaded, dict) and "test" in loaded else "")
    return files.dataset_rows(loaded, path.absolute().name if path.is_dir() else name, split)


def _file(source: str, config: str | None, split: str | None, revision: str | None) -> Path | None:
    """The file that is meant, or None for a dataset on the Hub."""
    path = Path(source).expanduser()
    if path.is_file() or source in sources.pins():
        if config or split or revision:
            raise BrittlemapError(
                f"{source} is one file, so it has no config or split to choose, nor a revision."
            )
        return path if path.is_file() else locate(source)
    if source in ("openai/gsm8k", "gsm8k") and config in (None, "main") and not revision:
        if split is None:
            say("Using the test split of openai/gsm8k.")
        if (split or "test") not in GSM8K:
            raise BrittlemapError(f"openai/gsm8k has no split '{split}'. It has train and test.")
        return sources.fetch(GSM8K[split or "test"])
    looks_like_file = re.search(r"\.(jsonl?|ndjson|csv|tsv|txt|parquet|xlsx?|gz)$", source, re.I)
    if looks_like_file or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise BrittlemapError(
            f"There is no file '{source}'. Give a file of problems, or the <owner>/<name> of a "
            "Hugging Face dataset."
        )
    return None


def _dataset(name: str, config: str | None, split: str | None, revision: str | None) -> Any:
    """A dataset on the Hub, or a copy of its repository."""
    import datasets

    folder = Path(name).expanduser()
    if not folder.is_dir() and not datasets.config.HF_HUB_OFFLINE:  # or it looks only in its cache
        allow(Call.DATASET, f"'{name}' is not a file, and a Hugging Face dataset")
    try:
        if revision and not re.fullmatch(r"[0-9a-f]{6,40}", revision):
            from huggingface_hub import dataset_info

            revision = dataset_info(name, revision=revision).sha
        place = str(folder.absolute()) if folder.is_dir() else name
        loaded = datasets.load_dataset(place, config, split=split, revision=revision)
    except ValueError as error:  # it lists the configs or splits that there are
        raise BrittlemapError(f"Cannot load the dataset {name}: {error}") from error
    except Exception as error:  # the Hub's clients share no base class
        raise UnavailableError(
            f"'{name}' is not a file, and cannot be loaded as a Hugging Face dataset: {error}"
        ) from error
    # Without the Hub, the library takes the latest revision in its cache, whichever was asked for.
    parts = loaded.values() if isinstance(loaded, dict) else [loaded]
    if revision and any(revision not in f["filename"] for part in parts for f in part.cache_files):
        raise UnavailableError(
            f"The Hub cannot be reached, and the cached copy of {name} is not revision {revision}."
        )
    return loaded


def read_rows(
    rows: Rows,
    chosen: Sources,
    read: Callable[[dict[str, Any], dict[str, Any]], dict[str, Any]],
    may_repeat: bool = False,
) -> list[dict[str, Any]]:
    """What `read` makes of each row's values and fields. A row that it refuses is left out."""
    problems: dict[tuple[str, str], dict[str, Any]] = {}
    unusable, position = [], -1
    listed = rows.adding(lambda row: _with_choices(pick(row, chosen), row))
    conventions = conventions_of(listed, {"gold": ["gold"], "choices": ["choices"]}, is_log=False)
    for line, row, fault in rows:
        try:
            if fault:
                raise cells.UnusableRow(fault)
            position += 1
            values = conventions.settled(_with_choices(pick(row, chosen), row))
            problem = read(values, row)
        except cells.UnusableRow as reason:
            unusable.append(f"line {line}: {reason}")
            continue
        problem["id"] = problem["id"] or str(position)
        is_variant = "instance" in row or may_repeat
        key = problem["id"], str(position) if is_variant else problem["question"]
        if problems.setdefault(key, problem) is not problem:
            raise BrittlemapError(
                f"{rows.file}, line {line}: the id '{problem['id']}' is used twice for one "
                "question. Give each problem its own, or remove the column."
            )
    reasons = "; ".join(unusable[:5]) + ("; ..." if len(unusable) > 5 else "")
    if not problems:
        raise BrittlemapError(f"{rows.file} has no usable problem ({reasons or 'no rows'}).")
    if unusable:
        total = len(unusable) + len(problems)
        warn(f"{rows.file}: left out {len(unusable):,} of {total:,} problems ({reasons}).")
    shown = ", ".join(f"{ours}={theirs[0]}" for ours, theirs in chosen.items() if theirs)
    encoding = "" if rows.encoding == "utf-8" else f" in {rows.encoding}"
    say(f"Read {len(problems):,} problems from {rows.file}{encoding}.\n  Columns: {shown}")
    return _told_apart(list(problems.values()))


def _told_apart(problems: list[dict[str, str]]) -> list[dict[str, str]]:
    """Problems that share an id, as a template's variants do, are one group."""
    totals, seen = Counter(problem["id"] for problem in problems), Counter[str]()
    if len(totals) < len(problems):
        say("  Problems that share an id are one group, and are told apart by #1, #2 and so on.")
    for problem in problems:
        if totals[shared := problem["id"]] > 1:
            seen[shared] += 1
            problem |= {"id": f"{shared}#{seen[shared]}", "group": problem["group"] or shared}
    return problems


def find_columns(rows: Rows, flags: Flags, is_pool: bool = False) -> Sources:
    named, given = flags.found_in(rows)
    has = f"It has: {', '.join(sorted(rows.names)) or 'nothing'}."
    for ours, theirs in flags.columns.items() - named.items():
        raise BrittlemapError(f"--column {ours}={theirs}: {rows.file} has no such column. {has}")
    verdicts = [name for name in rows.names if plain_name(name) == "correct"]
    verdicts = [name for name in verdicts if columns.are_grades(rows.values(name))]
    chosen = columns.find_sources(rows, {}, _SOLUTIONS)
    chosen |= columns.find_sources(rows, {"correct": verdicts} | given, _NAMES)
    if is_pool and not chosen.get("question"):  # the reply's column may hold the whole chat
        chosen["question"] = [n for n in chosen.get("response", []) if _has_chats(rows, n)]
    for ours in ("question",) if is_pool else ("question", "gold"):
        if rows.sample and not chosen.get(ours):
            raise BrittlemapError(
                f"{rows.file} has no `{ours}` column, and a file of problems needs `question` and "
                f"`gold`. Name it with --column {ours}=NAME. {has}"
            )
    unused = () if is_pool else ("correct", "response")
    return {ours: theirs for ours, theirs in chosen.items() if ours not in unused}


def _has_chats(rows: Rows, name: str) -> bool:
    return all(chats.is_chat(chats.as_chat(value)) for value in rows.values(name))


def _with_choices(values: dict[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """Gather options that have a column each, or that are given as the right one and the wrong."""

    def held(pattern: re.Pattern[str]) -> list[str]:
        found = [fields[name] for name in fields if pattern.fullmatch(plain_name(name))]
        return [text for _, value in leaves(found) if (text := cells.text(value).strip())]

    if values.get("choices"):
        return values
    if wrong := held(_WRONG_OPTION):
        right, asked = cells.text(values.get("gold")).strip(), cells.text(values.get("question"))
        # An order that is the same in every run, and says nothing of which is right.
        options = sorted(
            [right, *wrong], key=lambda o: hashlib.sha256(f"{asked}{o}".encode()).digest()
        )
        return values | {"choices": options, "gold": options.index(right) if right else None}
    is_lettered = re.fullmatch("[A-J]", cells.text(values.get("gold")).strip())
    is_named = any(plain_name(name).startswith(("option", "choice")) for name in fields)
    return values | {"choices": held(_OPTION)} if is_lettered or is_named else values


def _gradable(values: dict[str, Any], _: dict[str, Any]) -> dict[str, str]:
    """A problem that cannot be graded is left out, before anything is paid for."""
    if not (problem := problem_of(values))["gold"]:
        raise cells.UnusableRow("no gold answer")
    return problem


def problem_of(values: dict[str, Any]) -> dict[str, str]:
    problem = {column: cells.text(values.get(column)).strip() for column in COLUMNS}
    gold, choices = values.get("gold"), values.get("choices")
    if isinstance(gold, list | dict):
        if isinstance(gold, dict) or len(gold) != 1:
            raise cells.UnusableRow("the gold answer is not one value")
        gold = gold[0]
    question, options = whole_question(values), listed_options(choices)
    if isinstance(choices, str) and not options and choices.strip() not in question:
        question = f"{question}\n{choices.strip()}"
    gold = gold if isinstance(gold, int) else next(iter(gold_answers(gold, question)), None)
    if isinstance(labels := at(choices, "label"), list) and gold in labels:
        gold = labels.index(gold)
    if isinstance(gold, int) and 0 <= gold < len(options):
        gold = list(options)[gold]  # a position, as datasets on the Hub give it
    gold, solution = split_gold(cells.text(gold))
    gold = re.sub(r"(?<=\d) \([a-z ]{3,}\)$", "", gold)  # a unit, as in `9 (apples)`
    gold = Gold([gold], question, options).answers[0] if options and gold else gold
    check_gold(gold, question, "is_sheet" in values)
    reference = problem["reference"] or solution
    return problem | {"question": question, "gold": gold, "reference": reference}
