"""How far the method itself may be from each true outline, whatever the samples' noise.

Each cause is a term that error_terms.py works out from the image. Its weight, where theory gives
none, is fitted to phantoms by workflows/fit_method_error.py.
"""

from typing import NamedTuple

import numpy as np

AREA_WEIGHTS = {
    "pixels": 0.0088,
    "two_values": 0.3,
    "corners": 0.015,
    "interplay": 0.075,
    "texture_inside": 0.58,
    "texture_outside": 0.26,
    "texture_thin": 2.0,
    "solid": 0.0062,
    "clipped": 0.056,
    "extrapolated": 0.72,
}
# By term, for perimeter, feret_min, feret_max, major_axis, minor_axis and solidity.
SHAPE_WEIGHTS = {
    "two_values": (0.22, 0.13, 0.093, 0.068, 0.061, 0.038),
    "corners": (0.11, 0.03, 0.061, 0.001, 0.0, 0.022),
    "noisy_corners": (0.57, 0.072, 0.14, 0.0, 0.017, 0.053),
    "dropped": (0.18, 0.22, 0.098, 0.26, 0.24, 0.0),
    "dropped_tips": (2.4, 1.8, 2.4, 0.0, 0.0, 0.0),
    "ripples": (0.0, 10.0, 0.0, 5.2, 0.0, 13.0),
    "texture_inside": (3.3, 3.0, 2.7, 2.2, 2.4, 0.0),
    "texture_outside": (2.3, 2.0, 2.6, 2.1, 1.5, 0.0),
    "texture_thin": (14.0, 7.5, 6.6, 11.0, 3.1, 0.21),
    "solid": (0.014, 0.018, 0.0023, 0.0, 0.013, 0.0),
    "oblong_solid": (0.0, 0.15, 0.21, 0.091, 0.12, 0.0),
    "uneven_offset": (0.0, 0.11, 0.12, 0.024, 0.0, 0.0),
    "unsure_offset": (5.4, 1.8, 1.9, 1.9, 1.5, 0.0),
    "small": (0.21, 0.064, 0.13, 0.021, 0.0, 0.0),
    "noisy_small": (4.7, 2.9, 3.1, 2.2, 2.3, 0.017),
}
SHARED = ("solid", "clipped")  # the terms that objects of one kind have in common
# The same for a mean square error of position, as along a bridge: two ends make a diameter.
LOCAL_WEIGHTS = (2.0, 2**0.5, 2**0.5, 1.0, 1.0, 0.5)


class Terms(NamedTuple):
    """By ring, in measured pixels."""

    area: dict[str, np.ndarray]  # to be weighted
    shape: dict[str, np.ndarray]
    known_area: np.ndarray  # standard uncertainties
    shared_area: np.ndarray
    known_position: np.ndarray


def area_u(terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Return each ring's own part, and the part that it shares."""
    weighted = {name: weight * terms.area[name] for name, weight in AREA_WEIGHTS.items()}
    shared = np.linalg.norm([terms.shared_area, *map(weighted.pop, SHARED)], axis=0)
    return np.linalg.norm([terms.known_area, *weighted.values()], axis=0), shared


def shape_u(terms: Terms) -> np.ndarray:
    """Return (ring, measure). That of solidity is a length, still to be divided by a radius."""
    weighted = [np.outer(terms.shape[name], weights) for name, weights in SHAPE_WEIGHTS.items()]
    return np.linalg.norm([np.outer(terms.known_position, LOCAL_WEIGHTS), *weighted], axis=0)
