"""A prepared study: everything that a sample depends on, in a form that a store can hold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ucanny_hpc.study.segmenter import Segmenter
from ucanny_hpc.study.settings import Settings

# Raised whenever a sample's numbers change, so that a store never mixes two methods.
METHOD_VERSION = 1


@dataclass(frozen=True)
class Reference:
    """The layers of the unperturbed image. Entry k of each column describes layer k + 1."""

    labels: np.ndarray  # (y, x) int32: the innermost layer that holds each pixel, 0 for none
    parent_layer: np.ndarray  # int32: the enclosing layer, 0 for none
    centroid_y: np.ndarray  # float64, in the original image's pixels
    centroid_x: np.ndarray
    reference_area: np.ndarray  # float64, in the study's area units; NaN if cut
    model_u: np.ndarray  # float64, in the same units: the standard uncertainty of the method itself
    cut: np.ndarray  # bool: the frame or the mask cuts the layer, so it has no area
    dropped: dict[str, int]  # how many closed regions each filter removed, by the filter's name

    @property
    def layer_count(self) -> int:
        return len(self.parent_layer)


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


@dataclass(frozen=True)
class Study(Pixels):
    """An image, its resolved settings and its reference."""

    settings: Settings  # no "auto" in any that is used; pixel_size is the one in force, or None
    automatic: tuple[str, ...]  # names of the settings that "auto" chose
    source: str  # the file's path, or "array"
    pixel_size_source: str  # where the pixel size came from, in words
    area_units: str  # of `area`: "um^2", say, or "pixel" when there is no pixel size
    length_units: str  # of diameters: "um", say, or "pixel"
    reference: Reference
    segmenter_hash: str = ""  # of its source, if the settings name a segmenter

    def with_segmenter(self, segmenter: Segmenter | None) -> Self:
        """Put the segmenter that the user named in the place of the one that a store names."""
        return replace(self, settings=self.settings.replace(segmenter=segmenter))
