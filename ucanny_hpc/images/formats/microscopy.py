"""Electron microscopy's own formats, DM3, DM4, EMD, SER and MRC, which need the `em` extra."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration
from ucanny_hpc.images.formats.extras import require
from ucanny_hpc.images.raster import Raster, check_size, from_axes, join

# FEI's first extended header: 1024 records of 32 floats, of which one is the pixel size in metres.
FEI_HEADER_BYTES, FEI_PIXEL_SIZE_INDEX = 1024 * 128, 11
IMOD_STAMP, IMOD_STAMP_WORD = 1146047817, 38  # the next word has flags, the first for signed bytes
LARGEST_PIXEL_METRES = 1e-3


@contextmanager
def open_digital_micrograph(path: Path, frame: int | None) -> Iterator[Raster]:
    reader = require("rsciio.digitalmicrograph", "em")
    signals = reader.file_reader(str(path), lazy=True, chunks=-1)
    yield _from_signals(signals, frame, "DigitalMicrograph calibration")


@contextmanager
def open_emd(path: Path, frame: int | None) -> Iterator[Raster]:
    reader = require("rsciio.emd", "em")
    signals = reader.file_reader(
        str(path), lazy=True, select_type="images", load_SI_image_stack=True
    )
    yield _from_signals(signals, frame, "EMD calibration")


@contextmanager
def open_tia(path: Path, frame: int | None) -> Iterator[Raster]:
    reader, files = require("rsciio.tia", "em"), [path]
    if path.suffix.lower() == ".emi":
        pattern = rf"{re.escape(path.stem)}_\d+\.(?i:ser)"
        files = [file for file in path.parent.iterdir() if re.fullmatch(pattern, file.name)]
        files.sort(key=lambda file: (len(file.name), file.name))
    if not files:
        raise InputError(f"its pixels are in {path.stem}_1.ser. Keep that in the same folder.")
    signals = [signal for file in files for signal in reader.file_reader(str(file), lazy=True)]
    for axis in (axis for signal in signals for axis in signal["axes"]):
        # SER states no unit, so a diffraction pattern's reciprocal metres come as a huge length.
        if axis.get("units") == "nm" and axis["scale"] * 1e-9 > LARGEST_PIXEL_METRES:
            axis["units"] = ""
    yield _from_signals(signals, frame, "TIA calibration")


@contextmanager
def open_mrc(path: Path, frame: int | None) -> Iterator[Raster]:
    mrcfile = require("mrcfile", "em")
    # Many instruments omit the format's stamps, which the permissive mode only warns of.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mrc = mrcfile.mmap(path, permissive=True)
    with mrc:
        mrcfile.utils.dtype_from_mode(mrc.header.mode)  # raises unless this is an MRC header
        check_size((int(mrc.header.ny), int(mrc.header.nx)))
        if mrc.data is None:
            raise ValueError("the file ends before its pixels do")
        data = mrc.data.view(np.uint8) if _has_unsigned_bytes(mrc.header) else mrc.data
        yield from_axes(
            data.shape,
            ["volume", "section", "y", "x"][-data.ndim :],
            lambda index: data[index].copy(),  # closing the file unmaps its pixels
            calibration=_mrc_calibration(mrc),
        )


def _from_signals(signals: list[dict[str, Any]], frame: int | None, source: str) -> Raster:
    """Join the images among what RosettaSciIO read. Spectra and Fourier transforms are none."""
    images = [
        _from_signal(signal["data"], signal["axes"], source)
        for signal in signals
        if {"y", "x"} <= {axis["name"] for axis in signal["axes"]}
        and signal["data"].dtype.kind != "c"
    ]
    return join(images, frame)


def _from_signal(data: Any, axes: list[dict[str, Any]], source: str) -> Raster:
    names = [axis["name"] or "index" for axis in axes]
    # A scan of diffraction patterns has a y and an x of its own, before the patterns'.
    names = [f"scan {name}" if name in names[k + 1 :] else name for k, name in enumerate(names)]
    row, column = ((axes[k]["scale"], axes[k]["units"] or "") for k in map(names.index, "yx"))
    return from_axes(
        [int(size) for size in data.shape],
        names,
        # On a worker, the default scheduler would send this back to the cluster.
        lambda index: data[index].compute(scheduler="synchronous"),
        calibration=Calibration.declared(row, column, source),
    )


def _has_unsigned_bytes(header: Any) -> bool:
    """The standard's bytes are signed, but IMOD and older programs also write unsigned ones."""
    if header.mode != 0:
        return False
    words = np.frombuffer(header.tobytes(), header.mode.dtype)
    stamp, flags = words[IMOD_STAMP_WORD : IMOD_STAMP_WORD + 2]
    return not flags & 1 if stamp == IMOD_STAMP else header.dmin >= 0 and header.dmax > 127


def _mrc_calibration(mrc: Any) -> Calibration:
    header = mrc.header
    if header.nsymbt == FEI_HEADER_BYTES and not bytes(header.exttyp).strip(b"\0 "):
        metres = mrc.extended_header.view("<f4")[FEI_PIXEL_SIZE_INDEX]
        if 0 < metres < LARGEST_PIXEL_METRES:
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
