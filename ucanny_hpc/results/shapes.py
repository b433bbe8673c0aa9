"""The reference's layers as shapes, and the image behind them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from contourpy import contour_generator
from scipy import ndimage

from ucanny_hpc.errors import InputError
from ucanny_hpc.results.samples import along
from ucanny_hpc.store.ids import ids_to_numbers


def filled_layers(
    reference: np.ndarray, layers: np.ndarray
) -> Iterator[tuple[int, tuple[slice, slice], np.ndarray]]:
    """The id, box and pixels (holes filled) of each of these layers that the image shows."""
    ids = np.union1d(reference[reference > 0], layers)
    boxes = ndimage.find_objects(ids_to_numbers(reference, ids), max_label=max(len(ids), 1))
    for layer, number in zip(layers.tolist(), np.searchsorted(ids, layers), strict=True):
        if (box := boxes[number]) is not None:
            yield layer, box, ndimage.binary_fill_holes(reference[box] == layer)


def borders(labels: np.ndarray) -> np.ndarray:
    """The labelled pixels that have a side on another label or on the background."""
    cross = ndimage.generate_binary_structure(2, 1)
    spread = ndimage.morphological_gradient(labels, footprint=cross, mode="nearest")
    return (spread > 0) & (labels > 0)


class Outline(NamedTuple):
    """A layer's shape for display, as x and y in original pixels."""

    points: np.ndarray  # (point, 2)
    label_position: np.ndarray  # deep in its own pixels, where the centroid of a ring is not


def polygons(data: xr.Dataset) -> dict[int, list[np.ndarray]]:
    """Each selected layer's measured outline, as rings of (x, y) in the original image's pixels.

    A pixel's centre is at whole numbers. The first ring is the largest. Outer rings, of which an
    object in pieces has several, have a positive signed area, and holes a negative one.
    """
    if "outline_y" not in data:
        raise InputError(
            "This store holds no outlines, since an earlier version made it. Run the study again."
        )
    points = np.stack([along(data, f"outline_{axis}", "vertex") for axis in "xy"], axis=1)
    sizes, layers, holes = (along(data, f"ring_{n}", "ring") for n in ("size", "layer", "is_hole"))
    found: dict[int, list[np.ndarray]] = {
        layer: [] for layer in along(data, "layer", "layer").tolist()
    }
    rings = np.split(points, np.cumsum(sizes, dtype=np.int64))
    for ring, layer, hole in zip(rings, layers.astype(np.int64).tolist(), holes, strict=False):
        if layer in found:
            found[layer].append(ring[::-1] if hole else ring)
    return {
        layer: sorted(own, key=signed_area, reverse=True) for layer, own in found.items() if own
    }


def signed_area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def outlines(data: xr.Dataset, layers: np.ndarray) -> dict[int, Outline]:
    """The measured outlines or, where there are none, those of the pixels of `reference`."""
    left, right, bottom, top = extent(data)
    reference = along(data, "reference", "y", "x").astype(np.int32, copy=False)
    pitch = np.array([right - left, bottom - top]) / reference.shape[::-1]
    measured, found = polygons(data) if "outline_y" in data else {}, {}
    for layer, (rows, columns), inside in filled_layers(reference, layers):
        depth = ndimage.distance_transform_edt(np.pad(reference[rows, columns] == layer, 1))
        deepest = np.array(np.unravel_index(depth.argmax(), depth.shape)[::-1])
        corner = (np.array([columns.start, rows.start]) - 0.5) * pitch + (left, top)
        points = measured[layer][0] if layer in measured else corner + _contour(inside) * pitch
        found[layer] = Outline(points, corner + deepest * pitch)
    return found


def _contour(inside: np.ndarray) -> np.ndarray:
    """Smoothed, so that the eye sees the shape and not the pixels' stairs."""
    lines = contour_generator(z=np.pad(inside, 1)).lines(0.5)
    contour = max((np.asarray(line) for line in lines), key=np.size)
    return ndimage.gaussian_filter1d(contour[:-1], 1, axis=0, mode="wrap")


def extent(data: xr.Dataset | xr.DataArray) -> tuple[float, float, float, float]:
    """The left, right, bottom and top of the image, in original pixels."""
    y, x = data["y"].values, data["x"].values
    half_y, half_x = (np.ptp(centres[:2]) / 2 or 0.5 for centres in (y, x))
    return x[0] - half_x, x[-1] + half_x, y[-1] + half_y, y[0] - half_y


def thinned(data: xr.Dataset, longest: int) -> xr.Dataset:
    """At most `longest` pixels a side, each from the middle of the part that it stands for."""
    step = max(data.sizes["y"], data.sizes["x"]) / longest
    if step <= 1:
        return data
    kept = {axis: max(round(data.sizes[axis] / step), 1) for axis in "yx"}
    return data.isel(
        {axis: (2 * np.arange(n) + 1) * data.sizes[axis] // (2 * n) for axis, n in kept.items()}
    )


def backdrop(data: xr.Dataset, longest: int) -> np.ndarray:
    """The image as 8-bit grey or RGB, stretched past hot pixels, at most `longest` a side."""
    shown = thinned(data, longest)
    axes = ("y", "x", "channel") if "channel" in data.dims else ("y", "x")
    grey = along(shown, "image", *axes).astype(np.float64)
    measured = along(shown, "mask", "y", "x") if "mask" in data else np.ones(grey.shape[:2], bool)
    darkest, brightest = np.percentile(grey[measured], [0.1, 99.9]) if measured.any() else (0, 0)
    if darkest == brightest:
        darkest, brightest = grey.min(), grey.max()
    scaled = np.clip((grey - darkest) / (brightest - darkest or 1), 0, 1)
    scaled[~measured] = 0.5
    return np.round(255 * scaled).astype(np.uint8)
