"""Several models on the same problems: shared weaknesses, a model's own, and doubtful gold answers.

A model that is weaker everywhere loses most where problems are of middling difficulty, so a plain
paired test would call it weak in any large mode. These tests hold fixed how many models failed each
problem, and ask only *which* ones did. When ability and difficulty add on the log-odds scale (the
Rasch model), that answer does not depend on the problem, and so not on its modes.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy import special

from brittlemap.core.messages import say
from brittlemap.grading.equality import answer_key
from brittlemap.modes.members import agreed_members
from brittlemap.stats.findings import distinct
from brittlemap.stats.intervals import Z
from brittlemap.stats.paired import FLIPS, difference
from brittlemap.stats.permutation import ALPHA, Test, crossed, max_test, scores
from brittlemap.stats.units import LENGTHS, Units, by_plan, like_counts
from brittlemap.stats.verdicts import plain_test, verdicts

NEARLY_ALL, FEWEST_MODELS = 0.8, 3
FEWEST_PROBLEMS, SIMULATIONS = 10, 40
LEANS = 2.0  # the score from which a model counts towards a shared weakness
DIFFERENCES = "model rival n_problems fixed broken difference low high p"
WEAKNESSES = """scope model mode_id n_models n_problems correct_rate low high baseline others_rate
p_adjusted p_floor length expected_rate expected_low expected_high task task_names label kind
measure ambiguous failure_share correct_share reported"""

Panel = dict[str, Units]  # the same problems and modes, with each model's mean outcome on them


def panel(
    traces: pd.DataFrame,
    sentences: pd.DataFrame,
    members: pd.DataFrame,
    tree: pd.DataFrame,
    without: Iterable[str] = (),
    mistakes: pd.DataFrame | None = None,
) -> Panel:
    """The problems that every model finished, from a run's tables. If too few, it is empty.

    A right answer in the wrong format counts as right. Leaving it out would leave out the problem
    for every model, and keep only those that this model got wrong. With `mistakes`, so does a trace
    that a calculator would mend.
    """
    every = Units.stored(by_plan(traces, mistakes), sentences, members, len(tree))
    traces, models = every.traces.assign(correct=every.right_answer), traces["model"].nunique()
    kept = traces[(every.on_reasoning | traces["correct"]) & ~traces["problem_id"].isin(without)]
    kept = kept[kept.groupby("problem_id")["model"].transform("nunique") == models]
    first = kept.drop_duplicates("problem_id")
    if models < 2 or len(first) < FEWEST_PROBLEMS:
        say(
            f"There is nothing to compare. That takes two or more models, and {FEWEST_PROBLEMS} "
            f"problems that all of them finished. Models: {models}. Such problems: {len(first):,}."
        )
        return {}
    lengths = kept.groupby("problem_id")[LENGTHS].mean()
    problems = first.drop(columns=LENGTHS).join(lengths, on="problem_id")
    units = Units.of(problems, agreed_members(traces, every.members)[first.index])
    outcomes = kept.groupby(["problem_id", "model"])["correct"]
    correct, samples = (x.unstack().loc[lengths.index] for x in (outcomes.mean(), outcomes.size()))
    # Problems that the models sampled unequally often must not be exchanged.
    strata = crossed(units.strata, like_counts(*(units.total @ samples.to_numpy()).T))
    units = replace(units, strata=strata)
    return {model: units.with_outcomes(1 - correct[model]) for model in correct}


def _pooled(panel: Panel, models: Iterable[str]) -> Units:
    failed = np.mean([panel[model].failed for model in models], axis=0)
    return next(iter(panel.values())).with_outcomes(failed)


def _discordant(panel: Panel, model: str, rivals: list[str]) -> Units | None:
    """The units on which `model` and its rivals disagree, in strata of like difficulty. The
    outcome is how much more it fails than they all do. Elsewhere no permutation changes that."""
    units, failure = panel[model], pd.DataFrame({name: panel[name].failure for name in panel})
    compared, rest = failure[[model, *rivals]].to_numpy(), failure.drop(columns=[model, *rivals])
    rows = np.flatnonzero(np.ptp(compared, axis=1) > 1e-9)
    if not len(rows):
        return None
    total = np.round(compared.sum(axis=1) * max(1, 10 // compared.shape[1]))
    # The remaining models tell how hard a problem is, which guards against departures from Rasch.
    hardness = np.digitize(rest.mean(axis=1).fillna(0), [0.05, 0.25, 0.6])
    strata, excess = crossed(units.strata, total, hardness), compared[:, 0] - compared.mean(axis=1)
    return Units.in_strata(pd.DataFrame(), units.weights[rows], excess[rows], strata[rows])


def _relative_test(
    panel: Panel, model: str, rivals: list[str], tests: int, count: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """Is `model`, more than usually, the one that fails in some mode? Gives the scores, the
    p-values after Bonferroni's correction for so many `tests`, and the least that those can be."""
    count = max(count, int(2 * tests / ALPHA) - 1)  # so that a p-value can survive the correction
    test = Test(np.zeros(panel[model].members.shape[1]), np.zeros(count))
    if units := _discordant(panel, model, rivals):
        test = max_test(units.weights, units.failure, units.strata, count, rng)
    return test.score, np.minimum(test.p * tests, 1), tests / (count + 1)


