"""Electron microscopy's own formats, DM3, DM4 and MRC, which need the `em` extra."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration
from ucanny_hpc.images.raster import Raster, check_size, from_axes, join

# FEI's first extended header: 1024 records of 32 floats, of which one is the pixel size in metres.
FEI_HEADER_BYTES, FEI_PIXEL_SIZE_INDEX = 1024 * 128, 11


@contextmanager
def open_digital_micrograph(path: Path, frame: int | None) -> Iterator[Raster]:
    signals = _require("rsciio.digitalmicrograph").file_reader(str(path), lazy=True, chunks=-1)
    yield join([_from_signal(signal) for signal in signals if signal["data"].ndim >= 2], frame)


@contextmanager
def open_mrc(path: Path, frame: int | None) -> Iterator[Raster]:
    mrcfile = _require("mrcfile")
    # Many instruments omit the format's stamps, which the permissive mode only warns of.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mrc = mrcfile.mmap(path, permissive=True)
    with mrc:
        mrcfile.utils.dtype_from_mode(mrc.header.mode)  # raises unless this is an MRC header
        check_size((int(mrc.header.ny), int(mrc.header.nx)))
        if mrc.data is None:
            raise ValueError("the file ends before its pixels do")
        data = mrc.data
        yield from_axes(
            data.shape,
            ["volume", "section", "y", "x"][-data.ndim :],
            lambda index: data[index].copy(),  # closing the file unmaps its pixels
            calibration=_mrc_calibration(mrc),
        )


def _require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            "DM3, DM4 and MRC files need the em extra: pip install 'ucanny_hpc[em]'"
        ) from None


def _from_signal(signal: dict[str, Any]) -> Raster:
    data, axes = signal["data"], signal["axes"]
    names = [axis["name"] or "index" for axis in axes]
    if "y" not in names:
        raise InputError("it holds spectra along a line, and no image.")
    row, column = ((axes[k]["scale"], axes[k]["units"] or "") for k in map(names.index, "yx"))
    return from_axes(
        data.shape,
        names,
        # On a worker, the default scheduler would send this back to the cluster.
        lambda index: data[index].compute(scheduler="synchronous"),
        calibration=Calibration.declared(row, column, "DigitalMicrograph calibration"),
    )


def _mrc_calibration(mrc: Any) -> Calibration:
    header = mrc.header
    if header.nsymbt == FEI_HEADER_BYTES and not bytes(header.exttyp).strip(b"\0 "):
        metres = mrc.extended_header.view("<f4")[FEI_PIXEL_SIZE_INDEX]
        if 0 < metres < 1e-3:
            return Calibration.declared((metres, "m"), (metres, "m"), "MRC's FEI header")
    # The cell's x, y and z need not run along the columns, rows and sections.
    order = (
        (header.mapr, header.mapc) if {int(header.mapr), int(header.mapc)} <= {1, 2, 3} else (2, 1)
    )
    lengths, counts = header.cella.tolist(), (int(header.mx), int(header.my), int(header.mz))
    row, column = (counts[axis - 1] and lengths[axis - 1] / counts[axis - 1] for axis in order)
    if row == column and row in (0, 1):
        return Calibration(None, f"{row:g} angstrom is what MRC files hold when unset")
    return Calibration.declared((row, "angstrom"), (column, "angstrom"), "MRC cell size")
