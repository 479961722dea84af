from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from brittlemap import BrittlemapError, validate
from brittlemap.modes.members import members_table
from brittlemap.modes.sentences import sentences as sentences_of
from brittlemap.stats.units import Units
from brittlemap.stats.validation import checks, claims
from brittlemap.stats.validation.plants import Plant

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def tables():
    """Mode 0 is the traces that solve an equation, and they fail. Each trace is its own cluster."""
    rng, ids = np.random.default_rng(0), [f"{number:03}" for number in range(N)]
    modes = rng.random((N, 20)) < 0.15
    steps = [
        ["The total cost is 5."] * rng.integers(3, 12) + ["Solve the equation."] * int(solves)
        for solves in modes[:, 0]
    ]
    traces = pd.DataFrame({"model": "m", "trace_id": ids, "problem_id": ids, "steps": steps})
    traces["correct"] = rng.random(N) > 0.15 + 0.5 * modes[:, 0]
    sentences = sentences_of(traces)
    sentences["cluster_id"] = sentences["trace_id"].astype(int)
    tree = pd.DataFrame({"label": list("abcdefghijklmnopqrst"), "kind": "operation"})
    return traces, sentences, members_table(traces, sparse.csr_array(modes)), tree


@pytest.fixture
def subject(tables):
    return validate.Subject.of(*tables)


def test_the_checks_leave_out_other_causes_and_need_clusters(tables):
    traces, sentences, *rest = tables
    subject = validate.Subject.of(traces.assign(cause="loop"), sentences, *rest)
    assert len(subject.units) == traces["correct"].sum()
    with pytest.raises(BrittlemapError, match="quick run"):
        validate.Subject.of(traces, sentences.drop(columns="cluster_id"), *rest)


def test_false_alarms_catch_the_papers_test_and_would_catch_ours(subject, rng):
    units, paper = subject.units, subject.paper
    assert validate.shuffled(units, rng).sum() == units.failed.sum()
    null = validate.false_alarms(units, paper, partial(validate.shuffled, units, rng), 100, rng)
    assert (null["stars"] > 0).all()
    assert (null["verdicts"] > 0).mean() < 0.1
    assert validate.false_alarms(units, paper, lambda: units.failed, 3, rng)["verdicts"].all()


def test_failure_by_length_fools_only_the_unadjusted_test(subject, rng):
    long = subject.units.trace_lengths[:, [0]] > 2.2
    units = replace(subject.units, members=sparse.csr_array(long))
    draw = partial(validate.by_length, units, 0, rng)
    plain, adjusted = (
        validate.false_alarms(units, subject.paper, draw, 20, rng, adjust)["verdicts"].sum()
        for adjust in (False, True)
    )
    assert plain >= 18
    assert adjusted <= 3


def test_a_plant_is_recovered_only_by_a_method_that_has_it(subject, rng):
    plants = [Plant("solving", "words", "equation"), Plant("everywhere", "words", "total")]
    blind = replace(subject.units, members=subject.units.members[:, 1:])
    rivals = {"modes": subject.units, "blind": blind}
    given = plants, subject.traces, subject.sentences, rivals, subject.paper, rng
    table = validate.planted(*given)
    assert table["plant"].tolist() == ["solving"]
    assert table["modes"][0] == 1
    assert table[["blind", "clusters"]].max(axis=None) < 0.1
    assert validate.planted(*given, of_steps=np.arange(20) > 0)["modes"][0] < 0.1


def test_a_real_mode_replicates_and_noise_does_not(subject, rng):
    real = validate.replication(subject.units, subject.paper, 0)
    assert (real["mode_id"] == 0).all()
    assert real["modes"].mean() > 2
    assert validate.replication(subject.units, subject.paper, 0, np.arange(20) > 0)["mode_id"].all()
    noise = subject.units.with_outcomes(validate.shuffled(subject.units, rng))
    assert validate.replication(noise, subject.paper, 0)["modes"].mean() < 1.4


def test_a_mode_that_refits_lose_is_unstable(subject, monkeypatch):
    def refitted(corpus, *_):
        return sparse.csc_array(np.array([["equation" in text] for text in corpus.texts]))

    monkeypatch.setattr(checks, "_refitted", refitted)
    reported = subject.units.members[:, :2]
    table = checks.stability(subject.traces, subject.sentences, reported, None, {}, 0)
    assert table["stable"].tolist() == [True, False]
    assert table["subsamples"][0] == 1


def test_the_expected_rate_is_true_of_false_weak_and_strong_findings(rng):
    each, members = np.arange(1000), sparse.csr_array(rng.random((1000, 60)) < 0.12)
    units = Units(members, (each % 5 == 0) * 1.0, each, each, np.ones((1000, 1)))
    table = validate.errors(validate.selection(units, rng, 80, 4000)).set_index("kind")
    assert table["findings"].min() >= 60
    assert table["seen_error"]["false"] < -0.1
    assert (table["expected_error"].abs() < 0.04).all()
    assert abs(table["expected_error"]["strong"]) < 0.015
    assert (table["coverage"] >= 0.9).all()


def test_the_power_check_would_catch_a_false_claim(subject, rng):
    claim = validate.power(subject)
    assert validate.real_power(subject.units, claim, rng, 100) == pytest.approx(0.8, abs=0.1)
    boast = claim | {"correct_rate": claim["accuracy"] - 0.1}
    assert validate.real_power(subject.units, boast, rng, 30) < 0.3


@pytest.mark.parametrize(
    ("category", "verdict"),
    [("Reasoning Error", claims.UNTESTABLE), ("Calculation Error", claims.NOT_SUPPORTED)],
)
def test_claims_follow_their_rules_and_a_catch_all_supports_none(subject, rng, category, verdict):
    diagnoses = pd.DataFrame({"category": [category] * 100})
    table = validate.judge_claims(
        subject.traces, subject.sentences, diagnoses, subject.units, 199, rng
    ).set_index("claim")
    assert table["verdict"].iloc[0] == verdict
    assert table["verdict"]["Equations are brittle"] == claims.SUPPORTED
    assert table["evidence"]["Equations are brittle"].endswith("p ≤ 0.005")
    assert table["verdict"]["Totalling costs is near perfect"] == claims.NOT_SUPPORTED
    assert table["verdict"]["Ages are brittle"] == claims.TOO_LITTLE
