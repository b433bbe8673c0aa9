"""The causes of the method's own error, each worked out from the image. See model_error.py."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.outlines.edge_choice import EdgeFindings
from ucanny_hpc.outlines.model_error import Terms
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.snapping import Ridge
from ucanny_hpc.outlines.table import EDGES
from ucanny_hpc.outlines.texture import Texture
from ucanny_hpc.outlines.unblurring import Unblurred

# Assumed, since only the guide says where a stretch with no edge lies: the SD of its position, and
# how that grows with its length, up to the object's diameter.
_BRIDGE_SD, _BRIDGE_SD_PER_LENGTH = 0.3, 0.04
_SOLIDS = [list(EDGES).index(name) for name in ("sphere", "rim")]  # whose form the models assume


class Sizes(NamedTuple):
    """In measured pixels."""

    width: np.ndarray  # by ring: the SD of the edge's whole blur
    scatter: np.ndarray  # and of the ridge's position, from noise
    rough: np.ndarray  # and from texture too
    noise_width: float  # the SD of the kernel that correlates that scatter along a ring
    two_valued: bool


def error_terms(
    ridge: Ridge,
    unblurred: Unblurred,
    outline: Polygons,
    sizes: Sizes,
    texture: Texture,
    edges: EdgeFindings,
) -> Terms:
    """`outline` is the denoised one, before the edge's model moves it."""
    (width, scatter, rough, noise_width, two_valued), lengths = sizes, ridge.polygons.lengths
    corners, moved = _corners(outline, width), np.abs(edges.offset)
    solid = width * np.isin(edges.kind, _SOLIDS)
    textures = {f"texture_{name}": getattr(texture, name) for name in ("inside", "outside", "thin")}
    first_order = ridge.polygons.areas + np.pi * width**2 * (1 - ridge.contact)
    area = {
        "pixels": np.sqrt(lengths),
        "two_values": np.sqrt(lengths) * two_valued,
        "corners": corners * width,
        "interplay": np.abs(outline.areas - first_order),
        **{name: values * lengths for name, values in textures.items()},
        "solid": solid * lengths,
        "clipped": moved * lengths * edges.saturated,
        "extrapolated": edges.own_u * lengths * edges.saturated,
    }
    bends = outline.curvatures * lengths[outline.ring] / (2 * np.pi)
    uneven = np.minimum(np.sqrt(outline.mean((bends - 1) ** 2)), 1)  # 0 for a circle
    elongation = 1 - np.minimum(4 * np.pi * np.abs(outline.areas) / outline.lengths**2, 1)
    smallness = 2 * np.pi * width / lengths
    shape = {
        "two_values": np.full(len(width), 1.0 * two_valued),
        "corners": corners,
        "noisy_corners": corners * np.sqrt(scatter / width),
        "dropped": scatter,  # with the noise
        "dropped_tips": rough * uneven,
        "ripples": rough * elongation**2,  # on straight sides, where a caliper rests on any
        **textures,
        "solid": solid,
        "oblong_solid": solid * np.sqrt(elongation),
        "uneven_offset": moved * uneven,
        "unsure_offset": np.hypot(edges.own_u, edges.shared_u),
        "small": smallness,
        "noisy_small": smallness * rough,
    }
    # What the samples' own noise gives need not be counted twice.
    sampled = scatter**2 * 2 * np.sqrt(np.pi) * noise_width / lengths
    offset_u = np.sqrt(np.maximum(edges.own_u**2 - sampled, 0) + texture.fine**2)
    bridged_area, bridged_position = _bridging_error(ridge.polygons, ridge.slope != 0, width)
    blur_area = np.pi * unblurred.optics_u * (1 - edges.modelled)
    known = bridged_area, blur_area, offset_u * lengths, unblurred.unsettled
    known_area = np.linalg.norm(known, axis=0)
    return Terms(area, shape, known_area, edges.shared_u * lengths, bridged_position)


def _corners(outline: Polygons, width: np.ndarray) -> np.ndarray:
    """Return a length that counts the bends as tight as the blur, between straighter sides.

    Such a bend may be a corner, which no unblurring brings back whole.
    """
    near, far = (outline.smooth(outline.curvatures, times * width) for times in (1, 3))
    peaks = np.clip(3 * (near - far) * np.sign(near) * width[outline.ring], 0, 1.5)
    return outline.total(peaks**3) * outline.spacing


def _bridging_error(
    polygons: Polygons, has_edge: np.ndarray, width: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the u of each ring's area, and the RMS u of its position. A stretch moves as one."""
    (before, after, _), ring = polygons.nearest_known(has_edge), polygons.ring
    sizes, spacing = polygons.sizes[ring], polygons.spacing[ring]
    length = np.where(has_edge, 0, (after - before - 1) % sizes) * spacing
    diameter = 4 * np.abs(polygons.areas / polygons.lengths)[ring]
    # Over less than the blur's width, the edge on either side is evidence enough.
    spread = np.minimum(length / (4 * width[ring]), 1) * _BRIDGE_SD
    spread += _BRIDGE_SD_PER_LENGTH * np.minimum(length, diameter)
    return np.sqrt(polygons.total(spread**2 * length * spacing)), np.sqrt(polygons.mean(spread**2))
