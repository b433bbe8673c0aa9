"""The gradient that the filter would give if polygons were the objects' true boundaries.

The gradient of a uniform object lies wholly on its boundary. Blurred, it is the sum over the sides
of contrast x normal x length x the blur, which is the filter's own masks and Gaussian optics.
"""

import math

import numpy as np

from ucanny_hpc.compiled.jit import entry, int64, unsigned
from ucanny_hpc.edges.filters import chains, combined
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.outlines.probes import Probes

_LEVELS, _ENTRIES = 384, 384
_REACH = 3.8  # in SD of the whole blur
LEAST_OPTICS = -0.3  # sharpening can leave an edge narrower than the filter's own


class Blur:
    """The masks as smooth functions of distance, under each of many variances of the optics."""

    def __init__(self, masks: np.ndarray, filter_variance: float, most_optics: float) -> None:
        self._filter_variance = filter_variance
        least = max(filter_variance + LEAST_OPTICS, filter_variance / 2)
        self._variances = np.geomspace(least, filter_variance + most_optics, _LEVELS)
        along, across = (combined(chain).astype(np.float64) for chain in chains(masks))
        offsets = np.arange(len(along)) - len(along) // 2
        # A mask with long tails is wider than its peak.
        self._tails = max(across @ offsets**2 - filter_variance, 0)
        period = 2.5 * _REACH * math.sqrt(self._variances[-1] + self._tails)
        self.per_pixel = _ENTRIES / period
        frequencies = 2 * np.pi * np.fft.rfftfreq(_ENTRIES, 1 / self.per_pixel)
        frequencies = frequencies[frequencies < np.pi]
        waves = np.exp(1j * np.outer(offsets, frequencies))
        # The derivative passes from the mask to the object.
        summed = np.append(1, (along @ waves)[1:] / (1j * frequencies[1:]))
        optics = np.exp(-np.outer(self._variances - filter_variance, frequencies**2) / 2)
        spectra = optics[:, np.newaxis] * np.stack([summed, across @ waves])
        tables = np.fft.fftshift(np.fft.irfft(spectra, _ENTRIES), axes=-1) * self.per_pixel
        self.tables = np.ascontiguousarray(tables.swapaxes(1, 2), np.float32)

    def levels(self, optics: np.ndarray) -> np.ndarray:
        level = np.interp(optics + self._filter_variance, self._variances, np.arange(_LEVELS))
        return np.round(level).astype(np.int64)

    def reach(self, optics: np.ndarray) -> np.ndarray:
        return _REACH * np.sqrt(self._variances[self.levels(optics)] + self._tails)


@entry
def _add_sides(
    places: np.ndarray,
    strengths: np.ndarray,
    levels: np.ndarray,
    reaches: np.ndarray,
    tables: np.ndarray,
    per_pixel: float,
    cell: float,
    directory: np.ndarray,
    targets: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add each side's gradient to the targets near it, which are sorted by their cells."""
    rows, columns, middle = directory.shape[0], directory.shape[1] - 1, tables.shape[1] // 2
    for side in range(len(places)):
        place, strength, reach = places[side], strengths[side], reaches[side]
        by_y, by_x = tables[levels[side, 0]], tables[levels[side, 1]]
        left = min(max(int64((place.real - reach) / cell), 0), columns)
        right = min(max(int64((place.real + reach) / cell) + 1, 0), columns)
        top, bottom = int64((place.imag - reach) / cell), int64((place.imag + reach) / cell) + 1
        for row in range(max(top, 0), min(bottom, rows)):
            for k in range(unsigned(directory[row, left]), unsigned(directory[row, right])):
                apart = targets[k] - place
                if max(abs(apart.imag), abs(apart.real)) < reach:
                    y, x = apart.imag * per_pixel + middle, apart.real * per_pixel + middle
                    i, j = unsigned(int64(y)), unsigned(int64(x))
                    y, x, one = y - int64(y), x - int64(x), unsigned(1)
                    along_y = by_y[i, 0] + y * (by_y[i + one, 0] - by_y[i, 0])
                    across_y = by_y[i, 1] + y * (by_y[i + one, 1] - by_y[i, 1])
                    along_x = by_x[j, 0] + x * (by_x[j + one, 0] - by_x[j, 0])
                    across_x = by_x[j, 1] + x * (by_x[j + one, 1] - by_x[j, 1])
                    gradient[k] += complex(
                        strength.real * along_x * across_y, strength.imag * along_y * across_x
                    )


class Synthesis:
    """Gives the gradient at the middle pixels of fixed probes."""

    def __init__(self, probes: Probes, cell: float) -> None:
        pixels = (probes.centre + np.array([[-1], [0], [1]]) * probes.step).ravel()
        y, x = (np.maximum(part, 0).astype(np.int64) for part in (pixels.imag, pixels.real))
        self._cell = side = max(2, round(cell))
        columns = x.max() // side + 2
        cells = y // side * columns + x // side
        keys, first, self._inverse = np.unique(
            (cells * side + y % side) * side + x % side, return_index=True, return_inverse=True
        )
        self._targets = x[first] + 1j * y[first]
        counts = np.bincount(keys // side**2 + 1, minlength=(y.max() // side + 1) * columns)
        self._directory = counts.cumsum().reshape(-1, columns)

    def __call__(
        self, polygons: Polygons, contrast: np.ndarray, blur: Blur, optics: np.ndarray
    ) -> np.ndarray:
        """Return (3, probe) magnitudes, from contrast by vertex, and optics by ring and axis."""
        middles = polygons.points + polygons.sides / 2
        # Where a smooth curve through these points would enclose the polygon's area.
        places = (
            middles + (2 * middles - middles[polygons.following] - middles[polygons.preceding]) / 24
        )
        strengths = -1j * polygons.sides * (contrast + contrast[polygons.following]) / 2
        gradient, ring = np.zeros(len(self._targets), complex), polygons.ring
        _add_sides(
            places,
            strengths,
            blur.levels(optics)[ring],
            blur.reach(optics.max(axis=1))[ring],
            blur.tables,
            blur.per_pixel,
            float(self._cell),
            self._directory,
            self._targets,
            gradient,
        )
        return np.abs(gradient)[self._inverse].reshape(3, -1)
