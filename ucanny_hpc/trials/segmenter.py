"""Samples through a user's segmenter. The noise and the matching are those of Canny's samples."""

from dataclasses import replace

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.finding.segmented import SegmenterPipeline, smooth_contours
from ucanny_hpc.outlines.measuring import measure_polygons
from ucanny_hpc.outlines.population import describe_population
from ucanny_hpc.outlines.table import AREA
from ucanny_hpc.regions.matching import (
    Footprints,
    Matches,
    make_footprints,
    make_matches,
    match_layers,
)
from ucanny_hpc.regions.painting import Painting, paint
from ucanny_hpc.regions.regions import Regions, Segments
from ucanny_hpc.regions.status import MATCHED
from ucanny_hpc.settings.segmenter_code import load_code
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.method import Inputs, OnLabels, Results, make_results
from ucanny_hpc.trials.stages import Stages, Window


@entry
def _follow(
    footprints: Footprints,
    segments: Segments,
    regions: Regions,
    matches: Matches,
    sizes: np.ndarray,
    population: np.ndarray,
) -> None:
    match_layers(footprints, segments, regions, matches)
    describe_population(sizes, len(sizes), population)


class SegmenterSamples:
    """A study with its segmenter, which is imported here. Threads may share it."""

    def __init__(self, study: Study) -> None:
        self._study, settings, reference = study, study.settings, study.reference
        assert settings.segmenter is not None
        function = load_code(replace(settings.segmenter, fingerprint=study.segmenter_hash)).function
        self._pipeline = SegmenterPipeline(study, settings, function)
        self._footprints = make_footprints(
            self._pipeline.grid, reference.labels, reference.parent_layer, reference.cut
        )

    def measure(self, inputs: Inputs, kept: int, on_labels: OnLabels) -> Results:
        results, grid = make_results(*inputs.growth.shape), self._pipeline.grid
        for row, sample in enumerate(inputs.noise.tolist()):
            segments, regions, matches = self._match(sample, results.population[row])
            status, region = matches.status[1:], matches.region[1:]
            results.status[row], results.layer_label[row] = status, region
            results.region_area[row] = np.where(region > 0, regions.area[region], np.nan)
            if self._study.settings.shapes:
                contours = smooth_contours(paint(grid, segments, matches.layer[segments.owner]))
                stretch = self._study.settings.stretch
                results.measured[row] = measure_polygons(contours, len(status), stretch)
            results.measured[row, :, AREA] = regions.area[region]
            results.measured[row, status != MATCHED] = np.nan
            if row < kept:
                on_labels(sample, Painting(grid, segments.bounds, segments.region))
        return results

    def centring(self) -> float:
        """A segmenter's own bias is left as it is."""
        return 1.0

    def stages(self, inputs: Inputs, window: Window) -> Stages:
        sample, grid = int(inputs.noise[0]), self._pipeline.grid
        segments, _, matches = self._match(sample, make_results(1, 0).population[0])
        return Stages(
            labels=paint(grid, segments, segments.region),
            objects=paint(grid, segments, segments.owner),
            layers=paint(grid, segments, matches.layer[segments.owner]),
            image=self._pipeline.noisy_image(sample)[window],
        )

    def _match(self, sample: int, population: np.ndarray) -> tuple[Segments, Regions, Matches]:
        segments, regions = self._pipeline.segment(sample)
        capacity = regions.total[0] + 2
        matches = make_matches(self._study.reference.layer_count, capacity)
        _follow(
            self._footprints, segments, regions, matches, regions.area[regions.kept], population
        )
        return segments, regions, matches
