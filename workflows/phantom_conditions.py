"""The conditions under which validate.py tests the intervals, and images drawn for each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import ndimage

from ucanny_hpc.images.phantoms import Shape, regular_polygon, render, smooth_shape
from ucanny_hpc.images.planes import BLUE_WEIGHT, RED_WEIGHT

SIDE = 768
BACKGROUND, CONTRAST = 1000, 1000
HUE_CONTRAST = 20_000  # the distance between two colours in 16-bit red, green and blue
PHOTONS = 10, 200  # in a pixel of the background, and of an object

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
