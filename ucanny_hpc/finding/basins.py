"""From the network's maps to separate objects: cores grow until they meet."""

import numpy as np
from scipy import ndimage, sparse

from ucanny_hpc.compiled.jit import entry
from ucanny_hpc.finding.maps import Maps

_HALF = 127
_LEAST_CORE = 130
_LEAST_CONTACT = 50  # two basins with less between them are lobes of one object
_HEIGHTS = 256


def separate(maps: Maps) -> np.ndarray:
    """Return an int32 image of objects numbered from 1 without gaps."""
    height = np.maximum(maps.core, maps.contact >> 1) - (maps.contact >> 1)
    inside = maps.inside > _HALF
    labels, count = ndimage.label(np.pad(inside & (height > _LEAST_CORE), 1))
    if count:
        _flood(
            labels.ravel(),
            np.pad(inside, 1).ravel(),
            np.pad(height, 1).ravel(),
            labels.shape[1],
            np.empty(labels.size, np.int32),
            np.empty((2, _HEIGHTS), np.int32),
        )
    return _join_lobes(labels[1:-1, 1:-1], count, maps.contact)


@entry
def _flood(
    labels: np.ndarray,
    inside: np.ndarray,
    height: np.ndarray,
    width: int,
    following: np.ndarray,
    queues: np.ndarray,
) -> None:
    """Meyer's watershed from the top down. Each height has a queue: its first and last pixel."""
    first, last = queues[0], queues[1]
    for level in range(_HEIGHTS):
        first[level] = -1
    for pixel in range(len(labels)):
        if labels[pixel]:
            following[pixel] = first[-1]
            if first[-1] < 0:
                last[-1] = pixel
            first[-1] = pixel
    for level in range(_HEIGHTS - 1, -1, -1):
        while first[level] >= 0:
            pixel = first[level]
            first[level] = following[pixel]
            for neighbour in (pixel - width, pixel - 1, pixel + 1, pixel + width):
                if inside[neighbour] and not labels[neighbour]:
                    labels[neighbour], following[neighbour] = labels[pixel], -1
                    queue = min(level, height[neighbour])
                    if first[queue] < 0:
                        first[queue] = neighbour
                    else:
                        following[last[queue]] = neighbour
                    last[queue] = neighbour


def _join_lobes(labels: np.ndarray, count: int, contact: np.ndarray) -> np.ndarray:
    ones, others, contacts = [], [], []
    for here, there in (np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]):
        one, other = labels[here], labels[there]
        meet = np.nonzero((one != other) & (one > 0) & (other > 0))
        ones.append(np.minimum(one[meet], other[meet]))
        others.append(np.maximum(one[meet], other[meet]))
        contacts.append(contact[here][meet].astype(float) - _LEAST_CONTACT)
    pairs = np.concatenate(ones), np.concatenate(others)
    excess = sparse.csr_array((np.concatenate(contacts), pairs), shape=(count + 1, count + 1))
    _, joined = sparse.csgraph.connected_components(excess < 0, directed=False)
    return joined.astype(np.int32).take(labels)
