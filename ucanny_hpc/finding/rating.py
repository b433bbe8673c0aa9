"""Rates what a choice of settings found, with no knowledge of the truth."""

import numpy as np

from ucanny_hpc.finding.candidates import Outcome

# Regions below this fraction of the typical object's area must look like objects to count.
_SMALL = 0.25
# One large body must not hide its parts, so this share of the image is never small.
_ALWAYS_LARGE = 0.003
_FEWEST_SMALL = 3  # fewer do not show that the population goes on down
# A region less convincing than this counts against the settings.
_DOUBT = 0.3


def rate(outcome: Outcome) -> float:
    """Return more for many large, convincing objects, and less for each doubtful region."""
    return float(((_conviction(outcome) - _DOUBT) * _weight(outcome))[_counted(outcome)].sum())


def counted_sizes(outcome: Outcome) -> np.ndarray:
    return outcome.size[_counted(outcome)]


def _counted(outcome: Outcome) -> np.ndarray:
    return outcome.size >= _SMALL * _typical_size(outcome)


def _typical_size(outcome: Outcome) -> float:
    """Return the median area, with large and convincing objects given more weight."""
    order = np.argsort(outcome.size)
    weights = np.cumsum((_conviction(outcome) * _weight(outcome))[order])
    if not weights.any():
        return 0.0
    return float(outcome.size[order[np.searchsorted(weights, weights[-1] / 2)]])


def smallest_object(outcome: Outcome, image_area: float) -> float:
    """Return a limit on area that keeps small regions as far down as most are plainly objects."""
    limit = min(_SMALL * _typical_size(outcome), _ALWAYS_LARGE * image_area)
    large = outcome.size >= limit
    plain = (_conviction(outcome) > 0.9) & (
        outcome.strength > 0.6 * np.median(outcome.strength[large])
    )
    descending = np.argsort(-outcome.size)[large.sum() :]
    balance = np.cumsum(np.where(plain[descending], 1, -1))
    if balance.max(initial=0) < _FEWEST_SMALL:
        return _between_sizes(outcome.size, limit)
    return _between_sizes(outcome.size, 0.9 * float(outcome.size[descending[balance.argmax()]]))


def _between_sizes(sizes: np.ndarray, limit: float) -> float:
    """Lower a limit to where it is furthest from any region, so that few flicker across it."""
    steps = np.linspace(1, 0.6, 21) * limit
    distances = np.abs(np.log(sizes / steps[:, np.newaxis])).min(axis=1)
    return float(steps[np.minimum(distances, 0.25).argmax()])


def _conviction(outcome: Outcome) -> np.ndarray:
    """1 for an ellipse that is brighter, or darker, than its surroundings all the way round."""
    compact = np.interp(outcome.roundness, (0.85, 0.99), (0, 1))
    return compact * np.interp(np.abs(outcome.flux), (0.6, 1), (0, 1))


def _weight(outcome: Outcome) -> np.ndarray:
    """Between outline and area: noise gains little by its numbers, and a cluster by its size."""
    return outcome.size**0.75
