"""The checks of 05_validate: both methods on simulated outcomes, with their tables and figures."""

from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.matrices import incidence
from brittlemap.core.study import Study
from brittlemap.embedding.vectors import embed
from brittlemap.modes.sentences import trace_rows
from brittlemap.report.validation import (
    calibration_table,
    claims_table,
    planted_table,
    plot_planted,
    plot_shuffles,
    skills_table,
    stability_table,
    summary,
)
from brittlemap.stats.power import power_of
from brittlemap.stats.validation import checks
from brittlemap.stats.validation.calibration import errors, real_power, selection
from brittlemap.stats.validation.checks import (
    by_length,
    false_alarms,
    planted,
    replication,
    shuffled,
)
from brittlemap.stats.validation.claims import BRITTLE, PROCEDURAL, judge_claims
from brittlemap.stats.validation.methods import Subject
from brittlemap.stats.validation.plants import REPORTED as PLANTS
from brittlemap.stats.verdicts import plain_test

__all__ = [
    "CLAIMS",
    "PLANTS",
    "Subject",
    "by_length",
    "calibration_table",
    "claims_table",
    "errors",
    "false_alarms",
    "judge_claims",
    "planted",
    "planted_table",
    "plot_planted",
    "plot_shuffles",
    "power",
    "real_power",
    "replication",
    "selection",
    "shuffled",
    "skill_recovery",
    "skills_table",
    "stability",
    "stability_table",
    "summary",
]
CLAIMS = PROCEDURAL | BRITTLE


def power(subject: Subject, seed: int = 0) -> dict[str, Any]:
    """The power statement for these traces, with none held out."""
    critical = plain_test(subject.units, 1999, np.random.default_rng(seed)).critical
    return power_of(subject.units, critical, seed)


def skill_recovery(subject: Subject) -> pd.DataFrame:
    """For each skill tag, the F1 of each method's best-matching set."""
    sets = {name: rival.members for name, rival in subject.rivals.items()}
    sets["clusters"] = subject.paper.members(len(subject.traces))
    return checks.skill_recovery(subject.traces["skill"], sets, subject.tree["label"])


def stability(
    traces: pd.DataFrame,
    sentences: pd.DataFrame,
    members: pd.DataFrame,
    modes: pd.DataFrame,
    study: Study,
) -> pd.DataFrame:
    """How well each reported mode of steps comes back when they are fitted again."""
    chosen = modes["reported"] & (modes["kind"] != "problem")
    found = modes.loc[chosen, ["model", "mode_id", "label"]].reset_index(drop=True)
    shape = (len(traces), modes["mode_id"].max() + 1)
    matrix = incidence(trace_rows(members, traces), members["mode_id"], shape)
    embedder = study.embedder or study.local_embedder
    fit = lambda texts: embed(texts, embedder), study.modes.model_dump(), study.seed
    reported = matrix[:, found["mode_id"].to_numpy()]
    return found.join(checks.stability(traces, sentences, reported, *fit, agreed=False))
