"""Picking one grey plane, or one colour picture, from an image's frames and channels."""

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.raster import Raster
from ucanny_hpc.parsing import fold

# ITU-R BT.601, as in JPEG and OpenCV. Green takes the rest, so that a grey pixel keeps its value.
RED_WEIGHT, BLUE_WEIGHT = 0.299, 0.114


def choose_plane(
    raster: Raster, frame: int | None, channel: int | str | None, *, on_black: bool = False
) -> tuple[np.ndarray, str]:
    """Return a (y, x) plane, masked where it has no data, and the type of the stored pixels."""
    missing = []
    if frame is None and raster.frames > 1:
        missing.append(("frame", _list_frames(raster)))
    if channel is None and not raster.is_picture:
        missing.append(("channel", _list_channels(raster)))
    if missing:
        names, listings = zip(*missing, strict=True)
        raise InputError(
            f"it has {' and '.join(listings)}. Choose with "
            f"{' and '.join(f'--{name}' for name in names)}, or sweep over them."
        )
    frame = frame or 0
    if not 0 <= frame < raster.frames:
        raise InputError(f"there is no frame {frame}: it has {_list_frames(raster)}.")

    wanted = range(len(raster.channels)) if channel is None else [_find_channel(raster, channel)]
    planes = [as_numbers(raster.read(frame, index)) for index in wanted]
    dtype = planes[0].dtype.name
    alpha = planes.pop() if len(planes) in (2, 4) else None
    grey = _luma(*planes) if len(planes) == 3 else planes[0]
    return (grey if alpha is None else _apply_alpha(grey, alpha, on_black)), dtype


def choose_colour(raster: Raster, frame: int | None) -> tuple[np.ndarray, str]:
    """Like `choose_plane`, but return red, green and blue as (channel, y, x)."""
    count = len(raster.channels)
    if count != 3 and not (count == 4 and raster.is_picture):
        raise InputError(
            f"colour lab needs red, green and blue, but it has {_list_channels(raster)}. "
            "Leave colour as grey."
        )
    planes, dtypes = zip(*(choose_plane(raster, frame, k) for k in range(count)), strict=True)
    picture: np.ndarray = np.ma.stack(planes[:3])
    if count == 4:
        picture = _apply_alpha(picture, np.broadcast_to(planes[3], picture.shape), False)
    return picture, dtypes[0]


def as_numbers(plane: np.ndarray) -> np.ndarray:
    """Return pixels in a native type that compiled code and stores both accept."""
    if plane.dtype.kind == "b":
        return plane.astype(np.uint8)
    if plane.dtype.kind == "f":
        return plane.astype(np.float32 if plane.itemsize <= 4 else np.float64, copy=False)
    if plane.dtype.kind in "iu":
        return plane.astype(plane.dtype.newbyteorder("="), copy=False)
    raise InputError(f"its pixels are of type {plane.dtype}. Give real numbers or booleans.")


def _luma(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    if np.ma.allequal(red, green) and np.ma.allequal(blue, green):
        return green
    real = np.promote_types(green.dtype, np.float32).type
    green = green.astype(real)
    with np.errstate(invalid="ignore"):
        return green + real(RED_WEIGHT) * (red - green) + real(BLUE_WEIGHT) * (blue - green)


def _apply_alpha(grey: np.ndarray, alpha: np.ndarray, on_black: bool) -> np.ndarray:
    """Lay a partly transparent picture on black or white, whichever it differs from more."""
    if alpha.min() == alpha.max():
        return grey
    if grey.min() == grey.max():
        return alpha
    white = float(np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else alpha.max())
    opacity = alpha.astype(np.float32) / white
    is_dark = np.average(grey, weights=opacity) < white / 2
    background = white if is_dark and not on_black else 0.0
    return grey * opacity + background * (1 - opacity)


def _find_channel(raster: Raster, channel: int | str) -> int:
    names = [fold(name) for name in raster.channels]
    if isinstance(channel, str):
        if names.count(fold(channel)) == 1:
            return names.index(fold(channel))
    elif 0 <= channel < len(names):
        return channel
    raise InputError(f"there is no single channel {channel!r}: it has {_list_channels(raster)}.")


def _list_frames(raster: Raster) -> str:
    if raster.frames == 1:
        return "only frame 0"
    layout = f": {raster.frame_layout}" if raster.frame_layout else ""
    return f"{raster.frames} frames (0 to {raster.frames - 1}{layout})"


def _list_channels(raster: Raster) -> str:
    count = len(raster.channels)
    if count == 1:
        return "only channel 0"
    if not any(raster.channels):
        return f"{count} channels (0 to {count - 1})"
    names = ", ".join(f"{index} {name!r}" for index, name in enumerate(raster.channels))
    return f"{count} channels ({names})"
