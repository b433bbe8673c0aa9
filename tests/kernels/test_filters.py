"""The filters and interpolated suppression, against their definitions and known areas."""

from pathlib import Path

import numpy as np
import pytest
import slow_filters as slow
from PIL import Image
from scenes import plain_study, random_scene

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.phantoms import regular_polygon, render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

AUTHORS = Path(__file__).parents[3] / "shared" / "data" / "adate"
PAIRED = ["gaussian-derivative", "adate", "adate-centred"]
FILTERS = ["gaussian-sobel", *PAIRED]
CENTRE = (47.3, 48.6)


@pytest.mark.skipif(not AUTHORS.exists(), reason="needs the author's test images")
def test_the_published_filter_gives_its_authors_edges():
    edges = ucanny_hpc.canny(
        AUTHORS / "input.png",
        filter="adate",
        suppression="interpolated",
        sigma=3.25,
        low=0.125,
        high=0.25,
    )
    with Image.open(AUTHORS / "expected.png") as expected:
        assert np.count_nonzero(edges != (np.asarray(expected) > 0)) <= 10


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(3, 3), (5, 70), (41, 4), (64, 64), (47, 97), (21, 700)])
def test_gradient_and_suppression_follow_their_definitions(name, size):
    sigma = np.random.default_rng(size).uniform(0.6, 4)
    study, trials = plain_study(
        random_scene(1, size), filter=name, suppression="interpolated", sigma=sigma, noise=8
    )
    stages = trials.stages(3)
    gradient = slow.gradient(stages.image, name, sigma)
    np.testing.assert_allclose(stages.magnitude, np.hypot(*gradient), atol=3e-4)

    lead = slow.lead_over_neighbours(*gradient)
    counted = (stages.magnitude > 0.1 * stages.magnitude.max()) & (np.abs(lead) > 3e-4)
    np.testing.assert_array_equal(stages.suppressed[counted], lead[counted] > 0)
    # `stages` holds the whole image at once; a run passes it through in strips.
    labels = []
    trials.run(3, 4, keep=4, on_labels=lambda _, image: labels.append(image[:].copy()))
    np.testing.assert_array_equal(labels, [stages.labels])
    np.testing.assert_array_equal(
        ucanny_hpc.canny(study.image, **study.settings.to_dict()), trials.stages(None).edges
    )


@pytest.mark.parametrize("name", FILTERS)
def test_gradients_are_in_grey_levels_per_pixel(name):
    y, x = np.mgrid[:60, :60]
    _, trials = plain_study(3.0 * y + 4 * x, filter=name, sigma=2)
    np.testing.assert_allclose(trials.stages(None).magnitude[15:-15, 15:-15], 5, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "shift"), [("gaussian-derivative", 0.5), ("adate", 0.85), ("adate-centred", 0)]
)
def test_how_far_each_filter_moves_an_object(name, shift):
    reference = plain_study(render((96, 96), [smooth_shape(CENTRE, 30)], 1), filter=name)[
        0
    ].reference
    centroid = np.concatenate([reference.centroid_y, reference.centroid_x])
    np.testing.assert_allclose(CENTRE - centroid, shift, atol=0.12)


@pytest.mark.parametrize("name", PAIRED)
@pytest.mark.parametrize("seed", range(12))
def test_smooth_shapes_are_unbiased(name, seed):
    rng = np.random.default_rng(seed)
    shape = smooth_shape(CENTRE, rng.uniform(12, 24), aspect=rng.uniform(1, 1.5), angle=seed)
    study, _ = plain_study(
        render((96, 96), [shape], rng.uniform(0, 2)) * rng.choice([-1, 1]),
        filter=name,
        suppression=("sector", "interpolated")[seed % 2],
        sigma=rng.uniform(1, 2.6),
        low=0.3,
    )
    (area,), (model_u,) = study.reference.reference_area, study.reference.model_u
    assert abs(area - shape.area) < min(0.003 * area, 3 * model_u)


def test_the_published_filters_lag_does_not_favour_one_way_round():
    triangles = (regular_polygon(CENTRE, 20, 3, angle=turn * np.pi / 12) for turn in range(8))
    studies = [plain_study(render((96, 96), [shape], 1), filter="adate") for shape in triangles]
    areas = [study.reference.reference_area.item() for study, _ in studies]
    np.testing.assert_allclose(areas, np.pi * 20**2, rtol=0.003)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("suppression", ["sector", "interpolated"])
@pytest.mark.parametrize("sigma", [1, 2.5])
def test_exact_ties_close_under_every_turn_and_polarity(name, suppression, sigma):
    y, x = np.abs(np.mgrid[:55, :62] - np.array([26.5, 29])[:, None, None])
    for image in (y < 12) & (x < 15), y + x < 18, y**2 + x**2 < 200:
        for view in image, image.T[::-1], ~image[:, ::-1]:
            study, _ = plain_study(view, filter=name, suppression=suppression, sigma=sigma)
            assert study.reference.reference_area.item() == pytest.approx(image.sum(), rel=0.04)


@pytest.mark.parametrize("name", PAIRED)
def test_automatic_settings_suit_each_filter(name):
    shapes = [smooth_shape((40.3, x), 17) for x in (35.2, 95.6, 160.4)]
    image = 100 * render((80, 200), shapes, 1) + np.random.default_rng(0).normal(50, 5, (80, 200))
    areas = Trials(prepare(image, Settings(filter=name))).run(0, 100)["area"]
    assert areas.shape == (100, 3)
    assert (np.abs(areas.mean(axis=0) - shapes[0].area) < 3 * areas.std(axis=0)).all()
    assert areas.std() < 0.005 * shapes[0].area


@pytest.mark.parametrize("name", PAIRED)
@pytest.mark.parametrize(
    "settings", [{"sigma": 0.1}, {"sigma": 0.1, "rebin": 6}, {"sigma": 500}, {"kernel_size": 5}]
)
def test_extreme_masks_give_a_gradient(name, settings):
    _, trials = plain_study(random_scene(0, (48, 48)), filter=name, **settings)
    assert 0 < trials.stages(None).magnitude.max() < np.inf


def test_a_kernel_too_short_for_a_derivative_is_refused():
    with pytest.raises(InputError, match="at least 5"):
        Settings(filter="adate", kernel_size=3)
