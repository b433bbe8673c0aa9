"""Runs the network over an image of any size, a tile at a time."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ucanny_hpc.compiled.heap import trim_heap

WEIGHTS = Path(__file__).parent / "weights"
STRIDE = 16  # the sides of what the network reads are multiples of this
_TILE, _MARGIN = 1152, 64
STEPS_PER_OCTAVE = 32


class Maps(NamedTuple):
    """What the network says of each pixel, from 0 to 255."""

    inside: np.ndarray  # the chance that it is in an object
    core: np.ndarray  # its depth in that object, over the object's greatest
    contact: np.ndarray  # the chance that two objects meet there
    size: np.ndarray  # see `log_radius`


def log_radius(size: np.ndarray) -> np.ndarray:
    """Return the logarithm, to base 2, of the inscribed radius that a size map holds."""
    return size / STEPS_PER_OCTAVE


@functools.cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # each image has another shape
    return onnxruntime.InferenceSession(WEIGHTS / "finder.onnx", options, ["CPUExecutionProvider"])


def free_network() -> None:
    """onnxruntime keeps all the memory that it has ever needed."""
    _session.cache_clear()
    trim_heap()


def predict(image: np.ndarray) -> Maps:
    maps = np.empty((len(Maps._fields), *image.shape), np.uint8)
    for rows, kept_rows in _tiles(image.shape[0]):
        for columns, kept_columns in _tiles(image.shape[1]):
            tile = np.ascontiguousarray(image[np.newaxis, np.newaxis, rows, columns])
            blocks = _session().run(None, {"image": tile})[0].reshape(len(maps), 2, 2, -1)
            # Each output holds one corner of every 2 x 2 block of pixels.
            whole = np.empty((len(maps), *tile.shape[2:]), np.uint8)
            for y, x in np.ndindex(2, 2):
                whole[:, y::2, x::2] = blocks[:, y, x].reshape(len(maps), tile.shape[2] // 2, -1)
            maps[:, rows, columns][:, kept_rows, kept_columns] = whole[:, kept_rows, kept_columns]
    return Maps(*maps)


def _tiles(length: int) -> list[tuple[slice, slice]]:
    """Return what each tile reads, and the part of that which it answers for."""
    if length <= _TILE:
        return [(slice(None), slice(None))]
    step = _TILE - 2 * _MARGIN
    return [
        (slice(max(start - _MARGIN, 0), start + step + _MARGIN), slice(skip, skip + step))
        for start in range(0, length, step)
        for skip in [min(start, _MARGIN)]
    ]
