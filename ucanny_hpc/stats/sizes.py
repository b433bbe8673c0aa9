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


def sort_together(sizes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each row of sizes, with its weights. A size of NaN gets no weight."""
    pairs = np.empty((*sizes.shape, 2), "<f4")
    pairs[..., 0], pairs[..., 1] = weights, sizes
    if (absent := np.isnan(sizes)).any():
        pairs[absent] = 0, np.fmax.reduce(sizes, axis=None, initial=0)
    # Read as one double, a pair sorts by its size, several times faster than through argsort.
    pairs.view("<f8")[..., 0].sort()
    return pairs[..., 1].astype(np.float64), pairs[..., 0].astype(np.float64)


def describe_sizes(ordered: np.ndarray, weights: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return, for each row of objects, FIGURES after the count and the share below each limit.

    `ordered` holds sizes that rise along each row, or one row for all. A percentile is
    interpolated with each object at the middle of its own weight (Hazen).
    """
    cumulative = np.cumsum(weights, axis=1)
    total = cumulative[:, -1]
    # Bessel's correction, for unequal weights. One object alone has no spread.
    freedom = total - divide(_dot(weights, weights), total)
    freedom[freedom < 1e-12 * total] = 0

    def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = divide(_dot(weights, values), total)
        squares = values - mean[:, None]
        squares *= squares
        return mean, np.sqrt(divide(_dot(weights, squares), freedom))

    with np.errstate(divide="ignore", invalid="ignore"):  # a size of 0 has no logarithm
        geometric = np.exp(moments(np.log(ordered)))
    targets = np.outer(total, list(PERCENTILES.values()))
    percentiles = np.full(targets.shape, np.nan)
    below = np.zeros((len(weights), limits.size))
    ordered_rows = np.broadcast_to(ordered, weights.shape)
    for row in np.flatnonzero(total > 0):
        # Only the objects around each percentile matter, and those without weight never.
        near = np.searchsorted(cumulative[row], targets[row])[:, None] + (-1, 0, 1)
        near = np.unique(near.clip(0, np.searchsorted(cumulative[row], total[row])))
        middles = cumulative[row, near] - weights[row, near] / 2
        percentiles[row] = np.interp(targets[row], middles, ordered_rows[row, near])
        smaller = np.searchsorted(ordered_rows[row], limits)
        below[row] = np.where(smaller, cumulative[row, smaller - 1], 0) / total[row]
    return np.column_stack([*moments(ordered), percentiles, *geometric, below])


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
