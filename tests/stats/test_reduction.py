import numpy as np
import pytest
from scipy.stats import norm, qmc

from ucanny_hpc.stats import reduction
from ucanny_hpc.stats.intervals import coverage_interval
from ucanny_hpc.stats.stopping import is_stable, numerical_tolerance

MILLION = 10**6


def describe(values, batch_size=100, **options):
    values = np.atleast_2d(values)
    batch = np.arange(values.shape[1]) // batch_size
    return reduction.describe(lambda *part: values[part], len(values), batch, **options)


def rectangular(rng, sds):
    return np.sqrt(3) * np.array(sds) @ rng.uniform(-1, 1, (4, MILLION))


@pytest.mark.parametrize(
    ("model", "u", "end"),
    [
        (lambda rng: rng.normal(size=(4, MILLION)).sum(axis=0), 2.00, 3.9199),
        (lambda rng: rectangular(rng, [1, 1, 1, 1]), 2.00, 3.8794),
        (lambda rng: rectangular(rng, [1, 1, 1, 10]), 10.149, 17.016),
    ],
)
def test_additive_models_of_jcgm_9_2(model, u, end):
    result = describe(model(np.random.default_rng(2)))
    assert result["u"] == pytest.approx(u, rel=0.002)
    assert result["lower"] == pytest.approx(-end, rel=0.004)
    assert result["upper"] == pytest.approx(end, rel=0.004)


@pytest.mark.parametrize(("x1", "u", "upper"), [(0, 50, 149.8), (0.01, 111.8, 366.0)])
def test_comparison_loss_of_jcgm_9_4(x1, u, upper):
    real, imaginary = np.random.default_rng(3).normal([[x1], [0]], 0.005, (2, MILLION))
    result = describe((real**2 + imaginary**2) * 1e6, interval="shortest")
    assert result["u"] == pytest.approx(u, rel=0.004)
    assert result["lower"] == pytest.approx(0, abs=0.05)
    assert result["upper"] == pytest.approx(upper, rel=0.004)


def test_small_blocks_give_the_results_of_the_whole_array(monkeypatch):
    monkeypatch.setattr(reduction, "BLOCK_VALUES", 2000)
    monkeypatch.setattr(reduction, "HELD_VALUES", 9000)
    rng = np.random.default_rng(4)
    values = rng.normal(1e9, 1, (7, 12_345))
    values[rng.random(values.shape) < 0.2] = np.nan
    values[0, :6000] = np.nan
    reads = []

    def read(*part):
        reads.append(values[part].size)
        return values[part]

    result = reduction.describe(read, 7, np.arange(12_345) // 10)
    assert max(reads) <= 2000 and sum(reads) == values.size
    np.testing.assert_allclose(result["estimate"], np.nanmean(values, axis=1), rtol=1e-15)
    np.testing.assert_allclose(result["u"], np.nanstd(values, axis=1, ddof=1), rtol=1e-7)
    np.testing.assert_equal(result["lower"], coverage_interval(values).lower)
    np.testing.assert_equal(result["upper"], coverage_interval(values).upper)


def test_constant_single_and_absent_values():
    values = np.full((3, 1000), np.nan)
    values[0, 3:], values[1, 5] = 0.1, 7
    result = describe(values)
    np.testing.assert_equal(result["estimate"], [0.1, 7, np.nan])
    for name in ("u", "estimate_error", "u_error", "lower_error"):
        np.testing.assert_equal(result[name], [0, np.nan, np.nan])


@pytest.mark.parametrize("shape", [(0, 50), (2, 0), (2, 1)])
def test_nothing_to_describe(shape):
    np.testing.assert_equal(describe(np.ones(shape))["u"], np.full(shape[0], np.nan))


@pytest.mark.parametrize("batch_size", [100, 2000])
def test_errors_match_the_scatter_of_repeated_runs(batch_size):
    rng = np.random.default_rng(5)
    runs = rng.normal(size=(600, 2000))
    runs[rng.random(runs.shape) < 0.2] = np.nan
    result = describe(runs, batch_size)
    for name in ("estimate", "u", "lower", "upper"):
        stated = np.sqrt(np.mean(result[f"{name}_error"] ** 2))
        assert stated == pytest.approx(result[name].std(), rel=0.15)


def jumping(share, runs, batches, is_stratified):
    """Normal values in batches of 100, of which a share are 30 higher."""
    rng, shape = np.random.default_rng(9), (2, runs, batches, 100)
    strata = rng.permuted(np.broadcast_to(np.arange(100), shape), axis=-1)
    draws = (strata + rng.random(shape)) / 100 if is_stratified else rng.random(shape)
    return (norm.ppf(draws[0]) + 30 * (draws[1] < share)).reshape(runs, -1)


@pytest.mark.parametrize("interval", ["symmetric", "shortest"])
@pytest.mark.parametrize("is_stratified", [False, True])
@pytest.mark.parametrize("share", [0, 0.01, 0.025, 0.035])
def test_errors_of_the_ends_hold_where_a_few_samples_jump(share, is_stratified, interval):
    result = describe(jumping(share, 150, 100, is_stratified), interval=interval)
    for end in "lower", "upper":
        assert np.median(result[f"{end}_error"]) == pytest.approx(result[end].std(), rel=0.25)


def test_an_end_that_could_lie_on_either_side_of_a_jump_is_not_stable():
    # u is about 5, so one digit allows 0.5, and the upper end is either 3 or 27.
    assert is_stable(describe(jumping(0.025, 20, 2000, False)), 2000, 1).mean() <= 0.1
    assert is_stable(describe(jumping(0.015, 20, 200, False)), 200, 1).all()


def test_a_tied_end_has_no_error_whichever_batches_are_kept():
    values = np.random.default_rng(10).integers(0, 3, (5, 3000)).astype(float)
    result = describe(values)
    np.testing.assert_array_equal([result["lower_error"], result["upper_error"]], 0)


def test_batches_give_the_smaller_error_of_a_hypercube():
    design = qmc.LatinHypercube(400, rng=6)
    runs = np.hstack([norm.ppf(design.random(100).T) for _ in range(10)])
    result = describe(runs)
    stated = np.sqrt(np.mean(result["estimate_error"] ** 2))
    assert stated == pytest.approx(result["estimate"].std(), rel=0.15)
    assert stated < 0.2 / np.sqrt(1000)


def test_explained_part_of_u():
    rng = np.random.default_rng(7)
    first, second, rest = rng.normal(size=(3, 50_000))
    values = 3 * first - 4 * second + 12 * rest
    values[rng.random(50_000) < 0.3] = np.nan
    result = describe(values, inputs=np.array([first + 9, second / 100, np.full(50_000, 0.1)]))
    assert result["u_explained"] == pytest.approx(5, rel=0.03)


def test_tolerance_is_half_the_last_digit():
    tolerance = numerical_tolerance([0.00035, 2.0, 0.0996, 149, 0, np.nan], 2)
    np.testing.assert_allclose(tolerance, [5e-6, 0.05, 0.005, 5, 0, np.nan])


@pytest.mark.parametrize(
    ("batches", "digits", "expected"),
    [
        (9, 1, [False, False]),
        (20, 1, [True, True]),
        (20, 2, [False, True]),
        (2000, 2, [True, True]),
    ],
)
def test_stopping_needs_enough_batches_and_small_errors(batches, digits, expected):
    values = np.full((3, batches * 100), np.nan)
    values[0], values[1] = np.random.default_rng(8).normal(0, 2, batches * 100), 1249
    assert is_stable(describe(values), batches, digits).tolist() == [*expected, False]
