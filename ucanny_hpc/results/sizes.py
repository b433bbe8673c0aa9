"""The table of `ucanny sizes`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import Quantity
from ucanny_hpc.results.comparison import SIGNIFICANCE
from ucanny_hpc.results.pooling import Pool, Specimen
from ucanny_hpc.results.size_figures import FEWEST_IMAGES, SizeFigures, difference, ratio
from ucanny_hpc.stats.intervals import check_interval
from ucanny_hpc.stats.reduction import Columns
from ucanny_hpc.stats.sizes import FIGURES
from ucanny_hpc.terminal import count, first_few

FEW_OBJECTS = 50
LARGE_CORRECTION = 4  # that of an object half as wide and high as the frame
COLUMNS = ("quantity", "estimate", "u", "u_measurement", "u_sampling", "lower", "upper", "units")
MEASURED, LEFT_OUT = "measured", "left out: "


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

    first, *others = every = [SizeFigures(specimen, limits) for specimen in pool.specimens]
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
        return xr.Dataset(_join(blocks, COLUMNS, "quantity"), attrs=attrs)

    a, findings = first.specimen.name, []
    for other in others:
        b, columns = other.specimen.name, difference(first, other, coverage)
        p = columns["p"] = np.minimum(columns["p"] * len(others), 1)  # Bonferroni
        differs = p < SIGNIFICANCE
        columns["verdict"] = np.select([differs, np.isnan(p)], ["different", ""], "undecided")
        quotients = ratio(first, other, coverage) | {"units": np.full(names.size, "1")}
        blocks += [(f"{b} - {a}", labels | columns), (f"{b} / {a}", labels | quotients)]
        if differs.any():
            findings.append(f"{b} differs in {first_few(names[differs])}")
        if first.pixel_sizes != other.pixel_sizes:
            attrs["notes"].append(
                f"{b} and {a} differ in pixel size, so no calibration error cancels."
            )
    outcome = "; ".join(findings) or "no difference is shown, though there may be one"
    attrs["conclusion"] = (
        f"Against {a}, at the {SIGNIFICANCE:.0%} level for all tests together: {outcome}."
    )
    return xr.Dataset(_join(blocks, ("group", *COLUMNS, "p", "verdict"), "row"), attrs=attrs)


def _tally(specimen: Specimen) -> Columns:
    """Rows that say how many objects were used, and how many were left out for each reason."""
    tally = {MEASURED: specimen.counts.size}
    tally |= {LEFT_OUT + reason: number for reason, number in specimen.left_out.most_common()}
    return {
        "quantity": np.array(list(tally)),
        "estimate": np.array(list(tally.values()), float),
        "units": np.full(len(tally), "1"),
    }


def _notes(figures: SizeFigures) -> list[str]:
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
    if specimen.diameters is not None:
        notes.append(
            "By volume, large objects too rare to have been seen may raise mean, sd and d90 beyond "
            "their intervals. d10 and d50 are safer."
        )
    if (largest := specimen.counts.max()) > LARGE_CORRECTION:
        notes.append(
            f"One object stands for {largest:.0f}, since the frame would cut most of its size. "
            "Larger ones may be missing altogether: take wider images."
        )
    return [f"{specimen.name}: {note}" if specimen.name else note for note in notes]


def _join(
    blocks: list[tuple[str, Columns]], names: Sequence[str], dimension: str
) -> dict[str, tuple[str, np.ndarray]]:
    def column(group: str, block: Columns, name: str) -> np.ndarray:
        absent = {"group": group, "verdict": ""}.get(name, np.nan)
        return block.get(name, np.full(block["quantity"].size, absent))

    return {
        name: (dimension, np.concatenate([column(*block, name) for block in blocks]))
        for name in names
    }
