"""How far the method itself may be from each region's true area."""

import numpy as np

from ucanny_hpc.layers.segmentation import Workspace
from ucanny_hpc.study.pipeline import Pipeline


def model_uncertainty(pipeline: Pipeline, work: Workspace) -> np.ndarray:
    """Return a standard uncertainty for each region, in measured pixels."""
    return 0.05 * np.pi * work.regions.edge_variance[: work.regions.count[0] + 1]
