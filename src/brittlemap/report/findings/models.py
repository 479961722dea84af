"""Cards that compare models."""

from collections.abc import Iterator

import pandas as pd

from brittlemap.core.findings import Finding, Topic
from brittlemap.core.phrasing import p_value, percent, plural
from brittlemap.core.runs import Run
from brittlemap.report.table import clipped
from brittlemap.stats.permutation import ALPHA

SHOWN = 3


def cards(run: Run) -> Iterator[Finding]:
    if "weaknesses" not in run:
        facts = run.notes("traces")
        if len(facts["models"]) > 1:
            yield Finding(
                Topic.MODELS,
                "The models are not compared.",
                f"All of them answered the same {plural(facts['common_problems'], 'problem')}.",
            )
        return
    table, doubtful, tree = run["weaknesses"], run["doubtful_gold"], run["tree"]
    if len(differences := run["differences"]) == 1:
        yield _pair(differences.iloc[0], bool((run["paired"]["p_adjusted"] <= ALPHA).any()))
    own = table[table["scope"] == "own"]
    for row in own.head(SHOWN).itertuples():
        mode = tree.iloc[row.mode_id]
        where = row.label if mode["kind"] == "problem" else f"problems solved by {row.label}"
        yield Finding(
            Topic.MODELS,
            f"{row.model} has a weakness of its own, beyond its overall ability: {where}.",
            f"It is {percent(row.correct_rate, 0)} correct on these "
            f"{plural(row.n_problems, 'problem')}, against {percent(row.others_rate, 0)} for the "
            f"other models, and {percent(row.baseline, 0)} on all problems.",
            [clipped(example, 200) for example in mode["examples"][:2]],
            model=row.model,
            mode_id=row.mode_id,
            verdict="brittle",
            rate=row.correct_rate,
            baseline=row.baseline,
        )
    if own.empty:
        yield Finding(
            Topic.MODELS,
            "No model is shown to be weaker in a mode than its overall ability predicts.",
        )
    if len(doubtful):
        yield Finding(
            Topic.MODELS,
            f"{plural(len(doubtful), 'gold answer')} may be wrong: nearly every model gives the "
            "same other answer.",
            f"Without those problems, {table['holds_without_doubtful'].sum()} of the comparison's "
            f"{len(table)} findings hold." * bool(len(table)),
            advice="Read them in the explorer, or in doubtful_gold.csv. Checkpoints of one model "
            "also share their mistakes, so for those this shows little.",
        )


def _pair(row: pd.Series, differ_in_a_mode: bool) -> Finding:
    """Two models are often two checkpoints, and a finding in only one reads as a repair."""
    headline = f"{row['model']} and {row['rival']} are not shown to differ overall."
    if row["p"] <= ALPHA:
        headline = f"{row['model']} is more accurate than {row['rival']}."
    evidence = (
        f"On {plural(row['n_problems'], 'shared problem')}, {row['model']} does better on "
        f"{row['fixed']:,} and worse on {row['broken']:,}: {100 * row['difference']:+.1f} points "
        f"({100 * row['low']:+.1f} to {100 * row['high']:+.1f}; p = {p_value(row['p'])})."
    )
    if not differ_in_a_mode:
        evidence += (
            " No mode differs more than that, so a finding for only one of them is no repair."
        )
    advice = "For two checkpoints, brittlemap check tests each finding's change."
    return Finding(Topic.OVERVIEW, headline, evidence, advice=advice)
