"""Files from real instruments, which are kept outside the project."""

from pathlib import Path

import pytest

from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select

FOLDER = Path(__file__).parents[3] / "shared/data/images"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the sample images are absent")


@pytest.mark.parametrize(
    ("name", "size", "unit"),
    [
        ("nuclei_imagej_calibrated_16bit.tif", 0.2, "um"),
        ("mri_head_imagej_stack.tif", 0.5, "mm"),
        ("zeiss_sem_512.tif", 11.65, "nm"),
        ("fei_helios_16bit.tif", 3.3724, "um"),
        ("haadf_scan.mrc", 5.679, "nm"),
        ("haadf_particles.dm4", 1.2490, "nm"),
        ("ct_693_UNCR.dcm", 0.478516, "mm"),
        ("mr_siemens.dcm", 0.72314, "mm"),
    ],
)
def test_pixel_size(name, size, unit):
    found = select(FOLDER / name, frame=0).pixel_size
    assert (found.row, found.column) == pytest.approx((size, size), rel=1e-4)
    assert found.unit == unit


@pytest.mark.parametrize(("name", "rows"), [("fei_helios_16bit", 442), ("zeiss_sem_512", 350)])
def test_data_bar(name, rows):
    mask = select(FOLDER / f"{name}.tif").mask
    assert mask[:rows].all()
    assert not mask[rows:].any()


def test_ct_is_rescaled_without_its_padding():
    assert read_image(FOLDER / "ct_693_UNCR.dcm").min() == -1024
