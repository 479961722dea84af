"""How the traces were graded: accuracy, causes, tasks and disputes."""

import pandas as pd

from brittlemap.core.findings import CAUSES
from brittlemap.core.phrasing import clipped, intervals, percent
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs

STATUSES = ["correct", "wrong", "no_answer", "truncated", "refused"]
_APART = {"failed": "Failed requests", "unusable": "Unusable rows", "ungraded": "Not graded"}


def accuracy(
    traces: pd.DataFrame,
    published: dict[str, float] | None = None,
    rejected: pd.DataFrame | None = None,
) -> Table:
    """Each model's traces by status, and its rows that are left out of `accuracy`.

    Those are the `rejected` rows, which the result of `load_traces` brings with it: `failed`
    requests, `unusable` rows and `ungraded` replies. `lowest` counts the last as wrong, and
    `highest` as right.
    """
    rows = traces.attrs.get("rejected") if rejected is None else rejected
    left_out = pd.DataFrame(rows, columns=["model", "kind"])
    kinds = left_out["kind"].replace({"unknown": "ungraded", "cut": "unusable"})
    apart = pd.crosstab(left_out["model"], kinds).reindex(columns=list(_APART), fill_value=0)
    ungraded = apart["ungraded"].sum()
    data = pd.crosstab(traces["model"], traces["status"]).reindex(columns=STATUSES, fill_value=0)
    data.insert(0, "traces", data.sum(axis=1))
    data = (
        data.join(apart.drop("", errors="ignore"), how="outer")
        .fillna(0)
        .astype(int)
        .rename_axis("model")
    )
    replies = data["traces"] + data["ungraded"]
    data = data.assign(
        accuracy=data["correct"] / data["traces"],
        lowest=data["correct"] / replies,
        highest=(data["correct"] + data["ungraded"]) / replies,
        published_accuracy=pd.Series(published or {}, dtype=float),
    )
    data = data.reset_index().sort_values(["accuracy", "model"], ascending=[False, True])
    counts = {name.replace("_", " ").capitalize(): data[name] for name in ["traces", *STATUSES]}
    shown = pd.DataFrame(counts).map("{:,}".format)
    shown.insert(0, "Model", data["model"])
    shown["Accuracy"] = data["accuracy"].apply(percent, digits=2)
    for name in (name for name in _APART if data[name].any()):
        shown[_APART[name]] = data[name].map("{:,}".format)
    if ungraded:
        shown["Range"] = [f"{row.lowest:.1%} to {row.highest:.1%}" for row in data.itertuples()]
    if published:
        shown["Published"] = data["published_accuracy"].apply(percent, digits=2)
    notes = paragraphs(
        "tables/grades", "accuracy", ungraded=ungraded, data=data, published=published
    )
    return Table("accuracy", "Accuracy", data, shown, notes)


def causes(data: pd.DataFrame) -> Table:
    """From `bm.causes`."""
    if data["model"].nunique() > 1:
        grid = data.pivot(index="model", columns="cause", values="points").fillna(0)
        grid = grid[[cause for cause in CAUSES if cause in grid]].rename(columns=CAUSES)
        shown = grid.map("{:.1f}".format).rename_axis("Model").reset_index()
    else:
        columns = {
            "Cause": data["cause"].map(CAUSES),
            "Traces": data["traces"].map("{:,}".format),
            "Points": data["points"].map("{:.1f}".format),
            "Most often": [f"{row.detail} ({row.detail_traces:,})" for row in data.itertuples()],
        }
        shown = pd.DataFrame(columns)
    notes = paragraphs("tables/grades", "causes", data=data)
    return Table("causes", "Points of accuracy lost, by cause", data, shown, notes)


def by_skill(data: pd.DataFrame) -> Table:
    """From `bm.by_skill`."""
    shown = pd.DataFrame({"Task": data["skill"], "Problems": data["problems"]})
    shown["Correct"] = intervals(data, "correct_rate", "low", "high")
    if data["model"].nunique() > 1:
        shown.insert(0, "Model", data["model"])
    notes = paragraphs("tables/grades", "by_skill", data=data)
    return Table("by_skill", "Accuracy by task", data, shown, notes)


def disputes(traces: pd.DataFrame) -> Table:
    """The traces that the log and brittlemap grade differently."""
    grades = traces.reindex(columns=["log_correct", "our_correct"]).astype("boolean")
    differ = (grades["log_correct"] != grades["our_correct"]).fillna(False)
    if "format_fault" in traces:  # a right answer in the wrong form is no dispute
        differ &= ~((traces["format_fault"] != "") & grades["our_correct"].fillna(False))
    data = pd.concat([traces[["model", "trace_id", "answer", "gold"]], grades], axis=1)
    data = data.assign(counted_correct=traces["correct"])[differ]
    grade = {True: "right", False: "wrong"}
    columns = {
        "Trace": data["trace_id"],
        "Answer": [clipped(answer, 40) for answer in data["answer"]],
        "Gold": [clipped(gold, 40) for gold in data["gold"]],
        "The log": data["log_correct"].map(grade),
        "brittlemap": data["our_correct"].map(grade),
        "Counted as": data["counted_correct"].map(grade),
    }
    notes = paragraphs(
        "tables/grades", "disputes", data=data, both=grades.notna().all(axis=1).sum()
    )
    return Table("disputes", "Disputed grades", data, pd.DataFrame(columns), notes)
