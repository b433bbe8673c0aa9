"""NIfTI volumes, as slices across their third axis."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ucanny_hpc.images.calibration import Calibration
from ucanny_hpc.images.formats.extras import require
from ucanny_hpc.images.raster import Raster, from_axes

_AXES = ("x", "y", "depth", "time", "channel", "axis 6", "axis 7")


@contextmanager
def open_nifti(path: Path, frame: int | None) -> Iterator[Raster]:
    volume = require("nibabel", "nifti").load(path)
    column, row = volume.header.get_zooms()[:2]
    unit, source = volume.header.get_xyzt_units()[0], "NIfTI pixdim"
    if unit == "unknown" and (row, column) != (1, 1):
        unit, source = "mm", "NIfTI pixdim, which has no unit and is taken to be in mm"
    # The first axis varies fastest in the file, so all are turned round.
    yield from_axes(
        volume.shape[::-1],
        _AXES[: volume.ndim][::-1],
        lambda index: volume.dataobj[index[::-1]].T,
        calibration=Calibration.declared((row, unit), (column, unit), source),
    )
