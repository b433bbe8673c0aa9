"""Searches for the blur and the thresholds that suit an image.

The least blur that the noise allows gives the best areas. If at that blur the image is *plain*,
with a clear step between its noise and edges that all close, every region is taken as it is.
Otherwise blurs and thresholds are tried in turn, and those that find the network's objects win.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ucanny_hpc.edges.filters import EVOLVED
from ucanny_hpc.finding.candidates import Candidates, Outcome
from ucanny_hpc.finding.overlaps import best_overlaps
from ucanny_hpc.finding.sighting import sight
from ucanny_hpc.images.pixels import Pixels
from ucanny_hpc.settings.inputs import reference_values
from ucanny_hpc.settings.limits import MAX_SIGMA
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import is_auto, rounded

RANGE = 0.15  # either side of the chosen blur and thresholds
LOW_OVER_HIGH = 1 / 3
_PLAIN_LOW_OVER_HIGH = 1 / 2  # a plain image has no weak stretches to follow, only noise
_TEXTURE = 0.9
_STARK = 1 / 15
_SMALL = 0.25  # of the typical object's area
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


def fill(settings: Settings, **chosen: Any) -> Settings:
    """Return the settings with these values in place of "auto"."""
    return settings.replace(**{k: v for k, v in chosen.items() if is_auto(getattr(settings, k))})


def bridge_for(sigma: float) -> int:
    """Blur, ours and that of the optics, opens a gap a few SD long wherever edges meet."""
    return min(round(4 * sigma) + 6, 1000)


def speck_area(sigma: float, settings: Settings) -> float:
    """A little more than the area that the blur gives a single pixel."""
    return 5 * (sigma**2 + settings.rebin**2)


class Search:
    """Settings that the user gave are kept, and the others are tried."""

    def __init__(self, pixels: Pixels, settings: Settings) -> None:
        self._pixels, self._settings = pixels, settings
        self._free_sigma, self._free_thresholds = settings.sigma == "auto", settings.high == "auto"
        least = min(_LEAST_SIGMA * settings.rebin, MAX_SIGMA / 4)
        self._sigma, self._low, self._high = reference_values(
            fill(settings, sigma=least, low=0, high=0)
        )

    def plain(self) -> Choice | None:
        first = self._first
        if not (plain := self._if_plain(first)):
            return None
        if self._free_sigma and self._free_thresholds:
            typical = first.typical_edge / _TYPICAL_EDGE / _softness(plain)
            second = self._blur_for(first, min(typical, plain.strength.min() / _FAINTEST_EDGE))
            better = None if second is first else self._if_plain(second)
            plain = better if better and better.layers == plain.layers else plain
        return Choice(plain.sigma, plain.low, plain.high, 0, self._speck(plain.sigma))

    def is_stark(self, choice: Choice) -> bool:
        """Whether the edges are all of a kind, where smooth shading would pass a low threshold."""
        return choice.high > _STARK * self._first.strong_edge

    def choose(self) -> Choice:
        if plain := self.plain():
            return plain
        first, (found,) = self._first, sight(self._pixels, threads=self._settings.local_threads)
        high = _CLEAR_OF_NOISE * max(first.noise, first.quiet)
        best = Choice(first.sigma, LOW_OVER_HIGH * high, high, 0, self._speck(first.sigma))
        rated = [(0.0, best), *self._rated_choices(found.labels)]
        return max(rated, key=lambda pair: pair[0])[1]

    @functools.cached_property
    def _first(self) -> Candidates:
        least = self._at(self._sigma)
        return (
            self._blur_for(least, least.typical_edge / _TYPICAL_EDGE) if self._free_sigma else least
        )

    def _rated_choices(self, wanted: np.ndarray) -> Iterator[tuple[float, Choice]]:
        """Rate each choice by its overlaps with the wanted objects, at both ends of its range."""
        if not (areas := np.bincount(wanted.ravel())[1:] * self._settings.rebin**2).size:
            return
        sigma, widest = self._first.sigma, min(math.sqrt(np.median(areas)) / 8, MAX_SIGMA / 2)
        while True:
            least = max(self._speck(sigma), min(_SMALL * np.median(areas), areas.min() / 2))
            candidates, lowest = self._at(sigma, least), 0.0
            if self._free_thresholds:
                lowest = max(_ABOVE_NOISE * candidates.quiet, candidates.strong_edge / 100)
            for low, high in self._thresholds(candidates, lowest, LOW_OVER_HIGH):
                rating = 0.0
                for sample, factor in enumerate((1 - RANGE, 1 + RANGE)):
                    level = factor if self._free_thresholds else 1
                    found, count = candidates.objects(level * low, level * high, sample)
                    overlaps = best_overlaps(wanted, found)[0]
                    rating += overlaps[overlaps > 0.5].sum() / (count + len(areas))
                # Between equals, blur least.
                yield rating * sigma**-0.1, Choice(sigma, low, high, _TEXTURE, least)
            if not self._free_sigma or (sigma := rounded(sigma * _SIGMA_STEP)) > widest:
                return

    def _speck(self, sigma: float) -> float:
        return speck_area(sigma, self._settings)

    def _at(self, sigma: float, min_area: float | None = None) -> Candidates:
        """With no `min_area`, as a plain image: it is one or not whatever size the user wants."""
        settings = self._settings if min_area else self._settings.replace(min_area="auto")
        rules = {"bridge": bridge_for(sigma), "min_area": min_area or self._speck(sigma)}
        settings = fill(settings, texture=_TEXTURE if min_area else 0, **rules)
        return Candidates(self._pixels, settings, sigma)

    def _blur_for(self, candidates: Candidates, tolerable_noise: float) -> Candidates:
        """Blur more if there is too much noise. Edges gain on it about as fast as sigma grows."""
        wanted = candidates.sigma * candidates.noise / max(tolerable_noise, 1e-300)
        most = self._sigma * _MOST_PLAIN_SIGMA / _LEAST_SIGMA
        sigma = rounded(min(wanted, most * (1.25 if self._settings.filter in EVOLVED else 1)))
        return self._at(sigma) if sigma > 1.05 * candidates.sigma else candidates

    def _thresholds(
        self, candidates: Candidates, lowest: float, ratio: float
    ) -> Iterator[tuple[float, float]]:
        """Yield rising low and high thresholds, up to the strongest edges."""
        if not self._free_thresholds:
            yield self._low, self._high
        elif 0 < lowest < (highest := candidates.strong_edge):
            step = max(_THRESHOLD_STEP, (highest / lowest) ** (1 / _MOST_THRESHOLDS))
            for rung in range(math.ceil(math.log(highest / lowest, step))):
                yield ratio * lowest * step**rung, lowest * step**rung

    def _if_plain(self, candidates: Candidates) -> Outcome | None:
        """Return the outcome of thresholds well above the noise and well below every edge."""
        lowest = 0.0
        if self._free_thresholds:
            edge = candidates.typical_edge
            lowest = max(min(_CLEAR_OF_NOISE * candidates.noise, edge / 2), edge / 25)
        pairs = self._thresholds(candidates, lowest, _PLAIN_LOW_OVER_HIGH)
        attempts = (candidates.attempt(*pair) for pair in pairs)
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
        return same[max(len(same) - 3, (len(same) - 1) // 2)] if len(same) > 1 else None


def _softness(outcome: Outcome) -> float:
    """An edge that is wider than the blur has a flatter peak, which noise moves further."""
    return max(1, float(np.median(outcome.edge_variance)) / (1.6 * outcome.sigma**2 + 0.7))


def _is_clean(outcome: Outcome, candidates: Candidates) -> bool:
    """Whether the edges are those of objects, with few loose lines or specks."""
    # With no noise, exact ties leave a second row of edge pixels that encloses nothing.
    if not outcome.layers or outcome.enclosing < (0.9 if candidates.noise else 0.6) * outcome.edges:
        return False
    # Noise closes cells too, but they are not darker or brighter all round, and do not stand out.
    return outcome.debris <= 1 + outcome.layers / 10 and bool(
        np.median(np.abs(outcome.flux)) > 0.9 or candidates.typical_edge > 4 * candidates.quiet
    )


def _are_alike(one: Outcome, other: Outcome) -> bool:
    return other.layers == one.layers and other.enclosing > 0.95 * one.enclosing
