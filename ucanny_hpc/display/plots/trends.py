"""A result as samples accumulate, and across a sweep."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from ucanny_hpc.display.plots import style
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import Quantity
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.results.sweeps import setting_labels
from ucanny_hpc.stats.reduction import describe_one

CHECKPOINTS = 40
MOST_TICK_LABELS = 25
LONGEST_TICK_LABEL = 21


def plot_convergence(data: xr.Dataset, layer: int | None, measure: str, ax: Axes | None) -> Axes:
    samples = Samples(data)
    measured = Measure(samples, measure)
    row, values = measured.of_layer(layer)
    counts = _checkpoints(samples.batch)
    results = pd.DataFrame(describe_one(values[:count], samples.batch[:count]) for count in counts)

    ax = style.axes(ax)
    for name, text, colour in (
        ("upper", "97.5%", style.MUTED),
        ("estimate", "estimate", style.BLUE),
        ("lower", "2.5%", style.MUTED),
    ):
        value, band = results[name], 2 * results[f"{name}_error"]
        ax.fill_between(counts, value - band, value + band, color=colour, alpha=0.2, linewidth=0)
        ax.plot(counts, value, color=colour, linewidth=1.5)
        beside: dict[str, Any] = {"xytext": (5, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(text, (counts[-1], value.iloc[-1]), color=colour, size=9, **beside)
    ax.set_xscale("log")
    ax.margins(x=0)
    ax.xaxis.set_major_formatter(style.PLAIN_NUMBER)
    ax.tick_params(which="minor", labelbottom=False)
    ax.grid(axis="y", color=style.RULE, linewidth=0.6)
    style.label(
        ax,
        f"Convergence of layer {samples.layers[row]}",
        "Bands are twice the Monte Carlo error",
        x="Samples",
        y=style.with_units(measured.title, measured.units),
    )
    return ax


def _checkpoints(batch: np.ndarray) -> np.ndarray:
    """Sample counts spaced by ratio, and at the ends of batches once there are some."""
    counts = np.geomspace(min(20, batch.size), batch.size, CHECKPOINTS).round().astype(int)
    batch_ends = np.searchsorted(batch, batch[counts - 1], "right")
    return np.unique(np.where(batch[counts - 1] > batch[0], batch_ends, counts))


def _in_one_unit(rows: xr.Dataset) -> xr.Dataset:
    units = rows["units"].values.tolist()
    if len(set(units)) == 1:
        return rows
    if "pixel" in units:
        raise InputError("The cases are in different units. Give every image a pixel size.")
    factors = np.array([Quantity.parse(f"1 {own}").in_units(units[0]) for own in units])
    return rows.assign({name: rows[name] * factors for name in ("estimate", "lower", "upper")})


def _tick_label(text: str) -> str:
    """Shortened in the middle, since file names differ most at their ends."""
    if len(text) > LONGEST_TICK_LABEL:
        half = LONGEST_TICK_LABEL // 2
        text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
    return style.drawable(text)


def plot_sweep(
    rows: xr.Dataset, setting: str | None, title: str, name: str, ax: Axes | None
) -> Axes:
    """Draw one row of each case against a setting, with a series for each value of the others."""
    swept = rows.attrs["swept"]
    setting = setting or swept[0]
    if setting not in swept:
        raise InputError(f"{setting!r} was not swept. Choose from {', '.join(swept)}.")
    rows = _in_one_unit(rows)

    labels = {key: setting_labels(rows[key].values) for key in swept}
    others = [[f"{key} = {text}" for text in labels[key]] for key in swept if key != setting]
    series, series_names = pd.factorize(
        np.array(
            [", ".join(parts) for parts in zip(*others, strict=True)] or [""] * rows.sizes["row"]
        )
    )
    numeric = rows[setting].dtype.kind in "if"
    places, place_names = pd.factorize(np.array(labels[setting]))
    x = rows[setting].values if numeric else places
    spacing = np.diff(np.unique(x)).min() if place_names.size > 1 else 1
    x = x + (series - series.mean()) * spacing * min(0.04, 0.5 / series_names.size)

    ax = style.axes(ax)
    named = 1 < series_names.size <= len(style.SERIES)
    for index, series_name in enumerate(series_names):
        members = np.flatnonzero(series == index)
        members = members[np.argsort(x[members])]
        colour = style.SERIES[index if named else 0]
        part = rows.isel(row=members)
        ax.vlines(x[members], part["lower"], part["upper"], colour, linewidth=1.4, alpha=0.6)
        look: dict[str, Any] = {
            "color": colour,
            "linewidth": 1 if numeric else 0,
            "markersize": 4.5,
        }
        ax.plot(x[members], part["estimate"], "o-", label=style.literal(series_name), **look)
    if named:
        ax.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    if not numeric:
        every = slice(None, None, -(-place_names.size // MOST_TICK_LABELS))
        ax.set_xticks(np.arange(place_names.size)[every], map(_tick_label, place_names[every]))
        if sum(map(len, place_names[every])) > 50:
            ax.tick_params(axis="x", labelrotation=40)
            for text in ax.get_xticklabels():
                text.set(ha="right", rotation_mode="anchor")
        ax.set_xlim(-0.5, place_names.size - 0.5)
    ax.grid(axis="y", color=style.RULE, linewidth=0.6)
    style.label(
        ax,
        title,
        f"Estimates and their {100 * rows.attrs['coverage']:g}% intervals",
        x=setting,
        y=style.with_units(name, rows["units"].values[0]),
    )
    return ax
