"""The tables and figures of the validation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from brittlemap.core.phrasing import number, percent
from brittlemap.report.style import BRITTLE, GREY, INK, ROBUST, as_percent, canvas, empty, saved_as
from brittlemap.report.table import Table
from brittlemap.stats.validation import calibration, checks, claims, plants
from brittlemap.stats.verdicts import SPLITS

METHODS = {
    "modes": "Modes",
    "operations": "Operations branch alone",
    "keywords": "Single keywords",
    "clusters": "Paper's clusters",
}


def summary(
    alarms: dict[str, pd.DataFrame], planted: pd.DataFrame, lifts: pd.DataFrame, model: str
) -> Table:
    rows: list[tuple] = []
    for name, table in alarms.items():
        hits = int((table["verdicts"] > 0).sum())
        low, high = stats.binomtest(hits, len(table)).proportion_ci(method="wilson")
        theirs, ours = (table["stars"] > 0).mean(), hits / len(table)
        rows.append(
            (
                f"Any verdict, {name} ({len(table):,} draws)",
                theirs,
                ours,
                f"{percent(theirs, 0)}, with {table['stars'].mean():.1f} stars a draw",
                f"{percent(ours)} ({100 * low:.1f}–{100 * high:.1f})",
            )
        )
    for name, table in (
        (f"F1 on {len(planted)} planted weak operations", planted),
        (f"Held-out lift of the top brittle set of steps ({SPLITS} splits)", lifts),
    ):
        if table.empty:
            continue
        means = table[["clusters", "modes"]].astype(float).mean()
        rows.append((name, *means, *map(number, means)))
    both = pd.DataFrame(rows, columns=["check", "paper", "modes", "Paper's method", "Modes"])
    shown = both[["check", "Paper's method", "Modes"]].rename(columns={"check": "Check"})
    notes = [
        f"On the traces of {model}. In the first rows there is nothing to find, so a verdict is a "
        "false alarm, and a sound test gives one in 5% of draws; brackets hold 95% intervals. "
        "Where failure follows length, the modes use their length-adjusted test. With outcomes "
        "shuffled, a two-sided Fisher test stars "
        f"{next(iter(alarms.values()))['two_sided_stars'].mean():.1f} clusters a draw.",
        "Lift is the failure rate, on one half of the problems, of the set chosen on the other "
        "half, over that half's overall rate. The top cluster had no problem in the other half "
        f"in {lifts['clusters'].isna().sum()} of the splits, which its mean leaves out.",
    ]
    return Table(
        "validation", "Both methods, measured", both[["check", "paper", "modes"]], shown, notes
    )


def calibration_table(errors: pd.DataFrame, claim: dict[str, Any], found: float) -> Table:
    shown = pd.DataFrame(
        {
            "Findings": errors["kind"],
            "Simulated": errors["findings"],
            "Error of the rate seen": [f"{100 * x:+.1f}" for x in errors["seen_error"]],
            "Error of the expected rate": [f"{100 * x:+.1f}" for x in errors["expected_error"]],
            "Interval covers": [percent(share, 0) for share in errors["coverage"]],
        }
    )
    weak, strong = (100 * calibration.DROPS[kind] for kind in ("weak", "strong"))
    notes = [
        "Outcomes are simulated on the real traces, and the top brittle finding is kept whenever "
        f"there is one. False: no mode matters. Weak and strong: one mode is {weak:.0f} or "
        f"{strong:.0f} points worse. Errors are means, in points from the finding's true rate."
        if len(errors)
        else "No simulation on these traces gave a finding, so the expected rate is not checked.",
        claim["statement"],
    ]
    if not np.isnan(found):
        notes[1] += (
            f" Planted {calibration.POWER_DRAWS} times, such a mode was found in "
            f"{percent(found, 0)}."
        )
    title = "The expected rate and the power, checked"
    return Table("calibration", title, errors.assign(power=found), shown, notes)


def _with_scores(shown: pd.DataFrame, data: pd.DataFrame) -> pd.DataFrame:
    return shown.assign(
        **{name: data[key].map(number) for key, name in METHODS.items() if key in data}
    )


def planted_table(planted: pd.DataFrame) -> Table:
    means = planted.drop(columns="plant").groupby("family", sort=False, as_index=False).mean()
    data = pd.concat([planted, means.assign(plant="mean of the family")], ignore_index=True)
    coverage = [percent(share, 0) for share in data["coverage"]]
    shown = pd.DataFrame({"Plant": data["plant"], "Family": data["family"], "Traces": coverage})
    note = (
        f"Simulated outcomes on real traces: success is {plants.SUCCESS}, times {plants.WEAKENED} "
        "where a sentence matches the plant's pattern. Each cell is the F1 between the top "
        "brittle set and the planted one, 0 when none is flagged, as a mean of "
        f"{checks.PLANT_DRAWS} draws. Of {len(plants.REPORTED)} plants, the {len(planted)} that "
        "cover 3 to 30% of these traces are used."
    )
    return Table(
        "planted", "Recovery of planted weak operations", data, _with_scores(shown, data), [note]
    )


def stability_table(reported: pd.DataFrame) -> Table:
    data = reported.drop_duplicates("mode_id")  # a mode is refitted on all models together
    shown = pd.DataFrame(
        {
            "Mode": data["label"],
            "Other seeds": data["seeds"].map(number),
            "Subsamples": data["subsamples"].map(number),
            "Mark": np.where(data["stable"], "stable", "unstable"),
        }
    )
    note = (
        "Mean overlap (Jaccard) of a reported mode's traces with its best match, in maps "
        f"refitted with {checks.RESEEDS} other seeds and on {checks.SUBSAMPLES} subsamples of "
        f"{checks.SUBSAMPLE_SHARE:.0%} of the problems. Unstable: either is below "
        f"{checks.STABLE}. Notation modes use no seed. Modes of the problem are fixed rules, and "
        "are not refitted."
    )
    notes = [note if len(data) else "No mode of steps was reported, so there is none to check."]
    return Table("stability", "Stability of the reported modes", reported, shown, notes)


def skills_table(data: pd.DataFrame) -> Table:
    mean = data.mean(numeric_only=True).to_frame().T.assign(skill="mean", label="")
    data = pd.concat([data, mean], ignore_index=True)
    shown = _with_scores(pd.DataFrame({"Skill": data["skill"]}), data).assign(
        **{"Best mode": data["label"]}
    )
    note = (
        "The F1 between a skill's traces and each method's best-matching set. No method sees the "
        "tags."
    )
    return Table("skills", "Recovery of the skill tags", data, shown, [note])


def claims_table(data: pd.DataFrame) -> Table:
    shown = data.rename(columns=str.capitalize)
    return Table("claims", "The paper's claims, on these traces", data, shown, [claims.RULES])


@saved_as("shuffles")
def plot_shuffles(shuffles: pd.DataFrame, real_stars: int) -> Figure:
    figure = canvas(
        f"What each method finds when there is nothing to find ({len(shuffles):,} shuffles)", 3.3
    )
    theirs, ours = figure.subplots(1, 2, width_ratios=(1.7, 1))
    stars = shuffles["stars"].value_counts(normalize=True)
    theirs.bar(stars.index, stars, 1, color=BRITTLE, lw=0)
    theirs.axvline(real_stars, color=INK, ls="--", lw=1, label=f"real outcomes: {real_stars}")
    theirs.set(
        title="Paper's method",
        xlabel="Starred clusters",
        ylabel="Share of shuffles",
        xlim=(-1, None),
    )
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
    panels = figure.subplots(
        len(families), squeeze=False, sharex=True, height_ratios=families.size() + 1
    )[:, 0]
    for axes, (family, rows) in zip(panels, families, strict=True):
        for key, colour, marker, size in (
            ("modes", ROBUST, "o", 8),
            ("keywords", GREY, "s", 4.5),
            ("clusters", BRITTLE, "x", 6),
        ):
            axes.plot(
                rows[key], rows["plant"], marker, color=colour, ms=size, mew=1.2, label=METHODS[key]
            )
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_title(str(family).capitalize(), loc="left", size=9, style="italic")
        axes.grid(axis="y", color="#EEEEEE")
    panels[-1].set(xlim=(-0.03, 1.03), xlabel="F1 of the top brittle set against the planted one")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure
