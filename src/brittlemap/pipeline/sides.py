"""The logs of a check, as one table in which each model has a name of its own."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import UNNAMED
from brittlemap.core.messages import say
from brittlemap.core.runs import Run


def joined(
    logs: Sequence[pd.DataFrame], sources: Sequence[Any], names: list[str] | None, base: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The base's traces, then each new model's; and the `model`, `kind` and `problem_id` of the
    rows that gave no trace. `names` has a name for each new log."""
    rejected = list(map(_rejected, logs))
    for log in logs:
        log.attrs = {}  # or pandas copies them at every step
    logs = [logs[0][logs[0]["model"] == base_model(logs, base)], *logs[1:]]
    if not names and _are_one(logs[1:]):
        say(f"The {len(logs) - 1} new logs share no problem, so they are taken as one.")
        shards = (log.assign(trace_id=f"{n}/" + log["trace_id"]) for n, log in enumerate(logs) if n)
        logs, rejected = [logs[0], pd.concat(shards)], [rejected[0], pd.concat(rejected[1:])]
    parts, left_out = [], []
    for name, (number, model) in _names(logs, _tags(sources[: len(logs)]), names).items():
        log, rows = logs[number], rejected[number]
        parts.append(log[log["model"] == model].assign(model=name))
        left_out.append(rows[rows["model"].fillna("").isin([model, ""])].assign(model=name))
    table = pd.concat(parts, ignore_index=True)

    # What is known of a problem holds in every log, or its modes would differ between them.
    problem = table["problem_id"]
    for name, blank in {"reference": "", "skill": "", "group": problem}.items():
        known = table[name].where(table[name] != blank).groupby(problem).transform("first")
        table[name] = known.fillna(table[name])
    return table, pd.concat(left_out, ignore_index=True)


def base_model(logs: Sequence[pd.DataFrame], chosen: str | None) -> str:
    """The one model of the first log that the others are compared with."""
    models = list(logs[0]["model"].unique())
    again = [model for model in models if any((log["model"] == model).any() for log in logs[1:])]
    if chosen is None and 1 in (len(models), len(again)):
        chosen = (again or models)[0]
    if chosen is None or chosen not in models:
        raise BrittlemapError(f"BASE holds {', '.join(models)}. Choose one with --base-model.")
    return chosen


def _rejected(log: pd.DataFrame) -> pd.DataFrame:
    rows = log.attrs.get("rejected")
    return pd.DataFrame(rows).reindex(columns=["model", "kind", "problem_id"]).astype(object)


def _are_one(logs: Sequence[pd.DataFrame]) -> bool:
    """Logs of one named model that share no problem are parts of one log, such as its tasks."""
    models = {model for log in logs for model in log["model"].unique()}
    problems = pd.concat([log["problem_id"].drop_duplicates() for log in logs])
    return len(logs) > 1 and len(models) == 1 and UNNAMED not in models and problems.is_unique


def _names(
    logs: Sequence[pd.DataFrame], tags: Sequence[str], given: Sequence[str] | None
) -> dict[str, tuple[int, str]]:
    """A distinct name for each log's each model, with the log's number and the model's own name."""
    names: dict[str, tuple[int, str]] = {}
    counts = Counter(model for log in logs for model in log["model"].unique())
    for number, log in enumerate(logs):
        for model in log["model"].unique():
            name = tags[number] if model == UNNAMED else str(model)
            if given and number:
                name = given[number - 1]
                name = f"{name} {model}" if log["model"].nunique() > 1 else name
            elif model != UNNAMED and counts[model] > 1 and not given:
                name = f"{model} ({tags[number]})"
            while name in names:
                name += " (new)"
            names[name] = number, model
    return names


def _tags(sources: Sequence[Any]) -> list[str]:
    """A short name for each log: the last part of its path that tells it from the others."""
    plain = (
        ["base", *(f"new {n}" for n in range(1, len(sources)))]
        if len(sources) > 2
        else ["base", "new"]
    )
    parts = []
    for source, name in zip(sources, plain, strict=True):
        if isinstance(source, Run):
            parts.append(list(source.folder.parts[::-1]))
        elif isinstance(source, str | os.PathLike):
            path = Path(source).resolve()
            parts.append([path.stem, *path.parent.parts[::-1]])
        else:
            parts.append([name])
    for depth in range(max(map(len, parts))):
        stuck = Counter(own[0] for own in parts)
        tags = [own[min(depth, len(own) - 1)] if stuck[own[0]] > 1 else own[0] for own in parts]
        if len(set(tags)) == len(tags):
            return tags
    return plain
