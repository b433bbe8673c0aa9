"""The share of each layer's variance that comes from each group of inputs."""

from itertools import pairwise

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.results import sweeps
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.results.summary import RELIABLE_DETECTION, summarise
from ucanny_hpc.settings.inputs import GROUPS
from ucanny_hpc.stats.moments import divide
from ucanny_hpc.stats.reduction import BLOCK_VALUES, group_bounds, slices
from ucanny_hpc.stats.sensitivity import INDICES, sobol_indices, sobol_terms

MEASURES = ("area", "pixel_area")
OF_THE_SUMMARY = ("estimate", "u", "units", "detection", "flags")
MEANINGS = {
    "first_order": "share of the variance from this group alone",
    "total": "share of the variance from this group and its interactions",
    "failure_first_order": "share of the variance of being matched, from this group alone",
    "failure_total": "share of the variance of being matched, with the group's interactions",
}


def check_measure(measure: str) -> None:
    if measure not in MEASURES:
        raise InputError(f"A budget's measure is {' or '.join(MEASURES)}, not {measure!r}.")


def budget(results: xr.Dataset | xr.DataTree, measure: str, coverage: float) -> xr.Dataset:
    """Sobol' indices along `layer` and `group`, or for a sweep along `row` and `group`."""
    check_measure(measure)
    if not sweeps.is_sweep(results):
        return _of_one_study(sweeps.one_case(results), measure, coverage)
    budgets = {
        name: _of_one_study(data, measure, coverage) for name, data in sweeps.cases(results).items()
    }
    tables = [
        sweeps.stack(results, {name: own.sel(group=group) for name, own in budgets.items()})
        for group in GROUPS
    ]
    by_group = [name for name, column in next(iter(budgets.values())).items() if column.ndim > 1]
    joined = {
        name: (("row", "group"), np.transpose([t[name] for t in tables])) for name in by_group
    }
    return tables[0].assign(joined).assign_coords(group=list(GROUPS))


def as_rows(table: xr.Dataset) -> xr.Dataset:
    """One row for each layer and group."""
    (index,) = table["u"].dims
    rows = table.to_dataframe([index, "group"]).reset_index().drop(columns="row", errors="ignore")
    names = [name for name in rows if name != "group"]
    names.insert(names.index("layer") + 1, "group")
    return xr.Dataset({name: ("row", rows[name].to_numpy()) for name in names}, attrs=table.attrs)


def _of_one_study(data: xr.Dataset, measure: str, coverage: float) -> xr.Dataset:
    if f"mixed_{measure}" not in data:
        raise InputError(
            "This store holds no budget. Make one with `ucanny budget IMAGE -o NEW_STORE`, "
            "or with ucanny_hpc.budget."
        )
    summary, samples = summarise(data, measure, coverage=coverage), Samples(data)
    values, failures = (sobol_indices(sums, coverage) for sums in _sums(samples, measure))
    used = divide(values["sample_count"], np.array(samples.count))
    columns = {
        "contribution": (
            summary["u"].values[:, None] * np.sqrt(values["first_order"]),
            "u times the root of the first-order index",
        ),
        "used": (used, "fraction of samples whose four results all matched the layer"),
    }
    for prefix, found in (("", values), ("failure_", failures)):
        for index in INDICES:
            name = prefix + index
            columns[name] = found[index], MEANINGS[name]
            for end in ("lower", "upper"):
                columns[f"{name}_{end}"] = found[f"{index}_{end}"], f"{end} confidence limit"
    table = summary[list(OF_THE_SUMMARY)].assign(
        {
            name: (("layer", "group"), column, {"long_name": long_name, "units": "1"})
            for name, (column, long_name) in columns.items()
        }
    )
    table.coords["group"] = list(GROUPS)
    table["contribution"].attrs["units"] = summary["u"].attrs["units"]
    del table["estimate"].attrs["unc_comps"]
    return table.assign_attrs(notes=summary.attrs["notes"] + _failure_note(table))


def _sums(samples: Samples, measure: str) -> np.ndarray:
    """(value or failure, term, layer, group, batch): the terms of the estimators, by batch."""
    varied = samples.data[f"mixed_{measure}"].attrs["groups"].split()
    bounds = group_bounds(samples.batch)
    sums = np.zeros((2, 4, samples.layers.size, len(GROUPS), len(bounds) - 1))
    width = (2 + 2 * len(varied)) * max(samples.layers.size, 1)
    for block in slices(samples.count, BLOCK_VALUES // width):
        values = np.concatenate(
            [
                samples.read(measure, slice(None), block)[None],
                samples.read_mixes(f"mixed_{measure}", block),
            ]
        )
        spans = list(pairwise(np.clip(bounds, block.start, block.stop) - block.start))
        for own, (a, b, *mixed) in zip(sums, (values, 1.0 * np.isnan(values)), strict=True):
            for column, group in enumerate(GROUPS):
                pair = mixed[varied.index(group) :: len(varied)] if group in varied else (a, b)
                terms = sobol_terms(a, b, *pair)
                for batch, (start, stop) in enumerate(spans):
                    own[..., column, batch] += terms[..., start:stop].sum(axis=-1)
    return sums


def is_partial(table: xr.Dataset) -> np.ndarray:
    """Whether failed samples have thinned a layer's budget enough to mislead."""
    least = table["used"].min("group", skipna=False).values
    return (least < RELIABLE_DETECTION) & (table["flags"].values != "cut")


def _failure_note(table: xr.Dataset) -> list[str]:
    if not is_partial(table).any():
        return []
    return [
        f"Where under {RELIABLE_DETECTION:.0%} of samples are used, the shares describe only "
        "those in which the layer was matched. They may understate the inputs that make it fail."
    ]
