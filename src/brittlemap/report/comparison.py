"""The tables and the heat map of a comparison of models."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from brittlemap.core.phrasing import DASH, clipped, intervals, p_bound, percent
from brittlemap.report.style import CORRECTNESS, INK, canvas, empty, saved_as
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs
from brittlemap.stats.comparison import FEWEST_MODELS, NEARLY_ALL
from brittlemap.stats.permutation import ALPHA

MAX_ROWS = 20


def _table(name: str, title: str, data: pd.DataFrame, shown: dict, **facts: object) -> Table:
    return Table(name, title, data, pd.DataFrame(shown), paragraphs("comparison", name, **facts))


def _p_values(data: pd.DataFrame) -> list[str]:
    return list(map(p_bound, data["p_adjusted"], data["p_floor"]))


def differences_table(data: pd.DataFrame) -> Table:
    points = 100 * data[["difference", "low", "high"]].to_numpy(float)
    shown = {
        "Model": data["model"],
        "Against": data["rival"],
        "Problems": data["n_problems"],
        "Better on": data["fixed"],
        "Worse on": data["broken"],
        "Points": [f"{gap:+.1f} ({low:+.1f} to {high:+.1f})" for gap, low, high in points],
        "p": _p_values(data),
    }
    return _table("differences", "Overall differences", data, shown)


def weaknesses_table(data: pd.DataFrame, problems: int, alarms: list[bool]) -> Table:
    shared = "shared by " + data["n_models"].astype(str)
    shown = {
        "Whose": data["model"].where(data["scope"] == "own", shared),
        "Mode": data["label"],
        "Problems": data["n_problems"],
        "Correct": intervals(data, "correct_rate", "low", "high"),
        "Overall": data["baseline"].map(percent),
        "Other models": data["others_rate"].map(percent),
        "p": _p_values(data),
        "Length": data["length"].fillna("").replace("", DASH),
        "Without doubtful gold": np.where(data["holds_without_doubtful"], "holds", "lost"),
    }
    title = "Shared weaknesses, and those of one model"
    facts = {"problems": problems, "alarms": alarms, "found": len(data)}
    return _table("weaknesses", title, data, shown, **facts)


def paired_table(data: pd.DataFrame) -> Table:
    rows, both = data[data["p_adjusted"] <= ALPHA], "{:.0%} to {:.0%}".format
    shown = {
        "Model": rows["model"],
        "Does worse than usual against": rows["rival"],
        "Mode": rows["label"],
        "Problems": rows["n_problems"],
        "In the mode": list(map(both, rows["correct_rate"], rows["rival_rate"])),
        "Overall": list(map(both, rows["baseline"], rows["rival_baseline"])),
        "p": _p_values(rows),
    }
    return _table("paired", "Paired tests", data, shown, pairs=len(data), found=len(rows))


def doubtful_table(data: pd.DataFrame) -> Table:
    shown = {
        "Question": [clipped(question, 110) for question in data["question"]],
        "Gold": [clipped(gold, 24) for gold in data["gold"]],
        "Models say": [clipped(answer, 24) for answer in data["answer"]],
        "Models": [f"{row.agreeing} of {row.models}" for row in data.itertuples()],
    }
    facts = {"found": len(data), "share": NEARLY_ALL, "fewest": FEWEST_MODELS}
    return _table("doubtful_gold", "Doubtful gold answers", data, shown, **facts)


@saved_as("profiles")
def plot_profiles(profile: pd.DataFrame, modes: list[int], labels: pd.Series) -> Figure:
    title = "Accuracy (%) by mode, on the same problems, arithmetic slips aside"
    if not modes:
        return empty(title, "No mode tells these models' problems apart.")
    overall = 100 * profile.groupby("model")["baseline"].first()
    overall = overall.sort_values(ascending=False, kind="stable")
    grids = profile.pivot(index="mode_id", columns="model").loc[modes[:MAX_ROWS]]
    rates = np.vstack([overall, 100 * grids["correct_rate"][overall.index].astype(float)])
    gaps = rates - rates[0]
    limit = max(5.0, np.nanmax(np.abs(gaps)))
    figure = canvas(title, 3.1 + 0.27 * len(rates))
    axes = figure.subplots()
    mesh = axes.pcolormesh(gaps, cmap=CORRECTNESS, vmin=-limit, vmax=limit, ec="white", lw=0.6)
    figure.colorbar(mesh, label="Points from the model's overall accuracy", aspect=35)
    axes.invert_yaxis()
    axes.set_frame_on(False)
    for row, column in np.argwhere(np.isfinite(rates)):
        ink = "white" if abs(gaps[row, column]) > 0.6 * limit else INK
        centred: dict = {"ha": "center", "va": "center", "size": 7.5, "color": ink}
        axes.text(column + 0.5, row + 0.5, f"{rates[row, column]:.0f}", **centred)
    names = [f"{clipped(labels[m], 42)} ({n})" for m, n in grids["n_problems"].iloc[:, 0].items()]
    axes.set_yticks(np.arange(len(rates)) + 0.5, ["all problems", *names], size=8)
    models = [clipped(model, 28) for model in overall.index]
    slanted: dict = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(len(models)) + 0.5, models, size=8, **slanted)
    axes.tick_params(length=0)
    for row, column in np.argwhere(grids["own"][overall.index].to_numpy(bool)):
        box = Rectangle((column, row + 1), 1, 1, fill=False, ec=INK, lw=1.6, clip_on=False)
        axes.add_patch(box)
    axes.set_title("Problems in brackets. A box marks a model's own weakness.", loc="left", size=8)
    return figure
