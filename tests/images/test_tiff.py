import numpy as np
import pytest
import tifffile
from image_files import block, stack
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select
from ucanny_hpc.images.units import PixelSize

GREY_PALETTE = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))


@pytest.fixture
def write(tmp_path):
    def write(image, name="image.tif", **options):
        tifffile.imwrite(tmp_path / name, image, **options)
        return tmp_path / name

    return write


def header_tag(code, text):
    return [(code, "B", len(text.encode("latin-1")), text.encode("latin-1"))]


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "?"]
)
@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_every_type_keeps_its_values(write, dtype, options):
    image = block(dtype, np.iinfo(dtype).max if dtype[0] in "iu" else 0.75, 0)
    result = select(write(image, **options)).image
    assert_array_equal(result, image)
    assert result.dtype.isnative


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True},
        {"compression": "lzw", "predictor": True},
        {"compression": "packbits"},
        {"compression": "zstd", "tile": (16, 16)},
        {"metadata": None},
        {"truncate": True},
    ],
)
def test_every_layout_gives_the_chosen_frame(write, options):
    assert_array_equal(select(write(stack(5), **options), frame=3).image, stack(5)[3])


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True, "compression": "lzw"}])
def test_hyperstack_numbers_frames_over_time_then_depth(write, options):
    path = write(stack(2, 5, 2), metadata={"axes": "TZCYX"}, **options)
    with pytest.raises(InputError, match=r"10 frames \(0 to 9: 2 time x 5 depth.*2 channels"):
        select(path)
    assert_array_equal(select(path, frame=7, channel=1).image, stack(2, 5, 2)[1, 2, 1])
    assert_array_equal(read_image(path), stack(10, 2))


def test_ome_has_unequal_sizes_and_named_channels(write):
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 0.25}
    metadata |= {"PhysicalSizeY": 500, "PhysicalSizeYUnit": "nm"}
    path = write(stack(2), ome=True, metadata=metadata)
    with pytest.raises(InputError, match="0 'DAPI', 1 'GFP'"):
        select(path)
    selection = select(path, channel="gfp")
    assert_array_equal(selection.image, stack(2)[1])
    assert selection.pixel_size == PixelSize(0.5, 0.25, "um")


def test_each_series_is_a_frame_with_its_own_scale(tmp_path):
    path = tmp_path / "wells.ome.tif"
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(block(), metadata={"PhysicalSizeX": 1, "PhysicalSizeY": 1})
        tiff.write(block().T, metadata={"PhysicalSizeX": 3, "PhysicalSizeY": 3})
    with pytest.raises(InputError, match="2 frames"):
        select(path)
    with pytest.raises(InputError, match="differ in size or scale"):
        read_image(path)
    assert_array_equal(select(path, frame=1).image, block().T)
    assert [select(path, frame=k).pixel_size.row for k in (0, 1)] == [1, 3]


def test_an_ome_set_spans_files(write, tmp_path):
    planes = "".join(
        f'<TiffData FirstC="{k}" PlaneCount="1"><UUID FileName="{k}.tif">id{k}</UUID></TiffData>'
        for k in range(2)
    )
    sizes = 'DimensionOrder="XYCZT" SizeX="30" SizeY="20" SizeC="2" SizeZ="1" SizeT="1"'
    for k, plane in enumerate(stack(2)):
        xml = f'<OME UUID="id{k}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        write(plane, f"{k}.tif", description=f'<?xml version="1.0"?>{xml}', metadata=None)
    assert_array_equal(read_image(tmp_path / "0.tif"), stack(2))
    (tmp_path / "1.tif").unlink()
    with pytest.raises(InputError, match="plane is missing"):
        select(tmp_path / "0.tif", channel=1)


