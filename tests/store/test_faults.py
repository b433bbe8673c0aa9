"""Damage, a full disk, two drivers and the wrong folder never give a wrong number or lose work."""

import errno
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from small_runs import SETTINGS, files, flip_bit, outcome_of, plain, run

import ucanny_hpc
from ucanny_hpc.errors import InputError, RunError
from ucanny_hpc.execution.executing import execute
from ucanny_hpc.execution.tasks import compute_samples
from ucanny_hpc.settings.files import load as load_plan
from ucanny_hpc.store import attributes
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.folder import claim
from ucanny_hpc.store.permit import issue_permit

DAMAGE = {
    "flipped": flip_bit,
    "deleted": Path.unlink,
    "emptied": lambda file: file.write_bytes(b""),
    "zeroed": lambda file: file.write_bytes(bytes(4)),
}


@pytest.fixture
def store(discs, tmp_path):
    run(discs, tmp_path / "a.zarr")
    return tmp_path / "a.zarr"


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("chunk", "recomputed"),
    [
        ("area/c.2.0", 10),
        ("status/c.4.0", 10),
        ("object_count/c.0", 10),
        ("label_image/c.2.0.0", 10),
        ("image/c.0.0", 0),
        ("reference/c.0.0", 0),
        ("layer/c.0", 0),
    ],
)
def test_damage_is_reported_on_reading_and_mended_by_a_resume(
    discs, store, damage, chunk, recomputed
):
    before = plain(store)
    DAMAGE[damage](store / chunk)
    with pytest.raises(InputError, match=f"damaged.*{chunk}"):
        ucanny_hpc.open(store).load()
    assert not ucanny_hpc.status(store, verify=damage != "deleted").finished
    assert outcome_of(discs, store).computed_samples == recomputed
    xr.testing.assert_identical(plain(store), before)


def test_zarr_itself_notices_a_flipped_bit(store):
    flip_bit(store / "area/c.1.0")
    with pytest.raises(ValueError, match="checksum"):
        plain(store)


@pytest.mark.parametrize("damage", DAMAGE)
def test_samples_whose_done_flags_are_lost_are_computed_again(discs, store, damage):
    before = plain(store)
    DAMAGE[damage](store / "done/c.3")
    assert ucanny_hpc.status(store).done == 40
    assert outcome_of(discs, store).computed_samples == 10
    xr.testing.assert_identical(plain(store), before)


def test_a_lost_array_and_leftovers_of_a_kill_are_put_right(discs, store):
    before = files(store)
    shutil.rmtree(store / "d50")
    (store / "area/zarr.json").write_text("{")
    (store / "area" / f"{'0' * 32}.partial").write_text("half")
    outcome_of(discs, store)
    assert {name: content for name, (content, _) in files(store).items()} == {
        name: content for name, (content, _) in before.items()
    }


@pytest.mark.parametrize("writes", [0, 3, 60, 98, 139, 184])
def test_a_full_disk_at_any_point_loses_nothing(discs, store, tmp_path, monkeypatch, writes):
    write_bytes, left = Path.write_bytes, iter(range(writes))

    def write_until_full(file, content):
        if next(left, None) is None:
            write_bytes(file, content[:3])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(file, content)

    full = tmp_path / "full.zarr"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        with pytest.raises(RunError, match=r"No space left.*Free some space"):
            run(discs, full, workers=1)
    progress = ucanny_hpc.status(full, verify=True)
    assert not any(case.damaged_chunks for case in progress.cases)
    assert (progress.done > 0) == (writes > 129)
    assert outcome_of(discs, full).computed_samples == 50 - progress.done
    xr.testing.assert_identical(plain(full), plain(store))


def test_a_second_driver_is_refused(discs, store):
    plan = load_plan(discs, SETTINGS | {"samples": 60})
    with claim(store):
        assert ucanny_hpc.status(store).running
        for overwrite in (False, True):
            with pytest.raises(InputError, match="Another run is writing"):
                execute(plan, store, overwrite=overwrite, lock_wait=0)
        assert ucanny_hpc.status(store).running
    assert not ucanny_hpc.status(store).running
    assert execute(plan, store, quiet=True, lock_wait=0).computed_samples == 10


def test_a_worker_that_outlives_its_driver_writes_nothing(store):
    with claim(store), issue_permit(store) as old, issue_permit(store):
        before = files(store)
        with pytest.raises(RunError, match="cannot find this run"):
            compute_samples(old, "", 0, 10)
        assert files(store) == before


