import numpy as np
import pandas as pd
import pytest
from drawn import GivenMap, traces_of
from scipy import special

import brittlemap as bm


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def judged(traces, modes, **options):
    return bm.judge(traces, modes, permutations=199, **options).set_index("label")


def power_of(table):
    return table.attrs["power"]["unnamed"]


def test_a_hypothesis_is_matched_by_index_whatever_the_order(rng):
    weak = rng.random(300) < 0.2
    traces = traces_of(rng.random(300) < 0.1 + 0.5 * weak)
    mine = {"weak": pd.Series(weak), "noise": pd.Series(rng.random(300) < 0.2)}
    table = judged(traces, mine)
    assert table["verdict"].tolist() == ["brittle", "inconclusive"]
    assert table["correct_rate"]["weak"] == pytest.approx(traces["correct"][weak].mean())
    assert table["failure_share"]["weak"] == pytest.approx(weak[~traces["correct"]].mean())
    assert table["p_adjusted"]["weak"] == table["p_floor"]["weak"] == 1 / 200
    assert table[["held_out_rate", "p_skill_adjusted", "p_within_problem"]].isna().all(axis=None)
    pd.testing.assert_frame_equal(judged(traces.sample(frac=1, random_state=0), mine), table)
    assert judged(traces[100:], mine)["n_problems"]["weak"] == weak[100:].sum()


def test_row_numbers_do_not_match_a_series_of_another_length(rng):
    traces = traces_of(rng.random(60) < 0.3, model="m", steps=[["Add.", "Halve."]] * 60)
    of_sentences = bm.sentences(traces)["text"].str.contains("Add")
    renumbered = traces[::2].reset_index(drop=True)
    for table, series in [
        (traces, of_sentences),
        (renumbered, traces["correct"]),
        (renumbered.sample(frac=1, random_state=0), traces["correct"]),
    ]:
        with pytest.raises(bm.BrittlemapError, match="row numbers"):
            bm.judge(table, {"h": series})


def test_a_hypothesis_has_an_id_that_no_map_has_and_that_brings_its_traces():
    traces = traces_of([True, False] * 3, model=list("aaabbb"))
    table = bm.judge(traces, {"one": traces.index == 4, "none": [False] * 6}, permutations=99)
    assert table["mode_id"].tolist() == [-1, -2] * 2
    assert [mode.traces for mode in table["mode_id"][:2]] == [(("b", "00004"),), ()]
    assert next(table.itertuples()).mode_id.label == table.iloc[0].mode_id.label == "one"


def test_jupyter_shows_the_verdict():
    shown = bm.judge(traces_of([True, False]), {"h": [True, False]}).columns[:10]
    assert {"label", "n_problems", "correct_rate", "p_adjusted", "verdict"} <= set(shown)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("seed", value) for value in (-1, 0.5, None, "0")],
        *[("permutations", value) for value in (10, 999.5, None)],
        *[("holdout", value) for value in (-0.1, 1, 0.01, None, "0.3", np.nan)],
        *[("diagnoses", value) for value in (pd.DataFrame({"step": [1]}), "model trace_id step")],
    ],
)
def test_a_bad_setting_is_refused(name, value):
    with pytest.raises(bm.BrittlemapError):
        bm.judge(traces_of([True, False] * 2), {"h": [True] * 4}, **{name: value})


@pytest.mark.parametrize(
    ("modes", "message"),
    [
        ({}, "hypotheses by name"),
        ([True] * 4, "hypotheses by name"),
        ({"h": [True] * 3}, "one value for each of the 4"),
        ({"h": "percent"}, "one value for each"),
        ({"h": pd.Series([True] * 4, index=range(1, 5))}, "another index"),
        ({"h": [True, None, False, True]}, "empty for 1"),
        ({"h": [0.2, 1, 0, 1]}, "holds 0.2"),
        ({"h": ["False"] * 4}, "holds 'False'"),
    ],
)
def test_a_bad_hypothesis_is_named(modes, message):
    with pytest.raises(bm.BrittlemapError, match=message):
        bm.judge(traces_of([True, False] * 2), modes)


