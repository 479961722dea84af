"""The repair experiment's table, figure and sentences."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brittlemap.core.phrasing import DASH, percent
from brittlemap.core.runs import Run
from brittlemap.repair.recording import CHOSEN, MISSING, NONE, RANDOM, Recording, problem_sets
from brittlemap.report.style import GREY, INK, ROBUST, as_percent, canvas, saved_as
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs

MARKS = {NONE: (INK, "D"), RANDOM: (GREY, "s"), CHOSEN: (ROBUST, "o")}
TOOLS = {True: "With the calculator", False: "Without"}
NAMED = 0.5  # a finding names a skill if it holds this share of it, and is this much that skill


def gains_table(gains: pd.DataFrame) -> Table:
    """Each arm's accuracy, and the gain of chosen over random data."""
    main, untrained = _comparison(gains, RANDOM), _comparison(gains, NONE)
    columns = {
        "Test": [_named(key) for key in main.index],
        "Problems": main["n_problems"].map("{:,}".format),
        NONE.capitalize(): untrained["against_rate"].map(percent),
        RANDOM.capitalize(): main["against_rate"].map(percent),
        CHOSEN.capitalize(): main["correct_rate"].map(percent),
        "Gain over random (95%)": [_points(row) for row in main.itertuples()],
    }
    shown = pd.DataFrame(columns, main.index).reset_index(drop=True)
    notes = paragraphs("repair", "table", planted=MISSING in set(gains["problems"]))
    return Table("repair", "Training on chosen data, beside random data", gains, shown, notes)


@saved_as("repair")
def plot_gains(results: pd.DataFrame, gains: pd.DataFrame) -> Figure:
    """Every seed's accuracy, beside the gain and its interval."""
    main = _comparison(gains, RANDOM)
    figure = canvas("Does training on the findings repair them?", 1.5 + 0.55 * len(main))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for row, (calculator, problems) in enumerate(main.index):
        own = problem_sets(results[results["calculator"] == calculator])[problems]
        rates = own.groupby(["arm", "seed"])["correct"].mean()
        for place, (arm, (colour, mark)) in enumerate(MARKS.items()):
            heights = np.full(len(rates[arm]), row + 0.22 * (place - 1))
            label = None if row else arm
            left.plot(rates[arm], heights, mark, color=colour, alpha=0.8, ms=5, label=label)
    rows = np.arange(len(main))
    right.axvline(0, color=GREY, lw=0.8)
    right.hlines(rows, 100 * main["low"], 100 * main["high"], color=ROBUST)
    right.plot(100 * main["difference"], rows, "o", color=ROBUST)
    right.set_xlabel("Gain over random (points, 95%)")
    left.set_yticks(rows, [_named(key).replace(": ", ":\n") for key in main.index])
    left.set(xlabel="Correct answers (a mark for each seed)", xlim=(-0.02, 1.02))
    left.set_ylim(len(main) - 0.5, -0.5)
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, handletextpad=0.1)
    as_percent(left, "x")
    return figure


def note(run: Run, recording: Recording, gains: pd.DataFrame) -> dict[str, list[str]]:
    """What the experiment shows (`summary`), and how it was done (`method`)."""
    rows = list(_comparison(gains, RANDOM).loc[True].itertuples())
    findings, recipe = recording.findings, recording.recipe
    naming = findings[(findings["precision"] >= NAMED) & (findings["recall"] >= NAMED)]
    names = naming.groupby("gap")["label"].first()
    skills = {skill: names.get(skill) for skill in sorted(set(recording.tested["gap"]) - {""})}
    facts = {"skills": skills, "labels": list(findings["label"]), "recipe": recipe}
    return {
        "summary": paragraphs("repair", "summary", rows=rows, **recording.forecast(run), **facts),
        "method": paragraphs("repair", "method", model=Path(recipe.model).name, **facts),
    }


def _comparison(gains: pd.DataFrame, against: str) -> pd.DataFrame:
    chosen = gains[(gains["arm"] == CHOSEN) & (gains["against"] == against)]
    return chosen.set_index(["calculator", "problems"])


def _named(key: tuple[bool, str]) -> str:
    return f"{TOOLS[key[0]]}: {key[1]}"


def _points(row: Any) -> str:
    interval = DASH if pd.isna(row.low) else f"{100 * row.low:+.1f} to {100 * row.high:+.1f}"
    return f"{100 * row.difference:+.1f} ({interval})"
