"""How the errors of layers move together."""

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.stats.correlation import correlate
from ucanny_hpc.stats.reduction import BLOCK_VALUES, describe, slices

MAX_LAYERS = 4000


def correlation(data: xr.Dataset, measure: str = "area") -> xr.DataArray:
    samples = Samples(data)
    if (count := samples.layers.size) > MAX_LAYERS:
        raise InputError(
            f"A correlation matrix holds at most {MAX_LAYERS:,} layers, not {count:,}. "
            "Select some first, with data.sel(layer=...)."
        )
    measured = Measure(samples, measure)
    parts = slices(samples.count, BLOCK_VALUES // max(count, 1))
    means = describe(measured.read, count, samples.batch[parts[0]])["estimate"]
    matrix = correlate((measured.read(slice(None), part) for part in parts), np.nan_to_num(means))
    return xr.DataArray(
        matrix,
        coords={"layer": samples.layers, "other_layer": samples.layers},
        name="correlation",
        attrs={"long_name": f"correlation of {measured.title.lower()}", "units": "1"},
    )
