"""The part of an image whose stages are shown."""

import math

import numpy as np

from ucanny_hpc.display.plots.maps import MOST_NUMBERED
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.crop import Crop
from ucanny_hpc.parsing import to_integer
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.stages import Window

LONGEST_WHOLE = 1024  # beyond this, one-pixel edges would blur together in a panel
DETAIL_SIDE = 512
DETAIL_LAYERS = 50
SHORTEST_SIDE = 48


def whole(study: Study) -> Window:
    height, width = study.shape
    return slice(0, height), slice(0, width)


def choose_window(study: Study, zoom: object, notable: np.ndarray) -> Window:
    """Return a zoom's rows and columns, or else all that can be told apart.

    `zoom` is a layer's number, a part written like `crop`, or None. A part that is chosen here
    holds the most central of the `notable` layers.
    """
    if zoom is not None:
        try:
            return _asked_window(study, zoom)
        except InputError as error:
            raise InputError(f"zoom: {str(error).rstrip('.')}.") from None
    layers = study.reference.layer_count
    if max(study.shape) <= LONGEST_WHOLE and layers <= MOST_NUMBERED:
        return whole(study)
    side = min(DETAIL_SIDE, math.sqrt(math.prod(study.shape) * DETAIL_LAYERS / max(layers, 1)))
    middle = np.array(study.shape) / 2
    if not notable.size:
        return _square(study, middle, side)
    distance = np.hypot(*(_centres(study)[notable - 1] - middle).T)
    return _around_layer(study, notable[distance.argmin()], side)


def _asked_window(study: Study, zoom: object) -> Window:
    if isinstance(zoom, list | tuple | Crop) or ":" in str(zoom):
        return _measured_part(study, Crop.parse(zoom))
    layer, ids = to_integer(zoom), study.reference.ids.tolist()
    if layer not in ids:
        raise InputError(f"there is no layer {layer} among the image's {len(ids):,}")
    return _around_layer(study, ids.index(layer) + 1, 0)


def _measured_part(study: Study, part: Crop) -> Window:
    rebin, spans = study.settings.rebin, []
    for (start, stop), origin, size in zip(
        (part.rows, part.columns), study.origin, study.shape, strict=True
    ):
        first = max(0, (start - origin) // rebin)
        end = size if stop is None else min(size, -((origin - stop) // rebin))
        if first >= end:
            raise InputError(
                f'"{part}" misses what is measured, which runs from {origin} to '
                f"{origin + rebin * size}. Give rows, then columns, of the original image"
            )
        spans.append(slice(first, end))
    return spans[0], spans[1]


def _centres(study: Study) -> np.ndarray:
    centres = np.stack([study.reference.centroid_y, study.reference.centroid_x], axis=1)
    return (centres + 0.5 - study.origin) / study.settings.rebin


def _around_layer(study: Study, layer: int, side: float) -> Window:
    outlines = study.reference.outlines
    points = outlines.take(outlines.owner == layer - 1).points
    ends = np.array([[part.min(), part.max()] for part in (points.imag, points.real)])
    return _square(study, ends.mean(axis=1) + 0.5, max(side, 2 * np.ptp(ends, axis=1).max()))


def _square(study: Study, centre: np.ndarray, side: float) -> Window:
    sides = np.minimum(max(round(side), SHORTEST_SIDE), study.shape)
    top, left = np.clip(centre - sides / 2, 0, study.shape - sides).astype(int).tolist()
    return slice(top, top + int(sides[0])), slice(left, left + int(sides[1]))
