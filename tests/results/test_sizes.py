import csv

import numpy as np
import pytest
import xarray as xr
from drawn_runs import MATCHED, OPEN, normal_areas, write_run
from specimens import diameters, write_specimen

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.results.frame import frame_weights
from ucanny_hpc.results.samples import Samples

ONE_PERCENT = {"pixel_size_uncertainty": "1%"}


def rows(table, group=None):
    frame = table.to_dataframe()
    return frame if group is None else frame[frame.group == group].set_index("quantity")


def test_figures_are_those_of_all_images_together(tmp_path):
    sizes = diameters(6, 16)
    tree = write_specimen(tmp_path / "a.zarr", sizes)
    table = rows(tree.ucanny.sizes(below="0.02 mm"))
    assert table.estimate["mean"] == pytest.approx(sizes.mean(), rel=1e-4)
    assert table.estimate["d90"] == pytest.approx(np.percentile(sizes, 90, method="hazen"), 1e-3)
    assert table.estimate["below 20 um"] == pytest.approx(np.mean(sizes < 20))
    assert table.estimate["measured"] == 96
    assert table.estimate["count"] == pytest.approx(96 * (48 / 40) ** 2)
    assert table.u_sampling["mean"] == pytest.approx(sizes.mean(1).std(ddof=1) / 6**0.5, rel=0.1)
    assert (table.upper["mean"] - table.lower["mean"]) / table.u["mean"] == pytest.approx(
        5.14, 0.01
    )

    by_volume = rows(ucanny_hpc.sizes(tree, measure="area", weight="volume"))
    expected = np.average(np.pi * sizes**2 / 4, weights=sizes**3)
    assert (by_volume.estimate["mean"], by_volume.units["mean"]) == (
        pytest.approx(expected, 1e-3),
        "um^2",
    )


def test_few_images_resample_their_objects(tmp_path):
    sizes = diameters(2, 100)
    table = write_specimen(tmp_path / "a.zarr", sizes).ucanny.sizes()
    assert rows(table).u_sampling["mean"] == pytest.approx(sizes.std() / 200**0.5, rel=0.1)
    count = rows(table).loc["count"]
    assert count.u / count.estimate == pytest.approx(200**-0.5, rel=0.1)
    assert "About 600 more objects, in 6 more images" in table.attrs["notes"][0]


def test_a_calibration_error_neither_averages_away_nor_enters_a_ratio(tmp_path):
    """Each image has draws of its own here, as in a store of format 1."""
    a = write_specimen(tmp_path / "a.zarr", diameters(10, 9), **ONE_PERCENT)
    b = write_specimen(tmp_path / "b.zarr", 1.5 * diameters(10, 9, seed=1), **ONE_PERCENT)
    table = ucanny_hpc.sizes(a, b)
    for group, share in (("a", 0.01), ("b", 0.01), ("b / a", 0)):
        mean = rows(table, group).loc["mean"]
        assert mean.u_measurement / mean.estimate == pytest.approx(share, abs=0.0015)
    assert rows(table, "b / a").lower["d50"] < 1.5 < rows(table, "b / a").upper["d50"]
    assert rows(table, "b - a").verdict["d50"] == "different"
    assert "b differs in mean" in table.attrs["conclusion"]

    other = write_specimen(tmp_path / "c.zarr", diameters(10, 9), pixel_size="2 um", **ONE_PERCENT)
    mean = rows(ucanny_hpc.sizes(a, other), "c / a").loc["mean"]
    assert mean.u_measurement == pytest.approx(0.014, abs=0.002)


def test_units_pool_but_not_with_pixels(tmp_path):
    sizes = diameters(2, 9)
    a = write_specimen(tmp_path / "a.zarr", sizes)
    b = write_specimen(tmp_path / "b.zarr", 1000 * sizes, unit="nm")
    table = rows(ucanny_hpc.sizes(a, b, pool=True, keep="diameter > 20"))
    assert table.estimate["mean"] == pytest.approx(sizes[sizes > 20].mean(), rel=1e-4)
    assert table.estimate["left out: failing diameter > 20 um"] == 2 * np.sum(sizes < 20)
    with pytest.raises(InputError, match="has none"):
        ucanny_hpc.sizes(a, write_specimen(tmp_path / "c.zarr", sizes, unit="pixel"))


def test_a_specimen_has_the_size_floor_of_its_coarsest_image(tmp_path):
    sizes = diameters(2, 20)
    fine = write_specimen(tmp_path / "a.zarr", sizes, min_area=4, pixel_size="0.1 um")
    coarse = write_specimen(tmp_path / "b.zarr", 2 * sizes, min_area=4, pixel_size="8 um")
    table = rows(ucanny_hpc.sizes(fine, coarse, pool=True))
    small = np.sum(np.pi / 4 * sizes**2 < 256)
    assert small and table.estimate["measured"] == 80 - small
    assert table.estimate["left out: under 256 um^2, the size floor of another image"] == small
    assert rows(ucanny_hpc.sizes(fine, coarse), "a").estimate["measured"] == 40


