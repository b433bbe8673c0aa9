"""Work on an image a few rows at a time, so that each stage finds its input in the cache.

A *ring* is a 2-D array that holds the latest rows of a stage: row y lies at y modulo its height,
a power of two, and column x at `margin + x`. A *block* is LANES neighbouring pixels of a row.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, kernel
from ucanny_hpc.compiled.lanes import LANES, Lanes, halves, join, multiply_add, repeat
from ucanny_hpc.compiled.memory import aligned_zeros, load, store


class Blocks(NamedTuple):
    """The blocks that a stage computes: row y has columns[first[y] : first[y + 1]]."""

    first: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


class Ring(NamedTuple):
    values: np.ndarray
    margin: int


def all_blocks(height: int, width: int) -> Blocks:
    columns = np.arange(0, width, LANES, dtype=np.int32)
    rows = np.repeat(np.arange(height, dtype=np.int32), len(columns))
    return Blocks(np.arange(height + 1) * len(columns), rows, np.tile(columns, height))


def make_ring(rows: int, width: int, reach: int) -> Ring:
    """Return a ring of at least `rows` rows that can be read `reach` pixels past either side."""
    margin = -(-(reach + 1) // LANES) * LANES
    # An odd number of cache lines a row keeps a column's values in different cache sets.
    pitch = (-(-(width + 2 * margin + LANES) // 16) | 1) * 16
    return Ring(aligned_zeros((1 << (rows - 1).bit_length(), pitch), np.float32), margin)


@inline
def blocks_of(blocks: Blocks, y: int) -> range:
    # Unsigned indices spare numba its test for negative ones.
    return range(np.uint64(blocks.first[np.uint64(y)]), np.uint64(blocks.first[np.uint64(y + 1)]))


@inline
def row_start(ring: Ring, y: int) -> int:
    """The flat index of column 0 of row y."""
    rows, pitch = ring.values.shape
    return (y & (rows - 1)) * pitch + ring.margin


@inline
def replicate_sides(ring: Ring, y: int, width: int) -> None:
    row = ring.values[y & (len(ring.values) - 1)]
    left, right = repeat(row[ring.margin]), repeat(row[ring.margin + width - 1])
    for x in range(0, ring.margin, LANES):
        store(row, x, left)
        store(row, ring.margin + width + x, right)


@inline
def _load_pair(values: np.ndarray, start: int, left: int, right: int) -> Lanes:
    return join(load(values, start + left), load(values, start + right))


@inline
def _filter_row(
    source: np.ndarray,
    starts: np.ndarray,
    mask: np.ndarray,
    blocks: Blocks,
    y: int,
    target: Ring,
) -> None:
    """Tap k of the symmetric mask weighs the row that begins at starts[k]."""
    reach, start, last = len(mask) // 2, row_start(target, y), blocks.first[y + 1] - 1
    for block in range(blocks.first[y], last + 1, 2):
        left = blocks.columns[np.uint64(block)]
        right = blocks.columns[np.uint64(min(block + 1, last))]
        total = _load_pair(source, starts[np.uint64(reach)], left, right) * mask[np.uint64(reach)]
        for tap in range(reach):
            before = _load_pair(source, starts[tap], left, right)
            after = _load_pair(source, starts[np.uint64(2 * reach - tap)], left, right)
            total = multiply_add(before + after, mask[tap], total)
        store(target.values, start + left, halves(total)[0])
        store(target.values, start + right, halves(total)[1])


@kernel
def filter_rows(
    source: Ring,
    target: Ring,
    mask: np.ndarray,
    vertical: bool,
    height: int,
    blocks: Blocks,
    top: int,
    bottom: int,
    starts: np.ndarray,
) -> None:
    """Correlate rows top to bottom with a symmetric mask, along or across them.

    Rows beyond `height` are replicated; the source's margins supply the columns.
    """
    for y in range(top, bottom):
        if blocks.first[y] == blocks.first[y + 1]:
            continue
        for tap in range(len(mask)):
            offset = tap - len(mask) // 2
            if vertical:
                starts[tap] = row_start(source, min(max(y + offset, 0), height - 1))
            else:
                starts[tap] = row_start(source, y) + offset
        _filter_row(source.values, starts, mask, blocks, y, target)
