"""Matches found objects with true ones."""

import numpy as np

from ucanny_hpc.finding.confidence import shared_pixels


def best_overlaps(found: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each found label's best IoU, and the true label that gives it. Entry 0 is label 1."""
    shared = shared_pixels(found, truth, found.max(), truth.max())
    areas, true_areas = shared.sum(axis=1), shared.sum(axis=0)
    iou = shared.data / (areas[shared.row] + true_areas[shared.col] - shared.data)
    iou[shared.col == 0] = 0
    order = np.argsort(iou)
    best, partner = np.zeros(len(areas)), np.zeros(len(areas), int)
    best[shared.row[order]], partner[shared.row[order]] = iou[order], shared.col[order]
    return best[1:], partner[1:]


def whole_labels(labels: np.ndarray) -> np.ndarray:
    """Return the labels of the objects that are clear of the frame."""
    return np.setdiff1d(labels, np.r_[0, labels[0], labels[-1], labels[:, 0], labels[:, -1]])


def judge(found: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the found labels that count, whether each is real, and how many true ones count.

    Real means an IoU over 0.5. An object that the frame cuts does not count, nor does its match.
    """
    overlap, partner = best_overlaps(found, truth)
    ours, theirs = whole_labels(found), whole_labels(truth)
    real = overlap > 0.5
    matched_by_cut = np.delete(partner * real, ours - 1)
    ours = ours[~real[ours - 1] | np.isin(partner[ours - 1], theirs)]
    return ours, real[ours - 1], len(np.setdiff1d(theirs, matched_by_cut))


def f1_score(found: np.ndarray, truth: np.ndarray) -> float:
    counted, real, wanted = judge(found, truth)
    return 2 * real.sum() / (len(counted) + wanted) if len(counted) + wanted else 1.0
