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

    It takes all that `run` takes, and resumes likewise. The store is an ordinary one as well:
    `ucanny_hpc.open(store).ucanny` has its `summary()`, and this table again as `budget()`.

    >>> shares = budget("cells.tif", "budget.zarr", pixel_size_uncertainty="1%")  # doctest: +SKIP
    >>> shares.first_order.sel(layer=3, group="noise")  # doctest: +SKIP
    """
    check_measure(measure)
    options["budget"] = True
    return run(image, store, **options).ucanny.budget(measure)
