"""Each layer's estimate, uncertainty and interval."""

import json

import numpy as np
import xarray as xr

from ucanny_hpc.outlines.describing import edge_names
from ucanny_hpc.regions.status import Status
from ucanny_hpc.results.components import split_u
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.results.settling import judge
from ucanny_hpc.stats.intervals import check_interval, fewest_samples
from ucanny_hpc.stats.moments import divide, group_starts
from ucanny_hpc.stats.reduction import BLOCK_VALUES, Columns, describe, slices

RELIABLE_DETECTION = 0.95
MOSTLY_BRIDGED = 0.7
CONFIDENT = 0.75
IMPRECISE = 0.2  # u over the area
DOUBTED_IMAGE = 1 / 3  # of its objects are doubtful
JUDGED = ("area", 0.95, "symmetric")  # what `digits` waits for

_UNRELIABLE = f"detected in under {RELIABLE_DETECTION:.0%} of samples, mostly because"
FLAGS = {
    "cut": "the frame or the mask cuts it, so it has no area",
    "undetected": "no sample found it again, so it has no area",
    "opens": f"{_UNRELIABLE} its outline does not close",
    "merges": f"{_UNRELIABLE} it merges with a neighbour",
    "splits": f"{_UNRELIABLE} it splits into parts",
    "no_edge": "most of its outline has no edge under it, so it is as it was given",
    "saturated": "its edge is clipped, so the boundary was extrapolated",
    "doubtful": f"its confidence is under {CONFIDENT}, so it may be no object, a part, or several",
    "imprecise": f"its area's u is over {IMPRECISE:.0%} of that area",
    "few": "too few samples gave a value for there to be an interval",
    "unsettled": "more samples would be needed for the digits that were asked",
}
_FAILURE_FLAGS = {Status.OPEN: "opens", Status.MERGED: "merges", Status.SPLIT: "splits"}

# In the order of a summary's columns. Units of None are the measure's own.
COLUMNS = {
    "parent_layer": ("enclosing layer, 0 for none", "1"),
    "centroid_y": ("row of the centroid", "pixel"),
    "centroid_x": ("column of the centroid", "pixel"),
    "estimate": ("mean over the samples that gave a value", None),
    "u": ("standard uncertainty", None),
    "lower": ("lower end of the coverage interval", None),
    "upper": ("upper end of the coverage interval", None),
    "units": ("units of the estimate", "1"),
    "detection": ("fraction of samples in which the layer was matched", "1"),
    "flags": ("reasons for care, separated by spaces", "1"),
    "open_rate": ("fraction of samples in which the layer was open", "1"),
    "merged_rate": ("fraction of samples in which the layer was merged", "1"),
    "split_rate": ("fraction of samples in which the layer was split", "1"),
    "sample_count": ("samples that gave a value", "1"),
    "samples_missing": ("samples not yet computed", "1"),
    "coverage_attained": ("fraction of the values that lie in the interval", "1"),
    "estimate_error": ("Monte Carlo standard error of the estimate", None),
    "u_error": ("Monte Carlo standard error of u", None),
    "lower_error": ("Monte Carlo standard error of the lower end", None),
    "upper_error": ("Monte Carlo standard error of the upper end", None),
    "u_systematic": ("part of u that a repeated image would share: scale, blur and method", None),
    "u_random": ("the rest of u, by which repeated images would scatter", None),
    "u_shared": ("part of u_systematic that all layers share too", None),
    "u_own": ("the rest of u_systematic", None),
    "edge": ("likeliest kind of edge", "1"),
    "edge_shift": ("share by which the edge's model changed the area", "1"),
}


def summarise(
    data: xr.Dataset, measure: str = "area", *, coverage: float = 0.95, interval: str = "symmetric"
) -> xr.Dataset:
    """One row per layer. `attrs["notes"]` says what a reader of the rows should know."""
    check_interval(coverage, interval)
    samples = Samples(data)
    measured = Measure(samples, measure)
    columns = describe(
        measured.read,
        samples.layers.size,
        samples.batch,
        coverage=coverage,
        interval=interval,
        inputs=np.array([samples.per_sample("scale"), samples.per_sample("sigma")]),
    )
    rates = status_rates(samples)
    flags, verdict = _flags(samples.per_layer("cut") == 1, rates, columns["lower"]), list[str]()
    if "contact" in data:
        whole, doubtful = flags != "cut", samples.per_layer("confidence") < CONFIDENT
        for flag, raised in {
            "no_edge": samples.per_layer("contact") > MOSTLY_BRIDGED,
            "saturated": samples.per_layer("saturated") == 1,
            "doubtful": doubtful,
            "imprecise": _is_imprecise(samples, columns if measure == "area" else None),
        }.items():
            flags = np.where(raised & whole, np.strings.lstrip(flags + f" {flag}"), flags)
        verdict += _doubt(doubtful[whole])
    if (measure, coverage, interval) == JUDGED:
        unsettled, settling = judge(samples, columns)
        verdict += settling
        flags = np.where(unsettled, np.strings.lstrip(flags + " unsettled"), flags)
    columns |= {
        "parent_layer": samples.per_layer("parent_layer").astype(np.int64),
        "centroid_y": samples.per_layer("centroid_y"),
        "centroid_x": samples.per_layer("centroid_x"),
        "units": np.full(samples.layers.size, measured.units),
        "detection": rates[Status.MATCHED],
        "flags": flags,
        "open_rate": rates[Status.OPEN],
        "merged_rate": rates[Status.MERGED],
        "split_rate": rates[Status.SPLIT],
        **split_u(measured, columns),
    }
    if "edge_model" in data:
        models = samples.per_layer("edge_model"), samples.per_layer("edge_encoded")
        shift = np.where(samples.per_layer("cut") == 1, np.nan, samples.per_layer("edge_shift"))
        columns |= {"edge": edge_names(*models), "edge_shift": shift}
    summary = as_table(
        samples, columns, "layer", samples.layers, measured.units, coverage, interval
    )
    summary.attrs |= {"measure": measured.name, "title": measured.title, "dropped": _dropped(data)}
    summary.attrs["notes"] += verdict
    _add_obsarray_attributes(summary)
    return summary


