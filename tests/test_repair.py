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
    found = parts(Recipe())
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


def test_a_users_pool_is_split_by_group(tmp_path):
    rows = parts(Recipe())["pool"][:90].assign(group=[f"g{n // 3}" for n in range(90)])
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


@pytest.mark.parametrize(
    ("effect", "words"), [(0.3, "did better"), (0, "no clear difference"), (-0.3, "did worse")]
)
def test_the_headline_follows_the_interval(effect, words):
    rng = np.random.default_rng(0)
    results = pd.DataFrame(
        {"part": "test", "weak": n < 100, "problem_id": n, "group": n % 25, "arm": arm}
        | {"seed": seed, "correct": rng.random() < 0.4 + effect * (arm == CHOSEN and n < 100)}
        for arm, seeds in ((NONE, 1), (RANDOM, 3), (CHOSEN, 3))
        for seed in range(seeds)
        for n in range(200)
    )
    table = gains(results)
    assert table["difference"][0] == pytest.approx(effect, abs=0.07)
    assert words in note(table, Recipe(), pd.DataFrame({"label": ["x"]}))["summary"][0]
    assert list(gains_table(table).shown["Test"]) == ["Weak problems", "The rest", "All"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    (run := bm.Run(tmp_path_factory.mktemp("run"))).study = bm.load_study("repair")
    return bm.experiment.of(run)


def test_the_recording_gives_the_documented_table(recording):
    shown = gains_table(gains(recording.graded())).shown
    documented = (ROOT / "docs" / "repair.md").read_text(encoding="utf-8").replace("**", "")
    rows = [f"| {' | '.join(row[:-1])} |" for row in shown[:5].itertuples(index=False)]
    assert len(rows) == 5 and [row for row in rows if row not in documented] == []


def test_the_recording_is_of_the_recipes_own_problems(recording):
    found = parts(Recipe())
    tests = {*found["test"]["question"], *found["rephrased"]["question"]}
    replies = recording.tested.groupby(["arm", "seed"])["question"].agg(set)
    assert replies.tolist() == [tests] * 7
    assert recording.selected.groupby(["arm", "seed"]).size().tolist() == [Recipe().size] * 6
    assert set(recording.selected["question"]) <= set(found["pool"]["question"])
    assert pd.read_parquet(ROOT / "data" / "repair" / "pool.parquet").equals(found["pool"])
