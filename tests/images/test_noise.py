import numpy as np
import pytest
from scipy import ndimage

from ucanny_hpc.images.noise import estimate_noise
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare

SIZE = (300, 360)


def discs(pitch=60, radius=16, blur=1):
    cells = np.ndindex(SIZE[0] // pitch, SIZE[1] // pitch)
    shapes = [smooth_shape(pitch * np.add(cell, 0.51), radius) for cell in cells]
    return 20 + 100 * render(SIZE, shapes, blur)


def noise(correlation=0):
    values = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SIZE), correlation)
    return values / values.std()


def deviation(estimate, grey):
    return np.sqrt(max(estimate.gain * (grey - estimate.offset), 0) + estimate.floor**2)


@pytest.mark.parametrize("correlation", [0, 0.6, 1, 2])
@pytest.mark.parametrize("level", [2, 10])
def test_level_and_correlation(level, correlation):
    estimate = estimate_noise(np.round(discs() + level * noise(correlation)))
    assert estimate.gain == 0
    assert estimate.floor == pytest.approx(level, rel=0.07)
    assert estimate.correlation == pytest.approx(correlation, rel=0.1)


@pytest.mark.parametrize("flaw", ["hot", "blank", "saturated", "shaded", "masked", "crowded"])
def test_flaws_do_not_move_it(flaw):
    image, mask = (discs(15, 5.5, 1.5) if flaw == "crowded" else discs()) + 4 * noise(), None
    if flaw == "hot":
        image[::47, ::53] = 1e5
    elif flaw == "blank":
        image[:, 150:] = 0
    elif flaw == "saturated":
        image = np.minimum(image, 118)
    elif flaw == "shaded":
        image += np.linspace(0, 150, SIZE[1])
    elif flaw == "masked":
        image[100:] = np.nan
        mask = np.isfinite(image)
    estimate = estimate_noise(image, mask)
    assert estimate.floor == pytest.approx(4, rel=0.05)
    assert estimate.gain == estimate.correlation == 0


def test_noise_under_one_grey_level_is_seen():
    clean = np.round(discs())
    image = np.round(clean + 0.35 * noise())
    assert estimate_noise(image).floor == pytest.approx((image - clean).std(), rel=0.15)


@pytest.mark.parametrize("polarity", [1, -1])
def test_shot_noise_grows_with_the_light(polarity):
    image = polarity * (500 + 3 * np.random.default_rng(0).poisson(discs()))
    estimate = estimate_noise(image)
    for photons in 20, 120:
        grey = polarity * (500 + 3 * photons)
        assert deviation(estimate, grey) == pytest.approx(3 * np.sqrt(photons), rel=0.06)
    settings = prepare(image, Settings()).settings
    assert Settings.from_json(settings.to_json()).noise == settings.noise
    assert settings.noise.gain == pytest.approx(3 * polarity, rel=0.1)


@pytest.mark.parametrize("background", [0, 0.3])
def test_shot_noise_on_a_black_background(background):
    estimate = estimate_noise(np.random.default_rng(0).poisson(np.abs(discs() - 20) + background))
    assert deviation(estimate, 0) < 1.5
    assert deviation(estimate, 50) == pytest.approx(np.sqrt(50), rel=0.1)


@pytest.mark.parametrize("image", [np.full((50, 50), 7), discs(blur=0), discs(blur=0) > 70])
def test_a_noise_free_image_has_no_noise_and_no_correlation(image):
    settings = prepare(image, Settings()).settings
    assert (settings.noise, settings.noise_correlation) == (0, 0)


@pytest.mark.parametrize("seed", range(40))
def test_packed_objects_are_not_taken_for_noise(seed):
    rng = np.random.default_rng(seed)
    radius, level = rng.uniform(4, 22), rng.choice([0, 0, 2, 8])
    pitch = 2 * radius + rng.choice([2, 4, 6])
    shapes = [
        smooth_shape(pitch * np.add(cell, 0.6), radius, contrast=rng.uniform(40, 100))
        for cell in np.ndindex(5, 5)
    ]
    image = render((int(5.2 * pitch),) * 2, shapes, rng.choice([1, 2]))
    estimate = estimate_noise(np.round(image + rng.normal(0, level, image.shape)))
    assert deviation(estimate, 50) == pytest.approx(level, abs=1.2)


def test_a_small_mask_in_a_large_image_is_found():
    image, mask = np.random.default_rng(0).normal(0, 3, (2400, 2400)), np.zeros((2400, 2400), bool)
    mask[20:120, 2250:2390] = True
    assert estimate_noise(image, mask).floor == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("hidden_by", ["mask", "padding"])
@pytest.mark.parametrize(
    ("shape", "parts"),
    [
        ((96, 2048), [np.s_[:, 464:800]]),
        ((2048, 96), [np.s_[1160:1500]]),
        ((96, 2048), [np.s_[:, :150], np.s_[:, 1900:]]),
        ((1800, 1800), [np.s_[:150, :150], np.s_[1650:, 1650:]]),
        ((1800, 1800), [np.s_[520:680, 520:680]]),
    ],
)
def test_noise_is_found_wherever_the_data_lie(shape, parts, hidden_by):
    image = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=shape), 1)
    image, mask = 100 + 5 * image / image.std(), np.zeros(shape, bool)
    for part in parts:
        mask[part] = True
    estimate = estimate_noise(image, mask) if hidden_by == "mask" else estimate_noise(image * mask)
    assert deviation(estimate, 100) == pytest.approx(5, rel=0.08)
    assert estimate.correlation == pytest.approx(1, rel=0.1)


def test_a_small_mask_over_a_blank_has_no_noise():
    mask = np.zeros((96, 2048), bool)
    mask[:, 500:600] = True
    assert estimate_noise(np.zeros(mask.shape), mask) == (0, 0, 0, 0)


@pytest.mark.parametrize("values", [[1e7], [-1e7], [2**32 - 1], [1e9, -3e12, 5e6]])
def test_values_far_from_the_rest_do_not_hide_the_noise(values):
    image = np.round(discs() + 4 * noise())
    image[60, 60 : 60 + len(values)] = values
    assert deviation(estimate_noise(image), 70) == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("where", [np.s_[60, 60], np.s_[30, 30], np.s_[:, 119:122]])
@pytest.mark.parametrize(
    ("dtype", "marker"), [("uint32", 2**32 - 1), ("int32", -(2**31)), ("float32", 1e9)]
)
def test_a_detectors_marker_changes_neither_noise_nor_objects(dtype, marker, where):
    image = np.round(100 + discs() + 4 * noise())[:120, :240].astype(dtype)
    image[where] = marker
    study = prepare(image, Settings())
    assert study.settings.noise == pytest.approx(4, rel=0.05)
    assert study.reference.labels.max() == 8
    np.testing.assert_equal(study.mask, image != marker)


def test_a_two_valued_image_has_no_marker():
    study = prepare((discs(blur=0) > 70) * np.uint32(2**32 - 1), Settings())
    assert study.mask is None
