"""The loop over samples. Nothing in it returns to Python."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import entry, kernel
from ucanny_hpc.edges.detector import Detector, Draws, detect_edges, draw_at
from ucanny_hpc.edges.grid import Grid
from ucanny_hpc.outlines.population import FIGURES, describe_population
from ucanny_hpc.outlines.segmentation import Rules, Workspace, measure_layers
from ucanny_hpc.regions.matching import MATCHED, Footprints, Matches, match_layers
from ucanny_hpc.regions.painting import Painting
from ucanny_hpc.regions.pixel_counts import Tally, count_pixels

# Takes a sample's number and its label image, which it must use before it returns.
OnLabels = Callable[[int, Painting], None]


class Results(NamedTuple):
    """One row for each sample, in measured pixels."""

    area: np.ndarray
    region_area: np.ndarray
    status: np.ndarray
    layer_label: np.ndarray
    population: np.ndarray


class Follower(NamedTuple):
    """The reference, and one thread's scratch space for following its layers."""

    footprints: Footprints
    model_u: np.ndarray
    matches: Matches
    tally: Tally
    counts: np.ndarray  # each region's pixel count, 0 until it is needed
    diameters: np.ndarray


def make_results(samples: int, layers: int) -> Results:
    types = (np.float64, np.float64, np.uint8, np.int32)
    by_layer = (np.empty((samples, layers), dtype) for dtype in types)
    return Results._make([*by_layer, np.empty((samples, len(FIGURES)))])


@kernel
def record(
    grid: Grid, work: Workspace, follower: Follower, model: float, results: Results, row: int
) -> None:
    """Match the layers to the sample in the workspace, and fill a row of the results."""
    match_layers(follower.footprints, work.segments, work.regions, follower.matches)
    regions, matches, counts = work.regions, follower.matches, follower.counts
    for region in range(regions.total[0] + 1):
        counts[region] = 0
    for column, model_u in enumerate(follower.model_u):
        status, region = matches.status[column + 1], matches.region[column + 1]
        if region and not counts[region]:
            counts[region] = count_pixels(
                grid, work.planes.closed, work.segments, regions.first_run[region], follower.tally
            )
        if status == MATCHED:
            regions.area[region] = max(regions.area[region] + model * model_u, 0.0)
        results.area[row, column] = regions.area[region] if status == MATCHED else np.nan
        results.region_area[row, column] = counts[region] if region else np.nan
        results.status[row, column], results.layer_label[row, column] = status, region
    describe_population(regions, follower.diameters, results.population[row])


@entry
def run_samples(
    detector: Detector,
    rules: Rules,
    draws: Draws,
    work: Workspace,
    follower: Follower,
    results: Results,
    start: int,
    stop: int,
) -> None:
    """Fill rows start to stop of the results. The workspace is left holding the last."""
    for row in range(start, stop):
        draw = draw_at(draws, row)
        unit = detect_edges(detector, draw, work.rings, work.planes)
        measure_layers(detector, rules, draw, unit, work)
        record(detector.grid, work, follower, draws.model[row], results, row)
