"""From a rough guide to the ridge of the unperturbed image.

The best closed path through a band along the guide is found by dynamic programming, and probes
then refine it. Where it has no ridge under it, the guide's own shape is kept.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.outlines.clearance import Surroundings
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.probes import (
    FLAT,
    Probes,
    fit_parabolas,
    middle_values,
    place_probes,
    readings_of,
)

_SIDE, _FLANK = 7, 3  # places either side of the guide, and more to tell a ridge from a slope
_LEAST_BAND, _BAND_PER_RADIUS = 3.5, 0.1  # pixels either way
# Beside a score of 1 for a ridge of the ring's usual strength.
_SIDESTEP_COST, _EDGE_OF_BAND_COST, _OTHER_POLARITY = 0.25, 0.2, 0.5
# A vertex has an edge if it is this many SD of noise, and this share of the ring's usual edge.
_ABOVE_NOISE, _FAINTEST = 3.5, 0.2
_LEAST_COSINE = 0.7  # between the gradient and the normal
_LEAST_SHARE = 0.15  # a ring with fewer such vertices has met them by chance
_SPACING_PER_WIDTH = 0.6
_REFINING = (1.5, 1.0)  # in each round, the steps within which a probe must find the peak
_FALLEN = 0.2  # of a guide's area


class Ridge(NamedTuple):
    polygons: Polygons
    probes: Probes
    values: np.ndarray  # the gradient at the probes' middle pixels
    slope: np.ndarray  # how fast the image darkens outward at each vertex; 0 if it has no edge
    readable: np.ndarray  # the probe holds a peak
    width: np.ndarray  # for each ring, roughly, the SD of its edge's blur
    noise: np.ndarray  # for each ring, the SD of a component of the gradient

    @property
    def contact(self) -> np.ndarray:
        """The share of each ring that has no edge of its own."""
        return self.polygons.mean(self.slope == 0)


@entry
def _best_paths(scores: np.ndarray, first: np.ndarray, came: np.ndarray, path: np.ndarray) -> None:
    """The path runs on for a quarter of a lap at either end, so that its ends meet."""
    places = scores.shape[1]
    for ring in range(len(first) - 1):
        start, count = first[ring], first[ring + 1] - first[ring]
        lead = count // 4
        for place in range(places):
            came[0, place] = 0.0
        for step in range(1, count + 2 * lead):
            score, before = scores[start + (step - lead + count) % count], came[step - 1]
            for place in range(places):
                aside = max(before[max(place - 1, 0)], before[min(place + 1, places - 1)])
                came[step, place] = score[place] + max(before[place], aside - _SIDESTEP_COST)
        best = 0
        for place in range(places):
            best = place if came[step, place] > came[step, best] else best
        for step in range(count + 2 * lead - 1, lead - 1, -1):
            if step < lead + count:
                path[start + step - lead] = best
            before, top = came[step - 1], came[step - 1, best]
            for place in (max(best - 1, 0), min(best + 1, places - 1)):
                if before[place] - _SIDESTEP_COST > top:
                    best, top = place, before[place] - _SIDESTEP_COST


def _search_band(
    guides: Polygons, gradients: Gradients, band: np.ndarray, inward: np.ndarray
) -> np.ndarray:
    """Return the distance from each vertex to the best path, which goes no further `inward`."""
    places, pitch = np.arange(-_SIDE, _SIDE + 1), (band / _SIDE)[guides.ring]
    wide = gradients.across(guides, np.arange(-_SIDE - _FLANK, _SIDE + _FLANK + 1), band / _SIDE)
    slopes, allowed = wide[:, _FLANK:-_FLANK], places >= -(inward / pitch)[:, np.newaxis]
    polarity = np.where(guides.total((slopes * allowed).sum(axis=1)) < 0, -1, 1)[guides.ring]
    own = slopes * polarity[:, np.newaxis].astype(np.float32)
    usual = np.maximum(guides.median((own * allowed).max(axis=1)), 1e-30)[guides.ring]
    flanks = np.sign(slopes) * (wide[:, : -2 * _FLANK] + wide[:, 2 * _FLANK :]) / 2
    size = np.abs(slopes)
    ridge = np.clip(size / 2 + 2 * (size - flanks), 0, size) / usual[:, np.newaxis].astype("f4")
    # A neighbour's much stronger edge must not count for much more.
    scores = 2 * ridge / (1 + ridge) * np.where(own > 0, 1, _OTHER_POLARITY).astype(np.float32)
    scores -= (_EDGE_OF_BAND_COST * (places / _SIDE) ** 2).astype(np.float32) + ~allowed
    path = np.zeros(len(guides.points))
    _best_paths(scores, guides.first, np.zeros((2 * guides.sizes.max(), len(places))), path)
    return (path - _SIDE) * pitch


def _edge_slopes(polygons: Polygons, gradients: Gradients, noise: np.ndarray) -> np.ndarray:
    """Return each vertex's slope, or 0 where that is no edge along the outline."""
    grid, slope = gradients.grid, gradients.across(polygons, np.zeros(1))[:, 0]
    size, turned = np.abs(slope), polygons.moved_to(polygons.points)
    vars(turned)["normals"] = 1j * polygons.normals
    sideways = gradients.across(turned, np.zeros(1))[:, 0]
    y, x = polygons.points.imag, polygons.points.real
    in_frame = (np.minimum(y, x) > 0) & (y < grid.height - 1) & (x < grid.width - 1)
    usual = np.sqrt(polygons.mean(size**2))
    least = np.maximum(_ABOVE_NOISE * noise, _FAINTEST * usual) + 1e-5 * usual.max()
    has_edge = (size > least[polygons.ring]) & (size > _LEAST_COSINE * np.hypot(size, sideways))
    has_edge &= in_frame
    return np.where(has_edge & (polygons.mean(has_edge) > _LEAST_SHARE)[polygons.ring], slope, 0.0)


