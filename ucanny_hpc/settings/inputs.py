"""The uncertain inputs of a study, and their draws."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.sampling.generator import derive_key
from ucanny_hpc.sampling.hypercube import Design, make_design, uniforms
from ucanny_hpc.sampling.sobol import sobol_uniforms
from ucanny_hpc.settings.settings import Settings

# Inputs that vary together in an uncertainty budget.
GROUPS = ("noise", "blur", "thresholds", "scale", "model")
# Errors that all images have in common, so that pooling images does not average them away.
SHARED_GROUPS = ("scale",)


class Scalars(NamedTuple):
    """One value of each for each sample."""

    sigma: np.ndarray
    low: np.ndarray
    high: np.ndarray
    scale: np.ndarray  # multiplies lengths
    model: np.ndarray  # the method's own error, in units of each layer's model_u


def study_design(settings: Settings, image_hash: str, purpose: str) -> Design:
    key = derive_key(settings.seed, settings.sampler, image_hash, purpose)
    return make_design(key, 1 if settings.sampler == "random" else settings.batch_size)


def draw_scalars(settings: Settings, image_hash: str, samples: Mapping[str, np.ndarray]) -> Scalars:
    """Return the draws, given the sample numbers of each of the GROUPS."""
    own, shared = (study_design(settings, image, "scalars") for image in (image_hash, "any image"))
    designs = {group: shared if group in SHARED_GROUPS else own for group in GROUPS}
    draw = sobol_uniforms if settings.sampler == "sobol" else uniforms
    inputs = (
        ("blur", Distribution.parse(settings.sigma)),
        ("thresholds", Distribution.parse(settings.low)),
        ("thresholds", Distribution.parse(settings.high)),
        ("scale", Distribution("normal", (1, settings.scale_uncertainty))),
        ("model", Distribution("normal", (0, 1))),
    )
    sigma, first, second, scale, model = (
        distribution.quantile(draw(designs[group], number, samples[group]))
        for number, (group, distribution) in enumerate(inputs)
    )
    return Scalars(sigma, np.minimum(first, second), np.maximum(first, second), scale, model)


def reference_values(settings: Settings) -> tuple[float, float, float]:
    """Return sigma, low and high of the reference: the settings' own, or else the medians."""
    low, high = _ordered_medians(*map(Distribution.parse, (settings.low, settings.high)))
    given = (settings.reference_sigma, settings.reference_low, settings.reference_high)
    medians = (Distribution.parse(settings.sigma).median, low, high)
    sigma, low, high = (
        median if value is None else value for value, median in zip(given, medians, strict=True)
    )
    return sigma, min(low, high), max(low, high)


def _ordered_medians(first: Distribution, second: Distribution) -> tuple[float, float]:
    if first.highest <= second.lowest:
        return first.median, second.median
    probabilities = (np.arange(501) + 0.5) / 501
    a, b = first.quantile(probabilities), second.quantile(probabilities)[:, np.newaxis]
    return float(np.median(np.minimum(a, b))), float(np.median(np.maximum(a, b)))
