import numpy as np
import pytest

from ucanny_hpc.stats.sensitivity import INDICES, sobol_indices, sobol_terms

ISHIGAMI = {"first_order": [0.3139, 0.4424, 0], "total": [0.5576, 0.4424, 0.2437]}


def ishigami(x):
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2


def indices(function, groups, shape, seed=0):
    """`shape` ends with the batches and the samples in each."""
    a, b = np.random.default_rng(seed).uniform(-np.pi, np.pi, (2, 3, *shape))
    sums = []
    for group in groups:
        chosen = np.isin(np.arange(3), group).reshape(3, *[1] * len(shape))
        draws = a, b, np.where(chosen, b, a), np.where(chosen, a, b)
        sums.append(sobol_terms(*map(function, draws)).sum(axis=-1))
    return sobol_indices(np.stack(sums, axis=1))


def test_ishigami():
    found = indices(ishigami, [0, 1, 2], (50, 6000))
    for name, expected in ISHIGAMI.items():
        assert found[name] == pytest.approx(expected, abs=0.004)


def test_a_group_takes_in_the_interaction_of_its_members():
    found = indices(ishigami, [[0, 2], [1]], (50, 2000))
    assert found["first_order"] == pytest.approx([0.5576, 0.4424], abs=0.007)
    assert found["total"] == pytest.approx(found["first_order"])


def test_the_intervals_hold_the_truth_95_times_in_100():
    found = indices(ishigami, [0, 1], (400, 10, 100))
    for name in INDICES:
        truth = np.array(ISHIGAMI[name])[:2, None]
        held = (found[f"{name}_lower"] <= truth) & (truth <= found[f"{name}_upper"])
        assert held.mean() == pytest.approx(0.95, abs=0.025)


def test_a_large_mean_changes_nothing():
    plain = indices(ishigami, [0, 1, 2], (10, 100))
    shifted = indices(lambda x: ishigami(x) + 1e7, [0, 1, 2], (10, 100))
    for name, values in plain.items():
        assert shifted[name] == pytest.approx(values, abs=1e-6)


def test_failed_samples_are_counted_out_and_not_taken_as_zero():
    found = indices(lambda x: np.where(x[2] > 0, np.nan, 100 + x[0] + 2 * x[1]), [0, 1], (20, 2000))
    assert found["first_order"] == pytest.approx([0.2, 0.8], abs=0.015)
    assert found["sample_count"] == pytest.approx([10_000, 10_000], rel=0.03)


@pytest.mark.parametrize("value", [5.0, np.nan])
def test_a_result_that_never_varies_has_no_indices(value):
    found = indices(lambda x: np.full_like(x[0], value), [0], (10, 10))
    assert all(np.isnan(found[name]).all() for name in found if name != "sample_count")
