import sys

import mrcfile
import numpy as np
import pytest
from image_files import block, stack, write_digital_micrograph
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.selection import select


@pytest.mark.parametrize("name", ["a.dm3", "a.dm4"])
@pytest.mark.parametrize(("unit", "expected"), [("µm", "1.25 nm"), ("1/nm", "None")])
def test_digital_micrograph(tmp_path, name, unit, expected):
    write_digital_micrograph(tmp_path / name, stack(2) * 1e5, 0.00125, unit)
    selection = select(tmp_path / name, frame=1)
    assert_array_equal(selection.image, stack(2)[1] * 1e5)
    assert str(selection.pixel_size) == expected


@pytest.mark.parametrize(
    ("angstroms", "expected"), [((20, 56.79, 1), "5.679 x 2 nm"), (1, "None"), (0, "None")]
)
@pytest.mark.parametrize("dtype", ["i1", ">i2", "f4"])
def test_mrc(tmp_path, dtype, angstroms, expected):
    image = block(dtype, 100, -100)
    mrcfile.write(tmp_path / "a.mrc", np.stack([image, -image]), voxel_size=angstroms)
    selection = select(tmp_path / "a.mrc", frame=1)
    assert_array_equal(selection.image, -image)
    assert str(selection.pixel_size) == expected


def test_old_fei_mrc_has_its_scale_in_the_extended_header(tmp_path):
    records = np.zeros((1024, 32), "<f4")
    records[0, 11] = 2.5e-9
    with mrcfile.new(tmp_path / "a.mrc", block(np.int16)) as mrc:
        mrc.set_extended_header(records)
        mrc.voxel_size = 1
        mrc.header.map = b""
    assert str(select(tmp_path / "a.mrc").pixel_size) == "2.5 nm"


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    mrcfile.write(tmp_path / "a.mrc", block(np.int16))
    monkeypatch.setitem(sys.modules, "mrcfile", None)
    with pytest.raises(InputError, match=r"ucanny_hpc\[em\]"):
        select(tmp_path / "a.mrc")
