"""The paper's claims, put to this study's traces. Patterns and rules make no use of outcomes."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import special

from brittlemap.core.cases import CALCULATION, REASONING
from brittlemap.stats.permutation import ALPHA
from brittlemap.stats.validation.methods import Subject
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


def judge_claims(
    subject: Subject, diagnoses: pd.DataFrame, count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """A row for each claim, with its verdict and the figures behind it."""
    patterns = pd.Series(PROCEDURAL | BRITTLE)
    bearing = subject.units.with_modes(np.column_stack([subject.matching(p) for p in patterns]))
    table, test = bearing.rates(), plain_test(bearing, count, rng)
    is_procedural, enough = patterns.index.isin(PROCEDURAL), table["n_units"] >= FEWEST_UNITS
    is_brittle = (test.p <= ALPHA) & (test.score > 0)
    holds = np.where(is_procedural, table["low"] >= NEAR_PERFECT, is_brittle)
    too_mild = 1 - table["low"] < BRITTLE_FACTOR * (1 - table["baseline"])
    fails = np.where(is_procedural, table["high"] < NEAR_PERFECT, too_mild)
    table = table.assign(
        claim=patterns.index,
        pattern=patterns.to_numpy(),
        verdict=np.select([enough & holds, enough & fails], [SUPPORTED, NOT_SUPPORTED], TOO_LITTLE),
        p=test.p,
        p_floor=1 / (count + 1),
    )
    counts = Counter(diagnoses["category"][diagnoses["model"] == subject.model])
    reasoning, calculation = counts[REASONING], counts[CALCULATION]
    is_refuted = special.bdtr(reasoning, reasoning + calculation, 0.5) <= ALPHA / 2
    categories = {
        "claim": "Reasoning errors outnumber calculation errors",
        "verdict": NOT_SUPPORTED if is_refuted else UNTESTABLE,
        "reasoning": reasoning,
        "calculation": calculation,
    }
    return pd.concat([pd.DataFrame([categories]), table], ignore_index=True)