def _others(panel: Panel, model: str) -> list[str]:
    return [other for other in panel if other != model]


def own_tests(panel: Panel, count: int, rng: Generator) -> pd.DataFrame:
    """A row for each model and mode, testing the model against all the others.

    `own` needs three things: the model is relatively weak there, after correction over modes and
    models; the mode is brittle for the model itself; and it does worse there than the others. Else
    a weakness that all share would pass for that of the model which has no other.
    """
    tests = len(panel) if len(panel) > 2 else 1  # two models make one two-sided test
    parts = []
    for model, own_rng in zip(panel, rng.spawn(len(panel)), strict=True):
        score, p, floor = _relative_test(panel, model, _others(panel, model), tests, count, own_rng)
        own = (p <= ALPHA) & (score > 0)
        if own.any():
            itself = plain_test(panel[model], count, own_rng)
            own &= (itself.p <= ALPHA) & (itself.score > 0)
            excess = panel[model].failure - _pooled(panel, _others(panel, model)).failure
            weights = panel[model].weights
            own &= excess @ weights > Z * np.sqrt(excess**2 @ (weights * weights))
        columns = {"relative_score": score, "p_own": p, "own": own, "p_floor": floor}
        parts.append(pd.DataFrame({"model": model, "mode_id": range(len(p)), **columns}))
    return pd.concat(parts, ignore_index=True)


def profiles(panel: Panel, count: int, seed: int) -> pd.DataFrame:
    """Each model's brittleness profile: a row for each model and mode, on the same problems."""
    rates = [
        units.rates().assign(
            others_rate=_pooled(panel, _others(panel, model)).rates()["correct_rate"],
            score=scores(units.weights, units.failure, units.strata),
        )
        for model, units in panel.items()
    ]
    return own_tests(panel, count, default_rng(seed)).join(pd.concat(rates, ignore_index=True))


def weaknesses(
    panel: Panel, profile: pd.DataFrame, tree: pd.DataFrame, count: int, seed: int
) -> pd.DataFrame:
    """Every weakness, shared and then of one model. The distinct ones are `reported`.

    A shared one is brittle for the models' mean outcome, and at least two models, and half of
    them, lean that way, so that one model cannot make a weakness shared.
    """
    pooled = _pooled(panel, panel)
    shared = verdicts(pooled, tree, count, seed)[0].join(pooled.shares())
    shared = shared.assign(scope="shared", model="all")
    shared["n_models"] = (profile["score"] > LEANS).groupby(profile["mode_id"]).sum()
    weak = (shared["verdict"] == "brittle") & (shared["n_models"] >= max(2, len(panel) / 2))
    families = [(pooled, shared, shared["score"] * weak)]
    for model in profile["model"][profile["own"]].unique():
        own = profile[profile["model"] == model].set_index("mode_id")
        own = own.assign(scope="own", n_models=1, p_adjusted=own["p_own"])
        if units := _discordant(panel, model, _others(panel, model)):
            families.append((units, own, own["relative_score"] * own["own"]))
    parts = []
    for units, table, score in families:
        found = distinct(units, score.to_numpy(), tree)
        table = table.assign(mode_id=table.index, reported=table.index.isin(found))
        parts.append(table.loc[score[score > 0].sort_values(ascending=False, kind="stable").index])
    table = pd.concat(parts, ignore_index=True).join(
        tree.filter(["label", "kind", "measure", "ambiguous"]), on="mode_id"
    )
    return table.reindex(columns=WEAKNESSES.split())


def telling_modes(panel: Panel, found: pd.DataFrame, tree: pd.DataFrame) -> list[int]:
    """The modes to draw: the weaknesses, then other distinct ones, strongest first."""
    pooled = _pooled(panel, panel)
    score = scores(pooled.weights, pooled.failure, pooled.strata)
    score *= (np.abs(score) > LEANS) & tree["parent_id"].notna().to_numpy()
    score *= pooled.members.sum(axis=0) >= FEWEST_PROBLEMS
    others = sorted(distinct(pooled, score, tree, LEANS), key=lambda mode: -abs(score[mode]))
    return list(dict.fromkeys([*found["mode_id"], *others]))


