"""Opening an image of any supported kind."""

from __future__ import annotations

import importlib
import logging
import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.formats.arrays import from_array
from ucanny_hpc.images.planes import choose_plane
from ucanny_hpc.images.raster import MAX_PIXELS, Raster
from ucanny_hpc.parsing import ARRAY_MARKER, user_path

if TYPE_CHECKING:
    import xarray as xr

# Without a handler, the decoders' remarks on a flawed file would bury our own message.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

# DICOM comes first, because its preamble may imitate a TIFF header.
_SIGNATURES = (
    (128, (b"DICM",), "dicom.open_dicom"),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tiff.open_tiff"),
    (0, (b"\x89PNG",), "pictures.open_png"),
    (0, (b"\xff\xd8\xff",), "pictures.open_jpeg"),
    (0, (b"BM",), "pictures.open_bmp"),
    (0, (b"\x93NUMPY",), "arrays.open_npy"),
    (0, (b"ZISRAWFILE",), "light.open_czi"),
    # Without a preamble, DICOM begins with a tag of group 2 or 8.
    (0, (b"\2\0\0\0", b"\2\0\1\0", b"\x08\0", b"\0\x08"), "dicom.open_dicom"),
)
_SUFFIXES = {
    **dict.fromkeys((".dm3", ".dm4"), "microscopy.open_digital_micrograph"),
    **dict.fromkeys((".mrc", ".mrcs", ".st", ".rec", ".ali"), "microscopy.open_mrc"),
    **dict.fromkeys((".emi", ".ser"), "microscopy.open_tia"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti.open_nifti"),
    ".emd": "microscopy.open_emd",
    ".lif": "light.open_lif",
    ".nd2": "light.open_nd2",
}


def read_image(
    source: Any, *, frame: int | None = None, channel: int | str | None = None
) -> xr.DataArray:
    """Read an image as it would be measured, with its calibration.

    The dimensions are (y, x), after `frame` and `channel` if the file has several and none is
    chosen. Colour becomes grey. Pixels that hold no data are NaN. If the file has a pixel size,
    `y` and `x` are lengths with `units`, and the attribute `pixel_size` gives it as text.

    Args:
        source: A file or an array.
        frame: The one frame to read, from 0.
        channel: The one channel to read: its number, from 0, or its name.

    >>> ucanny_hpc.read_image("cells.tif").pixel_size
    '0.25 um'
    """
    import xarray as xr

    with open_raster(source, frame) as raster:
        frames = range(raster.frames) if frame is None else [frame]
        every_channel = channel is None and not raster.is_picture
        channels = range(len(raster.channels)) if every_channel else [channel]
        if len(frames) * len(channels) * raster.shape[0] * raster.shape[1] > MAX_PIXELS:
            raise InputError("it is too large to read whole. Choose a frame or a channel.")
        planes = [_with_nan(choose_plane(raster, f, c)[0]) for f in frames for c in channels]
    pixels = np.stack(planes).reshape(len(frames), len(channels), *raster.shape)
    image = xr.DataArray(pixels, dims=("frame", "channel", "y", "x"), name="image")
    image = image.squeeze([name for name in ("frame", "channel") if image.sizes[name] == 1])
    if every_channel and any(raster.channels):
        image.coords["channel"] = list(raster.channels)
    image.attrs = {"source": source_name(source), "pixel_size_source": raster.calibration.source}
    if size := raster.calibration.pixel_size:
        image.attrs["pixel_size"] = str(size)
        for name, spacing in (("y", size.row), ("x", size.column)):
            image.coords[name] = (
                name,
                np.arange(image.sizes[name]) * spacing,
                {"units": size.unit},
            )
    return image


def share_frames(sources: Sequence[Any]) -> dict[int, list[int]]:
    """Deal out the frames of each set of TIFF files of which several are among `sources`.

    Any file of a set opens all of it. Returns, by position in `sources`, the frames that each
    such file holds, leaving out those that an earlier one holds a channel of.
    """
    from ucanny_hpc.images.formats.tiff import files_of_frames

    paths = [(k, source.resolve()) for k, source in enumerate(sources) if isinstance(source, Path)]
    positions = {path: k for k, path in paths}
    shares: dict[int, list[int]] = {}
    for path, position in positions.items():
        if position in shares:
            continue
        try:
            frames = files_of_frames(path)
        except Exception:
            continue  # not a TIFF, or one whose own case will report what is wrong with it
        holders = [{positions[file] for file in files if file in positions} for files in frames]
        if len(members := set().union(*holders)) > 1:
            shares |= {member: [] for member in members}
            for frame, files in enumerate(holders):
                if files:
                    shares[min(files)].append(frame)
    return shares


def source_name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "array"


@contextmanager
def open_raster(source: Any, frame: int | None = None, role: str = "image") -> Iterator[Raster]:
    """Open a file or array. Any failure within the block becomes an InputError that names it.

    Where a file's frames differ in size or scale, the raster describes `frame`.
    """
    subject = f"Cannot use the {role} {source_name(source)}"
    try:
        with _open(source, frame) as raster:
            yield raster
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
    except FileNotFoundError as error:
        raise InputError(f"{subject}: no such file. Check the path.") from error
    except PermissionError as error:
        raise InputError(f"{subject}: you have no permission to read it.") from error
    except MemoryError as error:
        raise InputError(f"{subject}: it does not fit in the memory available.") from error
    except Exception as error:
        # Decoders meet damaged bytes with every kind of exception.
        reason = textwrap.shorten(str(error), 200, placeholder=" ...") or type(error).__name__
        raise InputError(
            f"{subject}: it is damaged, cut short or of an unsupported kind ({reason}). "
            "Copy or export it again."
        ) from error


def _open(source: Any, frame: int | None) -> AbstractContextManager[Raster]:
    if not isinstance(source, str | os.PathLike):
        return nullcontext(from_array(source))
    if source == ARRAY_MARKER:
        raise InputError("it was an array in Python. Give it again, or save it as a file.")
    path = user_path(source)
    module, _, function = _opener_name(path).partition(".")
    opener = getattr(importlib.import_module(f"ucanny_hpc.images.formats.{module}"), function)
    return opener(path, frame)


def _opener_name(path: Path) -> str:
    if path.is_dir():
        return "zarrs.open_zarr"
    with path.open("rb") as file:
        head = file.read(132)
    if not head:
        raise InputError("the file is empty. Copy or export it again.")
    for suffix, name in _SUFFIXES.items():
        if path.name.lower().endswith(suffix):
            return name
    for offset, signatures, name in _SIGNATURES:
        if head.startswith(signatures, offset):
            return name
    raise InputError(
        "it is not a TIFF, PNG, JPEG, BMP, DICOM, NIfTI, npy or Zarr image, nor a microscope's "
        "CZI, ND2, LIF, DM3, DM4, EMD, SER or MRC file. "
        "Export it as TIFF or, if it is a study file, end its name in .toml."
    )


def _with_nan(plane: np.ndarray) -> np.ndarray:
    if not np.ma.is_masked(plane):
        return np.ma.getdata(plane)
    return np.ma.filled(plane.astype(np.promote_types(plane.dtype, np.float32)), np.nan)
