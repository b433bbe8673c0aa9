"""The image's own grey levels across each outline, averaged along it by depth."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ucanny_hpc.compiled.jit import entry, inline, int64
from ucanny_hpc.outlines.clearance import Surroundings
from ucanny_hpc.outlines.polygons import Polygons

SECTORS = 8  # of a ring, whose scatter shows how well its mean is known
SHARPEST = 0.4  # the SD of a pixel's own blur, as a smooth curve stands for it
MOST_FITTED = 40  # rings, which are enough to tell the kind of edge
_MOST_VERTICES = 240  # of a ring that are used
_CORNER = 0.3  # a curvature times the blur's SD, which must also be twice a circle's
_CLEAR = 2.8  # SD of the blur that are left between a pixel and any other edge
_EXACT = 1.5e-3  # of the contrast: less scatter than this is no noise
COUNT, SUM, SQUARES, GRAIN, AT_LOWEST, AT_HIGHEST = range(6)


class Profiles(NamedTuple):
    """By ring, and then by depth, which is positive inside."""

    depths: np.ndarray
    values: np.ndarray
    weights: np.ndarray  # 1 / variance, were the pixels independent; 0 where there are none
    contrast: np.ndarray  # roughly, inside less outside
    blur: np.ndarray  # roughly, its SD
    curvature: np.ndarray
    radius: np.ndarray  # half of the way across, along the normals
    noise: np.ndarray  # the SD of a pixel
    clipped: np.ndarray  # (ring, 2): the share of pixels at the image's least and greatest value
    scatter: np.ndarray  # (ring, sector, depth) deviations, whose sum is like the error of `values`
    texture: np.ndarray  # (ring, outside or inside): the SD that it gives the profile's slope
    grain: np.ndarray  # (ring, dark or bright side, 2): pixels, and the sum of their `_grain`

    def take(self, rings: np.ndarray) -> "Profiles":
        return Profiles._make([self.depths, *(column[rings] for column in self[1:])])


@inline
def _grain(image: np.ndarray, y: int, x: int) -> float:
    """The square of a mixed difference, which noise has and neither texture nor a soft edge."""
    y, x = min(y, image.shape[0] - 2), min(x, image.shape[1] - 2)
    difference = image[y, x] - image[y, x + 1] - image[y + 1, x] + image[y + 1, x + 1]
    return 0.0 if math.isnan(difference) else difference**2


@entry
def _gather(
    image: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    spans: np.ndarray,
    places: np.ndarray,
    steps: np.ndarray,
    depths: np.ndarray,
    limits: np.ndarray,
    sums: np.ndarray,
    sectors: np.ndarray,
) -> None:
    """Sum, by ring and depth, what the pixels differ by from a plain step, and by sector too."""
    (height, width), pitch = image.shape, depths[1] - depths[0]
    for k in range(len(points)):
        (ring, sector), inward = places[k], -normals[k]
        contrast, blur = steps[ring]
        for distance in range(-int64(spans[k, 0]), int64(spans[k, 1]) + 1):
            point = points[k] + distance * inward + (0.5 + 0.5j)
            if 0 <= point.imag < height and 0 <= point.real < width:
                y, x = int64(point.imag), int64(point.real)
                depth = (x - points[k].real) * inward.real + (y - points[k].imag) * inward.imag
                column, value = int64((depth - depths[0]) / pitch + 1.5) - 1, image[y, x]
                if 0 <= column < len(depths) and not math.isnan(value):
                    rest = value - contrast * math.erf(depth / (blur * 2**0.5)) / 2
                    total, part = sums[ring, column], sectors[ring, sector, column]
                    part[COUNT] += 1
                    part[SUM] += rest
                    total[COUNT] += 1
                    total[SUM] += rest
                    total[SQUARES] += rest * rest
                    total[GRAIN] += _grain(image, y, x)
                    total[AT_LOWEST] += value <= limits[0]
                    total[AT_HIGHEST] += value >= limits[1]


def measure_profiles(
    image: np.ndarray,
    rings: Polygons,
    surroundings: Surroundings,
    usable: np.ndarray,
    contrast: np.ndarray,
    blur: np.ndarray,
    texture: np.ndarray,
) -> Profiles:
    """`image` is float32, and NaN where masked. `usable` are the vertices that lie on an edge."""
    blur, ring, count = np.maximum(blur, SHARPEST), rings.ring, len(blur)
    typical, radius = float(np.median(blur)), 2 * np.abs(rings.areas) / rings.lengths
    outer = 3 * typical + 3.5
    inner = np.clip(0.7 * np.median(radius), outer, 2 * outer)
    pitch = max(0.25, typical / 2.5)
    depths = pitch * np.arange(-math.ceil(outer / pitch), math.ceil(inner / pitch) + 1)

    clear = _CLEAR * blur
    across = surroundings.clearance(rings, -1, np.maximum(3 * radius, inner + clear))
    inside = np.minimum(np.minimum(across / 2, across - clear[ring]), inner)
    outside = surroundings.clearance(rings, 1, np.full(count, outer), clear)
    curvatures = rings.smooth(rings.curvatures, np.maximum(blur, 1))
    # Normals that have passed the centre of a bend no longer measure depth.
    inside = np.minimum(inside, 0.8 / np.maximum(curvatures, 1e-6))
    within = np.arange(len(ring)) - rings.first[ring]
    used = usable & (np.minimum(inside, outside) > 2 * blur[ring])
    bends = np.abs(curvatures) * np.minimum(np.maximum(blur, 1.2) / _CORNER, radius / 2)[ring]
    used &= rings.smooth(bends > 1, _CLEAR * blur / 2 + 0.5) == 0
    used &= within % -(-rings.sizes // _MOST_VERTICES)[ring] == 0

    # Vertices lie outside the curve of equal area, and pixels lie beside the normals.
    sag = curvatures * (rings.spacing[ring] ** 2 + 0.5) / 12
    whole = np.zeros((count, len(depths), AT_HIGHEST + 1), np.float64)
    sums = np.zeros((count, SECTORS, len(depths), SUM + 1), np.float64)
    limits = np.array([np.nanmin(image), np.nanmax(image)], np.float64)
    _gather(
        image,
        (rings.points - sag * rings.normals)[used],
        rings.normals[used],
        np.stack([outside, inside], axis=1)[used],
        np.stack([ring, within * SECTORS // rings.sizes[ring]], axis=1)[used],
        np.stack([contrast, blur], axis=1),
        depths,
        limits,
        whole,
        sums,
    )
    pixels = np.maximum(whole[..., COUNT], 1)
    mean = whole[..., SUM] / pixels
    squares = whole[..., SQUARES] - pixels * mean**2
    variances, noise = _variances(whole[..., COUNT], squares, contrast)
    # In a drawing, the levels on both sides are exact, and so may well be the extremes.
    far = (np.abs(depths) > 3 * blur[:, np.newaxis] + 1) & (pixels > 1)
    varies = far & (squares > pixels * (_EXACT * contrast[:, np.newaxis]) ** 2)
    sides = np.array([side * depths > 0 for side in (-1, 1)], np.float64).T
    unclipped = (whole[..., AT_LOWEST:].sum(axis=2) @ sides).argmin(axis=1)
    noisy = ((2 * varies - far) @ sides)[np.arange(count), unclipped] > 0
    lit = np.sign(contrast)[:, np.newaxis] * depths / (1.5 * blur[:, np.newaxis] + 1)
    grain = np.stack([lit < -1, lit > 1], axis=1) @ whole[..., [COUNT, GRAIN]]
    scatter = (sums[..., SUM] - sums[..., COUNT] * mean[:, np.newaxis]) / pixels[:, np.newaxis]
    return Profiles(
        depths,
        mean + contrast[:, np.newaxis] * (ndtr(depths / blur[:, np.newaxis]) - 0.5),
        whole[..., COUNT] / variances,
        contrast,
        blur,
        rings.mean(curvatures, used),
        np.maximum(rings.mean(across, used) / 2, 1),
        noise,
        whole[..., AT_LOWEST:].sum(axis=1) * (noisy / pixels.sum(axis=1))[:, np.newaxis],
        (scatter * math.sqrt(SECTORS / (SECTORS - 1))).astype(np.float32),
        texture,
        grain,
    )


def _variances(
    counts: np.ndarray, squares: np.ndarray, contrast: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances, as each ring's level times one curve, and an unclipped pixel's SD."""
    freedom, squares = np.maximum(counts - 1, 0), np.maximum(squares, 0)
    level = squares.sum(axis=1) / np.maximum(freedom.sum(axis=1), 1)
    level = np.maximum(level, (_EXACT * contrast) ** 2 + 1e-60)[:, np.newaxis]
    totals = (squares / level).sum(axis=0), freedom.sum(axis=0)
    numerator, denominator = (np.convolve(total, np.ones(5), "same") for total in totals)
    curve = np.maximum((numerator + 5) / (denominator + 5), 0.1)
    return level * curve, np.sqrt(level[:, 0] * np.quantile(curve, 0.7))
