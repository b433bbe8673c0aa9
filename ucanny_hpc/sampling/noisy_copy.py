"""One sample's noisy image as a whole, for code that does not work row by row."""

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.compiled.rows import Ring
from ucanny_hpc.sampling.pixel_noise import NoiseRings, NoisyImage, perturb_rows


@entry
def copy_noisy(
    image: NoisyImage, sample: int, strip: int, rings: NoiseRings, noisy: Ring, copy: np.ndarray
) -> None:
    """Fill a (y, x) array, passing `strip` rows at a time through the rings."""
    for top in range(1 - len(image.correlation), len(copy), strip):
        perturb_rows(image, sample, rings, noisy, top, top + strip)
        for y in range(max(top, 0), min(top + strip, len(copy))):
            source, target = noisy.values[y & (len(noisy.values) - 1), noisy.margin :], copy[y]
            for x in range(image.width):
                target[x] = source[x]
