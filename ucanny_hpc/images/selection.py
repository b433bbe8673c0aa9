"""Choosing what is measured: one plane of an image, cropped, masked and rebinned."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.crop import Crop
from ucanny_hpc.images.planes import choose_colour, choose_plane
from ucanny_hpc.images.reading import open_raster, source_name
from ucanny_hpc.images.rectangles import Rectangles
from ucanny_hpc.images.units import PixelSize

MIN_SIDE = 3  # the gradient's own width
# Gradients are squared in single precision, which overflows at 3e38.
MAX_MAGNITUDE = 1e18
MARKER_RATIO = 1000  # a value this many times every other is no measurement


@dataclass(frozen=True)
class Selection:
    """The pixels to measure. Those that are masked out may hold anything, NaN included."""

    image: np.ndarray  # cropped and rebinned: (y, x), or in colour (channel, y, x)
    mask: np.ndarray | None  # true where a pixel of `image` is measured; None if all are
    unbinned: np.ndarray  # exactly the original pixels that `image` covers
    unbinned_mask: np.ndarray | None
    noise_map: np.ndarray | None  # float32 SD of each pixel of `unbinned`; 0 where masked out
    origin: tuple[int, int]  # row and column, in the original image, of the first pixel
    whole_shape: tuple[int, int]  # of the original image
    image_dtype: str  # of the file's pixels
    pixel_size: PixelSize | None  # of original pixels
    pixel_size_source: str
    source: str

    @property
    def length_units(self) -> str:
        return self.pixel_size.unit if self.pixel_size else "pixel"

    @property
    def area_units(self) -> str:
        return f"{self.pixel_size.unit}^2" if self.pixel_size else "pixel"


def select(
    source: Any,
    *,
    frame: int | None = None,
    channel: int | str | None = None,
    colour: bool = False,
    crop: Crop | str | None = None,
    mask: Any = None,
    rebin: int = 1,
    pixel_size: PixelSize | str | None = None,
    noise_map: Any = None,
) -> Selection:
    """Read the part of a file, array or DataArray that is to be measured.

    `mask` and `noise_map` are files or arrays of the whole image's shape; a mask may also be
    rectangles to leave out. Rows and columns that do not fill a block of `rebin` are left off at
    the bottom and right.
    """
    with open_raster(source, frame) as raster:
        window = _window(raster.shape, crop, rebin)
        plane, image_dtype = (
            choose_colour(raster, frame) if colour else choose_plane(raster, frame, channel)
        )
    rows, columns = window
    unbinned = np.array(np.ma.getdata(plane)[..., rows, columns], order="C")
    measured = ~np.ma.getmaskarray(plane)[..., rows, columns] & np.isfinite(unbinned)
    measured = measured.all(axis=0) if colour else measured
    if Rectangles.look_like(mask):
        left_out = np.zeros(raster.shape, bool)
        for part in Rectangles.parse(mask).windows(raster.shape):
            left_out[part] = True
        measured &= ~left_out[window]
    elif mask is not None:
        marks = _read_map("mask", mask, raster.shape, frame)[window]
        measured &= np.ma.filled((marks != 0) & np.isfinite(marks), False)
    _check_magnitude(unbinned, measured)
    measured &= ~_markers(unbinned, measured)
    binned_measured = np.asarray(_blocks(measured, rebin).all((1, 3))) if rebin > 1 else measured
    if not binned_measured.any():
        raise InputError(
            f"No pixel of {source_name(source)} is left to measure: all are NaN, padding or "
            "masked out. A mask must be non-zero where the image is to be measured."
        )
    if noise_map is not None:
        deviations = _read_map("noise map", noise_map, raster.shape, frame)[window]
        noise_map = _checked_deviations(deviations, measured)

    calibration = raster.calibration
    return Selection(
        image=_block_means(unbinned, measured, rebin) if rebin > 1 else unbinned,
        mask=None if binned_measured.all() else binned_measured,
        unbinned=unbinned,
        unbinned_mask=None if measured.all() else measured,
        noise_map=noise_map,
        origin=(window[0].start, window[1].start),
        whole_shape=raster.shape,
        image_dtype=image_dtype,
        pixel_size=calibration.pixel_size if pixel_size is None else PixelSize.parse(pixel_size),
        pixel_size_source=calibration.source if pixel_size is None else "the pixel_size setting",
        source=source_name(source),
    )


def _window(shape: tuple[int, int], crop: Crop | str | None, rebin: int) -> tuple[slice, ...]:
    parts = (slice(None), slice(None)) if crop is None else Crop.parse(crop).window(shape)
    spans = [range(size)[part] for size, part in zip(shape, parts, strict=True)]
    rows, columns = (len(span) // rebin for span in spans)
    if min(rows, columns) < MIN_SIDE:
        raise InputError(
            f"only {rows} x {columns} pixels would be measured, and edges need at least "
            f"{MIN_SIDE} x {MIN_SIDE}. Use a larger image or crop, or a smaller rebin."
        )
    return tuple(slice(span.start, span.stop - len(span) % rebin) for span in spans)


def _read_map(role: str, source: Any, shape: tuple[int, int], frame: int | None) -> np.ndarray:
    with open_raster(source, frame, role) as raster:
        if raster.shape != shape:
            raise InputError(
                f"it has {raster.shape[0]} x {raster.shape[1]} pixels, but the image has "
                f"{shape[0]} x {shape[1]}. Give one the size of the whole image, before any crop "
                "or rebin."
            )
        return choose_plane(raster, frame if raster.frames > 1 else None, None, on_black=True)[0]


def _check_magnitude(image: np.ndarray, measured: np.ndarray) -> None:
    if image.dtype.kind == "f":
        largest = float(np.abs(image).max(where=measured, initial=0))
        if largest > MAX_MAGNITUDE:
            raise InputError(
                f"The image holds values of size {largest:.3g}, over the limit of "
                f"{MAX_MAGNITUDE:g}. Rescale it, or mask them out if they mark missing data."
            )


def _markers(image: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Find the huge value, such as 2^32 - 1, with which a detector marks gaps and dead pixels."""
    largest = max(
        float(image.max(where=measured, initial=0)), -float(image.min(where=measured, initial=0))
    )
    if largest > 2**16:
        # With a tolerance, since neighbouring values may mark different faults.
        marked = np.abs(image, dtype=np.float32) > (1 - 1e-6) * largest
        rest = image[measured & ~marked].astype(np.float32)
        if rest.size and np.ptp(rest) and largest > MARKER_RATIO * np.abs(rest).max():
            return marked.reshape(-1, *measured.shape).any(axis=0)
    return np.zeros_like(measured)


def _checked_deviations(deviations: np.ndarray, measured: np.ndarray) -> np.ndarray:
    values = np.where(measured, np.ma.filled(deviations.astype(np.float64), np.nan), 0)
    invalid = ~((values >= 0) & (values <= MAX_MAGNITUDE))
    if invalid.any():
        raise InputError(
            f"The noise map holds {values[invalid][0]:g}. It must give an SD of 0 or more for "
            "every measured pixel: correct it, or mask those pixels out."
        )
    return values.astype(np.float32)


def _blocks(image: np.ndarray, side: int) -> np.ndarray:
    *channels, height, width = image.shape
    return image.reshape(*channels, height // side, side, width // side, side)


def _block_means(image: np.ndarray, measured: np.ndarray, side: int) -> np.ndarray:
    finite = np.where(measured, image, 0)
    return _blocks(finite, side).mean(axis=(-3, -1), dtype=np.float64)
