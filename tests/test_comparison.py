import numpy as np
import pandas as pd
import pytest
from drawn import members_of, traces_of
from scipy import special, stats

import brittlemap as bm
from brittlemap.stats.paired import difference

N = 800


def tree_of(count):
    table = {"label": range(count), "parent_id": None, "kind": "operation", "measure": "presence"}
    return pd.DataFrame(table)


def panel_from(traces, masks, **options):
    sentences = bm.sentences(traces.assign(steps=[[]] * len(traces)))
    tables = traces, sentences, members_of(traces, masks), tree_of(masks.shape[1])
    return bm.compare.panel(*tables, **options)


def panel_of(failed, modes):
    models = failed.shape[1]
    problem = np.tile([f"{number:04}" for number in range(N)], models)
    model = np.repeat(list("abcdef")[:models], N)
    traces = traces_of(failed.T.ravel(), model=model, problem_id=problem)
    return panel_from(traces, np.tile(modes, (models, 1)))


def weaknesses(panel):
    profile = bm.compare.profiles(panel, 499, 0)
    found = bm.compare.weaknesses(panel, profile, tree_of(profile["mode_id"].max() + 1), 499, 0)
    return found[["scope", "model", "mode_id", "reported"]].to_numpy().tolist()


@pytest.fixture
def world():
    """Thirty modes. The first ten make problems harder for every model."""
    rng = np.random.default_rng(0)
    modes = rng.random((N, 30)) < 0.15
    return rng, modes, rng.normal(size=N) + modes[:, :10].sum(axis=1) - 3


@pytest.mark.parametrize("weakness", [(-1, 1), (-1.5, -0.5, 0, 1.5)])
def test_a_model_that_is_weaker_everywhere_has_no_weakness_of_its_own(world, weakness):
    rng, modes, difficulty = world
    risk = special.expit(difficulty[:, None] + np.array(weakness))
    panel = panel_of(rng.random(risk.shape) < risk, modes)
    ours, mcnemar = [], []
    for _ in range(100):
        failed = rng.random(risk.shape) < risk
        drawn = {
            name: panel[name].with_outcomes(x) for name, x in zip(panel, failed.T, strict=True)
        }
        ours.append(bm.compare.own_tests(drawn, 99, rng)["own"].any())
        disagree = modes[:, 0] & (failed[:, 0] != failed[:, -1])
        mcnemar.append(stats.binomtest(failed[disagree, -1].sum(), disagree.sum()).pvalue)
    assert np.mean(np.array(mcnemar) < 0.05 / 30) > 0.9
    assert np.mean(ours) <= 0.08


def test_a_shared_weakness_and_an_own_one_are_told_apart_and_each_reported_once(world):
    rng, modes, _ = world
    logit = rng.normal(size=(N, 1)) - 2 + np.array([0, 0.5, 1, -0.5]) + 2 * modes[:, [3]]
    logit[:, 1] += 3 * modes[:, 20]
    failed = rng.random(logit.shape) < special.expit(logit)
    modes[:, [4, 21]] = modes[:, [3, 20]] & (rng.random((N, 1)) < 0.7)
    panel = panel_of(failed, modes)
    shared = [["shared", "all", 3, True], ["shared", "all", 4, False]]
    assert weaknesses(panel) == [*shared, ["own", "b", 20, True], ["own", "b", 21, False]]
    pairs = bm.compare.paired_tests(panel, 499, 0).query("p_adjusted <= 0.05")
    assert pairs[["model", "mode_id"]].to_numpy().tolist() == [["b", 20]] * 3
    assert pairs["correct_rate"].tolist() == pytest.approx([1 - failed[modes[:, 20], 1].mean()] * 3)
    assert weaknesses(bm.compare.ability_only(panel, rng))[-1][0] == "shared"
    assert weaknesses(panel_of(rng.permutation(failed), modes)) == []


def test_a_weakness_that_both_models_have_alike_is_not_the_better_ones_own():
    modes = np.eye(4, dtype=bool)[np.arange(N) % 4]
    weak = np.column_stack([modes[:, 0], modes[:, 0] | modes[:, 1]])
    failed = np.random.default_rng(0).random((N, 2)) < np.where(weak, 0.75, 0.1)
    found = [row[:3] for row in weaknesses(panel_of(failed, modes)) if row[0] == "own"]
    assert found == [["own", "b", 1]]


def test_models_are_compared_by_their_plans_if_the_mistakes_are_given():
    model, problem = np.repeat(list("ab"), 10), np.tile(np.arange(10), 2)
    traces = traces_of(problem < 5, model=model, problem_id=problem)
    mistakes = traces.assign(mended=(model == "a") & (problem < 3))
    panel = panel_from(traces, np.ones((20, 1), bool), mistakes=mistakes)
    assert [units.accuracy for units in panel.values()] == [0.8, 0.5]


