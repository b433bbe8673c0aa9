"""Drawn shapes, measured from guides without a store."""

import numpy as np
from scipy import ndimage

from ucanny_hpc.images.phantoms import Shape, render
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.raster import paint_objects
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials


def as_polygons(shapes):
    rings = [shape.vertices @ np.array([1j, 1]) for shape in shapes]
    return Polygons.from_rings(rings, range(len(rings)), [False] * len(rings))


def from_points(points, contrast=1):
    return Shape(np.stack([points.imag, points.real], axis=1), contrast)


def guides_of(size, shapes, change=0):
    """A label image of the shapes, dilated by so many pixels or, if negative, eroded."""
    labels = paint_objects(as_polygons(shapes), len(shapes), size)
    if change < 0:
        return labels * (ndimage.distance_transform_edt(labels > 0) > -change)
    distance, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    return labels[*nearest] * (distance <= change)


def recorded(size, shapes, blur=1, noise=0.02, seed=0):
    return 100 * (
        1 + render(size, shapes, blur) + np.random.default_rng(seed).normal(0, noise, size)
    )


def traced(image, objects, samples=100, **settings):
    study = prepare(image, Settings(objects=objects, **settings))
    return study, Trials(study).run(0, samples)
