"""Coverage intervals from order statistics (JCGM 101:2008, 7.7).

Samples lie along the last axis, and NaN marks a sample that gave no value.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.stats.moments import centre, standard_deviation

HALVES = 40  # with these, chance adds about a ninth to the uncertainty of an error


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
        self._least, self._negated_greatest = _Least(self.length), _Least(self.length)

    def add(self, values: np.ndarray, groups: np.ndarray | int = 0) -> None:
        """Add samples, with the number, under 256, of the independent group that each is from."""
        values = np.asarray(values, np.float64)
        self.count = self.count + np.count_nonzero(~np.isnan(values), axis=-1)
        groups = np.broadcast_to(np.asarray(groups, np.uint8), values.shape)
        self._least.add(values, groups)
        self._negated_greatest.add(-values, groups)

    def interval(self, kind: str) -> Interval:
        ascending = np.sort(self._least.values, axis=-1)
        descending = -np.sort(self._negated_greatest.values, axis=-1)
        lower, upper = self._ends(ascending, descending, self.count, kind)
        outside = (ascending < lower[..., None]).sum(-1) + (descending > upper[..., None]).sum(-1)
        attained = 1 - outside / np.maximum(self.count, 1)
        return Interval(lower, upper, np.where(np.isnan(lower), np.nan, attained))

    def errors(self, kind: str, counts: np.ndarray) -> np.ndarray:
        """The standard errors of both ends, given each group's count along the last axis.

        The ends of random halves of the groups scatter as those of whole new runs would (the
        delete-d jackknife). Those of single groups do not, wherever a tail has a gap.
        """
        groups = counts.shape[-1]
        taken = (groups + 1) // 2
        random = np.random.RandomState(0)  # its stream is the same in every NumPy
        halves = [random.permutation(groups) < taken for _ in range(HALVES)]
        tails = zip(halves, self._least.of(halves), self._negated_greatest.of(halves), strict=True)
        ends = [self._ends(least, -negated, counts @ half, kind) for half, least, negated in tails]
        count, _, deviations = centre(np.stack(ends, axis=-1))
        return standard_deviation(count, deviations) * np.sqrt(taken / (groups - taken))

    def _ends(
        self, ascending: np.ndarray, descending: np.ndarray, count: np.ndarray, kind: str
    ) -> np.ndarray:
        spare = spare_count(count, self.coverage)[..., None]
        if kind == IntervalKind.SYMMETRIC:
            rank = (spare + 1) // 2
        else:
            ranks = np.arange(1, self.length + 1)
            widths = np.take_along_axis(descending, np.maximum(spare - ranks, 0), -1) - ascending
            rank = 1 + np.argmin(np.where(ranks <= spare, widths, np.inf), axis=-1, keepdims=True)
        lower = np.take_along_axis(ascending, np.maximum(rank - 1, 0), -1)
        upper = np.take_along_axis(descending, np.maximum(spare - rank, 0), -1)
        return np.where(spare > 0, [lower, upper], np.nan)[..., 0]


class _Least:
    """The least values of a stream, in no order, and the group of each."""

    def __init__(self, length: int) -> None:
        # Infinity stands for no value, since NumPy selects far more slowly among NaN.
        self.values, self.groups = np.full(length, np.inf), np.zeros(length, np.uint8)

    def add(self, values: np.ndarray, groups: np.ndarray) -> None:
        length = self.values.shape[-1]
        values, groups = (
            np.concatenate([np.broadcast_to(old, (*new.shape[:-1], length)), new], axis=-1)
            for old, new in ((self.values, np.fmin(values, np.inf)), (self.groups, groups))
        )
        kept = np.argpartition(values, length - 1, axis=-1)[..., :length]
        self.values, self.groups = (np.take_along_axis(a, kept, -1) for a in (values, groups))

    def of(self, choices: list[np.ndarray]) -> Iterator[np.ndarray]:
        """Each choice of groups' values in order. The last one kept stands for any that follow."""
        last, groups = self.values.max(axis=-1, keepdims=True), self.groups.astype(np.intp)
        for chosen in choices:
            passed_over = np.where(chosen, -np.inf, np.inf)[groups]
            yield np.sort(np.clip(passed_over, self.values, last), axis=-1)
