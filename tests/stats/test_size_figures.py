import numpy as np
import pytest
from scipy.stats import gmean, gstd
from statsmodels.stats.proportion import proportion_confint

from ucanny_hpc.stats.sizes import adjust_together, describe_sizes, share_interval, sort_together


def test_equal_weights_give_the_textbook_figures():
    sizes = np.sort(np.random.default_rng(0).lognormal(3, 0.4, (3, 41)))
    weights = np.full(sizes.shape, 2.0)
    figures = describe_sizes(sizes, weights, np.array([1.0, 20, 999]))
    for row, values in zip(figures, sizes, strict=True):
        percentiles = np.percentile(values, [10, 50, 90], method="hazen")
        expected = [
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
        describe_sizes(sizes, copies * 1.0, limit),
        describe_sizes(repeated, ones, limit),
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


def test_absent_objects_change_no_figure():
    rng = np.random.default_rng(3)
    sizes, weights = rng.normal(1, 1, (50, 7)).astype(np.float32), rng.uniform(1, 2, 7)
    sizes[:, :5][rng.random((50, 5)) < 0.4] = -np.nan
    limit = np.array([1.0])
    for row, found in zip(
        sizes, describe_sizes(*sort_together(sizes, weights), limit), strict=True
    ):
        order = np.argsort(row)[: np.count_nonzero(~np.isnan(row))]
        own = weights[order]
        middles = (np.cumsum(own) - own / 2) / own.sum()
        np.testing.assert_allclose(
            found[2:5], np.interp([0.1, 0.5, 0.9], middles, row[order]), 1e-4
        )
        assert found[0] == pytest.approx(np.average(row[order], weights=own), abs=1e-6)
