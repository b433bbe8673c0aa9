"""Redraw the images beside this file: reconstructions of those in NPL Report MS 49.

The report's own are unpublished. Sizes and areas are the report's wherever it gives them.
"""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from ucanny_hpc.images.phantoms import Shape, render, smooth_shape

RING_AREA = 137_000  # of the large image's region of interest, in pixels


def rectangle() -> np.ndarray:
    """Figure 15: 38 x 30 pixels of 255, with a ramp of two rows above and below."""
    image = np.zeros((57, 57), np.uint8)
    image[11:45, 9:47] = np.array([85, 170, *[255] * 30, 170, 85])[:, np.newaxis]
    return image


def shifted_rectangle() -> np.ndarray:
    """The same, half a pixel down and right, so that its edges run through pixels' centres."""
    shifts = [np.roll(rectangle(), (y, x), (0, 1)) for y in (0, 1) for x in (0, 1)]
    return np.mean(shifts, axis=0).round().astype(np.uint8)


def layers() -> np.ndarray:
    """Figure 19: shapes b, c, d and e, of which 1533, 1610, 531 and 126 pixels can be seen."""
    b = smooth_shape((28, 29), 24.323, aspect=1.07)  # so that d leaves 1533 of it
    c = smooth_shape((28.5, 89), _radius(1610 + 126), aspect=0.92)
    d = smooth_shape((39, 47), _radius(531))
    e = smooth_shape((28, 89), _radius(126), aspect=1.6)
    return _paint((58, 116), [(b, 255), (c, 255), (d, 163), (e, 125)])


def large() -> np.ndarray:
    """Figure 24: an outer and a middle layer of almost the same grey, around a bright core."""
    core_radius = 130
    outer = _radius(RING_AREA + math.pi * core_radius**2)
    return _paint(
        (806, 1130),
        [
            (smooth_shape((400, 470), outer, aspect=1.35, lobes=5, depth=0.05, angle=0.3), 110),
            (smooth_shape((398, 472), 190, aspect=1.3, lobes=3, depth=0.04, angle=0.3), 112),
            (smooth_shape((402, 468), core_radius, aspect=1.2, angle=0.5), 230),
            (smooth_shape((210, 930), 90, aspect=1.3, angle=1), 170),
            (smooth_shape((590, 920), 105, lobes=3, depth=0.12), 140),
        ],
    )


def _radius(area: float) -> float:
    return math.sqrt(area / math.pi)


def _paint(size: tuple[int, int], shapes: list[tuple[Shape, int]]) -> np.ndarray:
    """Each shape hides what lies beneath it."""
    image = np.zeros(size)
    for shape, grey in shapes:
        image += render(size, [shape]) * (grey - image)
    return image.round().astype(np.uint8)


IMAGES = (rectangle, shifted_rectangle, layers, large)

if __name__ == "__main__":
    for draw in IMAGES:
        Image.fromarray(draw()).save(
            Path(__file__).with_name(f"{draw.__name__}.png"), optimize=True
        )
