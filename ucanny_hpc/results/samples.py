"""Reads the finished samples of a store's Dataset, however the user has sliced it."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.stats.reduction import BLOCK_VALUES


def require(data: xr.Dataset, name: str) -> xr.Variable:
    if name not in data.variables:
        raise InputError(
            f"This Dataset has no {name!r}. Open a store with ucanny_hpc.open, and select "
            "samples or layers from it rather than variables."
        )
    return data.variables[name]


def along(data: xr.Dataset, name: str, *dimensions: str) -> np.ndarray:
    """A variable's values along these dimensions, in this order."""
    return _values(require(data, name), dimensions)


def _values(variable: xr.Variable, dimensions: tuple[str, ...]) -> np.ndarray:
    # Dataset.where spreads every variable over the dimensions of its condition.
    if spread := [name for name in variable.dims if name not in dimensions]:
        variable = variable.reduce(np.fmax.reduce, spread)
    return variable.compute().set_dims(dimensions).values


class Samples:
    """The samples that are done, in order of batch. Slices count these samples only."""

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data
        marks = along(data, "done", "sample")
        done = marks == 1
        # Samples that Dataset.where has blanked are neither done nor missing.
        self.missing = int(np.count_nonzero(marks == 0))
        self.positions = np.flatnonzero(done)
        self.batch = along(data, "batch", "sample")[done]
        self.in_order = bool(np.all(self.batch[1:] >= self.batch[:-1]))
        if not self.in_order:
            order = np.argsort(self.batch, kind="stable")
            self.positions, self.batch = self.positions[order], self.batch[order]
        self.count = self.positions.size
        self.layers = along(data, "layer", "layer")

    def per_layer(self, name: str) -> np.ndarray:
        return along(self.data, name, "layer")

    def per_sample(self, name: str, samples: slice = slice(None)) -> np.ndarray:
        return self._read(name, samples)

    def read(self, name: str, layers: slice | np.ndarray, samples: slice) -> np.ndarray:
        """A (layer, sample) block. `layers` are positions, not ids."""
        return self._read(name, samples, layer=layers)

    def read_mixes(self, name: str, samples: slice) -> np.ndarray:
        """A (mix, layer, sample) block of a budget's variable."""
        return self._read(name, samples, mix=slice(None), layer=slice(None))

    def position(self, layer: int) -> int:
        (found,) = np.nonzero(self.layers == layer)
        if not found.size:
            held = f"from {self.layers.min()} to {self.layers.max()}" if self.layers.size else ""
            raise InputError(f"There is no layer {layer}. The layers here are {held or 'none'}.")
        return int(found[0])

    def _read(self, name: str, samples: slice, **layers: slice | np.ndarray) -> np.ndarray:
        variable = require(self.data, name)
        dimensions = (*layers, "sample")
        # Selecting one sample or one layer drops its dimension.
        if dropped := [dimension for dimension in dimensions if dimension not in variable.dims]:
            variable = variable.set_dims([*dropped, *variable.dims])
        pieces = [
            _values(variable.isel(layers | {"sample": window}), dimensions)
            for window in self._windows(self.positions[samples], self.layers.size if layers else 1)
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=-1)

    def _windows(self, positions: np.ndarray, width: int) -> Iterator[slice | np.ndarray]:
        """Split a read, since a store fetches all that lies between its first and last index."""
        if not positions.size:
            yield slice(0, 0)
        elif not self.in_order:
            yield positions
        else:
            step = max(2 * BLOCK_VALUES // max(width, 1), 1)
            ends = np.searchsorted(positions, np.arange(positions[0], positions[-1] + 1, step)[1:])
            for window in np.split(positions, np.unique(ends)):
                gapless = window[-1] - window[0] == window.size - 1
                yield slice(window[0], window[-1] + 1) if gapless else window
