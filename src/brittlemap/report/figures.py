"""The figures of the analysis."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from brittlemap.report.readings import complete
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
    short,
)

MAX_ROWS = 24
MAX_POINTS = 60_000


@saved_as("categories")
def plot_categories(table1: pd.DataFrame) -> Figure:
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
    axes.set_yticks(y, table1["category"])
    axes.invert_yaxis()
    axes.margins(x=0.14)
    axes.set_xlabel("Share of wrong traces")
    as_percent(axes, "x")
    axes.legend(loc="best")
    return figure


@saved_as("map")
def plot_map(
    sentences: pd.DataFrame,
    clusters: pd.DataFrame,
    table2: pd.DataFrame,
    baseline: float,
    note: str = "",
) -> Figure:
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
    dots = axes.scatter(
        drawn["x"][order],
        drawn["y"][order],
        size,
        rate[order],
        cmap=CORRECTNESS,
        norm=scale,
        **points,
    )
    bar = figure.colorbar(dots, shrink=0.5, aspect=28, label=f"Correct (baseline {baseline:.0%})")
    bar.ax.set_yscale("linear")
    as_percent(bar.ax, "y")
    centres = sentences.groupby("cluster_id")[["x", "y"]].median()
    _call_out(axes, table2.join(centres, on="cluster_id"))
    axes.set(xticks=[], yticks=[])
    if len(drawn) < len(sentences):
        note = f"{note} {len(drawn):,} of {len(sentences):,} sentences are drawn."
    axes.set_xlabel(note, size=7, wrap=True)
    sns.despine(ax=axes, left=True, bottom=True)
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
            axes.annotate(
                textwrap.fill(short(row.label, 52), 22)
                + f"\n#{row.cluster_id}: {row.correctness:.0%} correct",
                (row.x, row.y),
                (edge, height),
                textcoords="axes fraction",
                ha="right" if edge else "left",
                va="center",
                size=7.5,
                bbox={
                    "fc": "white",
                    "ec": COLOURS[row.side],
                    "lw": 0.7,
                    "boxstyle": "round,pad=0.3",
                },
                arrowprops={"arrowstyle": "-", "color": COLOURS[row.side], "lw": 0.6},
            )


@saved_as("cluster_sizes")
def plot_cluster_sizes(clusters: pd.DataFrame, baseline: float) -> Figure:
    title = "Cluster correctness against size"
    if clusters.empty:
        return empty(title, "HDBSCAN found no clusters.")
    figure = canvas(title, 4.4)
    axes = figure.subplots()
    side = clusters["side"].where(clusters["starred"], "inconclusive")
    for key, name, marker in (
        ("inconclusive", "no star", "o"),
        ("robust", "starred robust", "^"),
        ("brittle", "starred brittle", "v"),
    ):
        rows = clusters[side == key]
        axes.scatter(
            rows["sentences"],
            rows["correctness"],
            26,
            COLOURS[key],
            marker=marker,
            alpha=0.65,
            linewidths=0,
            label=f"{name} ({len(rows):,})",
        )
    axes.axhline(baseline, color=INK, lw=1, ls="--", label=f"baseline {baseline:.1%}")
    axes.set(
        xscale="log", xlabel="Sentences in the cluster", ylabel="Sentences from correct traces"
    )
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(-0.04, 1.04)
    as_percent(axes, "y")
    figure.legend(loc="outside right center")
    return figure


def _rows(table3: pd.DataFrame, several: bool) -> tuple[pd.DataFrame, list[str], str]:
    rows = complete(table3).head(MAX_ROWS).sort_values("verdict", kind="stable")
    several = several or table3["model"].nunique() > 1
    names = [
        f"{short(r.label, 64)}\n{short(r.model)}"
        if several
        else textwrap.fill(short(r.label, 92), 48)
        for r in rows.itertuples()
    ]
    return rows, names, f" (the strongest {len(rows)} of {len(table3)})" * (len(rows) < len(table3))


@saved_as("forest")
def plot_forest(
    table3: pd.DataFrame, several: bool = False, otherwise: str = "No mode stands out."
) -> Figure:
    rows, names, cut = _rows(table3, several)
    title = f"Modes that stand out{cut}"
    if rows.empty:
        return empty(title, otherwise)
    figure = canvas(title, 1.9 + 0.37 * len(rows))
    axes, y = figure.subplots(), np.arange(len(rows))
    for verdict, marker in (("brittle", "v"), ("robust", "^")):
        if (chosen := (rows["verdict"] == verdict).to_numpy()).any():
            part = rows[chosen]
            axes.hlines(y[chosen], part["low"], part["high"], COLOURS[verdict], lw=2)
            axes.plot(
                part["correct_rate"], y[chosen], marker, color=COLOURS[verdict], ms=7, label=verdict
            )
    for column, marker, name in (("expected", "o", "expected anew"), ("held_out", "s", "held out")):
        if (rates := rows[f"{column}_rate"]).notna().any():
            axes.plot(rates, y + 0.24, marker, mfc="white", mec=INK, mew=0.9, ms=4.5, label=name)
    axes.vlines(rows["baseline"], y - 0.5, y + 0.5, INK, "--", lw=1, label="all problems")
    axes.set_yticks(y, names, size=7.5 if table3["model"].nunique() > 1 else 8.5)
    counts = axes.secondary_yaxis("right")
    counts.set_yticks(y, [f"{n:,} problems" for n in rows["n_problems"]], size=8)
    counts.tick_params(length=0)
    counts.spines["right"].set_visible(False)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Correct, with 95% interval")
    as_percent(axes, "x")
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=5, columnspacing=1, handletextpad=0.3
    )
    return figure


@saved_as("first_errors")
def plot_first_errors(table3: pd.DataFrame, several: bool = False) -> Figure:
    rows, names, cut = _rows(table3[table3["first_error_rate"].notna()], several)
    title = f"Where errors start{cut}"
    if rows.empty or not rows["first_error_baseline"].gt(0).any():
        return empty(
            title, "This needs a mode that stands out, and errors that the analyst could locate."
        )
    figure = canvas(title, 2.3 + 0.37 * len(rows))
    rates = figure.subplots()
    rates.invert_yaxis()
    y = np.arange(len(rows)) + 0.5
    colours = [COLOURS[verdict] for verdict in rows["verdict"]]
    rates.hlines(y, rows["first_error_low"], rows["first_error_high"], colours, lw=2)
    rates.scatter(rows["first_error_rate"], y, 28, colours, zorder=3)
    rates.vlines(rows["first_error_baseline"], y - 0.5, y + 0.5, INK, "--", lw=1)
    rates.set_yticks(y, names, size=7.5 if table3["model"].nunique() > 1 else 8.5, rotation=0)
    rates.set(xlim=(0, None), xlabel="Share of the steps reached\n(dashed: all steps)")
    rates.set_title("Steps that hold the first error", size=9)
    as_percent(rates, "x")
    return figure
