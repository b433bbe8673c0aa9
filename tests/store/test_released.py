"""A store that format 1 wrote opens whole. The archive must never be made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ucanny_hpc
from ucanny_hpc.store.reading import read_study
from ucanny_hpc.study.model import METHOD_VERSION
from ucanny_hpc.trials.runner import Trials


@pytest.fixture
def store(tmp_path):
    """A sweep of both samplers over two masked discs of radius 9 and 12, in 0.5 um pixels."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def test_every_variable_reads_as_zarr_reads_it(store):
    tree = ucanny_hpc.open(store)
    assert len(tree.children) == 2
    for name, case in tree.children.items():
        xr.testing.assert_equal(case.to_dataset().load(), xr.open_zarr(store / name).load())
    estimates = tree.ucanny.summary().estimate
    np.testing.assert_allclose(estimates, np.pi * np.array([12, 9, 12, 9]) ** 2 / 4, rtol=0.02)
    assert ucanny_hpc.status(store).finished


def test_samples_change_only_with_the_method_version(store):
    for case in ucanny_hpc.open(store).children.values():
        areas = Trials(read_study(case.to_dataset())).run(0, case.sizes["sample"])["area"]
        unchanged = np.allclose(areas, case.area, rtol=1e-7)
        assert unchanged or case.attrs["method_version"] < METHOD_VERSION
