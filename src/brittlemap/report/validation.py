"""The tables and figures of the validation."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from brittlemap.core.phrasing import intervals, number, percent
from brittlemap.report.style import BRITTLE, GREY, INK, ROBUST, as_percent, canvas, empty, saved_as
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs
from brittlemap.stats.intervals import rate_interval
from brittlemap.stats.validation import claims, plants
from brittlemap.stats.validation.checks import PLANT_DRAWS

METHODS = {
    "modes": "Modes",
    "operations": "Operations branch alone",
    "keywords": "Single keywords",
    "clusters": "Paper's clusters",
}
MARKS = {
    "modes": {"marker": "o", "color": ROBUST, "ms": 8},
    "keywords": {"marker": "s", "color": GREY, "ms": 4.5},
    "clusters": {"marker": "x", "color": BRITTLE, "ms": 6},
}


def summary(
    alarms: dict[str, pd.DataFrame], planted: pd.DataFrame, lifts: pd.DataFrame, model: str
) -> Table:
    """`alarms` has the result of `false_alarms` for each kind of draw, the shuffles first."""
    data, shown = [], []
    for name, table in alarms.items():
        check = f"Any verdict, {name} ({len(table):,} draws)"
        hits, theirs = (table[["verdicts"]] > 0).to_numpy(float), (table["stars"] > 0).mean()
        ours, low, high = rate_interval(hits, np.ones_like(hits)).iloc[0]
        stars = f"{percent(theirs, 0)}, with {table['stars'].mean():.1f} stars a draw"
        data.append((check, theirs, ours))
        shown.append((check, stars, f"{percent(ours)} ({100 * low:.1f}–{100 * high:.1f})"))
    for check, table in (
        (f"F1 on {len(planted)} planted weak operations", planted),
        (f"Held-out lift of the top brittle set of steps ({len(lifts)} splits)", lifts),
    ):
        if len(table):
            theirs, ours = table[["clusters", "modes"]].astype(float).mean()
            data.append((check, theirs, ours))
            shown.append((check, number(theirs), number(ours)))
    two_sided, absent = next(iter(alarms.values()))["two_sided_stars"], lifts["clusters"].isna()
    facts = {"model": model, "two_sided": two_sided.mean(), "absent": absent.sum()}
    return Table(
        "validation",
        "Both methods, measured",
        pd.DataFrame(data, columns=["check", "paper", "modes"]),
        pd.DataFrame(shown, columns=["Check", "Paper's method", "Modes"]),
        paragraphs("validation", "summary", **facts),
    )


def planted_table(planted: pd.DataFrame) -> Table:
    means = planted.drop(columns="plant").groupby("family", sort=False, as_index=False).mean()
    data = pd.concat([planted, means.assign(plant="mean of the family")], ignore_index=True)
    coverage = [percent(share, 0) for share in data["coverage"]]
    shown = pd.DataFrame({"Plant": data["plant"], "Family": data["family"], "Traces": coverage})
    shown = shown.join(data[list(METHODS)].map(number).rename(columns=METHODS))
    notes = paragraphs("validation", "planted", plants=plants, draws=PLANT_DRAWS, used=len(planted))
    return Table("planted", "Recovery of planted weak operations", data, shown, notes)


def claims_table(judged: pd.DataFrame) -> Table:
    rows = zip(judged.itertuples(), intervals(judged, "correct_rate", "low", "high"), strict=True)
    evidence = [paragraphs("validation", "evidence", row=row, interval=x)[0] for row, x in rows]
    data = judged[["claim", "verdict"]].assign(evidence=evidence)
    title = "The paper's claims, on these traces"
    notes = paragraphs("validation", "claims", claims=claims)
    return Table("claims", title, data, data.rename(columns=str.capitalize), notes)


@saved_as("shuffles")
def plot_shuffles(shuffles: pd.DataFrame, real_stars: int) -> Figure:
    title = f"What each method finds when there is nothing to find ({len(shuffles):,} shuffles)"
    figure = canvas(title, 3.3)
    theirs, ours = figure.subplots(1, 2, width_ratios=(1.7, 1))
    stars = shuffles["stars"].value_counts(normalize=True)
    theirs.bar(stars.index, stars, 1, color=BRITTLE, lw=0)
    theirs.axvline(real_stars, color=INK, ls="--", lw=1, label=f"real outcomes: {real_stars}")
    theirs.set(title="Paper's method", xlabel="Starred clusters", ylabel="Share of shuffles")
    theirs.set_xlim(left=-1)
    theirs.xaxis.set_major_locator(MaxNLocator(integer=True))
    theirs.margins(y=0.18)
    theirs.legend(loc="upper left")
    alarmed = (shuffles["verdicts"] > 0).mean()
    bars = ours.bar(["no verdict", "any verdict"], [1 - alarmed, alarmed], 0.6, color=ROBUST)
    ours.bar_label(bars, [percent(1 - alarmed), percent(alarmed)], padding=2)
    ours.set(title="Modes", ylim=(0, 1.1))
    as_percent(theirs, "y")
    as_percent(ours, "y")
    return figure


@saved_as("planted")
def plot_planted(planted: pd.DataFrame) -> Figure:
    title = "Recovery of planted weak operations"
    if planted.empty:
        return empty(title, "No plant covers between 3 and 30% of these traces.")
    families = planted.groupby("family", sort=False)
    figure = canvas(title, 2.0 + 0.22 * len(planted))
    heights = families.size() + 1
    panels = figure.subplots(len(families), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, (family, rows) in zip(panels, families, strict=True):
        for method, mark in MARKS.items():
            axes.plot(rows[method], rows["plant"], ls="", mew=1.2, label=METHODS[method], **mark)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_title(str(family).capitalize(), loc="left", size=9, style="italic")
        axes.grid(axis="y", color="#EEEEEE")
    panels[-1].set(xlim=(-0.03, 1.03), xlabel="F1 of the top brittle set against the planted one")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure
