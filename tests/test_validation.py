from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from drawn import members_of, traces_of

import brittlemap as bm
from brittlemap import validate
from brittlemap.stats.validation.plants import Plant

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def tables():
    """Mode 0 is the traces that solve an equation, and they fail. Each trace is its own cluster."""
    rng = np.random.default_rng(0)
    modes = rng.random((N, 20)) < 0.15
    steps = [
        ["The total cost is 5."] * rng.integers(3, 12) + ["Solve the equation."] * int(solves)
        for solves in modes[:, 0]
    ]
    traces = traces_of(rng.random(N) < 0.15 + 0.5 * modes[:, 0], model="m", steps=steps)
    sentences = bm.sentences(traces)
    sentences["cluster_id"] = sentences["trace_id"].astype(int)
    tree = pd.DataFrame({"kind": ["notation"] + ["operation"] * 19})
    return traces, sentences, members_of(traces, modes), tree


@pytest.fixture(scope="module")
def subject(tables):
    return validate.Subject.of(*tables)


def without_mode_0(subject):
    return replace(subject, tree=subject.tree.replace("notation", "problem"))


def test_the_checks_leave_out_other_causes_and_need_clusters(tables):
    traces, sentences, *rest = tables
    subject = validate.Subject.of(traces.assign(cause="loop"), sentences, *rest)
    assert len(subject.units) == traces["correct"].sum()
    with pytest.raises(bm.BrittlemapError, match="quick run"):
        validate.Subject.of(traces, sentences.drop(columns="cluster_id"), *rest)


def test_false_alarms_catch_the_papers_test_and_would_catch_ours(subject, rng):
    units, paper = subject.units, subject.paper
    assert validate.shuffled(units, rng).sum() == units.failed.sum()
    null = validate.false_alarms(units, paper, partial(validate.shuffled, units, rng), 100, rng)
    assert (null["stars"] > 0).all()
    assert (null["verdicts"] > 0).mean() < 0.1
    assert validate.false_alarms(units, paper, lambda: units.failed, 3, rng)["verdicts"].all()


def test_failure_by_length_fools_only_the_unadjusted_test(tables, rng):
    traces, sentences, _, tree = tables
    long = members_of(traces, (traces["steps"].str.len() > 8).to_numpy()[:, None])
    subject = validate.Subject.of(traces, sentences, long, tree[:1])
    draw = partial(validate.by_length, subject.units, 0, rng)
    plain, adjusted = (
        validate.false_alarms(subject.units, subject.paper, draw, 20, rng, adjust)["verdicts"].sum()
        for adjust in (False, True)
    )
    assert plain >= 18
    assert adjusted <= 3


def test_a_plant_is_recovered_only_by_a_method_that_has_it(subject, rng):
    plants = [Plant("solving", "words", "equation"), Plant("everywhere", "words", "total")]
    table = validate.planted(subject, rng, plants)
    assert table[["plant", "modes", "keywords"]].to_numpy().tolist() == [["solving", 1, 1]]
    assert table[["operations", "clusters"]].max(axis=None) < 0.1
    assert validate.planted(without_mode_0(subject), rng, plants)["modes"][0] < 0.1


def test_a_real_mode_replicates_and_noise_does_not(subject, rng):
    real = validate.replication(subject, 0)
    assert (real["mode_id"] == 0).all()
    assert real["modes"].mean() > 2
    assert validate.replication(without_mode_0(subject), 0)["mode_id"].all()
    noise = subject.units.with_outcomes(validate.shuffled(subject.units, rng))
    assert validate.replication(replace(subject, units=noise), 0)["modes"].mean() < 1.4


@pytest.mark.parametrize(
    ("category", "verdict"),
    [("Reasoning Error", "cannot be judged"), ("Calculation Error", "not supported")],
)
def test_claims_follow_their_rules_and_a_catch_all_supports_none(subject, rng, category, verdict):
    diagnoses = pd.DataFrame({"model": "m", "category": [category] * 100})
    table = validate.claims_table(validate.judge_claims(subject, diagnoses, 199, rng))
    table = table.data.set_index("claim")
    assert table["verdict"].iloc[0] == verdict
    assert table["verdict"]["Equations are brittle"] == "supported"
    assert table["evidence"]["Equations are brittle"].endswith("p ≤ 0.005")
    assert table["verdict"]["Totalling costs is near perfect"] == "not supported"
    assert table["verdict"]["Ages are brittle"] == "too little data"
