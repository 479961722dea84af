"""Whether modes come back on other problems, and rediscover skills that they never saw.

python benchmarks/stability.py [--row NAME] [--run FOLDER]
"""

from pathlib import Path

import numpy as np
import pandas as pd
from harness import GSM8K, RUNS, main

import brittlemap as bm

KEY = ["model", "trace_id"]
SUBSAMPLES, SHARE = 5, 0.8


def sets(traces: pd.DataFrame, members: pd.DataFrame, column: str = "mode_id") -> pd.DataFrame:
    """Traces by the values of a column of `members`, 1 where the trace has that value."""
    held = members.groupby([*KEY, column]).size().unstack(fill_value=0).clip(upper=1)
    return held.reindex(pd.MultiIndex.from_frame(traces[KEY]), fill_value=0).astype(float)


def best_overlap(wanted: pd.DataFrame, found: pd.DataFrame) -> pd.Series:
    """For each column of `wanted`, the Jaccard index of its best match."""
    shared = wanted.T @ found
    return (
        shared / (np.add.outer(*(x.sum().to_numpy() for x in (wanted, found))) - shared)
    ).T.max()


def subsamples(run: Path = GSM8K) -> dict[str, float]:
    """Each finding's mean overlap with its best match, in maps fitted to most of the problems.
    Hennig (2007) calls a cluster dissolved at 0.5 or less."""
    stored, rng, overlaps = bm.open_run(run), np.random.default_rng(0), []
    traces, found = stored["traces"], stored["modes"].query("reported").drop_duplicates("mode_id")
    problems = traces["problem_id"].unique()
    for _ in range(SUBSAMPLES):
        chosen = rng.choice(problems, int(SHARE * len(problems)), replace=False)
        kept = traces[traces["problem_id"].isin(chosen)]
        refitted = bm.find_modes(kept, **stored.study.modes.model_dump()).apply(kept)
        before = sets(kept, stored["members"].merge(found[["mode_id", "label"]]), "label")
        overlaps.append(best_overlap(before, sets(kept, refitted)))
    return pd.DataFrame(overlaps).mean().round(2).to_dict()


def skills(run: Path = RUNS / "demo") -> dict[str, float]:
    """The mean F1 between a skill's traces and each method's best-matching set."""
    stored = bm.open_run(run)
    traces, sentences = stored["traces"], stored["sentences"]
    tags = sets(traces, traces[traces["skill"] != ""], "skill")
    methods = {"modes": sets(traces, stored["members"])}
    if "cluster_id" in sentences:
        methods["clusters"] = sets(traces, sentences.query("cluster_id >= 0"), "cluster_id")
    overlaps = pd.DataFrame({name: best_overlap(tags, found) for name, found in methods.items()})
    return (2 * overlaps / (1 + overlaps)).mean().round(2).to_dict()


if __name__ == "__main__":
    main(subsamples, skills)
