import numpy as np
import pytest
from scipy.stats import gmean, gstd
from statsmodels.stats.proportion import proportion_confint

from ucanny_hpc.stats.sizes import adjust_together, describe_sizes, share_interval


def test_equal_weights_give_the_textbook_figures():
    sizes = np.sort(np.random.default_rng(0).lognormal(3, 0.4, (3, 41)))
    weights = np.full(sizes.shape, 2.0)
    figures = describe_sizes(sizes, weights, weights, np.array([1.0, 20, 999]))
    for row, values in zip(figures, sizes, strict=True):
        percentiles = np.percentile(values, [10, 50, 90], method="hazen")
        expected = [
            82,
            values.mean(),
            values.std(ddof=1),
            *percentiles,
            gmean(values),
            gstd(values),
        ]
        np.testing.assert_allclose(row, [*expected, 0, np.mean(values < 20), 1])


def test_a_weight_acts_as_that_many_copies():
    rng = np.random.default_rng(1)
    sizes, copies = np.sort(rng.lognormal(3, 0.4, (1, 2000))), rng.integers(1, 6, (1, 2000))
    repeated, limit = np.repeat(sizes, copies[0], axis=1), np.array([20.0])
    ones = np.ones(repeated.shape)
    np.testing.assert_allclose(
        describe_sizes(sizes, copies, copies * 1.0, limit),
        describe_sizes(repeated, ones, ones, limit),
        rtol=1e-3,
    )


def test_a_shares_interval_is_wilsons_and_never_a_point():
    share = np.array([0, 0.3, 1])
    found = share_interval(share, np.sqrt(share * (1 - share) / 50), 1.959964, 50)
    np.testing.assert_allclose(
        found, proportion_confint(50 * share, 50, method="wilson"), atol=1e-6
    )


def test_equal_tests_count_once_and_independent_ones_each():
    errors, p = np.random.default_rng(2).normal(size=(4, 400)), np.array([0.02, 0.5, 0.5, np.nan])
    assert adjust_together(p, errors)[0] == pytest.approx(1 - 0.98**3, rel=0.1)
    assert adjust_together(p, errors[[0] * 4])[0] == pytest.approx(0.02, rel=0.2)
    assert np.isnan(adjust_together(p, errors)[3])
