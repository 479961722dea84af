"""`bm.plots`: each function returns a Matplotlib figure, which can also `.save(run)`."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from brittlemap.core.phrasing import clipped, plural
from brittlemap.report.style import (
    COLOURS,
    CORRECTNESS,
    GREY,
    INK,
    ROBUST,
    as_percent,
    canvas,
    empty,
    saved_as,
)

__all__ = ["account", "categories", "cluster_map", "cluster_sizes", "first_errors", "forest"]

MARKERS = {"brittle": "v", "robust": "^", "inconclusive": "o"}
SOURCES = {  # how a row of the account is known
    "check": ("checked", ROBUST),
    "answer": ("pattern", "#56B4E9"),
    "habit": ("habit", "#E69F00"),
    "analyst": ("model-labelled", "#CC79A7"),
    "cause": ("not reasoning", "#009E73"),
    "none": ("not explained", GREY),
}
MAX_ROWS = 24
MAX_POINTS = 60_000


@saved_as("account")
def account(table: pd.DataFrame) -> Figure:
    """From `bm.lost_points`. Several models are averaged."""
    import seaborn as sns  # slow to import, and a quick run does not draw this

    models = table["model"].nunique()
    title = "Where the lost points go" + f", on average over {models} models" * (models > 1)
    if table.empty:
        return empty(title, "No trace failed.")
    rows = table.groupby(["source", "label"], as_index=False)["points"].sum()
    rows = rows.assign(points=rows["points"] / models, last=rows["source"] == "none")
    rows = rows.sort_values(["last", "points"], ascending=[True, False], ignore_index=True)
    figure = canvas(title, 1.7 + 0.3 * len(rows))
    axes = figure.subplots()
    known = [SOURCES[source][0] for source in rows["source"]]
    look = {"palette": dict(SOURCES.values()), "saturation": 1, "width": 0.7, "errorbar": None}
    sns.barplot(x=rows["points"], y=rows.index, hue=known, orient="y", ax=axes, **look)
    for at, points in rows["points"].items():
        axes.annotate(
            f"{points:.1f}", (points, at), (3, 0), textcoords="offset points", va="center"
        )
    axes.set_yticks(rows.index, [clipped(label, 64) for label in rows["label"]])
    axes.set(
        ylim=(len(rows) - 0.4, -0.6),
        xlabel="Points of accuracy; each failure counts once",
        ylabel="",
    )
    axes.margins(x=0.12)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, columnspacing=1)
    return figure


@saved_as("categories")
def categories(table1: pd.DataFrame) -> Figure:
    """From the `.data` of Table 1."""
    title = "The first wrong step, by category"
    if not table1["count"].sum():
        return empty(title, "No trace fails by its reasoning, so there is nothing to categorise.")
    figure = canvas(title, 3.5)
    axes, y = figure.subplots(), np.arange(len(table1))
    series = [(-0.2, "", ROBUST, "This run"), (0.2, "published_", GREY, "Published")]
    if table1["published_count"].isna().all():
        series = [(0, "", ROBUST, "This run")]
    for offset, prefix, colour, who in series:
        counts, shares = table1[f"{prefix}count"], table1[f"{prefix}percent"] / 100
        bars = axes.barh(
            y + offset, shares, 0.38, color=colour, label=f"{who} ({counts.sum():,} failures)"
        )
        axes.bar_label(
            bars, [f"{s:.0%} ({n:,})" for s, n in zip(shares, counts, strict=True)], padding=3
        )
    if "checked" in table1:
        proved = table1["checked"] / table1["count"].sum()
        axes.barh(y + series[0][0], proved, 0.38, color=INK, label="This run, checked")
    axes.set_yticks(y, table1["category"])
    axes.invert_yaxis()
    axes.margins(x=0.14)
    axes.set_xlabel("Share of wrong traces")
    as_percent(axes, "x")
    axes.legend(loc="best")
    return figure


@saved_as("map")
def cluster_map(
    sentences: pd.DataFrame,
    clusters: pd.DataFrame,
    table2: pd.DataFrame,
    baseline: float,
    note: str = "",
) -> Figure:
    """The sentences at their UMAP places, with the clusters of Table 2's `.data` labelled."""
    title = "Sentences by meaning (UMAP), coloured by their cluster's correctness"
    if sentences.empty:
        return empty(title, "The traces hold no sentences.")
    figure = canvas(title, 6.0)
    axes = figure.subplots()
    drawn = sentences.iloc[:: len(sentences) // MAX_POINTS + 1]
    rate = drawn["cluster_id"].map(clusters.set_index("cluster_id")["correctness"])
    size = float(np.clip(30_000 / len(drawn), 1, 30))
    points: dict[str, Any] = {"linewidths": 0, "rasterized": True}
    noise = drawn[rate.isna()]
    axes.scatter(noise["x"], noise["y"], size * 0.6, "#DADADA", label="in no cluster", **points)
    order = rate.dropna().sort_values(ascending=False, kind="stable").index
    scale = TwoSlopeNorm(float(np.clip(baseline, 0.01, 0.99)), 0, 1)
    x, y = drawn["x"][order], drawn["y"][order]
    dots = axes.scatter(x, y, size, rate[order], cmap=CORRECTNESS, norm=scale, **points)
    bar = figure.colorbar(dots, shrink=0.5, aspect=28, label=f"Correct (baseline {baseline:.0%})")
    bar.ax.set_yscale("linear")
    as_percent(bar.ax, "y")
    centres = sentences.groupby("cluster_id")[["x", "y"]].median()
    _call_out(axes, table2.join(centres, on="cluster_id"))
    axes.set(xticks=[], yticks=[])
    if len(drawn) < len(sentences):
        note = f"{note} {len(drawn):,} of {len(sentences):,} sentences are drawn."
    axes.set_xlabel(note, size=7, wrap=True)
    axes.spines[:].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 1.04), markerscale=6 / size**0.5)
    return figure


