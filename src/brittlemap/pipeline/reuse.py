"""The mistakes and modes of a check's traces. What the base's run has found is not sought again."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.account.catalogue import CATALOGUE
from brittlemap.account.habits import habits
from brittlemap.account.mistakes import mistakes
from brittlemap.core.columns import KEY
from brittlemap.core.endpoint import Served
from brittlemap.core.matrices import incidence
from brittlemap.core.runs import Run
from brittlemap.modes.map import OF_PROBLEMS, ModeMap, Placement
from brittlemap.modes.sentences import trace_rows
from brittlemap.traces.alike import is_earlier

OF_THE_LOG = ["favourite", "confusion", "samples_agree", "models_agree"]  # no one trace shows these
MOST_READ = 2000  # traces of each log: those of random problems, whose habits stand for all
FEWEST_READ = 300  # problems, however many samples each has


def describes(run: Run, before: pd.DataFrame) -> bool:
    """Are the run's mistakes and modes those of these very traces?"""
    same = ["trace_id", "reference", "cause"]
    is_whole = all(name in run for name in ("mistakes", "members")) and not is_earlier(run)
    return is_whole and run["traces"][same].to_numpy().tolist() == before[same].to_numpy().tolist()


def placed(
    modes: ModeMap, before: pd.DataFrame, after: pd.DataFrame, run: Run | None
) -> list[Placement]:
    if run is None:
        return [modes.place(side, quiet=True) for side in (before, after)]
    name, width = before["model"].iloc[0], len(modes.table)
    sentences, holds, members = run["sentences"], run["sentence_modes"], run["members"]
    rows = trace_rows(members.assign(model=name), before)
    old = Placement(
        sentences.assign(model=name),
        incidence(holds["sentence"], holds["mode_id"], (len(sentences), width)).tocsc(),
        sentences["mode_id"].to_numpy(),
        incidence(rows, members["mode_id"], (len(before), width)),
        np.zeros(len(sentences), bool),
    )
    same = after["problem_id"].map(dict(zip(before["problem_id"], before.index, strict=True)))
    if same.isna().any():
        return [old, modes.place(after, quiet=True)]
    of_steps = {kind: reader for kind, reader in modes.readers.items() if kind not in OF_PROBLEMS}
    new = replace(modes, readers=of_steps).place(after, quiet=True)
    asked = old.members[same.to_numpy()] * (modes.table["kind"] == "problem").to_numpy()
    return [old, replace(new, members=new.members + asked)]


def found(
    traces: pd.DataFrame, analyst: Served | None, kinds: list[Any], run: Run | None
) -> pd.DataFrame:
    """Each model's mistakes, as a run of it alone would find them, but in the base's kinds."""
    parts: list[pd.DataFrame] = []
    for model, own in traces.groupby("model", sort=False):
        if run and not (parts or analyst or kinds):
            parts.append(run["mistakes"].assign(model=model))
            continue
        parts.append(mistakes(own, analyst, kinds if analyst else None))
        kinds, parts[-1].attrs = parts[-1].attrs["kinds"], {}
        analyst = analyst if kinds else None
    return pd.concat(parts, ignore_index=True)


def marks(traces: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """A row for each mistake of a failure and each habit of any trace, with its `weight`."""
    models = traces.groupby("problem_id")["model"].nunique()
    chosen = models[models > 1].sample(frac=1, random_state=0).index
    samples = (
        traces["problem_id"].isin(chosen).sum() / traces["model"].nunique() / max(len(chosen), 1)
    )
    count = max(round(MOST_READ / max(samples, 1)), FEWEST_READ)
    read = traces[traces["problem_id"].isin(chosen[:count])]
    shown = habits(read).stack().loc[lambda has: has].index.to_frame(name=["row", "mistake_id"])
    shown = shown.join(read[KEY], on="row").join(CATALOGUE[["label", "source"]], on="mistake_id")
    shown["reported"] = shown["mistake_id"].isin(found["mistake_id"][found["reported"]])
    others = found[(found["source"] != "habit") & ~found["mistake_id"].isin(OF_THE_LOG)]
    weight = max(len(chosen) / count, 1)
    return pd.concat([others.assign(weight=1), shown.assign(weight=weight)], ignore_index=True)
