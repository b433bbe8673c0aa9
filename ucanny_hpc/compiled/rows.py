"""Work on an image a few rows at a time, so that each stage finds its input in the cache.

A *ring* is a 2-D array that holds the latest rows of a stage: row y lies at y modulo its height,
a power of two, and column x at `margin + x`. A *block* is LANES neighbouring pixels of a row.
A stage computes only the blocks in its list; what lies elsewhere in its ring is stale.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, int64
from ucanny_hpc.compiled.lanes import LANES, Lanes, halves
from ucanny_hpc.compiled.memory import aligned_zeros, store

Four = tuple[int, int, int, int]


class Blocks(NamedTuple):
    """Block k starts at (rows[k], columns[k]). Row y has the blocks first[y] to first[y + 1]."""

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


def make_ring(rows: int, width: int, reach: int = 0) -> Ring:
    """Return a ring of at least `rows` rows that can be read `reach` pixels past either side."""
    margin = -(-max(reach, 1) // LANES) * LANES
    # An odd number of cache lines a row keeps a column's values in different cache sets.
    pitch = (-(-(width + 2 * margin + LANES) // 16) | 1) * 16
    return Ring(aligned_zeros((1 << (rows - 1).bit_length(), pitch), np.float32), margin)


@inline
def blocks_in(blocks: Blocks, top: int, bottom: int) -> tuple[int, int]:
    """The range of the blocks in rows top to bottom, which may lie outside the image."""
    height = len(blocks.first) - 1
    top, bottom = min(max(top, 0), height), min(max(bottom, 0), height)
    return blocks.first[np.uint64(top)], blocks.first[np.uint64(bottom)]


@inline
def blocks_of(blocks: Blocks, y: int) -> range:
    # An unsigned index spares numba its test for a negative one.
    return range(np.uint64(blocks.first[np.uint64(y)]), np.uint64(blocks.first[np.uint64(y + 1)]))


@inline
def position(blocks: Blocks, block: int) -> tuple[int, int]:
    return int64(blocks.rows[np.uint64(block)]), int64(blocks.columns[np.uint64(block)])


@inline
def row_start(ring: Ring, y: int) -> int:
    """The flat index of column 0 of row y."""
    rows, pitch = ring.values.shape
    return (y & (rows - 1)) * pitch + ring.margin


@inline
def place(ring: Ring, blocks: Blocks, block: int) -> int:
    y, x = position(blocks, block)
    return row_start(ring, y) + x


@inline
def four_from(block: int, stop: int) -> Four:
    """Blocks to compute together, so that no step waits for the last. The tail is repeated."""
    return block, min(block + 1, stop - 1), min(block + 2, stop - 1), min(block + 3, stop - 1)


@inline
def four_places(ring: Ring, blocks: Blocks, four: Four) -> Four:
    a, b, c, d = four
    return (
        place(ring, blocks, a),
        place(ring, blocks, b),
        place(ring, blocks, c),
        place(ring, blocks, d),
    )


@inline
def store_four(values: np.ndarray, places: Four, offset: int, joined: Lanes) -> None:
    front, back = halves(joined)
    store(values, places[0] + offset, halves(front)[0])
    store(values, places[1] + offset, halves(front)[1])
    store(values, places[2] + offset, halves(back)[0])
    store(values, places[3] + offset, halves(back)[1])


@inline
def replicate_sides(ring: Ring, top: int, bottom: int, width: int) -> None:
    """Give each pixel a neighbour on either side."""
    for y in range(top, bottom):
        row = ring.values[np.uint64(y & (len(ring.values) - 1))]
        row[np.uint64(ring.margin - 1)] = row[np.uint64(ring.margin)]
        row[np.uint64(ring.margin + width)] = row[np.uint64(ring.margin + width - 1)]
