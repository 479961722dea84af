"""Several checkpoints beside the base."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brittlemap.core.phrasing import clipped
from brittlemap.report.style import BRITTLE, GREY, INK, ROBUST, canvas, saved_as
from brittlemap.stats.check.change import IMPROVED, NONE_SHOWN, WORSENED

MOST_PANELS, COLUMNS = 6, 3
MARKS = {IMPROVED: (ROBUST, "^"), WORSENED: (BRITTLE, "v"), NONE_SHOWN: (INK, "o")}


@saved_as("trend")
def plot_trend(changes: pd.DataFrame, findings: pd.DataFrame, base: str) -> Figure:
    """The paired change in each new model: overall, where one got worse, and on weaknesses."""
    worse = findings["reported"] & (findings["change"] == WORSENED)
    labels = pd.concat([findings[worse], findings[findings["verdict"] == "brittle"]])["label"]
    every = [(label, findings[findings["label"] == label]) for label in labels.unique()]
    panels = [("All shared problems", changes), *every][:MOST_PANELS]
    models = changes["model"].tolist()
    columns = min(len(panels), COLUMNS)
    rows = -(-len(panels) // columns)
    heading = f"Change in accuracy since {clipped(base, 48)}, with 95% intervals"
    figure = canvas(heading, 1.2 + 2 * rows)
    key = ";  ".join(f"{number}: {model}" for number, model in enumerate(models, 1))
    if more := len(every) + 1 - len(panels):
        key += f".  check.csv has {more} more."
    plots = figure.add_subfigure(figure.add_gridspec()[0])  # the figure's footer is the credit's
    plots.supxlabel(textwrap.fill(key, 120), size=8)
    grid = plots.subplots(rows, columns, sharey=True, squeeze=False)
    marks = {}
    for axes, (title, table) in zip(grid.flat, panels, strict=False):
        table = table.drop_duplicates("model").set_index("model").reindex(models)
        place = np.arange(1, len(models) + 1)
        middle, low, high = (100 * table[c].to_numpy(float) for c in ("difference", "low", "high"))
        axes.axhline(0, color=GREY, linewidth=0.7)
        axes.plot([0, *place], [0, *middle], color=GREY)
        axes.vlines(place, low, high, color=GREY)
        for change, (colour, marker) in MARKS.items():
            its = (table["change"] == change).to_numpy()
            marks[change] = axes.scatter(place[its], middle[its], c=colour, marker=marker, zorder=3)
        axes.set_xticks([0, *place], ["base", *map(str, place)])
        axes.set_title(textwrap.fill(clipped(title, 64), 32), size=8.5, loc="left")
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel("points")
    plots.legend(marks.values(), marks, loc="outside right center")
    return figure
