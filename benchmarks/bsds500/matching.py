"""Pairs edge pixels one to one with an annotation's: as many pairs as can be, and the closest."""

import heapq

import numba
import numpy as np

# What it costs to leave an annotated pixel unpaired, in units of the longest pair.
UNPAIRED = 100.0


def match(edges, annotations, reach):
    """Yield each annotation's pixels, and the edge pixel paired with each or -1.

    Both are numbered in raster order. This is SciPy's `min_weight_full_bipartite_matching` with
    a costly dummy for each annotated pixel, but quick enough for a grid search.
    """
    margin = int(reach)
    padded = np.pad(edges, margin)
    count = np.count_nonzero(padded)
    numbers = np.full(padded.size, -1, np.int32)
    numbers[padded.ravel()] = np.arange(count)
    y, x = np.mgrid[-margin : margin + 1, -margin : margin + 1]
    near = np.hypot(y, x) <= reach
    steps, lengths = (y * padded.shape[1] + x)[near], np.hypot(y, x)[near] / reach
    rng = np.random.default_rng(0)
    for annotation in annotations:
        pixels = np.flatnonzero(np.pad(annotation, margin))
        # Taken in raster order, each pixel of a contour would displace all the earlier ones.
        order = rng.permutation(len(pixels))
        yield order, _assign(*_candidates(numbers, pixels[order], steps, lengths), count)


@numba.njit(nogil=True)
def _candidates(numbers, pixels, steps, lengths):
    """Return the sparse matrix of costs: a row for each annotated pixel, a column for each edge."""
    first, count = np.zeros(len(pixels) + 1, np.int64), 0
    columns = np.empty(len(pixels) * len(steps), np.int32)
    costs = np.empty(len(columns))
    for row, pixel in enumerate(pixels):
        for k, step in enumerate(steps):
            columns[count], costs[count] = numbers[pixel + step], lengths[k]
            count += columns[count] >= 0
        first[row + 1] = count
    return first, columns, costs


@numba.njit(nogil=True)
def _assign(first, columns, costs, count):
    """Add one row at a time by its shortest augmenting path (Jonker and Volgenant, 1987)."""
    rows = len(first) - 1
    column_of, paid = np.full(rows, -1), np.zeros(rows)
    row_of, price = np.full(count, -1), np.zeros(count)
    distance, via, via_cost = np.full(count, np.inf), np.zeros(count, np.int64), np.zeros(count)
    reached, queue = np.empty(count, np.int64), [(0.0, 0)]
    for start in range(rows):
        queue.clear()
        # The path ends at a free column, or else at a row that gives its column up.
        row, base, used = start, 0.0, 0
        length, last_row, last_column = np.inf, start, -1
        while row >= 0:
            if base + UNPAIRED < length:
                length, last_row, last_column = base + UNPAIRED, row, -1
            for k in range(first[row], first[row + 1]):
                column = np.int64(columns[k])
                offer = base + costs[k] + price[column]
                if offer < min(distance[column], length) - 1e-9:
                    if distance[column] == np.inf:
                        reached[used], used = column, used + 1
                    distance[column], via[column], via_cost[column] = offer, row, costs[k]
                    if row_of[column] < 0:
                        length, last_row, last_column = offer, row, column
                    else:
                        heapq.heappush(queue, (offer, column))
            row = -1
            while row < 0 and queue and queue[0][0] < length:
                offer, column = heapq.heappop(queue)
                if offer == distance[column]:
                    row = row_of[column]
                    base = offer - price[column] - paid[row]
        for column in reached[:used]:
            price[column] += max(length - distance[column], 0.0)
            distance[column] = np.inf
        row, column = last_row, last_column
        while True:
            if column >= 0:
                row_of[column], paid[row] = row, via_cost[column]
            column_of[row], column = column, column_of[row]
            if row == start:
                break
            row = via[column]
    return column_of
