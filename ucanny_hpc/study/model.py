"""A prepared study: everything that a sample depends on, in a form that a store can hold."""

from dataclasses import dataclass, replace
from typing import Self

from ucanny_hpc.finding.reference import Reference
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.settings.segmenter import Segmenter
from ucanny_hpc.settings.settings import Settings

# Raised whenever a sample's numbers change, so that a store never mixes two methods.
METHOD_VERSION = 2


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
    objects_hash: str = ""  # of the user's own objects, if the settings give them
    whole_shape: tuple[int, ...] = ()  # of the original image, before any crop or rebin

    @property
    def has_holes(self) -> bool:
        """Whether some holes are traced. A segmenter's are left out of `area` already."""
        return self.reference.probes is not None and bool(self.reference.outlines.hole.any())

    @property
    def has_method_error(self) -> bool:
        return bool((self.reference.model_u > 0).any())

    def with_segmenter(self, segmenter: Segmenter | None) -> Self:
        """Put the segmenter that the user named in the place of the one that a store names."""
        return replace(self, settings=self.settings.replace(segmenter=segmenter))
