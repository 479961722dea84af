import numpy as np
import pandas as pd
import pytest
from drawn import GivenMap, traces_of
from scipy import special
from statsmodels.stats.proportion import proportion_confint

import brittlemap as bm
from brittlemap.stats.findings import findings
from brittlemap.stats.units import Units
from brittlemap.stats.verdicts import plain_test


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def judged(masks, failed, permutations=199, seed=0, tree=None, **columns):
    modes = dict(enumerate(masks))
    modes = modes if tree is None else GivenMap(modes, **tree)
    return bm.judge(traces_of(failed, **columns), modes, permutations=permutations, seed=seed)


def units_of(masks, problem, group=None):
    """For simulations too many to give each to `judge`. The problems must be in order."""
    traces = pd.DataFrame({"problem_id": problem, "group": problem if group is None else group})
    return Units.of(traces.assign(correct=True), np.column_stack(masks))


def test_intervals_are_wilsons(rng):
    modes, failed = rng.random((5, 300)) < [[0.02], [0.1], [0.3], [0.6], [1]], rng.random(300) < 0.2
    table = judged([*modes, ~failed], failed)
    sizes = np.array([*modes.sum(axis=1), (~failed).sum()])
    right = [*(modes & ~failed).sum(axis=1), sizes[-1]]
    assert table["n_problems"].tolist() == sizes.tolist()
    expected = proportion_confint(right, sizes, method="wilson")
    assert np.allclose(table[["low", "high"]], np.column_stack(expected))


def test_repeating_every_trace_adds_no_certainty(rng):
    modes, failed = rng.random((20, 150)) < 0.2, rng.random(150) < 0.3
    again = np.repeat(np.arange(150), 8)
    once = judged(modes, failed, problem_id=np.arange(150))
    pd.testing.assert_frame_equal(once, judged(modes[:, again], failed[again], problem_id=again))


def test_a_group_is_one_observation():
    group = np.repeat(np.arange(12), 25)
    failed, mode = group < 3, group == 0
    assert judged([mode], failed)["verdict"][0] == "brittle"
    grouped = judged([mode], failed, group=group).iloc[0]
    assert grouped[["verdict", "n_problems", "n_units"]].tolist() == ["inconclusive", 25, 1]
    assert grouped["high"] > 0.75


def test_unequal_numbers_of_samples_raise_no_false_alarms(rng):
    problem = np.repeat(np.arange(200), np.where(np.arange(200) < 30, 1, 12))
    modes = [np.isin(problem, rng.choice(30, 12, replace=False)) for _ in range(20)]
    units = units_of(modes, problem)
    draws = (units.with_outcomes(rng.random(len(problem)) < 0.3) for _ in range(300))
    assert np.mean([plain_test(u, 99, rng).p.min() <= 0.05 for u in draws]) < 0.08


def test_the_tests_across_and_within_problems_share_one_five_percent(rng):
    problem = np.repeat(np.arange(60), 4)
    units = units_of(rng.random((15, 240)) < 0.3, problem)
    risks = (rng.random(60)[problem] for _ in range(400))
    draws = (units.with_outcomes(rng.random(240) < risk) for risk in risks)
    assert 0.02 < np.mean([plain_test(u, 99, rng).p.min() <= 0.05 for u in draws]) < 0.075


def test_length_is_told_from_a_real_weakness(rng):
    length = rng.normal(size=1500)
    long, weak = rng.random(1500) < special.expit(3 * length - 3), rng.random(1500) < 0.1
    failed = rng.random(1500) < special.expit(1.5 * length - 2 + 2 * weak)
    # All but the shortest trace: a mode with next to no spread, which must not drown the others.
    table = judged([long, weak, length > length.min()], failed, 499, length=length)
    assert table["verdict"].tolist() == ["brittle", "brittle", "inconclusive"]
    assert table["length"].tolist() == ["hard because long", "beyond length", ""]


def test_hard_because_long_is_said_only_when_length_is_the_cause(rng):
    def readings(slope, effect):
        for _ in range(12):
            length = rng.normal(size=900)
            mode = length + rng.normal(0, 0.5, 900) > 1
            failed = rng.random(900) < special.expit(slope * length + effect * mode - 1.8)
            others = rng.random((30, 900)) < 0.15
            yield judged([mode, *others], failed, 99, length=length)["length"][0]

    assert list(readings(slope=0, effect=1.1)).count("hard because long") <= 1
    assert list(readings(slope=1.3, effect=0)).count("hard because long") >= 9


def test_one_weakness_is_reported_once_and_two_twice(rng):
    first, second = rng.random((2, 1200)) < 0.12
    part, blurred = first & (rng.random(1200) < 0.6), first | (rng.random(1200) < 0.1)
    failed = rng.random(1200) < np.where(first, 0.7, np.where(second, 0.5, 0.1))
    tree = {"parent_id": [None, 0, 1, None, None]}
    table = judged([blurred, first, part, ~first, second], failed, 499, tree=tree)
    assert (table["verdict"] != "inconclusive").all()
    assert table["rank"].dropna().to_dict() == {1: 1, 4: 2}
    assert table["reported"].equals(table["rank"].notna())
    assert table["expected_rate"][1] == pytest.approx(0.3, abs=0.08)


