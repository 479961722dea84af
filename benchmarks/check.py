"""The false claims and power of a check."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import main
from scipy import stats

import brittlemap as bm
from brittlemap.account.habits import habits
from brittlemap.core import sources
from brittlemap.core.matrices import beside
from brittlemap.pipeline.reuse import OF_THE_LOG

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from drawn import World, change, claims_any, sets  # noqa: E402

DESIGNS = {  # samples before, samples after, problems in a group
    "1 sample each": (1, 1, 1),
    "4 each, groups of 5": (4, 4, 5),
    "1 and 8": (1, 8, 1),
}


def pinned(part: str) -> list[Path]:
    return [sources.fetch(name) for name in sources.pins() if part in name]


def simulated(checks: int = 400) -> dict[str, Any]:
    """The share of checks with any claim, beside that of a plain paired test of the worst mode."""
    found = {}
    for name, (*samples, group_size) in DESIGNS.items():
        ours = plain = 0
        for seed in range(checks):
            world = World(group_size=group_size, seed=1000 + seed)
            before, after = (world.draw(world.chances(), count) for count in samples)
            ours += claims_any(change(before, after, seed=seed))
            plain += _plain_claim(before, after)
        found[name] = {"checks": checks, "claims": ours / checks, "plain test": plain / checks}
    return found


def _plain_claim(before: Any, after: Any) -> bool:
    """A sign test on the problems where the base's own traces are in its worst mode."""
    (traces, members), failed = before, ~before[0]["correct"].to_numpy()
    worst = np.argmax((failed - failed.mean()) @ members / np.sqrt(members.sum(axis=0) + 1))
    rates = [
        t.groupby("problem_id")["correct"].mean() for t in (traces[members[:, worst]], after[0])
    ]
    moved = (rates[1] - rates[0]).loc[lambda change: change.abs() > 0]
    return len(moved) > 0 and stats.binomtest(int((moved > 0).sum()), len(moved)).pvalue <= 0.05


def power(checks: int = 100) -> dict[str, Any]:
    """How often a rise from 50% to 70% is claimed, among 1,000 problems and 200 modes."""
    found = {}
    for weak, samples in [(50, 1), (100, 1), (200, 1), (300, 1), (50, 4)]:
        seen = 0
        for seed in range(checks):
            world = World(1000, 200, weak, seed=2000 + seed)
            logs = [world.draw(world.chances(rate), samples) for rate in (0.5, 0.7)]
            seen += sets(change(*logs, 499, seed))["change"][0] == "improved"
        found[f"{weak} problems x {samples}"] = seen / checks
    return found


@cache
def recorded() -> dict[str, pd.DataFrame]:
    """Logs with repeated samples. Algebra is left out only because it is slow to grade."""
    logs = {f"AMC {path.parts[-4]}": [path] for path in pinned("/amc2")}
    logs["reasoning-gym"] = [path for path in pinned("/zero-shot/") if "algebra" not in path.parts]
    tables = {name: bm.load_traces(paths) for name, paths in logs.items()}
    for table in tables.values():
        table.attrs = {}
    return tables


def splits(checks: int = 40) -> dict[str, Any]:
    """Any claim between disjoint samples of one recorded model. One map serves all the splits."""
    rng, found = np.random.default_rng(0), {}
    for name, traces in recorded().items():
        is_amc = name.startswith("AMC")
        fitted = bm.find_modes(traces.groupby("problem_id").head(8 if is_amc else 1))
        members = beside([fitted.place(traces).members, pd.get_dummies(traces["skill"])]).tocsr()
        shown = bm.mistakes(traces).query("source != 'habit'")
        shown = shown[~shown["mistake_id"].isin(OF_THE_LOG)]
        shown = pd.crosstab(shown["trace_id"], shown["mistake_id"])
        marks = beside([shown.reindex(traces["trace_id"], fill_value=0), habits(traces)]).tocsr()
        traces = traces[["problem_id", "group", "correct", "cause", "steps"]].reset_index()
        for first, second in [(1, 1), (8, 8), (2, 16)] if is_amc else [(1, 1)]:
            claims = 0
            for seed in range(checks):
                order = pd.Series(rng.random(len(traces))).groupby(traces["problem_id"]).rank()
                sides = [order <= first, (order > first) & (order <= first + second)]
                pair = [(traces[side], members[side.to_numpy()]) for side in sides]
                drawn = change(*pair, 999, seed)
                claims += claims_any(drawn, marks[drawn.pair.traces["index"].to_numpy()])
            found[f"{name}, {first} and {second}"] = f"{claims} of {checks}"
    return found


def refitted() -> dict[str, Any]:
    """The whole of `check`, with a map and findings made anew from each base."""
    found = {}
    for name, traces in recorded().items():
        for samples, checks in [(1, 40), (4, 15)] if name.startswith("AMC") else [(1, 15)]:
            claims = followed = 0
            for seed in range(checks):
                drawn = traces.sample(frac=1, random_state=seed).groupby("problem_id")
                pair = drawn.head(samples), drawn.tail(samples)
                result = bm.check(*pair, permutations=999, seed=seed)
                changes = {*result.changes["change"], *result.findings["change"]}
                claims += changes != {"none shown"} or result.shifts["moved"].any()
                followed += result.findings["finding"].any()
            figures = f"{claims} of {checks}; {followed} bases had a finding"
            found[f"{name}, {samples} and {samples}"] = figures
    return found


if __name__ == "__main__":
    main(simulated, power, splits, refitted)
