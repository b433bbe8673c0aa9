"""Tries settings on an image, and describes what they find."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ucanny_hpc.edges.colour import NOISE_GAIN
from ucanny_hpc.edges.filters import EVOLVED, chains, combined, default_kernel_size
from ucanny_hpc.edges.grid import as_image, unpack_bits
from ucanny_hpc.edges.setup import Noise
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines.ridges import edge_variances
from ucanny_hpc.regions.objects import FAINT, SMALL
from ucanny_hpc.regions.painting import paint
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.settings.noise_model import measured_noise
from ucanny_hpc.settings.settings import Settings

# The lowest tenth of a Rayleigh variable lies below this many SD of its components.
_RAYLEIGH_DECILE = 0.459
_FEWEST_EDGE_PIXELS = 12


@dataclass(frozen=True)
class Outcome:
    """What one blur and one pair of thresholds found. The arrays are of outermost objects."""

    sigma: float
    low: float
    high: float
    flux: np.ndarray
    strength: np.ndarray
    edge_variance: np.ndarray  # in original pixels
    layers: int  # nested ones included
    debris: int  # closed regions too small or too faint
    edges: int  # pixels, after hysteresis
    enclosing: int  # those of them that enclose something


class Candidates:
    """The image at one blur. Lengths and gradients refer to the original pixels."""

    def __init__(self, pixels: Pixels, settings: Settings, sigma: float) -> None:
        self.sigma, self._pixels = sigma, pixels
        self._settings = settings.replace(
            sigma=sigma,
            kernel_size=settings.kernel_size or default_kernel_size(sigma, settings.filter),
            low=0,
            high=0,
            # Studies that differ only in how they are sampled must get the same choice.
            seed=0,
            sampler="random",
            **dict.fromkeys(("reference_sigma", "reference_low", "reference_high")),
        )
        self._pipeline = Pipeline(pixels, self._settings)

    @functools.cached_property
    def noise(self) -> float:
        """The SD that the study's noise gives a component of the gradient, near its greatest."""
        pipeline = self._pipeline
        noise = measured_noise(self._pixels, self._settings, Noise().design)
        masks = pipeline.masks(np.array([self.sigma]))[0]
        along, across = (np.convolve(combined(c), noise.correlation) for c in chains(masks))
        deviation = np.broadcast_to(noise.deviation, self._pixels.image.shape)
        level = np.quantile(self._some_of(deviation), 0.98)
        if self._settings.filter in EVOLVED:
            level *= 1.5  # its sharp peak lets in fine noise, which does more harm than its SD says
        if self._settings.in_colour:
            level *= NOISE_GAIN * pipeline.detector.colour.unit
        return float(level * np.linalg.norm(along) * np.linalg.norm(across)) / pipeline.rebin

    @property
    def quiet(self) -> float:
        """The SD that the image itself suggests. Texture and crowding make it too large."""
        return self._gradients[0]

    @property
    def typical_edge(self) -> float:
        return self._gradients[1]

    @property
    def strong_edge(self) -> float:
        return self._gradients[2]

    @functools.cached_property
    def _gradients(self) -> tuple[float, float, float]:
        pipeline = self._pipeline
        planes = pipeline.segment(pipeline.edge_draw(UNPERTURBED, self.sigma, 0, math.inf)).planes
        magnitude = as_image(pipeline.grid, planes.magnitude)
        ridge = magnitude[unpack_bits(pipeline.grid, planes.ridge)]
        # Blank and saturated parts say nothing about the noise, and rounding errors are no edges.
        least = 1e-6 * ridge.max(initial=0)
        ridge, values = ridge[ridge > least], self._some_of(magnitude)
        if not len(ridge):
            return 0, 0, 0
        values = values[values > least]
        quiet = np.quantile(values, 0.1) / _RAYLEIGH_DECILE if len(values) else 0
        edges = ridge[ridge > 6 * quiet]
        if len(edges) < _FEWEST_EDGE_PIXELS:
            edges = ridge[ridge >= np.quantile(ridge, 0.9)]
        typical, strong = np.quantile(edges, (0.5, 0.95))
        unit = pipeline.gradient_unit
        return float(quiet) / unit, float(typical) / unit, float(strong) / unit

    def _some_of(self, image: np.ndarray) -> np.ndarray:
        """Return the measured pixels on a grid that is fine enough for a quantile."""
        step, mask = 1 + math.isqrt(math.prod(self._pixels.shape)) // 256, self._pixels.mask
        some = image[..., ::step, ::step]
        if mask is None:
            return some.ravel()
        coarse = mask[::step, ::step]
        return some[..., coarse] if coarse.any() else image[..., mask]

    def objects(self, low: float, high: float, sample: int) -> tuple[np.ndarray, int]:
        """Return an image of one noisy sample's objects, and how many there are."""
        pipeline = self._pipeline
        work = pipeline.segment(pipeline.edge_draw(sample, self.sigma, low, high))
        owners = work.segments.owner[: work.segments.total[0]]
        return paint(pipeline.grid, work.segments, owners), len(np.unique(owners[owners > 0]))

    def attempt(self, low: float, high: float) -> Outcome:
        pipeline = self._pipeline
        work = pipeline.segment(pipeline.edge_draw(UNPERTURBED, self.sigma, low, high))
        regions, shapes, count = work.regions, work.shapes, work.regions.total[0] + 1
        outermost = np.flatnonzero(regions.kept[:count] & (regions.parent[:count] == 0))
        edges, closed = work.planes.edges.view(np.uint64), work.planes.closed.view(np.uint64)
        return Outcome(
            self.sigma,
            low,
            high,
            shapes.flux[outermost],
            shapes.strength[outermost] / pipeline.gradient_unit,
            edge_variances(work.outlines, work.peaks, outermost) * pipeline.rebin**2,
            layers=int(regions.kept[:count].sum()),
            debris=int(np.isin(work.verdicts[:count], (SMALL, FAINT)).sum()),
            edges=int(np.bitwise_count(edges).sum()),
            enclosing=int(np.bitwise_count(edges & closed).sum()),
        )
