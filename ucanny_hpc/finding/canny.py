"""The layers of the unperturbed image."""

import numpy as np

from ucanny_hpc.edges.grid import unpack_bits
from ucanny_hpc.finding.columns import centroids, number_layers
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.finding.reference import Reference
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines.model_error import model_uncertainty
from ucanny_hpc.outlines.segmentation import Workspace
from ucanny_hpc.regions.bends import make_loops, mark_convex
from ucanny_hpc.regions.objects import FILTERS, SMALL
from ucanny_hpc.regions.painting import paint
from ucanny_hpc.regions.rims import with_edges
from ucanny_hpc.settings.settings import Settings


def find_reference(pixels: Pixels, settings: Settings) -> Reference:
    pipeline = Pipeline(pixels, settings)
    draw = pipeline.reference_draw()
    work = pipeline.segment(draw)
    segments, regions, grid = work.segments, work.regions, pipeline.grid
    count, used = regions.total[0] + 1, segments.total[0]
    region, length = segments.region[:used], np.diff(segments.bounds[: used + 1])
    large = np.bincount(region, length, count) >= pipeline.rules.min_area
    cut_objects = _find_cut_objects(pipeline, work)
    cut = cut_objects & large
    chosen = np.flatnonzero(regions.kept[:count] | cut)
    verdicts = np.where(cut_objects & ~large, SMALL, work.verdicts[:count])
    dropped = np.bincount(verdicts, minlength=SMALL + len(FILTERS))[SMALL:]
    layer_of = number_layers(chosen, count)
    layer = layer_of[np.where(cut[region], region, segments.owner[:used])]
    centroid_y, centroid_x = centroids(pixels, settings.rebin, grid, segments, layer)
    labels = with_edges(paint(grid, segments, layer), unpack_bits(grid, work.planes.closed))
    unit = np.where(cut[chosen], np.nan, pipeline.area_unit)
    return Reference(
        labels=labels,
        parent_layer=layer_of[regions.parent[chosen]],
        centroid_y=centroid_y,
        centroid_x=centroid_x,
        reference_area=regions.area[chosen] * unit,
        model_u=model_uncertainty(pipeline.detector, draw.profile, work)[chosen] * unit,
        cut=cut[chosen],
        dropped=dict(zip(FILTERS, dropped.tolist(), strict=True)),
    )


def _find_cut_objects(pipeline: Pipeline, work: Workspace) -> np.ndarray:
    """Return which regions are objects that the frame or the mask cuts, and not background."""
    grid, span = pipeline.grid, pipeline.rules.span
    convex = np.zeros(work.regions.total[0] + 1, bool)

    def attempt(capacity: int) -> None:
        loops = make_loops(capacity, work.segments.total[0])
        mark_convex(
            grid,
            work.planes.closed,
            work.segments,
            work.regions,
            work.outlines,
            span,
            loops,
            convex,
        )

    pipeline.with_room(attempt)
    return convex
