"""How far the method itself may be from each true outline, whatever the samples' noise.

Each cause is a term that error_terms.py works out from the image. Its weight, where theory gives
none, is fitted to phantoms by workflows/fit_method_error.py.
"""

from typing import NamedTuple

import numpy as np

AREA_WEIGHTS = {
    "pixels": 0.0098,
    "two_values": 0.28,
    "corners": 0.017,
    "interplay": 0.063,
    "texture_inside": 0.69,
    "texture_outside": 0.24,
    "solid": 0.0048,
    "clipped": 0.02,
    "extrapolated": 0.8,
}
# By term, for perimeter, feret_min, feret_max, major_axis, minor_axis and solidity.
SHAPE_WEIGHTS = {
    "pixels": (0.014, 0.0032, 0.013, 0.0, 0.0, 0.0),
    "two_values": (0.2, 0.078, 0.049, 0.051, 0.044, 0.031),
    "corners": (0.092, 0.025, 0.051, 0.00089, 0.001, 0.021),
    "noisy_corners": (0.54, 0.075, 0.18, 0.0, 0.011, 0.0),
    "dropped": (0.0, 0.27, 0.2, 0.14, 0.18, 0.0),
    "dropped_tips": (1.8, 1.4, 2.0, 0.0, 0.0, 0.0),
    "ripples": (0.0, 9.3, 0.0, 2.2, 0.0, 9.3),
    "texture_inside": (0.0, 2.8, 2.0, 1.5, 2.3, 0.0),
    "texture_outside": (0.78, 1.6, 1.8, 1.5, 1.0, 0.0),
    "solid": (0.0, 0.015, 0.01, 0.0066, 0.011, 0.0),
    "uneven_offset": (0.0, 0.093, 0.087, 0.023, 0.0, 0.0),
    "unsure_offset": (0.0,) * 6,
    "rough_solid": (0.0,) * 6,
}
SHARED = ("solid", "clipped", "extrapolated")  # the terms that objects of one kind have in common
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
