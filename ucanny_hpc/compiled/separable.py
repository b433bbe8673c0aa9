"""Correlation of whole float32 images with two short masks, several times faster than SciPy's."""

import numpy as np

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.compiled.lanes import WIDE, multiply_add, typed_like
from ucanny_hpc.compiled.memory import load_wide, store


@entry
def _correlate(values: np.ndarray, mask: np.ndarray, step: int, count: int) -> None:
    """Replace the first `count` values, each by a sum over those from it on, `step` apart."""
    for at in range(0, count, WIDE):
        total = typed_like(load_wide(values, at), 0)
        for tap in range(len(mask)):
            total = multiply_add(load_wide(values, at + tap * step), mask[tap], total)
        store(values, at, total)


def correlate(images: np.ndarray, down: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Filter the last two axes of a stack with masks of odd length. The sides are mirrored."""
    reaches = [(len(mask) // 2,) * 2 for mask in (down, along)]
    padded = np.pad(images.astype(np.float32, copy=False), ((0, 0), *reaches), "symmetric")
    width = padded.shape[-1]
    values = np.append(padded, np.zeros(len(down) * width + len(along) + WIDE, np.float32))
    for mask, step in ((down, width), (along, 1)):
        _correlate(values, mask.astype(np.float32), step, padded.size)
    return values[: padded.size].reshape(padded.shape)[:, : images.shape[1], : images.shape[2]]
