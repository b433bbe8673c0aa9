"""Splits a layer's u into what repeated images would show, and what they would all have."""

import numpy as np

from ucanny_hpc.outlines.table import COUNTS, MEASURED, PERIMETER
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import along
from ucanny_hpc.stats.moments import centre, divide, standard_deviation
from ucanny_hpc.stats.reduction import BLOCK_VALUES, Columns, slices

_ENOUGH_SAMPLES = 5000  # for an SD to 1%


def split_u(measured: Measure, columns: Columns) -> Columns:
    u, explained, estimate = columns["u"], columns["u_explained"], columns["estimate"]
    shared = np.minimum(np.hypot(explained, measured.shared_u(estimate)), u)
    random = np.sqrt(u**2 - shared**2)
    if "method_factor" in measured.samples.data and measured.name not in COUNTS:
        random = np.minimum(_scatter(measured), u)
    systematic = np.sqrt(u**2 - random**2)
    shared = np.minimum(shared, systematic)
    own = np.sqrt(systematic**2 - shared**2)
    return {"u_systematic": systematic, "u_random": random, "u_shared": shared, "u_own": own}


def _scatter(measured: Measure) -> np.ndarray:
    """The SD that is left without the draws of the method, the scale and the blur.

    Taking their variances from that of the whole would leave mostly its Monte Carlo error.
    """
    samples, parts = measured.samples, []
    some = slice(min(samples.count, _ENOUGH_SAMPLES))
    blur = centre(samples.per_sample("sigma", some))[2]
    for layers in slices(samples.layers.size, BLOCK_VALUES // max(some.stop, 1)):
        count, _, deviations = centre(measured.read_as_traced(layers, some))
        slope = np.nan_to_num(divide(np.einsum("ls,s->l", deviations, blur), np.sum(blur**2)))
        present = deviations != 0
        parts.append(standard_deviation(count, deviations - slope[:, np.newaxis] * blur * present))
    scatter = np.concatenate(parts)
    if measured.name in MEASURED[PERIMETER:]:
        shape_u = along(samples.data, "shape_u", "layer", "shape_measure")
        drawn = shape_u[:, MEASURED.index(measured.name) - PERIMETER]
        scatter = np.sqrt(np.maximum(scatter**2 - drawn**2, 0))
    return scatter