def _is_imprecise(samples: Samples, area: Columns | None) -> np.ndarray:
    if area is None:
        read = Measure(samples, "area").read
        area = describe(read, samples.layers.size, samples.batch, coverage=0.95, interval=JUDGED[2])
    return area["u"] > IMPRECISE * area["estimate"]


def _doubt(doubtful: np.ndarray) -> list[str]:
    if doubtful.sum() <= DOUBTED_IMAGE * doubtful.size:
        return []
    return [
        f"This image is in doubt: {doubtful.sum():,} of its {doubtful.size:,} objects may be "
        "wrong, and others may be missing. Look at `ucanny preview`. Then crop or mask what is "
        "not specimen, set min_area, name objects with points, or give your own as objects."
    ]


def status_rates(samples: Samples) -> dict[Status, np.ndarray]:
    counts = {status: np.zeros(samples.layers.size, np.int64) for status in Status}
    for part in slices(samples.count, 4 * BLOCK_VALUES // max(samples.layers.size, 1)):
        block = samples.read("status", slice(None), part)
        for status, count in counts.items():
            count += np.count_nonzero(block == status.value, axis=1)
    return {status: divide(count, np.array(samples.count)) for status, count in counts.items()}


def _flags(cut: np.ndarray, rates: dict[Status, np.ndarray], lower: np.ndarray) -> np.ndarray:
    detection = rates[Status.MATCHED]
    main_failure = np.argmax([rates[status] for status in _FAILURE_FLAGS], axis=0)
    failure = np.array(list(_FAILURE_FLAGS.values()))[main_failure]
    flags = np.where(detection < RELIABLE_DETECTION, failure, "")
    flags = np.where(np.isnan(lower), np.strings.lstrip(flags + " few"), flags)
    return np.select([cut, detection == 0], ["cut", "undetected"], flags)


def as_table(
    samples: Samples,
    columns: Columns,
    dimension: str,
    index: np.ndarray,
    own_units: str,
    coverage: float,
    interval: str,
) -> xr.Dataset:
    columns["samples_missing"] = np.full(index.size, samples.missing)
    return xr.Dataset(
        {
            name: (dimension, columns[name], {"long_name": long_name, "units": units or own_units})
            for name, (long_name, units) in COLUMNS.items()
            if name in columns
        },
        coords={dimension: index},
        attrs={
            "coverage": coverage,
            "interval": str(interval),
            "samples": samples.count,
            "batches": len(group_starts(samples.batch)),
            "notes": _notes(samples, coverage),
        },
    )


def missing_note(samples: Samples) -> list[str]:
    if not samples.missing:
        return []
    return [
        f"Unfinished: {samples.missing:,} of {samples.missing + samples.count:,} samples are "
        f"missing, and these figures use the {samples.count:,} that are done. Run the same "
        "command again to finish."
    ]


def _notes(samples: Samples, coverage: float) -> list[str]:
    notes = missing_note(samples)
    if not samples.layers.size:
        notes.append(
            "No layers: no object was found. `ucanny preview` shows each stage. To measure one "
            "that you can see, give its place as points."
        )
    elif samples.count < (fewest := fewest_samples(coverage)):
        notes.append(
            f"Too few samples for an interval: {100 * coverage:g}% coverage needs at least "
            f"{fewest:,}, and there are {samples.count:,}."
        )
    return notes


def _dropped(data: xr.Dataset) -> str:
    counts = json.loads(data.attrs["dropped"])
    filters = ", ".join(f"{number:,} by {name}" for name, number in counts.items() if number)
    return filters and f"Regions left out of the layers: {filters}."


def _add_obsarray_attributes(summary: xr.Dataset) -> None:
    forms = {"u_shared": "systematic", "u_own": "random", "u_random": "random"}
    summary.variables["estimate"].attrs["unc_comps"] = list(forms)
    for name, form in forms.items():
        summary.variables[name].attrs |= {
            "err_corr_1_dim": "layer",
            "err_corr_1_form": form,
            "err_corr_1_params": [],
            "err_corr_1_units": [],
            "pdf_shape": "gaussian",
        }
