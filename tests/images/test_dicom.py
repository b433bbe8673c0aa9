import imagecodecs
import numpy as np
import pytest
from image_files import block, stack
from numpy.testing import assert_array_equal
from pydicom import Dataset, encaps, uid

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def scan(pixels, bits=16, photometric="MONOCHROME2", **attributes):
    dataset = item(SOPClassUID=uid.CTImageStorage, **attributes)
    dataset.set_pixel_data(pixels, photometric, bits)
    return dataset


@pytest.fixture
def save(tmp_path):
    def save(dataset):
        dataset.save_as(tmp_path / "IM0001", enforce_file_format=True)
        return tmp_path / "IM0001"

    return save


@pytest.mark.parametrize("slope", [1, 0.5])
@pytest.mark.parametrize("padding", [("SS", -2000), ("US", 63536)])
def test_rescale_padding_and_spacing(save, slope, padding):
    stored = block(np.int16)
    stored[:, :2] = -2000
    dataset = scan(stored, RescaleSlope=slope, RescaleIntercept=-1024, PixelSpacing=[0.5, 0.25])
    dataset.add_new("PixelPaddingValue", *padding)
    selection = select(save(dataset))
    assert_array_equal(selection.mask, stored != -2000)
    assert_array_equal(selection.image[:, 2:], stored[:, 2:] * slope - 1024)
    assert str(selection.pixel_size) == "0.5 x 0.25 mm"


def test_padding_range(save):
    stored = block(np.uint16)
    stored[0, :5] = range(5)
    dataset = scan(stored, PixelPaddingValue=3, PixelPaddingRangeLimit=0)
    assert_array_equal(select(save(dataset)).mask, stored > 3)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (
            uid.JPEGLosslessSV1,
            lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=12),
        ),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    ],
)
def test_lossless_jpeg_keeps_negative_values(save, syntax, encode):
    frames = stack(2).astype(np.int16) - 500
    dataset = scan(frames, bits=12)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encaps.encapsulate([encode(f.view(np.uint16) & 0xFFF) for f in frames])
    assert_array_equal(select(save(dataset), frame=1).image, frames[1])


@pytest.mark.parametrize(
    "syntax", [uid.RLELossless, uid.JPEG2000Lossless, uid.DeflatedExplicitVRLittleEndian]
)
def test_other_compression(save, syntax):
    # Noise makes the pixels large enough that reading them is deferred.
    image = np.random.default_rng(0).integers(0, 2**16, (800, 700), np.uint16)
    dataset = scan(image)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    if syntax == uid.JPEG2000Lossless:
        encoded = imagecodecs.jpeg2k_encode(image, codecformat="j2k", reversible=True)
        dataset.PixelData = encaps.encapsulate([encoded])
    assert_array_equal(select(save(dataset)).image, image)


def test_enhanced_frames_take_shared_and_own_attributes(save):
    shared = item(PixelMeasuresSequence=[item(PixelSpacing=[0.3, 0.4])])
    own = [
        item(PixelValueTransformationSequence=[item(RescaleSlope=k + 1, RescaleIntercept=-k)])
        for k in range(3)
    ]
    own[0].PixelMeasuresSequence = [item(PixelSpacing=[2, 2])]
    path = save(
        scan(
            stack(3), SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=own
        )
    )
    with pytest.raises(InputError, match="3 frames"):
        select(path)
    assert_array_equal(select(path, frame=2).image, stack(3)[2] * 3 - 2)
    assert [str(select(path, frame=k).pixel_size) for k in (0, 2)] == ["2 mm", "0.3 x 0.4 mm"]


def test_colour(save):
    dataset = scan(np.dstack([block()] * 3), bits=8, photometric="RGB")
    assert_array_equal(select(save(dataset)).image, block())


