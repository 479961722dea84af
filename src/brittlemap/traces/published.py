"""The accuracies that the makers of a recorded log published for it."""

import json

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.study import Study, locate


def published_accuracy(study: Study) -> dict[str, float]:
    """Each model's accuracy as ZeroEval's summary gives it, when the study names one."""
    if not (study.traces and study.traces.published):
        return {}
    try:
        rows = json.loads(locate(study.traces.published).read_bytes())
        return {row["Model"]: float(row["Acc"]) / 100 for row in rows if row["Mode"] == "greedy"}
    except (ValueError, KeyError, TypeError) as error:
        raise BrittlemapError(f"{study.traces.published} is not a ZeroEval summary.") from error
