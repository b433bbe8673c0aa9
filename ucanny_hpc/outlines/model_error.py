"""How far the method itself may be from each true outline, whatever the samples' noise.

Each cause is a term that is worked out from the image. Its weight, where theory gives none, is
fitted to phantoms by workflows/fit_method_error.py.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.outlines.polygons import Polygons

AREA_WEIGHTS = {"pixels": 0.02, "two_values": 0.17, "unsettled": 1.5, "interplay": 0.05}
# By term, for perimeter, feret_min, feret_max, major_axis, minor_axis and solidity.
SHAPE_WEIGHTS = {
    "pixels": (0.02, 0.015, 0.015, 0.004, 0.004, 0.0),
    "corners": (5.0, 1.5, 2.5, 0.2, 0.2, 0.1),
    "dropped": (0.3, 0.3, 0.3, 0.1, 0.1, 0.1),
}
# The same for a mean square error of position, as along a bridge: two ends make a diameter.
_LOCAL_WEIGHTS = (2.0, 2**0.5, 2**0.5, 1.0, 1.0, 0.5)
# Assumed, since only the guide says where a stretch with no edge lies: the SD of its position, and
# how that grows with its length, up to the object's diameter.
BRIDGE_SD, BRIDGE_SD_PER_LENGTH = 0.3, 0.04


class Terms(NamedTuple):
    """By ring, in measured pixels."""

    area: dict[str, np.ndarray]  # to be weighted
    shape: dict[str, np.ndarray]
    known_area: np.ndarray  # standard uncertainties
    known_position: np.ndarray


def bridging_error(
    polygons: Polygons, has_edge: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the u of each ring's area, and the RMS u of its position. A stretch moves as one."""
    (before, after, _), ring = polygons.nearest_known(has_edge), polygons.ring
    sizes, spacing = polygons.sizes[ring], polygons.spacing[ring]
    length = np.where(has_edge, 0, (after - before - 1) % sizes) * spacing
    diameter = 4 * np.abs(polygons.areas / polygons.lengths)[ring]
    # Over less than the blur's width, the edge on either side is evidence enough.
    spread = np.minimum(length / (4 * width[ring]), 1) * BRIDGE_SD
    spread += BRIDGE_SD_PER_LENGTH * np.minimum(length, diameter)
    return np.sqrt(polygons.total(spread**2 * length * spacing)), np.sqrt(polygons.mean(spread**2))


def area_u(terms: Terms) -> np.ndarray:
    weighted = [weight * terms.area[name] for name, weight in AREA_WEIGHTS.items()]
    return np.linalg.norm([terms.known_area, *weighted], axis=0)


def shape_u(terms: Terms) -> np.ndarray:
    """Return (ring, measure). That of solidity is a length, still to be divided by a radius."""
    weighted = [np.outer(terms.shape[name], weights) for name, weights in SHAPE_WEIGHTS.items()]
    return np.linalg.norm([np.outer(terms.known_position, _LOCAL_WEIGHTS), *weighted], axis=0)
