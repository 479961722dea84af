import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

from brittlemap import BrittlemapError
from brittlemap.modes.map import ModeMap, Placement
from brittlemap.modes.members import own_members
from brittlemap.modes.sentences import sentences as sentences_of
from brittlemap.stats import timing, verdicts
from brittlemap.stats.judge import by_skill, judge


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def traces_of(failed, **columns):
    return pd.DataFrame({"correct": ~np.asarray(failed), **columns})


def judged(traces, modes, **options):
    return judge(traces, modes, permutations=199, **options).set_index("label")


def power_of(table):
    return table.attrs["power"]["unnamed"]


class WordMap(ModeMap):
    """A map whose modes are the sentences that hold a word."""

    def __init__(self, *words):
        nodes = {"mode_id": range(len(words)), "parent_id": None, "label": words}
        self.table = pd.DataFrame(nodes).assign(kind="wording", measure="presence")

    def place(self, traces):
        sentences = sentences_of(traces)
        found = [sentences["text"].str.contains(word) for word in self.table["label"]]
        holds = sparse.csc_array(np.column_stack(found))
        return Placement(sentences, holds, None, own_members(traces, sentences, holds), 0)


def with_steps(failed, steps):
    ids = [str(number) for number in range(len(failed))]
    return traces_of(failed, model="unnamed", trace_id=ids, problem_id=ids, steps=steps)


def test_a_hypothesis_is_matched_by_index_whatever_the_order(rng):
    weak = rng.random(300) < 0.2
    traces = traces_of(
        rng.random(300) < 0.1 + 0.5 * weak, trace_id=range(300), problem_id=range(300)
    )
    mine = {"weak": pd.Series(weak), "noise": pd.Series(rng.random(300) < 0.2)}
    table = judged(traces, mine)
    assert table["verdict"].tolist() == ["brittle", "inconclusive"]
    assert table["correct_rate"]["weak"] == pytest.approx(traces["correct"][weak].mean())
    assert table["failure_share"]["weak"] == pytest.approx(weak[~traces["correct"]].mean())
    assert table["p_adjusted"]["weak"] == table["p_floor"]["weak"] == 1 / 200
    assert table[["held_out_rate", "p_skill_adjusted", "p_within_problem"]].isna().all(axis=None)
    pd.testing.assert_frame_equal(judged(traces.sample(frac=1, random_state=0), mine), table)
    assert judged(traces[:100], mine)["n_problems"]["weak"] == weak[:100].sum()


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
    with pytest.raises(BrittlemapError, match=message):
        judge(traces_of([True, False] * 2), modes)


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
    table = judged(with_steps(rng.random(200) < 0.3, [["55"], []] * 100), WordMap("55"))
    assert power_of(table)["limit"] == "no steps"
    assert "too few" not in power_of(table)["statement"]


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
        *[verdicts.RESTATES] * 2,
        verdicts.BEYOND_TASK,
        verdicts.TASK_UNDECIDED,
    ]
    assert table["task_names"].tolist() == ["mazes", "mazes", "", ""]
    worst = by_skill(traces).iloc[0]
    assert worst[["skill", "problems"]].tolist() == ["mazes", 300]
    assert worst["low"] < worst["correct_rate"] == pytest.approx(traces["correct"][hard].mean())
    assert by_skill(traces.drop(columns="skill")).empty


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
    assert table["within"].tolist() == [verdicts.MARKS, verdicts.WORSE, verdicts.WITHIN_UNDECIDED]
    assert table["basis"].tolist() == [verdicts.ACROSS, verdicts.WITHIN, verdicts.ACROSS]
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
    assert (row["within"], row["length"]) == (verdicts.WORSE, verdicts.LONG)


def test_an_early_sign_is_told_from_a_late_symptom(rng):
    guesses = rng.random(300) < 0.3
    failed = rng.random(300) < 0.15 + 0.5 * guesses
    steps = [
        ["I guess." if guess else "I plan.", *["Go on."] * 6, "I give up." if lost else "Done."]
        for guess, lost in zip(guesses, failed & (rng.random(300) < 0.6), strict=True)
    ]
    table = judged(with_steps(failed, steps), WordMap("guess", "give up"))
    assert table["timing"].tolist() == [timing.EARLY, timing.NOT_EARLY]
    assert table["position"].tolist() == [0.5 / 8, 7.5 / 8]
    assert table["early_rate"]["guess"] == table["correct_rate"]["guess"]
    assert table["first_error_rate"].isna().all()
    assert table["role"].tolist() == ["", ""]
