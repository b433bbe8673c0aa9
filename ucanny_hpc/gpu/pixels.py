"""The dense stages, with a thread for each pixel of the blocks that the CPU would compute.

The formulas are the CPU's own, on vectors of one lane. Each stage fills a whole image before the
next begins, and sums are taken in the CPU's order.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from ucanny_hpc.compiled.bits import is_set
from ucanny_hpc.compiled.jit import entry, inline, int64, intrinsic
from ucanny_hpc.compiled.lanes import (
    LANES,
    Lanes,
    first_lane,
    multiply_add,
    one_lane,
    view_as_words,
)
from ucanny_hpc.compiled.memory import aligned_zeros, load, store
from ucanny_hpc.compiled.rows import Blocks, Ring, position
from ucanny_hpc.edges.colour import RGB, linearise, mix_lab
from ucanny_hpc.edges.detector import Detector, Draws, draw_at
from ucanny_hpc.edges.gradient import Filtered, fill_gradient
from ucanny_hpc.edges.grid import pixel_at
from ucanny_hpc.edges.planes import Planes
from ucanny_hpc.edges.suppression import interpolated_rival, sector_rival
from ucanny_hpc.gpu.arena import own_copy
from ucanny_hpc.gpu.launch import Share
from ucanny_hpc.sampling.hypercube import (
    batch_words,
    jitter_of,
    normal_deviate,
    stratum_of,
    tail_depth,
    tails,
)
from ucanny_hpc.sampling.pixel_noise import perturb


class Images(NamedTuple):
    """One sample's scratch space. Channels and filtered panels lie side by side, as in the rings."""

    white: np.ndarray  # the field of correlated noise
    half: np.ndarray  # that, or a channel, filtered down the columns
    noisy: np.ndarray
    filtered: np.ndarray  # with a margin of LANES columns
    slopes: np.ndarray
    peak: np.ndarray  # one entry: the largest wanted gradient


class Stage(NamedTuple):
    detector: Detector
    draws: Draws
    images: Images
    planes: Planes
    channel: int = 0  # what the filters work on
    down: int = 0
    along: int = 0


