"""The tables and the heat map of a comparison of models."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from brittlemap.core.phrasing import DASH, intervals, p_value, percent, plural
from brittlemap.report.style import CORRECTNESS, INK, canvas, empty, saved_as, short
from brittlemap.report.table import Table
from brittlemap.stats.comparison import FEWEST_MODELS, NEARLY_ALL
from brittlemap.stats.paired import FLIPS
from brittlemap.stats.permutation import ALPHA

MAX_ROWS = 20


def _p_values(data: pd.DataFrame) -> list[str]:
    """A p-value that is the least that the permutations can give is an upper bound."""
    pairs = data[["p_adjusted", "p_floor"]].to_numpy(float)
    return ["≤" * bool(np.isclose(p, floor, atol=0)) + p_value(p) for p, floor in pairs]


def differences_table(data: pd.DataFrame) -> Table:
    points = 100 * data[["difference", "low", "high"]].to_numpy(float)
    shown = pd.DataFrame(
        {
            "Model": data["model"],
            "Against": data["rival"],
            "Problems": data["n_problems"],
            "Better on": data["fixed"],
            "Worse on": data["broken"],
            "Points": [f"{gap:+.1f} ({low:+.1f} to {high:+.1f})" for gap, low, high in points],
            "p": _p_values(data.assign(p_floor=len(data) / (FLIPS + 1))),
        }
    )
    note = (
        "The difference in accuracy on the problems that both answered, with a 95% interval. p is "
        "from a paired test, corrected over the pairs. That a mode stands out for one model and "
        "not for another does not show that they differ: this table and the paired tests do."
    )
    return Table("differences", "Overall differences", data, shown, [note])


def weaknesses_table(data: pd.DataFrame, problems: int, false_alarms: list[bool]) -> Table:
    whose = [
        row.model if row.scope == "own" else f"shared by {row.n_models}"
        for row in data.itertuples()
    ]
    shown = pd.DataFrame(
        {
            "Whose": whose,
            "Mode": data["label"],
            "Problems": data["n_problems"],
            "Correct": intervals(data, "correct_rate", "low", "high"),
            "Overall": data["baseline"].map(percent),
            "Other models": data["others_rate"].map(percent),
            "p": _p_values(data),
            "Length": data["length"].fillna("").replace("", DASH),
            "Without doubtful gold": np.where(data["holds_without_doubtful"], "holds", "lost"),
        }
    )
    notes = [
        f"Every model is scored on the same {plural(problems, 'problem')}. Shared: brittle for "
        "the models' mean, with at least half of them, and two, leaning that way. A model's own: "
        "brittle for it, and it is the one that fails there more often than its overall ability "
        "predicts; p is corrected over modes and models.",
        f"In {len(false_alarms)} simulations of these models differing in overall ability alone, "
        f"{sum(false_alarms)} gave any model a weakness of its own.",
        *["No weakness stands out, shared or of one model."] * data.empty,
    ]
    return Table("weaknesses", "Shared weaknesses, and those of one model", data, shown, notes)


def paired_table(data: pd.DataFrame) -> Table:
    rows = data[data["p_adjusted"] <= ALPHA]
    shown = pd.DataFrame(
        {
            "Model": rows["model"],
            "Does worse than usual against": rows["rival"],
            "Mode": rows["label"],
            "Problems": rows["n_problems"],
            "In the mode": [
                f"{a:.0%} to {b:.0%}" for a, b in rows[["correct_rate", "rival_rate"]].to_numpy()
            ],
            "Overall": [
                f"{a:.0%} to {b:.0%}" for a, b in rows[["baseline", "rival_baseline"]].to_numpy()
            ],
            "p": _p_values(rows),
        }
    )
    note = (
        f"Of {plural(len(data), 'pair')} of models, {len(rows)} differ in some mode by more than "
        "they do overall. The test permutes the winner among the problems on which a pair "
        "disagrees; p is corrected over modes and pairs. The CSV gives every pair's strongest "
        "mode."
    )
    return Table("paired", "Paired tests", data, shown, [note])


def doubtful_table(data: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        {
            "Question": [short(question, 110) for question in data["question"]],
            "Gold": [short(gold, 24) for gold in data["gold"]],
            "Models say": [short(answer, 24) for answer in data["answer"]],
            "Models": [f"{row.agreeing} of {row.models}" for row in data.itertuples()],
        }
    )
    note = (
        f"{plural(len(data), 'problem')} on which {NEARLY_ALL:.0%} of the models, and at least "
        f"{FEWEST_MODELS}, give the same answer, in most of their samples, and are marked wrong. "
        "The gold answer may be wrong, or the question a trap: read them."
    )
    return Table("doubtful_gold", "Doubtful gold answers", data, shown, [note])


@saved_as("profiles")
def plot_profiles(profile: pd.DataFrame, modes: list[int], labels: pd.Series) -> Figure:
    title = "Brittleness profiles: % correct, on the same problems"
    if not modes:
        return empty(title, "No mode tells these models' problems apart.")
    baseline = (
        profile.groupby("model")["baseline"].first().sort_values(ascending=False, kind="stable")
    )
    grids = profile.pivot(index="mode_id", columns="model").loc[modes[:MAX_ROWS]]
    rates = grids["correct_rate"][baseline.index].astype(float)
    rates = pd.concat([baseline.to_frame().T, rates])
    figure = canvas(title, 3.1 + 0.27 * len(rates))
    axes = figure.subplots()
    gaps = 100 * (rates - baseline)
    limit = max(5.0, float(gaps.abs().max(axis=None)))
    sizes = grids["n_problems"].iloc[:, 0]
    sns.heatmap(
        gaps.to_numpy(),
        annot=100 * rates.to_numpy(),
        fmt=".0f",
        annot_kws={"size": 7.5},
        cmap=CORRECTNESS,
        vmin=-limit,
        vmax=limit,
        linewidths=0.6,
        ax=axes,
        cbar_kws={"label": "Points from the model's overall accuracy", "aspect": 35},
        xticklabels=False,
        yticklabels=False,
    )
    names = [
        "all problems",
        *(f"{short(labels[mode], 42)} ({size})" for mode, size in sizes.items()),
    ]
    axes.set_yticks(np.arange(len(rates)) + 0.5, names, size=8)
    models = [short(model, 28) for model in baseline.index]
    axes.set_xticks(
        np.arange(len(models)) + 0.5,
        models,
        size=8,
        rotation=40,
        ha="right",
        rotation_mode="anchor",
    )
    axes.tick_params(length=0)
    for row, column in np.argwhere(grids["own"][baseline.index].to_numpy(bool)):
        axes.add_patch(
            Rectangle((column, row + 1), 1, 1, fill=False, ec=INK, lw=1.6, clip_on=False)
        )
    axes.set_title("Problems in brackets. A box marks a model's own weakness.", loc="left", size=8)
    return figure
