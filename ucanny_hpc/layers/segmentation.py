"""One sample's steps in order, from the noisy image to measured regions."""

from typing import NamedTuple

from ucanny_hpc.compiled.jit import entry, kernel
from ucanny_hpc.edges.detector import (
    Detector,
    EdgeDraw,
    Planes,
    Rings,
    detect_edges,
    make_planes,
    make_rings,
)
from ucanny_hpc.edges.morphology import close_edges
from ucanny_hpc.layers.areas import Peaks, make_peaks, measure_areas
from ucanny_hpc.layers.outlines import Outlines, make_outlines, nest_regions, trace_outlines
from ucanny_hpc.layers.regions import Regions, Segments, find_regions, make_regions, make_segments


class Rules(NamedTuple):
    """How edges become regions. Lengths and areas are in measured pixels."""

    closing: int
    bridge: int
    min_area: float


class Workspace(NamedTuple):
    """One thread's results and scratch space."""

    rings: Rings
    planes: Planes
    segments: Segments
    regions: Regions
    outlines: Outlines
    peaks: Peaks


def make_workspace(detector: Detector, taps: int, capacity: int, *, whole: bool) -> Workspace:
    """Return room for `capacity` segments, regions and outline points."""
    grid = detector.grid
    return Workspace(
        make_rings(detector, taps, whole=whole),
        make_planes(grid, capacity),
        make_segments(grid, capacity),
        make_regions(capacity),
        make_outlines(grid, capacity),
        make_peaks(capacity),
    )


@kernel
def _keep_large_enough(rules: Rules, regions: Regions, outlines: Outlines) -> None:
    for region in range(1, regions.count[0] + 1):
        # The outline runs through the middle of the edge pixels.
        size = regions.filled[region] + (outlines.first[region + 1] - outlines.first[region]) / 2
        regions.kept[region] = not regions.cut[region] and size >= rules.min_area


@entry
def find_layers(detector: Detector, rules: Rules, work: Workspace) -> None:
    """Turn the edges in the workspace into nested, measured regions."""
    grid, planes, segments, regions = detector.grid, work.planes, work.segments, work.regions
    close_edges(grid, planes.edges, rules.closing, detector.measured, planes.spare, planes.closed)
    find_regions(grid, planes.closed, detector.measured, segments, regions)
    trace_outlines(grid, planes.closed, segments, regions, work.outlines)
    _keep_large_enough(rules, regions, work.outlines)
    nest_regions(segments, regions, work.outlines)
    measure_areas(grid, planes.magnitude, planes.direction, regions, work.outlines, work.peaks)


@entry
def segment(detector: Detector, rules: Rules, draw: EdgeDraw, work: Workspace) -> None:
    """Run every step on one sample."""
    detect_edges(detector, draw, work.rings, work.planes)
    find_layers(detector, rules, work)
