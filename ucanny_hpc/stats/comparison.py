"""Tests of whether two Monte Carlo runs agree.

Values are (quantity, sample), with NaN where a sample gave none.
"""

import numpy as np
from scipy.special import kolmogorov, ndtr, stdtr

from ucanny_hpc.stats.moments import (
    FEWEST_BATCHES,
    centre,
    divide,
    error_between_groups,
    group_starts,
    standard_deviation,
)


class Run:
    """One run's values, and each independent group's share in the error of its mean and spread.

    The spread is the mean distance from the median, as in the Brown-Forsythe test. A test of u
    itself raises false alarms when a few samples lie far out.
    """

    def __init__(self, values: np.ndarray, batch: np.ndarray) -> None:
        self.values = values
        self.count, self.mean, deviations = centre(values)
        self.u = standard_deviation(self.count, deviations)
        median = np.take_along_axis(np.sort(values), self.count[:, None] // 2, axis=-1)
        _, self.spread, spread_deviations = centre(np.abs(values - median))

        starts = group_starts(batch)
        if len(starts) < FEWEST_BATCHES:
            starts = np.arange(batch.size)
        self.occupied = np.logical_or.reduceat(~np.isnan(values), starts, axis=-1)
        self.shares = {
            name: divide(np.add.reduceat(terms, starts, axis=-1), self.count[:, None])
            for name, terms in (("mean", deviations), ("spread", spread_deviations))
        }


def compare_runs(a: Run, b: Run, *, paired: bool, margin: np.ndarray) -> dict[str, np.ndarray]:
    """Every test, of b against a. Paired runs hold the same samples in the same order."""
    difference = b.mean - a.mean
    z, p = z_test(a.mean, a.u, a.count, b.mean, b.u, b.count)
    error, freedom = _error_of_difference(a, b, "mean", paired)
    z_batch = _score(difference, error)
    spread_error, spread_freedom = _error_of_difference(a, b, "spread", paired)
    z_spread = _score(b.spread - a.spread, spread_error)

    if paired:
        count, _, deviations = centre(b.values - a.values)
        u_difference = standard_deviation(count, deviations)
    else:
        u_difference = np.hypot(a.u, b.u)

    return {
        "estimate_a": a.mean,
        "estimate_b": b.mean,
        "u_a": a.u,
        "u_b": b.u,
        "difference": difference,
        "u_difference": u_difference,
        "difference_error": error,
        "z": z,
        "p": p,
        "z_batch": z_batch,
        "p_batch": 2 * stdtr(freedom, -np.abs(z_batch)),
        "p_spread": 2 * stdtr(spread_freedom, -np.abs(z_spread)),
        "p_distribution": np.array(list(map(distribution_test, a.values, b.values))),
        "margin": margin,
        "p_equivalence": equivalence_test(difference, error, freedom, margin),
    }


def z_test(
    mean_a: np.ndarray,
    u_a: np.ndarray,
    count_a: np.ndarray,
    mean_b: np.ndarray,
    u_b: np.ndarray,
    count_b: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """z and two-sided p of the two-sample test in NPL Report MS 49, 3.3, for b - a.

    It takes every sample as independent, which overstates the error of a Latin hypercube's mean.
    """
    z = _score(mean_b - mean_a, np.sqrt(divide(u_a**2, count_a) + divide(u_b**2, count_b)))
    return z, 2 * ndtr(-np.abs(z))


def proportion_test(
    rate_a: np.ndarray, count_a: int, rate_b: np.ndarray, count_b: int
) -> np.ndarray:
    """Two-sided p of the pooled z-test of two proportions."""
    pooled = (rate_a * count_a + rate_b * count_b) / (count_a + count_b)
    error = np.sqrt(pooled * (1 - pooled) * (1 / count_a + 1 / count_b))
    return 2 * ndtr(-np.abs(_score(rate_b - rate_a, error)))


def equivalence_test(
    difference: np.ndarray, error: np.ndarray, freedom: np.ndarray, margin: np.ndarray
) -> np.ndarray:
    """p of two one-sided t-tests. A small p shows that the difference is within +-margin."""
    p = stdtr(freedom, _score(np.abs(difference) - margin, error))
    return np.where((difference == 0) & (error == 0), 0, p)


def distribution_test(a: np.ndarray, b: np.ndarray) -> float:
    """Asymptotic p of the Kolmogorov-Smirnov test. Ties and hypercubes make it cautious."""
    a, b = np.sort(a[~np.isnan(a)]), np.sort(b[~np.isnan(b)])
    if min(a.size, b.size) < 2:
        return np.nan
    if a.size > b.size:
        a, b = b, a
    # The gap between the two staircases is widest just before or at a step of either one.
    distance = max(
        np.abs(np.searchsorted(a, a, side) / a.size - np.searchsorted(b, a, side) / b.size).max()
        for side in ("left", "right")
    )
    return float(kolmogorov(distance * np.sqrt(a.size * b.size / (a.size + b.size))))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding among all the tests."""
    order = np.argsort(p)
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(p.size)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted


def _score(difference: np.ndarray, error: np.ndarray) -> np.ndarray:
    """difference / error. Without error, any difference is certain and none scores zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((difference == 0) & (error == 0), 0, difference / error)


def _error_of_difference(
    a: Run, b: Run, statistic: str, paired: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The standard error and its degrees of freedom (Welch's, for independent runs)."""
    if paired:
        groups = np.count_nonzero(a.occupied | b.occupied, axis=-1)
        return error_between_groups(b.shares[statistic] - a.shares[statistic], groups), groups - 1
    groups = np.array([np.count_nonzero(run.occupied, axis=-1) for run in (a, b)])
    variances = np.array(
        [
            error_between_groups(run.shares[statistic], h) ** 2
            for run, h in zip((a, b), groups, strict=True)
        ]
    )
    variance = variances.sum(axis=0)
    freedom = divide(variance**2, divide(variances**2, groups - 1).sum(axis=0))
    return np.sqrt(variance), np.where(variance == 0, 1, freedom)
