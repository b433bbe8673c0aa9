"""The conditions under which validate.py tests the intervals, and images drawn for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, spatial

from ucanny_hpc.images.phantoms import Shape, regular_polygon, render, smooth_shape
from ucanny_hpc.images.planes import BLUE_WEIGHT, RED_WEIGHT
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import paint_objects

SIDE = 768
BACKGROUND, CONTRAST = 1000, 1000
HUE_CONTRAST = 20_000  # the distance between two colours in 16-bit red, green and blue
PHOTONS = 10, 200  # in a pixel of the background, and of an object
TRUE_MEASURES = (
    "area",
    "perimeter",
    "feret_min",
    "feret_max",
    "major_axis",
    "minor_axis",
    "solidity",
)

# Draws shapes about (0, 0), given a generator and a radius.
Figure = Callable[[np.random.Generator, float], list[Shape]]


def smooth(rng: np.random.Generator, radius: float) -> list[Shape]:
    """A disc, an ellipse of up to 2:1, or two to five lobes, which may be concave."""
    lobes = int(rng.integers(2, 6))
    forms: list[dict[str, Any]] = [
        {},
        {"aspect": rng.uniform(1, 2)},
        {"lobes": lobes, "depth": rng.uniform(0, 0.6 / lobes)},
    ]
    return [smooth_shape((0, 0), radius, angle=rng.uniform(0, 7), **forms[rng.integers(3)])]


def polygon(rng: np.random.Generator, radius: float) -> list[Shape]:
    return [regular_polygon((0, 0), radius, int(rng.integers(3, 7)), angle=rng.uniform(0, 7))]


def _turned(outline: np.ndarray, rng: np.random.Generator) -> list[Shape]:
    turned = outline * np.exp(1j * rng.uniform(0, 7))
    return [Shape(np.stack([turned.imag, turned.real], axis=1))]


def rectangle(rng: np.random.Generator, radius: float) -> list[Shape]:
    """Of up to 3:1."""
    corner = (
        np.sqrt(np.pi / 4 * rng.uniform(1, 3) ** np.array([1, -1])) @ np.array([1, 1j]) * radius
    )
    return _turned(np.array([corner, -corner.conjugate(), -corner, corner.conjugate()]), rng)


def rod(rng: np.random.Generator, radius: float) -> list[Shape]:
    """5 to 10 pixels wide, with round ends that are three radii apart."""
    end = 1.5 * radius + rng.uniform(2.5, 5) * np.exp(0.5j * np.pi * np.linspace(-1, 1, 60))
    return _turned(np.append(end, -end), rng)


def touching(rng: np.random.Generator, radius: float) -> list[Shape]:
    """Two discs pressed flat against each other, with no edge between them."""
    gap, turn = rng.uniform(0.8, 0.98), np.exp(1j * rng.uniform(0, 7))
    arc = radius * (gap - np.exp(1j * np.linspace(np.arccos(gap), 2 * np.pi - np.arccos(gap), 300)))
    return [Shape(np.stack([z.imag, z.real], axis=1)) for z in (arc * turn, -arc * turn)]


def neighbours(rng: np.random.Generator, radius: float) -> list[Shape]:
    """Two, three or seven discs, each 4 pixels from the next."""
    ring = np.exp(1j * (rng.uniform(0, 7) + np.arange(6) * np.pi / 3)) * (2 * radius + 4)
    centres = [0j, *ring][: rng.choice([2, 3, 7])]
    return [smooth_shape((centre.imag, centre.real), radius) for centre in centres]


def nested(rng: np.random.Generator, radius: float) -> list[Shape]:
    """A disc around a brighter or darker shape of under half its radius."""
    (inner,) = smooth(rng, 0.45 * radius)
    return [smooth_shape((0, 0), radius), Shape(inner.vertices, rng.choice([-1, 1]))]


@dataclass(frozen=True)
class Condition:
    group: str
    figure: Figure
    radii: tuple[float, float]
    blur: float  # the optics' SD, in pixels
    noise: float | None  # SD over contrast; None for shot noise
    correlation: float = 0
    row_height: float = 1  # a pixel's height over its width
    settings: dict[str, Any] = field(default_factory=dict)
    two_valued: bool = False

    def __str__(self) -> str:
        noise = "Poisson" if self.noise is None else f"{self.noise:.0%}"
        noise += f" over {self.correlation:g} px" if self.correlation else ""
        return f"{self.group} | {self.radii[0]:g}-{self.radii[1]:g} | {self.blur:g} | {noise}"


CONDITIONS = [
    *(
        Condition("smooth", smooth, (10, 50), blur, noise)
        for blur in (0, 1, 2)
        for noise in (0.02, 0.05, 0.1)
    ),
    *(Condition("smooth", smooth, (10, 12), *worst) for worst in ((0, 0.02), (2, 0.02), (2, 0.1))),
    *(Condition("shot noise", smooth, (10, 50), blur, None) for blur in (0, 2)),
    *(Condition("correlated", smooth, (10, 50), 1, 0.05, width) for width in (1, 2)),
    *(
        Condition(group, figure, radii, blur, noise)
        for group, figure, radii in (
            ("small", smooth, (4, 10)),
            ("polygons", polygon, (10, 30)),
            ("neighbours", neighbours, (10, 20)),
        )
        for blur, noise in ((0, 0.02), (1, 0.05), (2, 0.05))
    ),
    Condition("nested", nested, (22, 40), 1, 0.05),
    Condition("rebin 2", smooth, (20, 50), 1, 0.1, settings={"rebin": 2}),
    Condition("2:1 pixels", smooth, (20, 50), 2, 0.05, row_height=2),
    *(
        Condition("hue only", smooth, (10, 50), blur, noise, settings={"colour": "lab"})
        for blur, noise in ((0, 0.02), (1, 0.05), (2, 0.05))
    ),
]
# Those that are measured from rough guides, for every measure.
GUIDED = [
    *CONDITIONS[:9],
    *(
        Condition(group, figure, (10, 30), blur, noise)
        for group, figure in (("rectangles", rectangle), ("rods", rod), ("touching", touching))
        for blur, noise in ((0, 0.02), (1, 0.05), (2, 0.1))
    ),
    Condition("two values", smooth, (10, 50), 0, 0, two_valued=True),
]


def _lay_out(condition: Condition, rng: np.random.Generator) -> list[Shape]:
    """Fill the image shelf by shelf, with figures well clear of each other and of the frame."""
    gap, shapes = 14 + 3 * condition.blur, []
    corner, shelf = np.array([gap, gap]), 0.0
    while True:
        radius = math.exp(rng.uniform(*np.log(condition.radii)))
        figure = condition.figure(rng, radius)
        figure = [Shape(s.vertices / (condition.row_height, 1), s.contrast) for s in figure]
        points = np.concatenate([shape.vertices for shape in figure])
        extent = np.ptp(points, axis=0) + gap + rng.random(2)
        if corner[1] + extent[1] > SIDE:
            corner, shelf = np.array([corner[0] + shelf, gap]), 0.0
        if corner[0] + extent[0] > SIDE:
            return shapes
        shapes += [Shape(s.vertices - points.min(axis=0) + corner, s.contrast) for s in figure]
        corner, shelf = np.add(corner, (0, extent[1])), max(shelf, extent[0])


def _in_hue(scene: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Colour the scene on mid grey, in a hue that leaves the grey level as it is."""
    hue = rng.normal(size=3)
    hue -= hue @ (RED_WEIGHT, 1 - RED_WEIGHT - BLUE_WEIGHT, BLUE_WEIGHT)
    tinted = scene[..., np.newaxis] * hue / np.linalg.norm(hue)
    return 2**15 + HUE_CONTRAST * (tinted + rng.normal(0, noise, tinted.shape))


