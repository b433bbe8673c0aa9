from fractions import Fraction

import numpy as np
import pytest

from ucanny_hpc.errors import InputError
from ucanny_hpc.stats.intervals import Tails, check_interval, coverage_interval, fewest_samples


def by_the_book(values, coverage, kind):
    ordered = np.sort(values[~np.isnan(values)])
    count = ordered.size
    q = int(Fraction(str(coverage)) * count + Fraction(1, 2))
    if q == count:
        return np.nan, np.nan, np.nan
    ranks = range(1, count - q + 1)
    shortest = min(ranks, key=lambda r: ordered[r + q - 1] - ordered[r - 1])
    rank = (count - q + 1) // 2 if kind == "symmetric" else shortest
    lower, upper = ordered[rank - 1], ordered[rank + q - 1]
    return lower, upper, np.mean((lower <= ordered) & (ordered <= upper))


@pytest.mark.parametrize(
    ("count", "ends"), [(100, (3, 98)), (1000, (25, 975)), (11, (1, 11)), (10, (np.nan, np.nan))]
)
def test_known_ranks(count, ends):
    ranks = np.random.default_rng(0).permutation(count) + 1
    np.testing.assert_equal(coverage_interval(ranks)[:2], ends)


@pytest.mark.parametrize("kind", ["symmetric", "shortest"])
@pytest.mark.parametrize("coverage", [0.3, 0.68, 0.95, 0.99])
def test_streamed_tails_agree_with_the_definition_despite_ties_and_gaps(kind, coverage):
    rng = np.random.default_rng(1)
    values = np.round(rng.gamma(2, 8, (300, 299)))
    for count, row in enumerate(values):
        row[rng.permutation(299)[count:]] = np.nan
    tails = Tails(299, coverage)
    for block in np.array_split(values, 7, axis=1):
        tails.add(block)
    expected = [by_the_book(row, coverage, kind) for row in values]
    np.testing.assert_allclose(np.transpose(tails.interval(kind)), expected, rtol=1e-12)


@pytest.mark.parametrize("coverage", [0.5, 0.68, 0.9, 0.95, 0.99])
def test_fewest_samples_is_the_first_count_with_an_interval(coverage):
    fewest = fewest_samples(coverage)
    assert np.isfinite(coverage_interval(np.arange(fewest), coverage).lower)
    assert np.isnan(coverage_interval(np.arange(fewest - 1), coverage).lower)


@pytest.mark.parametrize(
    ("coverage", "kind"), [(95, "symmetric"), (np.nan, "shortest"), (0.9, "x")]
)
def test_impossible_intervals_are_refused(coverage, kind):
    with pytest.raises(InputError):
        check_interval(coverage, kind)
