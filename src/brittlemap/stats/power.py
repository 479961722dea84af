"""What the data could have shown, found by planting modes in them and running the test."""

from typing import Any

import numpy as np
from scipy import sparse

from brittlemap.core.phrasing import percent, plural
from brittlemap.stats.permutation import Test, max_test, null_of_sums, power_sums
from brittlemap.stats.units import Units

POWER = 0.8
SHARES = (0.1, 0.2, 0.5)  # of the units, for the planted mode: the first that can be detected
FEWEST_GROUPS = 20
DRAWS, FULL_DRAWS, PERMUTATIONS = 600, 8, 125
NO_STEPS, NO_FAILURES, NO_SUCCESSES = "no steps", "no failures", "no successes"
FEW_GROUPS, FEW_PROBLEMS, ONLY_SLIPS = "too few groups", "too few problems", "only slips"
LIMITS = {
    NO_FAILURES: "No trace fails in its reasoning, so there is nothing to compare.",
    ONLY_SLIPS: "Every reasoning failure is a slip in arithmetic, so none is left to compare.",
    NO_SUCCESSES: "No trace is correct, so there is nothing to compare.",
    NO_STEPS: "The replies have no steps (one sentence at most), so they cannot show where the "
    "reasoning breaks. Ask the model to show its work, or check which column was read.",
    FEW_GROUPS: "There are too few groups to rule anything out: the problems fall in {groups}, "
    "and each group counts as one observation. If `group` names a task or topic, and not variants "
    "of one problem, call it `skill`.",
    FEW_PROBLEMS: "There are too few problems to detect even a mode that always fails.",
}


def detectable(units: Units, critical: float, size: int, seed: int = 0) -> float | None:
    """The highest correctness at which a mode of `size` whole units, drawn at random, is called
    brittle four times in five. None when even one that always fails is not."""
    rng = np.random.default_rng(seed)
    failure, traces = units.failure, np.bincount(units.unit)
    _, strata, sizes = np.unique(units.strata, return_inverse=True, return_counts=True)
    inside = np.array([rng.choice(len(units), size, replace=False) for _ in range(DRAWS)])
    right = np.round((1 - failure) * traces).astype(int)[inside]

    def sums(values: np.ndarray) -> np.ndarray:
        cell = strata[inside] * DRAWS + np.arange(DRAWS)[:, None]
        return power_sums(values.ravel(), cell.ravel(), (len(sizes), DRAWS))

    def planted(harm: float) -> np.ndarray:
        """The failure of the modes' units, after each correct trace has that chance to fail."""
        lost = np.random.default_rng(seed).binomial(right, harm) / np.maximum(right, 1)
        return failure[inside] + lost * (1 - failure[inside])

    weights = sums(np.ones(inside.shape))
    outside = power_sums(failure, strata, (len(sizes), 1)) - sums(failure[inside])

    def least_harm(bar: float) -> float:
        low, high = 0.0, 1.01
        for _ in range(8):
            outcomes = planted(harm := min((low + high) / 2, 1))
            score = null_of_sums(sizes, weights, outside + sums(outcomes)).score(outcomes.sum(1))
            low, high = (low, harm) if (score > bar).mean() >= POWER else (harm, high)
        return high

    # The planted mode joins the family and changes the outcomes, and both move the critical score.
    outcomes, largest = planted(min(least_harm(critical), 1)), []
    for draw in range(FULL_DRAWS):
        mode, changed = np.zeros((len(units), 1)), failure.copy()
        mode[inside[draw]], changed[inside[draw]] = 1, outcomes[draw]
        family = sparse.hstack([units.weights, sparse.csc_array(mode)], format="csc")
        largest.append(max_test(family, changed, strata, PERMUTATIONS, rng).largest)
    bar = Test(np.zeros(0), np.concatenate(largest)).critical
    harm = least_harm(max(bar, critical) if units.is_sampled else bar)
    return None if harm > 1 else units.accuracy * (1 - harm)


def power(units: Units, critical: float, seed: int, stepless: bool = False) -> dict[str, Any]:
    """The smallest effect that could have been detected, or the `limit` that leaves none."""
    problems, accuracy = int(units.problem.max()) + 1, units.accuracy
    grouped, rate, size = len(units) < problems, None, max(1, round(SHARES[0] * len(units)))
    mended = int(np.sum(units.traces.get("mended", 0)))
    if not 1e-9 < accuracy < 1 - 1e-9:
        limit = NO_SUCCESSES if accuracy < 0.5 else ONLY_SLIPS if mended else NO_FAILURES
    elif stepless:
        limit = NO_STEPS
    elif grouped and len(units) < FEWEST_GROUPS:
        limit = FEW_GROUPS
    else:
        for share in SHARES:
            size = max(1, round(share * len(units)))
            if (rate := detectable(units, critical, size, seed)) is not None:
                break
        limit = "" if rate is not None else FEW_GROUPS if grouped else FEW_PROBLEMS
    facts = {
        "accuracy": accuracy,
        "problems": round(size * problems / len(units)),
        "correct_rate": rate,
        "units": size,
        "n_units": len(units),
        "grouped": grouped,
        "sampled": units.is_sampled,
        "mended": mended,
        "limit": limit,
    }
    return facts | {"statement": _statement(facts)}


def _statement(facts: dict[str, Any]) -> str:
    groups, mode = plural(facts["n_units"], "group"), plural(facts["problems"], "problem")
    if facts["limit"]:
        said = [LIMITS[facts["limit"]].format(groups=groups)]
    else:
        mode = f"{facts['units']} of the {groups} (about {mode})" if facts["grouped"] else mode
        rate, overall = percent(facts["correct_rate"], 0), percent(facts["accuracy"], 0)
        less = " or less" if facts["correct_rate"] >= 0.005 else ""
        said = [
            f"The test had {POWER:.0%} power to detect a mode (a kind of problem or step) of "
            f"{mode} at {rate} correct{less}, against {overall} overall."
        ]
        if facts["mended"]:
            said.append("Failures that are only slips in arithmetic count as correct here.")
        if facts["grouped"]:
            said.append("A mode that is spread evenly over the groups would be missed.")
    if facts["sampled"] and facts["limit"] in ("", FEW_GROUPS, FEW_PROBLEMS):
        said.append("This is for the test across problems. Samples of a problem were compared too.")
    return " ".join(said)