def test_of_two_equal_modes_the_one_that_is_true_by_definition_is_reported(rng):
    weak = rng.random(400) < 0.2
    tree = {"kind": ["operation", "wording", "notation", "notation"]}
    table = judged([weak] * 4, rng.random(400) < 0.1 + 0.5 * weak, tree=tree)
    assert table["reported"].tolist() == [False, False, True, False]


def test_the_seed_moves_borderline_verdicts_but_not_the_findings(rng):
    each = np.arange(1000)
    failed = (each % 5 == 0) | (each >= 900)
    # A ladder of overlapping modes whose scores cross the critical one.
    ladder = [(each < 100) | (failed & (each < 100 + 5 * extra)) for extra in range(5, 30)]
    tables = [judged([each >= 900, *ladder], failed, 99, seed) for seed in range(5)]
    assert len({tuple(table["verdict"]) for table in tables}) > 1
    assert len({tuple(table["reported"]) for table in tables}) == 1


def test_a_mode_without_members_moves_no_other_modes_numbers(rng):
    modes, length = rng.random((10, 400)) < 0.2, rng.normal(size=400)
    failed = rng.random(400) < 0.15 + 0.3 * modes[0]
    columns = {"length": length, "skill": np.arange(400) % 3}
    table, more = (judged(m, failed, **columns) for m in (modes, [*modes, np.zeros(400, bool)]))
    pd.testing.assert_frame_equal(more[:10], table)


def test_a_problem_finding_and_a_trace_finding_do_not_hide_each_other(rng):
    hard = rng.random(800) < 0.15
    step = hard & (rng.random(800) < 0.9)
    length, failed = hard + rng.normal(0, 0.1, 800), rng.random(800) < np.where(hard, 0.7, 0.1)
    assert judged([hard, step], failed, length=length)["reported"].sum() == 1
    tree = {"kind": ["problem", "operation"], "measure": ["length", "presence"]}
    table = judged([hard, step], failed, tree=tree, length=length)
    assert table["reported"].all()
    assert (table["length"] == "").tolist() == [True, False]
    assert table["p_length_adjusted"].isna().tolist() == [True, False]


def test_models_that_tell_one_finding_share_its_rank(rng):
    model = np.repeat(["a", "b"], 1000)
    wide, own = rng.random((2, 2000)) < 0.2
    narrow = wide & (rng.random(2000) < 0.7)
    risk = np.where(model == "a", 0.7 * wide, 0.5 * narrow + 0.25 * own)
    found = findings(judged([narrow, wide, own], rng.random(2000) < 0.1 + risk, model=model))
    rows = found[["rank", "model", "label"]].to_numpy().tolist()
    assert rows == [[1, "a", "1"], [1, "b", "0"], [2, "b", "2"]]


def test_two_lengths_are_both_reported_under_one_rank(rng):
    modes = rng.random((2, 1000)) < 0.3
    failed = rng.random(1000) < 0.1 + 0.25 * modes.sum(axis=0)
    table = judged(modes, failed, tree={"kind": "problem", "measure": "length"})
    assert table["rank"].tolist() == [1, 1]


def test_the_expected_rate_undoes_the_winners_curse(rng):
    modes, top = rng.random((60, 500)) < 0.12, []
    while len(top) < 4:
        failed = rng.random(500) < 0.2
        if (
            plain_test(units_of(modes, np.arange(500)).with_outcomes(failed), 99, rng).p.min()
            < 0.03
        ):
            top += judged(modes, failed).query("verdict == 'brittle'").to_dict("records")
    seen, expected = pd.DataFrame(top)[["correct_rate", "expected_rate"]].mean()
    assert seen < 0.65 and expected == pytest.approx(0.8, abs=0.08)
    assert all(row["expected_low"] < 0.8 < row["expected_high"] for row in top)
    strong = judged(modes, rng.random(500) < 0.1 + 0.6 * modes[0]).iloc[0]
    assert strong["expected_rate"] == pytest.approx(strong["correct_rate"], abs=0.001)


@pytest.mark.parametrize("groups", ["none", "unequal"])
def test_the_claimed_power_is_the_real_one(rng, groups):
    sizes = np.ones(600, int) if groups == "none" else rng.geometric(1 / 15, 40)
    group = np.repeat(np.arange(len(sizes)), sizes)
    others = [(rng.random(len(sizes)) < 0.15)[group] for _ in range(40)]
    claim = judged(others, rng.random(len(group)) < 0.2, 999, group=group).attrs["power"]["unnamed"]
    assert (claim["limit"], claim["grouped"]) == ("", groups != "none")
    units, found = units_of(others, np.arange(len(group)), group), []
    for _ in range(200):
        mode = np.isin(group, rng.choice(len(sizes), claim["units"], replace=False))
        failed = rng.random(len(group)) > np.where(mode, claim["correct_rate"], claim["accuracy"])
        trial = units.with_modes(np.column_stack([mode, *others])).with_outcomes(failed)
        found.append(plain_test(trial, 199, rng).p[0] <= 0.05)
    assert np.mean(found) == pytest.approx(0.8, abs=0.1)