def _call_out(axes: Axes, marked: pd.DataFrame) -> None:
    """Labels down both margins, in the order of their points, so that none covers another."""
    low, high = axes.get_xlim()
    axes.set_xlim(low - 0.22 * (high - low), high + 0.22 * (high - low))
    marked = marked.sort_values("x")
    for edge, half in enumerate((marked.iloc[: len(marked) // 2], marked.iloc[len(marked) // 2 :])):
        heights = np.linspace(0.06, 0.94, len(half))
        for height, row in zip(heights, half.sort_values("y").itertuples(), strict=True):
            label, colour = textwrap.fill(clipped(row.label, 64), 22), COLOURS[row.side]
            axes.annotate(
                f"{label}\n#{row.cluster_id}: {row.correctness:.0%} correct",
                (row.x, row.y),
                (edge, height),
                textcoords="axes fraction",
                ha="right" if edge else "left",
                va="center",
                size=7.5,
                bbox={"fc": "white", "ec": colour, "lw": 0.7, "boxstyle": "round,pad=0.3"},
                arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.6},
            )


@saved_as("cluster_sizes")
def cluster_sizes(clusters: pd.DataFrame, baseline: float) -> Figure:
    """From `bm.judge_clusters`."""
    title = "Cluster correctness against size"
    if clusters.empty:
        return empty(title, "HDBSCAN found no clusters.")
    figure = canvas(title, 4.4)
    axes = figure.subplots()
    sides = clusters["side"].where(clusters["starred"], "inconclusive")
    names = {"inconclusive": "no star", "robust": "starred robust", "brittle": "starred brittle"}
    for side, name in names.items():
        rows = clusters[sides == side]
        look: dict[str, Any] = {"marker": MARKERS[side], "label": f"{name} ({len(rows):,})"}
        x, y = rows["sentences"], rows["correctness"]
        axes.scatter(x, y, 26, COLOURS[side], alpha=0.65, linewidths=0, **look)
    axes.axhline(baseline, color=INK, lw=1, ls="--", label=f"baseline {baseline:.1%}")
    axes.set(xscale="log", xlabel="Sentences in the cluster")
    axes.set(ylim=(-0.04, 1.04), ylabel="Sentences from correct traces")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    as_percent(axes, "y")
    figure.legend(loc="outside right center")
    return figure


@saved_as("forest")
def forest(table3: pd.DataFrame, otherwise: str = "No mode stands out.") -> Figure:
    """The findings' rates, from the `.data` of Table 3. With none, it says `otherwise`."""
    title = "Modes that stand out"
    if table3.empty:
        return empty(title, otherwise)
    figure, axes, rows = _row_for_each(title, table3, "n_problems", "problem")
    for column, marker, name in (("expected", "o", "expected"), ("held_out", "s", "held out")):
        if (rates := rows[f"{column}_rate"]).notna().any():
            y = rows.index + 0.24
            axes.plot(rates, y, marker, mfc="white", mec=INK, mew=0.9, ms=4.5, label=name)
    _rates(axes, rows, ["correct_rate", "low", "high", "baseline"], "all problems")
    axes.set_xlabel("Accuracy, with 95% confidence interval")
    return figure


@saved_as("first_errors")
def first_errors(table3: pd.DataFrame) -> Figure:
    """How often each finding's steps hold the first error, from the `.data` of Table 3."""
    title = "Where errors start"
    located = table3[table3["first_error_rate"].notna()]
    if located.empty:
        return empty(title, "This needs a mode that stands out, and errors that were located.")
    figure, axes, rows = _row_for_each(title, located, "first_errors", "error")
    columns = [f"first_error_{name}" for name in ("rate", "low", "high", "baseline")]
    _rates(axes, rows, columns, "all steps")
    axes.set(xlim=(0, None), xlabel="Share of steps that are the first error, with 95% interval")
    return figure


def _row_for_each(
    title: str, findings: pd.DataFrame, count: str, noun: str
) -> tuple[Figure, Axes, pd.DataFrame]:
    """Axes with each finding's name on the left and its `count` on the right, and those rows."""
    rows = findings.head(MAX_ROWS).sort_values("verdict", kind="stable", ignore_index=True)
    if len(rows) < len(findings):
        title += f" (the first {len(rows)} of {len(findings)})"
    figure = canvas(title, 1.9 + 0.37 * len(rows))
    axes = figure.subplots()
    if findings["model"].nunique() > 1:
        names = [f"{clipped(r.label, 64)}\n{clipped(r.model, 48)}" for r in rows.itertuples()]
        axes.set_yticks(rows.index, names, size=7.5)
    else:
        names = [textwrap.fill(clipped(label, 92), 48) for label in rows["label"]]
        axes.set_yticks(rows.index, names, size=8.5)
    counts = axes.secondary_yaxis("right")
    counts.set_yticks(rows.index, [plural(int(n), noun) for n in rows[count]], size=8)
    counts.tick_params(length=0)
    counts.spines["right"].set_visible(False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure, axes, rows


def _rates(axes: Axes, rows: pd.DataFrame, columns: list[str], everything: str) -> None:
    """The `columns` are a rate, its two bounds, and the rate of `everything`."""
    rate, low, high, baseline = columns
    for verdict, part in rows.groupby("verdict"):
        colour = COLOURS[verdict]
        axes.hlines(part.index, part[low], part[high], colour, lw=2)
        axes.plot(part[rate], part.index, MARKERS[verdict], color=colour, ms=7, label=verdict)
    y = rows.index
    axes.vlines(rows[baseline], y - 0.5, y + 0.5, INK, "--", lw=1, label=everything)
    as_percent(axes, "x")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, columnspacing=1)
