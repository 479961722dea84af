"""The cards that open a report: the account of the lost points, and the same by task or model."""

from collections.abc import Iterator

import pandas as pd

from brittlemap.account.catalogue import UNEXPLAINED
from brittlemap.account.points import summed
from brittlemap.core.findings import Finding, Topic
from brittlemap.report.words import card
from brittlemap.tables.account import largest_losses
from brittlemap.tables.grades import accuracy

APART = 2  # up to so many models have an account each; more have one together
DETAILED = 5  # rows that have examples and advice, beside the unexplained rest
LISTED = 10  # rows, tasks or models that the terminal has room for


def cards(
    traces: pd.DataFrame, found: pd.DataFrame, rejected: pd.DataFrame | None = None
) -> Iterator[Finding]:
    graded = accuracy(traces, rejected=rejected).data.query("traces > 0")
    parts = [graded] if len(graded) > APART else [row for _, row in graded.groupby("model")]
    for models in parts:
        own = traces[traces["model"].isin(models["model"])]
        rows = summed(own, found, [])
        is_rest = rows["mistake_id"] == UNEXPLAINED
        rows["detailed"] = is_rest | (rows.index < DETAILED) & (rows["points"] >= 0.5)
        rows["listed"] = is_rest | (rows.index < LISTED) | (len(rows) <= LISTED + 2)
        patterns = rows[rows["source"] == "answer"]
        facts = {"models": list(models.itertuples()), "named": list(rows[~is_rest].itertuples())}
        facts |= {"lost": rows["points"].sum(), "rest": rows["points"][is_rest].sum()}
        facts["patterns"] = patterns["points"].sum()
        facts["coincidence"] = (patterns["points"] / patterns["times_chance"]).sum()
        rows = rows.drop(columns="times_chance")
        model = models["model"].iloc[0] if len(models) == 1 else None
        yield card(Topic.OVERVIEW, "account", facts, model=model, rows=rows.to_dict("records"))
        for key in ("model", "skill"):
            if own[key].nunique() > 1 and len(rows):
                losses = largest_losses(summed(own, found, [key]), key)
                yield _breakdown(losses, key, model, len(parts) > 1)


def _breakdown(losses: pd.DataFrame, key: str, model: str | None, is_named: bool) -> Finding:
    rows = losses.rename(columns={key: "name"}).head(LISTED).to_dict("records")
    facts = {"key": key, "more": len(losses) - len(rows), "model": model if is_named else ""}
    return card(Topic.OVERVIEW, "breakdown", facts, model=model, rows=rows)
