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
