"""Seeded images, and studies of them without a store."""

import numpy as np

from ucanny_hpc.images.phantoms import regular_polygon, render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

# Canny as the report has it, with nothing chosen automatically and nothing filtered out.
PLAIN = {
    "noise": 0,
    "noise_correlation": 0,
    "sigma": 1.5,
    "low": 0.1,
    "high": 0.3,
    "bridge": 0,
    "min_area": 0,
}


def random_scene(seed, size):
    """Bright and dark shapes that overlap, nest and cross the frame, with some noise."""
    rng = np.random.default_rng(seed)
    shapes = []
    for _ in range(2 + size[0] * size[1] // 900):
        centre, radius = rng.uniform(0, size), rng.uniform(4, 18)
        look = {"angle": rng.uniform(0, 7), "contrast": rng.choice([-1, 1]) * rng.uniform(30, 100)}
        if rng.random() < 0.3:
            shapes.append(regular_polygon(centre, radius, rng.integers(3, 7), **look))
        else:
            shapes.append(smooth_shape(centre, radius, aspect=rng.uniform(1, 2), **look))
        if rng.random() < 0.4:
            shapes.append(smooth_shape(centre, radius / 2, contrast=60))
    return render(size, shapes, 0.5) + rng.normal(100, 2, size)


def plain_study(image, **settings):
    study = prepare(image, Settings(**PLAIN | settings))
    return study, Trials(study)
