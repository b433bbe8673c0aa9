"""The report's pictures, as data that the page holds inline."""

import base64
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

from ucanny_hpc.display.plots import style
from ucanny_hpc.regions.status import Status
from ucanny_hpc.results import shapes
from ucanny_hpc.results.histograms import bin_edges, count_step
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples
from ucanny_hpc.stats.reduction import BLOCK_VALUES, slices

LONGEST_SIDE = 2048
MOST_LOSSLESS_PIXELS = 600_000
MOST_OUTLINE_POINTS = 150
MOST_BINS = 32
# Enough for a smooth histogram. The figures beside it use every sample.
HISTOGRAM_SAMPLES = 100_000

Histogram = dict[str, Any]


def _data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture(data: xr.Dataset) -> str:
    grey = shapes.backdrop(data, LONGEST_SIDE)
    kind = "png" if grey.size <= MOST_LOSSLESS_PIXELS else "jpeg"
    file = io.BytesIO()
    Image.fromarray(grey).save(file, kind, quality=88)
    return _data_address(file.getvalue(), kind)


def figure_picture(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=160)
    return _data_address(file.getvalue(), "png")


def overlay(data: xr.Dataset, summary: xr.Dataset) -> dict[str, Any]:
    """The outlines as SVG paths in the image's own pixels, and their colour scale."""
    left, right, bottom, top = shapes.extent(data)
    percentages = style.relative_u(summary)
    colours, ticks = style.uncertainty_colours(percentages)
    layers = summary["layer"].values
    found = shapes.outlines(data, layers)
    largest_font = max(right - left, bottom - top) / 48
    paths = []
    for layer, colour, flags in zip(
        layers.tolist(),
        style.outline_colours(colours, percentages),
        summary["flags"].values,
        strict=True,
    ):
        if layer in found:
            points, (x, y) = found[layer]
            thinned = points[:: -(-len(points) // MOST_OUTLINE_POINTS)]
            paths.append(
                {
                    "layer": layer,
                    "points": " ".join(f"{value:.1f}" for value in thinned.ravel().tolist()),
                    "colour": colour,
                    "flagged": bool(flags),
                    "x": f"{x:.1f}",
                    "y": f"{y:.1f}",
                    "font": f"{min(largest_font, 0.5 * np.ptp(points, axis=0).mean()):.2f}",
                }
            )
    return {
        "box": {"x": left, "y": top, "width": right - left, "height": bottom - top},
        "paths": paths,
        "shades": [to_hex(shade) for shade in colours.cmap(np.linspace(0, 1, 9))],
        "ticks": list(zip(ticks, np.round(100 * np.asarray(colours.norm(ticks)), 1), strict=True)),
    }


def histogram(values: np.ndarray, step: int = 0, *, whole_range: bool = False) -> Histogram:
    edges = bin_edges(values, step, MOST_BINS, whole_range=whole_range)
    counts = np.histogram(values, edges)[0]
    return {"from": edges[0], "to": edges[-1], "counts": counts.tolist()}


def layer_histograms(data: xr.Dataset, measure: str) -> Iterator[dict[str, Histogram]]:
    """For each layer, the histogram of its `values` and, if it ever merged, of its `regions`."""
    samples = Samples(data)
    measured, regions = Measure(samples, measure), Measure(samples, "region_area")
    own_step, region_step = count_step(measured), count_step(regions)
    shown = slice(HISTOGRAM_SAMPLES)
    for layers in slices(samples.layers.size, BLOCK_VALUES // max(samples.batch[shown].size, 1)):
        for values, region, status in zip(
            measured.read(layers, shown),
            regions.read(layers, shown),
            samples.read("status", layers, shown),
            strict=True,
        ):
            found = {}
            if (present := ~np.isnan(values)).any():
                found["values"] = histogram(values[present], own_step)
            if (merged := status == Status.MERGED).any():
                whole = histogram(region[~np.isnan(region)], region_step, whole_range=True)
                span = (whole["from"], whole["to"])
                whole["merged"] = np.histogram(region[merged], len(whole["counts"]), span)[
                    0
                ].tolist()
                found["values" if measure == "region_area" else "regions"] = whole
            yield found


def sparkline(counts: list[int]) -> str:
    """A histogram as an SVG path, one unit a bin and 20 units high."""
    heights = np.ceil(20 * np.array(counts) / max(counts)).astype(int)
    return "M0 20" + "".join(f"V{20 - height}h1" for height in heights.tolist()) + "V20z"
