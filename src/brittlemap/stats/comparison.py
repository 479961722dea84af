"""Several models on the same problems: shared weaknesses, a model's own, and doubtful gold answers.

A model that is weaker everywhere loses most where problems are of middling difficulty, so a plain
paired test would call it weak in any large mode. These tests hold fixed how many models failed each
problem, and ask only *which* ones did. When ability and difficulty add on the log-odds scale (the
Rasch model), that answer does not depend on the problem, and so not on its modes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse, special

from brittlemap.core.matrices import averaging
from brittlemap.core.messages import say
from brittlemap.core.phrasing import plural
from brittlemap.grading.equality import answer_key
from brittlemap.modes.members import agreed_members
from brittlemap.stats import verdicts
from brittlemap.stats.evidence import Evidence
from brittlemap.stats.permutation import ALPHA, Test, crossed, max_test, scores
from brittlemap.stats.units import Units

NEARLY_ALL, FEWEST_MODELS = 0.8, 3
FEWEST_PROBLEMS = 10
LEANS = 2.0  # the score from which a model counts towards a shared weakness


def _why_not(traces: pd.DataFrame, models: int) -> str:
    """Why there is no comparing that many models on these traces, or "" if there is."""
    if models < 2:
        return "There is nothing to compare: that takes the traces of at least two models."
    common = int((traces.groupby("problem_id")["model"].nunique() == models).sum())
    if common < FEWEST_PROBLEMS:
        return (
            f"There is nothing to compare: the {models} models all finished only "
            f"{plural(common, 'problem')}, and it takes {FEWEST_PROBLEMS}."
        )
    return ""


@dataclass(frozen=True)
class Panel:
    """The problems that every model answered. `pooled` has a row for each: the mean outcome."""

    pooled: Units
    failed: np.ndarray  # problems by models
    models: list[str]

    @classmethod
    def of(cls, traces: pd.DataFrame, members: sparse.csr_array, lengths: np.ndarray) -> "Panel":
        """`members` must give each problem the same modes for every model."""
        if reason := _why_not(traces, traces["model"].nunique()):
            say(reason)
        correct = traces.pivot_table("correct", "problem_id", "model").dropna().astype(float)
        problem = correct.index.get_indexer(traces["problem_id"])
        rows = np.flatnonzero(problem >= 0)
        first = rows[np.unique(problem[rows], return_index=True)[1]]
        problems = traces.iloc[first].assign(correct=correct.mean(axis=1).to_numpy())
        pooled = Units.of(problems, members[first], averaging(problem[rows]) @ lengths[rows])
        # Problems that the models sampled unequally often must not be exchanged.
        counts = traces.groupby(["problem_id", "model"]).size().unstack().loc[correct.index]
        pooled = replace(pooled, samples=counts.to_numpy())
        return cls(pooled, 1 - correct.to_numpy(), list(correct.columns))

    def units(self, model: int) -> Units:
        return self.pooled.with_outcomes(self.failed[:, model])

    def with_outcomes(self, failed: np.ndarray) -> "Panel":
        return replace(self, pooled=self.pooled.with_outcomes(failed.mean(axis=1)), failed=failed)


def reasoning_panel(evidence: Evidence, without: Iterable[str] = ()) -> Panel | None:
    """The panel of reasoning failures, `without` some problems. If there is none, it says why.

    A right answer in the wrong format counts as right. Leaving it out would leave out the problem
    for every model, and keep only those that this model got wrong.
    """
    traces, right = evidence.traces, evidence.right_answer
    rows = np.flatnonzero((evidence.judged | right) & ~traces["problem_id"].isin(list(without)))
    kept = traces.assign(correct=traces["correct"] | right).iloc[rows]
    if reason := _why_not(kept, traces["model"].nunique()):
        say(reason)
        return None
    members = agreed_members(traces, evidence.members)
    return Panel.of(kept, members[rows], evidence.lengths[rows])


def relative_test(
    panel: Panel, model: int, rivals: list[int], count: int, rng: np.random.Generator
) -> Test:
    """Is `model`, more than usually, the one that fails, on the problems of some mode?"""
    failure = panel.pooled.mean @ panel.failed
    compared = failure[:, [model, *rivals]]
    # Where all agree, no permutation changes anything.
    rows = np.flatnonzero(np.ptp(compared, axis=1) > 1e-9)
    if not len(rows):
        modes = panel.pooled.weights.shape[1]
        return Test(np.zeros(modes), np.zeros(count))
    total = np.round(compared.sum(axis=1) * max(1, 10 // compared.shape[1]))
    # The remaining models tell how hard a problem is, which guards against departures from Rasch.
    rest = np.delete(failure, [model, *rivals], axis=1)
    hardness = np.digitize(rest.sum(axis=1) / max(rest.shape[1], 1), [0.05, 0.25, 0.6])
    strata = crossed(panel.pooled.strata, total, hardness)[rows]
    excess = (compared[:, 0] - compared.mean(axis=1))[rows]
    return max_test(sparse.csc_array(panel.pooled.weights[rows]), excess, strata, count, rng)


def _enough(count: int, tests: int) -> int:
    """Enough permutations that a p-value can survive Bonferroni's correction for `tests` tests."""
    return max(count, int(2 * tests / ALPHA) - 1)


