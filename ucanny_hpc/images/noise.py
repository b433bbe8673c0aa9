"""Estimates an image's noise from its flat parts: level, growth with the signal, correlation.

An outline is moved by the noise that survives the gradient filter, so the level is measured at
that scale, with second derivatives, which ignore shading. Comparing two such scales gives the
correlation. A 3 x 3 filter, which fits inside small objects, gives the growth with the signal.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.separable import correlate

_TILE, _TILES = 256, 3  # a larger image is sampled in 3 x 3 tiles
_FINEST = (np.array([1.0, -2.0, 1.0]),) * 2
_MIDDLE_SIGMA, _COARSE_SIGMA = 0.9, 1.7
_CORRELATIONS = np.concatenate([[0], np.arange(0.3, 3.01, 0.02)])
_LEVELS = 12
_FEWEST_PIXELS = 150
_FEWEST_TO_TELL = 5000  # in fewer pixels, a drawing of packed objects can pass for noise
_REACH = 2**16  # so that no pixel of 16 bits is left out
_EDGE_SDS = 4.0  # noise alone gives a gradient this large in 3 pixels of 10,000

Filter = tuple[np.ndarray, np.ndarray]
Window = tuple[slice, slice, slice]


class NoiseEstimate(NamedTuple):
    """variance = max(gain * (grey - offset), 0) + floor^2, correlated by a Gaussian kernel."""

    floor: float = 0.0
    gain: float = 0.0
    offset: float = 0.0
    correlation: float = 0.0


def correlation_kernel(correlation: float) -> np.ndarray:
    """A Gaussian of this SD whose squares sum to 1, so that it leaves the noise's SD as it is."""
    reach = math.floor(3.5 * correlation + 0.25)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(correlation, 0.1)) ** 2)
    return weights / math.sqrt(math.fsum(weights**2))


def estimate_noise(
    image: np.ndarray, mask: np.ndarray | None = None, correlation: float | None = None
) -> NoiseEstimate:
    """Return the noise of the pixels where `mask` is true, given its correlation if known.

    The channels of a (channel, y, x) image are taken to have the same noise.
    """
    tiles, measured = _tiles(image, np.broadcast_to(True if mask is None else mask, image.shape))
    measured &= _within_reach(tiles, measured)
    lowest, span = tiles[measured].min(), np.ptp(tiles[measured])
    if span == 0:
        return NoiseEstimate()
    unit = np.where(measured, (tiles - lowest) / span, 0.5).astype(np.float32)
    floor, gain, offset, found = _estimate(unit, measured, correlation)
    return NoiseEstimate(floor * span, gain * span, float(lowest + offset * span), found)