def draw(condition: Condition, rng: np.random.Generator) -> tuple[np.ndarray, list[Shape]]:
    """Return a 16-bit image, bright on dark or dark on bright, and the shapes in it."""
    shapes = _lay_out(condition, rng)
    scene = render((SIDE, SIDE), shapes, (condition.blur / condition.row_height, condition.blur))
    if condition.two_valued:
        scene = 1.0 * (scene > 0.5)
    if rng.random() < 0.5:
        scene = scene.max() - scene
    if condition.noise is None:
        counts = rng.poisson(np.interp(scene, (0, 1), PHOTONS))
        image = BACKGROUND + 5 * counts + rng.normal(0, 5, scene.shape)
    elif condition.settings.get("colour") == "lab":
        image = _in_hue(scene, condition.noise, rng)
    else:
        noise = rng.normal(size=scene.shape)
        noise = ndimage.gaussian_filter(noise, condition.correlation, mode="wrap")
        image = BACKGROUND + CONTRAST * (scene + condition.noise * noise / noise.std())
    return np.round(image).astype(np.uint16), shapes


def as_polygons(shapes: list[Shape]) -> Polygons:
    rings = [shape.vertices @ np.array([1j, 1]) for shape in shapes]
    return Polygons.from_rings(rings, range(len(rings)), [False] * len(rings))


def rough_guides(
    shapes: list[Shape], size: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """Return a label image of the shapes, eroded or dilated by up to 2 pixels."""
    labels, change = paint_objects(as_polygons(shapes), len(shapes), size[:2]), rng.integers(-2, 3)
    if change < 0:
        return labels * (ndimage.distance_transform_edt(labels > 0) > -change)
    distance, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    return labels[*nearest] * (distance <= change)


def true_measures(shapes: list[Shape]) -> dict[str, np.ndarray]:
    """Measure the shapes as they were drawn, with none of the product's own code."""
    rows = []
    for shape in shapes:
        polygon, (y, x) = shapely.Polygon(shape.vertices), (shape.vertices - shape.centre).T
        hull = np.array(polygon.convex_hull.exterior.coords)
        sides = np.diff(hull, axis=0)
        widths = np.ptp(hull @ (sides[:, ::-1] * (1, -1)).T, axis=0) / np.hypot(*sides.T)
        # The moments of a triangle are those of the middles of its sides.
        a, b = np.stack([y, x]), np.roll([y, x], -1, axis=1)
        weights = np.tile(a[0] * b[1] - a[1] * b[0], 3)
        middles = np.hstack([a, b, a + b]) / 2
        middles -= np.average(middles, 1, weights, keepdims=True)
        axes = 4 * np.sqrt(np.linalg.eigvalsh(middles * weights @ middles.T / weights.sum()))
        lengths = polygon.length, widths.min(), spatial.distance.pdist(hull).max(), *axes[::-1]
        rows.append([polygon.area, *lengths, polygon.area / polygon.convex_hull.area])
    return dict(zip(TRUE_MEASURES, np.transpose(rows), strict=True))
