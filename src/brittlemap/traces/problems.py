"""Problems to solve: from a pinned file, a user's file or a Hugging Face dataset."""

from __future__ import annotations

import hashlib
import random
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError, UnavailableError
from brittlemap.core.messages import say, warn
from brittlemap.core.study import Study
from brittlemap.grading.equality import split_gold
from brittlemap.grading.gold import Gold
from brittlemap.traces import cells, chats
from brittlemap.traces.choices import listed_options
from brittlemap.traces.columns import (
    ALIASES,
    EITHER_ANSWER,
    LIKELY,
    Sources,
    are_grades,
    check_mapping,
    mapped_sources,
    pick,
    plain_name,
)
from brittlemap.traces.outcomes import whole_question
from brittlemap.traces.paths import at, leaves
from brittlemap.traces.records import frame_table, read_table
from brittlemap.traces.row import Record

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("id", "question", "gold", "reference", "group", "skill")
# The names that a column goes by, best first. Without a model's reply, an answer is the gold one.
NAMES = {column: " ".join(ALIASES[column]).split() for column in (*COLUMNS, "choices")}
NAMES["gold"] = [*" ".join(ALIASES["gold"][:-1]).split(), *EITHER_ANSWER]
NAMES["gold"] += ["correct", "label", "solution"]
NAMES["reference"] += ["rationale"]
NAMES["skill"] += LIKELY["skill"].split()
NAMES["story"] = LIKELY["story"].split()
_REPLIES = " ".join(ALIASES["response"]).split()
_OPTION = re.compile(r"(?:(?:option|choice)_?)?[a-j]|(?:option|choice)_?\d")
_WRONG_OPTION = re.compile(r"(?:incorrect_answer|wrong_answer|distractor)s?_?\d*")
GSM8K = {"train": sources.GSM8K_TRAIN, "test": sources.GSM8K_TEST}


def load_problems(
    source: str | Path | pd.DataFrame | Study,
    *,
    config: str | None = None,
    split: str | None = None,
    sample: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    revision: str | None = None,
    encoding: str | None = None,
    need_gold: bool = True,
) -> pd.DataFrame:
    """A row a problem, all text, in the source's order. Without an id, its position is one.

    `columns` maps our column names to the source's, and `revision` pins a Hugging Face dataset.
    Without `need_gold` the source is training data: a reply is a problem's `reference`, and its
    gold answer may be empty.
    A larger sample with the same seed holds the smaller one, so replies are reused.
    """
    import pandas as pd

    if isinstance(source, Study):
        if not source.problems:
            raise BrittlemapError(f"The study '{source.name}' has no [problems].")
        return load_problems(**source.problems.model_dump(exclude_defaults=True), seed=source.seed)
    if sample is not None and sample < 1:
        raise BrittlemapError(f"A sample needs at least 1 problem, not {sample}.")
    mapping = check_mapping(columns or {})
    if isinstance(source, pd.DataFrame):
        rows, source = frame_table(source, "DataFrame").records, "the DataFrame"
    else:
        source = str(source)
        rows = _rows(source, config, split, revision, [*mapping.values()], encoding)
    problems = _usable(rows, mapping, source, need_gold)
    if sample is not None:
        if sample > len(problems):
            warn(f"{source} has only {len(problems):,} problems, so the sample is all of them.")
        rng = random.Random(seed)  # only `random()` is promised to be the same in every Python
        order = sorted(range(len(problems)), key=lambda _: rng.random())
        problems = [problems[position] for position in sorted(order[:sample])]
    return pd.DataFrame(problems, columns=list(COLUMNS), dtype=str)


def _rows(
    source: str,
    config: str | None,
    split: str | None,
    revision: str | None,
    names: list[str],
    encoding: str | None,
) -> list[Record]:
    path = Path(source).expanduser()
    if path.is_file() or source in sources.pins():
        if config or split or revision:
            raise BrittlemapError(
                f"{source} is one file, so it has no config or split to choose, nor a revision."
            )
        return _file(path, names, encoding) if path.is_file() else _pinned(source)
    if source in ("openai/gsm8k", "gsm8k") and config in (None, "main") and not revision:
        if split is None:
            say("Using the test split of openai/gsm8k.")
        if (split or "test") not in GSM8K:
            raise BrittlemapError(f"openai/gsm8k has no split '{split}'. It has train and test.")
        return _pinned(GSM8K[split or "test"])
    looks_like_file = re.search(r"\.(jsonl?|ndjson|csv|tsv|txt|parquet|xlsx?|gz)$", source, re.I)
    if path.is_dir() or looks_like_file or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise BrittlemapError(
            f"There is no file '{source}'. Give a file of problems, or the <owner>/<name> of a "
            "Hugging Face dataset."
        )
    return _hub(source, config, split, revision)


def _file(path: Path, names: Sequence[str] = (), encoding: str | None = None) -> list[Record]:
    table = read_table(path, names=[*EITHER_ANSWER, *names], encoding=encoding)
    if table.rejected:
        warn(f"Left out {len(table.rejected):,} unreadable rows. The first: {table.rejected[0]}.")
    return table.records


def _pinned(name: str) -> list[Record]:
    path = sources.fetch(name)
    if name not in GSM8K.values():
        return _file(path)
    import datasets

    datasets.disable_progress_bars()
    # Unlike `load_dataset`, this reports nothing to the Hub.
    with tempfile.TemporaryDirectory() as scratch:
        return _numbered(
            datasets.Dataset.from_json(str(path), cache_dir=scratch, keep_in_memory=True)
        )


