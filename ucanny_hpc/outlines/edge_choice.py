"""Reads the kind of edge from the profiles, and says how far it moves each outline.

Models are weighed by their evidence. Where several fit alike, their disagreement is uncertainty.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ucanny_hpc.outlines.asymmetry import (
    chi_squared,
    has_both_sides,
    is_telling,
    measure_asymmetry,
    two_kinds,
    two_misfits,
)
from ucanny_hpc.outlines.edge_fitting import CONTRAST, OFFSET, EdgeModel, Fit, Whitener, whitener
from ucanny_hpc.outlines.edge_models import (
    BLUR,
    HALF_SEEN_BLUR,
    KINDS,
    Response,
    clipped,
    linear,
    transfer_curve,
)
from ucanny_hpc.outlines.pooling import pooled
from ucanny_hpc.outlines.profiles import MOST_FITTED, Profiles
from ucanny_hpc.outlines.table import EDGES

_PLAIN_BELOW = 9.0  # a chi-squared that a step exceeds three times in a hundred
_SATURATED, _FLAGGED = 0.03, 0.2  # of a profile's pixels: for the models, and for people
_KIND_ODDS = {"step": 1.0, "shaded": 0.02, "sphere": 0.5, "rim": 0.1}
_ODDS_IF_HIDDEN = {"step": 1.0, "sphere": 0.005}
_SRGB_SIGNS = {"falls": 4.0, "level": 0.2, "rises": 0.01}
_CLEAR_CHANGE = 0.3  # in the logarithm of the noise's variance
_LEAST_WEIGHT, _NO_ODDS = 0.05, 0.005
_HOPELESS = 100.0  # a chi-squared that no further rounds make up
_FULL, _GOLDEN_RATIO = 0.9, (1 + 5**0.5) / 2
# Assumed, since no real object has a known boundary: the share of a move that is in doubt where the
# profiles are far from the model's, and the RMS misfit, over the contrast, at which half of it is.
_MOST_IN_DOUBT, _POOR_FIT = 0.7, 0.03
_MOST_UNLIKE = 25.0  # so that one stray object does not decide
_MISFIT_FREEDOM = 5  # what no model has is smooth, and so as good as a few numbers


class Camera(NamedTuple):
    """What is known of the instrument."""

    edge: str  # one of KINDS, or "auto"
    response: str | float  # "linear", "srgb", a gamma, or "auto"
    white: float
    srgb_odds: float  # against a linear response, if it is not known
    limits: tuple[float, float]  # the image's least and greatest value


class EdgeFindings(NamedTuple):
    """By ring."""

    offset: np.ndarray  # of the true boundary, outward
    own_u: np.ndarray
    shared_u: np.ndarray
    modelled: np.ndarray  # the weight of the models other than a plain step
    kind: np.ndarray  # the likeliest, as its place in EDGES
    encoded: np.ndarray  # whether its response is not linear
    fitted: np.ndarray  # (ring, depth): its grey levels
    saturated: np.ndarray


class _Candidate(NamedTuple):
    kind: str
    response: str | float
    clips: bool
    odds: float

    @property
    def is_plain(self) -> bool:
        return (self.kind, self.response, self.clips) == ("step", "linear", False)


def _plain_findings(profiles: Profiles) -> EdgeFindings:
    rings, rise = len(profiles.blur), ndtr(profiles.depths / profiles.blur[:, np.newaxis])
    step = profiles.contrast[:, np.newaxis] * rise
    step += np.average(profiles.values - step, 1, profiles.weights + 1e-300, keepdims=True)
    kind, (encoded, saturated) = np.zeros(rings, np.uint8), np.zeros((2, rings), bool)
    return EdgeFindings._make([*np.zeros((4, rings)), kind, encoded, step, saturated])


def find_edges(profiles: Profiles, eligible: np.ndarray, camera: Camera) -> EdgeFindings:
    """Rings that show no whole profile take after the others of their polarity."""
    findings = _plain_findings(profiles)
    seen = eligible & has_both_sides(profiles) & (profiles.contrast != 0)
    at_limit = profiles.clipped > _SATURATED
    # Where both sides are clipped, nothing is left to extrapolate from.
    sides = np.where(at_limit.all(axis=1), 0, at_limit @ np.array([-1, 1]))
    findings.saturated[:] = profiles.clipped.max(axis=1, initial=0) > _FLAGGED
    for bright in (True, False):
        alike = (profiles.contrast > 0) == bright
        for side in np.unique(sides[seen & alike]).tolist():
            group = np.flatnonzero(seen & alike & (sides == side))
            for rings, found in _by_kind(profiles, group, camera, side):
                for column, values in zip(findings, found or (), strict=False):
                    column[rings] = values
        unseen, lenders = eligible & alike & ~seen & (profiles.contrast != 0), seen & alike
        if unseen.any() and lenders.any():
            typical = np.flatnonzero(lenders)[
                np.argsort(findings.offset[lenders])[lenders.sum() // 2]
            ]
            for column in findings[:-2]:
                column[unseen] = column[typical]
            findings.own_u[unseen] = np.hypot(
                findings.own_u[typical], findings.offset[lenders].std()
            )
    return findings


def _by_kind(
    profiles: Profiles, rings: np.ndarray, camera: Camera, side: int
) -> list[tuple[np.ndarray, EdgeFindings | None]]:
    own = profiles.take(rings)
    if not (second := two_kinds(measure_asymmetry(own))).any():
        found = _weigh(own, rings, camera, side)
        if not (found and (second := two_misfits(own, found.fitted)).any()):
            return [(rings, found)]
    kinds = rings[second], rings[~second]
    return [(some, _weigh(profiles.take(some), some, camera, side)) for some in kinds]


def _srgb_sign(profiles: Profiles) -> float:
    """Return the factor by which the noise on the two sides changes the odds of sRGB.

    A detector's noise never falls as the light rises, but after that curve it seldom fails to.
    A negative's falls too, so that only evens the odds.
    """
    pixels, squares = profiles.grain.sum(axis=0).T
    if not squares.all():
        return 1.0
    rise = np.diff(np.log(squares / pixels)).item()
    least = _CLEAR_CHANGE + 2.5 * np.sqrt((4 / pixels).sum())  # neighbouring differences overlap
    return _SRGB_SIGNS["rises" if rise > least else "falls" if rise < -least else "level"]


def _candidates(camera: Camera, side: int, hidden: bool) -> Iterator[_Candidate]:
    """`hidden` says that saturation leaves little of the inside by which to tell the kinds."""
    responses = {camera.response: 1.0}
    if camera.response == "auto":
        responses = {"linear": 1.0, "srgb": camera.srgb_odds}
    kinds = {camera.edge: 1.0}
    if camera.edge == "auto":
        kinds = _ODDS_IF_HIDDEN if hidden else _KIND_ODDS
    for (kind, odds), (response, times) in itertools.product(kinds.items(), responses.items()):
        # A sphere or a rim is seen by an instrument, unless the user says otherwise.
        is_seen = kind == "step" or response == "linear" or camera.response != "auto"
        if is_seen and times > _NO_ODDS:
            yield _Candidate(kind, response, side != 0, odds * times)


def _fit(
    profiles: Profiles,
    camera: Camera,
    side: int,
    width: float,
    candidate: _Candidate,
    whiten: Whitener,
    start: Fit | None = None,
    held: bool = False,
) -> Fit:
    ends = [
        (profiles.depths * way > profiles.blur[:, np.newaxis]) * profiles.weights for way in (-1, 1)
    ]
    levels = np.array([np.average(profiles.values, 1, end) for end in ends])
    response: Response = linear
    if candidate.response != "linear":
        response, light_of = transfer_curve(candidate.response, camera.white)
        levels = light_of(levels)
    guess = np.stack([levels[0], levels[1] - levels[0], np.zeros(len(levels[0]))], axis=1)
    if side:
        response = clipped(response, camera.limits[side > 0], side, profiles.noise[:, np.newaxis])
        beyond = side * 0.5 * np.abs(guess[:, CONTRAST])  # the light goes on past the limit
        inside = beyond * guess[:, CONTRAST] > 0
        guess[:, :2] += np.where(inside, [0 * beyond, beyond], [beyond, -beyond]).T
    model = EdgeModel(KINDS[candidate.kind], HALF_SEEN_BLUR if side else BLUR, response, width)
    return model.fit(profiles, whiten, guess, start, held)


def _representatives(profiles: Profiles, rings: np.ndarray) -> np.ndarray:
    """Choose full profiles by their rings' numbers, so that a small change swaps few of them."""
    depths = (profiles.weights > 0).sum(axis=1)
    order = np.lexsort((rings * _GOLDEN_RATIO % 1, depths < _FULL * np.median(depths)))
    return np.sort(order[:MOST_FITTED])


