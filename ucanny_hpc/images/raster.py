"""An opened image: what its header says, and a way to decode one frame."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import PixelSize

MAX_PIXELS = 1_000_000_000
MAX_CHANNELS = 10_000
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Calibration:
    """A pixel size or its absence, and the reason in words."""

    pixel_size: PixelSize | None = None
    source: str = "none in the file"

    @classmethod
    def declared(cls, row: tuple[Any, Any], column: tuple[Any, Any], source: str) -> "Calibration":
        """Interpret a file's (value, unit) pairs, which need not be lengths at all."""
        try:
            lengths = [(float(size), str(unit)) for size, unit in (row, column)]
            return cls(PixelSize.from_lengths(*lengths), source)
        except (TypeError, ValueError):
            return cls(None, f"none: {source} gives {column[0]} {column[1]}, which is no length")


@dataclass(frozen=True)
class Raster:
    """Frames of one or more channels. Making one refuses an image that is too large.

    `read(frame, channel)` decodes one (y, x) plane, as a masked array if some pixels hold no data.
    """

    shape: tuple[int, int]
    read: Callable[[int, int], np.ndarray]
    frames: int = 1
    channels: tuple[str, ...] = ("",)  # their names; a colour image's are COLOURS
    calibration: Calibration = Calibration()
    frame_layout: str = ""  # how frames are numbered, if they span several axes

    def __post_init__(self) -> None:
        check_size(self.shape)
        if self.frames == 0 or not self.channels:
            raise InputError("it has no pixels.")

    @property
    def is_colour(self) -> bool:
        return self.channels[:3] == COLOURS and self.channels[3:] in ((), ("alpha",))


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
