"""From the ridge of the unperturbed image to each object's outline, and how sure it is."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.edges.setup import channels_of
from ucanny_hpc.outlines.denoising import denoise
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.model_error import Terms, bridging_error
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.snapping import Ridge
from ucanny_hpc.outlines.unblurring import Unblurred

_PIXEL_JITTER = 0.01  # of a ridge's position, in an image with no noise
_TWO_VALUED_JITTER = 0.1


class Corrected(NamedTuple):
    polygons: Polygons
    orders: np.ndarray  # by ring: how many waves round it stand out of the noise
    terms: Terms


def correct(ridge: Ridge, gradients: Gradients, unblurred: Unblurred) -> Corrected:
    rings, two_valued = ridge.polygons, _is_two_valued(gradients)
    width = np.sqrt(gradients.filter_variance + unblurred.optics.mean(axis=1))
    # Noise moves a peak by its own slope over the peak's bend.
    peak = np.sqrt(rings.mean(ridge.slope**2, ridge.slope != 0))
    scatter = np.sqrt(1.5) * ridge.noise / gradients.noise_width * width**2
    scatter = np.minimum(scatter / np.maximum(peak, 1e-30), width / 2)
    scatter = np.hypot(scatter, _TWO_VALUED_JITTER if two_valued else _PIXEL_JITTER)
    outline, orders, unsettled = denoise(unblurred, scatter, gradients.noise_width, width)

    bridged_area, bridged_position = bridging_error(rings, ridge.slope != 0, width)
    first_order = rings.areas + np.pi * width**2 * (1 - ridge.contact)
    area_terms = {
        "pixels": np.sqrt(rings.lengths),
        "two_values": np.sqrt(rings.lengths) * two_valued,
        "unsettled": np.abs(outline.areas - unblurred.halfway.areas),
        "interplay": np.abs(outline.areas - first_order),
    }
    shape_terms = {"pixels": np.ones(len(width)), "corners": unsettled, "dropped": scatter}
    known_area = np.hypot(bridged_area, np.pi * unblurred.optics_u)
    return Corrected(outline, orders, Terms(area_terms, shape_terms, known_area, bridged_position))


def _is_two_valued(gradients: Gradients) -> bool:
    """Without shades of grey, an edge is known only to the nearest pixel."""
    detector = gradients.detector
    for values in channels_of(detector, detector.image.values, detector.colour.panel):
        lowest, highest = values.min(), values.max()
        if not all(((row == lowest) | (row == highest)).all() for row in values):
            return False
    return True
