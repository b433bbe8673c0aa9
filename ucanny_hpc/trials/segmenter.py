"""Samples through a user's segmenter. The noise and the matching are those of Canny's samples."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.finding.segmented import SegmenterPipeline
from ucanny_hpc.outlines.population import describe_population
from ucanny_hpc.regions.matching import (
    MATCHED,
    Footprints,
    Matches,
    make_footprints,
    make_matches,
    match_layers,
)
from ucanny_hpc.regions.painting import Painting, paint
from ucanny_hpc.regions.regions import Regions, Segments
from ucanny_hpc.settings.inputs import Scalars, draw_scalars
from ucanny_hpc.settings.segmenter_code import load_code
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.loop import OnLabels, Results, make_results
from ucanny_hpc.trials.stages import Stages, Window


@entry
def _follow(
    footprints: Footprints,
    segments: Segments,
    regions: Regions,
    matches: Matches,
    diameters: np.ndarray,
    population: np.ndarray,
) -> None:
    match_layers(footprints, segments, regions, matches)
    describe_population(regions, diameters, population)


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

    def draw(self, indices: Mapping[str, np.ndarray]) -> Scalars:
        """Return the scale that Canny would draw, and NaN for its blur and thresholds."""
        drawable = self._study.settings.replace(sigma=1, low=0, high=0)
        scalars = draw_scalars(drawable, self._study.image_hash, indices)
        unused = np.full_like(scalars.scale, np.nan)
        return scalars._replace(sigma=unused, low=unused, high=unused)

    def measure(
        self,
        noise: np.ndarray,
        scalars: Scalars,
        kept: int,
        on_labels: OnLabels,
    ) -> Results:
        results = make_results(len(noise), self._study.reference.layer_count)
        for row, sample in enumerate(noise.tolist()):
            segments, regions, matches = self._match(sample, results.population[row])
            status, region = matches.status[1:], matches.region[1:]
            results.status[row], results.layer_label[row] = status, region
            results.region_area[row] = np.where(region > 0, regions.area[region], np.nan)
            results.area[row] = np.where(status == MATCHED, regions.area[region], np.nan)
            if row < kept:
                on_labels(sample, Painting(self._pipeline.grid, segments.bounds, segments.region))
        return results

    def stages(self, sample: int, window: Window) -> Stages:
        segments, _, matches = self._match(sample, make_results(1, 0).population[0])
        grid = self._pipeline.grid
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
        _follow(self._footprints, segments, regions, matches, np.zeros(capacity), population)
        return segments, regions, matches
