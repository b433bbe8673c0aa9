"""Opening an image of any supported kind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ucanny_hpc.images.raster import Raster, from_axes


def source_name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "array"


@contextmanager
def open_raster(source: Any, role: str = "image") -> Iterator[Raster]:
    if isinstance(source, str | os.PathLike):
        import imagecodecs

        source = np.load(source) if str(source).endswith(".npy") else imagecodecs.imread(source)
    array = np.asanyarray(source)
    axes = ["y", "x", "channel"][: array.ndim]
    yield from_axes(array.shape, axes, array.__getitem__, channels=("red", "green", "blue"))
