import numpy as np
import pytest

from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare


def square(dtype=np.float32, inside=200, outside=0):
    image = np.full((100, 100), outside, dtype)
    image[40:50, 60:70] = inside
    return image


def assert_is_the_square(reference, area=100.0):
    assert reference.cut.tolist() == [False]
    assert reference.centroid_y[0] == pytest.approx(44.5, abs=0.5)
    assert reference.centroid_x[0] == pytest.approx(64.5, abs=0.5)
    assert reference.reference_area[0] == pytest.approx(area, rel=0.1)


@pytest.mark.parametrize(
    "image",
    [
        square(np.uint8),
        square(np.uint16, 60000),
        square(np.int64),
        square(np.int64, 2**40 + 5, 2**40),
        square(np.float32),
        square(np.float32, 1e17),
        square(np.float64, 1e-30),
        square(bool),
    ],
    ids=lambda image: f"{image.dtype}-{image.max()}",
)
def test_a_square_is_one_layer_in_any_type(image):
    assert_is_the_square(prepare(image, Settings()).reference)


def test_a_constant_image_has_no_layers():
    assert prepare(square(inside=7, outside=7), Settings()).reference.layer_count == 0


def test_no_edge_appears_along_a_mask_or_nan():
    image = square(outside=100)
    image[10:25, 10:25] = np.nan
    image[70:90, 20:40] = 5000
    assert_is_the_square(prepare(image, Settings(mask=image != 5000)).reference)


def test_positions_stay_in_original_pixels_and_areas_take_both_sizes():
    image = square()
    image[30:60, 50:80] = 200
    study = prepare(image, Settings(crop="10:80, 30:", rebin=2, pixel_size="500 x 250 nm"))
    assert study.area_units == "um^2"
    assert_is_the_square(study.reference, area=900 * 0.5 * 0.25)
