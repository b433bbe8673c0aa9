"""Fits one model of the edge to many profiles: shared constants, and three numbers a ring."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import ndtr

from ucanny_hpc.outlines.edge_models import BLUR, Constant, Kind, Response, line_spread
from ucanny_hpc.outlines.profiles import Profiles

OUTSIDE, CONTRAST, OFFSET = range(3)
_MOST_ROUNDS = 25
# A round is the last if it lowers chi-squared by less than this, or in a rough fit this share.
_SETTLED, _ROUGHLY = 0.05, 0.02
_FINER = 2  # the model's steps in one of the profile's
_NUDGE = 1e-3
_GRAIN = 1.5  # pixels: the SD over which texture is taken to be correlated, before the optics

Whitener = Callable[[np.ndarray], np.ndarray]  # of (ring, depth, column)


class Fit(NamedTuple):
    shared: np.ndarray
    own: np.ndarray  # (ring, 3): light outside and contrast, and how far out the boundary lies
    predicted: np.ndarray  # like the profiles' values
    residuals: np.ndarray  # and these too, made independent with a variance of 1
    surprise: float  # -2 ln of the evidence
    offset_u: np.ndarray  # by ring, at given constants
    shared_u: float  # of all offsets together, from the constants

    @property
    def misfit(self) -> np.ndarray:
        """Chi-squared by ring."""
        return (self.residuals**2).sum(axis=1)


def whitener(profiles: Profiles, textured: bool) -> Whitener:
    """Noise is independent from one depth to the next. Texture is smooth, and ends at the edge."""
    roots = np.sqrt(profiles.weights)[..., np.newaxis]
    if not (textured and profiles.texture.any()):
        return lambda columns: roots * columns
    depths, blur = profiles.depths, np.median(profiles.blur)
    grain = np.hypot(blur, _GRAIN)
    alike = np.exp(-(((depths - depths[:, np.newaxis]) / grain) ** 2) / 4)
    sides = [np.outer(side, side) * alike for side in ndtr(np.outer([-1, 1], depths) / blur)]
    # Such a field's SD is sqrt(2) grains of its slope. As much again is for coarser texture.
    covariance = np.tensordot((2 * grain * profiles.texture) ** 2, sides, 1)
    factor = np.linalg.cholesky(np.eye(len(depths)) + roots * covariance * roots.swapaxes(1, 2))
    matrix = np.linalg.inv(factor) * roots.swapaxes(1, 2)
    return lambda columns: matrix @ columns


class EdgeModel:
    """One kind of edge under one response, and what is believed of the rings before fitting."""

    def __init__(
        self, kind: Kind, blur: tuple[Constant, ...], response: Response, width: float
    ) -> None:
        self._kind, self._response, self._width = kind, response, width
        self.start, self._spread, self._least, self._most = np.array([*blur, *kind.constants]).T

    def _blurred(
        self, profiles: Profiles, shared: np.ndarray, offset: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return fine depths behind the true boundary, and there the blurred signal and its moment.

        Those are by row of `shared`, and by ring if the signal depends on its size.
        """
        step, margin = (profiles.depths[1] - profiles.depths[0]) / _FINER, 2 * self._width + 2
        first, last = (profiles.depths[0] - margin) / step, (profiles.depths[-1] + margin) / step
        seen = np.arange(int(first), int(last))
        inside = np.arange(int(last + (8 * self._width + 2) / step))
        # Where in each step a square root has its mean, since a sphere's edge is one.
        depths = step * (2 / 3 * np.diff(np.arange(len(inside) + 1) ** 1.5)) ** 2
        radius = np.maximum(profiles.radius[:, np.newaxis] + offset, 1)
        constants = shared.T[..., np.newaxis, np.newaxis]
        signal = self._kind.signal(depths, radius, profiles.depths[-1], constants[len(BLUR) :])
        apart = step * (np.arange(seen[0] - inside[-1], seen[-1] + 1) - 0.5)
        spread = step * line_spread(apart, self._width, constants)
        size = fft.next_fast_len(len(apart), True)
        spectra = fft.rfft(signal, size) * fft.rfft([spread, spread * apart], size)
        return step * seen, fft.irfft(spectra, size)[..., inside[-1] : len(apart)]

    def _predict(
        self, profiles: Profiles, shared: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the grey levels for each row of constants, and under the first their derivatives
        by each ring's own three numbers."""
        outside, contrast, offset = own.T[..., np.newaxis]
        fine, blurred = self._blurred(profiles, shared, offset)
        place = (profiles.depths + offset - fine[0]) / (fine[1] - fine[0])
        index = np.clip(place, 0, len(fine) - 2).astype(np.int64) + np.array([[[0]], [[1]]])
        ring = np.arange(blurred.shape[2])[:, np.newaxis]
        straight, bent = blurred.reshape(2, len(shared), -1).take(ring * len(fine) + index, axis=2)
        # Where a ring is convex, less of it lies deeper in: to first order, by the curvature there.
        curvature = profiles.curvature[:, np.newaxis]
        curvature = curvature / np.maximum(1 + curvature * (offset - fine[index]), 0.25)
        below, above = (straight + curvature / 2 * bent).swapaxes(0, 1)
        signal = below + (place - index[0]) * (above - below)
        rise = contrast * (above - below) / (fine[1] - fine[0])
        within_depth = rise * ((profiles.depths[1] - profiles.depths[0]) / np.sqrt(12))
        grey, slope = self._response(outside + contrast * signal, within_depth)
        return grey, np.stack([slope[0], slope[0] * signal[0], slope[0] * rise[0]], axis=2)

    def fit(
        self,
        profiles: Profiles,
        whiten: Whitener,
        guess: np.ndarray,
        start: Fit | None = None,
        held: bool = False,
    ) -> Fit:
        """Levenberg and Marquardt's method: roughly from a guess at `own`, or on from a `start`.

        If its constants are `held`, that may be a fit to other rings.
        """
        free, shared = len(self.start) * (not held), start.shared if start else self.start
        own = guess if held or not start else start.own
        size = np.abs(guess[:, CONTRAST]) + 1e-30
        # These only keep a ring with next to no pixels from running away.
        own_prior = (
            10 * np.stack([size, size, np.full(len(size), self._width + 1)], axis=1)
        ) ** -2.0
        prior, furthest = self._spread[:free] ** -2.0, 2 * self._width + 1.5

        def judge(shared: np.ndarray, own: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            (grey,), slopes = self._predict(profiles, shared[np.newaxis], own)
            cost = (whiten((profiles.values - grey)[..., np.newaxis]) ** 2).sum()
            cost += (
                prior @ (shared - self.start)[:free] ** 2 + (own_prior * (own - guess) ** 2).sum()
            )
            return cost, grey, slopes

        (cost, grey, slopes), damping = judge(shared, own), 1e-3
        for _ in range(_MOST_ROUNDS):
            nudged = shared + _NUDGE * np.eye(len(shared))
            changes = (self._predict(profiles, nudged, own)[0] - grey) / _NUDGE if free else []
            columns = whiten(np.dstack([slopes, *changes, profiles.values - grey]))
            normal = columns.swapaxes(1, 2) @ columns
            normal[:, range(3), range(3)] += own_prior
            normal[:, :3, -1] -= own_prior * (own - guess)
            before, stiffness = cost, prior
            if (at_bound := ((shared <= self._least) | (shared >= self._most))[:free]).any():
                step = _solve(normal, prior, prior * (shared - self.start), damping)[0]
                stiffness = np.where(at_bound & (step * (shared - self.start) > 0), 1e12, prior)
            for _ in range(5):
                step, own_step = _solve(
                    normal, stiffness, prior * (shared - self.start)[:free], damping
                )[:2]
                tried = np.clip(
                    shared + np.pad(step, (0, len(shared) - free)), self._least, self._most
                )
                tried_own = own + own_step
                tried_own[:, OFFSET] = np.clip(tried_own[:, OFFSET], -furthest, furthest)
                if (outcome := judge(tried, tried_own))[0] < cost:
                    (cost, grey, slopes), shared, own = outcome, tried, tried_own
                    damping /= 30
                    break
                damping = max(10 * damping, 1e-4)
            # A long stride may cross the valley, and gain as little as one along its floor.
            rough = not start and np.median(np.abs(own_step[:, OFFSET])) < 0.1 * self._width
            if before - cost < max(_SETTLED, _ROUGHLY * cost * rough):
                break
        _, _, precision, own_covariance, following = _solve(normal, prior, np.zeros(free), 0)
        lever = np.median(following[:, OFFSET], axis=0)
        # Each ring's own numbers are as free in one model as in another, so only these count.
        occam = np.linalg.slogdet(precision)[1] - np.log(prior).sum()
        return Fit(
            shared,
            own,
            grey,
            whiten((profiles.values - grey)[..., np.newaxis])[..., 0],
            float(cost - (own_prior * (own - guess) ** 2).sum() + occam),
            np.sqrt(own_covariance[:, OFFSET, OFFSET]),
            float(np.sqrt(lever @ np.linalg.solve(precision, lever))),
        )


def _solve(
    normal: np.ndarray, prior: np.ndarray, pull: np.ndarray, damping: float
) -> tuple[np.ndarray, ...]:
    """Eliminate each ring's own numbers, solve for the constants, and substitute back.

    Return both steps, the constants' precision, and the own numbers' covariances and slopes.
    """
    own_covariance = np.linalg.inv(normal[:, :3, :3] * (1 + damping * np.eye(3)))
    following = own_covariance @ normal[:, :3, 3:]
    reduced = (normal[:, 3:-1, 3:] - normal[:, 3:-1, :3] @ following).sum(axis=0)
    precision = reduced[:, :-1] * (1 + damping * np.eye(len(prior))) + np.diag(prior)
    step = np.linalg.solve(precision, reduced[:, -1] - pull)
    own_step = following[..., -1] - following[..., :-1] @ step
    return step, own_step, precision, own_covariance, following[..., :-1]
