"""Chooses the blur, the thresholds and the rules for regions from the image."""

import numpy as np
from scipy import ndimage

from ucanny_hpc.edges.filters import default_kernel_size
from ucanny_hpc.edges.setup import fill_masked
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.study.model import Pixels
from ucanny_hpc.study.settings import Settings


def resolve_detection(pixels: Pixels, settings: Settings) -> Settings:
    """Replace each "auto" that is left once the noise is known, and fix the kernel's size."""
    rebin = settings.rebin
    chosen: dict[str, object] = {}
    sigma = Distribution.uniform(1.5 * rebin, 2 * rebin)
    if settings.sigma != "auto":
        sigma = settings.sigma
    if settings.kernel_size is None:
        widest = max(sigma.highest, settings.reference_sigma or 0)
        chosen["kernel_size"] = default_kernel_size(widest)
    if settings.low == "auto" and settings.high == "auto":
        image = pixels.image if pixels.mask is None else fill_masked(pixels.image, pixels.mask)
        gradient = ndimage.gaussian_gradient_magnitude(image.astype(float), sigma.median / rebin)
        high = float(f"{0.4 * np.quantile(gradient, 0.999) / rebin:.3g}")
        chosen["threshold_scale"] = "absolute"
        chosen["high"] = Distribution.uniform(0.9 * high, 1.1 * high)
        chosen["low"] = Distribution.uniform(0.4 * high, 0.5 * high)
    elif settings.low == "auto":
        chosen["low"] = 0.4 * Distribution.parse(settings.high).median
    elif settings.high == "auto":
        high = 2.5 * settings.low.median
        chosen["high"] = min(high, 1) if settings.threshold_scale == "relative" else high
    if settings.bridge == "auto":
        chosen["bridge"] = 0
    if settings.min_area == "auto":
        chosen["min_area"] = 12 * rebin**2
    return settings.replace(sigma=sigma, **chosen)
