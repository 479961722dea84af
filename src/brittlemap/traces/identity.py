"""Give every trace a problem, a model, and an id that is unique in its model.

This needs only a few short columns, the `keys`, so it also serves logs too large for memory.
"""

import hashlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.frames import UNNAMED
from brittlemap.core.messages import warn
from brittlemap.grading.equality import answer_key
from brittlemap.grading.kinds.option import written_options
from brittlemap.text.questions import own_text, problem_id
from brittlemap.traces.chats import question_text
from brittlemap.traces.flags import Flags
from brittlemap.traces.left_out import LeftOut, no_traces, say_left_out, unusable
from brittlemap.traces.reading import Reading


def with_problem_ids(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces, with each `problem_id` worked out as reading does, and a `group` that was only
    the problem's id kept so."""
    ids = {q: problem_id(own_text(question_text(q))) for q in set(traces["question"]) if q}
    keys = traces.reindex(columns=["model", "trace_id", "question", "gold"], fill_value="")
    keys["problem_id"] = traces["question"].map(ids).fillna(traces["problem_id"]).astype(str)
    keys["gold_key"] = list(map(gold_key, keys["question"], keys["gold"]))
    return _renamed(traces, _told_apart(keys))


@lru_cache(4096)
def gold_key(question: str, gold: str) -> str:
    """What equal gold answers share. An option goes by its text, as its letter may change."""
    options = written_options(question) if re.fullmatch(r"[A-Z](?:, ?[A-Z])*", gold) else {}
    texts = sorted(options.get(letter, "") for letter in re.split(", ?", gold))
    return "|".join(texts) if all(texts) else answer_key(gold)


def _told_apart(keys: pd.DataFrame) -> pd.Series:
    """The problems' ids. A text that has several gold answers, as beside a picture, is several
    problems. Ids then tell apart those with one answer too, unless they number equal samples."""
    ids = keys["problem_id"].copy()
    golds = keys.groupby(["model", "problem_id"])["gold_key"].transform("nunique")
    if (shared := keys[ids.isin(ids[golds > 1])]).empty:
        return ids
    names, alike = shared["trace_id"].str.partition("#")[0], ["problem_id", "gold_key"]
    counts = names.groupby([shared[key] for key in ("model", *alike)]).transform("nunique")
    most = counts.groupby([shared[key] for key in alike]).transform("max")
    names = names.where((most > 1) & (math.gcd(*set(counts)) == 1), "")
    ids[shared.index] = (shared["problem_id"] + shared["gold_key"] + "|" + names).map(problem_id)
    return ids


def _renamed(traces: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
    groups = traces.filter(["group"]).apply(lambda own: own.mask(own == traces["problem_id"], ids))
    return traces.assign(problem_id=ids, **groups)


def with_content(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces, with a `digest` of what each says, and its `rank` when they are sorted by it."""
    traces = traces.assign(gold_key=list(map(gold_key, traces["question"], traces["gold"])))
    columns = traces[["problem_id", "response", "answer", "status", "steps", "gold_key"]]
    contents = list(columns.itertuples(index=False, name=None))
    digests = (hashlib.sha256(repr(content).encode()).digest()[:8] for content in contents)
    order = sorted(range(len(contents)), key=contents.__getitem__)
    return traces.assign(digest=np.frombuffer(b"".join(digests), "<i8"), rank=np.argsort(order))


def identified(
    keys: pd.DataFrame, left_out: list[LeftOut], readings: Sequence[Reading], flags: Flags
) -> tuple[pd.DataFrame, dict[int, LeftOut]]:
    """The traces with their models and ids, and the copies that were dropped, by their index.
    A trace's `source` is its input's place among the `readings`. This also names the models of
    what was `left_out`, and reports it."""
    for file in sorted({reading.file for reading in readings} - set(keys["file"].unique())):
        raise no_traces(file, left_out)
    suggested = _suggested_models(keys, readings, flags.model)
    models = keys["model"].where(keys["model"] != "", keys["source"].map(suggested)).astype(str)
    spellings = _usual_spellings(models, "model")
    spelt = models.map(spellings)
    by_file = {f: names.iloc[0] for f, names in spelt.groupby(keys["file"]) if names.nunique() == 1}
    by_file |= {readings[source].file: name for source, name in suggested.items()}
    for row in left_out:
        name = row["model"] or by_file.get(row["file"], "")
        row["model"] = spellings.get(name, name)
    skills = keys["skill"].map(_usual_spellings(keys["skill"], "task"))
    keys = keys.assign(model=spelt, skill=skills)
    keys = keys.assign(trace_id=_with_tasks(keys)) if len(readings) > 1 else keys
    keys = _renamed(keys, _told_apart(keys))
    copies = _copies(keys, flags.strict)
    say_left_out([*left_out, *copies.values()])
    keys = keys.drop(index=list(copies)) if copies else keys
    return keys.assign(trace_id=_numbered(keys)), copies


def _suggested_models(
    keys: pd.DataFrame, readings: Sequence[Reading], model: str | None
) -> dict[Any, str]:
    """The model of each input's traces that name none.

    Inputs that suggest one model are that model, unless they answer the same problems. Several
    inputs that suggest none are a model each, named after the file.
    """
    nameless = keys.loc[keys["model"] == "", ["source", "problem_id"]]
    problems = {n: ids.drop_duplicates() for n, ids in nameless.groupby("source")["problem_id"]}
    hints = {n: reading.model for n, reading in enumerate(readings) if n in problems}
    rivals = {""} | {
        hints[one]
        for one, other in combinations(hints, 2)
        if hints[one] == hints[other]
        and 2 * problems[one].isin(problems[other]).sum() > len(problems[one])
    }
    files = {n: readings[n].file for n in hints}
    stems = Counter(Path(file).stem for file in set(files.values()))
    guessed = {}
    for n, file in files.items():
        if not model and hints[n] in rivals:
            name = stem if stems[stem := Path(file).stem] == 1 else file
            guessed[n] = UNNAMED if len(readings) == 1 else name
    if model and nameless.empty:
        warn(f"--model {model} was not used, because every row names its own model.")
    elif guessed and (len(readings) > 1 or len(nameless) < len(keys)):
        warn(
            f"{nameless['source'].isin(guessed).sum():,} traces name no model, and were given to "
            f"{', '.join(dict.fromkeys(guessed.values()))}. --model NAME gives them all to one "
            "model."
        )
    return dict.fromkeys(hints, model) if model else hints | guessed


def _usual_spellings(names: pd.Series, noun: str) -> dict[str, str]:
    """`GPT-4o` and `gpt-4o` are one model, under the commoner spelling."""
    counts = names.value_counts().to_dict()
    usual: dict[str, str] = {}
    renamed = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        renamed[name] = usual.setdefault(key, name)
        if renamed[name] != name:
            warn(f"The {noun} '{name}' was taken to be '{renamed[name]}'.")
    return renamed


def _are_samples(keys: pd.DataFrame) -> pd.Series:
    """Which traces are of a model that has several under most of its ids."""
    sizes = keys.groupby(["model", "trace_id", "problem_id"]).size()
    return keys["model"].map((sizes > 1).groupby("model").mean() > 0.5)


def _copies(keys: pd.DataFrame, strict: bool) -> dict[int, LeftOut]:
    """Traces that repeat another under its id, or in a file that was given twice. Where ids are
    absent or usually repeat, equal traces are samples."""
    same = ["model", "trace_id", "digest"]
    keys = keys.assign(is_sample=_are_samples(keys) | (keys["trace_id"] == ""))
    repeated = keys[keys.duplicated(same, keep=False)]
    firsts: dict[tuple[Any, ...], Any] = {}
    copies = {}
    for row in repeated[[*same, "source", "file", "line", "is_sample"]].itertuples():
        first = firsts.setdefault((row.model, row.trace_id, row.digest), row)
        is_file_twice = first.file == row.file and first.source != row.source
        if first is not row and (is_file_twice or not row.is_sample):
            reason = f"a duplicate of {first.file}, line {first.line}"
            copies[row.Index] = unusable(row.file, row.line, reason, strict, row.model)
    return copies


def _with_tasks(keys: pd.DataFrame) -> pd.Series:
    """Where each task's file counts its ids from the start, the task goes before them."""
    ids, has_both = keys["trace_id"], (keys["trace_id"] != "") & (keys["skill"] != "")
    tasks = keys[has_both].groupby(["model", "trace_id"])[["source", "skill"]].nunique()
    is_needed = (tasks > 1).all(axis=1).any()
    return ids.where(~has_both, keys["skill"] + "/" + ids) if is_needed else ids


def _numbered(keys: pd.DataFrame) -> pd.Series:
    """A trace without an id takes its problem's. Those that share one are numbered by their
    content, whatever the order of the rows."""
    has_id = keys["trace_id"] != ""
    clashes = has_id & keys.duplicated(["model", "trace_id"]) & ~_are_samples(keys)
    for clash in keys[clashes].head(1).itertuples():
        warn(
            f"{clash.file}, line {clash.line}: the id '{clash.trace_id}' is a duplicate. Traces of "
            "one model that share an id are told apart by #1, #2 and so on."
        )
    ids = keys["trace_id"].where(has_id, keys["problem_id"])
    table = pd.DataFrame({"model": keys["model"], "id": ids}).iloc[keys["rank"].argsort()]
    while not (shared := table[table.duplicated(keep=False)]).empty:
        numbers = shared.groupby(["model", "id"]).cumcount() + 1
        table.loc[shared.index, "id"] = shared["id"] + "#" + numbers.astype(str)
    return table["id"]
