"""What a check found, as cards. The overall change comes first, shown or not."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from brittlemap.core.columns import Cause
from brittlemap.core.findings import Finding, Topic
from brittlemap.report.cards import in_order
from brittlemap.report.words import card
from brittlemap.stats.check.change import NONE_SHOWN, OVERALL, WORSENED
from brittlemap.stats.check.tables import TASK, Tables
from brittlemap.stats.permutation import ALPHA


def cards(tables: Tables, traces: pd.DataFrame, base: str, notes: Sequence[str]) -> list[Finding]:
    """With several new models, each has its overall card and its changes; the last has all."""
    found, several = [], len(tables.changes) > 1
    for change in tables.changes.itertuples():
        is_last = change.model == tables.changes["model"].iloc[-1]
        rows = tables.findings[tables.findings["model"] == change.model]
        shifts = tables.shifts[(tables.shifts["model"] == change.model) & tables.shifts["moved"]]
        found.append(_overall(change, traces, base, rows, len(tables.changes)))
        for row in shifts[shifts["what"] == "cause"].itertuples():
            if row.name != Cause.REASONING:
                found.append(_moved(Topic.CAUSE, "cause_change", row, several, cause=row.name))
        for row in rows[rows["reported"]].itertuples():
            if row.change != NONE_SHOWN or (is_last and row.verdict == "brittle"):
                found.append(_mode(row, shifts, several, change.n_problems > 0))
        if is_last:
            found += _habits(shifts, several)
    if not (tables.findings["verdict"] == "brittle").any():
        found.append(card(Topic.NOTE, "nothing_followed", {"base": base}))
    return in_order([*found, *(Finding(Topic.NOTE, note) for note in notes)])


def _overall(row: Any, traces: pd.DataFrame, base: str, sets: pd.DataFrame, logs: int) -> Finding:
    sides = [traces[traces["model"] == model].groupby("problem_id") for model in (base, row.model)]
    if not row.n_problems:
        before, after = (side["correct"].mean().mean() for side in sides)
        facts = {"base": base, "model": row.model, "before": before, "after": after}
        return card(Topic.OVERVIEW, "unpaired", facts, model=row.model)
    needed = ALPHA * OVERALL / logs
    facts = {
        "row": row,
        "base": base,
        "needed": needed,
        "too_few": 2 * 0.5**row.n_units > needed,  # even if every unit changed the same way
        "worse_somewhere": (sets["change"] == WORSENED).any(),
        "samples": [side.size().mean() for side in sides],
        "unshared": sum(side.ngroups - row.n_problems for side in sides),
    }
    numbers = {"model": row.model, "rate": row.after, "baseline": row.before}
    return card(Topic.OVERVIEW, "change", facts, **numbers)


def _mode(row: Any, shifts: pd.DataFrame, several: bool, paired: bool) -> Finding:
    is_step = row.kind not in (TASK, "problem")
    uses = shifts[(shifts["what"] == "use") & shifts["mode_id"].isin([row.mode_id])].itertuples()
    facts = {"is_task": row.kind == TASK, "is_step": is_step, "uses": list(uses), "paired": paired}
    topic = Topic.TRACE if is_step else Topic.PROBLEM
    mode_id = None if row.kind == TASK else int(row.mode_id)
    return _moved(topic, "mode_change", row, several, facts, mode_id=mode_id)


def _habits(shifts: pd.DataFrame, several: bool) -> Iterator[Finding]:
    for row in shifts[shifts["what"] == "length"].itertuples():
        yield card(Topic.NOTE, "length_change", {"row": row, "several": several}, model=row.model)
    if uses := list(shifts[shifts["what"] == "use"].drop_duplicates("name").itertuples()):
        facts = {"row": uses[0], "several": several}
        facts["more"] = [use for use in uses if use.after > use.before]
        facts["less"] = [use for use in uses if use.after < use.before]
        yield card(Topic.NOTE, "use_change", facts, model=uses[0].model)


def _moved(
    topic: Topic, kind: str, row: Any, several: bool, facts: dict | None = None, **fields: Any
) -> Finding:
    """A card for a rate that went from the row's `before` to its `after`."""
    facts = {"row": row, "several": several, **(facts or {})}
    return card(topic, kind, facts, model=row.model, rate=row.after, baseline=row.before, **fields)
