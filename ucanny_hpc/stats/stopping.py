"""When a Monte Carlo run has enough samples (JCGM 101:2008, 7.9)."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ucanny_hpc.stats.moments import divide

# Counts tie heavily, so a few batches often agree on an interval's end by chance.
FEWEST_BATCHES_TO_STOP = 10
# A quantity that is present more rarely would multiply the cost of all the others.
RAREST_AWAITED = 0.1
LEAST_GROWTH, MOST_GROWTH = 1.25, 4.0
ERRORS = ("estimate_error", "u_error", "lower_error", "upper_error")


def last_place(u: ArrayLike, digits: int) -> np.ndarray:
    """The l for which u is written c x 10^l, c being an integer of `digits` digits.

    NaN where u is zero or NaN.
    """
    u = np.asarray(u, np.float64)
    positive = np.where(u > 0, u, np.nan)
    place = np.floor(np.log10(positive)) - digits + 1
    # To two digits 0.0996 is 0.10, not 0.100.
    return place + (np.round(positive / 10.0**place) >= 10**digits)


def numerical_tolerance(u: ArrayLike, digits: int) -> np.ndarray:
    """Half a unit in the last of u's significant digits (7.9.2), and 0 where u is 0."""
    return np.where(np.asarray(u) == 0, 0, 10.0 ** last_place(u, digits) / 2)


def is_stable(results: Mapping, batch_count: int, digits: int) -> np.ndarray:
    """Whether each quantity's estimate, u and interval have settled to `digits` digits of u.

    `results` is a summary, or what `reduction.describe` returns. Twice each of the four Monte Carlo
    errors must be within the tolerance (7.9.4). A quantity with u = 0 has errors of 0, so it
    settles as soon as there are enough batches; one with no interval never does.
    """
    within = _spread(results) <= numerical_tolerance(results["u"], digits)
    return within & (batch_count >= FEWEST_BATCHES_TO_STOP)


def growth_needed(results: Mapping, sample_count: int, batch_count: int, digits: int) -> float:
    """By what factor the samples should grow before they are judged again, or 1 to stop.

    Errors fall as the root of the count. Early ones are rough, so one step is bounded.
    """
    if batch_count < FEWEST_BATCHES_TO_STOP:
        return FEWEST_BATCHES_TO_STOP / batch_count
    awaited = ~is_stable(results, batch_count, digits)
    awaited &= results["sample_count"] >= RAREST_AWAITED * sample_count
    if not awaited.any():
        return 1
    excess = divide(_spread(results), numerical_tolerance(results["u"], digits))[awaited]
    factor = np.nan_to_num(excess.max() ** 2, nan=MOST_GROWTH)
    return float(np.clip(factor, LEAST_GROWTH, MOST_GROWTH))


def _spread(results: Mapping) -> np.ndarray:
    return 2 * np.max([results[name] for name in ERRORS], axis=0)
