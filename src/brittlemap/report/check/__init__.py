"""A check on one page, which has no script and needs no other file, and in its explorer."""

import base64
from collections.abc import Sequence

import pandas as pd

from brittlemap.core.findings import Finding
from brittlemap.core.runs import Run
from brittlemap.report import explorer
from brittlemap.report.cards import sections, store
from brittlemap.report.check.changes import cards
from brittlemap.report.words import render
from brittlemap.stats.check.change import NONE_SHOWN
from brittlemap.stats.check.tables import Tables

__all__ = ["cards", "write"]


def write(run: Run, tables: Tables, found: Sequence[Finding]) -> None:
    """Add the reports to a folder that has the check's tables."""
    store(run, found)
    trend = ""
    if len(tables.changes) > 1:
        from brittlemap.report.check.trend import plot_trend  # Matplotlib is slow to import

        plot_trend(tables.changes, tables.findings, run.notes("check")["base"]).save(run)
        trend = base64.b64encode(run.path("figures/trend.png").read_bytes()).decode()

    overall = tables.changes.assign(label="All shared problems", n_paired=lambda t: t["n_problems"])
    rows = pd.concat([overall, tables.findings[tables.findings["reported"]]])
    rows = rows[(rows["model"] == overall["model"].iloc[-1]) & (rows["n_paired"] > 0)]
    rows = rows[(rows["verdict"] != "robust") | (rows["change"] != NONE_SHOWN)]
    reach = max([0.01, *rows["low"].abs(), *rows["high"].abs()])  # of the longest bar
    facts = {"sections": sections(found), "rows": list(rows.itertuples()), "reach": reach}
    run.write_text("check.html", render("check.html", run=run, trend=trend, **facts))
    explorer.write(run)
