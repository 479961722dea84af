import re
from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pandas as pd
import pytest

import brittlemap as bm
from brittlemap import BrittlemapError
from brittlemap.core.files import ROOT
from brittlemap.core.recipe import Recipe
from brittlemap.experiment import gains, gains_table, note, parts
from brittlemap.repair import calculator
from brittlemap.repair.parts import part
from brittlemap.stats.paired import difference
from brittlemap.wordproblems.skills import SKILLS
from brittlemap.wordproblems.stories import MORE_STORIES, STORIES

NONE, RANDOM, CHOSEN = "no repair", "random data", "chosen data"


def numbers(text):
    return tuple(sorted(re.findall(r"\d+", text)))


def test_a_rephrased_question_keeps_its_numbers():
    for pose in SKILLS.values():
        phrasings = pose(STORIES[0], Random(0)).phrasings
        assert len(set(phrasings)) == 3
        assert len({numbers(question) for question in phrasings}) == 1


def test_tests_share_no_story_with_training_or_diagnosis_and_no_numbers_with_training():
    found = parts(Recipe(rephrased_size=60))
    assert all("skill" not in part for part in found.values())
    sides = [
        pd.concat([found[name]["question"] for name in names])
        for names in (["warm", "pool"], ["diagnosis"], ["test", "rephrased"])
    ]
    cast = Counter(w for s in MORE_STORIES for w in (s.person, s.friend, s.things, s.extras))
    assert set(cast.values()) == {1}
    for one, other in combinations(sides, 2):
        words = [set(re.findall(r"\w+", " ".join(side))) & set(cast) for side in (one, other)]
        assert words[0] and not words[0] & words[1]
    assert not set(sides[0].map(numbers)) & set(pd.concat(sides[1:]).map(numbers))


def test_the_gap_is_drawn_by_seed_absent_from_the_warm_start_and_rare_in_the_pool():
    skills = {row["question"]: row["skill"] for n in ("warm", "pool") for row in part(n, 800)}
    recipe, gaps = Recipe(pool_size=600, diagnosis_size=15, test_size=30), []
    for seed in (0, 1):
        found = parts(recipe, seed)
        gaps.append(gap := set(found["test"]["gap"]) - {""})
        warm, pool = (
            found[name]["question"].map(skills).value_counts() for name in ("warm", "pool")
        )
        assert len(gap) == 3 and set(warm.index) == set(SKILLS) - gap
        assert list(pool[list(gap)]) == [6] * 3 and (warm.sum(), pool.sum()) == (300, 600)
        assert "gap" not in found["pool"]
    assert gaps[0] != gaps[1]


@pytest.mark.parametrize(
    ("text", "supplied"),
    [
        ("The pens cost 7 * 27 =", [" 189"]),
        ("She sells 20 * 3 / 4 = 12 pens.\nThat leaves 20 - 32 = 8", [" 15", " -12"]),
        ("So x is (9 + 1) / 3 =", [" 3.33"]),
        ("Then x + (x + 3) = 21, or x + 3 + 4 =", []),
        ("It is 9 ** 9 ** 9 = 1, or 1 / 0 = 2, or 5 = 5", []),
    ],
)
def test_the_calculator_supplies_the_result_of_a_sum_of_numbers(text, supplied):
    assert [right for *_, right in calculator.results(text)] == supplied


def test_the_calculator_changes_a_reply_only_if_it_has_a_slip():
    assert not any(calculator.would_change(row["reference"]) for row in part("pool", 60))
    assert calculator.would_change("That leaves 74 - 3 = 710 beads.")


