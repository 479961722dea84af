import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

from brittlemap.modes.members import membership
from brittlemap.stats import comparison, paired
from brittlemap.stats.evidence import Evidence

N = 800


def panel_of(failed, modes):
    models = failed.shape[1]
    problem = np.tile([f"{number:04}" for number in range(N)], models)
    traces = pd.DataFrame({"model": np.repeat(list("abcdef")[:models], N), "problem_id": problem})
    traces = traces.assign(group=problem, correct=~failed.T.ravel())
    members = sparse.csr_array(np.tile(modes, (models, 1)))
    return comparison.Panel.of(traces, members, np.ones((len(traces), 1)))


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
        ours.append(comparison.own_tests(panel.with_outcomes(failed * 1.0), 99, rng)["own"].any())
        disagree = modes[:, 0] & (failed[:, 0] != failed[:, -1])
        mcnemar.append(
            stats.binomtest(failed[disagree, -1].sum(), disagree.sum()).pvalue < 0.05 / 30
        )
    assert np.mean(mcnemar) > 0.9
    assert np.mean(ours) <= 0.08


def test_a_shared_weakness_and_an_own_one_are_told_apart(world):
    rng, modes, _ = world
    logit = rng.normal(size=(N, 1)) - 2 + np.array([0, 0.5, 1, -0.5]) + 2 * modes[:, [3]]
    logit[:, 1] += 3 * modes[:, 20]
    panel = panel_of(rng.random(logit.shape) < special.expit(logit), modes)
    profile = comparison.profiles(panel, 499, 0)
    nodes = pd.DataFrame({"parent_id": [None] * 30, "kind": "operation"})
    found = comparison.weaknesses(
        panel, profile, comparison.shared_tests(panel, profile, 499, 0), nodes, 499, 0
    )
    assert found[["scope", "model", "mode_id"]].to_numpy().tolist() == [
        ["shared", "all", 3],
        ["own", "b", 20],
    ]
    assert comparison.still_hold(found, panel, 499, 0) == [True, True]
    mended = panel.failed.copy()
    mended[modes[:, 20], 1] = mended[modes[:, 20], 0]
    assert comparison.still_hold(found, panel.with_outcomes(mended), 499, 0) == [True, False]
    shuffled = panel.with_outcomes(rng.permutation(panel.failed))
    assert comparison.still_hold(found, shuffled, 499, 0) == [False, False]
    pairs = comparison.paired_tests(panel, 499, 0).query("p_adjusted <= 0.05")
    assert pairs[["model", "mode_id"]].to_numpy().tolist() == [["b", 20]] * 3


def test_models_share_a_modes_problems_and_one_models_style_is_no_mode():
    traces = pd.DataFrame({"model": np.repeat(list("abc"), 2), "trace_id": ["p", "q"] * 3})
    traces["problem_id"] = traces["trace_id"]
    holds = sparse.csr_array(np.array([[1, 0, 1, 0, 0, 1], [1, 1, 0, 0, 0, 0]], dtype=bool).T)
    members = membership(traces, traces, holds).toarray()
    assert members.T.tolist() == [[True, False] * 3, [False] * 6]


def test_doubtful_gold_needs_nearly_every_model_to_give_one_answer():
    answers = {"agree": ["12", "12.0", "$12", "12", "7"], "differ": ["1", "2", "3", "4", "4"]}
    rows = [(p, str(m), a) for p, given in answers.items() for m, a in enumerate(given)]
    traces = pd.DataFrame(rows, columns=["problem_id", "model", "answer"]).assign(
        gold="7", question="?"
    )
    traces["status"] = np.where(traces["answer"] == "7", "correct", "wrong")
    found = comparison.doubtful_gold(traces)
    assert found[["problem_id", "agreeing", "models"]].to_numpy().tolist() == [["agree", 4, 5]]


def test_one_stray_sample_of_each_model_does_not_make_the_gold_doubtful():
    def doubtful(wrong):
        answers = (["12"] * wrong + ["7"] * (16 - wrong)) * 3
        traces = pd.DataFrame({"model": np.repeat(list("abc"), 16), "answer": answers})
        status = np.where(traces["answer"] == "7", "correct", "wrong")
        return comparison.doubtful_gold(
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
    row = paired.differences(pd.concat(two_checkpoints(63, 56))).iloc[0]
    assert row[["model", "rival", "fixed", "broken"]].tolist() == ["after", "before", 63, 56]
    assert row["p"] == pytest.approx(0.58, abs=0.005)
    assert row["low"] < 0 < row["difference"] == pytest.approx(7 / 1319)
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * 119**0.5 / 1319, rel=0.02)


def test_a_change_in_three_groups_is_three_observations():
    assert paired.difference(*two_checkpoints(50, 0))["p"] < 1e-9
    grouped = paired.difference(*two_checkpoints(50, 0, group=20))
    assert grouped["p"] == pytest.approx(0.25, abs=0.02)
    assert grouped["low"] < 0


def test_a_right_answer_in_the_wrong_format_is_no_weakness_and_one_model_no_comparison(capsys):
    traces = pd.concat(two_checkpoints(10, 0, same=30), ignore_index=True)
    traces["cause"] = np.where(traces.index < 5, "format", "unfinished")
    panel = comparison.reasoning_panel(Evidence.of(traces, {"all": traces.index >= 0}))
    assert panel.failed.shape == (35, 2)
    assert not panel.failed.any()
    assert comparison.reasoning_panel(Evidence.of(traces[:40], {"all": [True] * 40})) is None
    assert "at least two models" in capsys.readouterr().err
