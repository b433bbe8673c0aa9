"""The noise settings, which describe original pixels, and the noise of the measured pixels."""

import math

import numpy as np

from ucanny_hpc.edges.setup import Noise
from ucanny_hpc.images.noise import correlation_kernel, estimate_noise
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.images.selection import Selection
from ucanny_hpc.sampling.hypercube import Design
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import PoissonNoise, is_auto, rounded


def resolve_noise(selection: Selection, settings: Settings) -> Settings:
    """Replace "auto" in `noise` and `noise_correlation` with estimates from the image."""
    level_is_auto = is_auto(settings.noise)
    given = None if settings.noise_correlation == "auto" else settings.noise_correlation
    if given is not None and not level_is_auto:
        return settings
    floor, gain, offset, correlation = estimate_noise(
        selection.unbinned, selection.unbinned_mask, given
    )
    settings = settings.replace(noise_correlation=correlation if given is None else given)
    if not level_is_auto:
        return settings
    if not gain:
        return settings.replace(noise=rounded(floor))
    # The offset matters to within the grey levels that change the variance by a few percent.
    decimals = 2 - math.floor(math.log10(floor**2 / abs(gain)))
    offset = round(offset, decimals) or math.copysign(10**-decimals, -gain)
    return settings.replace(noise=PoissonNoise(rounded(gain), rounded(floor), offset))


def correlation_mask(correlation: float, rebin: int = 1) -> np.ndarray:
    """Return the mask that, applied along both axes to white noise, correlates it.

    Unbinned, it keeps the noise's SD. Rebinned, it keeps the power at long wavelengths, which is
    what survives the blur.
    """
    binned = correlation_kernel(correlation / rebin)
    return binned * (correlation_kernel(correlation).sum() / binned.sum())


def measured_noise(pixels: Pixels, settings: Settings, design: Design) -> Noise:
    noise = settings.noise
    deviation: float | np.ndarray
    if pixels.noise_map is not None:
        deviation = pixels.noise_map
    elif isinstance(noise, PoissonNoise):
        grey = pixels.image if pixels.mask is None else np.where(pixels.mask, pixels.image, 0)
        shot = np.maximum(noise.gain * np.subtract(grey, noise.offset, dtype=np.float64), 0)
        deviation = np.sqrt(shot + noise.read_noise**2) / settings.rebin
    else:
        assert isinstance(noise, float)
        deviation = noise / settings.rebin
    limits = np.iinfo(pixels.image_dtype) if settings.quantise else None
    return Noise(
        design,
        deviation,
        correlation_mask(float(settings.noise_correlation), settings.rebin),
        (limits.min, limits.max) if limits else None,
    )
