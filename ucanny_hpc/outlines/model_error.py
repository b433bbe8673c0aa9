"""How far the method itself may be from each true outline, whatever the samples' noise.

Each cause is a term that error_terms.py works out from the image. Its weight, where theory gives
none, is fitted to phantoms by workflows/fit_method_error.py.
"""

from typing import NamedTuple

import numpy as np

AREA_WEIGHTS = {
    "pixels": 0.009,
    "two_values": 0.28,
    "corners": 0.019,
    "interplay": 0.067,
    "texture_inside": 0.37,
    "texture_outside": 0.24,
    "solid": 0.015,
    "clipped": 0.048,
}
# By term, for perimeter, feret_min, feret_max, major_axis, minor_axis and solidity.
SHAPE_WEIGHTS = {
    "pixels": (0.012, 0.0, 0.011, 0.0, 0.0, 0.0),
    "two_values": (0.2, 0.074, 0.05, 0.049, 0.042, 0.031),
    "corners": (0.095, 0.025, 0.051, 0.0, 0.0, 0.02),
    "noisy_corners": (0.52, 0.069, 0.18, 0.0, 0.012, 0.0),
    "dropped": (0.0, 0.29, 0.26, 0.15, 0.17, 0.0),
    "dropped_tips": (1.8, 1.4, 1.9, 0.0, 0.0, 0.0),
    "ripples": (0.0, 9.3, 0.0, 2.7, 0.0, 9.3),
    "texture_inside": (0.0, 1.9, 1.8, 1.6, 1.6, 0.0),
    "texture_outside": (1.1, 0.34, 0.86, 0.75, 0.29, 0.0),
    "uneven_offset": (0.0, 0.15, 0.13, 0.038, 0.0, 0.0),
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
