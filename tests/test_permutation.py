from itertools import permutations as all_orders
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from brittlemap.stats.permutation import max_test, null_moments, permutations, scores


def columns(*masks):
    return sparse.csc_array(np.column_stack(masks).astype(float))


@pytest.mark.parametrize(("n", "failures", "size"), [(200, 40, 25), (1319, 258, 20), (50, 45, 10)])
def test_moments_are_the_hypergeometric_ones(n, failures, size):
    null = null_moments(columns(np.arange(n) < size), (np.arange(n) < failures) * 1.0, np.zeros(n))
    mean, variance, skewness = stats.hypergeom.stats(n, failures, size, moments="mvs")
    assert [*null.mean, *null.deviation**2, *null.skewness] == pytest.approx(
        [mean, variance, skewness]
    )


@given(st.integers(0, 10_000))
def test_moments_match_every_permutation_within_strata(seed):
    rng = np.random.default_rng(seed)
    weight, failure = rng.random((2, 7))
    orders = product(all_orders(range(4)), all_orders(range(4, 7)))
    totals = np.array([weight @ failure[[*first, *second]] for first, second in orders])
    null = null_moments(columns(weight), failure, np.array([0] * 4 + [5] * 3))
    expected = [totals.mean(), totals.std(), stats.skew(totals)]
    assert [*null.mean, *null.deviation, *null.skewness] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("size", "failed"), [(10, 6), (20, 9), (200, 40)])
def test_the_score_follows_the_exact_tail_for_small_and_large_modes(size, failed):
    failure = np.zeros(1000)
    failure[:failed] = failure[size : size + 100 - failed] = 1
    mid_p = stats.hypergeom.sf([failed - 1, failed], 1000, 100, size).mean()
    score = scores(columns(np.arange(1000) < size), failure, np.zeros(1000))[0]
    assert score == pytest.approx(stats.norm.isf(mid_p), rel=0.05)


def test_one_mode_gives_scipys_permutation_p_value():
    rng = np.random.default_rng(0)
    inside = np.arange(60) < 30
    failure = rng.random(60) + 0.12 * inside
    ours = max_test(columns(inside), failure, np.zeros(60), 19_999, rng).p[0]
    samples = failure[inside], failure[~inside]
    theirs = stats.permutation_test(
        samples, lambda a, b, axis: a.mean(axis) - b.mean(axis), n_resamples=19_999, rng=1
    )
    assert 0.001 < ours < 0.5
    assert ours == pytest.approx(theirs.pvalue, abs=0.01)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30))
def test_values_never_leave_their_stratum(strata):
    strata = np.array(strata)
    values = np.arange(len(strata))
    drawn = np.vstack(list(permutations(values, strata, 5, np.random.default_rng(0)))).astype(int)
    assert drawn.shape == (5, len(strata))
    assert (strata[drawn] == strata).all()
    assert (np.sort(drawn) == values).all()


@given(st.integers(0, 10_000))
def test_copies_of_a_mode_and_the_direction_of_outcomes_change_no_p_value(seed):
    rng = np.random.default_rng(seed)
    modes, failure = rng.random((6, 80)) < 0.3, (rng.random(80) < 0.3) * 1.0

    def p(masks, outcome):
        return max_test(columns(*masks), outcome, np.zeros(80), 199, np.random.default_rng(1)).p

    assert (p([*modes, *modes], failure)[:6] == p(modes, failure)).all()
    assert (p(modes, 1 - failure) == p(modes, failure)).all()
    assert (p(modes[:1], failure) <= p(modes, failure)[0]).all()


def test_the_family_wise_error_is_five_percent():
    rng = np.random.default_rng(0)
    modes = columns(*(rng.random((60, 200)) < rng.uniform(0.05, 0.5, (60, 1))))
    alarms = [
        (max_test(modes, (rng.random(200) < 0.2) * 1.0, np.zeros(200), 99, rng).p <= 0.05).any()
        for _ in range(1000)
    ]
    assert 0.03 < np.mean(alarms) < 0.07


def test_many_covariates_leave_the_family_wise_error_at_five_percent():
    rng, alarms = np.random.default_rng(0), []
    modes = columns(*(rng.random((200, 100)) < 0.3))
    basis = np.linalg.qr(np.column_stack([np.ones(100), rng.normal(size=(100, 20))])).Q
    for noise in rng.normal(size=(600, 100)):
        residual = noise - basis @ (basis.T @ noise)
        alarms.append(max_test(modes, residual, np.zeros(100), 99, rng, basis).p.min() <= 0.05)
    assert 0.025 < np.mean(alarms) < 0.075


def test_the_last_digits_of_a_sum_change_no_score_and_no_p_value():
    rng = np.random.default_rng(0)
    modes, failure = columns(*(rng.random((200, 300)) < 0.1)), rng.integers(4, size=300) / 3
    exact, noisy = (
        max_test(modes, outcome, np.zeros(300), 999, np.random.default_rng(1))
        for outcome in (failure, failure + rng.normal(0, 1e-14, 300))
    )
    assert (exact.score == noisy.score).all() and (exact.p == noisy.p).all()


def test_constant_outcomes_and_constant_modes_give_p_of_one():
    modes, rng = columns(np.ones(9), np.zeros(9), np.arange(9) < 4), np.random.default_rng(0)
    assert (max_test(modes, np.ones(9), np.zeros(9), 99, rng).p == 1).all()
    assert (max_test(modes, (np.arange(9) < 4) * 1.0, np.zeros(9), 99, rng).p[:2] == 1).all()
