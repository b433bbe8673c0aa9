"""Compare two runs."""

import os

import xarray as xr

from ucanny_hpc.api import opening
from ucanny_hpc.results import comparison
from ucanny_hpc.results.sweeps import one_case

Results = xr.Dataset | xr.DataTree | str | os.PathLike[str]


def compare(
    a: Results,
    b: Results,
    measure: str = "area",
    *,
    margin: str | float = "0.2u",
    same_objects: bool = False,
) -> xr.Dataset:
    """Test whether two runs of one image agree. To compare two specimens, use `sizes`.

    There is a row for each pair of overlapping layers, and `attrs["conclusion"]` says what may be
    concluded.

    Args:
        a: A store or one case of a sweep, as a path or opened.
        b: Likewise. Differences are b less a.
        measure: What to compare, such as "area" or "diameter".
        margin: The largest difference of estimates that does not matter: a multiple of u
            ("0.2u"), a percentage of the estimate ("1%"), or a number in the units of `a`.
        same_objects: Two different images show the same objects in the same places.

    >>> other = ucanny_hpc.run("cells.tif", "random.zarr", sampler="random")
    >>> set(ucanny_hpc.compare("cells.zarr", other, margin="1u").verdict.values.tolist())
    {'equivalent'}
    """
    first, second = opened(a), opened(b)
    if not same_objects:
        comparison.require_one_image(first, second)
    return comparison.compare(one_case(first), one_case(second), measure, margin=margin)


def opened(results: Results) -> xr.Dataset | xr.DataTree:
    return opening.open(results) if isinstance(results, str | os.PathLike) else results
