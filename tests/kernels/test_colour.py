"""The Lab gradient, and objects that differ from their background in hue alone."""

import numpy as np
import pytest
import slow_filters as slow
import xarray as xr
from PIL import Image
from scenes import plain_study, random_scene
from skimage import color

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

# Changes of colour that leave the grey level as it is.
HUES = np.array([[1, -0.299 / 0.587, 0], [0, -0.114 / 0.587, 1]])
DISCS = [smooth_shape(58 * np.add(cell, 0.6), 15) for cell in np.ndindex(2, 3)]
AREA = DISCS[0].area


def hues(noise, blur=1):
    image = np.random.default_rng(0).normal(128, noise, (128, 186, 3))
    for k, disc in enumerate(DISCS):
        change = 90 * np.array([np.cos(k * np.pi / 3), np.sin(k * np.pi / 3)]) @ HUES
        image += render(image.shape[:2], [disc], blur)[..., np.newaxis] * change
    return image


def as_bytes(image):
    return np.clip(np.round(image), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("name", ["gaussian-sobel", "adate"])
@pytest.mark.parametrize("size", [(5, 70), (41, 5), (64, 64), (37, 300)])
def test_the_gradient_is_the_steepest_change_in_lab(name, size):
    image = as_bytes(np.dstack([1.5 * random_scene(seed, size) - 60 for seed in range(3)]))
    _, trials = plain_study(
        image, colour="lab", filter=name, suppression="interpolated", noise=6, quantise=True
    )
    stages = trials.stages(2)
    lab = color.rgb2lab(stages.image / 255, channel_axis=0) * np.reshape([1, 1.5, 1.5], (3, 1, 1))
    gradient = slow.steepest(lab, name, stages.sigma)
    # Published matrices for sRGB differ in the fourth digit.
    np.testing.assert_allclose(stages.magnitude, np.hypot(*gradient), atol=0.02)
    lead = slow.lead_over_neighbours(*gradient)
    counted = (stages.magnitude > 0.1 * stages.magnitude.max()) & (np.abs(lead) > 0.02)
    np.testing.assert_array_equal(stages.suppressed[counted], lead[counted] > 0)
    labels = []
    trials.run(2, 3, keep=3, on_labels=lambda _, image: labels.append(image[:].copy()))
    np.testing.assert_array_equal(labels, [stages.labels])


@pytest.mark.parametrize("correlation", [0, 1.5])
def test_each_channel_has_noise_of_its_own(correlation):
    study, trials = plain_study(
        as_bytes(hues(0))[:, :64], colour="lab", noise=4, noise_correlation=correlation
    )
    noise = np.stack([trials.stages(sample).image - study.image for sample in range(20)], axis=1)
    np.testing.assert_allclose(np.cov(noise.reshape(3, -1)), 16 * np.eye(3), atol=1)
    last, first = noise[0, ..., -1].ravel(), noise[1, ..., 0].ravel()
    assert abs(np.corrcoef(last, first)[0, 1]) < 0.15


@pytest.mark.parametrize("blur", [0, 1, 2])
def test_lab_does_not_move_the_outline(blur):
    study, _ = plain_study(hues(0, blur), colour="lab")
    np.testing.assert_allclose(study.reference.reference_area, [AREA] * 6, atol=0.4)


@pytest.mark.parametrize(
    "settings", [{}, {"rebin": 2}, {"filter": "adate-centred"}, {"noise": np.full((128, 186), 3)}]
)
def test_hue_alone_is_measured_with_no_other_setting(settings):
    image = as_bytes(hues(3))
    assert prepare(image, Settings(**settings)).reference.layer_count == 0
    areas = Trials(prepare(image, Settings(colour="lab", **settings))).run(0, 100)["area"]
    assert areas.shape == (100, 6)
    assert (np.abs(areas.mean(axis=0) - AREA) < 3 * areas.std(axis=0)).all()
    assert areas.std() < 0.005 * AREA


def test_the_pixels_type_and_alpha_change_nothing():
    image = as_bytes(hues(3))
    settings = {"colour": "lab", "sigma": 2, "low": 2, "high": 4, "threshold_scale": "absolute"}
    edges = ucanny_hpc.canny(image, **settings)
    assert 400 < edges.sum() < 800
    opaque = np.dstack([image, np.full(edges.shape, 255, np.uint8)])
    for form in image / 255, image.astype(float), image.astype(np.uint16) * 257, opaque:
        assert np.count_nonzero(ucanny_hpc.canny(form, **settings) != edges) <= 2


@pytest.mark.parametrize("factor", [1e-9, 16, 1e12])
def test_values_of_any_size_are_measured(factor):
    study = prepare(factor * hues(3), Settings(colour="lab"))
    np.testing.assert_allclose(study.reference.reference_area, [AREA] * 6, rtol=0.005)


def test_a_pixel_with_one_channel_missing_is_masked():
    image = hues(3)
    image[:, 125:, 1] = np.nan
    study = prepare(image, Settings(colour="lab"))
    assert study.settings.noise == pytest.approx(3, rel=0.1)
    np.testing.assert_allclose(study.reference.reference_area, [AREA] * 4, rtol=0.01)


def test_what_is_not_in_colour_is_refused():
    with pytest.raises(InputError, match="needs red, green and blue"):
        ucanny_hpc.canny(np.eye(9), colour="lab")
    with pytest.raises(InputError, match="Choose no channel"):
        Settings(colour="lab", channel=0)


def test_a_colour_run_is_stored_resumed_replayed_and_reported(tmp_path, ucanny):
    picture, store, image = tmp_path / "hues.png", tmp_path / "hues.zarr", as_bytes(hues(3))
    Image.fromarray(image).save(picture)
    for command in (
        ("run", picture, "-o", store, "--colour", "lab", "--samples", 20),
        ("run", picture, "-o", store, "--colour", "lab", "--samples", 40),
        ("preview", picture, "--colour", "lab", "-o", tmp_path / "preview.png"),
        ("replay", store, "--sample", 30, "-o", tmp_path / "sample.png"),
        ("report", store, "-o", tmp_path / "report.html"),
    ):
        status, _, errors = ucanny(*command)
        assert status == 0, errors
    data = xr.open_zarr(store)
    np.testing.assert_array_equal(data.image.transpose("y", "x", "channel"), image)
    assert data.low.units == "Lab unit / pixel"
    np.testing.assert_allclose(data.area.mean("sample"), [AREA] * 6, rtol=0.01)
    shown = ucanny_hpc.open(store).ucanny.plot_outlines().images[0].get_array()
    assert shown.shape == image.shape
