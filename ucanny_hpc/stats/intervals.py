"""Coverage intervals from order statistics (JCGM 101:2008, 7.7).

Samples lie along the last axis, and NaN marks a sample that gave no value.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ucanny_hpc.errors import InputError


class IntervalKind(StrEnum):
    SYMMETRIC = "symmetric"
    SHORTEST = "shortest"


class Interval(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray
    attained: np.ndarray  # the fraction of values inside, which ties raise above the coverage


def coverage_interval(
    values: np.ndarray, coverage: float = 0.95, kind: str = "symmetric"
) -> Interval:
    """The interval [y(r), y(r + q)] of M sorted values, where q = floor(pM + 1/2).

    The symmetric interval has r = (M - q + 1) // 2, and the shortest the r of least width.
    There is none, and the ends are NaN, when q = M.

    >>> coverage_interval(np.arange(1.0, 101.0)).lower
    array(3.)
    """
    tails = Tails(values.shape[-1], coverage)
    tails.add(values)
    return tails.interval(kind)


def spare_count(count: np.ndarray | int, coverage: float) -> np.ndarray:
    """M - q: how many intervals of this coverage M values offer."""
    # Rounded first, or 0.95 * M can fall a hair short of a half and lose a rank.
    return count - np.floor(np.round(coverage * count, 6) + 0.5).astype(np.int64)


def fewest_samples(coverage: float) -> int:
    """The smallest M that has an interval."""
    return int(np.round(0.5 / (1 - coverage), 6)) + 1


def check_interval(coverage: float, kind: str) -> None:
    if not 0 < coverage < 1:
        raise InputError(f"coverage is a fraction between 0 and 1, such as 0.95, not {coverage}.")
    if kind not in tuple(IntervalKind):
        raise InputError(f"interval is 'symmetric' or 'shortest', not {kind!r}.")


class Tails:
    """The least and the greatest values of a stream of at most `capacity` samples.

    Every candidate interval starts among the M - q least values and ends among the M - q greatest,
    so these give exact 95% intervals from a tenth of the memory.
    """

    def __init__(self, capacity: int, coverage: float) -> None:
        self.coverage = coverage
        self.length = max(int(spare_count(capacity, coverage)), 1)
        self.count: np.ndarray = np.zeros((), np.int64)
        self._least: np.ndarray | None = None
        self._negated_greatest: np.ndarray | None = None

    def add(self, values: np.ndarray) -> None:
        values = np.asarray(values, np.float64)
        self.count = self.count + np.count_nonzero(~np.isnan(values), axis=-1)
        self._least = self._keep_least(self._least, values)
        self._negated_greatest = self._keep_least(self._negated_greatest, -values)

    def _keep_least(self, kept: np.ndarray | None, values: np.ndarray) -> np.ndarray:
        if kept is None:
            kept = np.full((*values.shape[:-1], self.length), np.nan)
        candidates = np.concatenate([kept, values], axis=-1)
        candidates.partition(self.length - 1, axis=-1)
        return candidates[..., : self.length].copy()

    def interval(self, kind: str) -> Interval:
        assert self._least is not None and self._negated_greatest is not None
        ascending = np.sort(self._least, axis=-1)
        descending = -np.sort(self._negated_greatest, axis=-1)
        spare = spare_count(self.count, self.coverage)[..., None]

        if kind == IntervalKind.SYMMETRIC:
            rank = (spare + 1) // 2
        else:
            ranks = np.arange(1, self.length + 1)
            widths = np.take_along_axis(descending, np.maximum(spare - ranks, 0), -1) - ascending
            rank = 1 + np.argmin(np.where(ranks <= spare, widths, np.inf), axis=-1, keepdims=True)

        lower = np.take_along_axis(ascending, np.maximum(rank - 1, 0), -1)
        upper = np.take_along_axis(descending, np.maximum(spare - rank, 0), -1)
        outside = (ascending < lower).sum(-1, keepdims=True)
        outside += (descending > upper).sum(-1, keepdims=True)
        attained = 1 - outside / np.maximum(self.count, 1)[..., None]
        return Interval(
            *(np.where(spare > 0, part, np.nan)[..., 0] for part in (lower, upper, attained))
        )
