"""Table 1: the first wrong steps, in the paper's categories."""

import pandas as pd

from brittlemap import published as paper
from brittlemap.core.cases import CATEGORIES, CHECKED
from brittlemap.core.phrasing import percent
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs


def table1(
    diagnoses: pd.DataFrame, traces: pd.DataFrame, accuracy_note: str = "", published: bool = False
) -> Table:
    """Each category's count, and how much of it was checked.

    With `published`, the paper's counts stand beside ours if the problems are of GSM8K's kind.
    """
    comparable = published and traces["reference"].str.contains("####").mean() > 0.5
    ours = diagnoses["category"].value_counts().reindex(CATEGORIES, fill_value=0)
    theirs = pd.Series(paper.CATEGORIES if comparable else {}, ours.index, dtype="Int64")
    data = pd.DataFrame({"count": ours, "percent": (100 * ours / max(len(diagnoses), 1)).round(1)})
    data["published_count"] = theirs
    data["published_percent"] = (100 * theirs / paper.FAILED).astype(float).round(1)
    shown = {"Count": [*ours, len(diagnoses)]}
    shown["Share"] = [*data["percent"].map("{}%".format), percent(ours.any())]
    if "basis" in diagnoses:  # not in the run folders of earlier releases
        is_checked = diagnoses["basis"] == CHECKED
        parts = {"checked": is_checked, "estimated": ~is_checked & diagnoses["step"].notna()}
        for name, part in parts.items():
            data[name] = (
                diagnoses["category"][part].value_counts().reindex(CATEGORIES, fill_value=0)
            )
            shown[name.title()] = [*data[name], part.sum()]
    if comparable:
        shown["Published count"] = [*theirs, paper.FAILED]
        shown["Published share"] = [*data["published_percent"].map("{}%".format), percent(1)]
    notes = paragraphs(
        "tables/categories",
        "table1",
        diagnosed=len(diagnoses),
        is_parted="checked" in data,
        unplaced=diagnoses["step"].isna().sum(),
        left_out=(~traces["correct"]).sum() - len(diagnoses),
        accuracy_note=accuracy_note,
        set_up=paper.SET_UP if comparable else "",
    )
    rows = pd.DataFrame({"Category": [*CATEGORIES, "Total"], **shown})
    title = "Table 1. The first wrong step, by category"
    return Table("table1", title, data.reset_index(names="category"), rows, notes)