def test_a_thumbnail_is_not_a_frame(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(block()[::5, ::3], subfiletype=1, metadata=None)
        tiff.write(block(), metadata=None)
    assert_array_equal(select(tmp_path / "a.tif").image, block())


@pytest.mark.parametrize(
    ("metadata", "resolution", "expected"),
    [
        ({"unit": "\\u00B5m"}, (5, 5), "0.2 um"),
        ({"unit": "micron"}, (1.538461, 1.538461), "0.65 um"),
        ({"unit": "millimeter"}, (2, 4), "0.25 x 0.5 mm"),
        ({"unit": "um", "yunit": "nm"}, (2, 0.004), "0.25 x 0.5 um"),
        ({"unit": "inch"}, (72, 72), "None"),
        ({"unit": "cm"}, (28.346457, 28.346457), "None"),
        ({"unit": "cm"}, (28.35, 28.35), "None"),
        ({"unit": "cm"}, (118.11, 118.11), "None"),
        ({"unit": "mm"}, (3.779528, 3.779528), "None"),
        ({"unit": "cm"}, (100, 100), "0.1 mm"),
        ({"unit": "cm"}, (25, 25), "0.4 mm"),
        ({"unit": "um"}, (1 / 42.333, 1 / 42.333), "42.333 um"),
        ({"unit": "pixel"}, (1, 1), "None"),
        ({}, (5, 5), "None"),
    ],
)
def test_imagej_calibration(write, metadata, resolution, expected):
    path = write(block(), imagej=True, resolution=resolution, metadata=metadata)
    assert str(select(path).pixel_size) == expected


@pytest.mark.parametrize(
    ("resolution", "unit", "expected"),
    [
        (72, "inch", "None"),
        (300, "inch", "None"),
        (118.11, "centimeter", "None"),
        (28, "centimeter", "None"),
        (20000, "none", "None"),
        (20000, "centimeter", "0.5 um"),
        (200, "centimeter", "50 um"),
        (25400, "inch", "1 um"),
    ],
)
def test_screen_and_print_resolutions_are_no_pixel_size(write, resolution, unit, expected):
    path = write(block(), resolution=(resolution, resolution), resolutionunit=unit)
    assert str(select(path).pixel_size) == expected


def test_fei_scale_and_data_bar(write):
    header = "[Scan]\r\nPixelWidth=2e-09\r\nPixelHeight=3e-09\r\n"
    header += "[Image]\r\nResolutionX=30\r\nResolutionY=16\r\n"
    selection = select(write(block(), extratags=header_tag(34682, header), metadata=None))
    assert selection.pixel_size == PixelSize(3, 2, "nm")
    assert selection.mask[:16].all()
    assert not selection.mask[16:].any()


@pytest.mark.parametrize(
    "header",
    [
        "0\r\n0\r\n0\r\n3e-09\r\nAP_PIXEL_SIZE\r\nPixel Size = 3.000 nm\r\n",
        "AP_PIXEL_SIZE\r\nPixel Size = 3.000 nm\r\n",
        "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 102.4 nm\r\n",
    ],
)
def test_zeiss_scale_follows_the_width_and_overlays_are_masked(write, header):
    palette = GREY_PALETTE.copy()
    palette[:, 18], palette[:, 243] = (0, 65535, 0), 65535
    image = block()
    image[16], image[17:], image[2, 20:25] = 0, 243, 18
    path = write(image, colormap=palette, extratags=header_tag(34118, header), metadata=None)
    selection = select(path)
    expected = np.ones(image.shape, bool)
    expected[16:] = expected[2, 20:25] = False
    assert selection.pixel_size == PixelSize(102.4, 102.4, "nm")
    assert_array_equal(selection.mask, expected)
    assert_array_equal(selection.image[expected], block()[expected])


def test_zeiss_dark_background_is_not_a_data_bar(write):
    path = write(block(outside=0), extratags=header_tag(34118, "0\r\n0\r\n0\r\n3e-09\r\n"))
    assert select(path).mask is None


def test_palette_gives_values_unless_it_is_a_display_table(write):
    palette = GREY_PALETTE[:, ::-1]
    assert_array_equal(select(write(block(), colormap=palette)).image, 255 - block())
    assert_array_equal(select(write(block(), colormap=palette, imagej=True)).image, block())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_min_is_white_is_inverted_at_any_depth(write, dtype):
    image = select(write(block(dtype), photometric="miniswhite")).image
    assert_array_equal(image, np.iinfo(dtype).max - block(dtype))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_colour_becomes_luma(write, planar, compression):
    colour = np.stack([block(np.uint16, inside, 0) for inside in (4000, 2000, 1000)])
    path = write(
        colour if planar else np.moveaxis(colour, 0, -1), photometric="rgb", compression=compression
    )
    assert select(path).image[6, 6] == pytest.approx(0.299 * 4000 + 0.587 * 2000 + 0.114 * 1000)
    assert_array_equal(select(path, channel="blue").image, colour[2])


def test_jpeg_compressed_colour_is_a_picture(write):
    path = write(np.dstack([block()] * 3), compression="jpeg", photometric="rgb")
    np.testing.assert_allclose(select(path).image, block(), atol=15)


def test_orientation_turns_the_pixel_size_too(write):
    options = {"resolution": (10000, 20000), "resolutionunit": "centimeter"}
    selection = select(write(block(), extratags=[(274, "H", 1, 6)], **options))
    assert_array_equal(selection.image, np.rot90(block(), -1))
    assert selection.pixel_size == PixelSize(1, 0.5, "um")


def test_half_an_imagej_stack_is_not_taken_for_one_image(write):
    path = write(stack(5), imagej=True, metadata={"axes": "ZYX"})
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut short"):
        select(path)


def test_a_screen_resolution_converted_to_ome_is_no_pixel_size(write):
    metadata = dict.fromkeys(("PhysicalSizeX", "PhysicalSizeY"), 352.777778)
    assert select(write(block(), ome=True, metadata=metadata)).pixel_size is None


def test_imagej_resolution_per_centimetre_outranks_its_display_unit(write):
    options = {"resolution": (50000, 50000), "resolutionunit": "centimeter", "metadata": None}
    path = write(block(), description="ImageJ=1.48v\nunit=um\n", **options)
    assert str(select(path).pixel_size) == "0.2 um"


@pytest.mark.parametrize(("size", "expected"), [(0.108, "0.108 um"), (0, "None")])
def test_micro_manager(write, size, expected):
    per_centimetre = int(1e4 / (size or 1))
    path = write(
        block(),
        description="ImageJ=1.48v\nunit=um\n",
        resolution=(per_centimetre, per_centimetre),
        resolutionunit="centimeter",
        extratags=[(51123, "s", 0, f'{{"PixelSizeUm": {size}}}')],
        metadata=None,
    )
    assert str(select(path).pixel_size) == expected


@pytest.mark.parametrize(("mode", "expected"), [("MAG", "2 nm"), ("DIFF", "None")])
def test_jeol(write, mode, expected):
    lenses = f"<ModeString>{mode}</ModeString><SelectorValue>127000</SelectorValue>"
    report = (
        f"<Eos><EosMode>eosTEM</EosMode></Eos><ImageFormingSystem>{lenses}</ImageFormingSystem>"
    )
    description = f'<?xml version="1.0"?><TemReporter>{report}</TemReporter>'
    path = write(block(), description=description, resolution=(100, 100), metadata=None)
    assert str(select(path).pixel_size) == expected


@pytest.mark.parametrize(("unit", "expected"), [(b"\xb5m", "0.5 x 0.25 um"), (b"1/nm", "None")])
def test_digital_micrograph_export(write, unit, expected):
    tags = [
        (65003, "s", 0, unit),
        (65004, "s", 0, unit),
        (65009, "d", 1, 0.25),
        (65010, "d", 1, 0.5),
    ]
    assert str(select(write(block(), extratags=tags, resolution=(72, 72))).pixel_size) == expected


def test_an_aperio_slide_is_one_frame_with_its_scale(tmp_path):
    picture = np.dstack([np.kron(block(), np.ones((4, 4), np.uint8))] * 3)
    options = {"description": "Aperio Image Library\n120x80|AppMag = 20|MPP = 0.4990|Left = 2"}
    with tifffile.TiffWriter(tmp_path / "a.svs", shaped=False) as tiff:
        tiff.write(picture, tile=(32, 32), **options)
        tiff.write(picture[::8, ::8], **options)
        tiff.write(picture[::2, ::2], tile=(32, 32), **options)
        tiff.write(picture[:9, :9], subfiletype=1, **options)
    selection = select(tmp_path / "a.svs")
    assert_array_equal(selection.image, picture[..., 0])
    assert str(selection.pixel_size) == "0.499 um"


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("i2", -9999, "-9999"),
        ("u1", 0, "0"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f4", np.nan, "nan"),
    ],
)
def test_geotiff_no_data_is_masked(write, dtype, value, text):
    path = write(block(dtype, value), extratags=[(42113, "s", 0, text)])
    assert_array_equal(select(path).mask, block() == 10)


def test_a_colour_is_no_data_only_if_all_of_it_is(write):
    picture = np.dstack([block(inside=0), block(inside=0), np.zeros_like(block())])
    path = write(picture, extratags=[(42113, "s", 0, "0")])
    assert_array_equal(select(path).mask, block() == 10)