def test_a_swept_setting_makes_groups_whose_sampling_errors_cancel(sweep):
    table = sweep.ucanny.sizes("area")
    assert table.attrs["groups"][:2] == ["sigma 2, sampler lhs", "sigma 2, sampler random"]
    change = rows(table, "sigma 2, sampler random - sigma 2, sampler lhs").loc["mean"]
    assert change.estimate == pytest.approx(5, abs=0.2)
    assert change.u_sampling < 0.1 * rows(table, "sigma 2, sampler lhs").u_sampling["mean"]


def test_what_is_left_out_is_recorded_in_every_format(ucanny, varied, tmp_path):
    store = varied.encoding["source"]
    out = ucanny("sizes", store, "--keep", "area < 1000", "--format", "csv")[1]
    assert out.startswith("quantity,estimate,u,u_measurement,u_sampling,lower,upper,units\n")
    tally = {
        row["quantity"]: float(row["estimate"]) for row in [*csv.DictReader(out.splitlines())][8:]
    }
    assert tally == {
        "measured": 8,
        "left out: cut by the frame or the mask": 1,
        "left out: found in under half of the samples": 1,
        "left out: failing area < 1000 um^2": 1,
        "left out: inside another object": 1,
    }
    status, out, _ = ucanny("sizes", store, store, "--plot", tmp_path / "sizes.png")
    assert status == 0 and "Left out: 1 cut" in out and max(map(len, out.splitlines())) <= 80
    assert (tmp_path / "sizes.png").stat().st_size > 10_000


def test_an_object_that_comes_and_goes_makes_the_count_uncertain(tmp_path):
    status = np.full((1000, 4), MATCHED)
    status[::5, 3] = OPEN
    data = write_run(tmp_path / "a.zarr", normal_areas([10, 20, 30, 100], [0] * 4), status=status)
    table = rows(data.ucanny.sizes("area"))
    assert table.u_measurement["count"] / table.estimate["count"] == pytest.approx(0.1, rel=0.01)
    assert table.u_measurement["mean"] == pytest.approx(0.4 * (40 - 20), rel=0.01)
    alone = rows(data.sel(layer=[2]).ucanny.sizes("area"))
    assert alone.estimate["d50"] == 20 and np.isnan(alone.u["d50"])


def test_a_selection_has_its_own_population(varied):
    chosen = varied.sel(layer=[1, 2, 5, 12])
    areas = chosen.area.sel(layer=[1, 2, 5])
    for selection in (chosen, varied.where(varied.layer.isin([1, 2, 5, 12]))):
        estimates = rows(selection.ucanny.population()).estimate
        assert estimates["object_count"] == pytest.approx(2.8)
        assert estimates["total_area"] == pytest.approx(areas.sum("layer").mean())
        assert estimates["d50"] == pytest.approx(
            (2 * np.sqrt(areas / np.pi)).median("layer").mean()
        )
    assert rows(varied.sel(layer=12).ucanny.population()).estimate["object_count"] == 1


@pytest.mark.parametrize("masked", [False, True])
def test_frame_weights_match_a_count_of_the_places_where_a_disc_fits(masked):
    from scipy import ndimage

    y, x = np.mgrid[:120, :160]
    mask = (np.hypot(y - 50, x - 90) < 70) & (y < 100) if masked else np.ones(y.shape, bool)
    disc = np.hypot(y - 50, x - 90) < 12
    data = xr.Dataset(
        {
            "reference": (("y", "x"), 10**9 * disc),
            "done": ("sample", [1]),
            "batch": ("sample", [0]),
        },
        {"layer": [10**9]},
    )
    if masked:
        data["mask"] = ("y", "x"), mask
    fits = ndimage.binary_erosion(mask, disc[39:62, 79:102])
    assert frame_weights(Samples(data)) == pytest.approx(mask.sum() / fits.sum(), rel=0.03)


def test_compare_refuses_two_images_and_points_here(ucanny, tmp_path):
    tree = write_specimen(tmp_path / "a.zarr", diameters(2, 4))
    cases = [tmp_path / "a.zarr" / name for name in tree.children]
    for stores in (cases, [tmp_path / "a.zarr"] * 2):
        status, _, err = ucanny("compare", *stores)
        assert status == 2 and "ucanny sizes A B" in err
    assert ucanny("compare", *cases, "--same-objects")[0] == 0


def test_compare_takes_one_array_under_two_crops(discs, tmp_path):
    from small_runs import run

    whole, part = run(discs, tmp_path / "a"), run(discs, tmp_path / "b", crop=":, 28:")
    assert ucanny_hpc.compare(whole, part).sizes["layer"] == 1
    with pytest.raises(InputError, match="two different images"):
        ucanny_hpc.compare(whole, run(discs[::-1], tmp_path / "c"))
