"""An opened image: what its header says, and a way to decode one frame."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.calibration import Calibration

MAX_PIXELS = 1_000_000_000
MAX_CHANNELS = 10_000
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Raster:
    """Frames of one or more channels. Making one refuses an image that is too large.

    `read(frame, channel)` decodes one (y, x) plane, as a masked array if some pixels hold no data.
    """

    shape: tuple[int, int]
    read: Callable[[int, int], np.ndarray]
    frames: int = 1
    channels: tuple[str, ...] = ("",)  # their names; a colour image's are COLOURS
    calibration: Calibration = field(default_factory=Calibration)
    frame_layout: str = ""  # how frames are numbered, if they span several axes

    def __post_init__(self) -> None:
        check_size(self.shape)
        if self.frames == 0 or not self.channels:
            raise InputError("it has no pixels.")

    @property
    def is_picture(self) -> bool:
        """Whether the channels make one grey or colour picture, so that none need be chosen."""
        return len(self.channels) == 1 or self.channels == picture_channels(len(self.channels))


def check_size(shape: Sequence[int]) -> None:
    """Refuse a plane that is empty or has more than MAX_PIXELS."""
    pixels = math.prod(map(int, shape))
    if pixels == 0:
        raise InputError("it has no pixels.")
    if pixels > MAX_PIXELS:
        raise InputError(
            f"its {' x '.join(f'{size:,}' for size in shape)} pixels are more than the limit of "
            f"{MAX_PIXELS // 10**6:,} megapixels. Save a part of it, or a smaller copy."
        )


def from_axes(
    shape: Sequence[int],
    axes: Sequence[str],
    take: Callable[[tuple[Any, ...]], Any],
    *,
    channels: Sequence[str] = (),
    calibration: Calibration | None = None,
) -> Raster:
    """View an array whose axes are "y", "x", "channel" and any others, which make up the frames.

    `take(index)` returns the array's values at a tuple of integers and slices.
    """
    axes = list(axes)
    frame_axes = [k for k, name in enumerate(axes) if name not in ("y", "x", "channel")]
    channel_axes = [k for k, name in enumerate(axes) if name == "channel"]
    channel_count = math.prod(shape[k] for k in channel_axes)
    if channel_count > MAX_CHANNELS:
        raise InputError(f"its {channel_count:,} channels are over the limit of {MAX_CHANNELS:,}.")

    def read(frame: int, channel: int) -> np.ndarray:
        index: list[Any] = [slice(None)] * len(axes)
        for position, group in ((frame, frame_axes), (channel, channel_axes)):
            for axis in reversed(group):
                position, index[axis] = divmod(position, shape[axis])
        plane = np.asanyarray(take(tuple(index)))
        return plane if axes.index("y") < axes.index("x") else plane.T

    stacked = [f"{shape[k]} {axes[k]}" for k in frame_axes if shape[k] > 1]
    return Raster(
        shape=(shape[axes.index("y")], shape[axes.index("x")]),
        read=read,
        frames=math.prod(shape[k] for k in frame_axes),
        channels=tuple(channels) if len(channels) == channel_count else ("",) * channel_count,
        calibration=calibration or Calibration(),
        frame_layout=f"{' x '.join(stacked)}, the last varying fastest" if stacked[1:] else "",
    )


def from_picture(pixels: np.ndarray, calibration: Calibration) -> Raster:
    """View decoded (y, x) or (y, x, channel) pixels: grey or RGB, with or without alpha."""
    planes = np.atleast_3d(pixels)
    names = picture_channels(planes.shape[2])
    return Raster(planes.shape[:2], lambda _, channel: planes[..., channel], 1, names, calibration)


def picture_channels(count: int) -> tuple[str, ...]:
    return (*(COLOURS if count >= 3 else ("grey",)), "alpha")[:count]


def masked(raster: Raster, find_gaps: Callable[[np.ndarray], np.ndarray]) -> Raster:
    """Mask the pixels of each plane that hold no data."""

    def read(frame: int, channel: int) -> np.ndarray:
        plane = raster.read(frame, channel)
        return np.ma.masked_array(plane, find_gaps(plane))

    return replace(raster, read=read)


def without_value(raster: Raster, no_data: float) -> Raster:
    """Mask a declared no-data value. In a colour picture, all three colours must have it."""

    def matches(plane: np.ndarray) -> np.ndarray:
        # The limit of single precision is often written with only six digits.
        tolerance = 2e-6 if plane.dtype.kind == "f" else 0
        return np.isclose(plane, np.float64(no_data), rtol=tolerance, atol=0)

    def read(frame: int, channel: int) -> np.ndarray:
        gaps = np.all([matches(raster.read(frame, k)) for k in range(len(COLOURS))], axis=0)
        return np.ma.masked_array(raster.read(frame, channel), gaps)

    is_colour = raster.channels[: len(COLOURS)] == COLOURS
    return replace(raster, read=read) if is_colour else masked(raster, matches)


def upright(raster: Raster, orientation: int) -> Raster:
    """Turn an image as its EXIF or TIFF orientation (1 to 8) says it is to be shown."""
    transposed = orientation in (5, 6, 7, 8)
    row_step = -1 if orientation in (3, 4, 7, 8) else 1
    column_step = -1 if orientation in (2, 3, 6, 7) else 1

    def read(frame: int, channel: int) -> np.ndarray:
        plane = raster.read(frame, channel)
        return (plane.T if transposed else plane)[::row_step, ::column_step]

    if not transposed:
        return replace(raster, read=read)
    calibration = raster.calibration.transposed()
    return replace(raster, read=read, shape=raster.shape[::-1], calibration=calibration)


def join(parts: Sequence[Raster], frame: int | None) -> Raster:
    """Number the frames of a file's several images in turn, and describe the one with `frame`."""
    if not parts:
        raise InputError("it holds no image.")
    if len(parts) == 1:
        return parts[0]
    starts = [0, *itertools.accumulate(part.frames for part in parts)]

    def locate(index: int) -> tuple[Raster, int]:
        position = min(bisect.bisect_right(starts, index), len(parts)) - 1
        return parts[position], index - starts[position]

    def description(part: Raster) -> tuple[Any, ...]:
        return part.shape, len(part.channels), part.calibration.pixel_size

    chosen, _ = locate(frame or 0)

    def read(index: int, channel: int) -> np.ndarray:
        part, index = locate(index)
        if description(part) != description(chosen):
            raise InputError(f"its {starts[-1]} frames differ in size or scale. Choose a frame.")
        return part.read(index, channel)

    layout = f"{len(parts)} series, one after another" if starts[-1] > len(parts) else ""
    return replace(chosen, read=read, frames=starts[-1], frame_layout=layout)
