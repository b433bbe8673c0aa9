"""From the noise settings, which describe original pixels, to the noise of measured pixels."""

import math

import numpy as np

from ucanny_hpc.edges.filters import gaussian_masks
from ucanny_hpc.edges.setup import Noise
from ucanny_hpc.sampling.hypercube import Design
from ucanny_hpc.study.model import Pixels
from ucanny_hpc.study.settings import Settings
from ucanny_hpc.study.values import PoissonNoise


def correlation_mask(correlation: float, rebin: int = 1) -> np.ndarray:
    """Return the mask that, applied along both axes to white noise, correlates it.

    Unbinned, it keeps the noise's SD. Rebinned, it keeps the power at long wavelengths, which is
    what survives the blur.
    """
    original, binned = (
        gaussian_masks(np.array([sd]), 2 * math.floor(3.5 * sd + 0.25) + 1)[0].astype(np.float64)
        for sd in (correlation, correlation / rebin)
    )
    return binned / math.sqrt(math.fsum(original**2))


def measured_noise(pixels: Pixels, settings: Settings, design: Design) -> Noise:
    noise = settings.noise
    deviation: float | np.ndarray
    if pixels.noise_map is not None:
        deviation = pixels.noise_map
    elif isinstance(noise, PoissonNoise):
        light = np.subtract(pixels.image, noise.offset, dtype=np.float64)
        light = np.where(light > 0 if pixels.mask is None else pixels.mask & (light > 0), light, 0)
        deviation = np.sqrt(noise.gain * light + noise.read_noise**2) / settings.rebin
    else:
        assert isinstance(noise, float)
        deviation = noise / settings.rebin
    limits = np.iinfo(pixels.image_dtype) if settings.quantise else None
    return Noise(
        design,
        deviation,
        correlation_mask(float(settings.noise_correlation), settings.rebin),
        limits and (limits.min, limits.max),
    )