def test_held_out_problems_have_no_part_in_the_verdict(rng):
    weak = rng.random(400) < 0.3
    traces = traces_of(rng.random(400) < 0.1 + 0.4 * weak, group=np.arange(400) // 4)
    each = {str(group): traces["group"] == group for group in range(100)}
    reserved = judged(traces, each, holdout=0.3)["held_out_problems"].to_numpy()
    assert sorted(reserved) == [0] * 70 + [4] * 30
    reserved = np.repeat(reserved > 0, 4)
    table = judged(traces, {"weak": weak}, holdout=0.3)
    assert table["held_out_rate"]["weak"] == pytest.approx(
        traces["correct"][weak & reserved].mean()
    )
    flipped = judged(
        traces.assign(correct=traces["correct"] ^ reserved), {"weak": weak}, holdout=0.3
    )
    assert flipped["held_out_rate"]["weak"] == pytest.approx(1 - table["held_out_rate"]["weak"])
    chosen = ["score", "p_adjusted", "correct_rate", "expected_rate", "reported"]
    pd.testing.assert_frame_equal(flipped[chosen], table[chosen])


def test_two_groups_are_a_message_and_no_all_clear(rng, capsys):
    weak = rng.random(600) < 0.2
    traces = traces_of(rng.random(600) < 0.2 + 0.5 * weak, group=np.arange(600) % 2)
    power = power_of(judged(traces, {"weak": weak}))
    assert (power["limit"], power["correct_rate"]) == ("too few groups", None)
    assert "fall in 2 groups" in capsys.readouterr().err


def test_replies_without_steps_are_said_to_be_that(rng):
    table = judged(
        traces_of(rng.random(200) < 0.3, steps=[["55"], []] * 100), GivenMap({"h": "55"})
    )
    assert power_of(table)["limit"] == "no steps"


@pytest.mark.parametrize(
    ("failed", "cause", "limit"),
    [
        ([False] * 30, "", "no failures"),
        ([True] * 30, "reasoning", "no successes"),
        ([True] * 30, "format", "no successes"),
        ([True, False] * 15, "loop", "no failures"),
        ([True, False], "reasoning", "too few problems"),
    ],
)
def test_nothing_to_compare_is_said(failed, cause, limit):
    table = judged(traces_of(failed, cause=cause), {"h": np.arange(len(failed)) % 3 == 0})
    assert (power_of(table)["limit"], table["verdict"]["h"]) == (limit, "inconclusive")


def test_other_causes_are_left_out_and_that_makes_no_finding(rng):
    untagged, cut, weak = rng.random((3, 1500)) < 0.2
    wrong = rng.random(1500) < 0.25 + 0.3 * weak
    lost = rng.random(1500) < 0.8
    cause = np.select([untagged & ~wrong & lost, cut & wrong & lost], ["format", "unfinished"], "")
    traces = traces_of(wrong | (cause != ""), cause=cause)
    modes = {"untagged": untagged, "cut": cut, "weak": weak}
    kept = cause == ""
    naive = judged(traces[kept], {name: mode[kept] for name, mode in modes.items()})
    assert naive["verdict"].tolist() == ["brittle", "robust", "brittle"]
    table = judged(traces, modes)
    assert table["verdict"].tolist() == ["inconclusive", "inconclusive", "brittle"]
    assert table["correct_rate"].tolist() == naive["correct_rate"].tolist()
    assert power_of(table)["left_out"] == pd.Series(cause[~kept]).value_counts().to_dict()


def test_a_finding_that_restates_a_task_is_told_from_one_beyond_it(rng):
    skill = np.repeat(["gcd", "sums", "dates", "mazes"], 300)
    hard, weak = skill == "mazes", rng.random(1200) < 0.2
    traces = traces_of(rng.random(1200) < 0.1 + 0.5 * hard + 0.3 * weak, skill=skill)
    mostly = rng.random(1200) < np.where(hard, 0.6, 0.05)
    few = np.isin(np.arange(1200), np.flatnonzero(hard & ~traces["correct"])[:9])
    table = judged(traces, {"the task": hard, "mostly": mostly, "weak": weak, "few": few})
    assert (table["verdict"] == "brittle").all()
    assert table["task"].tolist() == [
        *["restates a task"] * 2,
        "beyond task",
        "task not ruled out",
    ]
    assert table["task_names"].tolist() == ["mazes", "mazes", "", ""]
    worst = bm.by_skill(traces).iloc[0]
    assert worst[["skill", "problems"]].tolist() == ["mazes", 300]
    assert worst["low"] < worst["correct_rate"] == pytest.approx(traces["correct"][hard].mean())
    assert bm.by_skill(traces.drop(columns="skill")).empty


def test_a_step_that_harms_is_told_from_one_that_marks_hard_problems(rng):
    problem = np.repeat(np.arange(100), 16)
    hardness = rng.normal(0, 1.5, 100)[problem]
    marks = rng.random(1600) < special.expit(hardness - 1)
    # Used more on easy problems, so that across problems it does not look brittle.
    harms = rng.random(1600) < special.expit(-0.5 * hardness - 1)
    risk = special.expit(hardness - 1 + 1.2 * harms)
    traces = traces_of(rng.random(1600) < risk, problem_id=problem)
    table = judged(traces, {"marks": marks, "harms": harms, "of the problem": hardness > 1})
    assert (table["verdict"] == "brittle").all()
    assert table["reported"]["harms"]
    assert table["within"].tolist() == [
        "only marks the problems",
        "worse on the same problem",
        "not shown within problems",
    ]
    assert table["basis"].tolist() == ["across problems", "within problems", "across problems"]
    assert table["p_within_problem"]["marks"] > 0.05 >= table["p_within_problem"]["harms"]
    assert np.isnan(table["p_within_problem"]["of the problem"])
    truth = (special.expit(hardness - 1) - special.expit(hardness + 0.2)).mean()
    assert table["within_low"]["harms"] < truth < table["within_high"]["harms"] < 0


def test_many_samples_of_one_problem_make_no_general_finding(rng):
    problem, mode = np.repeat(np.arange(30), 50), rng.random(1500) < 0.5
    failed = np.where(problem == 0, mode, rng.random(1500) < 0.3)
    row = judged(traces_of(failed, problem_id=problem), {"h": mode & (problem < 2)}).iloc[0]
    assert (row["verdict"], row["within_problems"]) == ("inconclusive", 2)
    assert row["within_effect"] < -0.3


def test_a_step_of_long_samples_is_not_blamed_for_their_length(rng):
    problem, sentences = np.repeat(np.arange(100), 12), rng.integers(2, 20, 1200)
    failed = rng.random(1200) < special.expit(rng.normal(size=100)[problem] + (sentences - 11) / 3)
    traces = traces_of(failed, problem_id=problem, steps=[["Go on."] * n for n in sentences])
    row = judged(traces, {"h": rng.random(1200) < (sentences / 20) ** 2}).iloc[0]
    assert (row["within"], row["length"]) == ("worse on the same problem", "hard because long")


def test_the_order_of_unnamed_samples_changes_nothing(rng):
    steps = [[f"Add {number}."] for number in rng.integers(1000, size=240)]
    traces = traces_of(rng.random(240) < 0.4, problem_id=np.arange(240) // 6, steps=steps)
    traces = traces.drop(columns="trace_id")
    modes = {digit: traces["steps"].str[0].str.contains(digit) for digit in "123"}
    table = judged(traces, modes)
    assert table["p_within_problem"].notna().all()
    pd.testing.assert_frame_equal(judged(traces[::-1], modes), table, check_exact=True)


def test_the_first_error_rate_counts_the_steps_that_were_reached():
    # Forty traces go wrong at step 1, and one error is not located.
    traces = traces_of(np.arange(101) < 41, model="m", steps=[["Plan.", "Add.", "Check."]] * 101)
    diagnoses = traces[:41].assign(step=[1] * 40 + [None])
    modes = GivenMap({word: word for word in ("Plan", "Add", "Check")})
    table = judged(traces, modes, diagnoses=diagnoses)
    assert table["first_errors"].tolist() == [0, 40, 0]
    assert table["first_error_rate"].dropna().tolist() == [0.4]  # the others rest on too few
    assert table["first_error_baseline"]["Add"] == pytest.approx(40 / 260)
    unlocated = judged(traces, modes, diagnoses=diagnoses[:5])
    assert unlocated[["first_error_rate", "first_error_high"]].isna().all(axis=None)


def test_a_failure_that_a_calculator_would_mend_counts_as_a_right_plan():
    slips, plans = np.arange(200) < 60, np.arange(200) >= 170
    traces = pd.DataFrame({"model": "m", "trace_id": range(200), "correct": ~slips & ~plans})
    found = traces[~traces["correct"]].assign(mended=slips[slips | plans])
    hypotheses = {"long sums": slips, "rounding": plans}
    assert list(bm.judge(traces, hypotheses)["verdict"]) == ["brittle", "brittle"]
    judged = bm.judge(traces, hypotheses, mistakes=found)
    assert list(judged["correct_rate"]) == [1, 0]
    assert list(judged["failure_share"]) == [0, 1]
    assert judged.attrs["power"]["m"]["mended"] == 60
    with pytest.raises(bm.BrittlemapError, match="mistakes"):
        bm.judge(traces, hypotheses, mistakes=traces)


def test_many_samples_of_one_problem_are_not_said_to_have_been_compared():
    traces = pd.DataFrame({"question": "Why?", "correct": np.arange(500) % 2 == 0})
    judged = bm.judge(traces, {"early": np.arange(500) < 200}, permutations=99)
    assert not judged.attrs["power"]["unnamed"]["sampled"]
