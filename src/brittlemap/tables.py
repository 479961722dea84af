"""`bm.tables`: each returns a table that shows itself, has `.data`, and can `.save(run)`.

Their notes are in report/templates/tables.jinja.
"""

import pandas as pd

from brittlemap import published
from brittlemap.core.cases import CATEGORIES
from brittlemap.core.findings import CAUSES
from brittlemap.core.phrasing import DASH, intervals, p_bound, p_value, percent
from brittlemap.modes.sentences import sentences
from brittlemap.report.table import Table, clipped
from brittlemap.report.words import paragraphs
from brittlemap.stats.findings import findings
from brittlemap.stats.fisher import fisher, highlighted

__all__ = [
    *("accuracy", "by_skill", "causes", "disputes"),
    *("table1", "table2", "table2_published", "table3"),
]

STATUSES = ["correct", "wrong", "no_answer", "truncated", "refused"]


def accuracy(
    traces: pd.DataFrame,
    published: dict[str, float] | None = None,
    rejected: pd.DataFrame | None = None,
) -> Table:
    """Each model's traces by status, and its replies that could not be graded.

    Those are among the `rejected` rows, which the result of `load_traces` brings with it. They are
    left out of `accuracy`; `lowest` counts them all as wrong, and `highest` as right.
    """
    rows = traces.attrs.get("rejected") if rejected is None else rejected
    left_out = pd.DataFrame(rows, columns=["model", "kind"])
    ungraded = left_out["model"][left_out["kind"] == "unknown"].value_counts().rename("ungraded")
    data = pd.crosstab(traces["model"], traces["status"]).reindex(columns=STATUSES, fill_value=0)
    data.insert(0, "traces", data.sum(axis=1))
    data = data.join(ungraded, how="outer").fillna(0).astype(int).rename_axis("model")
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
    if len(ungraded):
        shown["Not graded"] = data["ungraded"].map("{:,}".format)
        shown["Range"] = [f"{row.lowest:.1%} to {row.highest:.1%}" for row in data.itertuples()]
    if published:
        shown["Published"] = data["published_accuracy"].apply(percent, digits=2)
    notes = paragraphs("tables", "accuracy", ungraded=ungraded.sum(), published=published)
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
    notes = paragraphs("tables", "causes", data=data)
    return Table("causes", "Points of accuracy lost, by cause", data, shown, notes)


def by_skill(data: pd.DataFrame) -> Table:
    """From `bm.by_skill`."""
    shown = pd.DataFrame({"Task": data["skill"], "Problems": data["problems"]})
    shown["Correct"] = intervals(data, "correct_rate", "low", "high")
    if data["model"].nunique() > 1:
        shown.insert(0, "Model", data["model"])
    notes = paragraphs("tables", "by_skill", data=data)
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
    notes = paragraphs("tables", "disputes", data=data, both=grades.notna().all(axis=1).sum())
    return Table("disputes", "Disputed grades", data, pd.DataFrame(columns), notes)


def table1(diagnoses: pd.DataFrame, traces: pd.DataFrame, accuracy_note: str = "") -> Table:
    """The paper's counts stand beside ours only where the problems are of GSM8K's kind."""
    comparable = traces["reference"].str.contains("####").mean() > 0.5
    ours = diagnoses["category"].value_counts().reindex(CATEGORIES, fill_value=0)
    theirs = pd.Series(published.CATEGORIES if comparable else {}, ours.index, dtype="Int64")
    data = pd.DataFrame({"count": ours, "percent": (100 * ours / max(len(diagnoses), 1)).round(1)})
    data["published_count"] = theirs
    data["published_percent"] = (100 * theirs / published.FAILED).astype(float).round(1)
    data = data.reset_index(names="category")
    rows = [[c, n, f"{p}%", m, f"{q}%"] for c, n, p, m, q in data.itertuples(index=False)]
    rows.append(["Total", len(diagnoses), percent(ours.any()), published.FAILED, percent(1)])
    header = ["Category", "Count", "Share", "Published count", "Published share"]
    shown = pd.DataFrame(rows, columns=header)[header if comparable else header[:3]]
    notes = paragraphs(
        "tables",
        "table1",
        diagnosed=len(diagnoses),
        left_out=(~traces["correct"]).sum() - len(diagnoses),
        accuracy_note=accuracy_note,
        set_up=published.SET_UP if comparable else "",
    )
    return Table("table1", "Table 1. The first wrong step, by category", data, shown, notes)


