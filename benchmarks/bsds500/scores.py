"""Precision, recall and F, from counts that can be pooled over images."""

import numpy as np
from scipy import io

from benchmarks.bsds500.matching import match
from benchmarks.bsds500.thinning import thin

REACH = 0.0075  # of the image's diagonal


def read_annotations(path):
    return [entry["Boundaries"][0, 0] != 0 for entry in io.loadmat(path)["groundTruth"][0]]


def count(edges, annotations):
    """Return the annotated pixels found, all annotated, the edge pixels right, and all of them."""
    edges = thin(edges)
    pairs = match(edges, annotations, REACH * np.hypot(*edges.shape))
    partners = np.concatenate([partners for _, partners in pairs])
    paired = partners[partners >= 0]
    right = np.count_nonzero(np.bincount(paired))
    return len(paired), len(partners), right, np.count_nonzero(edges)


def recall_and_precision(counts):
    """The last axis holds the four counts."""
    found, annotated, right, detected = np.moveaxis(counts, -1, 0)
    return found / np.maximum(annotated, 1), right / np.maximum(detected, 1)


def f_measure(counts):
    recall, precision = recall_and_precision(counts)
    return 2 * recall * precision / np.maximum(recall + precision, 1e-300)


def best_setting(counts):
    """Given counts by image and setting, return the setting with the best pooled F."""
    return int(f_measure(counts.sum(axis=0)).argmax())


def ods(counts):
    """The pooled F with the one setting that is best for the data set."""
    return float(f_measure(counts[:, best_setting(counts)].sum(axis=0)))


def ois(counts):
    """The pooled F with each image's own best setting."""
    best = f_measure(counts).argmax(axis=1)
    return float(f_measure(counts[np.arange(len(counts)), best].sum(axis=0)))
