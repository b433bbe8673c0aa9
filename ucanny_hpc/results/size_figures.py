"""The figures of a specimen, how they err, and how those of two specimens differ."""

from collections import Counter

import numpy as np
from scipy.special import stdtr, stdtrit

from ucanny_hpc.images.units import PixelSize
from ucanny_hpc.results.pooling import Specimen
from ucanny_hpc.stats import sizes as statistics
from ucanny_hpc.stats.moments import centre, divide, standard_deviation
from ucanny_hpc.stats.reduction import Columns, slices
from ucanny_hpc.stats.sizes import FIGURES

FEWEST_IMAGES = 5  # with fewer, objects are resampled and not images
CACHED_VALUES = 100_000  # worked on at a time


class SizeFigures:
    """A specimen's FIGURES and shares below some limits, and how they err."""

    def __init__(self, specimen: Specimen, limits: np.ndarray) -> None:
        self.specimen, self._limits = specimen, limits
        self.by_images = len(specimen.images) >= FEWEST_IMAGES
        self.resampled, unit_of = self._resampling_units()
        self.freedom = len(self.resampled) - 1
        measured = self._of_each_row()
        self.estimate = measured[0]
        # (figure, draw) deviations, which line up with those of other specimens.
        self.measurement = measured[1:].T - self.estimate[:, None]
        # The bootstrap's variance is too small by this factor for a mean.
        widening = np.sqrt(divide(self.freedom + 2, np.array(self.freedom)))
        self.sampling = widening * (self._of_each_resample(unit_of).T - self.estimate[:, None])

    @property
    def effective_objects(self) -> float:
        """How many objects of equal weight would tell as much (Kish)."""
        weights = self.specimen.weights()
        return float(weights.sum() ** 2 / np.square(weights).sum())

    @property
    def pixel_sizes(self) -> set[PixelSize | None]:
        return {image.settings.pixel_size for image in self.specimen.images}

    def columns(self, coverage: float) -> Columns:
        measurement, sampling = _spread(self.measurement), _spread(self.sampling)
        u = np.hypot(measurement, sampling)
        factor = stdtrit(
            statistics.effective_freedom(u, [(sampling, self.freedom)]), (1 + coverage) / 2
        )
        lower, upper = _positive_interval(self.estimate, factor * u)
        shares = slice(len(FIGURES), None)
        lower[shares], upper[shares] = statistics.share_interval(
            self.estimate[shares], u[shares], factor[shares], self.effective_objects
        )
        return _columns(self.estimate, measurement, sampling) | {"lower": lower, "upper": upper}

    def _resampling_units(self) -> tuple[list[str], np.ndarray]:
        """The names of what is resampled, and which of them each object belongs to."""
        specimen, copies, images = self.specimen, Counter[str](), []
        for image in specimen.images:
            copies[pixels := image.data.attrs["image_hash"]] += 1
            images.append(f"{pixels} {copies[pixels]}")
        if self.by_images:
            return images, specimen.image_of
        pairs = zip(specimen.image_of.tolist(), specimen.ids.tolist(), strict=True)
        return [f"{images[image]} {id}" for image, id in pairs], np.arange(specimen.ids.size)

    def _of_each_row(self) -> np.ndarray:
        specimen, parts = self.specimen, []
        for rows in slices(len(specimen.sizes), CACHED_VALUES // specimen.counts.size):
            sizes = specimen.sizes[rows]
            ordered, weights = statistics.sort_together(sizes, specimen.weights(rows))
            figures = statistics.describe_sizes(ordered, weights, self._limits)
            count = np.broadcast_to(specimen.counts, sizes.shape).sum(1, where=~np.isnan(sizes))
            parts.append(np.column_stack([count, figures]))
        return np.concatenate(parts)

    def _of_each_resample(self, unit_of: np.ndarray) -> np.ndarray:
        specimen, parts = self.specimen, []
        draws = statistics.resampling_weights(self.resampled)
        if self.by_images:  # their number is fixed, whereas that of objects varies as Poisson's
            draws /= draws.mean(axis=1, keepdims=True)
        count = np.einsum("ru,u->r", draws, np.bincount(unit_of, specimen.counts, draws.shape[1]))
        order = np.argsort(specimen.sizes[0])
        ordered = specimen.sizes[:1, order].astype(np.float64)
        weights, unit_of = specimen.weights()[order], unit_of[order]
        for rows in slices(len(draws), CACHED_VALUES // order.size):
            drawn = draws[rows].take(unit_of, axis=1) * weights
            parts.append(statistics.describe_sizes(ordered, drawn, self._limits))
        return np.column_stack([count, np.concatenate(parts)])


def difference(a: SizeFigures, b: SizeFigures, coverage: float) -> Columns:
    """The columns of b - a. `p` allows for the number of figures that are tested."""
    one = np.ones_like(a.estimate)
    columns, freedom = _combine(a, b, b.estimate - a.estimate, -one, one)
    estimate, u = columns["estimate"], columns["u"]
    half = u * stdtrit(freedom, (1 + coverage) / 2)
    p = 2 * stdtr(freedom, -np.abs(divide(estimate, u)))
    p[FIGURES.index("count")] = np.nan  # it grows with the area that was imaged
    measured = np.arange(statistics.RESAMPLES) % a.measurement.shape[1]
    errors = b.sampling - a.sampling + (b.measurement - a.measurement)[:, measured]
    adjusted = statistics.adjust_together(p, errors)
    return columns | {"lower": estimate - half, "upper": estimate + half, "p": adjusted}


def ratio(a: SizeFigures, b: SizeFigures, coverage: float) -> Columns:
    """The columns of b / a."""
    quotient = divide(b.estimate, a.estimate)
    columns, freedom = _combine(
        a, b, quotient, -divide(quotient, a.estimate), divide(1, a.estimate)
    )
    lower, upper = _positive_interval(quotient, columns["u"] * stdtrit(freedom, (1 + coverage) / 2))
    return columns | {"lower": lower, "upper": upper}


def _combine(
    a: SizeFigures, b: SizeFigures, estimate: np.ndarray, slope_a: np.ndarray, slope_b: np.ndarray
) -> tuple[Columns, np.ndarray]:
    """Propagate both specimens' errors draw by draw, so that those which they share cancel."""
    measured = slope_a[:, None] * a.measurement, slope_b[:, None] * b.measurement
    sampled = slope_a[:, None] * a.sampling, slope_b[:, None] * b.sampling
    if a.pixel_sizes == b.pixel_sizes:
        measurement = _spread(np.add(*measured))
    else:
        measurement = np.hypot(*map(_spread, measured))
    if set(a.resampled).isdisjoint(b.resampled):
        parts = [(_spread(sampled[0]), a.freedom), (_spread(sampled[1]), b.freedom)]
    else:
        parts = [(_spread(np.add(*sampled)), min(a.freedom, b.freedom))]
    columns = _columns(estimate, measurement, np.sqrt(sum(part**2 for part, _ in parts)))
    return columns, statistics.effective_freedom(columns["u"], parts)


def _columns(estimate: np.ndarray, measurement: np.ndarray, sampling: np.ndarray) -> Columns:
    u = np.hypot(measurement, sampling)
    return {"estimate": estimate, "u": u, "u_measurement": measurement, "u_sampling": sampling}


def _spread(deviations: np.ndarray) -> np.ndarray:
    count, _, centred = centre(deviations)
    return standard_deviation(count, centred)


def _positive_interval(estimate: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An interval that is symmetric in the logarithm."""
    with np.errstate(over="ignore"):
        factor = np.exp(np.where(half == 0, 0, divide(half, estimate)))
    return estimate / factor, estimate * factor
