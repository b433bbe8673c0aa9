import struct
import sys
import zlib

import mrcfile
import numpy as np
import pydicom
import pytest
import tifffile
import zarr
from image_files import block, write_digital_micrograph
from PIL import Image

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import open_raster
from ucanny_hpc.images.selection import select

NAMES = ["a.tif", "lzw.tif", "a.png", "a.jpg", "a.bmp", "a.npy", "a.mrc", "a.dm3", "a.dm4", "a.dcm"]
MILLION = 10**6


def write(path):
    image = np.random.default_rng(0).integers(0, 256, (60, 70), np.uint8)
    if path.suffix == ".tif":
        tifffile.imwrite(path, image, compression="lzw" if path.stem == "lzw" else None)
    elif path.suffix == ".npy":
        np.save(path, image)
    elif path.suffix == ".mrc":
        mrcfile.write(path, image)
    elif path.suffix == ".dcm":
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        dataset.set_pixel_data(image, "MONOCHROME2", 8)
        dataset.save_as(path, enforce_file_format=True)
    elif path.suffix.startswith(".dm"):
        write_digital_micrograph(path, image, 1.0, "nm")
    else:
        Image.fromarray(image).save(path)
    return path


def claim_size(path, side):
    """Write a small file whose header claims side x side pixels."""
    if path.suffix == ".zarr":
        zarr.create_array(path, shape=(side, side), dtype="u1")
        return
    content = bytearray(write(path).read_bytes())
    if path.suffix == ".png":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif path.suffix == ".bmp":
        content[18:26] = struct.pack("<ii", side, side)
    elif path.suffix == ".mrc":
        content[:8] = struct.pack("<ii", side, side)
    elif path.suffix == ".npy":
        claim = f"({side}, {side}), }}".encode()
        content = content.replace(b"(60, 70), }".ljust(len(claim)), claim)
    elif path.suffix == ".jpg":
        content = content.replace(struct.pack(">HH", 60, 70), b"\xff\x00\xff\x00", 1)
    path.write_bytes(content)
    if path.suffix == ".tif":
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for name in ("ImageWidth", "ImageLength"):
                tiff.pages.first.tags[name].overwrite(side)
    elif path.suffix == ".dcm":
        dataset = pydicom.dcmread(path)
        dataset.Rows = dataset.Columns = 65535
        dataset.save_as(path)
    elif path.suffix.startswith(".dm"):
        write_digital_micrograph(path, block(), 1.0, "nm", shape=(side, side))


@pytest.mark.parametrize("name", [*NAMES, "a.zarr"])
def test_a_huge_header_is_refused_for_its_size(tmp_path, name):
    claim_size(tmp_path / name, MILLION)
    with pytest.raises(InputError, match="limit of 1,000 megapixels"):
        select(tmp_path / name)


def test_500_megapixels_are_accepted_and_not_yet_decoded(tmp_path):
    claim_size(tmp_path / "a.zarr", 23000)
    with open_raster(tmp_path / "a.zarr") as raster:
        assert raster.shape == (23000, 23000)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kept", [0, 0.002, 0.05, 0.5, 0.95])
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    path = write(tmp_path / name)
    assert select(path).image.shape == (60, 70)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"{name}: .*(empty|cut short|not a TIFF)"):
        select(path)


@pytest.mark.parametrize("name", NAMES)
def test_text_is_refused(tmp_path, name):
    (tmp_path / name).write_text("<html>Not found</html>\n" * 100)
    with pytest.raises(InputError, match=r"not a TIFF|unsupported"):
        select(tmp_path / name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        select(tmp_path / "a.tif")
    with pytest.raises(InputError, match="folder"):
        select(tmp_path)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.mrc", "mrcfile", "em"),
        ("a.dm4", "rsciio.digitalmicrograph", "em"),
        ("a.emd", "rsciio.emd", "em"),
        ("a.ser", "rsciio.tia", "em"),
        ("a.czi", "pylibCZIrw.czi", "czi"),
        ("a.nd2", "nd2", "nd2"),
        ("a.nii.gz", "nibabel", "nifti"),
    ],
)
def test_the_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_bytes(b"ZISRAWFILE")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'ucanny_hpc\[{extra}\]'"):
        select(tmp_path / name)
