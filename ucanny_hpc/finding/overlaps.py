"""Compares label images."""

import numpy as np
from scipy import sparse

from ucanny_hpc.finding.levels import strips


def resampled(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if labels.shape == tuple(shape):
        return labels
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(labels.shape, shape, strict=True)
    )
    return labels.take(rows, axis=0).take(columns, axis=1)


def run_labels(labels: np.ndarray) -> np.ndarray:
    """Return the label of each run of equal pixels, in reading order."""
    flat = labels.ravel()
    return np.append(flat[0], flat[1:][flat[1:] != flat[:-1]])


def relabelled(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Replace each label by its entry, in place."""
    for strip in strips(labels):
        labels[strip] = numbers.take(labels[strip])
    return labels


def shared_pixels(one: np.ndarray, other: np.ndarray, count: int, others: int) -> sparse.coo_array:
    """Return how many pixels each pair of labels shares, 0 included."""
    one, other = one.ravel(), other.ravel()
    starts = np.flatnonzero(np.r_[True, (one[1:] != one[:-1]) | (other[1:] != other[:-1])])
    runs = np.diff(starts, append=len(one)), (one[starts], other[starts])
    return sparse.csr_array(runs, shape=(count + 1, others + 1)).tocoo()


def best_overlaps(labels: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's best IoU, and the other label that gives it. Entry 0 is label 1."""
    shared = shared_pixels(labels, others, labels.max(), others.max())
    areas, other_areas = np.bincount(shared.row, shared.data), np.bincount(shared.col, shared.data)
    iou = shared.data / (areas[shared.row] + other_areas[shared.col] - shared.data)
    iou[shared.col == 0] = 0
    order = np.argsort(iou)
    best, partner = np.zeros(len(areas)), np.zeros(len(areas), int)
    best[shared.row[order]], partner[shared.row[order]] = iou[order], shared.col[order]
    return best[1:], partner[1:]
