"""What an arm gained over another, with an interval for new problems and new training seeds."""

import pandas as pd

from brittlemap.stats.paired import difference

NONE, RANDOM, CHOSEN = "no repair", "random data", "chosen data"
ARMS = (NONE, RANDOM, CHOSEN)
WEAK, REST, ALL = "weak", "rest", "all"
NAMES = {"n_units": "n_groups", "after": "correct_rate", "before": "against_rate"}
COLUMNS = ["part", "problems", "arm", "against", "n_problems", *NAMES.values()]


def gains(results: pd.DataFrame) -> pd.DataFrame:
    """From graded traces (part, weak, problem_id, group, arm, seed, correct) to a row for each
    part, set of problems and comparison."""
    rows = []
    for part, traces in results.groupby("part", sort=False):
        sets = {WEAK: traces[traces["weak"]], REST: traces[~traces["weak"]], ALL: traces}
        for name in (name for name in sets if len(sets[name])):
            arms = dict(iter(sets[name].groupby("arm")))
            for arm, other in ((CHOSEN, RANDOM), (CHOSEN, NONE), (RANDOM, NONE)):
                named = {"part": part, "problems": name, "arm": arm, "against": other}
                rows.append(named | difference(arms[other], arms[arm], runs="seed"))
    return pd.DataFrame(rows).rename(columns=NAMES)[[*COLUMNS, "difference", "low", "high", "p"]]
