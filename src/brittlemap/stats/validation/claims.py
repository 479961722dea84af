"""The paper's claims, put to this study's traces. Patterns and rules make no use of outcomes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, stats

from brittlemap.core.cases import CALCULATION, REASONING
from brittlemap.core.phrasing import intervals, p_value, percent, plural
from brittlemap.modes.sentences import matching
from brittlemap.stats.permutation import ALPHA
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import plain_test

SUPPORTED, NOT_SUPPORTED, TOO_LITTLE = "supported", "not supported", "too little data"
UNTESTABLE = "cannot be judged"
FEWEST_UNITS = 5
NEAR_PERFECT = 0.9
BRITTLE_FACTOR = 2  # the paper's brittle clusters fail 3.6 times as often as its baseline, or more

# A trace bears on a claim when one of its sentences matches.
PROCEDURAL = {
    "Totalling costs is near perfect": r"\btotal (cost|price|amount spent)",
    "Sequential calculation is near perfect": r"^(first|then|next|finally)\b.*\d.*=",
}
BRITTLE = {
    "Equations are brittle": r"\b(equations?|substitut\w+|simplif\w+|solv\w+ for)\b",
    "Ages are brittle": r"\b(ages?|years? old|older|younger)\b",
    "Rounding is brittle": r"\bround(s|ed|ing)?\b.*\b(up|down|off|nearest)\b",
    "Restricted combinations are brittle": (
        r"\b(combinations?|permutations?|(number of|possible|different) ways)\b"
    ),
}
RULES = (
    "Categories: not supported when calculation errors are the more common, by a two-sided sign "
    "test at 5%. Otherwise it cannot be judged, because Reasoning Error is also what an analyst "
    "says when it finds no other fault, so its count is no evidence. Near "
    f"perfect: supported when the 95% interval lies above {NEAR_PERFECT:.0%}, not supported when "
    "it lies below. Brittle: supported when failure is raised by the permutation test, adjusted "
    f"over these claims; otherwise not supported when the interval rules out {BRITTLE_FACTOR} "
    f"times the overall failure rate. Anything else, or fewer than {FEWEST_UNITS} independent "
    "units, is too little data."
)


def judge_claims(
    traces: pd.DataFrame,
    sentences: pd.DataFrame,
    diagnoses: pd.DataFrame,
    units: Units,
    count: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    patterns = PROCEDURAL | BRITTLE
    members = np.column_stack(
        [matching(pattern, traces, sentences) for pattern in patterns.values()]
    )
    bearing = replace(units, members=sparse.csr_array(members))
    test = plain_test(bearing, count, rng)
    table = bearing.rates().assign(claim=list(patterns), score=test.score, p=test.p)
    table["shown"] = intervals(table, "correct_rate", "low", "high")
    rows = [_categories(diagnoses)]
    for row in table.itertuples():
        if row.claim in PROCEDURAL:
            holds, fails = row.low >= NEAR_PERFECT, row.high < NEAR_PERFECT
        else:
            holds = row.p <= ALPHA and row.score > 0
            fails = 1 - row.low < BRITTLE_FACTOR * (1 - units.accuracy)
        enough = row.n_units >= FEWEST_UNITS
        evidence = (
            f"{row.shown} correct on {plural(row.n_problems, 'problem')}, against "
            f"{percent(units.accuracy)} overall; "
            f"p {'≤' if row.p <= 1 / (count + 1) else '='} {p_value(row.p)}"
        )
        verdict = _verdict(enough and holds, enough and fails)
        rows.append((row.claim, verdict, evidence if row.n_problems else "no sentence bears on it"))
    return pd.DataFrame(rows, columns=["claim", "verdict", "evidence"])


def _categories(diagnoses: pd.DataFrame) -> tuple[str, str, str]:
    reasoning, calculation = (
        int((diagnoses["category"] == c).sum()) for c in (REASONING, CALCULATION)
    )
    p = stats.binomtest(reasoning, reasoning + calculation).pvalue if reasoning + calculation else 1
    return (
        "Reasoning errors outnumber calculation errors",
        NOT_SUPPORTED if p <= ALPHA and calculation > reasoning else UNTESTABLE,
        f"{reasoning:,} against {calculation:,}, model-labelled",
    )


def _verdict(holds: bool, fails: bool) -> str:
    return SUPPORTED if holds else NOT_SUPPORTED if fails else TOO_LITTLE
