"""How far the method itself may be from each region's true area, whatever the noise.

The terms' sizes come from noise-free phantoms; workflows/validate.py checks their sum.
"""

import numpy as np

from ucanny_hpc.edges.detector import Detector
from ucanny_hpc.edges.grid import make_bit_plane
from ucanny_hpc.edges.setup import channels_of
from ucanny_hpc.outlines.crowding import measure_crowding
from ucanny_hpc.outlines.profiles import profile_uncertainty, reach_variance
from ucanny_hpc.outlines.segmentation import Workspace


def model_uncertainty(detector: Detector, profile: np.ndarray, work: Workspace) -> np.ndarray:
    """Return a standard uncertainty for each kept region, in measured pixels."""
    regions, count = work.regions, work.regions.total[0] + 1
    area = np.maximum(regions.area[:count], 1)
    blur = np.minimum(np.pi * regions.edge_variance[:count], area)
    share, corners = blur / area, regions.corners[:count]
    moved, junctions = np.zeros((2, count))
    own = make_bit_plane(detector.grid)
    widened = regions._replace(edge_variance=reach_variance(profile, regions.edge_variance))
    measure_crowding(detector.grid, work.planes, widened, work.outlines, own, moved, junctions)

    perimeter = np.diff(work.outlines.first[: count + 1])
    terms = (
        (0.17 if _is_binary(detector) else 0.015) * np.sqrt(perimeter),  # sampling by pixels
        0.9 / np.maximum(blur, 3),  # an edge too narrow for the parabola
        blur * share * (0.12 + 3.5 * share**2),  # an object not much wider than its edge
        1.9 * blur * np.clip(corners - 0.012, 0, 0.035 + 0.1 * corners),
        moved,
        0.55 * blur * np.sqrt(junctions),
        profile_uncertainty(profile, area, blur, regions.corners[:count]),
    )
    total = np.linalg.norm(terms, axis=0)
    # The last digits depend on the maths library, and must not reach the samples.
    return np.round(total, 3)


def _is_binary(detector: Detector) -> bool:
    """Without shades of grey, an edge is known only to the nearest pixel."""
    for values in channels_of(detector, detector.image.values, detector.colour.panel):
        lowest, highest = values.min(), values.max()
        if not all(((row == lowest) | (row == highest)).all() for row in values):
            return False
    return True
