import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportions_ztest
from statsmodels.stats.weightstats import CompareMeans, ttost_ind

from ucanny_hpc.stats.comparison import (
    Run,
    compare_runs,
    distribution_test,
    holm,
    proportion_test,
    z_test,
)


def compare(a, b, *, paired=False, margin=0.2, batch_size=100):
    runs = (Run(np.atleast_2d(x), np.arange(x.shape[-1]) // batch_size) for x in (a, b))
    return compare_runs(*runs, paired=paired, margin=np.asarray(margin))


def test_the_reports_z_gives_its_p():
    difference = -0.09 * np.sqrt(1.525**2 / 1e6 + 1.471**2 / 1e3)
    z, p = z_test(1249, 1.525, np.array(10**6), 1249 + difference, 1.471, np.array(1000))
    assert (z, p) == pytest.approx((-0.09, 0.928), abs=5e-4)


def test_single_batches_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, 900), rng.normal(0.1, 2, 400)
    result = compare(np.r_[a, np.nan], b, batch_size=1000)
    means = CompareMeans.from_data(b, a)
    assert np.r_[result["z"], result["p"]] == pytest.approx(means.ztest_ind(usevar="unequal"))
    assert result["p_batch"] == pytest.approx(means.ttest_ind(usevar="unequal")[1])
    assert result["p_equivalence"] == pytest.approx(ttost_ind(b, a, -0.2, 0.2, "unequal")[0])


def test_distribution_test_agrees_with_scipy_on_tied_values():
    rng = np.random.default_rng(1)
    a, b = np.round(rng.normal(0, 3, 5000)), np.round(rng.normal(0.2, 3, 2000))
    scaled = stats.ks_2samp(a, b).statistic * np.sqrt(5000 * 2000 / 7000)
    assert distribution_test(a, b) == pytest.approx(stats.kstwobign.sf(scaled))


def test_spread_and_proportion_tests_agree_with_their_textbook_forms():
    a, b = np.random.default_rng(5).normal(0, [[1], [1.1]], (2, 401))
    expected = stats.levene(a, b, center="median").pvalue
    assert compare(a, b, batch_size=1000)["p_spread"] == pytest.approx(expected, rel=1e-3)
    expected = proportions_ztest([930, 480], [1000, 500])[1]
    assert proportion_test(0.93, 1000, 0.96, 500) == pytest.approx(expected)


def test_holm_agrees_with_statsmodels_and_skips_nan():
    p = np.array([0.01, 0.6, 0.002, 0.03, 0.011])
    expected = multipletests(p, method="holm")[1]
    np.testing.assert_allclose(holm(np.r_[np.nan, p]), np.r_[np.nan, expected])


@pytest.mark.parametrize("paired", [False, True])
def test_false_findings_keep_their_rate_for_skewed_values_with_gaps(paired):
    rng = np.random.default_rng(2)
    a, b = rng.gamma(4, size=(2, 1500, 1000)) + paired * rng.normal(0, 5, (1500, 1000))
    b[rng.random(b.shape) < 0.1] = np.nan
    result = compare(a, b, paired=paired)
    for name in ("p_batch", "p_spread"):
        assert 0.03 < np.mean(result[name] < 0.05) < 0.07


def test_pairing_finds_a_shift_that_the_z_test_misses():
    rng = np.random.default_rng(3)
    a = rng.normal(size=1000)
    result = compare(a, a + rng.normal(0.02, 0.05, 1000), paired=True)
    assert result["p"] > 0.5 and result["p_batch"] < 1e-4
    assert result["u_difference"] == pytest.approx(0.05, rel=0.1)


def test_equal_means_do_not_hide_another_spread():
    a, b = np.random.default_rng(4).normal(0, [[1], [1.5]], (2, 2000))
    result = compare(a, b)
    assert result["p"] > 0.05
    assert result["p_spread"] < 1e-6 and result["p_distribution"] < 1e-4


def test_runs_without_spread():
    a, b = np.full((2, 600), 5.0), np.full((2, 600), [[5.0], [6.0]])
    result = compare(a, b, margin=0)
    assert result["p"].tolist() == result["p_batch"].tolist() == [1, 0]
    assert result["p_equivalence"].tolist() == [0, 1]
