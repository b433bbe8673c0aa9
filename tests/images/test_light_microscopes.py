import struct

import numpy as np
import pytest
from image_files import block, stack
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select

COLOUR = np.dstack([block(inside=inside) for inside in (200, 100, 50)])


@pytest.fixture
def czi():
    return pytest.importorskip("pylibCZIrw.czi")


def test_czi_scenes_slices_and_channels(tmp_path, czi):
    planes = stack(2, 3, 2)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for scene, z, c in np.ndindex(2, 3, 2):
            file.write(planes[scene, z, c], (50 * scene, -7), {"Z": z, "C": c}, scene=scene)
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, scale_x=2e-7, scale_y=4e-7)
    assert_array_equal(read_image(tmp_path / "a.czi"), stack(6, 2))
    selection = select(tmp_path / "a.czi", frame=4, channel="gfp")
    assert_array_equal(selection.image, planes[1, 1, 1])
    assert str(selection.pixel_size) == "0.4 x 0.2 um"


def test_czi_colour_mosaic_is_masked_between_its_tiles(tmp_path, czi):
    tile = COLOUR.copy()
    tile[0, 0] = 0
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for place in (0, 0), (30, 20):
            file.write(tile[..., ::-1].copy(), place)
    selection = select(tmp_path / "a.czi", channel="red")
    assert_array_equal(selection.mask, np.kron(np.eye(2), np.ones((20, 30))))
    assert_array_equal(selection.image[20:, 30:], tile[..., 0])
    assert selection.pixel_size is None


def write_lif(path, pixels, axes, tags, unit="m"):
    """Write one image of bytes, with 0.5 x 0.25 um pixels. `tags` are its channels' colours."""
    strides = dict(zip(axes, pixels.strides, strict=True))
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="8" Min="0" Max="255" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="" IsLUTInverted="0" BitInc="0" '
        f'BytesInc="{k * strides["C"]}"/>'
        for k, tag in enumerate(tags)
    )
    dimensions = "".join(
        f'<DimensionDescription DimID="{"XYZ".index(axis) + 1}" NumberOfElements="{size}" '
        f'Origin="0" Length="{(size - 1) * (5e-7 if axis == "Y" else 2.5e-7)}" Unit="{unit}" '
        f'BitInc="0" BytesInc="{strides[axis]}"/>'
        for axis, size in zip(axes, pixels.shape, strict=True)
        if axis != "C"
    )
    image = f"<Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions>"
    element = (
        f'<Element Name="a"><Data><Image><ImageDescription>{image}</ImageDescription></Image>'
        f'</Data><Memory Size="{pixels.size}" MemoryBlockID="M"/></Element>'
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="all">'
        f"<Children>{element}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    memory = struct.pack("<IIBQBI", 0x70, 16, 0x2A, pixels.size, 0x2A, 1) + b"M\0"
    path.write_bytes(head + memory + pixels.tobytes())


@pytest.mark.parametrize(("unit", "expected"), [("m", "0.5 x 0.25 um"), ("", "None")])
def test_lif_stack(tmp_path, unit, expected):
    planes = stack(3, 2).astype(np.uint8)
    write_lif(tmp_path / "a.lif", planes, "ZCYX", [0, 0], unit)
    with pytest.raises(InputError, match=r"3 frames.*2 channels"):
        select(tmp_path / "a.lif")
    selection = select(tmp_path / "a.lif", frame=2, channel=1)
    assert_array_equal(selection.image, planes[2, 1])
    assert str(selection.pixel_size) == expected


def test_lif_colour(tmp_path):
    write_lif(tmp_path / "a.lif", COLOUR[..., ::-1].copy(), "YXC", [3, 2, 1])
    assert_array_equal(select(tmp_path / "a.lif").image, select(COLOUR).image)
