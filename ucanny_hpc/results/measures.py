"""What can be measured of a layer in each sample."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ucanny_hpc.errors import InputError
from ucanny_hpc.results.samples import Samples, along, require

TITLES = {
    "area": "Area",
    "pixel_area": "Pixel count",
    "region_area": "Pixel count of the holding region",
    "net_area": "Net area",
    "diameter": "Equivalent diameter",
}
COUNTS = ("pixel_area", "region_area")


class Measure:
    """One measure of every layer, as the store holds it or derived from `area` sample by sample."""

    def __init__(self, samples: Samples, name: str) -> None:
        if name not in TITLES:
            raise InputError(f"There is no measure {name!r}. Choose from {', '.join(TITLES)}.")
        self.samples = samples
        self.name = str(name)
        self.title = TITLES[name]
        self._stored = self.name if name in COUNTS else "area"
        unit_holder = "mean_diameter" if name == "diameter" else self._stored
        self.units = require(samples.data, unit_holder).attrs["units"]
        if name == "net_area":
            _require_nested_layers(samples)

    def read(self, layers: slice | np.ndarray, samples: slice = slice(None)) -> np.ndarray:
        """(layer, sample) values, NaN where a sample gave none. `layers` are positions."""
        return self._derive(lambda wanted: self.samples.read(self._stored, wanted, samples), layers)

    def of_layer(self, layer: int | None) -> tuple[int, np.ndarray]:
        """The position and the values of a layer, or else of the one with the largest area."""
        if layer is not None:
            row = self.samples.position(layer)
        elif np.isfinite(areas := self.samples.per_layer("reference_area")).any():
            row = int(np.nanargmax(areas))
        else:
            raise InputError("No layer here has an area.")
        values = self.read(slice(row, row + 1))[0]
        if np.isnan(values).all():
            cut = self.samples.per_layer("cut")[row]
            reason = "the frame or the mask cuts it" if cut else "no finished sample gave one"
            raise InputError(f"Layer {self.samples.layers[row]} has no {self.name}: {reason}.")
        return row, values

    def model_u(self) -> np.ndarray:
        """What one standard deviation of the model error does to each layer's measure."""
        if self.name in COUNTS:
            return np.zeros(self.samples.layers.size)
        area = self.samples.per_layer("reference_area")
        areas = np.stack([area, area + self.samples.per_layer("model_u")], axis=1)
        return np.abs(np.diff(self._derive(areas.__getitem__, slice(None))))[:, 0]

    def _derive(
        self, areas: Callable[[slice | np.ndarray], np.ndarray], layers: slice | np.ndarray
    ) -> np.ndarray:
        values = np.array(areas(layers), np.float64, order="C")
        if self.name == "diameter":
            return 2 * np.sqrt(np.maximum(values, 0) / np.pi)
        if self.name == "net_area":
            parents = self.samples.per_layer("parent_layer")
            rows = pd.Index(self.samples.layers[layers]).get_indexer(parents)
            if (nested := np.flatnonzero(rows >= 0)).size:
                np.subtract.at(values, rows[nested], areas(nested))
        return values


def _require_nested_layers(samples: Samples) -> None:
    """Refuse a selection that has lost a nested layer, whose area could not be taken off."""
    reference = along(samples.data, "reference", "y", "x")
    if np.array_equal(samples.layers, np.arange(1, reference.max() + 1)):
        return
    from ucanny_hpc.results.shapes import filled_layers

    for layer, box, inside in filled_layers(reference, samples.layers):
        absent = np.setdiff1d(reference[box][inside], np.r_[0, samples.layers])
        if absent.size:
            raise InputError(
                f"The net area of layer {layer} needs layer {absent[0]}, which lies inside it. "
                "Select that too, or summarise first and select afterwards."
            )
