"""A store that format 1 wrote opens whole. The archive must never be made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import ucanny_hpc

RELEASED = {
    "estimate": [112.97663304, 63.624807379, 113.03710131, 63.65945033],
    "u": [1.1744065989, 0.64249617991, 1.2421633035, 0.70265667557],
    "lower": [109.92483674, 61.904259445, 110.57479256, 62.332894189],
    "upper": [115.09021882, 64.658199272, 114.95399229, 64.796199733],
    "u_systematic": [1.1744065989, 0.64011459482, 1.237536023, 0.69837814703],
}
RELEASED_Z = [0.22371882542, 0.23011997572]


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


def test_it_is_summarised_compared_and_reported_with_the_same_figures(store, tmp_path):
    """The figures are those that the version which wrote it printed."""
    tree = ucanny_hpc.open(store)
    summary = tree.ucanny.summary()
    for column, figures in RELEASED.items():
        np.testing.assert_allclose(summary[column], figures, rtol=1e-9, err_msg=column)
    comparison = ucanny_hpc.compare(*(store / name for name in tree.children))
    np.testing.assert_allclose(comparison.z, RELEASED_Z, rtol=1e-9)
    assert tree.ucanny.summary("all").diameter.size == 4
    tree.ucanny.report(tmp_path / "report.html")
    assert f"{RELEASED['estimate'][0]:.1f}" in (tmp_path / "report.html").read_text()


def test_what_it_cannot_do_is_explained_and_changes_nothing(store):
    case = next(iter(ucanny_hpc.open(store).children.values()))
    alone = shutil.copytree(case.encoding["source"], store / "copy" / "alone.zarr")
    before = {file: file.read_bytes() for file in store.rglob("*") if file.is_file()}
    with pytest.raises(ucanny_hpc.InputError, match="numerical method 1"):
        ucanny_hpc.replay(case, 0)
    with pytest.raises(ucanny_hpc.InputError, match="does not hold perimeter"):
        case.ucanny.summary("perimeter")
    with pytest.raises(ucanny_hpc.InputError, match="numerical method 1"):
        ucanny_hpc.run(case.image.values, alone, quiet=True)
    assert before == {file: file.read_bytes() for file in store.rglob("*") if file.is_file()}
