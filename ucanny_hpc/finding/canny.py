"""The objects that Canny's edges enclose in the unperturbed image."""

from dataclasses import replace

import numpy as np

from ucanny_hpc.edges.grid import unpack_bits
from ucanny_hpc.finding.guides import Guides, check_count, outline_labels
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines.ridges import ridge_polygons
from ucanny_hpc.outlines.segmentation import Workspace
from ucanny_hpc.regions.bends import make_loops, mark_convex
from ucanny_hpc.regions.objects import FILTERS, SMALL
from ucanny_hpc.regions.painting import paint
from ucanny_hpc.regions.rims import with_edges
from ucanny_hpc.settings.settings import Settings


def guides_from_edges(pixels: Pixels, settings: Settings) -> tuple[Guides, np.ndarray]:
    """Return the closed regions' ridges, and an image of the regions with their edge pixels."""
    pipeline = Pipeline(pixels, settings)
    work = pipeline.segment(pipeline.reference_draw())
    segments, regions, grid = work.segments, work.regions, pipeline.grid
    count, used = regions.total[0] + 1, segments.total[0]
    region, length = segments.region[:used], np.diff(segments.bounds[: used + 1])
    large = np.bincount(region, length, count) >= pipeline.rules.min_area
    cut_objects = _find_cut_objects(pipeline, work)
    cut = cut_objects & large
    chosen = np.flatnonzero(regions.kept[:count] | cut)
    check_count(len(chosen))
    verdicts = np.where(cut_objects & ~large, SMALL, work.verdicts[:count])
    dropped = np.bincount(verdicts, minlength=SMALL + len(FILTERS))[SMALL:]
    layer_of = np.zeros(count, np.int32)
    layer_of[chosen] = ids = np.arange(1, len(chosen) + 1, dtype=np.int32)
    layer = layer_of[np.where(cut[region], region, segments.owner[:used])]
    labels = with_edges(paint(grid, segments, layer), unpack_bits(grid, work.planes.closed))

    whole = np.flatnonzero(~cut[chosen])
    polygons = ridge_polygons(grid, work.outlines, work.peaks, chosen[whole])
    polygons = replace(polygons, owner=whole)
    if cut.any():
        rough = outline_labels(np.append(0, ids * cut[chosen]).astype(np.int32)[labels])
        polygons = polygons.followed_by(rough.take(~rough.hole)).in_order()
    parents, counts = (
        layer_of[regions.parent[chosen]],
        dict(zip(FILTERS, dropped.tolist(), strict=True)),
    )
    return Guides(polygons, ids, parents, cut[chosen], np.ones(len(ids)), counts, True), labels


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
