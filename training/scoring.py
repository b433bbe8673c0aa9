"""Matches found objects with true ones."""

import numpy as np

from ucanny_hpc.finding.overlaps import best_overlaps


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
