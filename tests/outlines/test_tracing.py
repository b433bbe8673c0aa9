"""Tracing beside a slow reference, and on the shapes that it must serve."""

import numpy as np
import pytest
import shapely
import slow_reference
from guided_runs import as_polygons, from_points, guides_of, recorded, traced
from scipy import ndimage

from ucanny_hpc.edges.filters import make_masks, peak_variances
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.outlines.measuring import measure_polygons
from ucanny_hpc.outlines.probes import Probes
from ucanny_hpc.outlines.synthesis import Blur, Synthesis
from ucanny_hpc.outlines.table import MEASURED, SHAPES
from ucanny_hpc.trials import tracing
from ucanny_hpc.trials.runner import Trials

SIZE, CENTRE = (96, 104), (47.3, 51.6)
LOBED = smooth_shape(CENTRE, 26, lobes=3, depth=0.25, angle=1)


def slow_readings(image, sigma, kernel_size, probes):
    magnitude = np.hypot(*slow_reference.sobel(slow_reference.blur(image, sigma, kernel_size)))
    readings = []
    for y, x, down, right in probes[:, :4].astype(int):
        line = np.log([magnitude[y + k * down, x + k * right] for k in range(-2, 3)])
        top = 1 + line[1:4].argmax()
        a, b, _ = np.polyfit([-1, 0, 1], line[top - 1 : top + 2], 2)
        readings.append(top - 2 + np.clip(-b / (2 * a), -1, 1))
    return np.array(readings)


@pytest.mark.parametrize("sigma", ["1.3", "2:3"])
def test_a_sample_is_the_reference_moved_as_far_as_the_slow_ridge_moves(sigma):
    image = recorded(SIZE, [LOBED], noise=0.05)
    study, results = traced(image, guides_of(SIZE, [LOBED]), 3, sigma=sigma)
    reference, size, trials = study.reference, study.settings.kernel_size, Trials(study)
    median, (gain, drift) = study.settings.sigma.median, reference.probes[:, 4:].T
    unperturbed = slow_readings(image, median, size, reference.probes)
    reach = reference.ring_reach[0]
    weights = (1 - (np.arange(-int(reach), int(reach) + 1) / reach) ** 2) ** 2
    for sample, blur in enumerate(results["sigma"]):
        stages = trials.stages(sample)
        moves = (slow_readings(stages.image, blur, size, reference.probes) - unperturbed) * gain
        moves -= drift * (blur**2 - median**2)
        moves = ndimage.correlate1d(moves, weights / weights.sum(), mode="wrap")
        points = reference.outlines.points + moves * reference.outlines.normals
        outline = shapely.Polygon(np.stack([points.real, points.imag], axis=1))
        area = results["area"][sample, 0] / results["method_factor"][sample, 0]
        assert area == pytest.approx(outline.area, abs=0.005)
        assert abs(area - reference.reference_area[0]) > 0.02
        inside = shapely.contains_xy(outline, *np.indices(SIZE)[::-1])
        assert np.count_nonzero((stages.labels == 1) != inside) <= 1
        # An 8-connected line has 0.9 pixels to a unit of length, of which half lie outside.
        count = outline.area + 0.45 * outline.length
        assert results["pixel_area"][sample, 0] == pytest.approx(count, abs=15)


@pytest.mark.parametrize("name", ["gaussian-sobel", "gaussian-derivative", "adate"])
def test_the_predicted_gradient_is_that_of_the_drawn_image(name):
    shapes = [LOBED, smooth_shape((47, 90), 8, contrast=-0.5)]
    masks = make_masks(name, np.array([2.0]), 21)
    image = render(SIZE, shapes, 1.2)
    if name == "gaussian-sobel":
        components = slow_reference.sobel(slow_reference.blur(image, 2, 21))
    else:
        (smooth, slope), along = masks[0], ndimage.correlate1d
        components = [along(along(image, slope, axis), smooth, 1 - axis) for axis in (0, 1)]
    rings = as_polygons(shapes).resampled(1)
    probes = Probes(np.round(rings.points), np.round(2 * rings.normals), np.ones(len(rings.points)))
    blur = Blur(masks[0], peak_variances(masks)[0], 4)
    contrast, optics = np.array([1, -0.5])[rings.ring], np.full((2, 2), 1.2**2 + 1 / 12)
    pixels = probes.centre + np.array([[-1], [0], [1]]) * probes.step
    expected = np.hypot(*components)[pixels.imag.astype(int), pixels.real.astype(int)]
    predicted = Synthesis(probes, 2)(rings, contrast, blur, optics)
    np.testing.assert_allclose(predicted, expected, atol=0.01 * expected.max())


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_rough_guide_gives_what_a_good_one_does(polarity):
    image = polarity * recorded(SIZE, [LOBED], noise=0.05)
    truth, runs = measure_polygons(as_polygons([LOBED]), 1)[0], []
    for change in -2, 0, 2:
        runs.append(traced(image, guides_of(SIZE, [LOBED], change))[1])
        for name in set(MEASURED) & set(runs[0]):
            values, u = runs[-1][name][:, 0], runs[0][name].std()
            assert abs(values.mean() - truth[MEASURED.index(name)]) < 3.5 * u, name
            assert abs(values.mean() - runs[0][name].mean()) < u, name
    assert runs[0]["area"].std() < 0.002 * LOBED.area


def test_on_a_plain_scene_tracing_and_edges_agree_within_u():
    shapes = [
        smooth_shape((30.2, 28), 17, aspect=1.5),
        smooth_shape((64, 72.4), 21, lobes=4, depth=0.1),
    ]
    image = recorded(SIZE, shapes, noise=0.05)
    edges = traced(image, "edges", 200)[1]
    for objects in "edges-once", guides_of(SIZE, shapes, 1):
        results = traced(image, objects, 200)[1]
        for name in ("area", *SHAPES[:5]):
            difference = results[name].mean(axis=0) - edges[name].mean(axis=0)
            assert (np.abs(difference) < results[name].std(axis=0)).all(), name


