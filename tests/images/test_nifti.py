import nibabel
import numpy as np
import pytest
from image_files import block, stack
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.selection import select


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_slices_are_rescaled_and_numbered_in_the_files_order(tmp_path, name, kind):
    volume = kind(stack(2, 3).T, np.eye(4))
    volume.header.set_slope_inter(0.5, -100)
    volume.to_filename(tmp_path / name)
    with pytest.raises(InputError, match="2 time x 3 depth"):
        select(tmp_path / name)
    assert_array_equal(select(tmp_path / name, frame=4).image, stack(6)[4] / 2 - 100)


@pytest.mark.parametrize(
    ("sizes", "unit", "expected"),
    [
        ((0.25, 0.5), "micron", "0.5 x 0.25 um"),
        ((1, 1), "mm", "1 mm"),
        ((0.9, 0.9), "unknown", "0.9 mm"),
        ((1, 1), "unknown", "None"),
    ],
)
def test_pixel_size(tmp_path, sizes, unit, expected):
    volume = nibabel.Nifti1Image(block().T, np.diag([*sizes, 3, 1]))
    volume.header.set_xyzt_units(unit)
    volume.to_filename(tmp_path / "a.nii")
    assert str(select(tmp_path / "a.nii").pixel_size) == expected
