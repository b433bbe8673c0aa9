"""A specimen's size distribution, with the uncertainties of measurement and of sampling."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtr

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import Quantity
from ucanny_hpc.results.comparison import SIGNIFICANCE
from ucanny_hpc.results.pooling import Pool, Specimen
from ucanny_hpc.stats import sizes as statistics
from ucanny_hpc.stats.comparison import holm
from ucanny_hpc.stats.intervals import check_interval
from ucanny_hpc.stats.moments import centre, divide, standard_deviation
from ucanny_hpc.stats.reduction import Columns, slices
from ucanny_hpc.stats.sizes import FIGURES
from ucanny_hpc.terminal import count, first_few

FEWEST_IMAGES = 5  # with fewer, objects are resampled and not images
FEW_OBJECTS = 50
LARGE_CORRECTION = 4  # that of an object half as wide and high as the frame
CACHED_VALUES = 100_000  # worked on at a time
COLUMNS = ("estimate", "u", "u_measurement", "u_sampling", "lower", "upper", "units")
MEASURED, LEFT_OUT = "measured", "left out: "


class Figures:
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
        weights = self.specimen.weights
        return float(weights.sum() ** 2 / np.square(weights).sum())

    def columns(self, coverage: float) -> Columns:
        measurement, sampling = _spread(self.measurement), _spread(self.sampling)
        u = np.hypot(measurement, sampling)
        factor = statistics.coverage_factor(u, [(sampling, self.freedom)], coverage)
        lower, upper = _positive_interval(self.estimate, factor * u)
        shares = slice(len(FIGURES), None)
        lower[shares], upper[shares] = statistics.share_interval(
            self.estimate[shares], u[shares], factor[shares], self.effective_objects
        )
        return dict(
            zip(COLUMNS, (self.estimate, u, measurement, sampling, lower, upper), strict=False)
        )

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
            order = np.argsort(specimen.sizes[rows], axis=1)
            ordered = np.take_along_axis(specimen.sizes[rows], order, 1).astype(np.float64)
            weights = counts = specimen.counts[order]
            if specimen.diameters is not None:
                diameters = np.take_along_axis(specimen.diameters[rows], order, 1)
                weights = counts * np.nan_to_num(diameters.astype(np.float64)) ** 3
            if np.isnan(ordered[:, -1]).any():  # absent objects, which sort last, get no weight
                present = ~np.isnan(ordered)
                ordered = np.fmax.accumulate(ordered, axis=1)
                counts, weights = counts * present, weights * present
            parts.append(statistics.describe_sizes(ordered, counts, weights, self._limits))
        return np.concatenate(parts)

    def _of_each_resample(self, unit_of: np.ndarray) -> np.ndarray:
        specimen, parts = self.specimen, []
        order = np.argsort(specimen.sizes[0])
        ordered = specimen.sizes[:1, order].astype(np.float64)
        counts, weights, unit_of = specimen.counts[order], specimen.weights[order], unit_of[order]
        draws = statistics.resampling_weights(self.resampled)
        if self.by_images:  # their number is fixed, whereas that of objects varies as Poisson's
            draws /= draws.mean(axis=1, keepdims=True)
        for rows in slices(len(draws), CACHED_VALUES // order.size):
            drawn = draws[rows].take(unit_of, axis=1)
            parts.append(
                statistics.describe_sizes(ordered, drawn * counts, drawn * weights, self._limits)
            )
        return np.concatenate(parts)


def size_table(pool: Pool, below: Sequence[Any] = (), coverage: float = 0.95) -> xr.Dataset:
    """One specimen's rows along `quantity`, or several and their comparisons along `row`."""
    check_interval(coverage, "symmetric")
    try:
        limits = np.unique([Quantity.parse(size).in_units(pool.units) for size in below])
    except InputError as error:
        raise InputError(f"below: {str(error).rstrip('.')}.") from None
    unit = "" if pool.units == "1" else f" {pool.units}"
    names = np.array([*FIGURES, *(f"below {limit:.10g}{unit}" for limit in limits)])
    plain = ~np.isin(names, FIGURES) | np.isin(names, ["count", "geometric_sd"])
    labels = {"quantity": names, "units": np.where(plain, "1", pool.units)}

    first, *others = every = [Figures(specimen, limits) for specimen in pool.specimens]
    blocks = [
        (each.specimen.name, block)
        for each in every
        for block in (labels | each.columns(coverage), _tally(each.specimen))
    ]
    attrs: dict[str, Any] = {
        "measure": pool.measure,
        "title": pool.title,
        "weight": pool.weight,
        "coverage": coverage,
        "groups": [each.specimen.name for each in every],
        "images": [len(each.specimen.images) for each in every],
        "notes": pool.notes + [note for each in every for note in _notes(each)],
    }
    if not others:
        columns = _join(blocks, ("quantity", *COLUMNS))
        return _dataset(columns, "quantity", attrs)

    differences = [_compare(first, other, coverage) for other in others]
    attrs["conclusion"] = _judge(differences, others, first, names)
    for other, (difference, ratio) in zip(others, differences, strict=True):
        a, b = first.specimen.name, other.specimen.name
        blocks.append((f"{b} - {a}", labels | difference))
        blocks.append((f"{b} / {a}", labels | ratio | {"units": np.full(names.size, "1")}))
        if not _share_calibration(first, other):
            attrs["notes"].append(
                f"{b} and {a} have other pixel sizes, so their calibration errors do not cancel."
            )
    return _dataset(_join(blocks, ("group", "quantity", *COLUMNS, "p", "verdict")), "row", attrs)


