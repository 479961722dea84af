"""The repair experiment's table, figure and sentences."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brittlemap.core.phrasing import DASH, p_value, percent, plural
from brittlemap.core.recipe import Recipe
from brittlemap.repair.gains import ALL, ARMS, CHOSEN, NONE, RANDOM, REST, WEAK
from brittlemap.report.style import GREY, INK, ROBUST, as_percent, canvas, saved_as
from brittlemap.report.table import Table

PARTS = {"test": "New stories", "rephrased": "New stories and phrasing"}
SETS = {WEAK: "weak problems", REST: "the rest", ALL: "all"}


def gains_table(gains: pd.DataFrame) -> Table:
    """Each arm's accuracy, and the gain of chosen over random data."""
    main, untrained = _comparison(gains, RANDOM), _comparison(gains, NONE)
    shown = pd.DataFrame(
        {
            "Test": [_named(key, gains) for key in main.index],
            "Problems": main["n_problems"].map("{:,}".format).to_numpy(),
            NONE.capitalize(): untrained["against_rate"].map(percent).to_numpy(),
            RANDOM.capitalize(): main["against_rate"].map(percent).to_numpy(),
            CHOSEN.capitalize(): main["correct_rate"].map(percent).to_numpy(),
            "Gain over random (95%)": [_points(row) for row in main.itertuples()],
            "p": main["p"].map(p_value).to_numpy(),
        }
    )
    notes = [
        "Accuracy is the mean over seeds, and differences are in points. Intervals include the "
        "spread between groups of problems and between seeds. The first row is the test that was "
        "fixed in advance; the p-values are not corrected for the number of rows."
    ]
    return Table("repair", "Training on chosen data, beside random data", gains, shown, notes)


@saved_as("repair")
def plot_gains(results: pd.DataFrame, gains: pd.DataFrame) -> Figure:
    """Every seed's accuracy, beside the gain and its interval."""
    main = _comparison(gains, RANDOM).drop(ALL, level="problems")
    figure = canvas("Does training on the findings repair them?", 1.5 + 0.62 * len(main))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for row, (part, problems) in enumerate(main.index):
        own = results[(results["part"] == part) & (results["weak"] == (problems == WEAK))]
        rates = own.groupby(["arm", "seed"])["correct"].mean()
        for place, (arm, colour, mark) in enumerate(
            zip(ARMS, (INK, GREY, ROBUST), "Dso", strict=True)
        ):
            heights = np.full(len(rates[arm]), row + 0.22 * (place - 1))
            label = None if row else arm
            left.plot(rates[arm], heights, mark, color=colour, alpha=0.8, ms=5, label=label)
    rows = np.arange(len(main))
    right.axvline(0, color=GREY, lw=0.8)
    right.hlines(rows, 100 * main["low"], 100 * main["high"], color=ROBUST)
    right.plot(100 * main["difference"], rows, "o", color=ROBUST)
    right.set_xlabel("Gain over random (points, 95%)")
    left.set_yticks(rows, [_named(key, gains).replace(": ", ":\n") for key in main.index])
    left.set(xlabel="Correct answers (a mark for each seed)", xlim=(0, None))
    left.set_ylim(len(main) - 0.5, -0.5)
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, handletextpad=0.1)
    as_percent(left, "x")
    return figure


def note(gains: pd.DataFrame, recipe: Recipe, findings: pd.DataFrame) -> dict[str, list[str]]:
    """What the experiment shows (`summary`), and how it was done (`method`)."""
    rows = {row.Index: row for row in _comparison(gains, RANDOM).itertuples()}
    places = {
        ("test", WEAK): "On the weak test problems",
        ("test", REST): "On the other test problems",
        ("test", ALL): "On all test problems",
        ("rephrased", WEAK): "On weak problems in a phrasing that training never showed",
    }
    summary = [_sentence(where, rows[key]) for key, where in places.items() if key in rows]
    if ("test", WEAK) not in rows:
        summary.insert(0, "No test problem belongs to a finding, so no repair could be tested.")
    weak = (
        f"Weak problems are those of its {plural(len(findings), 'brittle finding')}: "
        f"{'; '.join(findings['label'])}."
        if len(findings)
        else "It had no brittle finding, so weak problems are the third likeliest to fail."
    )
    warm = f" learnt the form of a solution from {recipe.warm_size:,} examples, and"
    method = [
        f"{Path(recipe.model).name}{warm * bool(recipe.warm_size)} answered the "
        f"{recipe.diagnosis_size:,} problems analysed above.",
        weak,
        f"Each trained arm then had one pass of LoRA over {recipe.size:,} examples, with "
        f"{recipe.seeds} seeds: drawn at random, or chosen by brittlemap with "
        f"{recipe.replay:.0%} replay. No repair is the one model before that pass.",
        "Test problems share no group with training or diagnosis, and replies are greedy.",
    ]
    return {"summary": summary, "method": method}


def _comparison(gains: pd.DataFrame, against: str) -> pd.DataFrame:
    chosen = gains[(gains["arm"] == CHOSEN) & (gains["against"] == against)]
    return chosen.set_index(["part", "problems"])


def _named(key: tuple[str, str], gains: pd.DataFrame) -> str:
    part, problems = key
    if gains["part"].nunique() == 1:
        return SETS[problems].capitalize()
    return f"{PARTS[part]}: {SETS[problems]}"


def _points(row: Any) -> str:
    interval = DASH if pd.isna(row.low) else f"{100 * row.low:+.1f} to {100 * row.high:+.1f}"
    return f"{100 * row.difference:+.1f} ({interval})"


def _sentence(where: str, row: Any) -> str:
    verdict = (
        "did better than"
        if row.low > 0
        else "did worse than"
        if row.high < 0
        else "showed no clear difference from"
    )
    points, interval = _points(row).split(" (")
    return (
        f"{where}, training on chosen data {verdict} training on random data: "
        f"{percent(row.correct_rate)} correct against {percent(row.against_rate)}, {points} points "
        + ("(too little data for an interval)." if pd.isna(row.low) else f"(95%: {interval}.")
    )
