"""Draws the image that `make demo` measures, and prints its objects' true areas.

python workflows/example_image.py example.tif
"""

import sys
from pathlib import Path

import numpy as np
import tifffile

from ucanny_hpc.images.phantoms import regular_polygon, render, smooth_shape

PIXEL_UM = 0.25
# In the order in which they are numbered: by their topmost pixel.
SHAPES = [
    smooth_shape((62.3, 70.6), 38),
    smooth_shape((60.7, 186.2), 27, lobes=3, depth=0.2, angle=0.4, contrast=0.8),
    smooth_shape((58.5, 278.8), 17, aspect=1.8, angle=0.7, contrast=0.35),
    smooth_shape((66.1, 62.4), 13, contrast=-0.6),
    regular_polygon((150.2, 236.5), 30, 6, angle=0.2, contrast=0.7),
    smooth_shape((152.9, 128.3), 21, contrast=0.5),
    smooth_shape((156.4, 48.9), 8),
]

if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    photons = np.random.default_rng(1).poisson(60 + 240 * render((210, 330), SHAPES, blur=1))
    tifffile.imwrite(
        path,
        photons.astype(np.uint16),
        imagej=True,
        resolution=(1 / PIXEL_UM, 1 / PIXEL_UM),
        metadata={"unit": "um"},
    )
    areas = ", ".join(f"{shape.area * PIXEL_UM**2:.2f}" for shape in SHAPES)
    print(f"Drew {path}. The true areas, in um^2, are {areas}.")
