"""Sobol' indices of groups of inputs, by the estimators of Azzini, Mara and Rosati (2021).

Each sample has two independent draws of every input, A and B. For one group, `only` is the result
with that group from B and the rest from A, and `others` is the result the other way round. Then

    first order = 2 sum (A - only)(others - B) / V
    total       = sum [(A - only)^2 + (others - B)^2] / V
    V           = sum [(A - B)^2 + (only - others)^2]

The first order never exceeds the total, and the two are equal if the group interacts with no other.
"""

import numpy as np
from scipy.special import stdtrit

from ucanny_hpc.stats.moments import divide, error_between_groups
from ucanny_hpc.stats.reduction import Columns

INDICES = ("first_order", "total")


def sobol_terms(a: np.ndarray, b: np.ndarray, only: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return, stacked, each sample's terms of the first order, the total, V and the count.

    If any of a sample's four results is NaN, all of its terms are 0.
    """
    here, there = a - only, others - b
    spread = (a - b) ** 2 + (only - others) ** 2
    terms = np.stack([2 * here * there, here**2 + there**2, spread, np.ones_like(spread)])
    return np.where(np.isnan(spread), 0, terms)


def sobol_indices(sums: np.ndarray, coverage: float = 0.95) -> Columns:
    """Return both indices, their confidence intervals, and the `sample_count` that they used.

    `sums` holds `sobol_terms`, summed over each of the independent batches along the last axis.
    The indices are NaN where the result never varies.
    """
    *numerators, spread, count = sums
    whole, batches = spread.sum(axis=-1), np.count_nonzero(count, axis=-1)
    factor = stdtrit(np.where(batches > 1, batches - 1, np.nan), (1 + coverage) / 2)
    columns = {"sample_count": count.sum(axis=-1).astype(np.int64)}
    for name, numerator in zip(INDICES, numerators, strict=True):
        index = divide(numerator.sum(axis=-1), whole)
        error = divide(error_between_groups(numerator - index[..., None] * spread, batches), whole)
        for suffix, side in (("", 0), ("_lower", -factor * error), ("_upper", factor * error)):
            columns[name + suffix] = np.clip(index + side, 0, 1)
    return columns