def _spread(deviations: np.ndarray) -> np.ndarray:
    count, _, centred = centre(deviations)
    return standard_deviation(count, centred)


def _positive_interval(estimate: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An interval that is symmetric in the logarithm."""
    with np.errstate(over="ignore"):
        factor = np.exp(np.where(half == 0, 0, divide(half, estimate)))
    return estimate / factor, estimate * factor


def _tally(specimen: Specimen) -> Columns:
    """Rows that say how many objects were used, and how many were left out for each reason."""
    tally = {MEASURED: specimen.counts.size}
    tally |= {LEFT_OUT + reason: number for reason, number in specimen.left_out.most_common()}
    return {
        "quantity": np.array(list(tally)),
        "estimate": np.array(list(tally.values()), float),
        "units": np.full(len(tally), "1"),
    }


def _share_calibration(a: Figures, b: Figures) -> bool:
    first, second = (
        {image.settings.pixel_size for image in each.specimen.images} for each in (a, b)
    )
    return first == second


def _compare(a: Figures, b: Figures, coverage: float) -> tuple[Columns, Columns]:
    """The columns of b - a and of b / a. Errors that the two share cancel, draw by draw."""

    def combine(estimate: np.ndarray, slope_a: np.ndarray, slope_b: np.ndarray) -> Columns:
        measured = slope_a[:, None] * a.measurement, slope_b[:, None] * b.measurement
        sampled = slope_a[:, None] * a.sampling, slope_b[:, None] * b.sampling
        measurement = (
            _spread(np.add(*measured))
            if _share_calibration(a, b)
            else np.hypot(*map(_spread, measured))
        )
        if set(a.resampled).isdisjoint(b.resampled):
            parts = [(_spread(sampled[0]), a.freedom), (_spread(sampled[1]), b.freedom)]
        else:
            parts = [(_spread(np.add(*sampled)), min(a.freedom, b.freedom))]
        sampling = np.sqrt(sum(part**2 for part, _ in parts))
        u = np.hypot(measurement, sampling)
        return {
            "estimate": estimate,
            "u": u,
            "u_measurement": measurement,
            "u_sampling": sampling,
            "half": u * statistics.coverage_factor(u, parts, coverage),
            "freedom": statistics.effective_freedom(u, parts),
        }

    one = np.ones_like(a.estimate)
    difference = combine(b.estimate - a.estimate, -one, one)
    estimate, half = difference["estimate"], difference["half"]
    difference["lower"], difference["upper"] = estimate - half, estimate + half
    difference["p"] = 2 * stdtr(difference["freedom"], -np.abs(divide(estimate, difference["u"])))
    difference["p"][FIGURES.index("count")] = np.nan  # it grows with the area that was imaged

    quotient = divide(b.estimate, a.estimate)
    ratio = combine(quotient, -divide(quotient, a.estimate), divide(one, a.estimate))
    ratio["lower"], ratio["upper"] = _positive_interval(quotient, ratio["half"])
    return difference, ratio


def _judge(
    comparisons: list[tuple[Columns, Columns]],
    others: list[Figures],
    first: Figures,
    names: np.ndarray,
) -> str:
    """Add verdicts, from all tests together so that equal specimens rarely differ in any."""
    p = np.array([difference["p"] for difference, _ in comparisons])
    findings = []
    for other, (difference, _), adjusted in zip(
        others, comparisons, holm(p.ravel()).reshape(p.shape), strict=True
    ):
        differs = adjusted < SIGNIFICANCE
        difference["verdict"] = np.select(
            [differs, np.isnan(adjusted)], ["different", ""], "undecided"
        )
        if differs.any():
            findings.append(f"{other.specimen.name} differs from it in {first_few(names[differs])}")
    outcome = (
        "; ".join(findings) or "no difference is shown, which does not show that there is none"
    )
    return f"Against {first.specimen.name}, at the {SIGNIFICANCE:.0%} level: {outcome}."


def _notes(figures: Figures) -> list[str]:
    specimen = figures.specimen
    more = count(3 * specimen.counts.size, "more object")
    notes = [
        f"About {more}, in {count(3 * len(specimen.images), 'more image')}, would halve u_sampling."
    ]
    if not figures.by_images:
        notes.append(
            f"With under {FEWEST_IMAGES} images, u_sampling takes objects as independent. It "
            "misses any variation from place to place."
        )
    if figures.effective_objects < FEW_OBJECTS:
        notes.append(
            f"The figures rest in effect on {count(round(figures.effective_objects), 'object')}, "
            "so the intervals may be too narrow, above all those of sd, d10 and d90."
        )
    if (largest := specimen.counts.max()) > LARGE_CORRECTION:
        notes.append(
            f"One object stands for {largest:.0f}, since the frame would cut most of its size. "
            "Larger ones may be missing altogether: take wider images."
        )
    return [f"{specimen.name}: {note}" if specimen.name else note for note in notes]


def _join(blocks: list[tuple[str, Columns]], names: Sequence[str]) -> Columns:
    def column(group: str, block: Columns, name: str) -> np.ndarray:
        absent = {"group": group, "verdict": ""}.get(name, np.nan)
        return block.get(name, np.full(block["quantity"].size, absent))

    return {name: np.concatenate([column(*block, name) for block in blocks]) for name in names}


def _dataset(columns: Columns, dimension: str, attrs: dict[str, Any]) -> xr.Dataset:
    return xr.Dataset({name: (dimension, values) for name, values in columns.items()}, attrs=attrs)
