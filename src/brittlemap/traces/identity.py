"""Give every trace a model, and an id that is unique in its model.

This needs only a few short columns, the `keys`, so it also serves logs too large for memory.
"""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import UNNAMED
from brittlemap.core.messages import warn
from brittlemap.text.questions import problem_id
from brittlemap.traces.reading import Reading, Rejection


def with_problem_ids(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces, with each `problem_id` worked out from its question, and a `group` that was
    only the problem's id kept so."""
    old = traces["problem_id"]
    new = traces["question"].map({q: problem_id(q) for q in set(traces["question"]) if q})
    new = new.fillna(old).astype(str)
    return traces.assign(problem_id=new, group=traces["group"].where(traces["group"] != old, new))


def with_content(traces: pd.DataFrame) -> pd.DataFrame:
    """The traces, with a `digest` of what each says, and its `rank` when they are sorted by it."""
    columns = traces[["problem_id", "response", "answer", "status", "steps"]]
    contents = list(columns.itertuples(index=False, name=None))
    digests = (hashlib.sha256(repr(content).encode()).digest()[:8] for content in contents)
    order = sorted(range(len(contents)), key=contents.__getitem__)
    return traces.assign(digest=np.frombuffer(b"".join(digests), "<i8"), rank=np.argsort(order))


def model_names(keys: pd.DataFrame, readings: Sequence[Reading], model: str | None) -> pd.Series:
    """Each trace's model. Its `source` is the number of its input among the `readings`.

    Of traces that name none, inputs that suggest one model are that model, unless they answer the
    same problems. Several inputs that suggest none are a model each, named after the file.
    """
    nameless = keys[keys["model"] == ""]
    problems = {n: set(ids) for n, ids in nameless.groupby("source")["problem_id"]}
    hints = {n: reading.model for n, reading in enumerate(readings) if n in problems}
    rivals = {""} | {
        hints[one]
        for one, other in combinations(hints, 2)
        if hints[one] == hints[other]
        and 2 * len(problems[one] & problems[other]) > len(problems[one])
    }
    files = {n: Path(readings[n].file) for n in hints}
    stems = Counter(path.stem for path in set(files.values()))
    guessed = {
        n: UNNAMED
        if len(readings) == 1
        else path.stem
        if stems[path.stem] == 1
        else readings[n].file
        for n, path in files.items()
        if not model and hints[n] in rivals
    }
    if model and nameless.empty:
        warn(f"--model {model} was not used, because every row names its own model.")
    elif guessed and (len(readings) > 1 or len(nameless) < len(keys)):
        warn(
            f"{nameless['source'].isin(guessed).sum():,} traces name no model, and were given to "
            f"{', '.join(dict.fromkeys(guessed.values()))}. --model NAME gives them all to one "
            "model."
        )
    given = model or keys["source"].map(hints | guessed)
    return _one_spelling(keys["model"].where(keys["model"] != "", given).astype(str))


def _one_spelling(models: pd.Series) -> pd.Series:
    """`GPT-4o` and `gpt-4o` are one model, under the commoner spelling."""
    usual: dict[str, str] = {}
    renamed = {}
    for name in (
        models.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    ):
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        renamed[name] = usual.setdefault(key, name)
        if renamed[name] != name:
            warn(f"The model '{name}' was taken to be '{renamed[name]}'.")
    return models.map(renamed)


def identified(keys: pd.DataFrame, strict: bool) -> tuple[pd.DataFrame, list[Rejection]]:
    """The traces under ids that are unique in a model, and the copies that were left out."""
    keys = keys.assign(trace_id=_with_tasks(keys))
    same = ["model", "trace_id", "digest"]
    first = keys.groupby(same)[["source", "file", "line"]].transform("first")
    is_file_twice = (first["file"] == keys["file"]) & (first["source"] != keys["source"])
    is_copy = keys.duplicated(same) & ((keys["trace_id"] != "") | is_file_twice)
    reasons = (
        "a duplicate of " + first["file"][is_copy] + ", line " + first["line"][is_copy].astype(str)
    )
    copies = list(map(Rejection, keys["file"][is_copy], keys["line"][is_copy], reasons))
    if strict and copies:
        raise BrittlemapError(f"{copies[0]}. Remove the row, or leave out --strict to skip it.")
    keys = keys[~is_copy]
    for clash in keys[keys.duplicated(same[:2]) & (keys["trace_id"] != "")].head(1).itertuples():
        warn(
            f"{clash.file}, line {clash.line}: the id '{clash.trace_id}' is a duplicate. Traces of "
            "one model that share an id are told apart by #1, #2 and so on."
        )
    return keys.assign(trace_id=_numbered(keys)), copies


def _with_tasks(keys: pd.DataFrame) -> pd.Series:
    """Where each task's file counts its ids from the start, the task goes before them."""
    ids, has_both = keys["trace_id"], (keys["trace_id"] != "") & (keys["skill"] != "")
    tasks = keys[has_both].groupby(["model", "trace_id"])[["source", "skill"]].nunique()
    is_needed = (tasks > 1).all(axis=1).any()
    return ids.where(~has_both, keys["skill"] + "/" + ids) if is_needed else ids


def own_ids(keys: pd.DataFrame) -> pd.Series:
    """A trace without an id takes its problem's."""
    return keys["trace_id"].where(keys["trace_id"] != "", keys["problem_id"])


def _numbered(keys: pd.DataFrame) -> pd.Series:
    """Traces that share an id are numbered by their content, whatever the order of the rows."""
    ids = own_ids(keys)
    table = pd.DataFrame({"model": keys["model"], "id": ids})
    taken = set(table[ids.str.contains("#")].itertuples(index=False, name=None))
    shared = table[table.duplicated(keep=False)]
    shared = shared.loc[keys["rank"][shared.index].sort_values().index]
    last, numbered = Counter[tuple[str, str]](), []
    for model, name in shared.itertuples(index=False):
        last[model, name] += 1
        while (model, f"{name}#{last[model, name]}") in taken:
            last[model, name] += 1
        numbered.append(f"{name}#{last[model, name]}")
    ids.loc[shared.index] = pd.array(numbered, dtype="str")
    return ids
