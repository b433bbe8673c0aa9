"""The user's own objects: a label image or a mask, ImageJ ROIs, or GeoJSON."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.finding.drawings import DRAWINGS, read_drawing
from ucanny_hpc.finding.guides import Guides, check_count, guides_from_polygons, outline_labels
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.images.planes import choose_plane
from ucanny_hpc.images.reading import open_raster
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.regions.labelled import NoLabels, as_labels
from ucanny_hpc.settings.limits import MAX_ID
from ucanny_hpc.settings.settings import Settings

_MASK_VALUES = (1, 2**8 - 1, 2**16 - 1)  # which mean "object", and are no id
_PICTURES = (".png", ".tif", ".tiff", ".bmp", ".gif")


def read_guides(pixels: Pixels, settings: Settings, shape: tuple[int, int]) -> tuple[Guides, str]:
    """Return the objects as guides, and a hash of them. `shape` is that of the whole image."""
    source = settings.objects
    if isinstance(source, Path) and source.name.lower().endswith(DRAWINGS):
        polygons, ids = read_drawing(source, shape, settings.frame)
    else:
        polygons, ids = _read_labels(source, shape, settings.frame)
    digest = hashlib.sha256()
    for part in (polygons.points, polygons.first, polygons.owner, ids.astype(np.int64)):
        digest.update(part.tobytes())
    corner = complex(*pixels.origin[::-1]) - (0.5 + 0.5j)
    polygons = polygons.moved_to((polygons.points - corner) / settings.rebin - (0.5 + 0.5j))
    return guides_from_polygons(polygons, pixels, ids, np.ones(len(ids))), digest.hexdigest()


def _read_labels(
    source: Any, shape: tuple[int, int], frame: int | None
) -> tuple[Polygons, np.ndarray]:
    with open_raster(source, frame, "objects") as raster:
        if raster.shape != shape:
            raise InputError(
                f"it has {raster.shape[0]} x {raster.shape[1]} pixels, but the image has "
                f"{shape[0]} x {shape[1]}. Give one the size of the whole image, before any crop "
                "or rebin."
            )
        frame = frame if raster.frames > 1 else None
        values = _palette_entries(source, frame or 0)
        if values is None and raster.is_picture and len(raster.channels) >= 3:
            values = _colour_numbers([choose_plane(raster, frame, k)[0] for k in range(3)])
        if values is None:
            values = choose_plane(raster, frame, None, on_black=True)[0]
        try:
            labels = as_labels(values, shape, None)
        except NoLabels as error:
            raise InputError(f"it holds {error}. Give whole-numbered labels, or a mask.") from None
        ids = np.unique(labels[labels > 0])
        check_count(len(ids))
        changes = np.count_nonzero(labels[:, 1:] != labels[:, :-1])
        if 2 * changes > max(int(np.count_nonzero(labels)), labels.size // 2):
            raise InputError(
                "its values change from pixel to pixel, as a photograph's do. Give a label image "
                "or a mask, and not as a JPEG."
            )
        numbers = np.searchsorted(ids, labels, "right").astype(np.int32)
        if len(ids) == 1 and values.max() not in _MASK_VALUES:
            ids = np.array([values.max()])
        if ids.max(initial=0) > MAX_ID:
            raise InputError(f"it has the label {int(ids.max()):,}, over the limit of {MAX_ID:,}.")
    return outline_labels(numbers), ids


def _palette_entries(source: Any, frame: int) -> np.ndarray | None:
    """In a picture with a palette, the labels are the entries and not their colours."""
    from PIL import Image, UnidentifiedImageError

    if not (isinstance(source, Path) and source.suffix.lower() in _PICTURES):
        return None
    try:
        with Image.open(source) as picture:
            if picture.mode == "P":
                picture.seek(frame)
                return np.asarray(picture)
    except (UnidentifiedImageError, Image.DecompressionBombError):
        pass  # a TIFF that only tifffile reads
    return None


def _colour_numbers(planes: list[np.ndarray]) -> np.ndarray:
    """Number a picture's colours, with black as 0. A grey picture keeps its values."""
    red, green, blue = (np.ma.filled(plane, 0) for plane in planes)
    if np.array_equal(red, green) and np.array_equal(green, blue):
        return green
    codes = (red.astype(np.int64) << 32) + (green.astype(np.int64) << 16) + blue.astype(np.int64)
    return np.searchsorted(np.unique(np.append(codes, 0)), codes)
