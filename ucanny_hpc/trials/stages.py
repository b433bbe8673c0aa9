"""One sample, step by step, as (y, x) images."""

from dataclasses import dataclass

import numpy as np

Window = tuple[slice, slice]
WHOLE: Window = (slice(None), slice(None))


@dataclass(frozen=True)
class Stages:
    """What every sample has. Only the three images of numbers are whole, whatever the window."""

    labels: np.ndarray  # the sample's own region numbers
    objects: np.ndarray  # those of the regions that count as objects, holes filled; 0 for none
    layers: np.ndarray  # the layer that each pixel's object matched; 0 for none
    image: np.ndarray  # perturbed; in colour (channel, y, x), as is `blurred`


@dataclass(frozen=True)
class CannyStages(Stages):
    """What lies between the image and the regions, unless a user's segmenter stands there."""

    blurred: np.ndarray
    magnitude: np.ndarray  # grey levels or Lab units per original pixel
    suppressed: np.ndarray
    edges: np.ndarray  # after hysteresis
    closed: np.ndarray
    sigma: float
    low: float
    high: float
    threshold_unit: float  # the magnitude that a threshold of 1 stands for
