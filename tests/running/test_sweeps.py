import json
import shutil

import numpy as np
import pytest
import xarray as xr
from small_runs import files, flags, flip_bit, outcome_of, run

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.regions.pairing import Placed, pair_layers

SWEEP = {"sampler": ["lhs", "random"], "seed": [1, 2]}


@pytest.fixture
def images(discs, tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    np.save(folder / "left.npy", discs[:, :29])
    np.save(folder / "both.npy", discs)
    (folder / "broken.npy").write_text("not an image")
    return folder


@pytest.mark.parametrize("chunk_size", [10, None])
def test_each_case_equals_its_own_run(discs, tmp_path, chunk_size):
    store = tmp_path / "sweep.zarr"
    tree = run(discs, store, sweep=SWEEP, chunk_size=chunk_size)
    xr.testing.assert_identical(xr.open_datatree(store, engine="zarr"), tree)
    assert len(tree.children) == 4
    for name, swept in json.loads(tree.attrs["cases"]).items():
        case = xr.open_zarr(store / name)
        xr.testing.assert_identical(ucanny_hpc.open(store / name), case)
        assert case.sweep_layer.values.tolist() == [1, 2]
        alone = run(discs, tmp_path / f"{name}.zarr", **swept)
        xr.testing.assert_equal(case.drop_vars("sweep_layer"), alone)


def test_an_object_has_one_id_in_all_cases_of_its_image(discs, tmp_path):
    sweep = {"crop": ["0:40,29:64", "0:40,0:29", "1:39,0:64"], "rebin": [1, 2]}
    ids = {}
    for case in run(discs, tmp_path / "sweep.zarr", sweep=sweep, sigma=2).children.values():
        for x, number in zip(case.centroid_x.values, case.sweep_layer.values, strict=True):
            ids.setdefault("left" if x < 29 else "right", []).append(number)
    assert ids == {"right": [1] * 4, "left": [2] * 4}


def test_nested_layers_pair_with_their_own_partners():
    labels = np.zeros((20, 20), np.int32)
    labels[2:18, 2:18], labels[3:17, 3:17], labels[8:11, 8:11] = 1, 2, 3
    renumbered = np.array([0, 2, 1, 0])[labels]
    renumbered[8:11, 8:11] = 1
    a = Placed(labels, np.array([0, 1, 2]), (0, 0), 1)
    b = Placed(renumbered[1:], np.array([2, 0]), (1, 0), 1)
    assert pair_layers(a, b).tolist() == [2, 1, 0]
    assert pair_layers(a, Placed(labels, a.parent_layer, (50, 0), 1)).tolist() == [0, 0, 0]
    assert pair_layers(a, Placed(0 * labels, np.zeros(0, int), (0, 0), 1)).tolist() == [0, 0, 0]


def test_one_bad_image_is_reported_and_tried_again(discs, images, tmp_path, ucanny):
    store = tmp_path / "sweep.zarr"
    status, output, errors = ucanny("run", images / "*.npy", "-o", store, *flags())
    assert status == 1
    assert "left.npy" in output
    assert "1 case failed" in errors
    assert "broken.npy" in errors
    assert list(json.loads(ucanny_hpc.open(store).attrs["failed"])) == ["broken"]
    assert "2 of 3 finished, 1 failed" in ucanny("status", store)[1]

    np.save(images / "broken.npy", discs.T)
    assert outcome_of(images / "*.npy", store).computed_samples == 50
    assert ucanny_hpc.status(store).finished
    assert xr.open_datatree(store, engine="zarr")["broken"].sweep_layer.values.tolist() == [1, 2]


def test_a_quiet_run_still_names_a_failed_case(images, tmp_path, capsys):
    assert len(run(images / "*.npy", tmp_path / "sweep.zarr").children) == 2
    assert capsys.readouterr().err.startswith("Case broken failed: ")


def test_a_sweep_of_only_bad_images_leaves_no_store(images, tmp_path):
    with pytest.raises(InputError, match=r"No case.*broken\.npy"):
        run(images / "broken.npy", tmp_path / "sweep.zarr", sweep=SWEEP)
    assert not (tmp_path / "sweep.zarr").exists()


def test_a_sweep_is_mended_extended_and_given_more_cases(discs, tmp_path):
    store, wider = tmp_path / "sweep.zarr", {"seed": [0, 1, 2, 3]}
    first, second, _ = run(discs, store, sweep={"seed": [1, 2, 3]}, samples=30).children
    flip_bit(store / first / "area/c.1.0")
    flip_bit(store / first / "sweep_layer/c.0")
    shutil.rmtree(store / second)
    assert outcome_of(discs, store, sweep=wider).computed_samples == 50 + 30 + 50 + 20
    expected = run(discs, tmp_path / "fresh.zarr", sweep=wider)
    xr.testing.assert_identical(xr.open_datatree(store, engine="zarr"), expected)


@pytest.mark.parametrize(
    ("first", "added", "moved"),
    [
        (["day1/a.npy"], ["day2/a.npy"], False),
        (["day2/a.npy", "day2/b.npy"], ["day1/a.npy", "a.npy"], True),
        (["day1/a.npy"], ["day1/A.npy", "day2/b.npy"], False),
        (["x/day1/a.npy", "x/day2/a.npy"], ["day1/a.npy"], False),
    ],
)
def test_cases_keep_their_names_when_images_are_added(discs, tmp_path, first, added, moved):
    def measure(folder, names):
        for position, name in enumerate(names):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            np.save(folder / name, discs + position)
        outcome = outcome_of([folder / name for name in sorted(names)], folder / "sweep.zarr")
        return outcome.computed_samples, ucanny_hpc.open(folder / "sweep.zarr").load()

    folder = tmp_path / "data"
    _, before = measure(folder, first)
    folder = folder.rename(tmp_path / "moved") if moved else folder
    computed, after = measure(folder, first + added)

    assert computed == 50 * len(added)
    for name, case in before.children.items():
        xr.testing.assert_equal(after[name].dataset, case.dataset)
    listed = json.loads(after.attrs["cases"])
    assert listed == {name: json.loads(case.swept) for name, case in after.children.items()}
    assert len({swept["image"] for swept in listed.values()}) == len(first + added)
    assert measure(folder, first + added)[0] == 0


def test_cases_keep_their_names_when_masks_are_added(discs, tmp_path):
    masks = [tmp_path / day / "mask.npy" for day in ("day1", "day2")]
    for mask in masks:
        mask.parent.mkdir()
        np.save(mask, np.ones_like(discs))
    run(discs, tmp_path / "sweep.zarr", sweep={"mask": masks[1:]})
    assert outcome_of(discs, tmp_path / "sweep.zarr", sweep={"mask": masks}).computed_samples == 50


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {"seed": [1, 2]}, "closing": 0}, "closing: 1 in the store, 0 now"),
        ({"sweep": {"seed": [2, 3]}}, "1 case that this one lacks"),
        ({"sweep": {"closing": [1, 2]}}, "seed: swept in the store"),
        ({}, "a sweep in the store, a single case now"),
    ],
)
def test_another_sweep_is_refused(discs, tmp_path, changes, message):
    store = tmp_path / "sweep.zarr"
    run(discs, store, sweep={"seed": [1, 2]})
    before = files(store)
    with pytest.raises(InputError, match=message):
        run(discs, store, **changes)
    assert files(store) == before
    run(discs, store, overwrite=True, **changes)
    run(discs, tmp_path / "fresh.zarr", **changes)
    assert files(store).keys() == files(tmp_path / "fresh.zarr").keys()


