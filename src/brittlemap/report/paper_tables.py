"""Tables 1 to 3."""

import numpy as np
import pandas as pd

from brittlemap import published
from brittlemap.core.cases import CATEGORIES
from brittlemap.core.phrasing import DASH, intervals, p_value, percent, plural
from brittlemap.report.overview_tables import accuracy_table
from brittlemap.report.readings import complete, nothing_stands_out
from brittlemap.report.table import Table
from brittlemap.stats.fisher import BRITTLE_ROWS, ROBUST_ROWS, fisher, highlighted

__all__ = ["accuracy_table", "table1", "table2", "table2_published", "table3"]


def table1(diagnoses: pd.DataFrame, traces: pd.DataFrame, accuracy_note: str = "") -> Table:
    """The paper's counts stand beside ours only where the problems are of GSM8K's kind."""
    counts = diagnoses["category"].value_counts().reindex(CATEGORIES, fill_value=0).to_numpy()
    comparable = traces["reference"].str.contains("####").mean() > 0.5
    theirs = pd.Series([published.CATEGORIES[category] for category in CATEGORIES], dtype="Int64")
    theirs = theirs.where(np.full(len(theirs), comparable))
    data = pd.DataFrame(
        {
            "category": CATEGORIES,
            "count": counts,
            "percent": (100 * counts / max(len(diagnoses), 1)).round(1),
            "published_count": theirs,
            "published_percent": (100 * theirs / published.FAILED).astype(float).round(1),
        }
    )
    rows = [[c, n, f"{p}%", m, f"{q}%"] for c, n, p, m, q in data.itertuples(index=False)]
    rows.append(
        ["Total", len(diagnoses), percent(float(len(diagnoses) > 0)), published.FAILED, "100.0%"]
    )
    shown = pd.DataFrame(
        rows, columns=["Category", "Count", "Share", "Published count", "Published share"]
    ).iloc[:, : 5 if comparable else 3]
    notes = [f"Categories are model-labelled. {accuracy_note}".strip()]
    notes += [f"Published: {published.SET_UP}."] * bool(comparable)
    if other := int((~traces["correct"]).sum()) - len(diagnoses):
        notes.append(
            f"Left out: {plural(other, 'trace')} that failed for another cause than reasoning."
        )
    if diagnoses.empty:
        notes.insert(0, "No trace fails by its reasoning, so there is nothing to categorise.")
    return Table("table1", "Table 1. The first wrong step, by category", data, shown, notes)


def _cluster_rows(data: pd.DataFrame) -> pd.DataFrame:
    stars = zip(data["correctness"], data["starred"], strict=True)
    return pd.DataFrame(
        {
            "Cluster": data["cluster_id"],
            "Side": data["side"],
            "Correct": [percent(share) + "*" * starred for share, starred in stars],
            "Sentences": data["sentences"],
            **({"Problems": data["problems"]} if "problems" in data else {}),
            "Label": data["label"],
            "p": data["p"].map(p_value),
            "Two-sided p": data["p_two_sided"].map(p_value),
        }
    )


def table2(clusters: pd.DataFrame, traces: pd.DataFrame, caveat: str = "") -> Table:
    columns = ["cluster_id", "correctness", "sentences", "problems", "label", "p", "p_two_sided"]
    data = highlighted(clusters)[[*columns, "side", "starred"]]
    right = int(traces["correct"].sum())
    notes = [
        f"Of {plural(len(clusters), 'cluster')}, the {ROBUST_ROWS} above and the {BRITTLE_ROWS} "
        "below the baseline with the smallest one-sided p-values.",
        "* p < 0.05 by Fisher's exact test of the cluster's sentences against the study's "
        f"{right:,} correct and {len(traces) - right:,} failed traces. Stars follow the one-sided "
        f"value, which is what reproduces the paper's stars; {clusters['starred'].sum():,} "
        "clusters have one. The test is uncorrected and takes the sentences of one trace as "
        "independent, so a star is weak evidence.",
    ]
    if clusters.empty:
        notes = ["HDBSCAN found no clusters: every sentence is noise at these settings."]
    elif right in (0, len(traces)):
        notes = [f"Every trace {'is correct' if right else 'failed'}, so no cluster can differ."]
    title = "Table 2. Robust and brittle clusters, by the paper's method"
    return Table("table2", title, data, _cluster_rows(data), [*notes, *[caveat] * bool(caveat)])


def table2_published() -> Table:
    base = published.CORRECT / (published.CORRECT + published.FAILED)
    rows = [
        (cluster, right / size, size, label, "robust" if right / size > base else "brittle", True)
        + fisher(right, size - right, published.CORRECT, published.FAILED)
        for cluster, right, size, label in published.CLUSTERS
    ]
    columns = "cluster_id correctness sentences label side starred p p_two_sided"
    data = pd.DataFrame(rows, columns=columns.split())
    note = (
        f"Published, not from this run: {published.SET_UP}, baseline {percent(base)}. The paper "
        "gives only the stars; the p-values are computed here from its counts."
    )
    return Table(
        "table2_published", "The paper's Table 2, as published", data, _cluster_rows(data), [note]
    )


def table3(
    modes: pd.DataFrame, power: dict[str, dict] | None = None, permutations: int | None = None
) -> Table:
    """The findings of `bm.judge`. `power` and `permutations` are for tables that lack their own."""
    power = power or modes.attrs.get("power", {})
    modes = complete(modes, permutations)
    data = modes[modes["reported"]].drop(columns=["reported", "examples"], errors="ignore")
    data = data.iloc[np.lexsort((-data["score"].abs(), data["p_adjusted"]))]
    several, floor = modes["model"].nunique() > 1, modes["p_floor"].max()
    readings = data[["length", "task", "within"]].to_numpy()
    columns = {
        "Model": data["model"] if several else [],
        "Mode": data["label"],
        "Verdict": data["verdict"],
        "Problems": data["n_problems"],
        "Correct": intervals(data, "correct_rate", "low", "high", digits=0),
        "Overall": data["baseline"].map(lambda share: percent(share, 0)),
        "Expected": intervals(data, "expected_rate", "expected_low", "expected_high", digits=0),
        "Held out": data["held_out_rate"].map(lambda share: percent(share, 0)),
        "p": [f"{'≤ ' * bool(p <= floor)}{p_value(p)}" for p in data["p_adjusted"]],
        "Reading": ["; ".join(filter(None, reading)) for reading in readings],
    }
    shown = pd.DataFrame(
        {name: list(cells) for name, cells in columns.items() if set(cells) - {DASH}}
    )
    notes = []
    if len(data):
        notes += [
            f"Brackets hold 95% intervals. p is adjusted over all {modes['mode_id'].nunique():,} "
            f"modes and both directions{', for each model' * several}, by {round(1 / floor) - 1:,} "
            "permutations of whole problems or groups. A mode is listed only if it adds to those "
            "of its kind above it."
        ]
    if "Expected" in shown:
        notes.append(
            "Expected: on new problems, allowing for the mode's having been chosen as extreme."
        )
    if "Held out" in shown:
        notes.append("Held out: on reserved problems, which had no part in any other column.")
    if left_out := sum(sum(each.get("left_out", {}).values()) for each in power.values()):
        notes.append(
            f"Modes are judged on reasoning failures: the rates leave out "
            f"{plural(left_out, 'trace')} that failed for another cause."
        )
    quiet = [model for model in power if model not in set(data["model"])]
    notes += [nothing_stands_out(power[model], f" for {model}" * several) for model in quiet]
    return Table("table3", "Table 3. Brittle and robust modes", data, shown, notes)
