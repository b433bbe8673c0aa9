import struct

import mrcfile
import numpy as np
import pytest
from image_files import block, stack, write_digital_micrograph
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select

IMOD = 1146047817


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


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("stamp", "flags", "dmax", "dtype"),
    [
        (IMOD, 0, 0, "u1"),
        (IMOD, 8, 0, "u1"),
        (IMOD, 9, 200, "i1"),
        (0, 0, 200, "u1"),
        (0, 0, 10, "i1"),
    ],
)
def test_mrc_bytes_have_the_sign_that_the_header_gives(tmp_path, order, stamp, flags, dmax, dtype):
    path = tmp_path / "a.mrc"
    with mrcfile.new(path, block().view("i1")) as mrc:
        mrc.header.dmin, mrc.header.dmax = 0, dmax
        mrc.header.machst = mrcfile.utils.machine_stamp_from_byte_order(order)
        header = mrc.header.astype(mrc.header.dtype.newbyteorder(order)).tobytes()
    header = header[:152] + struct.pack(f"{order}ii", stamp, flags) + header[160:]
    path.write_bytes(header + block().tobytes())
    assert_array_equal(select(path).image, block().view(dtype))


def write_ser(path, frames, metres):
    """Write 16-bit frames as version 0x220 of TIA's series format, whose rows run upwards."""
    count, rows, columns = frames.shape
    head = struct.pack("<3h4iqi", 0x4949, 0x197, 0x220, 0x4122, 0x4152, count, count, 66, 1)
    head += struct.pack("<iddiii", count, 0, 1, 0, 0, 0)
    layout = struct.pack("<ddiddihii", 0, metres, 0, 0, metres, 0, 2, columns, rows)
    elements = [
        layout + frame[::-1].tobytes() + struct.pack("<hhi", 0x4152, 0, 0) for frame in frames
    ]
    starts = len(head) + 16 * count + len(elements[0]) * np.arange(count)
    offsets = np.r_[starts, starts + len(elements[0]) - 8].astype("<i8").tobytes()
    path.write_bytes(head + offsets + b"".join(elements))


@pytest.mark.parametrize(("metres", "expected"), [(2.5e-9, "2.5 nm"), (4e7, "None"), (1, "None")])
def test_tia_series_and_diffraction(tmp_path, metres, expected):
    write_ser(tmp_path / "a.ser", stack(3), metres)
    selection = select(tmp_path / "a.ser", frame=2)
    assert_array_equal(selection.image, stack(3)[2])
    assert str(selection.pixel_size) == expected


def test_an_emi_file_stands_for_its_series(tmp_path):
    (tmp_path / "a[1].emi").write_bytes(b"JK")
    with pytest.raises(InputError, match=r"pixels are in a\[1\]_1.ser"):
        select(tmp_path / "a[1].emi")
    for number, frames in (10, stack(4)[2:]), (2, stack(2)):
        write_ser(tmp_path / f"a[1]_{number}.ser", frames, 1e-9)
    assert_array_equal(read_image(tmp_path / "a[1].emi"), stack(4))
