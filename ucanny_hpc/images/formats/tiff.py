"""TIFF: plain, compressed, BigTIFF, ImageJ, OME, and those of microscopes and slide scanners."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.formats.databars import find_fei_overlay, find_zeiss_overlay
from ucanny_hpc.images.formats.tiff_metadata import describe_series
from ucanny_hpc.images.raster import (
    COLOURS,
    Raster,
    check_size,
    from_axes,
    join,
    masked,
    picture_channels,
    upright,
    without_value,
)

_AXES = {"Y": "y", "X": "x", "C": "channel", "S": "channel"}
_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview")


@contextmanager
def open_tiff(path: Path, frame: int | None) -> Iterator[Raster]:
    with TiffFile(path) as tiff:
        if not tiff.pages:
            raise ValueError("no page can be read")
        check_size((tiff.pages.first.imagelength, tiff.pages.first.imagewidth))
        declared = (tiff.imagej_metadata or {}).get("images", 1)
        if declared > 1 and tiff.series[0].kind not in ("imagej", "mmstack", "ome"):
            raise ValueError(f"its {declared} images are not all there")
        descriptions = describe_series(tiff)
        images = _images(tiff).items()
        yield join([_raster(tiff, series, *descriptions[k]) for k, series in images], frame)


def files_of_frames(path: Path) -> list[set[Path]]:
    """For each frame of an OME or Micro-Manager set, the files that hold its planes.

    A file that belongs to no set gives an empty list.
    """
    with TiffFile(path) as tiff:
        if not (tiff.is_ome or tiff.is_micromanager):
            return []
        images = _images(tiff).values()
        if not any(series.is_multifile or series.keyframe.parent is not tiff for series in images):
            return []
        return [files for series in images for files in _files_of(series)]


def _files_of(series: Any) -> Iterator[set[Path]]:
    files = [page and Path(page.parent.filehandle.path) for page in series]
    # An image of the same layout, in which each pixel holds the number of its page.
    split = _page_axis(series)
    numbers = np.arange(len(files)).reshape(series.shape[:split] + (1,) * (series.ndim - split))
    layout = from_axes(numbers.shape, _axis_names(series), numbers.__getitem__)
    for frame in range(layout.frames):
        pages = [layout.read(frame, channel).item() for channel in range(len(layout.channels))]
        yield {files[page] for page in pages} - {None}


def _images(tiff: Any) -> dict[int, Any]:
    return {
        index: series
        for index, series in enumerate(tiff.series)
        if not series.keyframe.is_reduced and series.name.lower() not in _SIDE_PICTURES
    } or {0: tiff.series[0]}


def _axis_names(series: Any) -> list[str]:
    return [_AXES.get(code, TIFF.AXES_NAMES.get(code, code)) for code in series.axes]


def _raster(tiff: Any, series: Any, calibration: Any, channel_names: list[str]) -> Raster:
    page = series.keyframe
    raster = from_axes(
        series.shape,
        _axis_names(series),
        _taker(series),
        channels=_picture_channels(page) if "C" not in series.axes else channel_names,
        calibration=calibration,
    )
    if no_data := page.tags.valueof("GDAL_NODATA"):
        raster = without_value(raster, float(no_data.replace(",", ".")))
    # In these programs a palette or an inversion only changes the display of measured values.
    is_display_only = tiff.is_imagej or tiff.is_ome or tiff.is_lsm
    if tiff.is_fei:
        raster = masked(raster, lambda plane: find_fei_overlay(plane, tiff.fei_metadata))
    elif tiff.is_sem:
        raster = masked(raster, lambda plane: find_zeiss_overlay(plane, _palette(page)))
    if not is_display_only and (palette := _palette(page)) is not None:
        raster = _through_palette(raster, palette)
    # Boolean masks are commonly saved as one bit with white at zero, and must not be turned over.
    elif not is_display_only and page.photometric == PHOTOMETRIC.MINISWHITE and page.dtype != bool:
        raster = _inverted(raster, page.bitspersample)
    return upright(raster, page.tags.valueof("Orientation", 1))


def _picture_channels(page: Any) -> tuple[str, ...]:
    is_colour = page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in TIFF.IMAGE_COMPRESSIONS
    )
    has_alpha = any(kind != EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples)
    return picture_channels((3 if is_colour else 1) + has_alpha)


def _page_axis(series: Any) -> int:
    """The first of the axes that lie within one page."""
    return max(
        axis
        for axis in range(min(series.axes.index("Y"), series.axes.index("X")) + 1)
        if math.prod(series.shape[axis:]) >= series.keyframe.size
    )


def _taker(series: Any) -> Callable[[tuple[Any, ...]], np.ndarray]:
    """Return a function that indexes the series, decoding only the page that it needs."""
    shape, split = series.shape, _page_axis(series)
    holder = series.keyframe.parent  # in an OME set, this need not be the file that was opened

    @functools.lru_cache(maxsize=1)
    def decode(position: tuple[int, ...]) -> np.ndarray:
        if series.dataoffset is not None and not series.is_multifile:
            _check_holds(holder, series.dataoffset + series.nbytes)
            # A large ImageJ stack lists only its first page, so the others need their offset.
            dtype = series.dtype.newbyteorder(holder.byteorder)
            return np.memmap(holder.filehandle.path, dtype, "r", series.dataoffset, shape)[position]
        number = int(np.ravel_multi_index(position, shape[:split])) if position else 0
        page = series[number]
        if page is None:
            raise InputError("a plane is missing. Keep all files of an OME set in one folder.")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        _check_holds(page.parent, max(ends))
        # The other files of an OME set are closed once their headers have been read.
        with closing(page.parent.filehandle) as file:
            file.open()
            return page.asarray().reshape(shape[split:])

    return lambda index: decode(index[:split])[index[split:]]


def _check_holds(tiff: Any, end: int) -> None:
    if end > tiff.filehandle.size:
        raise ValueError("the file ends before its pixels do")


def _palette(page: Any) -> np.ndarray | None:
    """Return (3, entries) colours, as bytes if the file's 16 bits hold no more than that."""
    if page.photometric != PHOTOMETRIC.PALETTE:
        return None
    colours = page.colormap
    for factor in (257, 256, 1):
        if not (colours % factor).any() and (colours // factor).max() < 256:
            return (colours // factor).astype(np.uint8)
    return colours


def _through_palette(raster: Raster, palette: np.ndarray) -> Raster:
    def read(frame: int, channel: int) -> np.ndarray:
        indices = raster.read(frame, 0)
        values = palette[channel].take(np.ma.getdata(indices))
        return np.ma.masked_array(values, np.ma.getmask(indices))

    return replace(raster, read=read, channels=COLOURS)


def _inverted(raster: Raster, bits: int) -> Raster:
    def read(frame: int, channel: int) -> np.ndarray:
        plane = raster.read(frame, channel)
        if raster.channels[channel] == "alpha":
            return plane
        if plane.dtype.kind == "u":
            return plane.dtype.type(2**bits - 1) - plane
        return -plane if plane.dtype.kind == "f" else ~plane

    return replace(raster, read=read)
