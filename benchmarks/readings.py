"""Whether what is said beside a verdict is true, on made-up modes whose truth is known.

python benchmarks/readings.py [--row NAME]
"""

from typing import Any

import numpy as np
import pandas as pd
from harness import main
from scipy import special

import brittlemap as bm
from brittlemap.stats.expected import expected, real_share
from brittlemap.stats.permutation import ALPHA, scores
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import plain_test

DROPS = {"false": 0.0, "weak": 0.1, "strong": 0.35}  # in the correctness of one real mode
FAILURE, FINDINGS, POWER_DRAWS, LENGTH_DRAWS = 0.2, 150, 200, 40


def traces_of(failed: np.ndarray, **columns: Any) -> pd.DataFrame:
    each = np.arange(len(failed))
    return pd.DataFrame({"correct": ~failed, "problem_id": each, "group": each} | columns)


def expected_rates() -> dict[str, Any]:
    """The mean errors, in points, of the top brittle finding's rate and of `expected_rate`."""
    rng, found = np.random.default_rng(0), {}
    for problems in (1200, 400):
        members = rng.random((problems, 100)) < 0.1
        units = Units.of(traces_of(np.arange(problems) % 5 == 0), members)
        critical = plain_test(units, 1999, rng).critical
        for kind, drop in DROPS.items():
            rows = []
            while len(rows) < FINDINGS:
                risk = FAILURE + drop * members[:, rng.integers(100)]
                trial = units.with_outcomes(rng.random(problems) < risk)
                score = scores(trial.weights, trial.failure, trial.strata)
                if score[top := int(score.argmax())] > critical:
                    seen, typical = trial.with_modes(members[:, [top]]), real_share(score, critical)
                    row = seen.rates().assign(truth=1 - risk[members[:, top]].mean())
                    rows.append(
                        row.join(expected(row, trial.overall(), score[[top]], critical, typical))
                    )
            table = pd.concat(rows)
            errors = 100 * table[["correct_rate", "expected_rate"]].sub(table["truth"], axis=0)
            covers = table["truth"].between(table["expected_low"], table["expected_high"]).mean()
            found[f"{problems}, {kind}"] = errors.mean().round(1).to_dict() | {"covers": covers}
    return found


def powers() -> dict[str, Any]:
    """How often the whole test finds the mode that the power statement describes."""
    rng, found = np.random.default_rng(0), {}
    layouts = {
        "600 problems": np.ones(600, int),
        "40 equal groups": np.full(40, 15),
        "40 unequal groups": rng.geometric(1 / 15, 40),
        "150 unequal groups": rng.geometric(1 / 4, 150),
    }
    for layout, sizes in layouts.items():
        group = np.repeat(np.arange(len(sizes)), sizes)
        members = (rng.random((len(sizes), 100)) < 0.1)[group]
        traces = traces_of(rng.random(len(group)) < FAILURE, group=group)
        claim = bm.judge(traces, dict(enumerate(members.T)), permutations=999).attrs["power"]
        claim, units, seen = claim["unnamed"], Units.of(traces), 0
        harm = 1 - claim["correct_rate"] / claim["accuracy"]
        for _ in range(POWER_DRAWS):
            inside = np.isin(group, rng.choice(len(sizes), claim["units"], replace=False))
            failed = np.where(inside & (rng.random(len(group)) < harm), 1, units.failed)
            trial = units.with_modes(np.column_stack([inside, members])).with_outcomes(failed)
            test = plain_test(trial, 199, rng)
            seen += int(test.p[0] <= ALPHA and test.score[0] > 0)
        claimed = {"problems": claim["problems"], "at": round(claim["correct_rate"], 2)}
        found[layout] = claimed | {"found": seen / POWER_DRAWS}
    return found


def length_readings() -> dict[str, Any]:
    """What is said of a mode that goes closely with length, for each true cause of failure."""
    rng, found = np.random.default_rng(0), {}
    for cause, slope, effect in (("the mode", 0, 1.1), ("both", 0.4, 0.8), ("length", 1.3, 0)):
        readings = []
        for _ in range(LENGTH_DRAWS):
            length, members = rng.normal(size=900), rng.random((30, 900)) < 0.15
            members[0] = length + rng.normal(0, 0.5, 900) > 1
            failed = rng.random(900) < special.expit(slope * length + effect * members[0] - 1.8)
            traces = traces_of(failed, question=["?" * int(n) for n in np.exp(6 + length / 2)])
            table = bm.judge(traces, dict(enumerate(members)), permutations=199)
            readings.append(table["length"][0] or "no verdict")
        found[cause] = pd.Series(readings).value_counts().to_dict()
    return found


if __name__ == "__main__":
    main(expected_rates, powers, length_readings)
