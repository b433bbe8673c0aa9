"""Chooses the blur, the thresholds and the rules for regions from the image.

The least blur that the noise allows gives the best areas. If at that blur the image is *plain*,
with a clear step between its noise and edges that all close, every region is taken as it is.
Otherwise blurs and thresholds are tried in turn, and those that find the best objects win.
docs/detection.md has the reasons and the figures.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ucanny_hpc.edges.filters import default_kernel_size
from ucanny_hpc.errors import InputError
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.study import limits
from ucanny_hpc.study.candidates import Candidates, Outcome
from ucanny_hpc.study.inputs import reference_values
from ucanny_hpc.study.model import Pixels
from ucanny_hpc.study.rating import rate, smallest_object
from ucanny_hpc.study.settings import Settings

_RANGE = 0.15  # either side of the chosen blur and thresholds
_LOW_OVER_HIGH = 0.4
_TEXTURE = 0.9
_LEAST_SIGMA, _NOISY_SIGMA = 1.2, 2.3
_SIGMA_STEP, _THRESHOLD_STEP, _MOST_THRESHOLDS = math.sqrt(2), 1.35, 12
# In SD of the gradient's noise: a high threshold that noise seldom passes, and one that it never
# does, even in a sample, which has it twice.
_ABOVE_NOISE, _CLEAR_OF_NOISE = 5.5, 7.0


def resolve_detection(pixels: Pixels, settings: Settings) -> Settings:
    """Replace each "auto" that is left once the noise is known, and fix the kernel's size."""
    settings = _complete_thresholds(settings)
    if settings.bridge == 0 and settings.texture == "auto":
        settings = settings.replace(texture=0)
    chosen: dict[str, Any] = {}
    if "auto" in (settings.sigma, settings.high, settings.texture, settings.min_area):
        chosen = _Search(pixels, settings).choose()
    settings = _fill(settings, **chosen)
    sigma = Distribution.parse(settings.sigma)
    settings = _fill(settings, bridge=_bridge(reference_values(settings)[0]))
    size = default_kernel_size(max(sigma.highest, settings.reference_sigma or 0), settings.filter)
    return settings.replace(kernel_size=settings.kernel_size or size)


def _fill(settings: Settings, **chosen: Any) -> Settings:
    return settings.replace(**{k: v for k, v in chosen.items() if getattr(settings, k) == "auto"})


def _complete_thresholds(settings: Settings) -> Settings:
    """Leave both thresholds to be chosen, or neither."""
    if settings.low != "auto":
        high = _rounded(settings.low.median / _LOW_OVER_HIGH)
        return _fill(
            settings, high=min(high, 1) if settings.threshold_scale == "relative" else high
        )
    if settings.high != "auto":
        return _fill(settings, low=_rounded(_LOW_OVER_HIGH * settings.high.median))
    given = settings.reference_low, settings.reference_high
    if settings.threshold_scale == "relative" and given != (None, None):
        raise InputError(
            "reference_low and reference_high are relative, but automatic thresholds are "
            "absolute. Give low and high too, or set threshold_scale to absolute."
        )
    return settings.replace(threshold_scale="absolute")


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _range_about(value: float) -> Distribution:
    return Distribution.uniform(_rounded((1 - _RANGE) * value), _rounded((1 + _RANGE) * value))


def _bridge(sigma: float) -> int:
    return min(round(5 * sigma) or 1, 1000)


def _one_sided(outcome: Outcome) -> bool:
    """Crowded objects leave no quiet pixels to stand out from, but noise has no such regions."""
    return bool(np.median(np.abs(outcome.flux)) > 0.9)


