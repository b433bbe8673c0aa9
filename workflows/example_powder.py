"""Draws the tutorial's micrographs: six fields of one powder, and a fibre that is no part of it.

python workflows/example_powder.py powder
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from ucanny_hpc.images.phantoms import Shape, render, smooth_shape

SIZE, PIXEL_NM = (300, 400), 500 / 153
MEDIAN_NM, GEOMETRIC_SD = 90, 1.25
IMAGES, PARTICLES = 6, 26
FIBRE_CENTRE, FIBRE_REACH = (150, 200), 55


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """As on a torus, or the small particles that come last would find most room at the frame."""
    apart = np.abs(a - b)
    return float(np.hypot(*np.minimum(apart, SIZE - apart)))


def scatter(rng: np.random.Generator, taken: list[tuple[np.ndarray, float]]) -> list[Shape]:
    """Particles that keep clear of the circles that are taken, though not of the frame."""
    radii = rng.lognormal(np.log(MEDIAN_NM / 2 / PIXEL_NM), np.log(GEOMETRIC_SD), PARTICLES)
    shapes = []
    for radius in sorted(radii, reverse=True):
        centre = rng.uniform(0, SIZE)
        while any(distance(centre, at) < reach + 1.15 * radius + 5 for at, reach in taken):
            centre = rng.uniform(0, SIZE)
        taken.append((centre, 1.15 * radius))
        aspect, angle = rng.uniform(1, 1.3), rng.uniform(0, np.pi)
        shapes.append(smooth_shape(centre, radius, aspect=aspect, angle=angle))
    return shapes


if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), np.random.default_rng(1)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, IMAGES + 1):
        if number == 1:
            fibre = smooth_shape(FIBRE_CENTRE, 22, aspect=5, angle=0.5, contrast=0.7)
            shapes = [fibre, *scatter(rng, [(np.array(FIBRE_CENTRE), FIBRE_REACH)])]
        else:
            shapes = scatter(rng, [])
        grey = rng.normal(190 - 110 * render(SIZE, shapes, blur=1.2), 7)
        Image.fromarray(grey.round().clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
    print(f"Drew {IMAGES} images in {folder}. The powder's true D50 is {MEDIAN_NM} nm.")
