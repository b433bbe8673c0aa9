"""Areas against shapes whose area is known."""

import numpy as np
import pytest
from scenes import plain_study

from ucanny_hpc.images.phantoms import regular_polygon, render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

CENTRE = (47.3, 48.6)


def measure(image, **settings):
    reference = plain_study(image, **settings)[0].reference
    return reference.reference_area, reference.model_u


def test_phantoms_hold_exactly_their_area():
    for shape in (
        regular_polygon(CENTRE, 9, 3, angle=1),
        smooth_shape(CENTRE, 20, lobes=5, depth=0.3),
    ):
        for blur in 0, 1.5, (1, 2):
            assert render((96, 96), [shape], blur).sum() == pytest.approx(shape.area, rel=1e-9)
    square = regular_polygon((2.25, 2), 2 / np.sqrt(np.pi), 4, angle=np.pi / 4)
    expected = np.outer([0, 0.25, 1, 0.75, 0], [0, 0.5, 1, 0.5, 0])
    np.testing.assert_allclose(render((5, 5), [square]), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_smooth_shapes_are_unbiased_whatever_the_blur(seed):
    rng = np.random.default_rng(seed)
    form = [{}, {"aspect": rng.uniform(1, 2)}, {"lobes": 3, "depth": 0.2}][seed % 3]
    shape = smooth_shape(CENTRE, rng.uniform(10, 26), angle=rng.uniform(0, 7), **form)
    image = render((96, 96), [shape], rng.uniform(0, 2)) * rng.choice([-1, 1])
    (area,), (model_u,) = measure(image, sigma=rng.uniform(1.2, 2.2))
    assert area == pytest.approx(shape.area, rel=0.0015)
    assert model_u < 0.003 * area


@pytest.mark.parametrize("sides", [3, 4, 6])
def test_what_corners_cost_is_in_the_uncertainty(sides):
    for angle in 0, 0.3, 0.7:
        shape = regular_polygon(CENTRE, 18, sides, angle=angle)
        (area,), (model_u,) = measure(render((96, 96), [shape], 1))
        assert abs(area - shape.area) < 3 * model_u < 0.01 * area


@pytest.mark.parametrize("blur", [0, 1, 2])
def test_a_neighbour_is_corrected_for(blur):
    pair = [smooth_shape((47.3, x), 15) for x in (30.2, 64.2)]
    area, model_u = measure(render((96, 96), pair, blur))
    assert (np.abs(area - pair[0].area) < 2 * model_u).all()
    assert (model_u < 0.002 * area).all()


def test_area_includes_holes_and_pixel_area_does_not():
    shapes = [smooth_shape(CENTRE, 35), smooth_shape(CENTRE, 15, contrast=-0.5)]
    study, trials = plain_study(render((96, 96), shapes, 1))
    np.testing.assert_allclose(study.reference.reference_area, [s.area for s in shapes], atol=0.5)
    assert study.reference.parent_layer.tolist() == [0, 1]
    ring = shapes[0].area - shapes[1].area
    assert ring < trials.run(0, 1)["pixel_area"][0, 0] < ring + 2 * np.pi * (35 + 15)


@pytest.mark.parametrize("sigma", [0.8, 1, 2, 3])
@pytest.mark.parametrize("shape", ["block", "diamond", "disc"])
def test_exact_ties_close_under_every_turn_and_polarity(shape, sigma):
    y, x = np.abs(np.mgrid[:45, :52] - np.array([21.5, 24])[:, None, None])
    image = {"block": (y < 9) & (x < 12), "diamond": y + x < 15, "disc": y**2 + x**2 < 150}[shape]
    areas = []
    for turns in range(4):
        for view in image, image.T, ~image:
            (area,), _ = measure(np.rot90(view, turns), sigma=sigma)
            areas.append(area)
    np.testing.assert_allclose(areas, image.sum(), rtol=0.04)


def test_the_same_scene_in_any_form_has_the_same_area():
    shape = smooth_shape((60.2, 70.7), 28, aspect=1.4, angle=0.5)
    noise = np.random.default_rng(0).normal(0, 5, (128, 144))
    image = np.round(60 + 120 * render(noise.shape, [shape], 1) + noise).astype(np.uint8)
    forms = [
        (image, {}),
        (image.astype(np.uint16) * 200 + 9000, {}),
        (image * 1e-25, {}),
        (image + 1e12, {}),
        (np.rot90(image), {}),
        (image.T, {}),
        (255 - image, {}),
        (image, {"rebin": 2}),
    ]
    results = [
        Trials(prepare(form, Settings(**given))).run(0, 200)["area"] for form, given in forms
    ]
    for areas in results:
        assert areas.shape == (200, 1)
        assert abs(areas.mean() - results[0].mean()) < areas.std()
        assert abs(areas.mean() - shape.area) < 3 * areas.std() < 0.005 * shape.area


def test_rebinning_scales_counts_by_its_square_and_keeps_positions():
    shape = smooth_shape((130.5, 150.25), 80)
    study, trials = plain_study(render((256, 320), [shape]), rebin=8, sigma=12, crop="16:, 8:")
    assert trials.run(0, 1)["pixel_area"][0, 0] % 64 == 0
    assert study.reference.reference_area[0] == pytest.approx(shape.area, rel=0.002)
    centroid = study.reference.centroid_y[0], study.reference.centroid_x[0]
    np.testing.assert_allclose(centroid, shape.centre, atol=1.5)


def test_the_pixel_size_is_one_draw_for_all_layers():
    discs = [smooth_shape((30.3, x), 14) for x in (25, 70)]
    _, trials = plain_study(
        render((60, 96), discs, 1), pixel_size="2 um, 0.5 um", pixel_size_uncertainty="1%"
    )
    result = trials.run(0, 200)
    assert result["area"].mean() == pytest.approx(discs[0].area, rel=1e-3)
    assert result["total_area"].std() / result["total_area"].mean() == pytest.approx(0.02, rel=0.05)
    diameters = 2 * np.sqrt(result["area"] / np.pi)
    np.testing.assert_allclose(result["mean_diameter"], diameters.mean(axis=1))
    for percent in 10, 50, 90:
        np.testing.assert_allclose(result[f"d{percent}"], np.percentile(diameters, percent, axis=1))


def test_default_intervals_hold_the_truth():
    rng = np.random.default_rng(0)
    shapes = [
        smooth_shape(48 * np.add(cell, 0.5) + rng.random(2), rng.uniform(10, 15), aspect=1.2)
        for cell in np.ndindex(14, 14)
    ]
    study = prepare(render((672, 672), shapes, 1) + rng.normal(0, 0.05, (672, 672)), Settings())
    layers = [study.reference.labels[tuple(shape.centre.astype(int))] - 1 for shape in shapes]
    areas, truth = Trials(study).run(0, 200)["area"][:, layers], [shape.area for shape in shapes]
    lower, upper = np.sort(areas, axis=0)[[4, 194]]
    assert 0.9 < np.mean((lower < truth) & (truth < upper)) < 0.99
    assert abs(np.mean(areas.mean(axis=0) / truth - 1)) < 0.0015
