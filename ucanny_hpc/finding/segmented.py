"""A user's segmenter in the place of Canny: what it is given, what it may return, its reference."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ucanny_hpc.edges.detector import make_rings
from ucanny_hpc.edges.setup import make_detector
from ucanny_hpc.errors import InputError, SampleError
from ucanny_hpc.finding.guides import Guides, check_count
from ucanny_hpc.finding.outlining import plain_reference
from ucanny_hpc.finding.reference import Reference
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.outlines.contours import find_contours
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.regions.labelled import NoLabels, as_labels, find_rim, read_labels
from ucanny_hpc.regions.painting import paint
from ucanny_hpc.regions.regions import Regions, Segments
from ucanny_hpc.sampling.noisy_copy import copy_noisy
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.settings.inputs import study_design
from ucanny_hpc.settings.noise_model import measured_noise
from ucanny_hpc.settings.segmenter_code import FAILURES, describe_failure
from ucanny_hpc.settings.settings import Settings

_STAIR_WIDTH = 2.0
_CURE = "It must return one array of the image's shape: integer labels, or a boolean mask."


class SegmenterPipeline:
    """Segments an image with any draw of the pixel noise. Threads may share it."""

    def __init__(self, pixels: Pixels, settings: Settings, function: Callable[..., Any]) -> None:
        assert settings.segmenter is not None
        self._segmenter, self._function = settings.segmenter, function
        noise = measured_noise(
            pixels, settings, study_design(settings, pixels.image_hash, "pixels")
        )
        self._detector, self._grey = make_detector(
            pixels.image, pixels.mask, noise, relative=False, connected=False, closing=0
        )
        self._mask, self._rim = pixels.mask, find_rim(pixels.image.shape, pixels.mask)
        self._min_area = float(settings.min_area) / settings.rebin**2
        self.grid = self._detector.grid

    def noisy_image(self, sample: int) -> np.ndarray:
        """Return a new float64 image with the noise that Canny would see in this sample."""
        image, rings = np.empty(self._rim.shape), make_rings(self._detector, 1)
        copy_noisy(self._detector.image, sample, rings.strip, rings.noise, rings.noisy, image)
        image /= self._grey.gain
        image += self._grey.offset
        return image

    def segment(self, sample: int) -> tuple[Segments, Regions]:
        image = self.noisy_image(sample)
        try:
            labels = as_labels(self._function(image), self._rim.shape, self._mask)
        except NoLabels as error:
            raise self._failure(sample, f"It returned {error}. {_CURE}") from None
        except FAILURES as error:
            raise self._failure(sample, describe_failure(error, self._segmenter.module)) from error
        segments, regions = read_labels(self.grid, labels, self._rim, self._min_area)
        if 2 * regions.total[0] > labels.size:
            found = f"{regions.total[0]:,} labels for {labels.size:,} pixels"
            raise self._failure(sample, f"It returned {found}, as grey levels would. {_CURE}")
        return segments, regions

    def _failure(self, sample: int, cause: str) -> Exception:
        if sample == UNPERTURBED:
            return InputError(f"The segmenter {self._segmenter} failed on the image. {cause}")
        return SampleError(f"The segmenter {self._segmenter} failed in sample {sample}. {cause}")


def find_segmenter_reference(
    pixels: Pixels, settings: Settings, function: Callable[..., Any]
) -> Reference:
    pipeline = SegmenterPipeline(pixels, settings, function)
    segments, regions = pipeline.segment(UNPERTURBED)
    areas = regions.area * settings.rebin**2
    chosen = 1 + np.flatnonzero(areas[1:] >= float(settings.min_area))
    check_count(len(chosen))
    layer_of = np.zeros(len(areas), np.int32)
    layer_of[chosen] = ids = np.arange(1, len(chosen) + 1, dtype=np.int32)
    labels, cut = (
        paint(pipeline.grid, segments, layer_of[segments.region[:-1]]),
        regions.cut[chosen],
    )
    dropped = {"min_area": len(areas) - 1 - len(chosen)}
    guides = Guides(smooth_contours(labels), ids, 0 * ids, cut, np.ones(len(ids)), dropped)
    area = regions.area[chosen] * np.where(cut, np.nan, settings.area_unit)
    return plain_reference(pixels, settings, guides, labels, None, None, reference_area=area)


def smooth_contours(labels: np.ndarray) -> Polygons:
    """Return rings without the pixels' stairs, each with the area of the pixels in it."""
    rings = find_contours(labels)
    # Sides through the middles of the pixels' own cut half a pixel off any ring.
    smooth = rings.smoothed(_STAIR_WIDTH).resized(rings.areas + 0.5)
    return smooth.moved_to(np.round(smooth.points * 2**16) / 2**16)
