"""Open a store for analysis."""

import os

import xarray as xr

import ucanny_hpc.api.accessor  # noqa: F401
from ucanny_hpc.store.reading import open_store


def open(path: str | os.PathLike[str]) -> xr.Dataset | xr.DataTree:
    """Open a store, or one case of a sweep, as a Dataset, or a whole sweep as a DataTree.

    Values are read when they are used, and `.ucanny` has the summaries and plots.

    Args:
        path: The store's folder, or "STORE/CASE".

    >>> ucanny_hpc.open("cells.zarr").area.dims
    ('sample', 'layer')
    """
    return open_store(path)
