"""Correlation of a ring with a centred mask, down its columns or along its rows."""

from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.jit import kernel
from ucanny_hpc.compiled.lanes import multiply_add, repeat
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.compiled.rows import (
    Blocks,
    Ring,
    blocks_in,
    blocks_of,
    four_from,
    four_places,
    load_four,
    row_start,
    store_four,
)

# Rows that `filter_down` computes together, from one reading of their common input.
BAND = 4


class Column(NamedTuple):
    """Scratch space: where each row that a band reads begins, and its weight in the first row."""

    starts: np.ndarray
    weights: np.ndarray


def make_column(taps: int) -> Column:
    return Column(np.zeros(taps + BAND, np.int64), np.zeros(taps + BAND, np.float32))


def whole_bands(rows: int) -> int:
    return -(-rows // BAND) * BAND


@kernel
def filter_down(
    source: Ring,
    mask: np.ndarray,
    blocks: Blocks,
    top: int,
    bottom: int,
    column: Column,
    target: Ring,
) -> None:
    """Filter whole bands, each with the blocks of its first row. The ends are replicated."""
    taps, last_row = len(mask), len(blocks.first) - 2
    for y in range(max(top, 0), min(bottom, last_row + 1), BAND):
        if blocks.first[y] == blocks.first[y + 1]:
            continue
        for tap in range(taps + BAND - 1):
            column.starts[tap] = row_start(source, min(max(y + tap - taps // 2, 0), last_row))
            column.weights[tap] = mask[tap] if tap < taps else 0
        for block in blocks_of(blocks, y):
            x = blocks.columns[block]
            total_0 = total_1 = total_2 = total_3 = weight_0 = weight_1 = weight_2 = repeat(0.0)
            for tap in range(taps + BAND - 1):
                value = load(source.values, column.starts[tap] + x)
                total_3 = multiply_add(value, weight_2, total_3)
                total_2 = multiply_add(value, weight_1, total_2)
                total_1 = multiply_add(value, weight_0, total_1)
                weight_2, weight_1, weight_0 = weight_1, weight_0, repeat(column.weights[tap])
                total_0 = multiply_add(value, weight_0, total_0)
            store(target.values, row_start(target, y) + x, total_0)
            store(target.values, row_start(target, y + 1) + x, total_1)
            store(target.values, row_start(target, y + 2) + x, total_2)
            store(target.values, row_start(target, y + 3) + x, total_3)


@kernel
def filter_along(
    source: Ring, mask: np.ndarray, blocks: Blocks, top: int, bottom: int, target: Ring
) -> None:
    """Filter rows top to bottom. The source's margins supply what lies past the sides."""
    first, stop = blocks_in(blocks, top, bottom)
    reach = len(mask) // 2
    for block in range(first, stop, 4):
        four = four_from(block, stop)
        places = four_places(source, blocks, four)
        total = load_four(source.values, places, -reach) * mask[0]
        for tap in range(1, len(mask)):
            values = load_four(source.values, places, tap - reach)
            total = multiply_add(values, mask[np.uint64(tap)], total)
        store_four(target.values, four_places(target, blocks, four), total)
