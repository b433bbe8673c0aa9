"""Samples by tracing: the ridge is looked for only in a band along each outline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import entry, kernel
from ucanny_hpc.edges.colour import RGB
from ucanny_hpc.edges.detector import Detector, Draws, Rings, blur_at, detect_edges, draw_at
from ucanny_hpc.edges.grid import unpack_bits
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.edges.skipping import restrict, without_suppression
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.population import describe_population
from ucanny_hpc.outlines.probes import REACH, Probes
from ucanny_hpc.outlines.raster import LabelImage, paint_objects
from ucanny_hpc.outlines.table import AREA
from ucanny_hpc.outlines.tracing import (
    Band,
    Traced,
    Tracer,
    make_traced,
    make_tracer,
    measure_traced,
    trace,
)
from ucanny_hpc.regions.status import MATCHED, OPEN
from ucanny_hpc.settings.inputs import reference_values
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.compiled import CompiledSamples, Fetch
from ucanny_hpc.trials.method import Inputs, Results, Rows
from ucanny_hpc.trials.stages import CannyStages, Window

_WORTH_SKIPPING = 0.5  # if more of the pixels than this are probed, all are computed


class TracePlan(NamedTuple):
    tracer: Tracer
    ids: np.ndarray


class TraceScratch(NamedTuple):
    magnitude: np.ndarray
    traced: Traced
    sizes: np.ndarray


@kernel
def finish_tracing(
    plan: TracePlan, draws: Draws, own: TraceScratch, results: Results, row: int
) -> None:
    """Run every step after the gradient, and fill a row of the results."""
    tracer, measured, objects = plan.tracer, results.measured[row], 0
    trace(tracer, own.magnitude, blur_at(draws, row), own.traced)
    measure_traced(tracer, own.traced, draws.growth[row], measured, results.region_area[row])
    for layer in range(len(plan.ids)):
        whole = tracer.first_ring[layer] < tracer.first_hole[layer]
        results.status[row, layer] = MATCHED if whole else OPEN
        results.layer_label[row, layer] = plan.ids[layer] * whole
        own.sizes[objects] = measured[layer, AREA]
        objects += whole and tracer.parent[layer] == 0
    describe_population(own.sizes, objects, results.population[row])


@entry
def run_tracing(
    detector: Detector,
    plan: TracePlan,
    draws: Draws,
    rings: Rings,
    planes: Planes,
    own: TraceScratch,
    results: Results,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        detect_edges(detector, draw_at(draws, row), rings, planes)
        finish_tracing(plan, draws, own, results, row)


class TracedSamples(CompiledSamples):
    run = run_tracing

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        reference, pipeline = study.reference, self.pipeline
        assert reference.probes is not None and reference.ring_reach is not None
        y, x, step_y, step_x, gain, drift = reference.probes.T.astype(np.float64)
        band = Band(Probes(x + 1j * y, step_x + 1j * step_y, gain), drift, reference.ring_reach)
        whole = ~reference.cut[reference.outlines.owner]
        self._outlines, self._band = (
            reference.outlines.take(whole),
            band.take(reference.outlines, whole),
        )
        self._sigma = reference_values(study.settings)[0]
        self._banded = self._within_band()
        unperturbed = Gradients(self._banded, pipeline.masks(np.array([self._sigma]))[0]).planes
        tracer = make_tracer(
            pipeline.grid, self._outlines, self._band, reference.parent_layer, unperturbed.linear
        )
        self.plan = TracePlan(tracer, reference.ids)

    def _within_band(self) -> Detector:
        detector, (centre, step, gain) = self.pipeline.detector, self._band.probes
        places = (centre + np.arange(-REACH, REACH + 1)[:, np.newaxis] * step)[:, gain != 0]
        wanted = self._marked(places)
        # Lab finds edges, but the probes read red, green and blue.
        channels = min(detector.colour.channels, RGB)
        detector = detector._replace(colour=detector.colour._replace(channels=channels))
        if wanted.mean() < _WORTH_SKIPPING:
            detector = restrict(detector, wanted, self.pipeline.taps, 0)
        return without_suppression(detector)

    def _marked(self, places: np.ndarray) -> np.ndarray:
        marked, (height, width) = np.zeros(self.study.shape, bool), self.study.shape
        y, x = np.round(places.imag).clip(0, height - 1), np.round(places.real).clip(0, width - 1)
        marked[y.astype(int), x.astype(int)] = True
        return marked

    def sampling_detector(self) -> Detector:
        return self._banded

    def make_own(self, planes: Planes, capacity: int) -> TraceScratch:
        settings = self.study.settings
        traced = make_traced(self.plan.tracer, settings.stretch, bool(settings.shapes))
        return TraceScratch(planes.linear, traced, np.zeros(len(self.plan.ids) + 1))

    def blur_terms(self, sigma: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The excess of sigma squared over the reference's."""
        return sigma * sigma - self._sigma * self._sigma

    def labeller(self) -> Callable[[TraceScratch, Fetch], Rows]:
        image = LabelImage(self._outlines, self.plan.ids, self.study.shape)

        def labels(own: TraceScratch, fetch: Fetch) -> LabelImage:
            image.y, image.x = fetch(own.traced.y), fetch(own.traced.x)
            return image

        return labels

    def stages(self, inputs: Inputs, window: Window) -> CannyStages:
        """Canny's own edges are shown if there are thresholds, and else the traced outlines."""
        scratch = self.fill(*self.lay_out(inputs), 0, 1, whole=True)
        traced = self.fill(*self.lay_out(inputs), 0, 1).own.traced
        used = slice(len(self._outlines.points))
        outlines = self._outlines.moved_to(traced.x[used] + 1j * traced.y[used])
        layers = paint_objects(outlines, len(self.plan.ids), self.study.shape)
        along = (
            outlines.points + np.linspace(0, 1, 3, endpoint=False)[:, np.newaxis] * outlines.sides
        )
        probes = self._band.probes
        has_edge = (probes.gain != 0) & (
            np.abs(probes.centre - outlines.points) < 2 * probes.gain + 1
        )
        edges = self._marked(along[:, has_edge])
        if not np.isnan(inputs.scalars.low[0]):
            edges = unpack_bits(self.pipeline.grid, scratch.planes.edges)
        return CannyStages(
            labels=np.append(0, self.plan.ids).astype(np.int32)[layers],
            objects=layers,
            layers=layers,
            edges=edges[window],
            closed=self._marked(along)[window],
            **self.gradient_stages(inputs, scratch, window),
        )