def paired_tests(panel: Panel, count: int, seed: int) -> pd.DataFrame:
    """For each pair of models, the mode in which they differ most from their usual difference."""
    rng, pairs, rows = default_rng(seed), list(combinations(panel, 2)), []
    rates = {model: units.rates() for model, units in panel.items()}
    for model, rival in pairs:
        score, p, floor = _relative_test(panel, model, [rival], len(pairs), count, rng)
        mode = int(np.abs(score).argmax())
        if score[mode] < 0:
            model, rival = rival, model
        ours, theirs = rates[model].loc[mode], rates[rival].loc[mode]
        row = {"model": model, "rival": rival, "mode_id": mode}
        row |= {"n_problems": int(ours["n_problems"]), **ours[["correct_rate", "baseline"]]}
        row |= {"rival_rate": theirs["correct_rate"], "rival_baseline": theirs["baseline"]}
        rows.append(row | {"p_adjusted": p[mode], "p_floor": floor})
    return pd.DataFrame(rows).sort_values("p_adjusted", kind="stable", ignore_index=True)


def differences(traces: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """The overall difference of each pair, the more accurate one being `model`. `p_adjusted` is
    corrected over the pairs."""
    models = dict(iter(traces[["model", "problem_id", "group", "correct"]].groupby("model")))
    rows = []
    for model, rival in combinations(models, 2):
        found = difference(models[rival], models[model], seed)
        if found["difference"] < 0:
            model, rival, found = rival, model, difference(models[model], models[rival], seed)
        rows.append({"model": model, "rival": rival, **found})
    table, pairs = pd.DataFrame(rows, columns=DIFFERENCES.split()), len(rows)
    floor = pairs / (FLIPS + 1) * (table["p"] >= 1 / (FLIPS + 1))  # an exact p-value has none
    return table.assign(p_adjusted=np.minimum(table["p"] * pairs, 1), p_floor=floor)


def ability_only(panel: Panel, rng: Generator) -> Panel:
    """Simulated outcomes: the models keep their overall ability, and the problems their difficulty,
    but no model has a weakness of its own."""
    failed = np.array([units.failed for units in panel.values()])
    difficulty = special.logit((failed.sum(axis=0) + 0.25) / (len(panel) + 0.5))
    weakness = special.logit(np.clip(failed.mean(axis=1, keepdims=True), 0.01, 0.99))
    drawn = rng.random(failed.shape) < special.expit(difficulty + weakness - weakness.mean())
    return {model: panel[model].with_outcomes(x) for model, x in zip(panel, drawn, strict=True)}


def false_alarms(panel: Panel, seed: int) -> list[bool]:
    """For each simulation by `ability_only`: is any model given a weakness of its own?"""
    rng = default_rng(seed)
    nulls = (ability_only(panel, rng) for _ in range(SIMULATIONS))
    return [bool(own_tests(null, 199, rng)["own"].any()) for null in nulls]


def holding(
    found: pd.DataFrame, trusted: Panel, tree: pd.DataFrame, count: int, seed: int
) -> np.ndarray:
    """Which of the `found` weaknesses are also weaknesses of another panel."""
    if not trusted or found.empty:
        return np.zeros(len(found), bool)
    still = weaknesses(trusted, profiles(trusted, count, seed), tree, count, seed)
    key = ["scope", "model", "mode_id"]
    return found.set_index(key).index.isin(still.set_index(key).index)


def doubtful_gold(traces: pd.DataFrame) -> pd.DataFrame:
    """Problems on which nearly every model gives the same answer, in most of its samples, and is
    marked wrong."""
    samples = traces.groupby(["problem_id", "model"])["model"].transform("size")
    wrong = traces.assign(samples=samples)[(traces["status"] == "wrong") & (traces["answer"] != "")]
    wrong = wrong.assign(key=wrong["answer"].map(answer_key))
    alike = wrong.groupby(["problem_id", "model", "key"])["model"].transform("size")
    usual = wrong[alike > wrong["samples"] / 2].rename(columns={"model": "agreeing"})
    summary = {"answer": "first", "agreeing": "nunique", "gold": "first", "question": "first"}
    agreed = usual.groupby(["problem_id", "key"], as_index=False).agg(summary).drop(columns="key")
    models = traces.groupby("problem_id")["model"].nunique()
    agreed["models"] = models.loc[agreed["problem_id"]].to_numpy()
    doubtful = agreed["agreeing"] >= np.maximum(NEARLY_ALL * agreed["models"], FEWEST_MODELS)
    ranked = agreed[doubtful].sort_values(["agreeing", "problem_id"], ascending=[False, True])
    return ranked.drop_duplicates("problem_id", ignore_index=True)
