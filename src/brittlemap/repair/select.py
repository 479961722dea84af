"""From a run's findings and a pool of solved problems to training examples."""

import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.frames import checked
from brittlemap.core.messages import say, warn
from brittlemap.core.phrasing import plural
from brittlemap.core.runs import Run, open_run
from brittlemap.modes.map import ModeMap, find_modes
from brittlemap.repair import selection
from brittlemap.repair.weakness import Weakness
from brittlemap.stats.findings import findings as reported
from brittlemap.stats.judge import judge
from brittlemap.traces.load import load_traces
from brittlemap.traces.problems import load_problems

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def select(
    run: Run | Source,
    pool: Source,
    size: int,
    *,
    findings: int | Sequence[int] = (),
    replay: float = 0.3,
    control: bool = False,
    exclude: Sequence[Source] = (),
    model: str | None = None,
    modes: ModeMap | None = None,
    seed: int = 0,
    **reading: Any,
) -> pd.DataFrame:
    """Choose `size` training examples for a run's brittle findings, or the modes in `findings`.

    `run` is a run folder, or traces, which are judged on the map `modes` or on a new one. `pool`
    is a table, file or Hugging Face dataset of problems with solutions, and `reading` its config,
    split (train by default), columns or encoding. The run's problems, `exclude`, and near-copies
    are never chosen. `columns` also apply to `exclude`, where it has them.

    A row an example: the problem, chat `messages`, `risk` (its predicted chance of failure), the
    `mode_id` and `label` of its finding, and its `role`: "targeted", "likely to fail" or "replay".
    `control` adds `size` random rows with the role "control". `attrs["set_aside"]` has the counts.
    """
    size, seed = _whole(size, "size", least=1), _whole(seed, "seed", least=0)
    if not (isinstance(replay, Real) and 0 <= replay <= 1):
        raise BrittlemapError(f"Replay is a share from 0 to 1, such as 0.3, not {replay!r}.")
    weakness, evaluated = weakness_of(run, findings, model, modes, seed)
    excluded = [exclude] if isinstance(exclude, str | os.PathLike | pd.DataFrame) else exclude
    columns = reading.get("columns")
    others = [load_problems(one, need_gold=False, optional_columns=columns) for one in excluded]
    if isinstance(pool, str) and not (Path(pool).expanduser().exists() or pool in sources.pins()):
        reading["split"] = reading.get("split") or "train"
    allowed, counts = selection.usable(
        load_problems(pool, need_gold=False, **reading), pd.concat([evaluated, *others])
    )
    if len(allowed) < size:
        raise BrittlemapError(
            f"Only {len(allowed):,} of the pool's problems can be used, and the size is {size:,}. "
            f"{_set_aside(counts)} Give a larger pool of solved problems that were not evaluated"
            + (", or a smaller size." if len(allowed) else ".")
        )
    say(_set_aside(counts))
    parts = [selection.choose(weakness, allowed, size, replay, seed)]
    parts += [selection.control(allowed, size, seed)] if control else []
    chosen = pd.concat(parts, ignore_index=True)
    chosen["messages"] = [selection.messages(row) for row in chosen.to_dict("records")]
    chosen.attrs["set_aside"] = counts
    if filler := int((chosen["role"] == selection.FILLER).sum()):
        if weakness.findings.empty:
            warn("The run has no brittle finding. --finding names any mode; more traces find more.")
        warn(
            f"{plural(filler, 'example')} went by predicted failure alone, outside any finding. "
            "No test backs that choice: "
            + ("compare it with the control." if control else "train on a random control too.")
        )
    if control and size > len(allowed) / 2:
        warn(
            f"The control takes {size:,} of {len(allowed):,} usable problems, so expect it to hold "
            "most of the chosen ones too. A larger pool would tell the two apart."
        )
    return chosen


def _set_aside(counts: dict[str, int]) -> str:
    return (
        f"Of {counts['pool']:,} in the pool, set aside: "
        f"{plural(counts['evaluation'], 'evaluation problem')}, {counts['near_copies']:,} near-"
        f"{'copy' if counts['near_copies'] == 1 else 'copies'} of one, "
        f"{counts['unsolved']:,} without a worked solution (`reference` or `solution`), "
        f"{counts['repeated']:,} repeated."
    )


def weakness_of(
    run: Run | Source,
    findings: int | Sequence[int] = (),
    model: str | None = None,
    modes: ModeMap | None = None,
    seed: int = 0,
) -> tuple[Weakness, pd.DataFrame]:
    """What to repair, and all of the run's traces."""
    if isinstance(run, pd.DataFrame):
        traces = run if {"steps", "correct"} <= set(run.columns) else load_traces(run)
        traces = checked(traces, "question", "correct")
        modes = modes or find_modes(traces, seed=seed)
        verdicts, members = judge(traces, modes, seed=seed), modes.apply(traces)
    else:
        if not isinstance(run, Run) and not Path(run).is_dir():
            raise BrittlemapError(
                f"{run} is not a run folder. Make one with `brittlemap run LOG --out DIR --quick`."
            )
        run = run if isinstance(run, Run) else open_run(Path(run))
        traces, verdicts, members = checked(run["traces"]), run["modes"], run["members"]
        modes = ModeMap.load(run.folder) if run.has("map/map.json") else None
    models = sorted(traces["model"].unique())
    if model is not None and model not in models:
        raise BrittlemapError(f"The run has no model '{model}'. It has: {', '.join(models)}.")
    if model is None and len(models) > 1:
        warn(f"Choosing for the run's {len(models)} models together. --model names one.")
    own = models if model is None else [model]
    wanted = _wanted(verdicts[verdicts["model"].isin(own)], findings)
    named = np.size(findings) > 0
    return Weakness(traces[traces["model"].isin(own)], wanted, members, modes, named), traces


def _wanted(verdicts: pd.DataFrame, findings: int | Sequence[int]) -> pd.DataFrame:
    brittle = reported(verdicts).query("verdict == 'brittle'").drop_duplicates("mode_id")
    if not (ids := pd.Series(findings, dtype=object).tolist()):
        return brittle
    if unknown := [name for name in ids if name not in set(verdicts["mode_id"])]:
        listed = "; ".join(f"{row.mode_id} ({row.label})" for row in brittle.head(10).itertuples())
        raise BrittlemapError(
            f"The run has no mode {unknown[0]!r}. Its brittle findings: {listed or 'none'}. "
            "table3.csv and modes.parquet give each mode's mode_id."
        )
    worst_first = verdicts.sort_values(["correct_rate", "mode_id"]).drop_duplicates("mode_id")
    named = worst_first[worst_first["mode_id"].isin(ids)]
    for row in named[named["verdict"] != "brittle"].itertuples():
        warn(f"Mode {row.mode_id} ({row.label}) is {row.verdict}, not brittle.")
    return named


def _whole(value: Any, name: str, least: int) -> int:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (number.is_integer() and number >= least):
        raise BrittlemapError(f"The {name} is a whole number, at least {least}, not {value!r}.")
    return int(value)