def make_images(detector: Detector) -> Images:
    grid, image, colour = detector.grid, detector.image, detector.colour
    extra = len(image.correlation) - 1
    panels = colour.channels * _per_channel.py_func(detector)

    def zeros(rows: int, columns: int) -> np.ndarray:
        return aligned_zeros((rows, -(-columns // LANES) * LANES), np.float32)

    return Images(
        zeros(grid.height + extra if extra else 1, image.width + extra),
        zeros(grid.height, image.width + extra),
        zeros(grid.height, colour.channels * colour.panel),
        zeros(grid.height, panels * _panel.py_func(detector)),
        zeros(grid.height if detector.interpolated else 1, grid.width),
        np.zeros(1, np.float32),
    )


@inline
def _per_channel(detector: Detector) -> int:
    return 3 if detector.paired else 1


@inline
def _panel(detector: Detector) -> int:
    return (-(-detector.grid.width // LANES) + 2) * LANES


@inline
def threshold_unit(stage: Stage) -> float:
    return np.float64(stage.images.peak[0]) if stage.detector.relative else 1.0


def _atomic(operation: str) -> Any:
    def typer(typing: Any, array: Any, index: Any, word: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
            data = context.make_array(array)(context, builder, values[0]).data
            words = builder.bitcast(data, ir.IntType(32).as_pointer())
            builder.atomic_rmw(operation, builder.gep(words, [values[1]]), values[2], "monotonic")

        return types.void(array, types.int64, types.uint32), lower

    return intrinsic(typer)


# These take any array as words of 32 bits. Positive reals are in the order of their words.
_or_into, _raise_to = _atomic("or"), _atomic("max")


@inline
def _items(blocks: Blocks, share: Share) -> range:
    return range(share.first, len(blocks.rows) * LANES, share.step)


@inline
def _pixel_of(blocks: Blocks, item: int) -> tuple[int, int]:
    y, x = position(blocks, item >> 5)
    return y, x + (item & (LANES - 1))


@inline
def _at(image: np.ndarray, y: int, x: int) -> Lanes:
    return one_lane(y * image.shape[1] + x)


@inline
def _correlate(
    mask: np.ndarray, values: np.ndarray, line: tuple[int, int, int], first: int
) -> Lanes:
    """Sum along a line (start, step, length) from its entry `first`, with the ends replicated."""
    (start, step, length), total = line, one_lane(np.float32(0))
    for tap in range(len(mask)):
        at = start + min(max(first + tap, 0), length - 1) * step
        total = multiply_add(load(values, one_lane(at)), mask[np.uint64(tap)], total)
    return total


@entry
def clear(placed: Any, share: Share) -> None:
    words = own_copy(placed, share.sample)
    for word in range(share.first, len(words), share.step):
        words[word] = 0


@entry
def _draw_noise(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    image, images, design = stage.detector.image, stage.images, stage.detector.image.design
    width = image.width + len(image.correlation) - 1
    batch, within = divmod(stage.draws.noise[share.sample], design.size)
    for item in _items(image.field_blocks, share):
        y, x = _pixel_of(image.field_blocks, item)
        if x < width:
            shift, key = batch_words(design, one_lane(np.uint32(y * width + x)), batch)
            stratum = stratum_of(design, shift, key, within)
            product, difference = tails(design, stratum, jitter_of(key, within))
            deviate = normal_deviate(tail_depth(product), difference)
            if width > image.width:
                store(images.white, _at(images.white, y, x), deviate)
            else:
                store(
                    images.noisy, _at(images.noisy, y, x), perturb(image, y, one_lane(x), deviate)
                )


@entry
def _correlate_down(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    image, white, half = stage.detector.image, stage.images.white, stage.images.half
    for item in _items(image.field_blocks, share):
        y, x = _pixel_of(image.field_blocks, item)
        y -= len(image.correlation) // 2
        if 0 <= y < len(half) and x < half.shape[1]:
            column = x, white.shape[1], len(white)
            store(half, _at(half, y, x), _correlate(image.correlation, white, column, y))


@entry
def _correlate_along(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    image, half, noisy = stage.detector.image, stage.images.half, stage.images.noisy
    for item in _items(image.blocks, share):
        y, x = _pixel_of(image.blocks, item)
        if x < image.width:
            row = y * half.shape[1], int64(1), half.shape[1]
            deviate = _correlate(image.correlation, half, row, x)
            store(noisy, _at(noisy, y, x), perturb(image, y, one_lane(x), deviate))


@entry
def _convert_colour(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    colour, blocks = stage.detector.colour, stage.detector.coverage.down_blocks
    noisy = stage.images.noisy
    for item in _items(blocks, share):
        at = _at(noisy, *_pixel_of(blocks, item))
        for channel in range(RGB):
            linearise(colour, noisy, at + channel * colour.panel)
        mix_lab(noisy, at + RGB * colour.panel, colour.panel)


@entry
def _filter_down(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    detector, noisy, half = stage.detector, stage.images.noisy, stage.images.half
    mask = draw_at(stage.draws, share.sample).masks[stage.down]
    for item in _items(detector.coverage.down_blocks, share):
        y, x = _pixel_of(detector.coverage.down_blocks, item)
        if x < detector.grid.width:
            column = stage.channel * detector.colour.panel + x, noisy.shape[1], len(noisy)
            store(half, _at(half, y, x), _correlate(mask, noisy, column, y - len(mask) // 2))


@entry
def _filter_along(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    detector, half, filtered = stage.detector, stage.images.half, stage.images.filtered
    mask, width = draw_at(stage.draws, share.sample).masks[stage.along], detector.grid.width
    place = stage.channel * _per_channel(detector) + 2 * stage.down + stage.along
    for item in _items(detector.coverage.along_blocks, share):
        y, x = _pixel_of(detector.coverage.along_blocks, item)
        if x < width:
            value = _correlate(mask, half, (y * half.shape[1], int64(1), width), x - len(mask) // 2)
            for column in range(x - (x == 0), x + 1 + (x == width - 1)):
                store(filtered, _at(filtered, y, LANES + place * _panel(detector) + column), value)


@entry
def _find_gradient(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    detector, images, planes = stage.detector, stage.images, stage.planes
    grid, coverage, values = detector.grid, detector.coverage, images.filtered
    filtered = Filtered(Ring(values, LANES), _panel(detector), _per_channel(detector))
    for item in _items(coverage.gradient_blocks, share):
        y, x = _pixel_of(coverage.gradient_blocks, item)
        if x >= grid.width:
            continue
        above, below, pixel = max(y - 1, 0), min(y + 1, grid.height - 1), pixel_at(grid, y, x)
        rows = (
            _at(values, above, LANES + x),
            _at(values, y, LANES + x),
            _at(values, below, LANES + x),
        )
        known = one_lane(is_set(coverage.computed, pixel)) != 0
        size, slope = fill_gradient(filtered, detector.colour, rows, known, planes, one_lane(pixel))
        for side in range(pixel - (x == 0), pixel + 1 + (x == grid.width - 1)):
            if side != pixel:
                planes.magnitude[side], planes.linear[side] = first_lane(size), planes.linear[pixel]
        if detector.interpolated:
            store(images.slopes, _at(images.slopes, y, x), slope)
        if (
            detector.relative
            and first_lane(size) > images.peak[0]
            and is_set(coverage.wanted, pixel)
        ):
            _raise_to(images.peak, 0, first_lane(view_as_words(size)))


@entry
def _suppress(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    grid, coverage, planes = stage.detector.grid, stage.detector.coverage, stage.planes
    draw, unit, slopes = (
        draw_at(stage.draws, share.sample),
        threshold_unit(stage),
        stage.images.slopes,
    )
    for item in _items(coverage.ridge_blocks, share):
        y, x = _pixel_of(coverage.ridge_blocks, item)
        pixel = pixel_at(grid, y, x)
        size = load(planes.magnitude, one_lane(pixel))
        if not (
            x < grid.width and first_lane(size > draw.low * unit) and is_set(coverage.wanted, pixel)
        ):
            continue
        above, below = pixel - grid.stride * (y > 0), pixel + grid.stride * (y < grid.height - 1)
        rows = one_lane(above), one_lane(pixel), one_lane(below)
        if stage.detector.interpolated:
            rival = interpolated_rival(planes, rows, load(slopes, _at(slopes, y, x)))
        else:
            rival = sector_rival(planes, rows)
        if first_lane(size >= rival):
            plane = planes.edges if first_lane(size > draw.high * unit) else planes.weak
            _or_into(plane, pixel >> 5, 1 << (pixel & 31))


def passes(detector: Detector, placed: Stage) -> Iterator[tuple[Any, Stage, Blocks]]:
    """Yield each step in order, with its arguments and the blocks that it covers.

    They leave the strong pixels in `edges` and the weak in `weak`. These and the peak must be clear.
    """
    image, coverage, masks = detector.image, detector.coverage, 1 + detector.paired
    yield _draw_noise, placed, image.field_blocks
    if len(image.correlation) > 1:
        yield _correlate_down, placed, image.field_blocks
        yield _correlate_along, placed, image.blocks
    if detector.colour.channels > 1:
        yield _convert_colour, placed, coverage.down_blocks
    for channel in range(detector.colour.channels):
        for down in range(masks):
            stage = placed._replace(channel=channel, down=down)
            yield _filter_down, stage, coverage.down_blocks
            for along in range(masks - down):
                # With a derivative mask, the smoothed image serves only colour.
                if down or along or not detector.paired or detector.colour.channels > 1:
                    yield _filter_along, stage._replace(along=along), coverage.along_blocks
    yield _find_gradient, placed, coverage.gradient_blocks
    yield _suppress, placed, coverage.ridge_blocks
