"""Whether edges are plain steps, and whether an image has two kinds.

Under any symmetric blur and a linear camera, a step's profile is the same on both sides of its
middle. So three features that only other edges have are fitted beside all that a step can have.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ucanny_hpc.outlines.edge_models import blur_widths
from ucanny_hpc.outlines.profiles import SECTORS, Profiles

FEATURES = 3
_FEWEST_DEPTHS = 1.0  # pixels of profile on each side, beyond the blur's own SD
_NEGLIGIBLE = 0.002  # of the contrast: a smaller feature may be the fault of the fit
_TELLING = 0.009  # the SD of the best known mix of features, of which a sphere has about 0.06
_FAR_APART, _CLEAR_OF_NOISE = 4.5, 7.0  # in SD, for two kinds


class Asymmetry(NamedTuple):
    features: np.ndarray  # (ring, feature), as shares of the contrast
    precision: np.ndarray  # (ring, feature, feature)
    inflation: float  # how many times the variance is that of independent pixels


def has_both_sides(profiles: Profiles) -> np.ndarray:
    far = np.abs(profiles.depths) > profiles.blur[:, np.newaxis] + _FEWEST_DEPTHS
    seen = (profiles.weights > 0) & far
    return np.all([(seen & (side * profiles.depths > 0)).any(axis=1) for side in (1, -1)], axis=0)


def _basis(profiles: Profiles) -> np.ndarray:
    """Return (ring, depth, term). The features come last."""
    blur, bend = profiles.blur[:, np.newaxis], profiles.curvature[:, np.newaxis]

    def step(width: np.ndarray | float) -> np.ndarray:
        """A curved ring's profile is a straight one's, less half the curvature times a moment."""
        x = profiles.depths / width
        return ndtr(x) - bend / 2 * width * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)

    x, ones, reach = profiles.depths / blur, np.ones_like(profiles.values), -profiles.depths[0]
    bell, lean = np.exp(-(x**2) / 2), bend * blur / 2
    # The odd shapes, each with its own moment, for a blur that is wider, or flatter, than thought.
    shapes = [
        bell * (x + lean * (x**2 + 1)),
        bell * (x**3 + lean * (x**4 + x**2 + 2)),
        bell * (x**5 + lean * (x**6 + x**4 + 4 * x**2 + 8)) / 4,
    ]
    ramp = ones * profiles.depths / reach
    features = [
        (x**2 - 1) * bell,
        np.exp(-((profiles.depths / (2 * blur + 1)) ** 2) / 2),
        np.abs(ramp),
    ]
    return np.stack([ones, *map(step, blur_widths(blur)), ramp, bell, *shapes, *features], axis=2)


def measure_asymmetry(profiles: Profiles) -> Asymmetry:
    basis, contrast = _basis(profiles), profiles.contrast[:, np.newaxis]
    weights = profiles.weights * contrast**2 * (profiles.depths <= -profiles.depths[0])
    weighted = (basis * weights[..., np.newaxis]).swapaxes(1, 2)
    normal = weighted @ basis + np.eye(basis.shape[2])  # no term is much larger than the contrast
    covariance = np.linalg.inv(normal)
    estimator = covariance[:, -FEATURES:] @ weighted
    level = np.average(profiles.values, 1, weights + 1e-300, keepdims=True)
    features = (estimator @ ((profiles.values - level) / contrast)[..., np.newaxis])[..., 0]
    precision = np.linalg.inv(covariance[:, -FEATURES:, -FEATURES:])
    errors = estimator @ (profiles.scatter / contrast[..., np.newaxis]).swapaxes(1, 2)
    squares = np.einsum("rfs,rfg,rgs->r", errors, precision, errors) / FEATURES
    freedom = len(squares) * (SECTORS - 1) * FEATURES
    # Few sectors may agree by chance.
    inflation = max(float(squares.mean()), 0.05) * (1 + 8 / freedom)
    return Asymmetry(features, precision / inflation, inflation)


def chi_squared(asymmetry: Asymmetry) -> float:
    """Return how far the rings' mean features are from none, on FEATURES degrees of freedom."""
    covariance = np.linalg.inv(asymmetry.precision.sum(axis=0))
    mean = covariance @ np.einsum("rfg,rg->f", asymmetry.precision, asymmetry.features)
    return float(mean @ np.linalg.solve(covariance + _NEGLIGIBLE**2 * np.eye(FEATURES), mean))


def two_kinds(asymmetry: Asymmetry) -> np.ndarray:
    """Return which rings are of a second kind, if they fall into two that are well apart."""
    typical = np.linalg.inv(asymmetry.precision.mean(axis=0)) + _NEGLIGIBLE**2 * np.eye(FEATURES)
    return _two_clusters(asymmetry.features @ np.linalg.cholesky(np.linalg.inv(typical)))


def two_misfits(profiles: Profiles, fitted: np.ndarray) -> np.ndarray:
    """The same from what one model leaves, which shows more, since its blur is shared."""
    contrast = profiles.contrast[:, np.newaxis]
    weights = np.median(profiles.weights * contrast**2, axis=0)
    misfit = (profiles.values - fitted) / contrast * (profiles.weights > 0)
    second = _two_clusters(misfit * np.sqrt(weights / (1 + weights * _NEGLIGIBLE**2)))
    # A few rings always miss by more, and are better off with the others' constants.
    return second & (min(second.sum(), (~second).sum()) > max(2, len(second) / 6))


def _two_clusters(whitened: np.ndarray) -> np.ndarray:
    none = np.zeros(len(whitened), bool)
    if len(none) < 2:
        return none
    whitened = whitened - whitened.mean(axis=0)
    along = whitened @ np.linalg.eigh(whitened.T @ whitened)[1][:, -1]
    ordered, below = np.sort(along), np.arange(1, len(along))
    # The split that leaves the least variance within the two (Otsu's rule).
    between = np.cumsum(ordered)[:-1] ** 2 * len(along) / (below * (len(along) - below))
    second = along > ordered[between.argmax()]
    if not second.any():
        return none
    within = np.sqrt(max(along @ along - between.max(), 0) / max(len(along) - 2, 1))
    low, high = along[~second], along[second]
    if high.mean() - low.mean() <= max(_FAR_APART * within, _CLEAR_OF_NOISE):
        return none
    # One kind may scatter much more than the other.
    spreads = [max(1.5 * np.median(np.abs(one - np.median(one))), 1) for one in (high, low)]
    return along > np.average([np.median(low), np.median(high)], weights=spreads)


def is_telling(asymmetry: Asymmetry) -> bool:
    """Whether the features are known well enough for a sphere's to have shown."""
    return bool(np.linalg.eigvalsh(asymmetry.precision.sum(axis=0))[-1] > _TELLING**-2)
