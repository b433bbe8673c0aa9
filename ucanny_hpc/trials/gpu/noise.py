"""The noisy image."""

from typing import Any

import numpy as np

from ucanny_hpc.compiled.jit import entry, int64
from ucanny_hpc.compiled.lanes import (
    one_lane,
)
from ucanny_hpc.compiled.memory import store
from ucanny_hpc.sampling.hypercube import (
    batch_words,
    jitter_of,
    normal_deviate,
    stratum_of,
)
from ucanny_hpc.sampling.pixel_noise import perturb
from ucanny_hpc.trials.gpu.arena import own_copy
from ucanny_hpc.trials.gpu.launch import Share
from ucanny_hpc.trials.gpu.stage import (
    correlate,
    index_of,
    own_items,
    pixel_of,
)


@entry
def draw_noise(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    image, images, design = stage.detector.image, stage.images, stage.detector.image.design
    width = image.width + len(image.correlation) - 1
    batch, within = divmod(stage.draws.noise[share.sample], design.size)
    for item in own_items(image.field_blocks, share):
        y, x = pixel_of(image.field_blocks, item)
        if x < width:
            shift, key = batch_words(design, one_lane(np.uint32(y * width + x)), batch)
            stratum = stratum_of(design, shift, key, within)
            deviate = normal_deviate(design, stratum, jitter_of(key, within))
            if width > image.width:
                store(images.white, index_of(images.white, y, x), deviate)
            else:
                store(
                    images.noisy,
                    index_of(images.noisy, y, x),
                    perturb(image, y, one_lane(x), deviate),
                )


@entry
def correlate_down(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    image, white, half = stage.detector.image, stage.images.white, stage.images.half
    for item in own_items(image.field_blocks, share):
        y, x = pixel_of(image.field_blocks, item)
        y -= len(image.correlation) // 2
        if 0 <= y < len(half) and x < half.shape[1]:
            column = x, white.shape[1], len(white)
            store(half, index_of(half, y, x), correlate(image.correlation, white, column, y))


@entry
def correlate_along(placed: Any, share: Share) -> None:
    stage = own_copy(placed, share.sample)
    image, half, noisy = stage.detector.image, stage.images.half, stage.images.noisy
    for item in own_items(image.blocks, share):
        y, x = pixel_of(image.blocks, item)
        if x < image.width:
            row = y * half.shape[1], int64(1), half.shape[1]
            deviate = correlate(image.correlation, half, row, x)
            store(noisy, index_of(noisy, y, x), perturb(image, y, one_lane(x), deviate))
