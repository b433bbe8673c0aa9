"""Searches for the blur and the thresholds that suit an image.

The least blur that the noise allows gives the best areas. If at that blur the image is *plain*,
with a clear step between its noise and edges that all close, every region is taken as it is.
Otherwise blurs and thresholds are tried in turn, and those that find the best objects win.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ucanny_hpc.edges.filters import EVOLVED
from ucanny_hpc.finding.candidates import Candidates, Outcome
from ucanny_hpc.finding.rating import counted_sizes, rate, smallest_object
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.settings.inputs import reference_values
from ucanny_hpc.settings.limits import MAX_SIGMA
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import is_auto, rounded

RANGE = 0.15  # either side of the chosen blur and thresholds
LOW_OVER_HIGH = 1 / 3
_FINALISTS = 4  # thresholds at each blur that are tried on noisy samples too
_PLAIN_LOW_OVER_HIGH = 1 / 2  # a plain image has no weak stretches to follow, only noise
_TEXTURE = 0.9
_LEAST_SIGMA, _MOST_PLAIN_SIGMA = 1.2, 2.3
_SIGMA_STEP, _THRESHOLD_STEP, _MOST_THRESHOLDS = math.sqrt(2), 1.35, 12
# In SD of the gradient's noise: a high threshold that noise seldom passes, and one that it seldom
# passes in a sample, which has noise twice.
_ABOVE_NOISE, _CLEAR_OF_NOISE = 5.5, 7.0
# Also in SD: the typical and the faintest edge that need no more blur.
_TYPICAL_EDGE, _FAINTEST_EDGE = 25.0, 16.0


class Choice(NamedTuple):
    sigma: float
    low: float
    high: float
    texture: float
    min_area: float
    plain: bool = False


def fill(settings: Settings, **chosen: Any) -> Settings:
    """Return the settings with these values in place of "auto"."""
    return settings.replace(**{k: v for k, v in chosen.items() if is_auto(getattr(settings, k))})


def bridge_for(sigma: float) -> int:
    """Blur, ours and that of the optics, opens a gap a few SD long wherever edges meet."""
    return min(round(4 * sigma) + 6, 1000)


class Search:
    """Settings that the user gave are kept, and the others are tried."""

    def __init__(self, pixels: Pixels, settings: Settings) -> None:
        self._pixels, self._settings = pixels, settings
        self._free_sigma, self._free_thresholds = settings.sigma == "auto", settings.high == "auto"
        least = min(_LEAST_SIGMA * settings.rebin, MAX_SIGMA / 4)
        self._sigma, self._low, self._high = reference_values(
            fill(settings, sigma=least, low=0, high=0)
        )

    def choose(self) -> Choice:
        first = self._at(self._sigma, plain=True)
        if self._free_sigma:
            first = self._blur_for(first, first.typical_edge / _TYPICAL_EDGE)
        if plain := self._if_plain(first):
            if self._free_sigma and self._free_thresholds:
                typical = first.typical_edge / _TYPICAL_EDGE / _softness(plain)
                second = self._blur_for(first, min(typical, plain.strength.min() / _FAINTEST_EDGE))
                better = None if second is first else self._if_plain(second)
                plain = better if better and better.layers == plain.layers else plain
            return Choice(plain.sigma, plain.low, plain.high, 0, self._speck(plain.sigma), True)
        if best := self._best(first.sigma):
            smallest = smallest_object(
                best, math.prod(self._pixels.shape) * self._settings.rebin**2
            )
            min_area = max(self._speck(best.sigma), smallest)
            return Choice(best.sigma, best.low, best.high, _TEXTURE, min_area)
        high = _CLEAR_OF_NOISE * max(first.noise, first.quiet)
        return Choice(first.sigma, LOW_OVER_HIGH * high, high, 0, self._speck(first.sigma))

    def _speck(self, sigma: float) -> float:
        """A little more than the area that the blur gives a single pixel."""
        return 5 * (sigma**2 + self._settings.rebin**2)

    def _at(self, sigma: float, *, plain: bool) -> Candidates:
        # An image is plain or not whatever size the user wants, but the search heeds that size.
        settings = self._settings.replace(min_area="auto") if plain else self._settings
        rules = {"bridge": bridge_for(sigma), "min_area": self._speck(sigma)}
        return Candidates(
            self._pixels, fill(settings, texture=0 if plain else _TEXTURE, **rules), sigma
        )

    def _blur_for(self, candidates: Candidates, tolerable_noise: float) -> Candidates:
        """Blur more if there is too much noise. Edges gain on it about as fast as sigma grows."""
        wanted = candidates.sigma * candidates.noise / max(tolerable_noise, 1e-300)
        most = self._sigma * _MOST_PLAIN_SIGMA / _LEAST_SIGMA
        sigma = rounded(min(wanted, most * (1.25 if self._settings.filter in EVOLVED else 1)))
        return self._at(sigma, plain=True) if sigma > 1.05 * candidates.sigma else candidates

    def _attempts(self, candidates: Candidates, lowest: float, ratio: float) -> Iterator[Outcome]:
        """Try rising high thresholds, up to the strongest edges."""
        if not self._free_thresholds:
            yield candidates.attempt(self._low, self._high)
        elif 0 < lowest < (highest := candidates.strong_edge):
            step = max(_THRESHOLD_STEP, (highest / lowest) ** (1 / _MOST_THRESHOLDS))
            for rung in range(math.ceil(math.log(highest / lowest, step))):
                yield candidates.attempt(ratio * lowest * step**rung, lowest * step**rung)

    def _if_plain(self, candidates: Candidates) -> Outcome | None:
        """Return the outcome of thresholds well above the noise and well below every edge."""
        lowest = 0.0
        if self._free_thresholds:
            edge = candidates.typical_edge
            lowest = max(min(_CLEAR_OF_NOISE * candidates.noise, edge / 2), edge / 25)
        attempts = self._attempts(candidates, lowest, _PLAIN_LOW_OVER_HIGH)
        first = next(attempts, None)
        if first is None or not _is_clean(first, candidates):
            return None
        if not self._free_thresholds:
            return first
        same = [first]
        for rung, outcome in enumerate(attempts):
            if _are_alike(same[0], outcome):
                same.append(outcome)
            elif rung == 0 and 0 < first.layers - outcome.layers <= first.layers / 10:
                same = [outcome]  # in a large image, noise passes the lowest threshold somewhere
            else:
                break
        if len(same) < 2 or (self._free_sigma and self._hides_objects(first)):
            return None
        return same[max(len(same) - 3, (len(same) - 1) // 2)]

    def _hides_objects(self, plain: Outcome) -> bool:
        """Whether more blur brings many more out of the noise, as when only a label was plain."""
        blurred = self._at(min(2.5 * plain.sigma, MAX_SIGMA), plain=False)
        lowest = _ABOVE_NOISE * max(min(blurred.quiet, blurred.noise), blurred.typical_edge / 100)
        outcome = next(self._attempts(blurred, lowest, LOW_OVER_HIGH), None)
        return outcome is not None and len(outcome.size) > 1.5 * len(plain.size) + 2

    def _best(self, sigma: float) -> Outcome | None:
        """Try blurs up to 4 times the least, and on while that helps. None if nothing convinces."""
        side = min(self._pixels.shape) * self._settings.rebin
        best, best_rating = None, 0.0
        while True:
            candidates, lowest = self._at(sigma, plain=False), 0.0
            if self._free_thresholds:
                lowest = max(_ABOVE_NOISE * candidates.quiet, candidates.strong_edge / 100)
            outcomes = list(self._attempts(candidates, lowest, LOW_OVER_HIGH))
            for outcome in sorted(outcomes, key=rate, reverse=True)[:_FINALISTS]:
                weight = sigma**-0.1  # between equals, blur least
                if weight * rate(outcome) > best_rating and not _only_rounds(outcome, best):
                    rating = weight * self._rate_over_range(candidates, outcome)
                    if rating > best_rating:
                        best, best_rating = outcome, rating
            if best and best.sigma < sigma and sigma > 4 * self._sigma:
                return best
            sigma = rounded(sigma * _SIGMA_STEP)
            if not self._free_sigma or sigma > min(side / 40, MAX_SIGMA / 2):
                return best

    def _rate_over_range(self, candidates: Candidates, outcome: Outcome) -> float:
        """Rate settings also by noisy samples from both ends of the range that they will get."""
        ratings = [rate(outcome)]
        for sample, factor in enumerate((1 - RANGE, 1 + RANGE)):
            blur, level = (
                factor if free else 1 for free in (self._free_sigma, self._free_thresholds)
            )
            ratings.append(
                rate(candidates.attempt(level * outcome.low, level * outcome.high, blur, sample))
            )
        return min(ratings[0], sum(ratings) / len(ratings))


def _only_rounds(outcome: Outcome, best: Outcome | None) -> bool:
    """Whether more blur found the same objects, and would win only by rounding their corners."""
    if best is None or outcome.sigma < 1.5 * best.sigma:
        return False
    ours, theirs = counted_sizes(outcome), counted_sizes(best)
    return len(ours) == len(theirs) and math.isclose(ours.sum(), theirs.sum(), rel_tol=0.1)


def _softness(outcome: Outcome) -> float:
    """An edge that is wider than the blur has a flatter peak, which noise moves further."""
    return max(1, float(np.median(outcome.edge_variance)) / (1.6 * outcome.sigma**2 + 0.7))


def _is_clean(outcome: Outcome, candidates: Candidates) -> bool:
    """Whether the edges are those of objects, with few loose lines or specks."""
    if not outcome.layers or outcome.enclosing < 0.9 * outcome.edges:
        return False
    # Noise closes cells too, but they are not darker or brighter all round, and do not stand out.
    return outcome.debris <= 1 + outcome.layers / 10 and bool(
        np.median(np.abs(outcome.flux)) > 0.9 or candidates.typical_edge > 4 * candidates.quiet
    )


def _are_alike(one: Outcome, other: Outcome) -> bool:
    return other.layers == one.layers and other.enclosing > 0.95 * one.enclosing