def _weigh(profiles: Profiles, rings: np.ndarray, camera: Camera, side: int) -> EdgeFindings | None:
    """Return what the models make of rings of one kind, or None if they are plain steps."""
    hidden = bool(np.median(profiles.clipped.max(axis=1)) > _FLAGGED)
    camera = camera._replace(srgb_odds=camera.srgb_odds * (1 if side else _srgb_sign(profiles)))
    candidates, asymmetry = list(_candidates(camera, side, hidden)), measure_asymmetry(profiles)
    # A transfer curve bends a step too little for the test of symmetry.
    curved = camera.response == "auto" and camera.srgb_odds > 1
    symmetric = not curved and is_telling(asymmetry) and chi_squared(asymmetry) < _PLAIN_BELOW
    if candidates[0].is_plain and (len(candidates) == 1 or symmetric):
        return None
    profiles = profiles._replace(weights=profiles.weights / asymmetry.inflation)
    count, width = len(profiles.blur), float(np.median(profiles.blur))
    some = profiles.take(_representatives(profiles, rings))
    whiten = whitener(some, textured=True)
    fit_some = functools.partial(_fit, some, camera, side, width)
    fits = [fit_some(candidate, whiten) for candidate in candidates]
    closest = min(fits, key=lambda fit: fit.surprise)
    doubt = _doubt(some, closest)
    unsure = _share_in_doubt(some, closest, doubt)
    # Profiles that no model describes say less, so that what is believed beforehand counts.
    fits = [
        fit_some(candidate, lambda columns: whiten(columns) / np.sqrt(doubt), fit)
        if fit.surprise - closest.surprise < _HOPELESS * doubt
        else fit._replace(surprise=np.inf)
        for candidate, fit in zip(candidates, fits, strict=True)
    ]
    surprise = np.array([fit.surprise for fit in fits])
    odds = [one.odds * (doubt if one.kind == "shaded" else 1) for one in candidates]
    weights = np.exp((surprise.min() - surprise) / 2) * odds
    weights = np.where(weights > _LEAST_WEIGHT * weights.sum(), weights, 0)
    weights /= weights.sum()

    offsets, own_u = np.zeros((2, len(fits), count))
    for index in np.flatnonzero(weights):
        candidate, plain_noise = candidates[index], whitener(profiles, textured=False)
        fit = _fit(profiles, camera, side, width, candidate, plain_noise, fits[index], held=True)
        if index == weights.argmax():
            best, fitted = candidate, fit.predicted
        if not candidate.is_plain:
            freedom = np.maximum((profiles.weights > 0).sum(axis=1) - 3, 1)
            u = fit.offset_u * np.sqrt(np.maximum(fit.misfit / freedom * asymmetry.inflation, 1))
            offsets[index], own_u[index] = pooled(fit.own[:, OFFSET], u)
    offset = weights @ offsets
    within = 0 if best.is_plain else fits[weights.argmax()].shared_u ** 2
    # Shading is what is left when no physical model fits, so its move is as doubtful as it is long.
    shares = np.array([1 if one.kind == "shaded" else unsure for one in candidates])
    within += weights @ (shares * np.median(offsets, axis=1)) ** 2
    return EdgeFindings(
        offset,
        np.sqrt(weights @ own_u**2),
        np.sqrt(within + weights @ (offsets - offset) ** 2),
        np.full(count, weights @ [not one.is_plain for one in candidates]),
        np.full(count, list(EDGES).index(best.kind)),
        np.full(count, best.response != "linear"),
        fitted,
        profiles.clipped.max(axis=1) > _FLAGGED,
    )


