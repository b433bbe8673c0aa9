"""The figures of a weighted size distribution, and how they vary when objects are drawn again."""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from ucanny_hpc.stats.moments import centre, divide

PERCENTILES = {"d10": 0.1, "d50": 0.5, "d90": 0.9}
FIGURES = ("count", "mean", "sd", *PERCENTILES, "geometric_mean", "geometric_sd")
RESAMPLES = 400
NULL_DRAWS = 20_000


def describe_sizes(
    ordered: np.ndarray, counts: np.ndarray, weights: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Return, for each row of objects, FIGURES and then the share below each limit.

    `ordered` holds sizes that rise along each row, or one row for all. `counts` is how many
    objects each stands for, and `weights` its part in the distribution. A percentile is
    interpolated with each object at the middle of its own weight (Hazen).
    """
    cumulative = np.cumsum(weights, axis=1)
    total = cumulative[:, -1]
    # Bessel's correction, for unequal weights.
    freedom = total - divide(_dot(weights, weights), total)

    def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # About one of the values, so that the squares lose no digits to the mean.
        origin = values[:, values.shape[1] // 2]
        deviations = values - origin[:, None]
        weighted = weights * deviations
        offset = divide(weighted.sum(axis=1), total)
        squares = np.maximum(_dot(weighted, deviations) - total * offset**2, 0)
        return origin + offset, np.sqrt(
            divide(squares, np.where(freedom > 1e-12 * total, freedom, 0))
        )

    with np.errstate(divide="ignore", invalid="ignore"):  # a size of 0 has no logarithm
        geometric = np.exp(moments(np.log(ordered)))
    middles = cumulative - weights / 2
    targets = np.outer(total, list(PERCENTILES.values()))
    percentiles, below = np.empty_like(targets), np.empty((len(weights), limits.size))
    for row, sizes in enumerate(np.broadcast_to(ordered, weights.shape)):
        percentiles[row] = np.interp(targets[row], middles[row], sizes)
        if limits.size:
            smaller = np.searchsorted(sizes, limits)
            below[row] = np.where(smaller, cumulative[row, smaller - 1], 0)
    shares = divide(below, total[:, None])
    return np.column_stack([counts.sum(axis=1), *moments(ordered), percentiles, *geometric, shares])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)  # a threaded BLAS would take cores not offered


def resampling_weights(names: Sequence[str]) -> np.ndarray:
    """Return a (resample, name) array of weights for Rubin's Bayesian bootstrap.

    A name always gets the same weights, so the errors of two specimens that share images cancel.
    """
    weights = np.empty((len(names), RESAMPLES), np.float32)
    for row, name in enumerate(names):
        seed = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16])
        weights[row] = np.random.default_rng(seed).standard_exponential(RESAMPLES)
    return weights.T


def effective_freedom(u: np.ndarray, sampling: Sequence[tuple[np.ndarray, int]]) -> np.ndarray:
    """The degrees of freedom of `u`, from those of its `sampling` parts (JCGM 100, G.4)."""
    inverse = sum(divide(part, u) ** 4 / max(freedom, 1) for part, freedom in sampling)
    return 1 / np.fmax(inverse, 1e-9)


def share_interval(
    share: np.ndarray, u: np.ndarray, factor: np.ndarray, objects: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, for as many objects as would give `u`, and at most `objects`."""
    count = np.fmin(divide(share * (1 - share), u**2), objects)
    count = np.where(count > 0, count, objects)
    pull = factor**2 / count
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    lower, upper = ((share + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def adjust_together(p: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the chance that any of the tests would give so small a p (Westfall and Young).

    `errors` is (test, draw), and gives their correlation: a mean and a median are nearly one test.
    """
    deviations = centre(errors)[2]
    lengths = np.sqrt(_dot(deviations, deviations))
    tested = ~np.isnan(p) & (lengths > 0)
    if not tested.any():
        return p
    directions = deviations[tested] / lengths[tested, None]
    correlation = np.einsum("id,jd->ij", directions, directions)
    scores = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(correlation)), correlation, NULL_DRAWS, method="eigh"
    )
    least = np.sort(2 * ndtr(-np.abs(scores).max(axis=1)))
    return np.clip(np.searchsorted(least, p) / NULL_DRAWS, p, p * tested.sum())
