"""Images of shapes whose area is known exactly, as an instrument would record them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

_OVERSAMPLING = 4
_SMOOTH_VERTICES = 720


class Shape(NamedTuple):
    """A polygon, and the grey level that it adds to whatever lies beneath it."""

    vertices: np.ndarray  # (n, 2) as y, x; a pixel's centre has whole coordinates
    contrast: float = 1.0

    @property
    def area(self) -> float:
        return abs(_signed_area(self.vertices))

    @property
    def centre(self) -> np.ndarray:
        return self.vertices.mean(axis=0)


def _signed_area(vertices: np.ndarray) -> float:
    y, x = (vertices - vertices[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _placed(unit: np.ndarray, centre: Sequence[float], radius: float, angle: float) -> np.ndarray:
    """Turn complex vertices, scale them to the area of a disc of `radius`, and move them."""
    turned = unit * np.exp(1j * angle)
    vertices = np.stack([turned.imag, turned.real], axis=1)
    return vertices * radius * math.sqrt(math.pi / abs(_signed_area(vertices))) + centre


def smooth_shape(
    centre: Sequence[float],
    radius: float,
    *,
    aspect: float = 1,
    lobes: int = 0,
    depth: float = 0,
    angle: float = 0,
    contrast: float = 1,
) -> Shape:
    """A disc of `radius`, stretched by `aspect` or given lobes of relative `depth`, area kept."""
    angles = np.linspace(0, 2 * np.pi, _SMOOTH_VERTICES, endpoint=False)
    unit = (1 + depth * np.cos(lobes * angles)) * (aspect * np.cos(angles) + 1j * np.sin(angles))
    return Shape(_placed(unit, centre, radius, angle), contrast)


def regular_polygon(
    centre: Sequence[float], radius: float, sides: int, *, angle: float = 0, contrast: float = 1
) -> Shape:
    """A regular polygon with the area of a disc of `radius`."""
    unit = np.exp(2j * np.pi * np.arange(sides) / sides)
    return Shape(_placed(unit, centre, radius, angle), contrast)


def _coverage(vertices: np.ndarray, height: int, width: int) -> np.ndarray:
    """The share of each unit cell that a polygon covers, by Green's theorem. Exact."""
    start, step = vertices, np.roll(vertices, -1, axis=0) - vertices
    # Cut the sides wherever they cross a cell's border.
    along = np.arange(len(vertices) + 1.0)
    cuts = [along]
    for axis in (0, 1):
        first = np.floor(np.minimum(start, start + step)[:, axis]).astype(int) + 1
        counts = np.floor(np.maximum(start, start + step)[:, axis]).astype(int) + 1 - first
        side = np.repeat(np.arange(len(vertices)), counts)
        line = first[side] + np.arange(len(side)) - np.repeat(np.cumsum(counts) - counts, counts)
        cuts.append(side + (line - start[side, axis]) / step[side, axis])
    at = np.sort(np.concatenate(cuts))
    y, x = (np.interp(at, along, np.append(values, values[0])) for values in vertices.T)
    rise, middle_y, middle_x = np.diff(y), (y[1:] + y[:-1]) / 2, (x[1:] + x[:-1]) / 2
    row, column = middle_y.astype(int), middle_x.astype(int)
    changes = np.zeros((height, width + 1))
    np.add.at(changes, (row, column), rise * (column + 1 - middle_x))
    np.add.at(changes, (row, column + 1), rise * (middle_x - column))
    return np.abs(np.cumsum(changes, axis=1)[:, :width])


def render(
    size: tuple[int, int], shapes: Sequence[Shape], blur: float | tuple[float, float] = 0
) -> np.ndarray:
    """Return the shapes on a background of 0, blurred by Gaussian optics and binned into pixels.

    `blur` is the optics' SD in pixels, or its SD along y and along x.
    """
    image, fine = np.zeros(size), _OVERSAMPLING
    # The fine cells' own width is part of the blur.
    rest = np.sqrt(np.maximum(np.square(blur) * fine**2 - 1 / 12, 0)) * np.ones(2)
    margin = math.ceil(5 * np.max(blur)) + 2
    for vertices, contrast in shapes:
        corner = np.floor(vertices.min(axis=0)).astype(int) - margin
        height, width = np.ceil(vertices.max(axis=0)).astype(int) + margin - corner
        patch = _coverage((vertices - corner + 0.5) * fine, height * fine, width * fine)
        for axis in (0, 1):
            if rest[axis]:
                patch = ndimage.gaussian_filter1d(patch, rest[axis], axis, truncate=5)
            patch = np.add.reduceat(patch, range(0, patch.shape[axis], fine), axis) / fine
        top, left = np.maximum(corner, 0)
        bottom, right = np.clip(corner + patch.shape, 0, size)
        inside = patch[top - corner[0] :, left - corner[1] :][: bottom - top, : right - left]
        image[top:bottom, left:right] += contrast * inside
    return image
