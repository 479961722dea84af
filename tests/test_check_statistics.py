import numpy as np
import pandas as pd
import pytest
from drawn import GivenMap, World, change, claims_any, sets

import brittlemap as bm


@pytest.mark.parametrize(
    ("samples", "group_size"), [((1, 1), 1), ((3, 3), 5), ((1, 8), 1)], ids=str
)
def test_two_draws_from_one_model_seldom_give_a_claim(samples, group_size):
    world = World(120, 30, 30, group_size)
    chance = world.chances(0.6, 0.9)
    draws = ([world.draw(chance, count) for count in samples] for _ in range(20))
    # At a true 5%, more than 3 of 20 has a chance of 1.6%.
    assert sum(claims_any(change(*logs, 499, seed)) for seed, logs in enumerate(draws)) <= 3


def test_a_symptom_does_not_seem_repaired_as_it_would_on_the_bases_own_members():
    world = World(3000, 10, 300)
    before, after = (world.draw(world.chances()) for _ in range(2))
    symptom = 1 + 2 * int(world.share[1::2].argmax())
    own = before[1][:, symptom]
    assert after[0]["correct"][own].mean() - before[0]["correct"][own].mean() > 0.1
    found = change(before, after)
    assert abs(found.difference(symptom)["difference"]) < 0.05
    assert sets(found)["change"][symptom] == "none shown"


@pytest.mark.parametrize("order", [1, -1])
def test_a_symptom_that_only_one_model_shows_is_no_repair_and_no_regression(order):
    world = World(3000, 10, 300)
    logs = [world.draw(world.chances(), symptoms=shown) for shown in (True, False)]
    table = sets(change(*logs[::order]))
    assert table["lopsided"].any() and set(table["change"]) == {"none shown"}


def test_a_repair_is_seen_and_a_regression_beside_it_although_the_total_is_flat():
    world = World(1500, 40, 300)
    world.kinds[:, 2] = np.arange(1500) >= 1300
    repaired = world.chances(0.75) * np.where(world.kinds[:, 2], 0.53, 1)
    found = change(world.draw(world.chances()), world.draw(repaired))
    table = found.sets(np.arange(40) == 0, np.full(40, False))
    assert found.overall["change"] == "none shown"
    assert table[table["reported"]]["change"].to_dict() == {0: "improved", 2: "worsened"}
    assert found.difference(0)["low"] < 0.25 < found.difference(0)["high"]


def test_a_general_loss_is_not_listed_for_every_kind_of_problem():
    world = World(1500, 40, 300)
    found = change(world.draw(world.chances(0.8, 0.8)), world.draw(world.chances(0.6, 0.6)))
    nothing = np.full(40, False)
    assert found.overall["change"] == "worsened"
    assert (sets(found)["change"][::2] == "worsened").sum() > 10
    assert set(found.sets(nothing, nothing)["change"][::2]) == {"none shown"}


def test_a_change_in_one_group_is_one_piece_of_evidence():
    for group_size, expected in ((1, "improved"), (60, "none shown")):
        world = World(600, 4, 60, group_size)
        before, after = (world.draw(np.where(world.kinds[:, 0], c, 1.0)) for c in (0, 1))
        found = change(before, after)
        assert (found.overall["change"], sets(found)["change"][0]) == (expected, expected)


def test_the_share_of_unplaced_sentences_is_the_new_logs_alone(capsys):
    problems = pd.DataFrame({"question": [f"What is {n} + 1?" for n in range(20)], "gold": "3"})
    base, new = (
        problems.assign(model=word, id=[f"{word}{n}" for n in range(20)], answer="3").assign(
            steps=[[f"{word} them."]] * 20
        )
        for word in ("Add", "Guess")
    )
    bm.check(base, new, modes=GivenMap({"adding": "Add"}), permutations=99)
    assert "100%" in capsys.readouterr().err
