"""A check as plain records. summary.json holds them, and its cards and page put them into words."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from brittlemap.account.catalogue import UNEXPLAINED
from brittlemap.core.columns import KEY
from brittlemap.core.findings import Finding, Topic
from brittlemap.report.summary import VERSION, records
from brittlemap.report.words import card
from brittlemap.stats.check.change import IMPROVED, NONE_SHOWN, WORSENED
from brittlemap.stats.check.tables import TASK, Tables

INCOMPLETE = "incomplete"
CARDS = "moves mistake_changes task_changes sample_changes broken still_failing"
BROKEN = """model problem_id skill question gold before after answer_before answer cause mistake_id
label evidence before_trace after_trace"""


def broken(tables: Tables, failures: pd.DataFrame, traces: pd.DataFrame) -> pd.DataFrame:
    """A row for each broken problem, with how it now fails: the largest falls first, and then
    those with a proved mistake."""
    table = tables.pairs[tables.pairs["outcome"] == "broken"].astype({"after_trace": str})
    failures = failures.drop(columns="problem_id")
    table = table.merge(failures, left_on=["model", "after_trace"], right_on=KEY)
    answers = traces[traces["model"] == traces["model"].iloc[0]].set_index("trace_id")["answer"]
    table = table.assign(
        answer_before=table["before_trace"].map(answers),
        change=table["after"] - table["before"],
        unproved=table["source"] != "check",
        unexplained=table["mistake_id"] == UNEXPLAINED,
    )
    return table.sort_values(["change", "unproved", "unexplained", "problem_id"])[BROKEN.split()]


def summary(
    tables: Tables,
    traces: pd.DataFrame,
    rejected: pd.DataFrame,
    now_failing: pd.DataFrame,
    account: pd.DataFrame,
    notes: Sequence[str],
) -> dict[str, Any]:
    """docs/weekly.md lists the keys. `now_failing` is the table of `broken` problems."""
    base, shifts = traces["model"].iloc[0], tables.shifts
    lists = {
        "left_out": tables.left_out,
        "moves": tables.moves,
        "causes": shifts[shifts["what"] == "cause"].drop(columns=["mode_id", "mistake_id"]),
        "mistakes": shifts[shifts["what"].isin(["mistake", "habit"])].drop(columns="mode_id"),
        "style": shifts[shifts["what"].isin(["length", "use"])].drop(columns="mistake_id"),
        "tasks": tables.tasks,
        "modes": tables.findings[tables.findings["kind"] != TASK],
        "samples": tables.samples,
        "broken_by": _counted(now_failing, ["model", "mistake_id", "label"], "problems"),
        "account": account[["model", "mistake_id", "label", "source", "traces", "points"]],
    }
    sizes = traces.groupby("model").agg(
        traces=("correct", "size"), problems=("problem_id", "nunique"), accuracy=("correct", "mean")
    )
    rows, models = _counted(rejected, ["model", "kind"], "rows"), []
    for row in records(tables.changes.join(sizes, on="model")):
        its = {name: table[table["model"] == row["model"]] for name, table in lists.items()}
        row |= {"verdict": _verdict([row])}
        row |= {name: records(table.drop(columns="model")) for name, table in its.items()}
        models.append(row | {"rejected": records(rows[rows["model"].isin([base, row["model"]])])})
    return {
        "kind": "check",
        "version": VERSION,
        "base": base,
        "verdict": _verdict(models),
        **{key: any(model[key] for model in models) for key in ("regressed", "incomplete")},
        "notes": list(notes),
        "models": models,
    }


def cards(facts: dict[str, Any], model: dict[str, Any]) -> list[Finding]:
    """The verdict on one new model, and then each explanation that has something to say."""
    said = {"m": model, "base": facts["base"], "logs": len(facts["models"])}
    numbers = {"model": model["model"], "rate": model["after"], "baseline": model["before"]}
    found = [card(Topic.OVERVIEW, "change", said, **numbers)]
    found += [card(Topic.OVERVIEW, kind, said, model=model["model"]) for kind in CARDS.split()]
    return [one for one in found if one.headline]


def _verdict(models: Sequence[dict[str, Any]]) -> str:
    if any(model["regressed"] for model in models):
        return WORSENED
    if any(model["incomplete"] for model in models):
        return INCOMPLETE
    return IMPROVED if models[-1]["change"] == IMPROVED else NONE_SHOWN


def _counted(table: pd.DataFrame, keys: list[str], name: str) -> pd.DataFrame:
    counts = table.groupby(keys).size().reset_index(name=name)
    return counts.sort_values(name, ascending=False, kind="stable")
