"""Compare two runs."""

import os

import xarray as xr

from ucanny_hpc.api import opening
from ucanny_hpc.results import comparison
from ucanny_hpc.results.sweeps import one_case

Results = xr.Dataset | xr.DataTree | str | os.PathLike[str]


def compare(
    a: Results, b: Results, measure: str = "area", *, margin: str | float = "0.2u"
) -> xr.Dataset:
    """Test whether two runs agree: stores, cases of a sweep, or their Datasets.

    There is a row for each pair of overlapping layers, and `attrs["conclusion"]` says what may be
    concluded. `margin` is the largest difference of estimates that does not matter: a multiple of
    u ("0.2u"), a percentage of the estimate ("1%"), or a number in the units of `a`.
    """
    return comparison.compare(_dataset(a), _dataset(b), measure, margin=margin)


def _dataset(results: Results) -> xr.Dataset:
    return one_case(opening.open(results) if isinstance(results, str | os.PathLike) else results)
