"""The distribution of one layer, in one run or in two."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ucanny_hpc.display.plots import style
from ucanny_hpc.errors import InputError
from ucanny_hpc.regions.status import Status
from ucanny_hpc.results import rounding
from ucanny_hpc.results.comparison import conversion, pair_positions
from ucanny_hpc.results.histograms import bin_edges, count_step
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.stats.intervals import check_interval
from ucanny_hpc.stats.reduction import describe_one
from ucanny_hpc.store.reading import read_settings

MOST_BINS = 60
FAINT_BAR = 0.01  # of the tallest


def plot_distribution(
    data: xr.Dataset,
    layer: int | None,
    measure: str,
    coverage: float,
    interval: str,
    ax: Axes | None,
) -> Axes:
    check_interval(coverage, interval)
    samples = Samples(data)
    measured = Measure(samples, measure)
    row, values = measured.of_layer(layer)
    status = samples.read("status", slice(row, row + 1), slice(None))[0]
    result = describe_one(values, samples.batch, coverage=coverage, interval=interval)

    ax = style.axes(ax)
    _draw_histogram(ax, values, status, count_step(measured))
    _draw_interval(ax, result, 0.9, style.INK)
    ax.set_ylim(0, 1.2 * ax.get_ylim()[1])
    if measure == "region_area" and (status == Status.MERGED).any():
        ax.legend(frameon=False, fontsize=9, loc="center")
    elif (status == Status.MERGED).any():
        _draw_merged_inset(ax, Measure(samples, "region_area"), row, status)

    names = ("estimate", "u", "lower", "upper")
    estimate, u, lower, upper = rounding.to_match(
        np.array([result[name] for name in names]), np.full(4, result["u"])
    )
    shares = (
        f"{100 * np.mean(status == kind):.3g}% {kind.name.lower()}"
        for kind in Status
        if (status == kind).any()
    )
    style.label(
        ax,
        f"Layer {samples.layers[row]}: {estimate} {style.pretty_units(measured.units)}, u = {u}",
        f"{100 * coverage:g}% interval [{lower}, {upper}];  {', '.join(shares)}",
        x=style.with_units(measured.title, measured.units),
        y="Samples",
    )
    return ax


def plot_comparison(
    a: xr.Dataset, b: xr.Dataset, layer: int | None, measure: str, ax: Axes | None
) -> Axes:
    first, second = Measure(Samples(a), measure), Measure(Samples(b), measure)
    row, values_a = first.of_layer(layer)
    rows_a, rows_b = pair_positions(first.samples, second.samples)
    if row not in rows_a:
        raise InputError(f"No layer of the other run overlaps layer {first.samples.layers[row]}.")
    _, values_b = second.of_layer(second.samples.layers[rows_b[rows_a == row][0]])
    runs = [(first, values_a), (second, values_b * conversion(second, first))]

    present = [values[~np.isnan(values)] for _, values in runs]
    bins = int(np.clip(np.sqrt(min(map(len, present))), 10, MOST_BINS))
    steps = count_step(first), count_step(second)
    edges = bin_edges(np.concatenate(present), np.lcm(*steps), bins)
    ax = style.axes(ax)
    for index, ((measured, values), name) in enumerate(zip(runs, _run_names(a, b), strict=True)):
        colour = style.SERIES[index]
        density = np.histogram(present[index], edges)[0] / present[index].size / np.diff(edges)
        text = style.literal(f"{name}, {measured.samples.count:,} samples")
        if index == 0:
            ax.stairs(density, edges, fill=True, color=style.PALE_BLUE, label=text)
        else:
            ax.stairs(density, edges, color=colour, linewidth=1.6, label=text)
        _draw_interval(
            ax, describe_one(values, measured.samples.batch), 0.85 - 0.05 * index, colour
        )
    ax.set_ylim(0, 1.3 * ax.get_ylim()[1])
    ax.legend(frameon=False, fontsize=9, loc="upper center", ncols=2, labelcolor=style.INK)
    style.label(
        ax,
        f"Layer {first.samples.layers[row]} in two runs",
        "Bars mark each estimate and its 95% interval",
        x=style.with_units(first.title, first.units),
        y="Probability density",
    )
    return ax


def _draw_histogram(ax: Axes, values: np.ndarray, status: np.ndarray, step: int) -> None:
    present = ~np.isnan(values)
    edges = bin_edges(values[present], step, MOST_BINS)
    below = np.zeros(edges.size - 1)
    for kind, colour in (
        (Status.MATCHED, style.PALE_BLUE),
        (Status.MERGED, style.ORANGE),
        (Status.SPLIT, style.MUTED),
    ):
        if (chosen := present & (status == kind)).any():
            counts = np.histogram(values[chosen], edges)[0]
            look: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.4}
            name = kind.name.lower()
            ax.bar(edges[:-1], counts, np.diff(edges), below, align="edge", label=name, **look)
            below = below + counts
    # A mark on the axis stands for a bar that would be too low to see.
    faint = (edges[:-1] + np.diff(edges) / 2)[(below > 0) & (below < FAINT_BAR * below.max())]
    place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
    ax.scatter(faint, np.zeros(faint.size), 14, style.BLUE, marker="^", **place)


def _draw_interval(ax: Axes, result: dict[str, float], height: float, colour: str) -> None:
    look: dict[str, Any] = {"color": colour, "transform": ax.get_xaxis_transform()}
    ends = [result["lower"], result["upper"]]
    ax.plot(ends, [height, height], "|-", linewidth=1.3, markersize=7, **look)
    ax.plot(result["estimate"], height, "o", markersize=5, **look)


def _draw_merged_inset(ax: Axes, regions: Measure, row: int, status: np.ndarray) -> None:
    """A merged sample has no area of its own, so its region's size gets axes of its own."""
    left, right = ax.get_xlim()
    ax.set_xlim(left, right + 0.55 * (right - left))
    inset = style.axes(ax.inset_axes((0.69, 0.42, 0.3, 0.42)))
    values = regions.read(slice(row, row + 1))[0]
    _draw_histogram(inset, values, status, count_step(regions))
    inset.tick_params(labelsize=7.5)
    inset.locator_params(axis="x", nbins=3)
    # Logarithmic, since a few merged samples would not show beside many matched ones.
    inset.set(yscale="log", ylim=(0.5, None))
    inset.yaxis.set_major_formatter(style.PLAIN_NUMBER)
    inset.minorticks_off()
    inset.set_xlabel("Holding region (pixels)", size=8, color=style.MUTED)
    inset.legend(
        frameon=False,
        fontsize=7.5,
        handlelength=0.8,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=2,
        columnspacing=1,
    )


def _run_names(a: xr.Dataset, b: xr.Dataset) -> list[str]:
    """Name each run by the first setting in which they differ."""
    first, second = read_settings(a).identity(), read_settings(b).identity()
    name = next((name for name in ("sampler", *first) if first[name] != second[name]), None)
    if name is None or a.attrs["image_hash"] != b.attrs["image_hash"]:
        return ["first run", "second run"]
    return [f"{name} = {settings[name]}" for settings in (first, second)]
