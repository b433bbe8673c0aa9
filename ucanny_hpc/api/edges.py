"""Canny's edges of one image, with no sampling."""

from typing import Any

import numpy as np

from ucanny_hpc.edges.grid import unpack_bits
from ucanny_hpc.finding.automatic import resolve_detection
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.settings.noise_model import resolve_noise
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import measured_pixels, read_selection


def canny(image: Any, **settings: Any) -> np.ndarray:
    """Return the edges after hysteresis, before gaps are closed, as a boolean image.

    Args:
        image: A file or an array.
        **settings: Those of `run`. An uncertain value stands for its median.

    >>> block = np.pad(np.ones((10, 10)), 10)
    >>> bool(ucanny_hpc.canny(block, sigma=2, low=0.1, high=0.3).any())
    True
    """
    given = Settings(**settings)
    if "auto" not in (given.sigma, given.low, given.high):
        # These only guide the automatic choices here, and take longer than the edges.
        given = given.replace(noise=0, noise_correlation=0, bridge=0, min_area=0)
    selection = read_selection(image, given)
    pixels = measured_pixels(selection, given)
    resolved = resolve_detection(pixels, resolve_noise(selection, given))
    pipeline = Pipeline(pixels, resolved)
    planes = pipeline.detect(pipeline.reference_draw())
    return np.ascontiguousarray(unpack_bits(pipeline.grid, planes.edges))
