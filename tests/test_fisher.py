import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from brittlemap import published
from brittlemap.stats.fisher import cluster_tests, fisher, highlighted

PAPER = {
    172: (26, 0),
    47: (22, 0),
    171: (58, 3),
    80: (6, 7),
    14: (6, 7),
    93: (3, 8),
    60: (3, 8),
    11: (0, 11),
}


def test_all_eight_published_stars_hold_one_sided():
    assert {row[0]: (row[1], row[2] - row[1]) for row in published.CLUSTERS} == PAPER
    assert all(fisher(*counts, 849, 151)[0] < 0.05 for counts in PAPER.values())


def test_cluster_47_loses_its_star_two_sided():
    assert fisher(*PAPER[47], 849, 151)[1] == pytest.approx(0.06, abs=0.005)


def test_one_sided_is_the_hypergeometric_tail_on_the_clusters_side():
    assert fisher(3, 8, 849, 151)[0] == pytest.approx(stats.hypergeom.cdf(3, 1011, 852, 11))
    assert fisher(58, 3, 849, 151)[0] == pytest.approx(stats.hypergeom.sf(57, 1061, 907, 61))


def test_sentences_are_counted_against_traces_and_noise_is_no_cluster():
    ids = np.array([-1, -1, 0, 0, 0, 0, 2, 2])
    inherited = np.array([0, 0, 1, 0, 0, 0, 1, 1])
    table = cluster_tests(ids, inherited, np.array([1] * 9 + [0]))
    assert table["cluster_id"].tolist() == [0, 2]
    assert table["correctness"].tolist() == [0.25, 1]
    assert table["side"].tolist() == ["brittle", "robust"]
    assert table["p_two_sided"][0] == pytest.approx(stats.fisher_exact([[1, 3], [9, 1]]).pvalue)


def test_the_rule_takes_the_smallest_p_values_on_each_side():
    clusters = pd.DataFrame({"cluster_id": range(14), "side": ["robust", "brittle"] * 7})
    clusters["p"] = np.linspace(0.9, 0.01, 14)
    assert highlighted(clusters)["cluster_id"].tolist() == [12, 10, 8, 13, 11, 9, 7, 5]


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)).filter(any), min_size=1, max_size=5),
    st.integers(0, 900),
    st.integers(0, 200),
)
def test_all_clusters_at_once_give_scipys_p_values(counts, right, failed):
    failed += not right
    ids = np.repeat(np.arange(len(counts)), [sum(pair) for pair in counts])
    inherited = np.concatenate([[1] * good + [0] * bad for good, bad in counts])
    table = cluster_tests(ids, inherited, np.array([1] * right + [0] * failed))
    expected = [
        [
            stats.fisher_exact([pair, [right, failed]], side).pvalue
            for side in ("greater" if pair[0] * failed >= pair[1] * right else "less", "two-sided")
        ]
        for pair in counts
    ]
    assert np.allclose(table[["p", "p_two_sided"]], expected, rtol=1e-6, atol=0)
