"""The report's method: Canny over the whole of every sample, matched to the reference."""

from collections.abc import Callable

import numpy as np

from ucanny_hpc.edges.detector import Detector, Draws
from ucanny_hpc.edges.filters import peak_variances
from ucanny_hpc.edges.grid import unpack_bits
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.outlines.measuring import make_bench
from ucanny_hpc.outlines.segmentation import make_workspace
from ucanny_hpc.outlines.table import AREA
from ucanny_hpc.regions.matching import make_footprints, make_matches
from ucanny_hpc.regions.painting import Painting, paint
from ucanny_hpc.regions.pixel_counts import make_tally
from ucanny_hpc.regions.rims import without_edges
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.compiled import CompiledSamples, Fetch
from ucanny_hpc.trials.edge_kernels import EdgePlan, Follower, run_edges
from ucanny_hpc.trials.inputs import unperturbed_inputs
from ucanny_hpc.trials.method import Inputs, Results, Rows
from ucanny_hpc.trials.stages import CannyStages, Window

_OUTLINES_IN_CAPACITY = 8  # the bench holds one outline at a time


class EdgeSamples(CompiledSamples):
    run = run_edges

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        reference = study.reference
        labels = without_edges(reference.labels, reference.parent_layer)
        footprints = make_footprints(
            self.pipeline.grid, labels, reference.parent_layer, reference.cut
        )
        self.plan = EdgePlan(self.pipeline.rules, footprints)
        typical = np.median(reference.edge_blur) if reference.layer_count else 0.0
        self._optics = float(typical / study.settings.rebin) * float(typical / study.settings.rebin)
        self._correction: np.ndarray | None = None

    def sampling_detector(self) -> Detector:
        return self.pipeline.skipping_detector

    def make_own(self, planes: Planes, capacity: int) -> Follower:
        settings = self.study.settings
        return Follower(
            make_workspace(self.pipeline.grid, planes, capacity),
            make_matches(self.study.reference.layer_count, capacity),
            make_tally(self.pipeline.grid),
            np.zeros(capacity, np.int64),
            np.zeros(capacity),
            make_bench(
                capacity // _OUTLINES_IN_CAPACITY, 1, settings.stretch, bool(settings.shapes)
            ),
        )

    def blur_terms(self, sigma: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The variance of a typical edge."""
        return peak_variances(masks) + self._optics

    def lay_out(self, inputs: Inputs) -> tuple[Draws, Results]:
        return super().lay_out(inputs._replace(growth=inputs.growth * self._corrections()))

    def _corrections(self) -> np.ndarray:
        """The factors that take each layer's polygon to the reference's corrected outline."""
        with self._planning:
            if self._correction is None:
                draws, results = super().lay_out(unperturbed_inputs(self.study))
                detector = self.pipeline.detector  # the reference's thresholds may be lower

                def attempt(capacity: int) -> None:
                    run_edges(
                        detector, self.plan, draws, *self.make_scratch(capacity)[1:], results, 0, 1
                    )

                self.pipeline.with_room(attempt)
                wanted = self.study.reference.reference_area / self.study.settings.area_unit
                self._correction = np.nan_to_num(wanted / results.measured[0, :, AREA], nan=1)
            return self._correction

    def labeller(self) -> Callable[[Follower, Fetch], Rows]:
        painting = Painting(self.pipeline.grid, *np.empty((2, 0), np.int32))

        def labels(follower: Follower, fetch: Fetch) -> Painting:
            segments = follower.work.segments
            used = fetch(segments.total)[0] + 1
            painting.bounds, painting.values = (
                fetch(segments.bounds[:used]),
                fetch(segments.region[:used]),
            )
            return painting

        return labels

    def stages(self, inputs: Inputs, window: Window) -> CannyStages:
        scratch = self.fill(*super().lay_out(inputs), 0, 1, whole=True)
        grid, planes, segments = self.pipeline.grid, scratch.planes, scratch.own.work.segments
        owner = segments.owner[: segments.total[0]]
        return CannyStages(
            labels=paint(grid, segments, segments.region),
            objects=paint(grid, segments, owner),
            layers=paint(grid, segments, scratch.own.matches.layer[owner]),
            edges=unpack_bits(grid, planes.edges)[window],
            closed=unpack_bits(grid, planes.closed)[window],
            **self.gradient_stages(inputs, scratch, window),
        )
