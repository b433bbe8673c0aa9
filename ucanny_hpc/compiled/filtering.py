"""Correlation of a ring with a centred mask: down its columns, then along its rows.

Between the two, a row's even and odd columns lie apart. Loads that straddle cache lines are what
limits filtering along a row, and each then serves two sums.
"""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import inline, int64, kernel
from ucanny_hpc.compiled.lanes import (
    LANES,
    NARROW,
    Lanes,
    even_and_odd,
    interleave,
    join,
    multiply_add,
    repeat,
    typed_like,
)
from ucanny_hpc.compiled.memory import load_narrow, prefetch, store
from ucanny_hpc.compiled.rows import (
    Blocks,
    Four,
    Ring,
    blocks_in,
    blocks_of,
    four_from,
    four_places,
    make_ring,
    position,
    row_start,
    store_four,
)

# Rows that `filter_down` computes together, from one reading of their common input.
BAND = 4


class Halfway(NamedTuple):
    """Rows that have been filtered down the columns only."""

    even: Ring
    to_odd: int  # from an even column to the next odd one
    starts: np.ndarray  # scratch space: where each row that a band reads begins


def make_halfway(rows: int, width: int, taps: int) -> Halfway:
    half = make_ring(1, width // 2 + 1, taps // 4 + 1)
    to_odd = half.values.shape[1]
    ring = make_ring(rows, to_odd + width // 2 + 1, taps // 4 + 1)
    return Halfway(ring, to_odd, np.zeros(taps + BAND, np.int64))


def whole_bands(rows: int) -> int:
    return -(-rows // BAND) * BAND


@inline
def _store_apart(halfway: Halfway, y: int, x: int, vector: Lanes) -> None:
    (even, odd), place = even_and_odd(vector), row_start(halfway.even, y) + (x >> 1)
    store(halfway.even.values, place, even)
    store(halfway.even.values, place + halfway.to_odd, odd)


@inline
def _load_two(values: np.ndarray, at: int) -> Lanes:
    return join(load_narrow(values, at), load_narrow(values, at + NARROW))


@inline
def _filter_band(values: np.ndarray, mask: np.ndarray, y: int, x: int, target: Halfway) -> None:
    starts = target.starts
    row_0, row_1 = _load_two(values, starts[0] + x), _load_two(values, starts[1] + x)
    row_2 = _load_two(values, starts[2] + x)
    total_0 = total_1 = total_2 = total_3 = typed_like(row_0, 0)
    for tap in range(len(mask)):
        total_0 = multiply_add(row_0, mask[tap], total_0)
        total_1 = multiply_add(row_1, mask[tap], total_1)
        total_2 = multiply_add(row_2, mask[tap], total_2)
        row_0, row_1, row_2 = row_1, row_2, _load_two(values, starts[tap + 3] + x)
        total_3 = multiply_add(row_2, mask[tap], total_3)
    _store_apart(target, y, x, total_0)
    _store_apart(target, y + 1, x, total_1)
    _store_apart(target, y + 2, x, total_2)
    _store_apart(target, y + 3, x, total_3)


@kernel
def filter_down(
    source: Ring,
    mask: np.ndarray,
    blocks: Blocks,
    top: int,
    bottom: int,
    target: Halfway,
    upcoming: np.ndarray,
    ahead: int,
) -> None:
    """Filter whole bands, each with the blocks of its first row. The ends are replicated.

    Memory is idle meanwhile, so the image `upcoming` is fetched, `ahead` rows further down.
    """
    taps, last_row, starts = len(mask), len(blocks.first) - 2, target.starts
    for y in range(max(top, 0), min(bottom, last_row + 1), BAND):
        if blocks.first[y] == blocks.first[y + 1]:
            continue
        for tap in range(taps + BAND - 1):
            starts[tap] = row_start(source, min(max(y + tap - taps // 2, 0), last_row))
        for block in blocks_of(blocks, y):
            x = int64(blocks.columns[block])
            if len(upcoming) > 1:
                for row in range(y + ahead, y + ahead + BAND):
                    prefetch(upcoming, row * upcoming.shape[1] + x, LANES)
            for column in range(x, x + LANES, 2 * NARROW):
                _filter_band(source.values, mask, y, column, target)


@inline
def replicate_halfway(halfway: Halfway, top: int, bottom: int, width: int, reach: int) -> None:
    """Repeat the first and last column of these rows, for `reach` pixels."""
    (values, margin), to_odd = halfway.even, halfway.to_odd
    for y in range(top, bottom):
        row = values[np.uint64(y & (len(values) - 1))]
        left = repeat(row[np.uint64(margin)])
        right = repeat(row[np.uint64(margin + ((width - 1) >> 1) + ((width - 1) & 1) * to_odd)])
        for x in range(0, (reach + 1) >> 1, LANES):
            store(row, margin - LANES - x, left)
            store(row, margin + to_odd - LANES - x, left)
            store(row, margin + ((width + 1) >> 1) + x, right)
            store(row, margin + to_odd + (width >> 1) + x, right)


@inline
def _even_place(halfway: Halfway, blocks: Blocks, block: int) -> int:
    y, x = position(blocks, block)
    return row_start(halfway.even, y) + (x >> 1)


@inline
def _load_alternate(halfway: Halfway, places: Four, offset: int) -> Lanes:
    """Every other column of four blocks, moved `offset` columns to the right."""
    (a, b, c, d), values = places, halfway.even.values
    step = (offset >> 1) + (offset & 1) * halfway.to_odd
    front = join(load_narrow(values, a + step), load_narrow(values, b + step))
    return join(front, join(load_narrow(values, c + step), load_narrow(values, d + step)))


@kernel
def filter_along(
    source: Halfway, mask: np.ndarray, blocks: Blocks, top: int, bottom: int, target: Ring
) -> None:
    """Filter rows top to bottom. The source's margins supply what lies past the sides."""
    first, stop = blocks_in(blocks, top, bottom)
    reach = len(mask) // 2
    for block in range(first, stop, 4):
        a, b, c, d = four = four_from(block, stop)
        places = (
            _even_place(source, blocks, a),
            _even_place(source, blocks, b),
            _even_place(source, blocks, c),
            _even_place(source, blocks, d),
        )
        for part in range(0, LANES, 2 * NARROW):
            values = _load_alternate(source, places, part - reach)
            even = odd = typed_like(values, 0)
            for tap in range(len(mask)):
                even = multiply_add(values, mask[tap], even)
                values = _load_alternate(source, places, part + tap + 1 - reach)
                odd = multiply_add(values, mask[tap], odd)
            store_four(
                target.values, four_places(target, blocks, four), part, interleave(even, odd)
            )
