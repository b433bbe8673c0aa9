"""NumPy arrays, npy files and xarray DataArrays."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration, Length
from ucanny_hpc.images.raster import Raster, check_size, from_axes, picture_channels, without_value
from ucanny_hpc.images.units import PixelSize

_AXIS_NAMES = {
    **dict.fromkeys(("y", "row", "rows"), "y"),
    **dict.fromkeys(("x", "col", "column", "columns"), "x"),
    **dict.fromkeys(("c", "channel", "channels", "band", "rgb", "colour", "color"), "channel"),
}


@contextmanager
def open_npy(path: Path, frame: int | None) -> Iterator[Raster]:
    # The header alone comes first: mapping a file that is too short would hide an absurd size.
    with path.open("rb") as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        formats = np.lib.format
        read = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        shape = read(file)[0]
    check_size([n for n, axis in zip(shape, name_axes(shape), strict=True) if axis in ("y", "x")])
    yield from_array(np.load(path, mmap_mode="r", allow_pickle=False))


def from_array(array: Any) -> Raster:
    """View an array, or a DataArray with the calibration of its coordinates."""
    if not hasattr(array, "dims"):
        array = np.asanyarray(array)
        return from_indexable(array, (), array.__getitem__)
    if not hasattr(array, "shape"):
        raise InputError("it is a Dataset. Give one of its variables.")
    raster = from_indexable(array, array.dims, lambda index: array[index].to_numpy())
    dimensions = dict(zip(name_axes(array.shape, array.dims), array.dims, strict=True))
    if dimensions.get("channel") in array.coords:
        names = tuple(map(str, array[dimensions["channel"]].to_numpy()))
        if len(names) == len(raster.channels):
            raster = replace(raster, channels=names)
    if isinstance(no_data := array.attrs.get("_FillValue"), Real):
        raster = without_value(raster, float(no_data))
    return replace(raster, calibration=_calibration(array, dimensions["y"], dimensions["x"]))


def from_indexable(array: Any, names: Sequence[Any], take: Callable[[Any], Any]) -> Raster:
    """View anything with a shape and a dtype. A last axis of 3, or of 4 bytes, is colour."""
    axes = name_axes(array.shape, names)
    count = array.shape[-1] if axes[-1] == "channel" else 0
    is_colour = count == 3 or (count == 4 and array.dtype == np.uint8)
    return from_axes(array.shape, axes, take, channels=picture_channels(count) if is_colour else ())


def name_axes(shape: Sequence[int], names: Sequence[Any] = ()) -> list[str]:
    """Find y, x and channel by name or, failing that, by position."""
    if len(shape) < 2:
        raise InputError(f"it has shape {tuple(shape)}, but an image needs rows and columns.")
    axes = [_AXIS_NAMES.get(str(name).lower(), str(name)) for name in names]
    if axes.count("y") == axes.count("x") == 1:
        return axes
    plane = ["y", "x", "channel"] if len(shape) > 2 and shape[-1] <= 4 else ["y", "x"]
    leading = range(len(shape) - len(plane))
    return [
        *("channel" if axes[k : k + 1] == ["channel"] else f"axis {k}" for k in leading),
        *plane,
    ]


def _calibration(array: Any, rows: str, columns: str) -> Calibration:
    # Coordinates outrank the attribute, because they follow slicing and coarsening.
    if all(name in array.coords for name in (rows, columns)):
        row, column = _spacing(array[rows]), _spacing(array[columns])
        if row and column:
            return Calibration.declared(row, column, "the array's coordinates")
        if "units" in array[rows].attrs:
            return Calibration(None, "the array's coordinates are not evenly spaced lengths")
    if "pixel_size" in array.attrs:
        size = PixelSize.parse(array.attrs["pixel_size"])
        return Calibration(size, "the array's pixel_size attribute")
    return Calibration(None, "the array has none")


def _spacing(coordinate: Any) -> Length | None:
    positions = coordinate.to_numpy()
    if "units" not in coordinate.attrs or positions.dtype.kind not in "iuf" or positions.size < 2:
        return None
    steps = np.diff(positions.astype(np.float64))
    is_even = np.allclose(steps, steps.mean(), rtol=0.01, atol=0)
    return (abs(steps.mean()), coordinate.attrs["units"]) if is_even else None
