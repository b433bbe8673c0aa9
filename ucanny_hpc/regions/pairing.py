"""Find the same object in two references of one image, whatever their crops and rebinning."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Placed:
    """A reference, and where it lies in the original image."""

    labels: np.ndarray  # (y, x): the innermost layer at each pixel, 0 for none
    parent_layer: np.ndarray
    origin: tuple[int, ...]
    rebin: int


def pair_layers(a: Placed, b: Placed) -> np.ndarray:
    """Return, for each layer of `a`, the id of the layer of `b` that is the same object, or 0.

    Two layers are the same object if each is the other's best match and their intersection over
    union, holes filled and in original pixels, is above one half.
    """
    holds_a, holds_b = _containment(a), _containment(b)
    shared = (holds_a @ _overlap(a, b) @ holds_b.T).tocoo()
    union = _areas(a, holds_a)[shared.row] + _areas(b, holds_b)[shared.col] - shared.data
    score = shared.data / union
    partners = np.zeros(len(a.parent_layer), np.int32)
    taken = set()
    for pair in np.argsort(-score, kind="stable")[: np.count_nonzero(score > 0.5)]:
        layer, partner = shared.row[pair], shared.col[pair] + 1
        if not partners[layer] and partner not in taken:
            partners[layer] = partner
            taken.add(partner)
    return partners


def _containment(placed: Placed) -> sparse.csr_array:
    """Return a matrix with a 1 where the row's layer is, or encloses, the column's."""
    parents = np.asarray(placed.parent_layer)
    inner = outer = np.arange(len(parents))
    rows, columns = [outer], [inner]
    while len(inner):
        nested = parents[outer] > 0
        inner, outer = inner[nested], parents[outer[nested]] - 1
        rows.append(outer)
        columns.append(inner)
    positions = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.ones(len(positions[0])), positions), shape=(len(parents),) * 2)


def _areas(placed: Placed, containment: sparse.csr_array) -> np.ndarray:
    own = np.bincount(placed.labels[placed.labels > 0], minlength=len(placed.parent_layer) + 1)
    return containment @ own[1:] * placed.rebin**2


def _overlap(a: Placed, b: Placed) -> sparse.csr_array:
    """Return how many original pixels each pair of innermost layers shares."""
    rows_a, rows_b, heights = _common_cells(a, b, axis=0)
    columns_a, columns_b, widths = _common_cells(a, b, axis=1)
    labels_a, labels_b = a.labels[np.ix_(rows_a, columns_a)], b.labels[np.ix_(rows_b, columns_b)]
    y, x = np.nonzero((labels_a > 0) & (labels_b > 0))
    return sparse.csr_array(
        (heights[y] * widths[x], (labels_a[y, x] - 1, labels_b[y, x] - 1)),
        shape=(len(a.parent_layer), len(b.parent_layer)),
    )


def _common_cells(a: Placed, b: Placed, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut an axis at the pixel borders of both. Return each cell's pixel in each, and its size."""
    borders_a, borders_b = (
        placed.origin[axis] + placed.rebin * np.arange(placed.labels.shape[axis] + 1)
        for placed in (a, b)
    )
    borders = np.union1d(borders_a, borders_b)
    low, high = max(borders_a[0], borders_b[0]), min(borders_a[-1], borders_b[-1])
    borders = borders[(borders >= low) & (borders <= high)]
    starts = borders[:-1]
    return (starts - borders_a[0]) // a.rebin, (starts - borders_b[0]) // b.rebin, np.diff(borders)