@pytest.mark.parametrize("correlation", [0, 1])
def test_in_colour_the_band_gives_what_the_whole_image_does(monkeypatch, correlation):
    shapes, size = [smooth_shape((30.2, 25), 14), smooth_shape((150, 170), 17)], (180, 203)
    image = np.dstack([120 + step * render(size, shapes, 1) for step in (60, -40, 10)])
    given = {"colour": "lab", "noise": 3, "noise_correlation": correlation}
    banded = traced(image, guides_of(size, shapes), 20, **given)[1]["area"]
    monkeypatch.setattr(tracing, "_WORTH_SKIPPING", 0)
    whole = traced(image, guides_of(size, shapes), 20, **given)[1]["area"]
    np.testing.assert_array_equal(banded, whole)
    assert (banded.std(axis=0) > 0.3).all()


def buffered(line, half_width):
    shape = shapely.LineString(np.stack([line.real, line.imag], axis=1)).buffer(half_width, 24)
    return from_points(np.array(shape.exterior.coords)[:-1] @ np.array([1, 1j]))


@pytest.mark.parametrize("change", [-1, 2])
@pytest.mark.parametrize(
    "shape",
    [
        buffered(51 + 47j + 30 * np.exp(1j * np.linspace(0.5, 5.8, 90)), 6),
        buffered(np.array([15 + 20j, 88 + 70j]), 2.2),
        buffered(np.linspace(12, 92, 90) + 47j + 12j * np.sin(np.linspace(0, 9, 90)), 3),
    ],
    ids=["C", "rod", "worm"],
)
def test_concave_and_thin_objects(shape, change):
    areas = traced(recorded(SIZE, [shape], 0.7), guides_of(SIZE, [shape], change))[1]["area"]
    assert abs(areas.mean() - shape.area) < 3 * areas.std() < 0.06 * shape.area


def test_a_hole_is_traced_and_left_out_of_the_count():
    outer, hole = smooth_shape(CENTRE, 34), smooth_shape((40, 55), 11, contrast=-1)
    ring = guides_of(SIZE, [outer], 1) * (guides_of(SIZE, [hole], 2) == 0)
    _, results = traced(recorded(SIZE, [outer, hole]), ring)
    assert results["area"].mean() == pytest.approx(outer.area, abs=2)
    assert results["hole_area"].mean() == pytest.approx(hole.area, abs=2)
    count = outer.area - hole.area + 0.45 * 2 * np.pi * (34 + 11)
    assert results["pixel_area"].mean() == pytest.approx(count, rel=0.005)


def test_a_contact_is_bridged_and_adds_to_u():
    arc = 20 * (0.85 - np.exp(1j * np.linspace(0.555, 2 * np.pi - 0.555, 200)))
    pair = [from_points(52 + 47j + side * arc * np.exp(0.3j)) for side in (1, -1)]
    study, results = traced(recorded(SIZE, pair), guides_of(SIZE, pair))
    np.testing.assert_allclose(study.reference.contact, 0.15, atol=0.06)
    np.testing.assert_allclose(results["area"].mean(axis=0), pair[0].area, rtol=0.01)
    alone = traced(recorded(SIZE, pair[:1]), guides_of(SIZE, pair[:1]))[1]
    assert (results["area"].std(axis=0) > 4 * alone["area"].std()).all()


def test_pixels_that_are_not_square_give_physical_lengths():
    disc = smooth_shape((0, 0), 36)
    squashed = [disc._replace(vertices=disc.vertices / (2, 1) + CENTRE)]
    image = recorded(SIZE, squashed, (0.6, 1.2))
    for objects in guides_of(SIZE, squashed, 1), "edges":
        results = traced(image, objects, pixel_size="1 x 0.5 um")[1]
        for name in "feret_min", "feret_max", "major_axis", "minor_axis":
            assert results[name].mean() == pytest.approx(36, rel=0.002), name
        assert results["perimeter"].mean() == pytest.approx(36 * np.pi, rel=0.002)
        assert results["area"].mean() == pytest.approx(18**2 * np.pi, rel=0.002)


@pytest.mark.parametrize("objects", ["edges", "edges-once"])
def test_noise_does_not_inflate_a_disc(objects):
    discs = [smooth_shape(50 * np.add(cell, 0.5), 15) for cell in np.ndindex(5, 5)]
    results = traced(recorded((250, 250), discs, noise=0.1), objects, sigma=1.8)[1]
    assert results["perimeter"].mean() == pytest.approx(30 * np.pi, rel=0.002)
    assert results["feret_max"].mean() == pytest.approx(30, rel=0.005)
    for name in "circularity", "aspect_ratio", "solidity":
        assert 0.98 < results[name].mean() <= results[name].max() <= 1, name


@pytest.mark.parametrize("seed", range(12))
def test_any_guides_on_any_image_give_finite_positive_measures(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.choice([5, 17, 70], 2))
    image = ndimage.gaussian_filter(rng.normal(size=size), seed % 3) * (seed != 7)
    labels = ndimage.label(ndimage.gaussian_filter(rng.normal(size=size), 1 + seed % 2) > 0.05)[0]
    study, results = traced(image, labels, 5, sigma=rng.choice(["auto", "0.5", "4"]).item())
    assert study.reference.ids.tolist() == np.unique(labels[labels > 0]).tolist()
    for name in ("area", *SHAPES):
        assert (results[name][:, ~study.reference.cut] > 0).all(), name
        assert np.isnan(results[name][:, study.reference.cut]).all(), name
