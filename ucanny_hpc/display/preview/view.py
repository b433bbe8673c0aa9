"""A window on a study's pixels, thinned to what a panel can show."""

import numpy as np
import xarray as xr

from ucanny_hpc.results import shapes
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.stages import Window

LONGEST_SIDE = 1400


class View:
    def __init__(self, study: Study, window: Window) -> None:
        self.study, self.window = study, window
        self.step = -(-max(span.stop - span.start for span in window) // LONGEST_SIDE)
        rebin = study.settings.rebin
        self._centres = {
            name: origin
            + rebin * (np.arange(span.start, span.stop, self.step) + self.step / 2)
            - 0.5
            for name, origin, span in zip("yx", study.origin, window, strict=True)
        }
        self.extent = shapes.extent(self.dataset())

    def thin(self, plane: np.ndarray) -> np.ndarray:
        """Return the pixels shown of an image that covers just the window."""
        return plane[..., :: self.step, :: self.step]

    def thin_lines(self, plane: np.ndarray) -> np.ndarray:
        """Like `thin`, but keep each block's largest value, so that a thin line stays whole."""
        for axis in (0, 1):
            plane = np.maximum.reduceat(plane, np.arange(0, plane.shape[axis], self.step), axis)
        return plane

    def dataset(self, **planes: np.ndarray) -> xr.Dataset:
        """Return images that cover just the window, thinned, in the form that a store has."""
        axes = ("channel", "y", "x")
        variables = {name: (axes[-p.ndim :], self.thin(p)) for name, p in planes.items()}
        return xr.Dataset(variables, self._centres)

    def grey(self, image: np.ndarray) -> np.ndarray:
        mask = {} if self.study.mask is None else {"mask": self.study.mask[self.window]}
        return shapes.backdrop(self.dataset(image=image, **mask), LONGEST_SIDE)
