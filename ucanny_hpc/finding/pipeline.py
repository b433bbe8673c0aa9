"""Resolved settings in the form that the kernels take, with the rebinning accounted for."""

import functools
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ucanny_hpc.compiled.jit import ScratchFull
from ucanny_hpc.edges.detector import (
    Detector,
    EdgeDraw,
    detect_edges,
    make_rings,
)
from ucanny_hpc.edges.filters import REPORT, make_masks
from ucanny_hpc.edges.planes import Planes, make_planes
from ucanny_hpc.edges.setup import make_detector
from ucanny_hpc.edges.skipping import skip_quiet_blocks
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines.segmentation import Rules, Workspace, make_workspace, measure_layers
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.settings import limits
from ucanny_hpc.settings.inputs import reference_values, study_design
from ucanny_hpc.settings.noise_model import measured_noise
from ucanny_hpc.settings.settings import Settings

Result = TypeVar("Result")
_FELT_SDS = 4.5  # a Gaussian's taps beyond this weigh under 1e-5 together


def make_rules(settings: Settings) -> Rules:
    rebin = settings.rebin
    # The blur sets the finest detail that an outline can have.
    sigma, min_area = reference_values(settings)[0] / rebin, float(settings.min_area) / rebin**2
    return Rules(
        settings.closing,
        -(-int(settings.bridge) // rebin),
        min_area,
        float(settings.texture),
        span=int(2.5 + 1.5 * sigma),
        sliver=min(min_area, 12 * sigma**2),
    )


class Pipeline:
    """Segments an image with any draw of the blur, the thresholds and the pixel noise."""

    def __init__(self, pixels: Pixels, settings: Settings) -> None:
        assert settings.kernel_size is not None
        self._settings = settings
        self.rebin = rebin = settings.rebin
        design = study_design(settings, pixels.image_hash, "pixels")
        self.detector, self.grey = make_detector(
            pixels.image,
            pixels.mask,
            measured_noise(pixels, settings, design),
            relative=settings.threshold_scale == "relative",
            connected=settings.hysteresis == "connected",
            closing=settings.closing,
            paired=settings.filter != REPORT,
            interpolated=settings.suppression == "interpolated",
            dtype=pixels.image_dtype,
        )
        self.grid = self.detector.grid
        self.taps = 2 * -(-(settings.kernel_size // 2) // rebin) + 1
        if self.detector.paired:
            self.taps = max(self.taps, limits.MIN_PAIRED_KERNEL_SIZE)
        elif settings.sigma != "auto":
            widest = max(Distribution.parse(settings.sigma).highest, settings.reference_sigma or 0)
            self.taps = min(self.taps, 2 * math.ceil(_FELT_SDS * widest / rebin) + 1)
        self.area_unit = settings.area_unit
        self.gradient_unit = self.grey.gain * rebin
        self.threshold_unit = 1.0 if self.detector.relative else self.gradient_unit
        self.capacity = 4096 + 4 * self.grid.height + math.prod(pixels.shape) // 16

    @functools.cached_property
    def rules(self) -> Rules:
        return make_rules(self._settings)

    @functools.cached_property
    def skipping_detector(self) -> Detector:
        """A detector that gives the same samples, without the blocks that cannot hold an edge."""
        settings = self._settings
        sigma, *thresholds = map(Distribution.parse, (settings.sigma, settings.low, settings.high))
        steps = math.ceil(math.log(sigma.highest / sigma.lowest) / math.log(1.2))
        masks = self.masks(np.geomspace(sigma.lowest, sigma.highest, 2 * steps + 1))
        lowest = min(threshold.lowest for threshold in thresholds) * self.threshold_unit
        return skip_quiet_blocks(self.detector, masks, lowest)

    def masks(self, sigmas: np.ndarray) -> np.ndarray:
        return make_masks(self._settings.filter, sigmas / self.rebin, self.taps)

    def reference_draw(self) -> EdgeDraw:
        return self.edge_draw(UNPERTURBED, *reference_values(self._settings))

    def edge_draw(self, sample: int, sigma: float, low: float, high: float) -> EdgeDraw:
        unit, masks = self.threshold_unit, self.masks(np.array([sigma]))
        return EdgeDraw(sample, masks[0], low * unit, high * unit)

    def with_room(self, attempt: Callable[[int], Result]) -> Result:
        """Call `attempt` with a capacity for its scratch space, doubled until it is enough."""
        while True:
            capacity = self.capacity
            try:
                return attempt(capacity)
            except ScratchFull:
                self.capacity = max(self.capacity, 2 * capacity)

    def detect(self, draw: EdgeDraw) -> Planes:
        """Return new planes that hold one sample as far as its edges after hysteresis."""
        return self.with_room(lambda capacity: self._detect(draw, capacity)[0])

    def segment(self, draw: EdgeDraw) -> Workspace:
        """Return a new workspace that holds one segmented sample."""

        def attempt(capacity: int) -> Workspace:
            planes, unit = self._detect(draw, capacity)
            work = make_workspace(self.grid, planes, capacity)
            measure_layers(self.detector, self.rules, draw, unit, work)
            return work

        return self.with_room(attempt)

    def _detect(self, draw: EdgeDraw, capacity: int) -> tuple[Planes, float]:
        planes = make_planes(self.grid, self.detector.colour.channels, capacity)
        return planes, detect_edges(
            self.detector, draw, make_rings(self.detector, self.taps), planes
        )
