"""The account as flat numbers, for a training dashboard."""

from collections.abc import Iterator

import pandas as pd

from brittlemap.account.catalogue import CATALOGUE
from brittlemap.account.failures import failures
from brittlemap.account.mistakes import mistakes
from brittlemap.core.columns import Cause
from brittlemap.core.frames import checked
from brittlemap.grading.causes import with_causes


def metrics(traces: pd.DataFrame) -> dict[str, float]:
    """Accuracy, and the share of the traces lost to each cause and mistake, for a dashboard.

    `cause/…` and `mistake/…` each sum to the share that failed. `habit/…` counts every failure
    with that habit, reported or not. The keys are the same at each call, with any tasks' accuracy
    under `task/…`. Several models' keys start with the model's name.
    """
    traces = with_causes(checked(traces, "correct"))
    found = mistakes(traces)
    failed, several = failures(traces, found), traces["model"].nunique() > 1
    numbers: dict[str, float] = {}
    for model, own in traces.groupby("model"):
        its = _metrics(own, failed[failed["model"] == model], found[found["model"] == model])
        numbers |= {f"{model}/" * several + key: float(value) for key, value in its}
    return numbers


def _metrics(traces: pd.DataFrame, failed: pd.DataFrame, found: pd.DataFrame) -> Iterator[tuple]:
    yield from (("traces", len(traces)), ("accuracy", traces["correct"].mean()))
    groups = {
        "cause": (failed["cause"], [cause.value for cause in Cause]),
        "mistake": (failed["mistake_id"], CATALOGUE.index),
        "habit": (found["mistake_id"], CATALOGUE.index[CATALOGUE["source"] == "habit"]),
    }
    for group, (column, names) in groups.items():
        counts = column.value_counts()
        yield from ((f"{group}/{name}", counts.get(name, 0) / len(traces)) for name in names)
    tasks = traces[traces["skill"] != ""].groupby("skill")["correct"].mean()
    yield from ((f"task/{task}", rate) for task, rate in tasks.items())
