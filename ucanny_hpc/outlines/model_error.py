"""How far the method itself may be from each true outline, whatever the samples' noise.

Each cause is a term that error_terms.py works out from the image. Its weight, where theory gives
none, is fitted to phantoms by workflows/fit_method_error.py.
"""

from typing import NamedTuple

import numpy as np

AREA_WEIGHTS = {
    "pixels": 0.0076,
    "two_values": 0.31,
    "corners": 0.018,
    "interplay": 0.066,
    "texture_inside": 0.56,
    "texture_outside": 0.24,
    "texture_thin": 2.0,
    "solid": 0.005,
    "clipped": 0.021,
    "extrapolated": 3.1,
}
# By term, for perimeter, feret_min, feret_max, major_axis, minor_axis and solidity.
SHAPE_WEIGHTS = {
    "two_values": (0.1, 0.15, 0.073, 0.066, 0.056, 0.03),
    "corners": (0.11, 0.029, 0.061, 0.0011, 0.0, 0.022),
    "noisy_corners": (0.46, 0.06, 0.076, 0.0, 0.015, 0.024),
    "dropped": (0.0, 0.17, 0.0, 0.19, 0.19, 0.0),
    "dropped_tips": (2.3, 1.6, 2.2, 0.0, 0.0, 0.0),
    "ripples": (0.0, 11.0, 0.0, 5.1, 0.0, 12.0),
    "texture_inside": (2.2, 2.7, 2.2, 1.7, 2.1, 0.0),
    "texture_outside": (1.9, 2.3, 2.6, 2.1, 1.5, 0.0),
    "texture_thin": (17.0, 7.7, 7.2, 11.0, 4.4, 0.22),
    "solid": (0.0037, 0.02, 0.006, 0.0042, 0.015, 0.0),
    "oblong_solid": (0.0,) * 6,
    "uneven_offset": (0.0, 0.087, 0.15, 0.029, 0.0, 0.0),
    "unsure_offset": (3.0, 1.3, 1.3, 1.3, 0.36, 0.0),
    "small": (0.19, 0.057, 0.11, 0.014, 0.0, 0.0),
    "noisy_small": (4.1, 2.8, 3.0, 2.1, 2.3, 0.0),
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
