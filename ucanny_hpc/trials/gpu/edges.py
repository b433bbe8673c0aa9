"""From the noisy image to strong and weak edge pixels."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import types

from ucanny_hpc.compiled.bits import is_set
from ucanny_hpc.compiled.jit import entry, int64, intrinsic
from ucanny_hpc.compiled.lanes import (
    LANES,
    first_lane,
    one_lane,
    view_as_words,
)
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.compiled.rows import Blocks, Ring
from ucanny_hpc.edges.colour import RGB, linearise, mix_lab
from ucanny_hpc.edges.detector import Detector, draw_at
from ucanny_hpc.edges.gradient import Filtered, fill_gradient
from ucanny_hpc.edges.grid import pixel_at
from ucanny_hpc.edges.suppression import interpolated_rival, sector_rival
from ucanny_hpc.trials.gpu.arena import own_copy
from ucanny_hpc.trials.gpu.launch import Share
from ucanny_hpc.trials.gpu.noise import correlate_along, correlate_down, draw_noise
from ucanny_hpc.trials.gpu.stage import (
    Stage,
    correlate,
    index_of,
    own_items,
    pixel_of,
    threshold_unit,
)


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


@entry
def _convert_colour(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    colour, blocks = stage.detector.colour, stage.detector.coverage.down_blocks
    noisy = stage.images.noisy
    for item in own_items(blocks, share):
        at = index_of(noisy, *pixel_of(blocks, item))
        for channel in range(RGB):
            linearise(colour, noisy, at + channel * colour.panel)
        mix_lab(noisy, at + RGB * colour.panel, colour.panel)


@entry
def _filter_down(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    detector, noisy, half = stage.detector, stage.images.noisy, stage.images.half
    mask = draw_at(stage.draws, share.sample).masks[stage.down]
    for item in own_items(detector.coverage.down_blocks, share):
        y, x = pixel_of(detector.coverage.down_blocks, item)
        if x < detector.grid.width:
            column = stage.channel * detector.colour.panel + x, noisy.shape[1], len(noisy)
            store(half, index_of(half, y, x), correlate(mask, noisy, column, y - len(mask) // 2))


@entry
def _filter_along(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    detector, half, filtered = stage.detector, stage.images.half, stage.images.filtered
    mask, width = draw_at(stage.draws, share.sample).masks[stage.along], detector.grid.width
    place = stage.channel * stage.images.per_channel + 2 * stage.down + stage.along
    for item in own_items(detector.coverage.along_blocks, share):
        y, x = pixel_of(detector.coverage.along_blocks, item)
        if x < width:
            value = correlate(mask, half, (y * half.shape[1], int64(1), width), x - len(mask) // 2)
            for column in range(x - (x == 0), x + 1 + (x == width - 1)):
                store(
                    filtered,
                    index_of(filtered, y, LANES + place * stage.images.panel + column),
                    value,
                )


@entry
def _find_gradient(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    detector, images, planes = stage.detector, stage.images, stage.planes
    grid, coverage, values = detector.grid, detector.coverage, images.filtered
    filtered = Filtered(Ring(values, LANES), stage.images.panel, stage.images.per_channel)
    for item in own_items(coverage.gradient_blocks, share):
        y, x = pixel_of(coverage.gradient_blocks, item)
        if x >= grid.width:
            continue
        above, below, pixel = max(y - 1, 0), min(y + 1, grid.height - 1), pixel_at(grid, y, x)
        rows = (
            index_of(values, above, LANES + x),
            index_of(values, y, LANES + x),
            index_of(values, below, LANES + x),
        )
        known = one_lane(is_set(coverage.computed, pixel)) != 0
        size, slope = fill_gradient(filtered, detector.colour, rows, known, planes, one_lane(pixel))
        for side in range(pixel - (x == 0), pixel + 1 + (x == grid.width - 1)):
            if side != pixel:
                planes.magnitude[side], planes.linear[side] = first_lane(size), planes.linear[pixel]
        if detector.interpolated:
            store(images.slopes, index_of(images.slopes, y, x), slope)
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
    for item in own_items(coverage.ridge_blocks, share):
        y, x = pixel_of(coverage.ridge_blocks, item)
        pixel = pixel_at(grid, y, x)
        size = load(planes.magnitude, one_lane(pixel))
        if not (
            x < grid.width and first_lane(size > draw.low * unit) and is_set(coverage.wanted, pixel)
        ):
            continue
        above, below = pixel - grid.stride * (y > 0), pixel + grid.stride * (y < grid.height - 1)
        rows = one_lane(above), one_lane(pixel), one_lane(below)
        if stage.detector.interpolated:
            rival = interpolated_rival(planes, rows, load(slopes, index_of(slopes, y, x)))
        else:
            rival = sector_rival(planes, rows)
        if first_lane(size >= rival):
            plane = planes.edges if first_lane(size > draw.high * unit) else planes.weak
            _or_into(plane, pixel >> 5, 1 << (pixel & 31))


def passes(detector: Detector, placed: Stage) -> Iterator[tuple[Any, Stage, Blocks]]:
    """Yield each step in order, with its arguments and the blocks that it covers.

    They set bits in `edges` and `weak`, and raise the peak, so these must start clear.
    """
    image, coverage, masks = detector.image, detector.coverage, 1 + detector.paired
    yield draw_noise, placed, image.field_blocks
    if len(image.correlation) > 1:
        yield correlate_down, placed, image.field_blocks
        yield correlate_along, placed, image.blocks
    if detector.colour.channels > RGB:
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
