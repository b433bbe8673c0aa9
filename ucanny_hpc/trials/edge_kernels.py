"""The report's method, from a sample's edges to its row of results."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import entry, inline, int64, kernel
from ucanny_hpc.edges.detector import Detector, Draws, Rings, blur_at, detect_edges, draw_at
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.outlines.measuring import Bench, measure_object
from ucanny_hpc.outlines.population import describe_population
from ucanny_hpc.outlines.ridges import lay_ridge, smooth_ridge
from ucanny_hpc.outlines.segmentation import Rules, Workspace, measure_layers
from ucanny_hpc.regions.matching import Footprints, Matches, match_layers
from ucanny_hpc.regions.pixel_counts import Tally, count_pixels
from ucanny_hpc.regions.status import MATCHED
from ucanny_hpc.trials.method import Results


class EdgePlan(NamedTuple):
    rules: Rules
    footprints: Footprints


class Follower(NamedTuple):
    """One thread's scratch space for finding regions and following the layers into them."""

    work: Workspace
    matches: Matches
    tally: Tally
    counts: np.ndarray  # each region's pixel count, 0 until it is needed
    sizes: np.ndarray
    bench: Bench


@inline
def _unblurred(polygon: float, variance: float) -> float:
    """Blur draws a ridge in by half its variance times the curvature, and so takes pi times the
    variance from any closed curve. Even a point has a ridge, which encloses just that much.
    """
    lost = min(np.pi * variance, polygon)
    return polygon + lost * (1 - lost / polygon)


@inline
def _count_layers(grid: Grid, follower: Follower, results: Results, row: int) -> None:
    work, matches, counts = follower.work, follower.matches, follower.counts
    for region in range(work.regions.total[0] + 1):
        counts[region] = 0
    for column in range(results.status.shape[1]):
        region = matches.region[column + 1]
        if region and not counts[region]:
            run = work.regions.first_run[region]
            counts[region] = count_pixels(
                grid, work.planes.closed, work.segments, run, follower.tally
            )
        results.region_area[row, column] = counts[region] if region else np.nan
        results.status[row, column] = matches.status[column + 1]
        results.layer_label[row, column] = region
        for measure in range(results.measured.shape[2]):
            results.measured[row, column, measure] = np.nan


@kernel
def finish_edges(
    detector: Detector,
    plan: EdgePlan,
    draws: Draws,
    unit: float,
    follower: Follower,
    results: Results,
    row: int,
) -> None:
    """Run every step after hysteresis, and fill a row of the results."""
    work, matches, bench, objects = follower.work, follower.matches, follower.bench, 0
    measure_layers(detector, plan.rules, draw_at(draws, row), unit, work)
    match_layers(plan.footprints, work.segments, work.regions, matches)
    _count_layers(detector.grid, follower, results, row)
    for region in range(1, work.regions.total[0] + 1):
        if work.regions.kept[region]:
            count, polygon = lay_ridge(detector.grid, work.outlines, work.peaks, region, bench)
            area, layer = _unblurred(max(polygon, 1.0), blur_at(draws, row)), matches.layer[region]
            if layer and matches.status[layer] == MATCHED:
                area *= draws.growth[row, layer - 1]
                if bench.shapes:
                    smooth_ridge(bench, count, np.float64(plan.rules.span))
                measure_object(bench, int64(1), area, results.measured[row, layer - 1])
            follower.sizes[objects] = area
            objects += work.regions.parent[region] == 0
    describe_population(follower.sizes, objects, results.population[row])


@entry
def run_edges(
    detector: Detector,
    plan: EdgePlan,
    draws: Draws,
    rings: Rings,
    planes: Planes,
    follower: Follower,
    results: Results,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        unit = detect_edges(detector, draw_at(draws, row), rings, planes)
        finish_edges(detector, plan, draws, unit, follower, results, row)
