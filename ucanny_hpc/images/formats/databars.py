"""Finding the text and scale bars that instruments draw into their images."""

from typing import Any

import numpy as np

FRAME_THICKNESS = 8  # the most rows that the black line around a Zeiss data bar takes


def find_fei_overlay(plane: np.ndarray, metadata: dict[str, Any]) -> np.ndarray:
    """Mark the rows that the header declares to lie below the scan."""
    rows, columns = plane.shape
    scan = metadata.get("Image", {})
    overlay = np.zeros(plane.shape, bool)
    if scan.get("ResolutionX") == columns and scan.get("ResolutionY"):
        overlay[scan["ResolutionY"] :] = True
    elif height := metadata.get("PrivateFei", {}).get("DatabarHeight"):
        overlay[max(rows - height, 0) :] = True
    return overlay


def find_ultrasound_overlay(plane: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Mark lettering and callipers, which use the few entries after the palette's rising ramp."""
    falls = np.flatnonzero(np.diff(palette.sum(axis=0, dtype=np.int64)) < 0)
    entries = palette.shape[1]
    return plane > (falls[0] if falls.size and falls[0] > 0.75 * entries else entries)


def find_zeiss_overlay(plane: np.ndarray, palette: np.ndarray | None) -> np.ndarray:
    """Mark annotations and the data bar, whose position the header does not give.

    Annotations use reserved entries of an otherwise grey palette. The bar is a white box with a
    black outline across the bottom of the image.
    """
    overlay = np.zeros(plane.shape, bool)
    brightness = plane
    if palette is not None:
        brightness = palette.min(axis=0).take(plane)
        reserved = (palette != np.arange(palette.shape[1])).any(axis=0)
        if reserved.mean() < 0.25:
            overlay = reserved.take(plane)
    first = 2 * len(plane) // 3
    bottom = brightness[first:]
    black = (bottom == brightness.min()).mean(axis=1) > 0.9
    white = (bottom == brightness.max()).mean(axis=1) > 0.9
    for row in np.flatnonzero(black):
        if white[row + 1 : row + 1 + FRAME_THICKNESS].any():
            overlay[first + row :] = True
            break
    return overlay
