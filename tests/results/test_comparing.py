import numpy as np
import pytest
from drawn_runs import MATCHED, OPEN, normal_areas, squares, write_run, write_sweep
from scipy.stats import norm, qmc

from ucanny_hpc.api.comparing import compare
from ucanny_hpc.display.tables import comparison_text
from ucanny_hpc.errors import InputError

MEANS, SDS = [100, 200, 300], [1, 2, 3]


def hypercube_areas(samples, seed):
    """Stratified, so that two runs of one distribution do not differ by bad luck."""
    design = qmc.LatinHypercube(3, rng=seed)
    batches = [design.random(min(samples, 100)) for _ in range(0, samples, 100)]
    return norm.ppf(np.vstack(batches), MEANS, SDS)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("compare") / "a.zarr", hypercube_areas(1000, 0))


def test_runs_of_one_distribution_are_equivalent(first, tmp_path):
    write_run(tmp_path / "b.zarr", hypercube_areas(3000, 1), seed=1)
    result = compare(first.encoding["source"], tmp_path / "b.zarr")
    assert not result.attrs["paired"]
    assert set(result.verdict.values) == {"equivalent"}
    assert "within 0.2 u for all 3" in result.attrs["conclusion"]
    assert result.attrs["conclusion"].endswith("either run may stand in for the other.")
    assert max(map(len, comparison_text(result).splitlines())) <= 80


def test_a_large_p_is_not_taken_for_agreement(first, tmp_path):
    few = write_run(tmp_path / "b.zarr", hypercube_areas(20, 1), seed=1)
    result = compare(first, few)
    assert (result.p > 0.05).all() and set(result.verdict.values) == {"undecided"}
    assert "more samples" in result.attrs["conclusion"]
    assert set(compare(first, few, margin="2%").verdict.values) == {"equivalent"}
    assert compare(first, few, margin=3).margin.values.tolist() == [3, 3, 3]


def test_each_kind_of_difference_is_told_apart(first, tmp_path):
    status = np.full((1000, 3), MATCHED)
    status[::5, 2] = OPEN
    area = normal_areas([101, 200, 300], [1, 4, 3], seed=1)
    result = compare(first, write_run(tmp_path / "b.zarr", area, status=status, seed=1))
    assert (result.verdict == "different").values.tolist() == [True, False, False]
    assert result.spread_differs.values.tolist() == [False, True, False]
    assert result.distribution_differs.values.tolist() == [True, True, False]
    assert result.detection_differs.values.tolist() == [False, False, True]
    assert "may not stand in" in result.attrs["conclusion"]


def test_layers_pair_by_overlap_across_numbering_and_units(first, tmp_path):
    renumbered = np.array([0, 3, 1, 2], np.int32)[squares(3)[0]]
    area = first.area.values[:, [1, 2, 0]] * 1e6
    other = write_run(tmp_path / "b.zarr", area, labels=renumbered, unit="nm", cut=[2], seed=1)
    result = compare(first, other)
    assert (result.layer.values.tolist(), result.layer_b.values.tolist()) == ([1, 2], [3, 1])
    np.testing.assert_allclose(result.difference, 0, atol=1e-9)
    assert "first run with no partner (1): 3." in result.attrs["notes"][0]
    assert compare(first.sel(layer=2), other).layer_b.values.tolist() == [1]
    assert "nothing may be concluded" in comparison_text(compare(first.sel(layer=3), other), 200)


def test_shared_draws_are_paired_even_when_a_run_is_unfinished(first, tmp_path):
    area = first.area.values + normal_areas([0.02] * 3, [0.01] * 3, seed=1)
    other = write_run(tmp_path / "b.zarr", area, closing=2)
    result = compare(first, other, margin=0.001)
    assert result.attrs["paired"] and (result.p > 0.5).all()
    assert set(result.verdict.values) == {"different"}

    result = compare(first, write_run(tmp_path / "c.zarr", area, unfinished=[0, 3]))
    np.testing.assert_allclose(result.u_difference, 0.01, rtol=0.1)
    assert "200 of 1,000 samples are missing" in result.attrs["notes"][0]


def test_a_run_equals_itself_and_its_halves_are_independent(first):
    assert set(compare(first, first).verdict.values) == {"equivalent"}
    halves = compare(first.isel(sample=slice(500)), first.isel(sample=slice(500, None)))
    assert not halves.attrs["paired"]


def test_mistakes_are_named(first, tmp_path):
    area = normal_areas(MEANS, SDS, 50)
    uncalibrated = write_run(tmp_path / "b.zarr", area, unit="pixel")
    with pytest.raises(InputError, match="compare the measure pixel_area"):
        compare(first, uncalibrated)
    with pytest.raises(InputError, match="margin is"):
        compare(first, first, margin="-1u")
    with pytest.raises(InputError, match="fewer than two finished"):
        compare(first, first.isel(sample=[0]))
    tree = write_sweep(tmp_path / "sweep.zarr", {"lhs": ({"sampler": "lhs"}, area)})
    with pytest.raises(InputError, match="STORE/lhs"):
        compare(first, tree)
    assert compare(tree["lhs"], tmp_path / "sweep.zarr/lhs").sizes == {"layer": 3}
