"""Results drawn over the image, and the correlation matrix."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ucanny_hpc.display.plots import style
from ucanny_hpc.errors import InputError
from ucanny_hpc.results import shapes
from ucanny_hpc.results.summary import summarise
from ucanny_hpc.terminal import count

MOST_NUMBERED = 300
LONGEST_SIDE = 2000


def plot_outlines(data: xr.Dataset, measure: str, numbers: bool | None, ax: Axes | None) -> Axes:
    summary = summarise(data, measure)
    layers, flags = summary["layer"].values, summary["flags"].values
    percentages = style.relative_u(summary)
    colours, ticks = style.uncertainty_colours(percentages)
    lines = shapes.outlines(data, layers)
    shown = np.isin(layers, list(lines))

    ax = _image_axes(data, ax)
    grey = shapes.backdrop(data, LONGEST_SIDE)
    ax.imshow(grey, "gray", vmin=0, vmax=255, extent=shapes.extent(data))
    shades = style.outline_colours(colours, percentages[shown])
    draw_outlines(ax, lines, shades, flags[shown].astype(bool).tolist(), len(lines))
    if len(lines) <= MOST_NUMBERED if numbers is None else numbers:
        draw_numbers(ax, lines)

    style.colour_bar(ax, colours, f"u as % of {summary.attrs['title'].lower()}", ticks)
    keys = {"dashed: flagged": flags.astype(bool), "cyan: not measured": np.isnan(percentages)}
    style.label(
        ax,
        count(len(lines), "layer"),
        ";  ".join(text for text, applies in keys.items() if applies.any()),
    )
    return ax


def draw_outlines(
    ax: Axes, lines: dict[int, shapes.Outline], colours: list[str], dashed: list[bool], crowd: int
) -> None:
    """Colours and dashes repeat. Lines are thinner if the `crowd` of all outlines is large."""
    polygons = [outline.points for outline in lines.values()]
    weight = 1.5 if crowd <= MOST_NUMBERED else 0.6
    backing = PolyCollection(polygons, facecolor="none", edgecolor="#00000090", lw=1.8 * weight)
    outlines = PolyCollection(
        polygons,
        facecolors="none",
        edgecolors=colours,
        linewidths=weight,
        linestyles=[(0, (2, 1.2)) if dash else "solid" for dash in dashed] or "solid",
    )
    for collection in (backing, outlines):
        ax.add_collection(collection, autolim=False)


def draw_numbers(ax: Axes, outlines: dict[int, shapes.Outline]) -> None:
    halo = [withStroke(linewidth=1.8, foreground="black")]
    size = np.interp(len(outlines), [20, 150], [9.5, 6])
    for layer, (_, (x, y)) in outlines.items():
        text = ax.text(x, y, str(layer), color="white", size=size, weight="bold", clip_on=True)
        text.set(ha="center", va="center_baseline", path_effects=halo)


def plot_probability(probability: xr.DataArray, ax: Axes | None) -> Axes:
    ax = _image_axes(probability, ax)
    picture = ax.imshow(probability, "magma", vmin=0, vmax=1, extent=shapes.extent(probability))
    style.colour_bar(ax, picture, "Probability")
    title = probability.attrs["long_name"].capitalize()
    style.label(ax, title, f"From {probability.attrs['samples']:,} samples")
    return ax


def plot_correlation(matrix: xr.DataArray, ax: Axes | None) -> Axes:
    varying = ~np.isnan(matrix.values.diagonal())
    if not varying.any():
        raise InputError("No layer here varies from sample to sample, so none is correlated.")
    layers = matrix["layer"].values[varying]
    ax = style.axes(ax, (5.8, 5))
    picture = ax.imshow(matrix.values[varying][:, varying], "RdBu_r", vmin=-1, vmax=1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
        axis.set_major_formatter(
            FuncFormatter(lambda at, _: str(layers[int(at)]) if 0 <= at < layers.size else "")
        )
    ax.spines[:].set_visible(False)
    style.colour_bar(ax, picture, "Correlation coefficient")
    style.label(ax, matrix.attrs["long_name"].capitalize(), x="Layer", y="Layer")
    return ax


def _image_axes(data: xr.Dataset | xr.DataArray, ax: Axes | None) -> Axes:
    aspect = np.clip(data.sizes["y"] / data.sizes["x"], 0.2, 2)
    width = min(6.6, 6.2 / aspect)
    # Wider than the image needs: the layout does not make room for a colour bar beside it.
    ax = style.axes(ax, (max(width + 1.9, 6), width * aspect + 0.9))
    ax.spines[:].set_visible(False)
    return ax
