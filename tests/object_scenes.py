"""Scenes that are hard to find objects in, and what a default study finds."""

import numpy as np
from scipy import ndimage

from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials


def recorded(image, noise=3, seed=0):
    return image + np.random.default_rng(seed).normal(50, noise, image.shape)


def stacked(size, shapes, blur=0.7):
    """Each shape hides those before it."""
    image = np.zeros(size)
    for shape in shapes:
        cover = render(size, [shape._replace(contrast=1)])
        image += cover * (shape.contrast - image)
    return ndimage.gaussian_filter(image, blur)


def touching_discs(count, radius, contrast=100, turn=0.3):
    """Discs in a ring about (60, 60), each touching the next."""
    angles = turn + 2 * np.pi * np.arange(count) / count
    centres = 60 + radius / np.sin(np.pi / count) * np.stack([np.sin(angles), np.cos(angles)], 1)
    return stacked((120, 120), [smooth_shape(c, radius, contrast=contrast) for c in centres])


def on_grid(radii, pitch, make=smooth_shape, **look):
    """Return an image's size, and shapes in rows of four."""
    centres = [(np.array(divmod(k, 4)) + 0.5) * pitch + 6.3 for k in range(len(radii))]
    size = (-(-len(radii) // 4) * pitch + 12, 4 * pitch + 12)
    return size, [make(c, r, contrast=100, **look) for c, r in zip(centres, radii, strict=True)]


def find(image, **settings):
    return prepare(image, Settings(**settings))


def outermost(study):
    return (study.reference.parent_layer == 0) & ~study.reference.cut


def detection(study, samples=20):
    return (Trials(study).run(0, samples)["status"] == 1).mean(axis=0)
