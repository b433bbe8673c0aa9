import numpy as np
import pytest
from scipy import stats

from ucanny_hpc.errors import InputError
from ucanny_hpc.sampling.distributions import Distribution


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("1:3", stats.uniform(1, 2)),
        ("Normal (2, 0.25)", stats.norm(2, 0.25)),
        ("triangular(1,2,5)", stats.triang(0.25, 1, 4)),
        ("triangular(1, 1, 5)", stats.triang(0, 1, 4)),
        ("triangular(1, 5, 5)", stats.triang(1, 1, 4)),
    ],
)
def test_quantiles_agree_with_scipy(text, reference):
    distribution = Distribution.parse(text)
    shares = np.linspace(1e-6, 1 - 1e-6, 101)
    np.testing.assert_allclose(distribution.quantile(shares), reference.ppf(shares), rtol=1e-9)
    assert distribution.median == pytest.approx(reference.median())
    assert list(distribution.quantile([0, 1])) == [distribution.lowest, distribution.highest]


@pytest.mark.parametrize("value", [2, "2", "2:2", "normal(2, 0)", np.float32(2)])
def test_no_spread_is_fixed(value):
    distribution = Distribution.parse(value)
    assert distribution.is_fixed
    assert list(distribution.quantile(np.array([0, 0.3, 1]))) == [2, 2, 2]


@pytest.mark.parametrize(("kind", "count"), [("fixed", 1), ("uniform", 2), ("triangular", 3)])
def test_text_round_trips_exactly(kind, count):
    for values in np.sort(np.random.default_rng(0).lognormal(0, 20, (50, count))):
        distribution = Distribution(kind, tuple(values))
        assert Distribution.parse(str(distribution)).parameters == tuple(values)


def test_far_tails_are_clipped_and_real_mass_is_refused():
    assert Distribution.parse("normal(2, 0.5)").within(0.1, 10).quantile(1e-9) == 0.1
    with pytest.raises(InputError, match="smaller SD"):
        Distribution.parse("normal(1, 0.5)").within(0.1, 10)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("3:1", "rising"),
        ("triangular(1, 4, 3)", "rising"),
        ("normal(1, -1)", "negative"),
        ("normal(1,5,0,2)", "comma"),
        ("triangular(1,5, 7)", "decimal comma"),
        ("1,5:2", "decimal comma"),
        ("gauss(1, 2)", "unknown distribution"),
        ("1-2", "a:b"),
        (float("nan"), "expected"),
        ("1e999", "expected"),
        (True, "expected"),
    ],
)
def test_mistakes_are_named(value, message):
    with pytest.raises(InputError, match=message):
        Distribution.parse(value)