def _tiles(image: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a (tile, y, x) stack of the image, and one of where it is measured."""
    image, measured = (array.reshape(-1, *image.shape[-2:]) for array in (image, measured))
    windows = [
        _choose_window(image, measured, [np.s_[:, y, x] for y in rows for x in columns])
        for rows in _spans(image.shape[1])
        for columns in _spans(image.shape[2])
    ]
    windows = [window for window in windows if measured[window].any()]
    tiles = np.concatenate([image[window] for window in windows], dtype=np.float64)
    return tiles, np.concatenate([measured[window] for window in windows])


def _spans(size: int) -> list[list[slice]]:
    """For each third of an axis, places for a tile: its middle, then enough to cover it."""
    if size <= _TILE * _TILES:
        return [[slice(None)]]
    thirds = []
    for k in range(_TILES):
        middle = (2 * k + 1) * size // (2 * _TILES) - _TILE // 2
        first, last = k * size // _TILES, (k + 1) * size // _TILES - _TILE
        starts = middle, *range(first, last, _TILE), last
        thirds.append([slice(start, start + _TILE) for start in starts])
    return thirds


def _choose_window(image: np.ndarray, measured: np.ndarray, windows: list[Window]) -> Window:
    """The first window, unless a mask or padding leaves it under half of what another holds."""

    def content(window: Window) -> float:
        # Blank pixels count for a little, so that a mask over nothing else is still found.
        return np.mean(measured[window] * np.where(_blank(image[window]), 1e-6, 1)).item()

    first = content(windows[0])
    best = windows[0] if first >= 0.5 else max(windows, key=content)
    return best if content(best) > 2 * first else windows[0]


def _within_reach(tiles: np.ndarray, measured: np.ndarray) -> np.ndarray | bool:
    """Leave out values so far from the rest that single precision could not hold both."""
    values = tiles[measured & ~_blank(tiles)]
    if not values.size or (spread := _spread(values)) <= 1e-13 * np.ptp(values):
        return True  # a drawing, whose flat parts differ only by rounding
    return np.abs(tiles - _quantile(values, 0.5)) <= _REACH * spread


def _spread(values: np.ndarray) -> float:
    return _quantile(values, 0.95) - _quantile(values, 0.05)


def _quantile(values: np.ndarray, share: float) -> float:
    """The nearest value. NumPy's own, which interpolates, takes ten times as long."""
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


def _estimate(tiles: np.ndarray, measured: np.ndarray, correlation: float | None) -> NoiseEstimate:
    live = _shrink(measured & ~_blank(tiles), 1)
    if np.count_nonzero(_shrink(live, 3)) < min(_FEWEST_PIXELS, 0.02 * np.count_nonzero(measured)):
        return NoiseEstimate()
    much_is_blank = np.count_nonzero(live) < 0.7 * np.count_nonzero(_shrink(measured, 1))
    unclipped = live & ~_clipped(tiles)
    usable = unclipped if np.count_nonzero(_shrink(unclipped, 3)) > _FEWEST_PIXELS else live
    if not usable.any():
        return NoiseEstimate()

    level = correlate(tiles, *[_derivative(_COARSE_SIGMA, 0)] * 2)
    gradient = _energy(tiles, _derivatives(_COARSE_SIGMA, 1))
    finest = _energy(tiles, [_FINEST]) / _gain([_FINEST], 0)
    gentle = gradient <= max(_first_limit(gradient[usable]), 0.04 * _quantile(gradient, 0.99))
    plain = _shrink(gentle, 2) & usable
    if np.count_nonzero(plain) < _FEWEST_PIXELS:
        if much_is_blank:
            return NoiseEstimate()  # nothing but edges and blanks: a drawing
        plain = usable & (gradient <= _quantile(gradient[usable], 0.3))

    shape = _growth(level[plain], finest[plain])
    dark = measured & ~unclipped & (level < 0.02)
    if not shape.gain and _lit_on_black(level[plain], finest[plain], finest[dark]):
        shape = NoiseEstimate(floor=0.1, gain=1 / float(np.median(level[plain])))
    relative = np.maximum(shape.gain * (level - shape.offset), 0) + shape.floor**2
    flat = _away_from_edges(gradient / relative, usable)
    white = _trimmed_mean((finest / relative)[plain])
    variance, found = _level_and_correlation(tiles, relative, flat, white, correlation)
    # If no edge stands out from this noise, it may be the objects themselves.
    doubtful = flat.any() and _edge_limit(gradient[flat]) > 0.25 * _strong_edge(gradient[usable])
    maybe_drawn = much_is_blank and np.count_nonzero(flat) < _FEWEST_TO_TELL
    if doubtful and (maybe_drawn or found > 2.7 or not _is_like_noise(gradient[flat])):
        variance, found = _from_finest(white, correlation)
    if variance * _quantile(relative, 0.5) <= (1e-6 * max(_spread(tiles[live]), 1 / _REACH)) ** 2:
        return NoiseEstimate()  # the rounding of single precision
    floor, gain = shape.floor * math.sqrt(variance), shape.gain * variance
    return NoiseEstimate(floor, gain, shape.offset, found)


def _level_and_correlation(
    tiles: np.ndarray, relative: np.ndarray, flat: np.ndarray, white: float, given: float | None
) -> tuple[float, float]:
    """Return the variance, in units of `relative`, and the correlation."""
    count = np.count_nonzero(flat)
    if count < max(_FEWEST_PIXELS, flat.size // 200):
        return _from_finest(white, given)
    middle, coarse = (
        _trimmed_mean((_energy(tiles, _derivatives(sigma, 2)) / relative)[flat])
        for sigma in (_MIDDLE_SIGMA, _COARSE_SIGMA)
    )
    filters = _derivatives(_COARSE_SIGMA, 2)
    # Three standard errors of the coarse estimate, and a margin for what edges leak into it.
    if not given and abs(coarse / _gain(filters, 0) - white) <= (0.08 + 12 / count**0.5) * white:
        return white, 0
    if given is None:
        given = float(np.interp(coarse / max(middle, 1e-30), _scale_ratios(), _CORRELATIONS))
        given = round(given, 2) if given >= _CORRELATIONS[1] else 0
    return coarse / _gain(filters, given), given


def _from_finest(white: float, given: float | None) -> tuple[float, float]:
    return white * _gain([_FINEST], 0) / _gain([_FINEST], given or 0), given or 0


def _growth(level: np.ndarray, energy: np.ndarray) -> NoiseEstimate:
    """Fit variance against grey level, up to a factor. It is constant unless clearly not."""
    lowest, highest = _quantile(level, 0.001), _quantile(level, 0.999)
    group = ((level - lowest) * (_LEVELS / max(highest - lowest, 1e-9))).clip(0, _LEVELS - 1)
    group = group.astype(np.uint8)
    members = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum())
    rows = [(level[m].mean(), _trimmed_mean(energy[m]), len(m)) for m in members if len(m) > 40]
    grey, variance, count = np.reshape([row for row in rows if row[1] > 0], (-1, 3)).T
    if len(grey) < 2:
        return NoiseEstimate(floor=1)
    variance = variance / variance.mean()
    # Neighbouring responses overlap, so there are fewer than they seem.
    error = np.maximum(variance, 0.02) * np.sqrt(8 / count + 0.03**2)
    (gain, intercept), covariance = np.polyfit(grey, variance, 1, w=1 / error, cov="unscaled")
    quietest, noisiest = np.sort(intercept + gain * grey[[0, -1]])
    if abs(gain) < 4 * math.sqrt(covariance[0, 0]) or noisiest < 1.2 * quietest:
        return NoiseEstimate(floor=1)
    floor = max(variance.min(), 0.02) / 4
    return NoiseEstimate(math.sqrt(floor), float(gain), float((floor - intercept) / gain))


def _lit_on_black(level: np.ndarray, energy: np.ndarray, dark_energy: np.ndarray) -> bool:
    """Whether the background is blank for want of photons, and only the objects are noisy."""
    dimmest, brightest = np.quantile(level, (0.05, 0.95))
    if len(dark_energy) < len(energy) or dimmest < 0.5 * brightest:
        return False
    return bool(dark_energy.mean() < 0.1 * energy.mean())


def _edge_limit(squared_gradient: np.ndarray) -> float:
    # Half the squared gradient of noise is exponential; edges hardly reach its lowest tenth.
    variance = _quantile(squared_gradient, 0.1) / (-2 * math.log(0.9))
    return _EDGE_SDS**2 * variance


def _strong_edge(squared_gradient: np.ndarray) -> float:
    return 0.36 * _quantile(squared_gradient, 0.999)


def _first_limit(squared_gradient: np.ndarray) -> float:
    """Where objects leave no flat ground, the strongest edges must still count as edges."""
    return min(_edge_limit(squared_gradient), _strong_edge(squared_gradient))


def _is_like_noise(squared_gradient: np.ndarray) -> bool:
    """Whether the quantiles are near an exponential's, as those of packed objects are not."""
    shares = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    scales = np.array([_quantile(squared_gradient, share) for share in shares]) / -np.log1p(-shares)
    return bool(scales.max() < 1.3 * scales.min())


def _away_from_edges(squared_gradient: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Redraw the limit from what passed it. Noise passes again; the skirts of edges dwindle."""
    limit = _first_limit(squared_gradient[usable])
    for _ in range(4):
        flat = _shrink(usable & (squared_gradient <= limit), 3)
        if np.count_nonzero(flat) < _FEWEST_PIXELS:
            return flat
        limit = _edge_limit(squared_gradient[flat])
    return flat


def _trimmed_mean(energy: np.ndarray) -> float:
    """The mean of squared responses, without hot pixels.

    Runs of neighbours are averaged first, since most single responses to coarsely quantised
    noise are zero, and so is their median.
    """
    runs = np.add.reduceat(energy, starts := np.arange(0, len(energy), 32))
    runs = runs / np.diff(starts, append=len(energy))
    return float(runs[runs <= 6 * _quantile(runs, 0.6)].mean())


def _blank(tiles: np.ndarray) -> np.ndarray:
    """Padding, saturation and drawings: wherever 7 x 7 pixels are all the same."""
    same = np.zeros(tiles.shape, bool)
    corner = tiles[:, :-1, :-1]
    same[:, :-1, :-1] = (corner == tiles[:, 1:, :-1]) & (corner == tiles[:, :-1, 1:])
    return ~_shrink(~_shrink(same, 3), 4, outside=True)


def _clipped(tiles: np.ndarray) -> np.ndarray:
    """Around the darkest or brightest value, if pixels pile up on it."""
    extreme = np.zeros(tiles.shape, np.float32)
    for depth in tiles, 1 - tiles:
        second = depth.min(where=depth > 0, initial=1)
        if np.count_nonzero(depth == 0) > np.count_nonzero(depth == second):
            extreme[depth == 0] = 1
    return correlate(extreme, *[np.full(7, 1 / 7)] * 2) > 0.05 if extreme.any() else extreme > 0


def _shrink(region: np.ndarray, pixels: int, *, outside: bool = False) -> np.ndarray:
    """Erode with a square."""
    region = np.pad(region, ((0, 0), (pixels, pixels), (pixels, pixels)), constant_values=outside)
    for _ in range(2 * pixels):
        region = region[:, 1:] & region[:, :-1]
        region = region[:, :, 1:] & region[:, :, :-1]
    return region


@functools.cache
def _derivative(sigma: float, order: int) -> np.ndarray:
    gaussian = correlation_kernel(sigma) / correlation_kernel(sigma).sum()
    return np.convolve(gaussian, ([1], [-0.5, 0, 0.5], [1, -2, 1])[order])


def _derivatives(sigma: float, order: int) -> list[Filter]:
    along, across = _derivative(sigma, order), _derivative(sigma, 0)
    return [(along, across), (across, along)]


def _energy(tiles: np.ndarray, filters: list[Filter]) -> np.ndarray:
    return functools.reduce(np.add, (np.square(correlate(tiles, *masks)) for masks in filters))


def _gain(filters: list[Filter], correlation: float) -> float:
    """The mean of `_energy` for noise of unit variance."""
    kernel = correlation_kernel(correlation)
    return sum(math.prod(np.sum(np.convolve(m, kernel) ** 2) for m in masks) for masks in filters)


@functools.cache
def _scale_ratios() -> list[float]:
    middle, coarse = _derivatives(_MIDDLE_SIGMA, 2), _derivatives(_COARSE_SIGMA, 2)
    return [_gain(coarse, value) / _gain(middle, value) for value in _CORRELATIONS]