def test_other_settings_are_refused_with_the_difference(discs, store):
    before = files(store)
    with pytest.raises(InputError) as refusal:
        run(discs, store, seed=4, closing=2, samples=70)
    assert "seed: 0 in the store, 4 now" in str(refusal.value)
    assert "closing: 1 in the store, 2 now" in str(refusal.value)
    assert "samples" not in str(refusal.value).replace(str(store), "")
    assert files(store) == before


def test_another_image_or_method_is_refused(discs, store, monkeypatch):
    other = discs.copy()
    other[0, 0] += 1
    with pytest.raises(InputError, match="image: uint8 pixels with hash"):
        run(other, store)
    monkeypatch.setattr(attributes, "METHOD_VERSION", attributes.METHOD_VERSION + 1)
    with pytest.raises(InputError, match="numerical method"):
        run(discs, store)


def test_other_layers_under_the_same_settings_are_refused(discs, store):
    reference = Case.open(store).arrays["reference"]
    reference.write(np.roll(reference.read(), 1))
    with pytest.raises(InputError, match="reference"):
        run(discs, store)


def test_overwrite_replaces_our_store_and_keeps_other_files(discs, store, tmp_path):
    (store / "notes.txt").write_text("mine")
    replaced = run(discs[:, :30], store, samples=12, overwrite=True)
    xr.testing.assert_identical(replaced, run(discs[:, :30], tmp_path / "b.zarr", samples=12))
    assert files(store).keys() == files(tmp_path / "b.zarr").keys() | {"notes.txt"}


@pytest.mark.parametrize("sweep", [None, {"seed": [1, 2]}])
def test_overwrite_keeps_the_store_if_the_new_study_is_bad(store, tmp_path, sweep):
    before = files(store)
    (tmp_path / "bad.tif").write_text("not an image")
    with pytest.raises(InputError, match=r"bad\.tif"):
        run(tmp_path / "bad.tif", store, overwrite=True, sweep=sweep)
    assert files(store) == before


@pytest.mark.parametrize("overwrite", [False, True])
def test_other_folders_and_files_are_left_alone(discs, tmp_path, overwrite):
    (tmp_path / "thesis/image").mkdir(parents=True)
    (tmp_path / "thesis/image/c.0").write_text("precious")
    (tmp_path / "file").write_text("precious")
    xr.Dataset({"area": ("x", [1])}).to_zarr(tmp_path / "other.zarr", consolidated=False)
    before = files(tmp_path), sorted(tmp_path.rglob("*"))
    for name in ("thesis", "file", "other.zarr"):
        with pytest.raises(InputError, match="not a ucanny store"):
            run(discs, tmp_path / name, overwrite=overwrite)
    assert (files(tmp_path), sorted(tmp_path.rglob("*"))) == before


def test_an_empty_folder_becomes_a_store(discs, tmp_path):
    assert run(discs, tmp_path).done.all()


def test_an_unwritable_output_is_reported_before_the_image_is_read(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write to"):
        run(tmp_path / "absent.tif", tmp_path / "file" / "a.zarr")


def test_bad_input_leaves_no_folder_behind(discs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"absent\.tif"):
        run("absent.tif", "new/deep/a.zarr")
    with pytest.raises(InputError, match="a store is a folder"):
        run(discs, "file://a.zarr")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("part", [lambda data: data, lambda data: data[["area"]]])
def test_a_copy_made_by_xarray_is_neither_misread_nor_added_to(discs, tmp_path, part):
    copy = tmp_path / "copy.zarr"
    part(run(discs, tmp_path / "a.zarr")).to_zarr(copy)
    before = files(copy)
    for use in (ucanny_hpc.open, ucanny_hpc.status, lambda store: run(discs, store, samples=60)):
        with pytest.raises(InputError, match="written by another program"):
            use(copy)
    assert files(copy) == before


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_variable_that_a_user_adds_is_no_damage(discs, tmp_path):
    store = tmp_path / "a.zarr"
    data = run(discs, store).load()
    ratio = data.area.sel(layer=1, drop=True) / data.area.sel(layer=2, drop=True)
    xr.Dataset({"ratio": ratio}, attrs=data.attrs).to_zarr(store, mode="a")
    assert ucanny_hpc.status(store).finished
    assert outcome_of(discs, store, samples=60).computed_samples == 10
    np.testing.assert_array_equal(plain(store)["ratio"], [*ratio.values, *[np.nan] * 10])
