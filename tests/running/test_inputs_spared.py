"""No output may replace any input."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from small_runs import files, flags, run


@pytest.fixture(autouse=True)
def folder(discs, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in ("a.png", "b.png"):
        Image.fromarray(discs).save(name)
    for name in ("mask.png", "noise.png"):
        Image.fromarray(np.full_like(discs, 8)).save(name)


def assert_refused(ucanny, *command):
    before = files(Path.cwd())
    status, _, error = ucanny(*command)
    assert status == 2 and "is an input" in error
    assert files(Path.cwd()) == before


@pytest.mark.parametrize("output", ["mask.png", "noise.png", "b.png", "link/mask.png"])
def test_replay_spares_every_file_of_a_sweep(ucanny, output):
    Path("link").symlink_to(".")
    run("[ab].png", "out.zarr", mask="mask.png", noise="noise.png")
    assert_refused(ucanny, "replay", "out.zarr/a", "--sample=0", "-o", output)


def test_inputs_that_moved_with_their_store_are_spared(ucanny, tmp_path, monkeypatch):
    run("a.png", "out.zarr", mask="mask.png")
    monkeypatch.chdir(shutil.move(tmp_path / "work", tmp_path / "moved"))
    assert_refused(ucanny, "replay", "out.zarr", "--sample=0", "-o", "mask.png")


def test_a_store_is_not_replaced_by_a_study_of_its_own_arrays(ucanny):
    run("a.png", "out.zarr")
    assert_refused(ucanny, "run", "out.zarr/image", "-o", "out.zarr", "--overwrite", *flags())


def test_an_image_that_is_kept_in_a_store_stays_usable():
    run("a.png", "out.zarr")
    image = shutil.move("b.png", "out.zarr")
    assert run(image, "out.zarr", overwrite=True).done.all() and Path(image).exists()
