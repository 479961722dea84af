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
) -> pd.DataFrame:
    """The base's traces, then each new model's. `names` has a name for each new log."""
    first, *others = logs
    first = first[first["model"] == base_model(logs, base)]
    others = others if names else _as_one(others)
    return _together([first, *others], sources[: 1 + len(others)], names)


def base_model(logs: Sequence[pd.DataFrame], chosen: str | None) -> str:
    """The one model of the first log that the others are compared with."""
    models = list(logs[0]["model"].unique())
    again = [model for model in models if any((log["model"] == model).any() for log in logs[1:])]
    if chosen is None and 1 in (len(models), len(again)):
        chosen = (again or models)[0]
    if chosen is None or chosen not in models:
        raise BrittlemapError(f"BASE holds {', '.join(models)}. Choose one with --base-model.")
    return chosen


def ungraded(logs: Sequence[pd.DataFrame], sources: Sequence[Any]) -> list[str]:
    """A note for each log with replies that could not be graded, which no comparison sees."""
    notes = []
    for log, source, tag in zip(logs, sources, _tags(sources), strict=True):
        rows = source["rejected"] if isinstance(source, Run) else log.attrs.get("rejected")
        if count := pd.DataFrame(rows, columns=["kind"])["kind"].eq("unknown").sum():
            notes.append(
                f"In {tag}, {count:,} of the replies could not be graded, and are left out."
            )
    return notes


def _as_one(logs: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Logs of one named model that share no problem are parts of one log, such as its tasks."""
    models = {model for log in logs for model in log["model"].unique()}
    problems = pd.concat([log["problem_id"].drop_duplicates() for log in logs])
    if len(logs) == 1 or len(models) > 1 or UNNAMED in models or problems.duplicated().any():
        return logs
    say(f"The {len(logs)} logs of {models.pop()} share no problem, so they are taken as one.")
    parts = (log.assign(trace_id=f"{n}/" + log["trace_id"]) for n, log in enumerate(logs, 1))
    return [pd.concat(parts, ignore_index=True)]


def _together(
    logs: Sequence[pd.DataFrame], sources: Sequence[Any], given: Sequence[str] | None
) -> pd.DataFrame:
    tags = _tags(sources)
    parts: list[pd.DataFrame] = []
    counts = Counter(model for log in logs for model in log["model"].unique())
    for number, log in enumerate(logs):
        for model, traces in log.groupby("model", sort=False):
            name = tags[number] if model == UNNAMED else str(model)
            if given and number:
                name = given[number - 1]
                name = f"{name} {model}" if log["model"].nunique() > 1 else name
            elif model != UNNAMED and counts[model] > 1 and not given:
                name = f"{model} ({tags[number]})"
            while any(part["model"].iloc[0] == name for part in parts):
                name += " (new)"
            parts.append(traces.assign(model=name))
            parts[-1].attrs = {}
    table = pd.concat(parts, ignore_index=True)

    # What is known of a problem holds in every log, or its modes would differ between them.
    problem = table["problem_id"]
    for name, blank in {"reference": "", "skill": "", "group": problem}.items():
        known = table[name].where(table[name] != blank).groupby(problem).transform("first")
        table[name] = known.fillna(table[name])
    return table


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
