"""The figures of one image's objects together, with the uncertainty of measuring them."""

import numpy as np
import xarray as xr

from ucanny_hpc.outlines.table import POPULATION
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples, along, require
from ucanny_hpc.results.summary import as_table, summarise
from ucanny_hpc.stats.intervals import check_interval
from ucanny_hpc.stats.moments import divide
from ucanny_hpc.stats.reduction import BLOCK_VALUES, describe, slices

COUNTED_DETECTION = 0.5


def summarise_population(
    data: xr.Dataset, *, coverage: float = 0.95, interval: str = "symmetric"
) -> xr.Dataset:
    """One row for each figure: those that the samples stored, or those of a selection of layers."""
    check_interval(coverage, interval)
    samples = Samples(data)
    selected = _is_selection(samples)

    def read(quantities: slice, part: slice) -> np.ndarray:
        if selected:
            return _of_selection(samples, part)[quantities]
        rows = [samples.per_sample(name, part) for name in list(POPULATION)[quantities]]
        return np.array(rows, np.float64)

    columns = describe(read, len(POPULATION), samples.batch, coverage=coverage, interval=interval)
    columns["units"] = np.array([require(data, name).attrs["units"] for name in POPULATION])
    names = np.array(list(POPULATION))
    population = as_table(samples, columns, "quantity", names, "see units", coverage, interval)
    return population.assign_attrs(title="Population")


def object_diameters(data: xr.Dataset) -> np.ndarray:
    """The estimated diameters of the outermost layers that most samples detect."""
    summary = summarise(data, "diameter")
    objects = ~is_nested(Samples(data)) & (summary["detection"].values >= COUNTED_DETECTION)
    return summary["estimate"].values[objects]


def is_nested(samples: Samples) -> np.ndarray:
    """Whether each layer lies inside another of those that are selected."""
    return np.isin(samples.per_layer("parent_layer"), samples.layers)


def _is_selection(samples: Samples) -> bool:
    # Dataset.where keeps the layers that it does not select, and blanks them.
    selected = samples.layers[~np.isnan(samples.per_layer("parent_layer"))]
    reference = along(samples.data, "reference", "y", "x")
    return not np.isin(reference[reference > 0], selected).all()


def _of_selection(samples: Samples, part: slice) -> np.ndarray:
    """The (figure, sample) values of POPULATION, for the outermost of the selected layers."""
    outermost, measured = np.flatnonzero(~is_nested(samples)), Measure(samples, "area")
    blocks = []
    for block in slices(part.stop - part.start, BLOCK_VALUES // max(outermost.size, 1)):
        areas = measured.read(outermost, slice(part.start + block.start, part.start + block.stop))
        count = np.count_nonzero(~np.isnan(areas), axis=0)
        diameters = 2 * np.sqrt(areas / np.pi)
        percentiles = np.full((3, count.size), np.nan)
        if count.any():
            percentiles[:, count > 0] = np.nanpercentile(diameters[:, count > 0], [10, 50, 90], 0)
        mean = divide(np.nansum(diameters, axis=0), count)
        blocks.append([count, np.nansum(areas, axis=0), mean, *percentiles])
    return np.concatenate(blocks, axis=1)
