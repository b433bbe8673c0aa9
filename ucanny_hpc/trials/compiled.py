"""What the methods share that run in compiled code from the noise to the measures."""

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import Kernel
from ucanny_hpc.compiled.rows import Ring
from ucanny_hpc.edges.detector import Detector, Draws, Rings, make_rings
from ucanny_hpc.edges.grid import as_image, unpack_bits
from ucanny_hpc.edges.planes import Planes, make_planes
from ucanny_hpc.edges.setup import channels_of
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.outlines.measuring import measure_polygons
from ucanny_hpc.outlines.table import AREA, PERIMETER, SOLIDITY
from ucanny_hpc.sampling.hypercube import Design
from ucanny_hpc.settings.inputs import GROUPS, draw_scalars, study_design
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.method import Inputs, OnLabels, Results, Rows, make_results
from ucanny_hpc.trials.stages import Stages, Window

_PILOT_SAMPLES = 16  # one hypercube, in which all that is linear in the noise cancels
_SAME_OBJECT = 0.25  # a pilot sample whose area is further out has found another outline

# Gives the values of one of a thread's arrays, which may lie on a GPU.
Fetch = Callable[[np.ndarray], np.ndarray]


class Scratch(NamedTuple):
    """One thread's space."""

    capacity: int
    rings: Rings
    planes: Planes
    own: Any  # the method's


class CompiledSamples(ABC):
    # run(detector, plan, draws, rings, planes, own, results, start, stop) fills rows of results.
    run: ClassVar[Kernel]
    plan: Any  # what all samples share, besides the detector

    def __init__(self, study: Study) -> None:
        self.study, self.pipeline = study, Pipeline(study, study.settings)
        self._design: Design = self.pipeline.detector.image.design
        self._local, self._planning = threading.local(), threading.RLock()

    @abstractmethod
    def sampling_detector(self) -> Detector:
        """Return a detector that leaves out the pixels on which no sample depends."""

    @abstractmethod
    def make_own(self, planes: Planes, capacity: int) -> Any: ...

    @abstractmethod
    def blur_terms(self, sigma: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return what the correction for blur needs to know of each blur."""

    @abstractmethod
    def labeller(self) -> Callable[[Any, Fetch], Rows]:
        """Return a function from a thread's own scratch space to its sample's label image."""

    @abstractmethod
    def stages(self, inputs: Inputs, window: Window) -> Stages: ...

    def measure(self, inputs: Inputs, kept: int, on_labels: OnLabels) -> Results:
        (draws, results), labels = self.lay_out(inputs), self.labeller()
        for row in range(kept):
            own = self.fill(draws, results, row, row + 1).own
            on_labels(int(inputs.noise[row]), labels(own, lambda array: array))
        self.fill(draws, results, kept, len(inputs.noise))
        return results

    def centring(self) -> np.ndarray:
        """Roughness adds to a length whichever way it goes, so a pilot run finds by how much."""
        study, samples = self.study, np.arange(_PILOT_SAMPLES)
        layers, stretch = study.reference.layer_count, study.settings.stretch
        settings = study.settings.replace(sampler="lhs", batch_size=_PILOT_SAMPLES, seed=0)
        pilot = copy.copy(self)
        pilot._design, pilot._local = (
            study_design(settings, study.image_hash, "pilot"),
            threading.local(),
        )
        scalars = draw_scalars(settings, study.image_hash, dict.fromkeys(GROUPS, samples))
        draws, results = self.lay_out(Inputs(samples, scalars, np.ones((len(samples), layers))))
        pilot.fill(draws, results, 0, len(samples))
        wanted = measure_polygons(study.reference.outlines, layers, stretch)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = results.measured / wanted
            alike = np.abs(ratios[..., AREA, np.newaxis] - 1) < _SAME_OBJECT
            ratios[..., PERIMETER:SOLIDITY] /= np.sqrt(ratios[..., AREA, np.newaxis])
            factors = alike.sum(axis=0) / np.where(alike, ratios, 0).sum(axis=0)
        factors[:, :PERIMETER] = 1
        return np.where(np.isfinite(factors), factors, 1)

    def lay_out(self, inputs: Inputs) -> tuple[Draws, Results]:
        (noise, scalars, growth), unit = inputs, self.pipeline.threshold_unit
        sigma = scalars.sigma[:1] if (scalars.sigma == scalars.sigma[:1]).all() else scalars.sigma
        masks, low, high = self.pipeline.masks(sigma), scalars.low * unit, scalars.high * unit
        blur = self.blur_terms(sigma, masks)
        draws = Draws(noise.astype(np.int64), masks, low, high, blur, np.array(growth, order="C"))
        return draws, make_results(*growth.shape)

    def detector(self, whole: bool = False) -> Detector:
        with self._planning:
            detector = self.pipeline.detector if whole else self.sampling_detector()
        return detector._replace(image=detector.image._replace(design=self._design))

    def make_scratch(self, capacity: int, whole: bool = False) -> Scratch:
        detector = self.detector(whole)
        planes = make_planes(detector.grid, detector.colour.channels, capacity)
        rings = make_rings(detector, self.pipeline.taps, whole=whole)
        return Scratch(capacity, rings, planes, self.make_own(planes, capacity))

    def fill(
        self, draws: Draws, results: Results, start: int, stop: int, *, whole: bool = False
    ) -> Scratch:
        """Fill rows of the results. `whole` leaves every stage of the last in the scratch space."""
        detector = self.detector(whole)

        def attempt(capacity: int) -> Scratch:
            scratch = None if whole else getattr(self._local, "scratch", None)
            if scratch is None or scratch.capacity < capacity:
                scratch = self.make_scratch(capacity, whole)
                self._local.scratch = None if whole else scratch
            type(self).run(detector, self.plan, draws, *scratch[1:], results, start, stop)
            return scratch

        return self.pipeline.with_room(attempt)

    def release(self) -> None:
        """Free this thread's scratch space."""
        self._local.scratch = None

    def gradient_stages(self, inputs: Inputs, scratch: Scratch, window: Window) -> dict[str, Any]:
        """Return the fields of CannyStages that come before the edges."""
        pipeline, planes, (_, scalars, _) = self.pipeline, scratch.planes, inputs
        detector, filtered = pipeline.detector, scratch.rings.filtered

        def grey_levels(ring: Ring, spacing: int) -> np.ndarray:
            values = channels_of(detector, ring.values[:, ring.margin :], spacing)
            values = values.reshape(self.study.image.shape)[..., *window]
            return values.astype(np.float64) / pipeline.grey.gain + pipeline.grey.offset

        magnitude = as_image(pipeline.grid, planes.magnitude)
        ridge = unpack_bits(pipeline.grid, planes.ridge)
        largest = float(magnitude.max(where=ridge, initial=0)) / pipeline.gradient_unit
        return {
            "image": grey_levels(scratch.rings.noisy, detector.colour.panel),
            "blurred": grey_levels(filtered.ring, filtered.per_channel * filtered.panel),
            "magnitude": magnitude[window].astype(np.float64) / pipeline.gradient_unit,
            "suppressed": ridge[window],
            **{name: float(getattr(scalars, name)[0]) for name in ("sigma", "low", "high")},
            "threshold_unit": largest if detector.relative else 1.0,
        }
