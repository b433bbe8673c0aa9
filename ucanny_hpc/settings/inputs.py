"""The uncertain inputs of a study, and their draws."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.sampling.generator import derive_key
from ucanny_hpc.sampling.hypercube import Design, make_design, normal_deviates, uniforms
from ucanny_hpc.sampling.sobol import sobol_uniforms
from ucanny_hpc.settings.settings import Settings

# Inputs that vary together in an uncertainty budget.
GROUPS = ("noise", "blur", "thresholds", "scale", "model")
# Errors that all images have in common, so that pooling images does not average them away.
SHARED_GROUPS = ("scale", "model")


class Scalars(NamedTuple):
    """One value of each for each sample."""

    sigma: np.ndarray
    low: np.ndarray
    high: np.ndarray
    scale: np.ndarray  # multiplies lengths
    model: np.ndarray  # the method's shared error, in units of each layer's shared_u


def study_design(settings: Settings, image_hash: str, purpose: str) -> Design:
    key = derive_key(settings.seed, settings.sampler, image_hash, purpose)
    return make_design(key, 1 if settings.sampler == "random" else settings.batch_size)


def draw_scalars(settings: Settings, image_hash: str, samples: Mapping[str, np.ndarray]) -> Scalars:
    """Return the draws, given the sample numbers of each of the GROUPS."""
    own, shared = (study_design(settings, image, "scalars") for image in (image_hash, "any image"))
    designs = {group: shared if group in SHARED_GROUPS else own for group in GROUPS}
    draw = sobol_uniforms if settings.sampler == "sobol" else uniforms
    inputs = (
        ("blur", _drawable(settings, "sigma")),
        ("thresholds", _drawable(settings, "low")),
        ("thresholds", _drawable(settings, "high")),
        ("scale", Distribution("normal", (1, settings.scale_uncertainty))),
        ("model", Distribution("normal", (0, 1))),
    )
    sigma, first, second, scale, model = (
        distribution.quantile(draw(designs[group], number, samples[group]))
        if distribution
        else np.full(len(samples[group]), np.nan)
        for number, (group, distribution) in enumerate(inputs)
    )
    return Scalars(sigma, np.minimum(first, second), np.maximum(first, second), scale, model)


def _drawable(settings: Settings, name: str) -> Distribution | None:
    return None if name in settings.method.unused else Distribution.parse(getattr(settings, name))


def draw_own_errors(
    settings: Settings, image_hash: str, samples: np.ndarray, layers: int, kind: str
) -> np.ndarray:
    """Return a normal deviate for each sample and layer: one kind of the method's own error."""
    design = study_design(settings, image_hash, kind)
    return normal_deviates(design, layers, samples)


def reference_values(settings: Settings) -> tuple[float, float, float]:
    """Return sigma, low and high of the reference: the settings' own, or else the medians."""
    first, second = _drawable(settings, "low"), _drawable(settings, "high")
    low, high = _ordered_medians(first, second) if first and second else (np.nan, np.nan)
    given = (settings.reference_sigma, settings.reference_low, settings.reference_high)
    blur = _drawable(settings, "sigma")
    medians = (blur.median if blur else np.nan, low, high)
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
