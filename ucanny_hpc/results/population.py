"""The figures of one image's objects together, with the uncertainty of measuring them."""

import numpy as np
import xarray as xr

from ucanny_hpc.results.samples import Samples, require
from ucanny_hpc.results.summary import as_table, summarise
from ucanny_hpc.stats.intervals import check_interval
from ucanny_hpc.stats.reduction import describe

POPULATION = {
    "object_count": "Objects",
    "total_area": "Total area",
    "mean_diameter": "Mean diameter",
    "d10": "D10",
    "d50": "D50",
    "d90": "D90",
}


def summarise_population(
    data: xr.Dataset, *, coverage: float = 0.95, interval: str = "symmetric"
) -> xr.Dataset:
    """One row for each figure of the population, which every sample takes from its own regions."""
    check_interval(coverage, interval)
    samples = Samples(data)

    def read(quantities: slice, part: slice) -> np.ndarray:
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
    objects = (summary["parent_layer"].values == 0) & (summary["detection"].values >= 0.5)
    return summary["estimate"].values[objects]
