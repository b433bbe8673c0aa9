"""Every measure of every object, with one row for each object."""

import numpy as np
import xarray as xr

from ucanny_hpc.results.measures import held_measures
from ucanny_hpc.results.summary import summarise

ALL = "all"
# The names that the columns of one measure's summary get.
OF_EACH = {"estimate": "{}", "u": "u_{}", "lower": "{}_lower", "upper": "{}_upper"}
_OF_THE_OBJECT = ("parent_layer", "centroid_y", "centroid_x", "detection", "flags")
_DESCRIPTIONS = ("confidence", "contact", "intensity", "contrast")


def summarise_all(
    data: xr.Dataset, *, coverage: float = 0.95, interval: str = "symmetric"
) -> xr.Dataset:
    summaries = {
        name: summarise(data, name, coverage=coverage, interval=interval)
        for name in held_measures(data)
    }
    area = summaries["area"]
    table = area[list(_OF_THE_OBJECT)]
    for name, summary in summaries.items():
        for column, pattern in OF_EACH.items():
            values, attrs = summary[column].values, summary[column].attrs
            long_name = f"{summary.attrs['title']}: {attrs['long_name']}"
            table[pattern.format(name)] = (
                "layer",
                values,
                {"long_name": long_name, "units": attrs["units"]},
            )
    for name in (name for name in _DESCRIPTIONS if name in data):
        table[name] = "layer", np.atleast_1d(data[name].values), data[name].attrs
    for name in ("length_units", "area_units"):
        table[name] = "layer", np.full(area.sizes["layer"], data.attrs[name])
    return table.assign_attrs(measure=ALL, title="All measures")
