"""The size distribution of a specimen, from all of its images."""

import os
from typing import Any

import xarray as xr

from ucanny_hpc.api.comparing import Results, opened
from ucanny_hpc.results.choosing import Keep, Review, as_list
from ucanny_hpc.results.pooling import pool_objects
from ucanny_hpc.results.sizes import size_table


def sizes(
    *stores: Results,
    measure: str = "diameter",
    weight: str = "number",
    below: Any = None,
    keep: Keep = None,
    review: Review = None,
    by: str | None = None,
    pool: bool = False,
    coverage: float = 0.95,
    plot: str | os.PathLike[str] | None = None,
) -> xr.Dataset:
    """Pool a store's images: count, mean, SD, D10, D50, D90, and the geometric mean and SD.

    Each figure is corrected for objects that the frame cuts, and has its uncertainty in two parts,
    measurement and sampling. Several stores or groups are compared with the first.

    Args:
        *stores: Paths, or what `open` returns.
        measure: What stands for an object's size, such as "diameter" or "feret_max".
        weight: "number" or "volume".
        below: Sizes, such as "5 um", for each of which the share below it is added.
        keep: Conditions that an object must meet, such as "solidity > 0.9".
        review: CSV files of rejected objects, as the report saves them.
        by: "folder", "image", a swept setting or "FILE.csv:COLUMN", to make groups.
        pool: Take the images of several stores together.
        coverage: The intervals' probability.
        plot: A file for the histogram and the cumulative curve.

    >>> median = ucanny_hpc.sizes("cells.zarr", keep="diameter > 2 um").sel(quantity="d50")
    >>> median.units.item()
    'um'
    """
    results = list(map(opened, stores))
    pooled = pool_objects(
        results, measure, weight=weight, keep=keep, review=review, by=by, pool=pool
    )
    table = size_table(pooled, as_list(below), coverage)
    if plot is not None:
        from ucanny_hpc.display.plots.sizes import draw_sizes
        from ucanny_hpc.display.preview.picture import picture_file, write_picture

        write_picture(draw_sizes(pooled, coverage), picture_file(plot, *results))
    return table
