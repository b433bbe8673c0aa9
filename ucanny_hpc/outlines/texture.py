"""How far texture beside an outline moves it.

It does so as noise of the same spectrum would, but is absent from the flat parts where noise is
estimated. So it is measured in a band on either side, less what the noise itself gives there.
Where an object is too thin for the inner band, it shows as a mottle in the ridge's strength.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.outlines.clearance import Surroundings
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.polygons import Polygons

_DISTANCE, _CLEAR = 3.2, 3.0  # in SD of the edge's blur: from the outline, and from other edges
_STRETCH = 2.2  # and the SD over which the band is averaged, to find what a whole ring would keep
_GRAIN = 1.5  # and the SD over which texture is taken to be correlated, once blurred
_POOL_WORTH = 6.0  # independent stretches that the other rings count for
_MOST_STRETCHES = 10  # a mottle also narrows a thin object, which no length averages out
_PIXEL_MOTTLE = 0.005  # what the grid alone gives a sharp edge
_SIGNIFICANT = 2.5  # standard errors of the excess over noise


class Texture(NamedTuple):
    """By ring: SD of the ridge's position. `inside`, `outside` and `thin` await their weights."""

    fine: np.ndarray  # of its mean, from how the texture's slope changes across the band
    inside: np.ndarray  # of its mean, from that slope itself, which stops at the edge
    outside: np.ndarray
    local: np.ndarray  # at one place
    thin: np.ndarray  # of its mean, where there is no room for the inner band


def measure_texture(
    rings: Polygons,
    gradients: Gradients,
    surroundings: Surroundings,
    width: np.ndarray,
    peak: np.ndarray,
    mottle: np.ndarray,
) -> Texture:
    """`width` is the SD of each ring's blur, and `peak` its gradient."""
    apart = gradients.filter_width / 2 / float(np.median(width))
    offsets = np.array(
        [-_DISTANCE - apart, -_DISTANCE + apart, _DISTANCE - apart, _DISTANCE + apart]
    )
    seen = gradients.across(rings, offsets, width).astype(np.float64)
    noises = gradients.noise_across(rings, offsets, width)
    room, ring = _DISTANCE * width, rings.ring
    variances = np.zeros((5, len(width)))
    for side, way in ((slice(0, 2), -1), (slice(2, 4), 1)):
        clear = surroundings.clearance(rings, way, room, _CLEAR * width) == room[ring]
        clear &= -way * rings.curvatures * _DISTANCE * width[ring] < 0.7  # before normals cross
        stretches = rings.total(clear) * rings.spacing / (2 * np.sqrt(np.pi) * _STRETCH * width)
        if way < 0:
            noise = rings.mean(np.mean(noises**2, axis=(0, 2)))
            variances[4] = _mottling(rings, mottle, noise, width, peak) * (1 - rings.mean(clear))
        powers = [
            _powers(rings, slopes[:, side], clear, width, apart) for slopes in (seen, *noises)
        ]
        excess = [
            _excess(*pair, stretches)
            for pair in zip(powers[0], np.mean(powers[1:], axis=0), strict=True)
        ]
        # The band is shorter than the outline inside, and longer outside.
        band = np.maximum(rings.lengths + 2 * np.pi * way * _DISTANCE * width, 1)
        alike = 2 * np.sqrt(np.pi) * width * np.hypot(_STRETCH * band / rings.lengths, _GRAIN)
        # Three of its independent stretches went into its mean and its shading.
        share = np.minimum(alike / rings.lengths / np.maximum(1 - 3 * alike / band, 0.25), 1)
        variances[[0, 1 + (way > 0), 3]] += np.array(excess) * [share, share, np.ones(len(share))]
    variances[[0, 3]] /= 2  # noise lies on both sides of an edge, and each band on one
    moves = np.sqrt(variances) * width / np.maximum(peak, 1e-30)
    return Texture(*np.minimum(moves, width / 2))


def _mottling(
    rings: Polygons, mottle: np.ndarray, noise: np.ndarray, width: np.ndarray, peak: np.ndarray
) -> np.ndarray:
    """Return the variance that a whole ring keeps of the ridge's strength, beyond the noise's."""
    known = np.isfinite(mottle)
    mottle = np.where(known, mottle, 1).clip(0, 2)
    # From the mean size, which a few corners sway less than the mean square.
    sizes = np.abs(mottle - rings.mean(mottle, known)[rings.ring])
    power = np.pi / 2 * rings.mean(sizes, known) ** 2
    stretches = rings.total(known) * rings.spacing / (2 * np.sqrt(np.pi) * width)
    excess = _excess(power, noise / np.maximum(peak, 1e-30) ** 2 + _PIXEL_MOTTLE**2, stretches)
    return excess * peak**2 / np.clip(stretches, 1, _MOST_STRETCHES)


def _powers(
    rings: Polygons, slopes: np.ndarray, clear: np.ndarray, width: np.ndarray, apart: float
) -> list[np.ndarray]:
    """Return the variances along the band: smoothed, of the slope's change and of the slope, and
    then of that change as it is.
    """
    turn = np.exp(2j * np.pi * np.arange(len(clear)) / rings.sizes[rings.ring])
    powers = []
    for values in ((slopes[:, 1] - slopes[:, 0]) / (2 * apart), slopes.mean(axis=1)):
        # Neither the edge's own tail nor shading across the image is texture.
        values = values - rings.mean(values, clear)[rings.ring]
        values -= 2 * ((rings.total(values * clear * turn) / rings.sizes)[rings.ring] / turn).real
        values *= clear
        smooth = rings.smooth(values, _STRETCH * width)
        powers.append(rings.total(smooth**2) / np.maximum(rings.total(clear), 1))
        if len(powers) == 1:
            local = rings.mean(values**2, clear)
    return [*powers, local]


def _excess(power: np.ndarray, noise: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """A ring has few independent stretches, so it leans on the others unless it is unlike them."""
    freedom = np.maximum(stretches - 2, 0)
    if not freedom.any():
        return np.zeros(len(power))
    error = np.sqrt(2 / np.maximum(freedom, 1e-3))
    # The median ring, so that a few beside something else do not speak for all.
    typical = np.median((power / np.maximum(1 - error**2 / 3, 0.4))[freedom > 0])
    usual = np.average(noise, weights=freedom)
    unlike = (freedom > 0) & (np.abs(np.cbrt(power / max(typical, 1e-300)) - 1) > 1.2 * error)
    worth = np.where(unlike, 1e-9, _POOL_WORTH * min(freedom.sum() / freedom.max() - 1 + 1e-9, 5))
    power = (freedom * power + worth * typical) / (freedom + worth)
    noise = (freedom * noise + worth * usual) / (freedom + worth)
    doubt = np.sqrt(3 / (freedom + worth + 1e-9))
    return np.where(power > noise * (1 + _SIGNIFICANT * doubt), power - noise, 0)
