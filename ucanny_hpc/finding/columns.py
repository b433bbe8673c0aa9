"""What every reference says of its layers, whether Canny or a user's segmenter found them."""

import numpy as np

from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.regions.regions import Segments
from ucanny_hpc.settings.limits import MAX_LAYERS


def number_layers(chosen: np.ndarray, regions: int) -> np.ndarray:
    """Return each region's layer, or 0, given the numbers of the regions that are layers."""
    if len(chosen) > MAX_LAYERS:
        raise InputError(
            f"The image has {len(chosen):,} layers, over the limit of {MAX_LAYERS:,}. If most are "
            "noise, raise the thresholds, sigma or min_area; otherwise crop it."
        )
    layer_of = np.zeros(regions, np.int32)
    layer_of[chosen] = np.arange(1, len(chosen) + 1)
    return layer_of


def centroids(
    pixels: Pixels, rebin: int, grid: Grid, segments: Segments, layer: np.ndarray
) -> list[np.ndarray]:
    """Return the layers' rows and columns in the original image, given each segment's layer."""
    y, x = np.divmod(segments.bounds[: len(layer)], grid.stride)
    length = np.diff(segments.bounds[: len(layer) + 1])
    weight = np.bincount(layer, length)[1:]
    centres = (y - float(grid.margin), x + (length - 1) / 2)
    return [
        origin + rebin * (np.bincount(layer, length * centre)[1:] / weight + 0.5) - 0.5
        for origin, centre in zip(pixels.origin, centres, strict=True)
    ]
