"""Table 1: the first wrong steps, in the paper's categories."""

import pandas as pd

from brittlemap import published
from brittlemap.core.cases import CATEGORIES
from brittlemap.core.phrasing import percent
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs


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
        "tables/categories",
        "table1",
        diagnosed=len(diagnoses),
        left_out=(~traces["correct"]).sum() - len(diagnoses),
        accuracy_note=accuracy_note,
        set_up=published.SET_UP if comparable else "",
    )
    return Table("table1", "Table 1. The first wrong step, by category", data, shown, notes)