def own_tests(panel: Panel, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each model and mode, testing the model against all the others.

    `own` needs two things: the model is relatively weak there, after correction over modes and
    models; and the mode is brittle for the model itself.
    """
    everyone = range(len(panel.models))
    tests = len(everyone) if len(everyone) > 2 else 1  # two models make one two-sided test
    parts = []
    for model in everyone:
        rivals = [other for other in everyone if other != model]
        test = relative_test(panel, model, rivals, _enough(count, tests), rng)
        p = np.minimum(test.p * tests, 1)
        own = (p <= ALPHA) & (test.score > 0)
        if own.any():
            itself = verdicts.plain_test(panel.units(model), count, rng)
            own &= (itself.p <= ALPHA) & (itself.score > 0)
        columns = {"relative_score": test.score, "p_own": p, "own": own}
        columns["p_floor"] = tests / (len(test.largest) + 1)
        parts.append(
            pd.DataFrame({"model": panel.models[model], "mode_id": range(len(p)), **columns})
        )
    return pd.concat(parts, ignore_index=True)


def profiles(panel: Panel, count: int, seed: int) -> pd.DataFrame:
    """Each model's brittleness profile: a row for each model and mode, on the same problems."""
    parts = []
    for model in range(len(panel.models)):
        units = panel.units(model)
        others = pd.DataFrame(panel.failed).drop(columns=model).mean(axis=1).to_numpy(float)
        rest = panel.pooled.with_outcomes(others)
        parts.append(
            units.rates().assign(
                baseline=units.accuracy,
                others_rate=rest.rates()["correct_rate"],
                score=scores(units.weights, units.failure, units.strata),
            )
        )
    return own_tests(panel, count, np.random.default_rng(seed)).join(
        pd.concat(parts, ignore_index=True)
    )


def shared_tests(panel: Panel, profile: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """The verdicts on the models' mean outcome. A brittle one stands only if at least two models,
    and half of them, lean the same way, so that one model cannot make a weakness shared."""
    table = verdicts.judge(panel.pooled, count, seed)
    table["n_models"] = (profile["score"] > LEANS).groupby(profile["mode_id"]).sum()
    shared = (table["verdict"] == "brittle") & (table["n_models"] >= max(2, len(panel.models) / 2))
    table["verdict"] = np.where(shared, "brittle", "inconclusive")
    return table


def without_repeats(panel: Panel, ranked: pd.Series) -> list[int]:
    """Of modes ranked best first, the positions of those that overlap no better one by much."""
    columns = panel.pooled.weights[:, ranked.to_numpy()]
    sizes = (columns > 0).sum(axis=0)
    within = ((columns > 0).astype(np.int32).T @ (columns > 0)).toarray() / np.minimum.outer(
        sizes, sizes
    )
    kept: list[int] = []
    for at in range(len(ranked)):
        if not (within[at, kept] > 0.5).any():
            kept.append(at)
    return kept


def telling_modes(
    panel: Panel, shared: pd.DataFrame, found: pd.DataFrame, nodes: pd.DataFrame
) -> list[int]:
    """The modes to draw: the weaknesses, then others in the order of their evidence."""
    usable = (nodes["kind"] != "wording") & nodes["parent_id"].notna() & (shared["n_problems"] >= 5)
    ranked = shared["score"][usable].abs().sort_values(ascending=False, kind="stable").index
    others = ranked[without_repeats(panel, ranked.to_series())]
    return list(dict.fromkeys([*found["mode_id"], *others]))


def weaknesses(
    panel: Panel,
    profile: pd.DataFrame,
    shared: pd.DataFrame,
    nodes: pd.DataFrame,
    count: int,
    seed: int,
) -> pd.DataFrame:
    """The shared weaknesses and each model's own, each reported once."""
    found = verdicts.distinct_findings(panel.pooled, shared, nodes)
    shared = verdicts.without_own_length(shared, nodes)
    parts = [shared.loc[found].assign(scope="shared", model="all", mode_id=found)]
    of_problem = profile["mode_id"].map(nodes["kind"] == "problem")
    for _, own in profile[profile["own"]].groupby(["model", of_problem]):
        own = own.sort_values("relative_score", ascending=False, kind="stable")
        own = own.iloc[without_repeats(panel, own["mode_id"])]
        parts.append(own.assign(scope="own", n_models=1, p_adjusted=own["p_own"]))
    columns = """scope model mode_id n_models n_problems correct_rate low high baseline others_rate
        p_adjusted p_floor length expected_rate expected_low expected_high task task_names"""
    table = pd.concat(parts, ignore_index=True).reindex(columns=columns.split())
    return table.astype({"mode_id": int, "n_models": int, "n_problems": int})


def still_hold(found: pd.DataFrame, panel: Panel | None, count: int, seed: int) -> list[bool]:
    """Whether each weakness passes the same tests on another panel."""
    if found.empty or panel is None:
        return [False] * len(found)
    profile = profiles(panel, count, seed)
    shared = shared_tests(panel, profile, count, seed)
    holds = {("all", mode) for mode in np.flatnonzero(shared["verdict"] == "brittle")}
    holds |= set(
        zip(profile["model"][profile["own"]], profile["mode_id"][profile["own"]], strict=True)
    )
    return [pair in holds for pair in zip(found["model"], found["mode_id"], strict=True)]


def paired_tests(panel: Panel, count: int, seed: int) -> pd.DataFrame:
    """For each pair of models, the mode in which they differ most from their usual difference."""
    rng, pairs = np.random.default_rng(seed), list(combinations(range(len(panel.models)), 2))
    rows = []
    for one, other in pairs:
        test = relative_test(panel, one, [other], _enough(count, len(pairs)), rng)
        mode = int(np.abs(test.score).argmax())
        if test.score[mode] < 0:
            one, other = other, one
        inside, right = panel.pooled.traces_in(mode), 1 - panel.failed[:, [one, other]]
        rates = right[inside].mean(axis=0) if inside.any() else [np.nan] * 2
        p = min(1.0, test.p[mode] * len(pairs))
        rows.append(
            [
                panel.models[one],
                panel.models[other],
                mode,
                inside.sum(),
                *rates,
                *right.mean(axis=0),
                p,
                len(pairs) / (len(test.largest) + 1),
            ]
        )
    columns = """model rival mode_id n_problems correct_rate rival_rate baseline rival_baseline
        p_adjusted p_floor"""
    return pd.DataFrame(rows, columns=columns.split()).sort_values(
        "p_adjusted", kind="stable", ignore_index=True
    )


def ability_only(panel: Panel, rng: np.random.Generator) -> Panel:
    """Simulated outcomes: the models keep their overall ability, and the problems their difficulty,
    but no model has a weakness of its own."""
    models = len(panel.models)
    difficulty = special.logit((panel.failed.sum(axis=1) + 0.25) / (models + 0.5))
    weakness = special.logit(np.clip(panel.failed.mean(axis=0), 0.01, 0.99))
    risk = special.expit(difficulty[:, None] + weakness - weakness.mean())
    return panel.with_outcomes((rng.random(risk.shape) < risk).astype(float))


def doubtful_gold(traces: pd.DataFrame) -> pd.DataFrame:
    """Problems on which nearly every model gives the same answer, in most of its samples, and is
    marked wrong."""
    samples = traces.groupby(["problem_id", "model"])["model"].transform("size")
    wrong = traces.assign(samples=samples)[(traces["status"] == "wrong") & (traces["answer"] != "")]
    wrong = wrong.assign(key=wrong["answer"].map(answer_key))
    alike = wrong.groupby(["problem_id", "model", "key"])["model"].transform("size")
    agreed = (
        wrong[alike > wrong["samples"] / 2]
        .groupby(["problem_id", "key"])
        .agg(
            answer=("answer", "first"),
            agreeing=("model", "nunique"),
            gold=("gold", "first"),
            question=("question", "first"),
        )
    )
    agreed = agreed.reset_index().drop(columns="key")
    models = traces.groupby("problem_id")["model"].nunique()
    agreed["models"] = models.loc[agreed["problem_id"]].to_numpy()
    doubtful = agreed["agreeing"] >= np.maximum(NEARLY_ALL * agreed["models"], FEWEST_MODELS)
    ranked = agreed[doubtful].sort_values(["agreeing", "problem_id"], ascending=[False, True])
    return ranked.drop_duplicates("problem_id", ignore_index=True)
