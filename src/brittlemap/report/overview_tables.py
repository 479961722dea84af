"""The tables that come before any grouping: accuracy, causes, tasks and disputed grades."""

import pandas as pd

from brittlemap.core.findings import CAUSES
from brittlemap.core.phrasing import intervals, percent, plural
from brittlemap.report.table import Table, clipped

STATUSES = ["correct", "wrong", "no_answer", "truncated", "refused"]


def accuracy_table(traces: pd.DataFrame, published: dict[str, float] | None = None) -> Table:
    data = pd.crosstab(traces["model"], traces["status"]).reindex(columns=STATUSES, fill_value=0)
    data.insert(0, "traces", data.sum(axis=1))
    data["accuracy"] = data["correct"] / data["traces"]
    data["published_accuracy"] = pd.Series(published or {}, dtype=float)
    data = data.reset_index().sort_values(["accuracy", "model"], ascending=[False, True])
    shown = data[["model", "traces", *STATUSES]].rename(
        columns=lambda c: c.replace("_", " ").capitalize()
    )
    shown = shown.map(lambda cell: cell if isinstance(cell, str) else f"{cell:,}")
    shown["Accuracy"] = [percent(share, 2) for share in data["accuracy"]]
    notes = ["No answer, truncated and refused count against accuracy."]
    if published:
        shown["Published"] = [percent(share, 2) for share in data["published_accuracy"]]
        notes.append("Published: ZeroEval's grading of the same replies.")
    return Table("accuracy", "Accuracy", data, shown, notes)


def causes_table(data: pd.DataFrame) -> Table:
    """From `bm.causes`."""
    if data["model"].nunique() > 1:
        grid = data.pivot(index="model", columns="cause", values="points").fillna(0)
        grid = grid[[cause for cause in CAUSES if cause in grid]].rename(columns=CAUSES)
        shown = grid.map("{:.1f}".format).rename_axis("Model").reset_index()
    else:
        shown = pd.DataFrame(
            {
                "Cause": data["cause"].map(CAUSES),
                "Traces": data["traces"].map("{:,}".format),
                "Points": data["points"].map("{:.1f}".format),
                "Most often": [f"{r.detail} ({r.detail_traces:,})" for r in data.itertuples()],
            }
        )
    note = "Every failed trace has one cause. A point is 1% of a model's traces."
    title = "Points of accuracy lost, by cause"
    return Table("causes", title, data, shown, [note if len(data) else "No trace failed."])


def skill_table(data: pd.DataFrame) -> Table:
    """From `bm.by_skill`."""
    data = data.sort_values(["model", "correct_rate"], kind="stable")
    shown = pd.DataFrame(
        {
            **({"Model": data["model"]} if data["model"].nunique() > 1 else {}),
            "Task": data["skill"],
            "Problems": data["problems"],
            "Correct": intervals(data, "correct_rate", "low", "high"),
        }
    )
    note = "Brackets hold 95% intervals. Failures of every cause count."
    notes = [note if len(data) else "The traces name no task: they have no skill column."]
    return Table("by_skill", "Accuracy by task", data, shown, notes)


def disputes_table(traces: pd.DataFrame) -> Table:
    """The traces that the log and brittlemap grade differently."""
    grades = traces.reindex(columns=["log_correct", "our_correct"]).astype("boolean")
    differ = (grades["log_correct"] != grades["our_correct"]).fillna(False)
    if "format_fault" in traces:  # a right answer in the wrong form is no dispute
        differ &= ~((traces["format_fault"] != "") & grades["our_correct"].fillna(False))
    data = pd.concat([traces[["model", "trace_id", "answer", "gold"]], grades], axis=1)
    data = data.assign(counted_correct=traces["correct"])[differ]
    shown = pd.DataFrame(
        {
            "Trace": data["trace_id"],
            "Answer": [clipped(answer, 40) for answer in data["answer"]],
            "Gold": [clipped(gold, 40) for gold in data["gold"]],
            **{
                name: data[column].map({True: "right", False: "wrong"})
                for name, column in [
                    ("The log", "log_correct"),
                    ("brittlemap", "our_correct"),
                    ("Counted as", "counted_correct"),
                ]
            },
        }
    )
    both = int(grades.notna().all(axis=1).sum())
    note = f"Of {plural(both, 'trace')} that both could grade, {len(data):,} are disputed."
    return Table("disputes", "Disputed grades", data, shown, [note])