REGION = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3, "PhysicalDeltaX": 0.02}
REPEATED = {"PixelSpacing": [3, 3], "ImagerPixelSpacing": [3, 3]}
MAGNIFIED = {"EstimatedRadiographicMagnificationFactor": 1.5}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, "None"),
        ({"PixelSpacing": [0, 0]}, "None"),
        ({"PixelSpacing": [0.2, 0.2], "ImagerPixelSpacing": [0.3, 0.3]}, "0.2 mm"),
        ({"ImagerPixelSpacing": [0.3, 0.3]}, "0.3 mm"),
        ({"ImagerPixelSpacing": [3, 3], "EstimatedRadiographicMagnificationFactor": 1.5}, "2 mm"),
        (REPEATED | MAGNIFIED, "2 mm"),
        (REPEATED | {"DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 800}, "2 mm"),
        (REPEATED | MAGNIFIED | {"PixelSpacing": [2.5, 2.5]}, "2.5 mm"),
        (REPEATED | MAGNIFIED | {"PixelSpacingCalibrationType": "FIDUCIAL"}, "3 mm"),
        (MAGNIFIED | {"PixelSpacing": [3, 3], "NominalScannedPixelSpacing": [3, 3]}, "2 mm"),
        (MAGNIFIED | {"PixelSpacing": [3, 3]}, "3 mm"),
        ({"SequenceOfUltrasoundRegions": [item(**REGION, PhysicalDeltaY=0.01)]}, "0.1 x 0.2 mm"),
    ],
)
def test_sources_of_spacing(save, attributes, expected):
    assert str(select(save(scan(block(np.uint16), **attributes))).pixel_size) == expected


def test_short_pixel_data_is_refused(save):
    path = save(scan(block(np.uint16)))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="cut short"):
        select(path)


@pytest.mark.parametrize("is_colour", [False, True])
def test_ultrasound_is_masked_outside_its_calibrated_region(save, is_colour):
    corners = {"RegionLocationMinX0": 3, "RegionLocationMinY0": 2, "RegionLocationMaxX1": 30}
    picture = item(**REGION, **corners, RegionLocationMaxY1=14, PhysicalDeltaY=0.02)
    trace = item(PhysicalUnitsXDirection=4, PhysicalUnitsYDirection=3, RegionLocationMinY0=16)
    pixels = (np.dstack([block()] * 3), 8, "RGB") if is_colour else (block(), 8)
    selection = select(save(scan(*pixels, SequenceOfUltrasoundRegions=[picture, trace])))
    expected = np.zeros(block().shape, bool)
    expected[2:15, 3:] = True
    assert_array_equal(selection.mask, expected)


@pytest.mark.parametrize("has_header", [False, True])
@pytest.mark.parametrize(("implicit", "little"), [(True, True), (False, True), (False, False)])
def test_a_file_without_a_preamble(tmp_path, implicit, little, has_header):
    image = np.random.default_rng(0).integers(0, 2**16, (800, 700), np.uint16)
    dataset = scan(image if little else image.byteswap(), PixelSpacing=[0.5, 0.25])
    explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    dataset.save_as(tmp_path / "IM1", enforce_file_format=True)
    content = (tmp_path / "IM1").read_bytes()[132:]
    header = 12 + int.from_bytes(content[8:12], "little")
    (tmp_path / "IM1").write_bytes(content if has_header else content[header:])
    selection = select(tmp_path / "IM1")
    assert_array_equal(selection.image, image)
    assert str(selection.pixel_size) == "0.5 x 0.25 mm"


@pytest.mark.parametrize(("ramp", "is_masked"), [(230, True), (128, False), (256, False)])
def test_ultrasound_lettering_has_palette_entries_of_its_own(save, ramp, is_masked):
    stored = block()
    stored[15, 3:9] = 240
    dataset = scan(stored, 8, "PALETTE COLOR", Modality="US")
    table = (np.arange(256) % ramp * 256).astype("<u2").tobytes()
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", table)
    assert_array_equal(read_image(save(dataset)).isnull(), is_masked & (stored == 240))
