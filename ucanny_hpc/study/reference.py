"""The layers of the unperturbed image."""

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.layers.regions import paint
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.study.inputs import reference_values
from ucanny_hpc.study.limits import MAX_LAYERS
from ucanny_hpc.study.model import Pixels, Reference
from ucanny_hpc.study.model_error import model_uncertainty
from ucanny_hpc.study.pipeline import Pipeline
from ucanny_hpc.study.settings import Settings


def find_reference(pixels: Pixels, settings: Settings) -> Reference:
    pipeline = Pipeline(pixels, settings)
    work = pipeline.segment(pipeline.edge_draw(UNPERTURBED, *reference_values(settings)))
    segments, regions, grid = work.segments, work.regions, pipeline.grid
    count, used = regions.count[0] + 1, segments.count[0]
    region, start = segments.region[:used], segments.bounds[:used]
    length = np.diff(segments.bounds[: used + 1])
    sizes = np.bincount(region, length, count)
    sizes[0] = 0

    kept = regions.kept[:count]
    cut = regions.cut[:count] & (sizes >= max(pipeline.rules.min_area, 1))
    cut[np.argmax(sizes * cut)] = False
    chosen = np.flatnonzero(kept | cut)
    if len(chosen) > MAX_LAYERS:
        raise InputError(
            f"The image has {len(chosen):,} layers, over the limit of {MAX_LAYERS:,}. If most are "
            "noise, raise the thresholds, sigma or min_area; otherwise crop it."
        )
    layer_of = np.zeros(count, np.int32)
    layer_of[chosen] = np.arange(1, len(chosen) + 1)
    layer = layer_of[np.where(cut[region], region, segments.owner[:used])]

    y, x = np.divmod(start, grid.stride)
    weight = np.bincount(layer, length)[1:]
    centroid_y, centroid_x = (
        origin + settings.rebin * (np.bincount(layer, length * centre)[1:] / weight + 0.5) - 0.5
        for origin, centre in zip(
            pixels.origin, (y - float(grid.margin), x + (length - 1) / 2), strict=True
        )
    )
    unit = np.where(cut[chosen], np.nan, pipeline.area_unit)
    return Reference(
        labels=paint(grid, segments, layer, np.int32),
        parent_layer=layer_of[regions.parent[chosen]],
        centroid_y=centroid_y,
        centroid_x=centroid_x,
        reference_area=regions.area[chosen] * unit,
        model_u=model_uncertainty(pipeline, work)[chosen] * unit,
        cut=cut[chosen],
        dropped={"min_area": int(np.sum(~regions.cut[1:count] & ~kept[1:]))},
    )
