"""The logs of a check, as one table in which each model has a name of its own."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.core.runs import Run
from brittlemap.grading.causes import with_causes
from brittlemap.stats.hypotheses import completed
from brittlemap.traces.identity import UNNAMED
from brittlemap.traces.load import load_traces

GRADED = {"problem_id", "steps", "correct"}  # a table with these has been through load_traces
TEXTS = ["response", "answer", "gold", "thinking", "cause_detail", "format_fault", "finish_reason"]


def read_logs(sources: Sequence[Any], reading: Mapping[str, Any]) -> list[pd.DataFrame]:
    """Each log's graded traces. A column that is named need only be in one of them."""
    logs, unused = [], dict(reading.get("columns") or {})
    for source in sources:
        if isinstance(source, Run):
            source = source["traces"]
        if isinstance(source, pd.DataFrame) and set(source) >= GRADED:
            lacks_causes = "cause" not in source and "response" in source
            logs.append(completed(with_causes(source) if lacks_causes else source))
            continue
        columns = dict(reading.get("columns") or {})
        while True:
            try:
                logs.append(load_traces(source, **{**reading, "columns": columns}))
                break
            except BrittlemapError as error:
                lacks = [o for o, t in columns.items() if f"{o}={t}: no input has" in str(error)]
                if not lacks:
                    raise
                del columns[lacks[0]]
        unused = {ours: theirs for ours, theirs in unused.items() if ours not in columns}
    for ours, theirs in unused.items():
        raise BrittlemapError(f"--column {ours}={theirs}: no log has a column '{theirs}'.")
    return logs


def base_traces(
    traces: pd.DataFrame, chosen: str | None, new: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """The traces of the one model that the others are compared with."""
    models = list(traces["model"].unique())
    again = [model for model in models if any((log["model"] == model).any() for log in new)]
    if chosen is None and 1 in (len(models), len(again)):
        chosen = (again or models)[0]
    if chosen not in models:
        raise BrittlemapError(f"BASE holds {', '.join(models)}. Choose one with --base-model.")
    return traces[traces["model"] == chosen]


def as_one(logs: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Logs of one named model that share no problem are parts of one log, such as its tasks."""
    models = {model for log in logs for model in log["model"].unique()}
    problems = pd.concat([log["problem_id"].drop_duplicates() for log in logs])
    if len(logs) == 1 or len(models) > 1 or UNNAMED in models or problems.duplicated().any():
        return logs
    say(f"The {len(logs)} logs of {models.pop()} share no problem, so they are taken as one.")
    parts = (log.assign(trace_id=f"{n}/" + log["trace_id"]) for n, log in enumerate(logs, 1))
    return [pd.concat(parts, ignore_index=True)]


def together(
    logs: Sequence[pd.DataFrame], sources: Sequence[Any], given: Sequence[str] | None
) -> pd.DataFrame:
    """The base's traces, then each new model's. `given` has a name for each new log."""
    tags = _tags(sources)
    parts: list[pd.DataFrame] = []
    counts = Counter(model for log in logs for model in log["model"].unique())
    for number, log in enumerate(logs):
        for model, traces in log.groupby("model", sort=False):
            name = tags[number] if model == UNNAMED else str(model)
            if given and number:
                name = given[number - 1] + f" {model}" * (log["model"].nunique() > 1)
            elif model != UNNAMED and counts[model] > 1 and not given:
                name = f"{model} ({tags[number]})"
            while any(part["model"].iloc[0] == name for part in parts):
                name += " (new)"
            parts.append(traces.assign(model=name))
            parts[-1].attrs = {}
    table = pd.concat(parts, ignore_index=True)
    table[TEXTS] = table.reindex(columns=TEXTS).fillna("").astype(str)
    table["thinking_steps"] = table.reindex(columns=["thinking_steps"]).fillna(0).astype(int)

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
