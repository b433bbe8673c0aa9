"""What is known of the objects before any sample is taken."""

from dataclasses import dataclass

import numpy as np

from ucanny_hpc.outlines.polygons import Polygons


@dataclass(frozen=True)
class Reference:
    """The objects of the unperturbed image. Entry k of each column describes number k + 1.

    These numbers are for use inside. People, and the store, know an object by its id.
    """

    labels: np.ndarray  # (y, x) int32: the number of the innermost object there, 0 for none
    outlines: Polygons  # corrected, so that each encloses its reference_area
    # By vertex, the PROBE_PARTS, and by ring, the reach of their smoothing. Only for tracing.
    probes: np.ndarray | None
    ring_reach: np.ndarray | None
    ids: np.ndarray  # int32, rising
    parent_layer: np.ndarray  # int32: the number of the enclosing object, 0 for none
    centroid_y: np.ndarray  # float64, in the original image's pixels
    centroid_x: np.ndarray
    cut: np.ndarray  # bool: the frame or the mask cuts the object, so it has no area
    reference_area: np.ndarray  # float64, in the study's area units; NaN if cut
    model_u: np.ndarray  # in the same units: the standard uncertainty of the method itself
    shared_u: np.ndarray  # the part of that which all objects share
    shape_u: np.ndarray  # (object, measure): the rest of it in the MEASURED from perimeter on
    confidence: np.ndarray  # that it is an object
    contact: np.ndarray  # the share of its outline that has no ridge of its own
    intensity: np.ndarray  # its mean grey level
    contrast: np.ndarray  # the step in grey level at its outline, inside less outside
    edge_blur: np.ndarray  # the SD of the optics' and the pixel's blur, in original pixels
    edge_model: np.ndarray  # uint8: the likeliest kind of edge, as its place in EDGES
    edge_encoded: np.ndarray  # bool: that model's response is not linear
    edge_shift: np.ndarray  # the share by which the models changed the area
    saturated: np.ndarray  # bool: much of its edge lies at the image's least or greatest value
    depth: np.ndarray  # behind the outline, in original pixels, for these two:
    edge_profile: np.ndarray  # (object, depth) float32: the mean grey level, or NaN
    edge_fit: np.ndarray  # and that of the model
    dropped: dict[str, int]  # how many objects each filter removed, by the filter's name

    @property
    def layer_count(self) -> int:
        return len(self.ids)


PROBE_PARTS = ("y", "x", "step_y", "step_x", "gain", "drift")
