"""From the ridge of the unperturbed image to each object's outline, and how sure it is."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.edges.setup import channels_of
from ucanny_hpc.outlines.clearance import Surroundings
from ucanny_hpc.outlines.denoising import denoise
from ucanny_hpc.outlines.edge_choice import Camera, EdgeFindings, find_edges
from ucanny_hpc.outlines.error_terms import Sizes, error_terms
from ucanny_hpc.outlines.gradients import Gradients
from ucanny_hpc.outlines.model_error import Terms
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.profiles import Profiles, measure_profiles
from ucanny_hpc.outlines.snapping import Ridge
from ucanny_hpc.outlines.texture import measure_texture
from ucanny_hpc.outlines.unblurring import Unblurred

_PIXEL_JITTER = 0.01  # of a ridge's position, in an image with no noise
_TWO_VALUED_JITTER = 0.1


class Corrected(NamedTuple):
    polygons: Polygons
    orders: np.ndarray  # by ring: how many waves round it stand out of the noise
    terms: Terms
    profiles: Profiles
    edges: EdgeFindings
    moved_area: np.ndarray  # by ring: what the edge's model added


def correct(
    ridge: Ridge,
    gradients: Gradients,
    surroundings: Surroundings,
    unblurred: Unblurred,
    image: np.ndarray,
    camera: Camera,
    contrast: np.ndarray,
) -> Corrected:
    """`image` is grey, float32 and NaN where masked. `contrast` is each ring's, in its levels."""
    rings, two_valued = ridge.polygons, _is_two_valued(gradients)
    optics = unblurred.optics.mean(axis=1)
    width = np.sqrt(gradients.filter_variance + optics)
    # Noise moves a peak by its own slope over the peak's bend.
    peak = np.sqrt(rings.mean(ridge.slope**2, ridge.slope != 0))
    scatter = np.sqrt(1.5) * ridge.noise / gradients.noise_width * width**2
    scatter = np.minimum(scatter / np.maximum(peak, 1e-30), width / 2)
    scatter = np.hypot(scatter, _TWO_VALUED_JITTER if two_valued else _PIXEL_JITTER)
    texture = measure_texture(rings, gradients, surroundings, width, peak, unblurred.mottle)
    texture = texture._replace(thin=texture.thin * (not two_valued))  # steps are no mottle
    rough = np.hypot(scatter, texture.local)
    outline, orders = denoise(unblurred.polygons, rough, gradients.noise_width, width)
    blur = np.sqrt(np.maximum(optics, 0))
    # A solid that is not round has slopes that vary along it too, but no fine grain.
    slopes = (texture.fine > 0) * np.abs(contrast) / (np.sqrt(2 * np.pi) * width**2)
    slopes = (slopes * [texture.outside, texture.inside]).T
    profiles = measure_profiles(
        image, outline, surroundings, ridge.readable, contrast, blur, slopes
    )
    edges = find_edges(profiles, ~rings.hole & (not two_valued), camera)
    sizes = Sizes(width, scatter, rough, gradients.noise_width, two_valued)
    terms = error_terms(ridge, unblurred, outline, sizes, texture, edges)
    moved = outline.grown(_within_neighbours(outline, surroundings, edges.offset))
    return Corrected(moved, orders, terms, profiles, edges, moved.areas - outline.areas)


def _within_neighbours(
    rings: Polygons, surroundings: Surroundings, offset: np.ndarray
) -> np.ndarray:
    """Return each vertex's offset. Where two objects touch, neither lies beyond the other."""
    if not offset.any():
        return offset[rings.ring]
    room = surroundings.clearance(rings, 1, 2 * np.abs(offset) + 1) / 2
    return rings.smooth(np.minimum(offset[rings.ring], room), 2.0)


def _is_two_valued(gradients: Gradients) -> bool:
    """Without shades of grey, an edge has no kind, and is known only to the nearest pixel."""
    detector = gradients.detector
    for values in channels_of(detector, detector.image.values, detector.colour.panel):
        lowest, highest = values.min(), values.max()
        if not all(((row == lowest) | (row == highest)).all() for row in values):
            return False
    return True