def test_models_share_a_modes_problems_and_one_models_style_is_no_mode():
    model, problem = np.repeat(list("abc"), 10), np.tile(np.arange(10), 3)
    masks = np.column_stack([(problem < 4) & (model != "c"), model == "a"])
    panel = panel_from(traces_of(problem < 5, model=model, problem_id=problem), masks)
    assert bm.compare.profiles(panel, 99, 0)["n_problems"].tolist() == [4, 0] * 3


def test_doubtful_gold_needs_nearly_every_model_to_give_one_answer():
    answers = {"agree": ["12", "12.0", "$12", "12", "7"], "differ": ["1", "2", "3", "4", "4"]}
    rows = [(p, str(m), a) for p, given in answers.items() for m, a in enumerate(given)]
    traces = pd.DataFrame(rows, columns=["problem_id", "model", "answer"]).assign(
        gold="7", question="?"
    )
    traces["status"] = np.where(traces["answer"] == "7", "correct", "wrong")
    found = bm.compare.doubtful_gold(traces)
    assert found[["problem_id", "agreeing", "models"]].to_numpy().tolist() == [["agree", 4, 5]]


def test_one_stray_sample_of_each_model_does_not_make_the_gold_doubtful():
    def doubtful(wrong):
        answers = (["12"] * wrong + ["7"] * (16 - wrong)) * 3
        traces = pd.DataFrame({"model": np.repeat(list("abc"), 16), "answer": answers})
        status = np.where(traces["answer"] == "7", "correct", "wrong")
        return bm.compare.doubtful_gold(
            traces.assign(problem_id="p", gold="7", question="?", status=status)
        )

    assert [len(doubtful(wrong)) for wrong in (1, 8, 9)] == [0, 0, 1]


def two_checkpoints(fixed, broken, same=1200, group=None):
    problem = np.arange(fixed + broken + same)
    before = pd.DataFrame({"model": "before", "problem_id": problem, "correct": problem >= fixed})
    before["group"] = problem if group is None else problem // group
    return before, before.assign(
        model="after", correct=(problem < fixed) | (problem >= fixed + broken)
    )


def test_the_overall_difference_is_paired():
    row = bm.compare.differences(pd.concat(two_checkpoints(63, 56))).iloc[0]
    assert row[["model", "rival", "fixed", "broken"]].tolist() == ["after", "before", 63, 56]
    assert row["p"] == pytest.approx(0.58, abs=0.005)
    assert row["low"] < 0 < row["difference"] == pytest.approx(7 / 1319)
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * 119**0.5 / 1319, rel=0.02)


def test_a_change_in_three_groups_is_three_observations():
    assert bm.compare.differences(pd.concat(two_checkpoints(50, 0)))["p"][0] < 1e-9
    grouped = bm.compare.differences(pd.concat(two_checkpoints(50, 0, group=20))).iloc[0]
    assert grouped["p"] == pytest.approx(0.25, abs=0.02)
    assert grouped["low"] < 0


def test_training_runs_that_differ_widen_the_interval_to_welchs():
    before = two_checkpoints(0, 0, same=5000)[0]
    rates = [0.5, 0.52, 0.51], [0.5, 0.6, 0.7]
    sides = [
        pd.concat(
            before.assign(seed=seed, correct=before["problem_id"] < 5000 * rate)
            for seed, rate in enumerate(side)
        )
        for side in rates
    ]
    found, welch = difference(*sides, runs="seed"), stats.ttest_ind(*rates[::-1], equal_var=False)
    assert [found["low"], found["high"]] == pytest.approx(welch.confidence_interval(), abs=0.002)
    assert found["p"] == pytest.approx(welch.pvalue, abs=0.002)


def test_a_right_answer_in_the_wrong_format_is_no_weakness_and_one_model_no_comparison():
    traces = pd.concat(two_checkpoints(10, 0, same=30), ignore_index=True)
    traces["cause"] = np.where(traces.index < 5, "format", "unfinished")
    traces["trace_id"], masks = traces.index.astype(str), np.ones((80, 1), bool)
    profile = bm.compare.profiles(panel_from(traces, masks), 99, 0)
    assert profile[["n_problems", "correct_rate"]].to_numpy().tolist() == [[35, 1]] * 2
    assert len(panel_from(traces, masks, without=["0", "1"])["after"]) == 33
    assert not panel_from(traces[:40], masks[:40])
