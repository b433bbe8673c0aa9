"""Each measure of a polygon, and its pixels, beside slow and obvious ways of finding them."""

import numpy as np
import pytest
import shapely
from scipy import ndimage, spatial

from ucanny_hpc.outlines.contours import find_contours
from ucanny_hpc.outlines.measuring import measure_polygons
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import LabelImage, paint_objects
from ucanny_hpc.outlines.smoothing import smooth_rings
from ucanny_hpc.outlines.table import MEASURED


def star(rng, centre=0):
    """A simple polygon, from a triangle to a spiky blob."""
    count = rng.choice([3, 4, 7, 40, 300])
    angles = 2 * np.pi * (np.arange(count) + rng.uniform(0, 0.4, count)) / count
    z = rng.uniform(rng.choice([3, 11.5]), 12, count) * np.exp(1j * angles)
    return centre + (z.real * rng.uniform(0.3, 1) + 1j * z.imag) * np.exp(1j * rng.uniform(0, 7))


def as_shape(ring):
    return shapely.Polygon(np.stack([ring.real, ring.imag], axis=1))


def slowly(rings):
    shape, corners = shapely.MultiPolygon(list(map(as_shape, rings))), np.concatenate(rings)
    hull = np.array(shape.convex_hull.exterior.coords) @ np.array([1, 1j])
    widths = [np.ptp((corners / side * abs(side)).imag) for side in np.diff(hull)]
    left, top, right, bottom = shape.bounds
    x, y = np.meshgrid(np.arange(left, right, 0.05), np.arange(top, bottom, 0.05))
    inside = shapely.contains_xy(shape, x, y)
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(x[inside], y[inside])))
    return {
        "area": shape.area,
        "hole_area": 0,
        "perimeter": shape.length,
        "feret_min": min(widths),
        "feret_max": spatial.distance.pdist(np.stack([corners.real, corners.imag], 1)).max(),
        "major_axis": major,
        "minor_axis": minor,
        "solidity": shape.area / shape.convex_hull.area,
    }


@pytest.mark.parametrize("seed", range(24))
def test_every_measure_is_that_of_the_slow_way(seed):
    rng = np.random.default_rng(seed)
    rings = [star(rng, 5000 + 25j * piece)[:: rng.choice([-1, 1])] for piece in range(1 + seed % 2)]
    stretch = (1, 1, 1.5)[seed % 3]
    polygons = Polygons.from_rings(rings, [0] * len(rings), [False] * len(rings))
    (ours,) = measure_polygons(polygons, 1, stretch)
    expected = slowly([ring.real / stretch + 1j * ring.imag * stretch for ring in rings])
    for name, value in zip(MEASURED, ours, strict=True):
        assert value == pytest.approx(expected[name], rel=3e-3 if "axis" in name else 1e-7), name


@pytest.mark.parametrize("seed", range(40))
def test_the_hull_holds_for_rings_that_curl_cross_or_repeat_their_vertices(seed):
    rng = np.random.default_rng(seed)
    turn = np.linspace(0, 2 * np.pi * (1 + seed % 2), rng.integers(8, 90), endpoint=False)
    ring = 9 * np.exp(1j * turn) + rng.normal(0, rng.choice([0.01, 0.3, 4]), (len(turn), 2)) @ [
        1,
        1j,
    ]
    ring = np.round(ring) if seed % 4 < 2 else ring  # gives parallel sides too
    (ours,) = measure_polygons(Polygons.from_rings([ring], [0], [False]), 1)
    corners = np.stack([ring.real, ring.imag], axis=1)
    hull = ring[spatial.ConvexHull(corners).vertices]
    widths = [np.ptp((ring / side * abs(side)).imag) for side in hull - np.roll(hull, 1)]
    assert ours[MEASURED.index("feret_min")] == pytest.approx(min(widths))
    assert ours[MEASURED.index("feret_max")] == pytest.approx(spatial.distance.pdist(corners).max())


def test_an_upright_rectangle_with_a_hole_has_its_known_measures():
    side = np.arange(10)
    ring = np.r_[3 * side, 30 + 4j * side, 30 + 40j - 3 * side, 40j - 4j * side]
    polygons = Polygons.from_rings([ring / 10 + 5 + 5j, ring], [0, 0], [True, False])
    expected = [1200, 12, 140, 30, 50, 160 / 12**0.5, 120 / 12**0.5, 1]
    np.testing.assert_allclose(measure_polygons(polygons, 1)[0], expected)


def test_another_area_is_reached_by_moving_every_vertex_alike():
    turn = np.exp(2j * np.pi * np.arange(400) / 400)
    ellipse = Polygons.from_rings([20 * turn.real + 10j * turn.imag], [0], [False])
    grown = as_shape(ellipse.points).buffer(1.5, 64)
    measured = dict(
        zip(MEASURED, measure_polygons(ellipse, 1, 1, np.array([grown.area]))[0], strict=True)
    )
    assert (measured["feret_min"], measured["feret_max"]) == pytest.approx((23, 43), abs=0.002)
    assert measured["perimeter"] == pytest.approx(grown.length, abs=0.005)


@pytest.mark.parametrize("seed", range(8))
def test_a_label_image_has_the_pixels_whose_centres_are_inside(seed):
    rng = np.random.default_rng(seed)
    rings = [star(rng, complex(*rng.uniform(-5, 45, 2))) for _ in range(8)]
    polygons, expected = Polygons.from_rings(rings, range(8), [False] * 8), np.zeros((40, 37), int)
    for number in np.argsort(-polygons.areas):
        expected[shapely.contains_xy(as_shape(rings[number]), *np.indices((40, 37))[::-1])] = (
            number + 1
        )
    image = LabelImage(polygons, np.arange(1, 9), (40, 37))
    np.testing.assert_array_equal(np.vstack([image[:13], image[13:]]), expected)


@pytest.mark.parametrize("seed", range(8))
def test_contours_give_back_their_labels(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(30, 41)), seed / 4)
    labels = np.digitize(field / field.std(), [-0.3, 0.4, 1])
    rings = find_contours(labels)
    np.testing.assert_array_equal(paint_objects(rings, 3, labels.shape), labels)
    net = np.bincount(rings.owner, np.where(rings.hole, -1, 1) * (rings.areas + 0.5))
    np.testing.assert_allclose(net, np.bincount(labels.ravel())[1:])


def test_smoothing_is_a_correlation_round_each_ring():
    rng, sizes, reaches = np.random.default_rng(0), [3, 24, 33, 500], [9, 1, 6.5, 40.2]
    rings = [rng.normal(size=size) for size in sizes]
    ours = smooth_rings(np.concatenate(rings), np.cumsum([0, *sizes]), np.array(reaches))
    expected = []
    for values, reach in zip(rings, reaches, strict=True):
        reach = min(reach, len(values) / 2)
        weights = (1 - (np.arange(-int(reach), int(reach) + 1) / reach) ** 2) ** 2
        expected.append(ndimage.correlate1d(values, weights / weights.sum(), mode="wrap"))
    np.testing.assert_allclose(ours, np.concatenate(expected), atol=1e-5)