class _Search:
    """Settings that the user gave are kept, and the others are tried."""

    def __init__(self, pixels: Pixels, settings: Settings) -> None:
        self._pixels, self._settings = pixels, settings
        self._free_sigma, self._free_thresholds = settings.sigma == "auto", settings.high == "auto"
        least = _LEAST_SIGMA * settings.rebin
        self._sigma, *self._thresholds = reference_values(
            _fill(settings, sigma=min(least, limits.MAX_SIGMA / 2), low=0, high=0)
        )

    def choose(self) -> dict[str, Any]:
        first = self._at(self._sigma, texture=0)
        if self._free_sigma:
            wanted = 30 * first.noise / max(first.typical_edge, 1e-300) / _LEAST_SIGMA
            factor = min(max(wanted, 1), _NOISY_SIGMA / _LEAST_SIGMA)
            first = first if factor == 1 else self._at(_rounded(factor * self._sigma), texture=0)
        outcome, texture = self._if_plain(first), 0.0
        min_area = self._speck(first.sigma)
        if outcome is None and (outcome := self._best(first.sigma)):
            texture, min_area = _TEXTURE, max(self._speck(outcome.sigma), smallest_object(outcome))
        sigma = outcome.sigma if outcome else first.sigma
        high = outcome.high if outcome else _CLEAR_OF_NOISE * max(first.noise, first.quiet)
        return {
            "sigma": _range_about(sigma),
            "low": _range_about(_LOW_OVER_HIGH * high),
            "high": _range_about(high),
            "texture": texture,
            "min_area": round(min_area),
        }

    def _speck(self, sigma: float) -> float:
        """A little more than the area that the blur gives a single pixel."""
        return 5 * (sigma**2 + self._settings.rebin**2)

    def _at(self, sigma: float, texture: float) -> Candidates:
        rules = {"bridge": _bridge(sigma), "min_area": self._speck(sigma), "texture": texture}
        return Candidates(self._pixels, _fill(self._settings, **rules), sigma)

    def _attempts(self, candidates: Candidates, lowest: float) -> Iterator[Outcome]:
        """Try rising thresholds, up to the strongest edges."""
        if not self._free_thresholds:
            yield candidates.attempt(*self._thresholds)
            return
        highest = candidates.strong_edge
        if 0 < lowest < highest:
            step = max(_THRESHOLD_STEP, (highest / lowest) ** (1 / _MOST_THRESHOLDS))
            for rung in range(math.ceil(math.log(highest / lowest, step))):
                high = lowest * step**rung
                yield candidates.attempt(_LOW_OVER_HIGH * high, high)

    def _if_plain(self, candidates: Candidates) -> Outcome | None:
        """Return the outcome of a threshold midway between the noise and the faintest edge."""
        lowest = 0.0
        if self._free_thresholds:
            edge = candidates.typical_edge
            lowest = max(min(_CLEAR_OF_NOISE * candidates.noise, edge / 2), edge / 25)
        attempts = self._attempts(candidates, lowest)
        first = next(attempts, None)
        if not (first and first.layers and first.enclosing > 0.9):
            return None
        stands_out = candidates.typical_edge > 4 * candidates.quiet
        if first.debris > 1 + first.layers / 10 or not (stands_out or _one_sided(first)):
            return None
        if not self._free_thresholds:
            return first
        same = [first, *itertools.takewhile(lambda other: other.layers == first.layers, attempts)]
        if len(same) < 2 or (self._free_sigma and self._hides_objects(first)):
            return None
        return same[(len(same) - 1) // 2]

    def _hides_objects(self, plain: Outcome) -> bool:
        """Whether more blur brings many more out of the noise, as when only a label was plain."""
        blurred = self._at(min(2.5 * plain.sigma, limits.MAX_SIGMA), _TEXTURE)
        lowest = _ABOVE_NOISE * max(min(blurred.quiet, blurred.noise), blurred.typical_edge / 100)
        outcome = next(self._attempts(blurred, lowest), None)
        return outcome is not None and len(outcome.size) > 1.5 * len(plain.size) + 2

    def _best(self, sigma: float) -> Outcome | None:
        """Raise the blur until it has twice failed to help. Return None if nothing convinces."""
        widest = min(min(self._pixels.shape) * self._settings.rebin / 40, limits.MAX_SIGMA / 2)
        best, best_rating, failures = None, 0.0, 0
        while True:
            candidates = self._at(sigma, _TEXTURE)
            lowest = 0.0
            if self._free_thresholds:
                lowest = max(_ABOVE_NOISE * candidates.quiet, candidates.strong_edge / 100)
            outcomes = list(self._attempts(candidates, lowest))
            ratings = np.array([rate(outcome) for outcome in outcomes] + [0])
            # Samples stray to higher thresholds too. Between equals, blur least.
            ratings = (ratings[:-1] + 0.3 * ratings[1:]) * sigma**-0.1
            if ratings.max(initial=0) > best_rating:
                best, best_rating, failures = outcomes[ratings.argmax()], ratings.max(), 0
            elif best and sigma > 4 * self._sigma:
                failures += 1
            sigma = _rounded(sigma * _SIGMA_STEP)
            if not self._free_sigma or failures or sigma > widest:
                return best