def _doubt(profiles: Profiles, best: Fit) -> float:
    """Return how many times too sure the evidence is, given what even the best model misses."""
    seen = profiles.weights > 0
    scaled = np.sqrt(profiles.weights) * profiles.contrast[:, np.newaxis]
    residual, information = (scaled * best.residuals).sum(axis=0), (scaled**2).sum(axis=0)
    common, depths = (residual**2 / np.maximum(information, 1e-300)).sum(), seen.any(axis=0).sum()
    scattered = max(best.misfit.sum() / max(seen.sum() - 3 * len(seen), 1), 1e-9)
    excess = common - scattered * (depths + 2 * np.sqrt(2 * depths))
    # Objects that miss by more, or less, than chance allows are not all of this model's kind.
    freedom = np.maximum(seen.sum(axis=1) - 3, 1)
    unlike = np.minimum((best.misfit / scattered - freedom) ** 2 / (2 * freedom), _MOST_UNLIKE)
    return (max(1.0, scattered) + max(excess, 0) / _MISFIT_FREEDOM) * max(1.0, unlike.mean())


def _share_in_doubt(profiles: Profiles, best: Fit, doubt: float) -> float:
    """Return the share of a model's move that is uncertain because the objects are not its kind."""
    misfit = best.misfit.sum() / (profiles.weights * profiles.contrast[:, np.newaxis] ** 2).sum()
    misfit *= (1 - 1 / doubt) ** 2  # less what is only noise
    return float(_MOST_IN_DOUBT * misfit / (misfit + _POOR_FIT**2))
