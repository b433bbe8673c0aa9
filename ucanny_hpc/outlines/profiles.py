"""What the area must allow for when a filter's edge profile is not the report's Gaussian.

The constants were fitted on noise-free shapes of radius 5 to 28, with optical blur 0 to 3 and sigma
1 to 3.3. docs/filters.md has the validation.
"""

import math

import numpy as np

from ucanny_hpc.compiled.elementary import square
from ucanny_hpc.compiled.jit import inline
from ucanny_hpc.edges.filters import EVOLVED, REPORT

# The columns of a profile: the pixels by which the derivative lies ahead of the smoothing, the
# smoothing's variance if it has long tails, and the area that the filter loses on any outline.
LAG, TAILS, SHORTFALL = range(3)


def edge_profiles(name: str, masks: np.ndarray) -> np.ndarray:
    """Return a profile for each of a filter's pairs of masks."""
    profiles = np.zeros((len(masks), 3))
    if name in EVOLVED:
        smoothing, offsets = masks[:, 0].astype(np.float64), np.arange(masks.shape[-1])
        centre = (smoothing * offsets).sum(axis=1)
        profiles[:, LAG] = 0.5 if name == "adate" else 0
        profiles[:, TAILS] = (smoothing * offsets**2).sum(axis=1) - centre**2
        profiles[:, SHORTFALL] = 0.24
    elif name != REPORT:
        profiles[:, SHORTFALL] = 0.38
    return profiles


@inline
def excess_area(profile: np.ndarray, area: float, variance: float, corners: float) -> float:
    """How much too large an area is when corrected as for a Gaussian with a peak of `variance`.

    Exponential tails make the smoothing a diamond, which draws a curve in less than that Gaussian
    does, and a lag swells an outline a little. The optics' blur dilutes both.
    """
    diamond = 0.125 * square(profile[TAILS]) * max(1 - 13 * corners, 0.0)
    swelling = diamond + 0.22 * square(profile[LAG]) * math.sqrt(area)
    return min(swelling / variance, 0.2 * area) - profile[SHORTFALL]


@inline
def scatter_weight(profile: np.ndarray) -> float:
    """A sharp-peaked mask lets in fine noise, which scatters widths but does not shrink areas."""
    return 0.0 if profile[TAILS] else 1.0


def reach_variance(profile: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Long tails feel other edges from further off than the peak's variance suggests."""
    return variance + 0.3 * profile[TAILS]


def profile_uncertainty(
    profile: np.ndarray, area: np.ndarray, blur: np.ndarray, corners: np.ndarray
) -> np.ndarray:
    """The standard uncertainty that `excess_area` leaves. `blur` is pi times the variance."""
    lagging = 0.11 * profile[LAG] * np.sqrt(area) / np.maximum(blur, 3) * (1 + 50 * corners)
    return np.hypot(0.07 * profile[TAILS], lagging)
