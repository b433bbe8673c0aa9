"""The store as xarray and zarr-python see it."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
import xarray as xr
import zarr
from small_runs import SETTINGS, plain, run

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.outlines.table import SHAPES
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.store import schema
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.reading import read_study
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

CONTRACT = {
    ("sample", "layer"): "area pixel_area region_area status layer_label method_factor "
    + " ".join(SHAPES),
    ("kept_sample", "y", "x"): "label_image",
    ("sample",): "sigma low high scale batch done object_count total_area mean_diameter "
    "d10 d50 d90",
    ("y", "x"): "image reference",
    ("layer",): "parent_layer centroid_y centroid_x reference_area model_u cut shared_u confidence "
    "contact intensity contrast edge_blur edge_model edge_encoded edge_shift saturated",
    ("layer", "depth"): "edge_profile edge_fit",
    ("layer", "shape_measure"): "shape_u",
    ("vertex",): "outline_y outline_x",
    ("ring",): "ring_layer ring_size ring_is_hole",
}


def test_plain_xarray_shows_the_contract(discs, tmp_path):
    ours = run(discs, tmp_path / "a.zarr", pixel_size="0.5 um")
    data = plain(tmp_path / "a.zarr")
    expected = {name: dims for dims, names in CONTRACT.items() for name in names.split()}
    assert {name: variable.dims for name, variable in data.data_vars.items()} == expected
    assert all(v.attrs["long_name"] and v.attrs["units"] for v in data.variables.values())
    assert data.layer.values.tolist() == [1, 2]
    assert data.status.dtype == np.uint8
    assert data.status.flag_meanings.split()[1:] == ["matched", "open", "merged", "split"]
    assert data.area.units == "um^2"
    np.testing.assert_allclose(
        np.sort(data.area.mean("sample")), np.pi * np.array([4.5, 6]) ** 2, rtol=0.05
    )
    xr.testing.assert_identical(ours, data)
    xr.testing.assert_identical(xr.open_zarr(tmp_path / "a.zarr", consolidated=False), data)


def test_every_array_is_format_3_with_a_checksum_and_all_its_chunks(discs, tmp_path):
    run(discs, tmp_path / "a.zarr")
    for _, array in zarr.open_group(tmp_path / "a.zarr", mode="r").arrays():
        assert array.metadata.zarr_format == 3
        assert array.metadata.codecs[-1].to_dict()["name"] == "crc32c"
        assert array.nchunks_initialized == array.nchunks


@pytest.mark.parametrize("keep_labels", [0, 7, 25, "all"])
def test_the_store_holds_what_the_trials_give(discs, tmp_path, keep_labels):
    run(discs, tmp_path / "a.zarr", keep_labels=keep_labels, samples=47)
    data = plain(tmp_path / "a.zarr")
    kept, labels = 47 if keep_labels == "all" else keep_labels, []
    results = Trials(prepare(discs, Settings(**SETTINGS))).run(
        0, 47, keep=kept, on_labels=lambda sample, image: labels.append(image[:].copy())
    )
    for name, values in results.items():
        np.testing.assert_array_equal(data[name], values, err_msg=name)
    np.testing.assert_array_equal(data.label_image, np.reshape(labels, (kept, *discs.shape)))
    assert data.done.all()


def test_large_planes_are_cut_into_strips(discs, tmp_path, monkeypatch):
    whole = run(discs, tmp_path / "a.zarr")
    monkeypatch.setattr(schema, "MAX_PLANE_CHUNK_PIXELS", 900)
    cut = run(discs, tmp_path / "b.zarr")
    assert cut.image.encoding["chunks"] == (14, 64)
    xr.testing.assert_identical(plain(tmp_path / "b.zarr"), whole)
    xr.testing.assert_identical(cut, whole)


@pytest.mark.parametrize("dtype", ["uint8", ">u2", "int64", "float32", "bool"])
def test_a_study_round_trips_exactly(discs, tmp_path, dtype):
    image = discs > 100 if dtype == "bool" else discs.astype(dtype)
    mask = np.ones(image.shape, bool)
    mask[:, 52:] = False
    noise = np.random.default_rng(0).uniform(0.01, 0.02, image.shape)
    settings = {"mask": mask, "noise": noise, "crop": "2:40,1:63", "pixel_size": "1 x 3 nm"}
    study = prepare(image, Settings(**settings, samples=5))
    ucanny_hpc.run(image, tmp_path / "a.zarr", **settings, samples=5, quiet=True)
    for stored in (
        Case.open(tmp_path / "a.zarr").read_study(),
        read_study(plain(tmp_path / "a.zarr")),
    ):
        assert stored.settings.to_dict() == study.settings.to_dict()
        for ours, theirs in (
            (stored, study),
            (stored.reference, study.reference),
            (stored.reference.outlines, study.reference.outlines),
        ):
            for field in dataclasses.fields(ours):
                if field.name not in ("settings", "reference", "outlines"):
                    value, expected = getattr(ours, field.name), getattr(theirs, field.name)
                    np.testing.assert_array_equal(value, expected, field.name, strict=True)


def test_coordinates_are_positions_in_the_original_image(discs, tmp_path):
    data = run(discs, tmp_path / "a.zarr", crop="4:36,2:62", rebin=2, sigma=2)
    assert data.y.values[[0, -1]].tolist() == [4.5, 34.5]
    at_centroids = data.reference.sel(y=data.centroid_y, x=data.centroid_x, method="nearest")
    assert at_centroids.values.tolist() == [1, 2]


def test_unfinished_samples_are_not_numbers(discs, tmp_path):
    store = tmp_path / "a.zarr"
    run(discs, store, samples=15)
    Case.open(store).extended(40)
    for data in (plain(store), ucanny_hpc.open(store)):
        assert data.done.values.tolist() == [True] * 15 + [False] * 25
        rest = data.isel(sample=slice(15, None))
        assert (rest.status == 0).all()
        for name in ("area", "pixel_area", "region_area", "sigma", "object_count", "d50"):
            assert rest[name].isnull().all()
        assert data.object_count.mean() == 2


def test_an_image_with_no_layers_makes_a_whole_store(tmp_path):
    data = run(np.full((20, 30), 7, np.uint8), tmp_path / "a.zarr")
    assert data.area.values.shape == (50, 0)
    xr.testing.assert_identical(data, plain(tmp_path / "a.zarr"))
    assert ucanny_hpc.status(tmp_path / "a.zarr", verify=True).finished


@pytest.mark.parametrize(
    "selection",
    [
        {"sample": 17, "layer": -1, "kept_sample": 24, "y": 3},
        {"sample": slice(3, 44, 7), "kept_sample": slice(None, None, -3), "x": slice(5, 9)},
        {"sample": [41, 2, 2, 19], "layer": [1], "kept_sample": [0, 20]},
        {"sample": slice(20, 20), "kept_sample": slice(9, 11)},
        {"sample": slice(1, None, 25)},
    ],
)
def test_lazy_selections_agree_with_zarr(discs, tmp_path, selection):
    data = run(discs, tmp_path / "a.zarr")
    xr.testing.assert_identical(data.isel(selection), plain(tmp_path / "a.zarr").isel(selection))


def test_an_opened_store_can_be_chunked_and_pickled(discs, tmp_path):
    data = pickle.loads(pickle.dumps(run(discs, tmp_path / "a.zarr"))).chunk(sample=20)
    xr.testing.assert_identical(data.compute(), plain(tmp_path / "a.zarr"))


def test_results_of_a_replaced_store_are_not_taken_from_its_successor(discs, tmp_path):
    first = run(discs, tmp_path / "a.zarr")
    run(discs, tmp_path / "a.zarr", samples=60)
    assert first.sigma.notnull().all()
    run(discs, tmp_path / "a.zarr", seed=1, overwrite=True)
    with pytest.raises(InputError, match="replaced"):
        first.area.load()


def test_a_newer_format_is_refused(discs, tmp_path):
    store = tmp_path / "a.zarr"
    run(discs, store)
    group = json.loads((store / "zarr.json").read_text())
    group["attributes"]["format_version"] = schema.FORMAT_VERSION + 1
    (store / "zarr.json").write_text(json.dumps(group))
    for use in (ucanny_hpc.open, ucanny_hpc.status, lambda s: run(discs, s, overwrite=True)):
        with pytest.raises(InputError, match="Upgrade"):
            use(store)


def test_what_is_not_a_store_is_named(tmp_path):
    xr.Dataset({"a": ("x", [1])}).to_zarr(tmp_path / "other.zarr", consolidated=False)
    with pytest.raises(InputError, match="not a ucanny store"):
        ucanny_hpc.open(tmp_path / "other.zarr")
    with pytest.raises(InputError, match="no store"):
        ucanny_hpc.open(tmp_path / "absent.zarr")
