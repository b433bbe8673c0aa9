"""Samples through Canny, in compiled code from the noise to the areas."""

import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.rows import Ring
from ucanny_hpc.edges.detector import Detector, Draws
from ucanny_hpc.edges.grid import as_image, unpack_bits
from ucanny_hpc.edges.setup import channels_of
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.outlines.segmentation import Workspace, make_workspace
from ucanny_hpc.regions.matching import make_footprints, make_matches
from ucanny_hpc.regions.painting import Painting, paint
from ucanny_hpc.regions.pixel_counts import make_tally
from ucanny_hpc.regions.rims import without_edges
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.settings.inputs import GROUPS, Scalars, draw_scalars, reference_values
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.loop import Follower, OnLabels, Results, make_results, run_samples
from ucanny_hpc.trials.stages import CannyStages, Window


class Scratch(NamedTuple):
    capacity: int
    work: Workspace
    follower: Follower


class CannySamples:
    """A study, laid out for the kernels. Threads may share it."""

    def __init__(self, study: Study) -> None:
        self._study, reference = study, study.reference
        self._pipeline = Pipeline(study, study.settings)
        labels = without_edges(reference.labels, reference.parent_layer)
        self._footprints = make_footprints(
            self._pipeline.grid, labels, reference.parent_layer, reference.cut
        )
        self._local, self._planning = threading.local(), threading.Lock()

    def draw(self, indices: Mapping[str, np.ndarray]) -> Scalars:
        return draw_scalars(self._study.settings, self._study.image_hash, indices)

    def measure(
        self,
        noise: np.ndarray,
        scalars: Scalars,
        kept: int,
        on_labels: OnLabels,
    ) -> Results:
        draws, results = self._lay_out(noise, scalars)
        labels = Painting(self._pipeline.grid, *np.empty((2, 0), np.int32))
        for row in range(kept):
            segments = self._fill(draws, results, row, row + 1).work.segments
            labels.bounds, labels.values = segments.bounds, segments.region
            on_labels(int(noise[row]), labels)
        self._fill(draws, results, kept, len(noise))
        return results

    def stages(self, sample: int, window: Window) -> CannyStages:
        samples = np.array([sample])
        if sample == UNPERTURBED:
            values = (*reference_values(self._study.settings), 1.0, 0.0)
            scalars = Scalars(*np.array(values)[:, np.newaxis])
        else:
            scalars = self.draw(dict.fromkeys(GROUPS, samples))
        _, work, follower = self._fill(*self._lay_out(samples, scalars), 0, 1, whole=True)
        pipeline, planes, segments = self._pipeline, work.planes, work.segments
        grid = pipeline.grid

        def grey_levels(ring: Ring, spacing: int) -> np.ndarray:
            values = channels_of(pipeline.detector, ring.values[:, ring.margin :], spacing)
            values = values.reshape(self._study.image.shape)[..., *window]
            return values.astype(np.float64) / pipeline.grey.gain + pipeline.grey.offset

        filtered = work.rings.filtered
        owner = segments.owner[: segments.total[0]]
        magnitude, ridge = as_image(grid, planes.magnitude), unpack_bits(grid, planes.ridge)
        largest = float(magnitude.max(where=ridge, initial=0)) / pipeline.gradient_unit
        return CannyStages(
            labels=paint(grid, segments, segments.region),
            objects=paint(grid, segments, owner),
            layers=paint(grid, segments, follower.matches.layer[owner]),
            image=grey_levels(work.rings.noisy, pipeline.detector.colour.panel),
            blurred=grey_levels(filtered.ring, filtered.per_channel * filtered.panel),
            magnitude=magnitude[window].astype(np.float64) / pipeline.gradient_unit,
            suppressed=ridge[window],
            edges=unpack_bits(grid, planes.edges)[window],
            closed=unpack_bits(grid, planes.closed)[window],
            sigma=float(scalars.sigma[0]),
            low=float(scalars.low[0]),
            high=float(scalars.high[0]),
            threshold_unit=largest if pipeline.detector.relative else 1.0,
        )

    def _lay_out(self, noise: np.ndarray, scalars: Scalars) -> tuple[Draws, Results]:
        sigma, unit = scalars.sigma, self._pipeline.threshold_unit
        masks = self._pipeline.masks(sigma[:1] if (sigma == sigma[:1]).all() else sigma)
        low, high = scalars.low * unit, scalars.high * unit
        profiles = self._pipeline.profiles(masks)
        draws = Draws(noise.astype(np.int64), masks, profiles, low, high, scalars.model)
        return draws, make_results(len(noise), self._study.reference.layer_count)

    def _detector(self, whole: bool) -> Detector:
        with self._planning:
            return self._pipeline.detector if whole else self._pipeline.skipping_detector

    def _make_scratch(self, capacity: int, whole: bool) -> Scratch:
        pipeline, reference = self._pipeline, self._study.reference
        follower = Follower(
            self._footprints,
            reference.model_u / pipeline.area_unit,
            make_matches(reference.layer_count, capacity),
            make_tally(pipeline.grid),
            np.zeros(capacity, np.int64),
            np.zeros(capacity),
        )
        work = make_workspace(self._detector(whole), pipeline.taps, capacity, whole=whole)
        return Scratch(capacity, work, follower)

    def _fill(
        self, draws: Draws, results: Results, start: int, stop: int, *, whole: bool = False
    ) -> Scratch:
        pipeline, detector = self._pipeline, self._detector(whole)

        def attempt(capacity: int) -> Scratch:
            scratch = None if whole else getattr(self._local, "scratch", None)
            if scratch is None or scratch.capacity < capacity:
                scratch = self._make_scratch(capacity, whole)
                self._local.scratch = None if whole else scratch
            _, work, follower = scratch
            run_samples(detector, pipeline.rules, draws, work, follower, results, start, stop)
            return scratch

        return pipeline.with_room(attempt)
