"""Inputs within the limits cost no more than they need."""

import tracemalloc

import numba
import numpy as np
from scenes import plain_study

from ucanny_hpc.edges.grid import make_grid
from ucanny_hpc.edges.setup import Noise, make_detector
from ucanny_hpc.regions.matching import make_footprints
from ucanny_hpc.sampling.hypercube import make_design
from ucanny_hpc.sampling.pixel_noise import make_noise_scratch


def squares(side, step):
    """Number concentric squares from the outside in."""
    y, x = np.abs(np.mgrid[:side, :side] - (side - 1) / 2)
    return ((side / 2 - np.maximum(y, x)) // step).astype(np.int32)


def test_deep_nesting_takes_memory_by_the_pixel():
    labels = squares(600, 2)
    parents = np.arange(labels.max())
    tracemalloc.start()
    footprints = make_footprints(make_grid(600, 600, 1), labels, parents, parents < 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * labels.size
    assert footprints.filled[1:].tolist() == [(labels > parent).sum() for parent in parents]


def test_deeply_nested_layers_are_each_matched():
    study, trials = plain_study(100 * (squares(160, 8) % 2), noise=3, sigma=1)
    assert study.reference.parent_layer.tolist() == list(range(9))
    assert (trials.run(0, 3)["status"] == 1).all()


def test_the_size_of_a_batch_needs_no_other_kernels():
    detector, _ = make_detector(
        np.zeros((8, 8), np.float32), None, Noise(), relative=True, connected=True, closing=0
    )
    images = [detector.image._replace(design=make_design((1, 2), size)) for size in (100, 2**24)]
    small, large = (numba.typeof(make_noise_scratch(image, 8)) for image in images)
    assert small == large
