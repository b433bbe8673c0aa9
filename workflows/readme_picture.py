"""Draws the README's picture from the store that `make demo` leaves.

python workflows/readme_picture.py output/example.zarr docs/example.png
"""

import sys

import matplotlib.pyplot as plt
from example_image import PIXEL_UM, SHAPES

import ucanny_hpc

LAYER = 6

data = ucanny_hpc.open(sys.argv[1])
figure, (left, right) = plt.subplots(
    1, 2, figsize=(11, 3.9), width_ratios=(3, 2), layout="constrained"
)
data.ucanny.plot_outlines(ax=left)
data.ucanny.plot_distribution(LAYER, ax=right)
truth = SHAPES[LAYER - 1].area * PIXEL_UM**2
right.axvline(truth, color="black", linestyle=":")
right.annotate("true area ", (truth, 0.7), xycoords=("data", "axes fraction"), ha="right")
figure.savefig(sys.argv[2], dpi=100)
