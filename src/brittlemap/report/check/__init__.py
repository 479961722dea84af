"""A check on one page, which has no script and needs no other file."""

import base64
from typing import Any

import pandas as pd

from brittlemap.core.runs import Run
from brittlemap.report.check.summary import cards
from brittlemap.report.summary import records
from brittlemap.report.words import render
from brittlemap.stats.check.tables import Tables

MOST_LISTED = 200  # of one model's broken problems


def write(run: Run, tables: Tables, facts: dict[str, Any], broken: pd.DataFrame) -> None:
    """`facts` are the check's summary."""
    trend = ""
    if len(tables.changes) > 1:
        from brittlemap.report.check.trend import plot_trend  # Matplotlib is slow to import

        plot_trend(tables.changes, tables.findings, facts["base"]).save(run)
        trend = base64.b64encode(run.path("figures/trend.png").read_bytes()).decode()
    models = [
        (
            model,
            {card.kind: card for card in cards(facts, model)},
            records(broken[broken["model"] == model["model"]].head(MOST_LISTED)),
        )
        for model in facts["models"]
    ]
    said = {"base": facts["base"], "notes": facts["notes"], "title": run.title}
    run.write_text("check.html", render("check.html", models=models, trend=trend, **said))
