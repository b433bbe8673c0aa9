"""Estimates, uncertainties and intervals of many quantities, read once and in bounded memory."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from ucanny_hpc.stats.intervals import Tails, spare_count
from ucanny_hpc.stats.moments import (
    FEWEST_BATCHES,
    centre,
    divide,
    error_between_groups,
    group_starts,
    sum_of_squares,
)

# (quantities, samples) -> float64 of that shape, NaN where a sample gave no value.
Reader = Callable[[slice, slice], np.ndarray]
Columns = dict[str, np.ndarray]

BLOCK_VALUES = 4_000_000  # read at a time
HELD_VALUES = 25_000_000  # kept between blocks
MOST_GROUPS = 100
GROUPS_WITHOUT_BATCHES = 10


def describe(
    read: Reader,
    quantity_count: int,
    batch: np.ndarray,
    *,
    coverage: float = 0.95,
    interval: str = "symmetric",
    inputs: np.ndarray | None = None,
) -> Columns:
    """Describe each quantity over the samples that gave it a value (JCGM 101 7.6 and 7.7).

    `batch` holds each sample's batch number, in order. `inputs` is (input, sample): independent
    draws, whose linear effect on a quantity makes up its `u_explained`.

    Returns one array for each of `sample_count`, `estimate`, `u`, `lower`, `upper`,
    `coverage_attained`, `u_explained`, and the Monte Carlo standard errors `estimate_error`,
    `u_error`, `lower_error` and `upper_error`.
    """
    bounds = group_bounds(batch)
    if inputs is None:
        inputs = np.empty((0, batch.size))
    held = 4 * int(spare_count(batch.size, coverage)) + np.diff(bounds).max() + 16 * len(bounds)
    parts = [
        _describe_some(read, quantities, bounds, coverage, interval, inputs)
        for quantities in slices(quantity_count, HELD_VALUES // held)
    ]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if len(group_starts(batch)) < FEWEST_BATCHES:
        columns["estimate_error"] = divide(columns["u"], np.sqrt(columns["sample_count"]))
    return columns


def describe_one(
    values: np.ndarray, batch: np.ndarray, *, coverage: float = 0.95, interval: str = "symmetric"
) -> dict[str, float]:
    """Describe one quantity whose values are in memory."""
    columns = describe(
        lambda _, samples: values[None, samples], 1, batch, coverage=coverage, interval=interval
    )
    return {name: column.item() for name, column in columns.items()}


def slices(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover `length`; one empty slice if that is 0."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, max(length, 1), step)]


def group_bounds(batch: np.ndarray) -> np.ndarray:
    """Split the samples into groups of whole batches or, with too few batches, into equal parts."""
    if len(starts := group_starts(batch)) < FEWEST_BATCHES:
        return np.linspace(0, batch.size, GROUPS_WITHOUT_BATCHES + 1).astype(np.int64)
    chosen = np.linspace(0, len(starts), min(len(starts), MOST_GROUPS), endpoint=False)
    return np.r_[starts[chosen.astype(np.int64)], batch.size]


def _blocks(bounds: np.ndarray, quantity_count: int) -> Iterator[np.ndarray]:
    """The bounds of as many groups as may be read at once."""
    step = BLOCK_VALUES // max(quantity_count * np.diff(bounds).max(), 1)
    for groups in slices(len(bounds) - 1, step):
        yield bounds[groups.start : groups.stop + 1]


def _describe_some(
    read: Reader,
    quantities: slice,
    bounds: np.ndarray,
    coverage: float,
    interval: str,
    inputs: np.ndarray,
) -> Columns:
    tails = Tails(bounds[-1], coverage)
    input_origin = inputs[:, :1]
    groups: list[Columns] = []
    for block in _blocks(bounds, quantities.stop - quantities.start):
        values = read(quantities, slice(block[0], block[-1]))
        tails.add(values, len(groups) + np.repeat(range(len(block) - 1), np.diff(block)))
        for start, stop in pairwise(block):
            group = values[:, start - block[0] : stop - block[0]]
            draws = inputs[:, start:stop] - input_origin
            groups.append(_describe_group(group, draws))
    stacked = {name: np.stack([group[name] for group in groups], -1) for name in groups[0]}
    lower, upper, attained = tails.interval(interval)
    lower_error, upper_error = tails.errors(interval, stacked["count"])
    return _pool(stacked) | {
        "lower_error": lower_error,
        "upper_error": upper_error,
        "lower": lower,
        "upper": upper,
        "coverage_attained": attained,
    }


def _describe_group(values: np.ndarray, inputs: np.ndarray) -> Columns:
    count, mean, deviations = centre(values)
    present = (~np.isnan(values)).astype(np.float64)
    return {
        "count": count,
        "mean": mean,
        "squares": sum_of_squares(deviations),
        # einsum, because a threaded BLAS would take cores that the caller did not offer.
        "input_sums": np.einsum("is,qs->iq", inputs, present),
        "input_squares": np.einsum("is,qs->iq", inputs**2, present),
        "input_products": np.einsum("is,qs->iq", inputs, deviations),
    }


def _pool(groups: Columns) -> Columns:
    """Combine the groups, which lie along the last axis."""
    counts = groups["count"]
    count = counts.sum(axis=-1)
    group_count, mean_of_means, offsets = centre(groups["mean"])
    shift = divide((counts * offsets).sum(axis=-1), count)
    offsets -= shift[:, None]
    squares = groups["squares"] + counts * offsets**2
    total_squares = squares.sum(axis=-1)
    u = np.sqrt(divide(total_squares, count - 1))

    excess_squares = squares - counts * divide(total_squares, count)[:, None]
    variance_error = divide(error_between_groups(excess_squares, group_count), count - 1)

    products = (groups["input_products"] + groups["input_sums"] * offsets).sum(axis=-1)
    input_squares = groups["input_squares"].sum(axis=-1)
    input_squares -= divide(groups["input_sums"].sum(axis=-1) ** 2, count)
    explained_squares = np.nansum(divide(products**2, input_squares), axis=0)

    return {
        "sample_count": count,
        "estimate": mean_of_means + shift,
        "u": u,
        "u_explained": np.minimum(np.sqrt(divide(explained_squares, count - 1)), u),
        "estimate_error": divide(error_between_groups(counts * offsets, group_count), count),
        "u_error": np.where(u == 0, 0, divide(variance_error, 2 * u)),
    }
