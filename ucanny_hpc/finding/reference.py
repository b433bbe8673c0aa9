"""What is known of the objects before any sample is taken."""

from dataclasses import dataclass

import numpy as np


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