def _hub(name: str, config: str | None, split: str | None, revision: str | None) -> list[Record]:
    import datasets

    try:
        loaded = datasets.load_dataset(name, config, split=split, revision=revision)
    except ValueError as error:  # it lists the configs or splits that there are
        raise BrittlemapError(f"Cannot load the dataset {name}: {error}") from error
    except Exception as error:  # the Hub's clients share no base class
        raise UnavailableError(
            f"'{name}' is not a file, and cannot be loaded as a Hugging Face dataset: {error}"
        ) from error
    if split is None:
        if "test" not in loaded and len(loaded) > 1:
            raise BrittlemapError(f"Choose a split of {name}: {', '.join(loaded)}.")
        split = "test" if "test" in loaded else next(iter(loaded))
        say(f"Using the {split} split of {name}.")
        loaded = loaded[split]
    return _numbered(loaded)


def _numbered(dataset: Any) -> list[Record]:
    return [Record(fields, "", number) for number, fields in enumerate(dataset.to_list(), 1)]


def _usable(
    rows: list[Record], mapping: dict[str, str], source: str, need_gold: bool
) -> list[dict[str, str]]:
    """A problem that cannot be graded is left out, before anything is paid for."""
    chosen = _columns(rows, mapping, source, need_gold)
    problems: dict[tuple[str, str], dict[str, str]] = {}
    unusable = []
    for position, row in enumerate(rows):
        try:
            problem = _problem(_with_choices(pick(row.fields, chosen), row.fields), need_gold)
        except cells.UnusableRow as reason:
            unusable.append(f"line {row.line}: {reason}")
            continue
        problem["id"] = problem["id"] or str(position)
        is_variant = "instance" in row.fields or not need_gold  # then a question may repeat
        key = problem["id"], str(position) if is_variant else problem["question"]
        if problems.setdefault(key, problem) is not problem:
            raise BrittlemapError(
                f"{source}, line {row.line}: the id '{problem['id']}' is used twice for one "
                "question. Give each problem its own, or remove the column."
            )
    reasons = "; ".join(unusable[:5]) + ("; ..." if len(unusable) > 5 else "")
    if not problems:
        raise BrittlemapError(f"{source} has no usable problem ({reasons}).")
    if unusable:
        warn(f"{source}: left out {len(unusable):,} of {len(rows):,} problems ({reasons}).")
    columns = ", ".join(f"{ours}={theirs[0]}" for ours, theirs in chosen.items() if theirs)
    say(f"Read {len(problems):,} problems from {Path(source).name}.\n  Columns: {columns}")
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


def _columns(rows: list[Record], mapping: dict[str, str], source: str, need_gold: bool) -> Sources:
    """One choice for the whole source, so that `answer` never stands in for an empty `gold`."""
    chosen = mapped_sources(rows, mapping)
    present: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for row in rows for name in row.fields):
        present.setdefault(plain_name(name), []).append(name)
    has = f"It has: {', '.join(sorted(present)) or 'nothing'}."
    for ours in mapping.keys() - chosen.keys():
        raise BrittlemapError(
            f"--column {ours}={mapping[ours]}: {source} has no such column. {has}"
        )
    if are_grades([row.fields.get(name) for row in rows for name in present.get("correct", [])]):
        del present["correct"]
    for column, names in NAMES.items():
        free = [present[name] for name in names if name in present]
        if free := [each for each in free if column == "reference" or each not in chosen.values()]:
            chosen.setdefault(column, free[0])
    if not need_gold and (replies := [present[name] for name in _REPLIES if name in present]):
        chosen.setdefault("response", replies[0])
    for column in ("question", "gold") if need_gold else ("question",):
        if not chosen.get(column):
            raise BrittlemapError(
                f"{source} has no `{column}` column, and a file of problems needs `question` and "
                f"`gold`. Name it with --column {column}=NAME. {has}"
            )
    return chosen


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


def _problem(values: dict[str, Any], need_gold: bool) -> dict[str, str]:
    problem = {column: cells.text(values.get(column)).strip() for column in COLUMNS}
    gold, choices = values.get("gold"), values.get("choices")
    if isinstance(gold, list | dict):
        if isinstance(gold, dict) or len(gold) != 1:
            raise cells.UnusableRow("the gold answer is not one value")
        gold = gold[0]
    question, options = whole_question(values), listed_options(choices)
    if isinstance(choices, str) and not options and choices.strip() not in question:
        question = f"{question}\n{choices.strip()}"
    if need_gold and cells.is_missing(cells.text(gold)):
        raise cells.UnusableRow("no gold answer")
    if isinstance(labels := at(choices, "label"), list) and gold in labels:
        gold = labels.index(gold)
    if isinstance(gold, int) and 0 <= gold < len(options):
        gold = list(options)[gold]  # a position, as datasets on the Hub give it
    gold, solution = split_gold(cells.text(gold))
    if not need_gold:
        if not solution and len(gold.split()) > 8:  # prose that marks no answer
            gold, solution = "", gold
        said = chats.replies(values.get("response"))
        solution = problem["reference"] or (said[0].text.strip() if said else "") or solution
        marked, is_worked = split_gold(solution)
        gold = gold or (marked if is_worked else "")
    gold = re.sub(r"(?<=\d) \([a-z ]{3,}\)$", "", gold)  # a unit, as in `9 (apples)`
    return problem | {
        "question": question,
        "gold": Gold([gold], question, options).answers[0] if options else gold,
        "reference": problem["reference"] or solution,
    }