def table2(clusters: pd.DataFrame, traces: pd.DataFrame, caveat: str = "") -> Table:
    """The most extreme of the `clusters`, which have their labels and `judge_clusters`' tests."""
    columns = ["cluster_id", "correctness", "sentences", "problems", "label", "p", "p_two_sided"]
    data = highlighted(clusters)[[*columns, "side", "starred"]]
    right = traces["correct"].sum()
    facts = {"clusters": clusters, "sides": list(data["side"]), "caveat": caveat}
    facts["sentences"] = len(sentences(traces))
    notes = paragraphs("tables", "table2", right=right, failed=len(traces) - right, **facts)
    title = "Table 2. Robust and brittle clusters, by the paper's method"
    return Table("table2", title, data, _cluster_rows(data), notes)


def table2_published() -> Table:
    """The paper's own rows, with the p-values that its counts give."""
    base = published.CORRECT / (published.CORRECT + published.FAILED)
    rows = [
        (cluster, right / size, size, label, "robust" if right / size > base else "brittle", True)
        + fisher(right, size - right, published.CORRECT, published.FAILED)
        for cluster, right, size, label in published.CLUSTERS
    ]
    columns = "cluster_id correctness sentences label side starred p p_two_sided"
    data = pd.DataFrame(rows, columns=columns.split())
    notes = paragraphs("tables", "table2_published", set_up=published.SET_UP, baseline=base)
    title = "The paper's Table 2, as published"
    return Table("table2_published", title, data, _cluster_rows(data), notes)


def _cluster_rows(data: pd.DataFrame) -> pd.DataFrame:
    rates = data["correctness"].map("{:.1%}".format)
    columns = {
        "Cluster": data["cluster_id"],
        "Side": data["side"],
        "Correct": rates.mask(data["starred"], rates.map("{}*".format)),
        "Sentences": data["sentences"],
        **({"Problems": data["problems"]} if "problems" in data else {}),
        "Label": data["label"],
        "p": data["p"].map(p_value),
        "Two-sided p": data["p_two_sided"].map(p_value),
    }
    return pd.DataFrame(columns)


def table3(modes: pd.DataFrame) -> Table:
    """The findings of `bm.judge`. A column with nothing to show is left out."""
    power, models = modes.attrs.get("power", {}), modes["model"].unique()
    data = findings(modes).drop(columns=["reported", "examples"])
    readings = data[["length", "task", "within"]].to_numpy()
    columns = {
        "Model": data["model"] if len(models) > 1 else [],
        "Mode": data["label"],
        "Verdict": data["verdict"],
        "Problems": data["n_problems"],
        "Correct": intervals(data, "correct_rate", "low", "high", digits=0),
        "Overall": data["baseline"].apply(percent, digits=0),
        "Expected": intervals(data, "expected_rate", "expected_low", "expected_high", digits=0),
        "Held out": data["held_out_rate"].apply(percent, digits=0),
        "p": list(map(p_bound, data["p_adjusted"], data["p_floor"])),
        "Reading": ["; ".join(filter(None, reading)) for reading in readings],
    }
    shown = {name: list(cells) for name, cells in columns.items() if set(cells) - {DASH, ""}}
    notes = paragraphs(
        "tables",
        "table3",
        modes=modes,
        shown=shown,
        power=power,
        left_out=sum(sum(its["left_out"].values()) for its in power.values()),
        quiet=[model for model in models if model not in set(data["model"])],
    )
    return Table("table3", "Table 3. Brittle and robust modes", data, pd.DataFrame(shown), notes)
