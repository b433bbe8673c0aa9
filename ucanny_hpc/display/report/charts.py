"""The data of the charts that the page draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ucanny_hpc.regions.status import Status
from ucanny_hpc.results.histograms import bin_edges, count_step
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples, along
from ucanny_hpc.stats.reduction import BLOCK_VALUES, slices

MOST_BINS = 32
# Enough for a smooth histogram. The figures beside it use every sample.
HISTOGRAM_SAMPLES = 100_000
PROFILE_LEVELS = 999
FEWEST_FOR_SIZES = 5
PERCENTILES = ["d10", "d50", "d90"]

Chart = dict[str, Any]


def plain(values: np.ndarray, digits: int = 8) -> list[float | None]:
    """Short numbers for JSON, which has no NaN."""
    finite = np.isfinite(values).tolist()
    pairs = zip(np.asarray(values, float).tolist(), finite, strict=True)
    return [float(f"{value:.{digits}g}") if known else None for value, known in pairs]


def histogram(values: np.ndarray, step: int = 0, weights: np.ndarray | None = None) -> Chart:
    edges = bin_edges(values, step, MOST_BINS)
    counts = np.histogram(values, edges, weights=weights)[0]
    start, stop = plain(edges[[0, -1]], 10)
    return {"from": start, "to": stop, "counts": counts.round(2).tolist()}


def size_histogram(
    diameters: np.ndarray, figures: xr.Dataset, axis: str, weights: np.ndarray | None = None
) -> Chart | None:
    """The objects' diameters, under the interval of each percentile."""
    if diameters.size < FEWEST_FOR_SIZES:
        return None
    rows = figures.sel(quantity=PERCENTILES)
    marks = np.transpose([rows[name].values for name in ("lower", "estimate", "upper")])
    return histogram(diameters.astype(np.float64), weights=weights) | {
        "marks": {name.upper(): plain(mark) for name, mark in zip(PERCENTILES, marks, strict=True)},
        "axis": axis,
        "unit": "Objects",
    }


def layer_histograms(data: xr.Dataset, measure: str) -> Iterator[dict[str, Chart]]:
    """For each layer, the histogram of its `values` and, if it ever merged, of its `regions`."""
    samples = Samples(data)
    measured, regions = Measure(samples, measure), Measure(samples, "region_area")
    own_step, region_step = count_step(measured), count_step(regions)
    shown = slice(HISTOGRAM_SAMPLES)
    for layers in slices(samples.layers.size, BLOCK_VALUES // max(samples.batch[shown].size, 1)):
        for values, region, status in zip(
            measured.read(layers, shown),
            regions.read(layers, shown),
            samples.read("status", layers, shown),
            strict=True,
        ):
            found = {}
            if (present := ~np.isnan(values)).any():
                found["values"] = histogram(values[present], own_step)
            if (merged := status == Status.MERGED).any():
                held = region[~np.isnan(region)]
                edges = bin_edges(held, region_step, MOST_BINS)
                apart = {"merged": np.histogram(region[merged], edges)[0].tolist()}
                name = "values" if measure == "region_area" else "regions"
                found[name] = histogram(held, region_step) | apart
            yield found


def edge_profiles(data: xr.Dataset) -> Iterator[Chart | None]:
    """Each layer's mean profile across its edge and its model's, in steps from `low` to `high`."""
    if "edge_profile" not in data:
        yield from [None] * along(data, "layer", "layer").size
        return
    both = [along(data, name, "layer", "depth") for name in ("edge_profile", "edge_fit")]
    for curves in np.stack(both, axis=1).astype(np.float64):
        low, high = np.fmin.reduce(curves, None), np.fmax.reduce(curves, None)
        if not high > low:
            yield None
            continue
        levels = np.nan_to_num(np.round(PROFILE_LEVELS * (curves - low) / (high - low)), nan=-1)
        seen, fitted = levels.astype(int).tolist()
        step = (high - low) / PROFILE_LEVELS
        yield {
            "low": float(f"{low:.7g}"),
            "step": float(f"{step:.5g}"),
            "seen": seen,
            "fit": fitted,
        }
