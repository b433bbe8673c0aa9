"""One measure of a store's layers in each sample."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.outlines.table import COUNTS, MEASURES, SHAPES
from ucanny_hpc.results.samples import Samples, along, require


def held_measures(data: xr.Dataset) -> list[str]:
    return [name for name in MEASURES if name not in SHAPES or name in data]


class Measure:
    """One measure of every layer, as the store holds it or derived from `area` sample by sample."""

    def __init__(self, samples: Samples, name: str) -> None:
        if name not in MEASURES:
            raise InputError(f"There is no measure {name!r}. Choose from {', '.join(MEASURES)}.")
        if "area" in samples.data and name not in held_measures(samples.data):
            raise InputError(
                f"This store does not hold {name}: it was made with other measures, or by an "
                "earlier version. Run the study again into a new store, with measures = all."
            )
        self.samples, self.name = samples, str(name)
        self.title, self.power = MEASURES[name].title, MEASURES[name].power
        self._stored = "area" if name in ("net_area", "diameter") else self.name
        unit_holder = "mean_diameter" if name == "diameter" else self._stored
        self.units = require(samples.data, unit_holder).attrs["units"]
        if name == "net_area":
            _require_nested_layers(samples)

    def read(self, layers: slice | np.ndarray, samples: slice = slice(None)) -> np.ndarray:
        """(layer, sample) values, NaN where a sample gave none. `layers` are positions."""
        values = self._derive(lambda some: self.samples.read(self._stored, some, samples), layers)
        if self.name == "net_area" and "hole_area" in self.samples.data:
            values -= self.samples.read("hole_area", layers, samples)
        return values

    def read_as_traced(self, layers: slice, samples: slice) -> np.ndarray:
        """Like `read`, but without the draws of the scale and of the method's error of size."""
        power, scale = MEASURES[self._stored].power or 0, self.samples.per_sample("scale", samples)

        def stored(some: slice | np.ndarray) -> np.ndarray:
            factor = np.sqrt(self.samples.read("method_factor", some, samples), dtype=np.float64)
            return self.samples.read(self._stored, some, samples) / (factor * scale) ** power

        return self._derive(stored, layers)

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

    def shared_u(self, estimate: np.ndarray) -> np.ndarray:
        """What one standard deviation of the method's shared error does to each layer's measure."""
        if self.name in COUNTS:
            return np.zeros(self.samples.layers.size)
        area = self.samples.per_layer("reference_area")
        # In format 1, all of the method's error was one draw.
        shared = self.samples.per_layer(
            "shared_u" if "shared_u" in self.samples.data else "model_u"
        )
        if self.name in SHAPES:
            return estimate * (self.power or 0) / 2 * shared / area
        areas = np.stack([area, area + shared], axis=1)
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
    if np.isin(reference, np.r_[0, samples.layers]).all():
        return
    from ucanny_hpc.results.shapes import filled_layers

    for layer, box, inside in filled_layers(reference, samples.layers):
        absent = np.setdiff1d(reference[box][inside], np.r_[0, samples.layers])
        if absent.size:
            raise InputError(
                f"The net area of layer {layer} needs layer {absent[0]}, which lies inside it. "
                "Select that too, or summarise first and select afterwards."
            )
