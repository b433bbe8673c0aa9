"""From the ridge to the boundary that would cause it.

Blur draws a ridge in where it curves, rounds its corners, and pushes it away from other edges. All
are undone by one rule: predict what the probes would read if the outlines were true, and move each
vertex by what is missing. The edges' contrast and the optics' blur are fitted on the way.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.outlines.clearance import Surroundings
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.pooling import pooled
from ucanny_hpc.outlines.probes import fit_parabolas
from ucanny_hpc.outlines.snapping import Ridge
from ucanny_hpc.outlines.synthesis import LEAST_OPTICS, Blur, Synthesis

_ROUNDS = 8
# In SD of the edge's blur: over what a move and a contrast are smoothed, and the longest move.
_MOVE_SMOOTHING, _CONTRAST_SMOOTHING, _LONGEST_MOVE = 0.5, 3.0, 1.2
_OVERSHOOT = 1.3
_THINNEST = 0.35  # of an object's thickness, which a side may move inward
_MOST_FACTOR = 3.0  # between an edge's contrast and what its ridge alone suggests
_CLEAR_OF_ENDS = 0.9  # the share of a vertex's neighbourhood that has an edge
_PLAIN_BEND = 0.2  # a peak that other edges change by more says little about the blur


class Unblurred(NamedTuple):
    polygons: Polygons
    optics: np.ndarray  # (ring, y or x): the variance of the optics and the pixel
    optics_u: np.ndarray  # of its mean over both axes
    contrast: np.ndarray  # by vertex: inside less outside
    drift: np.ndarray  # by vertex: how far the ridge moves under the wider masks
    unsettled: np.ndarray  # by ring: the area gained in the second half of the rounds
    mottle: np.ndarray  # by vertex: the ridge's strength over that predicted, or NaN


def noise_gain(fineness: np.ndarray) -> np.ndarray:
    """How much unblurring magnifies a wave along the ridge, of so many radians in a blur's SD."""
    spread = np.minimum(fineness**2 / 2, 30)
    learnt = _OVERSHOOT * np.exp(-spread * (1 + _MOVE_SMOOTHING**2))
    return (1 - (1 - learnt) ** _ROUNDS) * np.exp(spread)


def _refit_optics(
    ridge: Ridge, gradients: Gradients, optics: np.ndarray, seen: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare the peaks' bends. A straight edge's is 1 / variance along its normal."""
    polygons, normals = ridge.polygons, ridge.polygons.normals
    shares = np.stack([normals.imag**2, normals.real**2], axis=1)
    variance = gradients.filter_variance + (optics[polygons.ring] * shares).sum(axis=1)
    straight = np.maximum(ridge.probes.gain, 0.5) ** 2 / variance
    plain = ridge.readable / (1 + ((predicted / straight - 1) / _PLAIN_BEND) ** 2) ** 2
    weight = plain * np.minimum(
        ridge.slope**2 / (polygons.mean(ridge.slope**2) + 1e-60)[polygons.ring], 1
    )
    excess = variance * np.clip((predicted - seen) / straight, -0.7, 0.7)
    whole = gradients.filter_variance + optics.mean(axis=1)
    scatter = polygons.mean(excess**2, weight) - polygons.mean(excess, weight) ** 2
    scatter = np.maximum(scatter, (0.01 * whole) ** 2)
    fitted, errors = [], []
    for axis, share in enumerate(shares.T):
        count = polygons.total(weight * share) * polygons.spacing / (2.5 * gradients.noise_width)
        u = np.sqrt((scatter + (0.3 * whole) ** 2 / (1 + 5 * count) ** 4) / (count + 1e-3))
        value, u = pooled(optics[:, axis] + polygons.mean(excess, weight * share), u)
        fitted.append(value)
        errors.append(np.minimum(u, whole / 2))
    return np.stack(fitted, axis=1), np.hypot(*errors) / 2


def _limits(ridge: Ridge, surroundings: Surroundings) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each vertex may move inward and outward.

    Ridges stay a blur's width apart however close their edges come, so these could pass each other.
    """
    polygons, longest = ridge.polygons, _LONGEST_MOVE * ridge.width
    inward = _THINNEST * surroundings.clearance(polygons, -1, longest / _THINNEST)
    outward = surroundings.clearance(polygons, 1, 2 * longest) / 2
    return polygons.smooth(inward, ridge.width / 2), polygons.smooth(outward, ridge.width / 2)


def unblur(
    ridge: Ridge, gradients: Gradients, surroundings: Surroundings, wider_masks: np.ndarray | None
) -> Unblurred:
    """`wider_masks` are those of a larger blur, if the samples' blur varies."""
    polygons, ring, has_edge, width = (
        ridge.polygons,
        ridge.polygons.ring,
        ridge.slope != 0,
        ridge.width,
    )
    (seen, seen_bend), (inward, outward) = fit_parabolas(ridge.values), _limits(ridge, surroundings)
    # Where an edge ends, something else goes on that the polygons know nothing of.
    trusted = ridge.readable & (polygons.smooth(has_edge, width) > _CLEAR_OF_ENDS)
    optics = np.outer(width**2 - gradients.filter_variance, np.ones(2))
    least, most = max(LEAST_OPTICS, -gradients.filter_variance / 2), 1.5 * width.max() ** 2
    blur = Blur(gradients.masks, gradients.filter_variance, most)
    synthesis, stretch = Synthesis(ridge.probes, np.median(width)), _CONTRAST_SMOOTHING * width
    seen_strength = polygons.smooth(ridge.values[1] * has_edge, stretch)
    plain = np.sqrt(2 * np.pi) * width[ring] * np.sign(ridge.slope) * seen_strength
    plain /= np.maximum(polygons.smooth(has_edge, stretch), 1e-3)
    outline, moved, factor = polygons, np.zeros(len(ring)), np.ones(len(ring))
    for round_ in range(_ROUNDS):
        scene = outline, plain * factor
        values = synthesis(*scene, blur, optics)
        predicted, bend = fit_parabolas(values)
        missing = polygons.bridge(np.clip(seen - predicted, -1, 1) * ridge.probes.gain, trusted)
        moved += (_OVERSHOOT if round_ else 1) * polygons.smooth(missing, _MOVE_SMOOTHING * width)
        outline = polygons.grown(np.clip(moved, -inward, outward, out=moved))
        if round_ < _ROUNDS // 2:
            halfway = outline
        if round_ < _ROUNDS - 1:
            before = gradients.filter_variance + optics.mean(axis=1)
            optics, optics_u = _refit_optics(ridge, gradients, optics, seen_bend, bend)
            optics = np.clip(optics, least, most)
            factor *= np.sqrt((gradients.filter_variance + optics.mean(axis=1)) / before)[ring]
            factor *= seen_strength / np.maximum(
                polygons.smooth(values[1] * has_edge, stretch), 1e-30
            )
            factor = np.clip(factor, 1 / _MOST_FACTOR, _MOST_FACTOR)
    drift = np.zeros(len(ring))
    if wider_masks is not None:
        wider = synthesis(*scene, Blur(wider_masks, gradients.filter_variance, most), optics)
        drift = np.clip(fit_parabolas(wider)[0] - predicted, -1, 1) * ridge.probes.gain
        drift = polygons.bridge(drift, trusted)
    mottle = np.where(trusted, ridge.values[1] / np.maximum(values[1], 1e-30), np.nan)
    unsettled = outline.areas - halfway.areas
    return Unblurred(outline, optics, optics_u, scene[1], drift, unsettled, mottle)