def test_a_users_pool_is_split_by_group(tmp_path):
    rows = parts(Recipe())["pool"][:150].assign(group=[f"g{n // 3}" for n in range(150)])
    rows.to_json(path := tmp_path / "pool.jsonl", orient="records", lines=True)
    sizes = {"warm_size": 10, "diagnosis_size": 20, "test_size": 20, "size": 10}
    found = parts(Recipe(pool=str(path), **sizes))
    assert [len(found[name]) for name in ("warm", "diagnosis", "test")] == [10, 20, 20]
    sides = [pd.concat([found["warm"], found["pool"]]), found["diagnosis"], found["test"]]
    assert not any(set(a["group"]) & set(b["group"]) for a, b in combinations(sides, 2))
    with pytest.raises(BrittlemapError, match="training needs 310"):
        parts(Recipe(pool=str(path), **sizes | {"size": 300}))


@pytest.mark.parametrize(("by_seed", "by_group"), [(0, 0), (0.08, 0), (0, 0.2), (0.05, 0.1)])
def test_the_interval_covers_no_gain_whatever_varies(by_seed, by_group):
    rng = np.random.default_rng(0)
    seed, problem = np.indices((3, 180)).reshape(2, -1)
    design = pd.DataFrame({"seed": seed, "problem_id": problem, "group": problem // 6})

    def arm():
        chance = 0.4 + rng.normal(0, by_seed, 3)[seed] + rng.normal(0, by_group, 30)[problem // 6]
        return design.assign(correct=rng.random(len(design)) < chance)

    claims = [difference(arm(), arm(), runs="seed")["p"] < 0.05 for _ in range(150)]
    assert np.mean(claims) <= 0.07


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The recorded diagnosis, with what the experiment's report reads of it."""
    (run := bm.Run(tmp_path_factory.mktemp("run"))).study = bm.load_study("repair")
    run.save("traces", traces := bm.load_traces(run.study))
    run.save("failures", bm.failures(traces))
    return run


@pytest.fixture(scope="module")
def recording(run):
    return bm.experiment.of(run)


@pytest.mark.parametrize(
    ("effect", "words"), [(0.3, "did better"), (0, "no clear difference"), (-0.3, "did worse")]
)
def test_the_headline_follows_the_interval(effect, words, run, recording):
    rng = np.random.default_rng(0)
    results = pd.DataFrame(
        {"part": "test", "weak": n < 100, "problem_id": n, "group": n % 25, "arm": arm}
        | {"seed": seed, "correct": rng.random() < 0.4 + effect * (arm == CHOSEN and n < 100)}
        for arm, seeds in ((NONE, 1), (RANDOM, 3), (CHOSEN, 3))
        for seed in range(seeds)
        for n in range(200)
    )
    table = gains(results.assign(calculator=True, gap=""))
    assert table["difference"][0] == pytest.approx(effect, abs=0.07)
    assert words in note(run, recording, table)["summary"][0]


def test_the_recording_gives_the_documented_figures(run, recording):
    shown = gains_table(gains(recording.graded())).shown
    documented = (ROOT / "docs" / "evidence.md").read_text(encoding="utf-8").replace("**", "")
    rows = [f"| {' | '.join(row)} |" for row in shown.itertuples(index=False)]
    rows += [f"{share:.1%}" for share in recording.forecast(run).values()]
    assert len(rows) == 9 and [row for row in rows if row not in documented] == []


def test_the_recording_is_of_the_recipes_own_problems(run, recording):
    found = parts(Recipe())
    replies = recording.tested.groupby(["arm", "seed", "calculator"])["question"].agg(set)
    assert replies.tolist() == [set(found["test"]["question"])] * 14
    for asked in (run["traces"], recording.calculated, recording.repaired):
        assert set(asked["question"]) == set(found["diagnosis"]["question"])
    assert recording.selected.groupby(["arm", "seed"]).size().tolist() == [Recipe().size] * 6
    assert set(recording.selected["question"]) <= set(found["pool"]["question"])
    assert pd.read_parquet(ROOT / "data" / "repair" / "pool.parquet").equals(found["pool"])
    finished = recording.calculated.query("finish_reason == 'stop'")["response"]
    assert not finished.map(calculator.would_change).any()
