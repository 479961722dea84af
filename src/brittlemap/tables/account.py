"""The account of the lost points as a table."""

import pandas as pd

from brittlemap.account.catalogue import UNEXPLAINED
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs


def account(data: pd.DataFrame) -> Table:
    """From `bm.lost_points`. A suite, or many models, have a row for each task or model."""
    several = data["model"].nunique() > 1
    keys = ["model"] * several + ["skill"] * ("skill" in data)
    is_brief = "skill" in data or data["model"].nunique() > 2
    rows = largest_losses(data, *keys) if is_brief else data
    shown = rows[keys].rename(columns={"model": "Model", "skill": "Task"})
    if is_brief:
        shown["Points lost"] = rows["points"].map("{:.1f}".format)
        shown["Largest explained loss"] = rows["label"]
        shown["Its points"] = rows["its_points"].map("{:.1f}".format)
        shown["Not explained"] = rows["unexplained"].map("{:.1f}".format)
    else:
        shown["Points"] = rows["points"].map("{:.1f}".format)
        shown["Traces"] = rows["traces"].map("{:,}".format)
        shown[["What goes wrong", "How it is known", "Remedy"]] = rows[["label", "basis", "remedy"]]
    notes = paragraphs("tables/account", "account", data=data)
    name, title = "account", "Where the lost points go"
    if "skill" in data:
        name, title = f"{name}_by_skill", f"{title}, by task"
    return Table(name, title, data, shown, notes)


def largest_losses(account: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """For each task or model, the worst first: its lost points, the row that explains most of
    them, and the points that none explains."""
    by = list(keys)
    is_rest = account["mistake_id"] == UNEXPLAINED
    totals = account.assign(unexplained=account["points"] * is_rest)
    totals = totals.groupby(by, as_index=False)[["points", "unexplained"]].sum()
    first = account[~is_rest].drop_duplicates(by).rename(columns={"points": "its_points"})
    table = totals.merge(first[[*by, "label", "its_points"]], how="left", on=by)
    table = table.fillna({"label": "", "its_points": 0.0})
    return table.sort_values("points", ascending=False, kind="stable", ignore_index=True)
