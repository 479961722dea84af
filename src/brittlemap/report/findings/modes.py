"""A card for each of the first findings, in the order that `stats` gives them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from brittlemap.core.findings import Finding, Topic
from brittlemap.core.runs import Run
from brittlemap.report.table import clipped
from brittlemap.report.words import card
from brittlemap.stats.findings import findings
from brittlemap.stats.verdicts import RESTATES

SHOWN = 3  # cards of brittle problems, and of brittle steps; Table 3 has them all
FEW_MODELS = 3  # up to so many, a card gives each one's rate; past it, their mean


def cards(run: Run) -> Iterator[Finding]:
    modes, power = run["modes"], run.notes("analysis")["power"]
    listed = findings(modes)
    if len(restating := listed[listed["task"] == RESTATES]):
        model = restating["model"].iloc[0]
        tasks = run["by_skill"].query("model == @model")
        lowest = tasks.head(min(SHOWN, len(tasks) - 1)).itertuples()
        yield card(Topic.PROBLEM, "tasks", {"model": model, "lowest": lowest}, model=model)

    found = [*_shared(run, len(power))] or [*_each_alone(listed, modes, power)]
    yield from found
    if more := (~listed["mode_id"].isin([each.mode_id for each in found])).sum():
        yield card(Topic.NOTE, "more", {"more": more})

    quiet = [model for model in power if model not in set(listed["model"])]
    facts = {"power": power, "others_have_findings": len(quiet) < len(power)}
    facts["together"] = any(each.kind == "shared" for each in found)
    tested = [model for model in quiet if not power[model]["limit"]]
    if len(tested) >= FEW_MODELS:
        yield card(Topic.NOTE, "quiet", {"models": tested, **facts})
        quiet = [model for model in quiet if model not in tested]
    for model in quiet:
        yield card(Topic.NOTE, "quiet", {"models": [model], **facts}, model=model)


def _shared(run: Run, models: int) -> Iterator[Finding]:
    """Many models are reported by the weaknesses that they share, if there are any."""
    if models > FEW_MODELS and "weaknesses" in run:
        shared = run["weaknesses"].query("scope == 'shared'").assign(model=None, verdict="brittle")
        for row in _first(shared.join(run["tree"]["examples"], on="mode_id")).itertuples():
            yield mode_card("shared", row, {"models": models})


def _each_alone(listed: pd.DataFrame, modes: pd.DataFrame, power: dict) -> Iterator[Finding]:
    leading = listed.drop_duplicates("rank")
    brittle, robust = (leading[leading["verdict"] == side] for side in ("brittle", "robust"))
    for row in pd.concat([_first(brittle), robust[robust["task"] != RESTATES][:1]]).itertuples():
        same = modes[modes["mode_id"] == row.mode_id]
        others = same[(same["model"] != row.model) & (same["n_problems"] > 0)]
        facts = {
            "models": len(same),
            "alike": (same["verdict"] == row.verdict).sum(),
            "others": list(others.itertuples()) if len(same) <= FEW_MODELS else [],
            "left_out": sum(power[row.model]["left_out"].values()),
        }
        yield mode_card("mode", row, facts, failure_share=row.failure_share)


def _first(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that there is room for. A mode that restates a task, or that only names the reply's
    words, says little: one of each a topic will do."""
    topic = rows["kind"] == "problem"
    spare = pd.Series(False, rows.index)
    for says_little in (rows["task"] == RESTATES, rows["kind"] == "wording"):
        spare |= says_little & (says_little.groupby(topic).cumsum() > 1)
    return rows[~spare].groupby(topic).head(SHOWN)


def mode_card(kind: str, row: Any, facts: dict, topic: Topic | None = None, **more: Any) -> Finding:
    """A card that leads to a mode, with its numbers and two of its examples."""
    return card(
        topic or (Topic.PROBLEM if row.kind == "problem" else Topic.TRACE),
        kind,
        {"row": row, **facts},
        examples=[clipped(example, 200) for example in dict.fromkeys(row.examples)][:2],
        model=row.model,
        mode_id=row.mode_id,
        verdict=row.verdict,
        rate=row.correct_rate,
        baseline=row.baseline,
        **more,
    )
