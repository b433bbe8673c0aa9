"""Means and standard deviations that skip NaN, and their errors from independent groups."""

import numpy as np

# With fewer, the error estimated between batches is itself uncertain by more than a third.
FEWEST_BATCHES = 5


def divide(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def centre(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, the mean, and each value's deviation from it (0 for NaN), along the last axis."""
    absent = np.isnan(values)
    count = values.shape[-1] - np.count_nonzero(absent, axis=-1)
    # Sums are taken about one of the values, so that equal values deviate by exactly zero.
    origin = np.fmax.reduce(values, axis=-1, initial=np.nan)
    deviations = values - origin[..., None]
    np.copyto(deviations, 0, where=absent)
    offset = divide(deviations.sum(axis=-1), count)
    deviations -= offset[..., None]
    np.copyto(deviations, 0, where=absent)
    return count, origin + offset, deviations


def sum_of_squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", values, values)


def standard_deviation(count: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    return np.sqrt(divide(sum_of_squares(deviations), count - 1))


def error_between_groups(shares: np.ndarray, group_count: np.ndarray) -> np.ndarray:
    """The standard error of a statistic, from each independent group's share of its deviation.

    For a mean of M values a group's share is the sum of its deviations over M. With equal groups
    this is the SD of the groups' means over sqrt(h), as in JCGM 101 7.9.4; it also holds when
    failed samples make the groups unequal.
    """
    return np.sqrt(sum_of_squares(shares) * divide(group_count, group_count - 1))


def group_starts(labels: np.ndarray) -> np.ndarray:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.r_[labels.size > 0, labels[1:] != labels[:-1]])
