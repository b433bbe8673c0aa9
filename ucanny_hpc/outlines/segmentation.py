"""One sample's steps in order, from its edges to regions and the ridge round them."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline
from ucanny_hpc.edges.detector import (
    Detector,
    EdgeDraw,
)
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.edges.morphology import close_edges, intersect
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.outlines.ridges import Peaks, locate_peaks, make_peaks
from ucanny_hpc.regions.borders import Graph, make_graph
from ucanny_hpc.regions.boundaries import Outlines, make_outlines, nest_regions, trace_outlines
from ucanny_hpc.regions.bridging import bridge_ends, prune_ends, survey_lines
from ucanny_hpc.regions.merging import Limits, merge_regions
from ucanny_hpc.regions.necks import NeckRules, Necks, cut_necks, make_necks
from ucanny_hpc.regions.objects import judge_regions
from ucanny_hpc.regions.regions import (
    Regions,
    Segments,
    find_regions,
    make_regions,
    make_segments,
    number_regions,
)
from ucanny_hpc.regions.shapes import Shapes, describe_shapes, make_shapes

_NECK_IN_BRIDGES = 12.0


class Rules(NamedTuple):
    """How edges become regions. Lengths and areas are in measured pixels."""

    closing: int
    bridge: int  # 0 leaves Canny's edges as they are, and judges regions by size alone
    min_area: float
    texture: float
    span: int  # of the outline, either way, over which a bend is measured
    sliver: float  # smaller parts of a cluster are joined to a neighbour


class Workspace(NamedTuple):
    """One thread's results and scratch space."""

    planes: Planes
    segments: Segments
    regions: Regions
    outlines: Outlines
    shapes: Shapes
    graph: Graph
    necks: Necks
    verdicts: np.ndarray
    peaks: Peaks


def make_workspace(grid: Grid, planes: Planes, capacity: int) -> Workspace:
    """Return room for `capacity` segments, regions and outline points."""
    return Workspace(
        planes,
        make_segments(grid, capacity),
        make_regions(capacity),
        make_outlines(capacity),
        make_shapes(capacity),
        make_graph(capacity),
        make_necks(capacity),
        np.zeros(capacity, np.uint8),
        make_peaks(capacity),
    )


@inline
def _mend_edges(
    detector: Detector, rules: Rules, low: float, faint: float, work: Workspace
) -> None:
    """Leave in `closed` the edges that enclose something, with gaps bridged and texture erased."""
    grid, measured, planes = detector.grid, detector.measured, work.planes
    walls, stack = planes.closed, planes.stack
    for word in range(len(walls)):
        walls[word] = planes.edges[word] | ~measured[word]
    ends, junctions = survey_lines(grid, planes, measured)
    if ends:
        bridge_ends(grid, planes, walls, stack, ends, rules.bridge, low)
        ends, junctions = survey_lines(grid, planes, measured)
        prune_ends(grid, walls, measured, stack, ends)
    if junctions:
        number_regions(grid, walls, measured, work.segments, work.regions)
        limits = Limits(low, faint, rules.sliver, rules.texture)
        count = work.regions.total[0]
        merge_regions(grid, planes, measured, work.segments, count, limits, work.graph, walls)
        prune_ends(grid, walls, measured, stack, survey_lines(grid, planes, measured)[0])
    intersect(walls, measured, walls)


@inline
def _outline_regions(detector: Detector, low: float, work: Workspace) -> None:
    grid, closed = detector.grid, work.planes.closed
    find_regions(grid, closed, detector.measured, work.segments, work.regions)
    trace_outlines(
        grid, detector.measured, detector.masked, work.segments, work.regions, work.outlines
    )
    describe_shapes(grid, work.planes, work.regions, work.outlines, low, work.shapes)


@inline
def _find_layers(
    detector: Detector, rules: Rules, low: float, high: float, work: Workspace
) -> None:
    """Turn the edges in the workspace into nested regions."""
    grid, planes, segments, regions = detector.grid, work.planes, work.segments, work.regions
    mending, faint = rules.bridge > 0, (low + high) / 2
    if mending:
        _mend_edges(detector, rules, low, faint, work)
    edges = planes.closed if mending else planes.edges
    close_edges(grid, edges, rules.closing, detector.measured, planes.spare, planes.closed)
    _outline_regions(detector, low, work)
    necks = NeckRules(rules.span, _NECK_IN_BRIDGES * rules.bridge, rules.min_area)
    if mending and cut_necks(
        grid, planes.closed, segments, regions, work.outlines, work.shapes, necks, work.necks
    ):
        intersect(planes.closed, detector.measured, planes.closed)
        _outline_regions(detector, low, work)
    outlines, min_area = work.outlines, rules.min_area
    judge_regions(
        grid, segments, regions, outlines, work.shapes, min_area, faint, mending, work.verdicts
    )
    nest_regions(segments, regions, outlines)


@entry
def measure_layers(
    detector: Detector, rules: Rules, draw: EdgeDraw, unit: float, work: Workspace
) -> None:
    """Run every step after hysteresis. `unit` is that of the thresholds."""
    low, high = draw.low * unit, draw.high * unit
    _find_layers(detector, rules, low, high, work)
    points, count = work.outlines.points, work.outlines.first[work.regions.total[0] + 1]
    in_colour = detector.colour.channels > 1
    locate_peaks(detector.grid, work.planes, in_colour, points, count, low, work.peaks)
