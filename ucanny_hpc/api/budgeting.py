"""Find which inputs the uncertainty comes from."""

import os
from typing import Any

import xarray as xr

from ucanny_hpc.api.running import run
from ucanny_hpc.results.budget import check_measure


def budget(
    image: Any, store: str | os.PathLike[str], *, measure: str = "area", **options: Any
) -> xr.Dataset:
    """Run a study with the extra samples that a budget needs, and return its Sobol' indices.

    The store is an ordinary one as well: `ucanny_hpc.open(store).ucanny` has its `summary()`, and
    this table again as `budget()`.

    Args:
        image: As for `run`.
        store: The folder for the results.
        measure: "area" or "pixel_area".
        **options: Anything else that `run` takes.

    >>> shares = ucanny_hpc.budget("cells.tif", "budget.zarr", pixel_size_uncertainty="1%")
    >>> bool(shares.first_order.sel(layer=1, group="scale") > 0.9)
    True
    """
    check_measure(measure)
    options["budget"] = True
    return run(image, store, **options).ucanny.budget(measure)
