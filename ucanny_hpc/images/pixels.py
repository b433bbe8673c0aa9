"""The pixels that a study measures."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pixels:
    """What is measured."""

    image: np.ndarray  # as measured, cropped and rebinned: (y, x), or in colour (channel, y, x)
    mask: np.ndarray | None  # (y, x) bool, true where a pixel is measured
    noise_map: np.ndarray | None  # (y, x) float32 SD of each measured pixel, if noise is a map
    origin: tuple[int, int]  # row and column, in the original image, of the first measured pixel
    image_dtype: str  # the type of the original pixels, which `quantise` rounds to
    image_hash: str  # of image, mask and noise_map; part of the generator's key

    @property
    def shape(self) -> tuple[int, int]:
        return self.image.shape[-2], self.image.shape[-1]