def _read(polygons: Polygons, gradients: Gradients, width: np.ndarray, noise: np.ndarray) -> Ridge:
    probes = place_probes(polygons, width)
    values = middle_values(gradients.grid, gradients.planes.linear, probes)
    peak, bend = fit_parabolas(values)
    slope = _edge_slopes(polygons, gradients, noise)
    readable = (slope != 0) & (bend > FLAT) & (np.abs(peak) < 1) & (probes.gain > 0)
    readable &= values.min(axis=0) > 0
    sharpness = polygons.mean(bend / np.maximum(probes.gain, 0.5) ** 2, readable * slope**2)
    least = gradients.filter_width
    width = np.clip(np.where(sharpness > 0, sharpness, np.inf) ** -0.5, least, 3 * least + 2)
    return Ridge(polygons, probes, values, slope, readable, width, noise)


def _follow(
    polygons: Polygons,
    gradients: Gradients,
    noise: np.ndarray,
    rough: Surroundings | None,
    move: np.ndarray,
) -> Polygons:
    """Move the vertices that land on an edge, and carry the others along with them."""
    width = gradients.filter_width
    move = polygons.smooth(move, width / 2)
    landed = polygons.grown(move)
    vars(landed)["normals"] = polygons.normals
    has_edge = _edge_slopes(landed, gradients, noise) != 0
    move = polygons.bridge(move, has_edge)
    if rough is not None:  # where two guides meet with no edge between them, that is the boundary
        gap = rough.clearance(polygons, 1, np.full(len(noise), 2 * np.abs(move).max() + 1))
        move = np.where(has_edge, move, np.minimum(move, gap / 2) * (gap > 1))
    return polygons.grown(move).smoothed(width).resampled(vertex_spacing(gradients))


def seen_drift(ridge: Ridge, gradients: Gradients, masks: np.ndarray) -> np.ndarray:
    """Return how far outward the ridge lies under other masks."""
    gradients.show(masks=masks)
    peaks = fit_parabolas(middle_values(gradients.grid, gradients.planes.linear, ridge.probes))[0]
    gradients.show()
    return np.clip(peaks - fit_parabolas(ridge.values)[0], -1, 1) * ridge.probes.gain


def vertex_spacing(gradients: Gradients) -> float:
    return max(1.0, _SPACING_PER_WIDTH * gradients.filter_width)


def find_ridge(guides: Polygons, gradients: Gradients, rough: Surroundings | None) -> Ridge:
    """Return the ridge near each guide.

    `rough` has the guides' surroundings, unless they are known to lie on the ridge.
    """
    spacing, least = vertex_spacing(gradients), gradients.filter_width
    polygons = given = guides.resampled(spacing).smoothed(least).resampled(spacing)
    noise = gradients.noise_near(polygons)
    if rough is not None:
        radius = 2 * np.abs(polygons.areas) / polygons.lengths
        band = np.maximum(max(_LEAST_BAND, 1.5 * least), _BAND_PER_RADIUS * radius)
        move = _search_band(polygons, gradients, band, rough.clearance(polygons, -1, 2 * band) / 2)
        polygons = _follow(polygons, gradients, noise, rough, move)
    width = _read(polygons, gradients, np.full(len(noise), least), noise).width
    for steps in _REFINING[rough is None :]:
        probes = place_probes(polygons, width)
        readings = readings_of(gradients.grid, gradients.planes.linear, probes)
        peaks = probes.centre + readings * probes.step
        move = ((peaks - polygons.points) * polygons.normals.conj()).real
        move = polygons.bridge(move, np.abs(move) < steps * probes.gain)
        polygons = _follow(polygons, gradients, noise, rough, move)
    # Both sides of a sliver may fall onto one ridge. Even a point's ridge encloses more.
    fallen = polygons.areas < np.maximum(_FALLEN * given.areas, np.pi * least**2 / 2)
    if fallen.any():
        rings = np.arange(len(fallen)) + len(fallen) * fallen
        polygons = polygons.followed_by(given).take(rings)
    ridge = _read(polygons, gradients, width, noise)
    on_edge = ~fallen[polygons.ring]
    return ridge._replace(slope=ridge.slope * on_edge, readable=ridge.readable & on_edge)
