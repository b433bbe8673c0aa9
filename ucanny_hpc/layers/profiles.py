"""What the area must allow for when a filter's edge profile is not the report's Gaussian.

The constants were fitted on noise-free discs of radius 4 to 30, optical blur 0 to 2 and sigma 0.8
to 3.5. docs/filters.md has the validation.
"""

import numpy as np

from ucanny_hpc.edges.filters import REPORT

# The columns of a profile: how many pixels the derivative lies ahead of the smoothing, and by how
# many an area would be too large.
LAG, EXCESS = 0, 1


def edge_profiles(name: str, masks: np.ndarray) -> np.ndarray:
    """Return a profile for each of a filter's pairs of masks."""
    profiles = np.zeros((len(masks), 2))
    if name == "gaussian-derivative":
        profiles[:, EXCESS] = -0.38
    elif name != REPORT:
        # Exponential tails make the smoothing a diamond, which draws a curve in less than a
        # Gaussian with the same peak.
        smoothing, offsets = masks[:, 0].astype(np.float64), np.arange(masks.shape[-1])
        variance = (smoothing * offsets**2).sum(axis=1) - (smoothing * offsets).sum(axis=1) ** 2
        profiles[:, EXCESS] = 0.29 * variance - 0.8
        profiles[:, LAG] = 0.5 if name == "adate" else 0
    return profiles
