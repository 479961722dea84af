"""Modes overlap, so many verdicts tell one finding. Here the findings are chosen and ranked.

The choice goes by scores, which are exact, and never by a simulated p-value or critical score.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from brittlemap.stats.permutation import ALPHA, crossed, scores
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import LONG, RESTATES, SHORT

MOST = 12  # findings of the problem, and again of the trace
# Of two modes that score nearly alike, the one whose label says more, and is true of every member,
# is reported. These are taken off the scores.
HANDICAP = {"operation": 0.1, "wording": 0.05, "topic": 0.3, "ambiguous": 0.5}
LENGTH, TASK, WORD = "length", "task", "word"


def forward_selection(
    strength: np.ndarray, adds: Callable[[list[int]], np.ndarray], most: int
) -> list[int]:
    """The strongest candidate, then the strongest of those that `adds` to the chosen, and so on.
    Candidates have a positive strength, and a tie goes to the first."""
    chosen: list[int] = []
    is_open = strength > 0
    while is_open.any() and len(chosen) < most:
        chosen.append(int(np.argmax(strength * is_open)))
        is_open &= adds(chosen)
        is_open[chosen] = False
    return chosen


def distinct(
    units: Units, score: np.ndarray, modes: pd.DataFrame, bar: float | None = None
) -> list[int]:
    """The findings among the modes with a nonzero `score`.

    After the strongest, each must pass the `bar`, by default Bonferroni's, both alone and given
    those before it, and not be their ancestor or descendant. Modes of the problem and of the trace
    answer different questions, so neither hides the other.
    """
    bar = bar or -special.ndtri(ALPHA / 2 / max(len(modes), 1) / len(units.views))
    handicap = modes[["kind", "measure"]].map(HANDICAP.get).astype(float).sum(axis=1)
    handicap += HANDICAP["ambiguous"] * modes.get("ambiguous", False)
    strength = (np.abs(score) - handicap.to_numpy()).clip(1e-9) * (score != 0)
    lines = {mode: _ancestors(mode, modes["parent_id"]) for mode in np.flatnonzero(score).tolist()}

    def adds(chosen: list[int]) -> np.ndarray:
        passes = np.minimum(np.abs(score), _given(units, np.sign(score), chosen)) > bar
        passes[[m for m in lines if m in lines[chosen[-1]] or chosen[-1] in lines[m]]] = False
        return passes

    of_problem = (modes["kind"] == "problem").to_numpy()
    families = strength * of_problem, strength * ~of_problem
    return [mode for family in families for mode in forward_selection(family, adds, MOST)]


def _given(units: Units, side: np.ndarray, chosen: list[int]) -> np.ndarray:
    """Each mode's score towards its `side`, within the strata that the chosen modes make."""
    again = []
    for view in units.views:
        shares = np.digitize(view.weights[:, chosen].toarray(), [1e-9, 0.5 - 1e-9])
        again.append(side * scores(view.weights, view.failure, crossed(view.strata, *shares.T)))
    return np.max(again, axis=0)


def _ancestors(mode: int, parents: pd.Series) -> set[int]:
    line = {mode}
    while pd.notna(parents[mode]):
        mode = int(parents[mode])
        line.add(mode)
    return line


def ranks(judged: pd.DataFrame, units: Mapping[str, Units]) -> pd.Series:
    """Number the reported rows. One that tells an earlier finding again gets that one's number.

    Two lengths tell one finding. So do two models' modes, if the later model has the verdict for
    both, and one of them loses half its score given the other.
    """
    table = judged.set_index(["model", "mode_id"])

    def repeats(row: Any, lead: Any) -> bool:
        if row.verdict != lead.verdict or (row.kind == "problem") != (lead.kind == "problem"):
            return False
        if row.mode_id == lead.mode_id or row.measure == lead.measure == "length":
            return True
        its, pair = table.loc[row.model], (row.mode_id, lead.mode_id)
        if row.model == lead.model or its["verdict"][lead.mode_id] != row.verdict:
            return False
        return any(
            _given(units[row.model], np.sign(row.score), [other])[one] < abs(its["score"][one]) / 2
            for one, other in (pair, pair[::-1])
        )

    leads: list[Any] = []
    rank = pd.Series(pd.NA, judged.index, "Int64")
    for row in _by_priority(judged).itertuples():
        at = next((at for at, lead in enumerate(leads) if repeats(row, lead)), len(leads))
        if at == len(leads):
            leads.append(row)
        rank[row.Index] = at + 1
    return rank


def says_little(found: pd.DataFrame) -> pd.Series:
    """Why a finding tells nothing to act on, or "": it is a `LENGTH` or is explained by one, it
    restates a `TASK`, or it is a `WORD` that may have several meanings. If such a word loses more
    than half of the successes, its lesser meanings cannot account for that."""
    row = found.reindex(columns=["measure", "length", "task", "ambiguous", "high", "baseline"])
    rules = {
        TASK: row["task"] == RESTATES,
        LENGTH: (row["measure"] == "length") | row["length"].isin([LONG, SHORT]),
        WORD: row["ambiguous"].isin([True]) & ~(row["high"] < row["baseline"] / 2),
    }
    return pd.Series(np.select(list(rules.values()), list(rules), ""), found.index)


def is_supported(row: Any) -> bool:
    """Does a brittle mode's interval for new problems lie below the baseline, by a point or more?
    Advice needs that."""
    if pd.notna(getattr(row, "held_out_rate", None)):
        return bool(row.held_out_high + 0.01 <= row.held_out_baseline)
    return bool(row.expected_high + 0.01 <= row.baseline)


def _by_priority(judged: pd.DataFrame) -> pd.DataFrame:
    """The reported rows: those that more models share first, then the stronger. Those that say
    little come last."""
    found = judged[judged["reported"]]
    models = found.groupby(["mode_id", "verdict"])["model"].transform("size")
    return found.iloc[np.lexsort((-found["score"].abs(), -models, says_little(found) != ""))]


def findings(judged: pd.DataFrame) -> pd.DataFrame:
    """The reported rows of `judge`'s table, in order. The first of a rank leads it."""
    return _by_priority(judged).sort_values("rank", kind="stable")