def test_cases_of_another_image_are_not_added(discs, tmp_path):
    store = tmp_path / "sweep.zarr"
    before = run(discs, store, sweep={"seed": [2, 3]}).load()
    with pytest.raises(InputError, match="image: "):
        run(discs + 1, store, sweep={"seed": [1, 2, 3]})
    xr.testing.assert_identical(xr.open_datatree(store, engine="zarr"), before)


def test_a_case_is_no_output_and_a_misspelt_one_lists_the_rest(discs, tmp_path):
    store = tmp_path / "sweep.zarr"
    run(discs, store, sweep={"sampler": ["lhs", "random"]})
    with pytest.raises(InputError, match="one case of the sweep"):
        run(discs, store / "lhs", overwrite=True)
    with pytest.raises(InputError, match="It has: lhs, random"):
        ucanny_hpc.open(store / "lsh")


def test_a_dry_run_writes_nothing_and_foresees_the_store(images, tmp_path, ucanny):
    store = tmp_path / "sweep.zarr"
    status, output, _ = ucanny("run", images / "*.npy", "-o", store, "--dry-run", *flags())
    assert status == 0
    assert not store.exists()
    for expected in ("Cases: 3", "broken would fail", "Tasks: 10", "Core-hours: about"):
        assert expected in output
    run(images / "*.npy", store)
    written = files(store)
    size, unit, _, file_count, _ = output.split("Store size: about ")[1].split()[:5]
    assert int(file_count) == pytest.approx(len(written), abs=1)
    assert unit == "kiB"
    actual = sum(len(content) for content, _ in written.values())
    assert float(size) * 1024 == pytest.approx(actual, rel=0.3)
