import imagecodecs
import numpy as np
import pytest
from image_files import block
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from ucanny_hpc.images.selection import select


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
def test_png_keeps_16_bits(tmp_path, samples):
    image = block(np.uint16, 4000)
    planes = [image] * (3 if samples > 2 else 1) + [np.full_like(image, 65535)] * (1 - samples % 2)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack(planes).squeeze()))
    assert_array_equal(select(tmp_path / "a.png").image, image, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.bmp"])
def test_palette_gives_values_and_not_indices(tmp_path, name):
    picture = Image.fromarray(block(inside=1, outside=0))
    picture.putpalette([200] * 3 + [10] * 3 + [90] * 3)
    picture.save(tmp_path / name)
    assert_array_equal(select(tmp_path / name).image, block(inside=10, outside=200))


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.jpg"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_plain_pictures_are_read_and_72_dpi_is_no_scale(tmp_path, name, mode):
    image = block(inside=255, outside=0)
    Image.fromarray(image).convert(mode).save(tmp_path / name, dpi=(72, 72), quality=100)
    selection = select(tmp_path / name)
    assert_allclose(selection.image, image, atol=2)
    assert selection.pixel_size is None
    assert "dpi" in selection.pixel_size_source


def test_a_microscopic_png_resolution_is_a_scale(tmp_path):
    Image.fromarray(block()).save(tmp_path / "a.png", dpi=(25400, 50800))
    assert str(select(tmp_path / "a.png").pixel_size) == "0.5 x 1 um"


@pytest.mark.parametrize("grey", [0, 255])
def test_a_shape_in_alpha_alone_is_read(tmp_path, grey):
    alpha = block(outside=0)
    Image.fromarray(np.dstack([np.full_like(alpha, grey)] * 3 + [alpha])).save(tmp_path / "a.png")
    assert_array_equal(select(tmp_path / "a.png").image, alpha)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_transparent_colour_keeps_its_value(tmp_path, mode):
    key = 10 if mode == "L" else (10, 10, 10)
    Image.fromarray(block()).convert(mode).save(tmp_path / "a.png", transparency=key)
    assert_array_equal(select(tmp_path / "a.png").image, block())


@pytest.mark.parametrize(("inside", "background"), [(20, 255), (220, 0)])
def test_transparent_pixels_hide_their_colour(inside, background):
    alpha = block(inside=255, outside=0)
    grey = np.where(alpha, inside, np.arange(30)).astype(np.uint8)
    rgba = np.dstack([grey] * 3 + [alpha])
    assert_array_equal(select(rgba).image, block(inside=inside, outside=background))
    assert_array_equal(select(block(), mask=rgba).mask, alpha > 0)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_agrees_with_pillow(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(block()).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as picture:
        assert_array_equal(select(tmp_path / name).image, ImageOps.exif_transpose(picture))


def test_content_decides_the_format(tmp_path):
    Image.fromarray(block()).save(tmp_path / "細胞 1.tif", format="PNG")
    assert_array_equal(select(tmp_path / "細胞 1.tif").image, block())
