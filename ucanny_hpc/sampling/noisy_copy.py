"""One sample's noisy image as a whole, for code that does not work row by row."""

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.compiled.rows import Ring
from ucanny_hpc.sampling.pixel_noise import NoiseScratch, NoisyImage, noise_lead, perturb_rows


@entry
def copy_noisy(
    image: NoisyImage, sample: int, strip: int, scratch: NoiseScratch, noisy: Ring, copy: np.ndarray
) -> None:
    """Fill a (y, x) array, passing `strip` rows at a time through the rings."""
    for top in range(-noise_lead(image), len(copy), strip):
        perturb_rows(image, sample, scratch, top, top + strip, noisy)
        for y in range(max(top, 0), min(top + strip, len(copy))):
            source, target = noisy.values[y & (len(noisy.values) - 1), noisy.margin :], copy[y]
            for x in range(image.width):
                target[x] = source[x]
