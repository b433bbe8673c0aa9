"""The size distribution of one or several specimens."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ucanny_hpc.display.plots import style
from ucanny_hpc.errors import InputError
from ucanny_hpc.results.histograms import bin_edges
from ucanny_hpc.results.pooling import Pool
from ucanny_hpc.results.size_figures import SizeFigures
from ucanny_hpc.stats.sizes import FIGURES, PERCENTILES
from ucanny_hpc.terminal import count, first_few

MOST_BINS = 40
CURVE_POINTS = 200


def draw_sizes(pool: Pool, coverage: float) -> Figure:
    """Both plots side by side, above a line on what was left out."""
    figure = Figure(figsize=(11, 4.2), dpi=150, layout="constrained")
    left, right = figure.subplots(1, 2)
    curves = Curves(pool, coverage)
    plot_histogram(curves, left)
    plot_cumulative(curves, right)
    left_out = sum((specimen.left_out for specimen in pool.specimens), Counter[str]())
    if left_out:
        reasons = first_few([f"{number:,} {why}" for why, number in left_out.most_common()], 8)
        text = style.drawable(f"Left out: {reasons}.")
        figure.supxlabel(text, x=0.01, ha="left", color=style.MUTED, size=9, wrap=True)
    return figure


class Curves:
    """Each specimen's figures, and its share below each of a range of sizes."""

    def __init__(self, pool: Pool, coverage: float) -> None:
        if len(pool.specimens) > len(style.SERIES):
            raise InputError(f"A plot shows at most {len(style.SERIES)} groups. Make fewer.")
        self.pool, self.coverage = pool, coverage
        estimates = np.concatenate([specimen.sizes[0] for specimen in pool.specimens])
        bins = min(MOST_BINS, 3 + int(np.sqrt(estimates.size / len(pool.specimens))))
        self.edges = bin_edges(estimates.astype(np.float64), 0, bins)
        margin = 0.02 * np.ptp(self.edges)
        self.limits = np.linspace(self.edges[0] - margin, self.edges[-1] + margin, CURVE_POINTS)
        self.columns = [SizeFigures(each, self.limits).columns(coverage) for each in pool.specimens]


def plot_histogram(curves: Curves, ax: Axes | None) -> Axes:
    ax, specimens = style.axes(ax), curves.pool.specimens
    for specimen, colour in zip(specimens, style.SERIES, strict=False):
        shares = specimen.weights() / specimen.weights().sum()
        look: dict[str, Any] = {"color": style.PALE_BLUE, "edgecolor": "white"}
        if len(specimens) > 1:
            look = {"color": colour, "histtype": "step", "linewidth": 1.6}
        ax.hist(specimen.sizes[0], curves.edges.tolist(), weights=shares, **look)
    ax.set_ylim(0, (1.12 + 0.05 * len(specimens)) * ax.get_ylim()[1])
    place: dict[str, Any] = {"transform": ax.get_xaxis_transform()}
    for index, columns in enumerate(curves.columns):
        height, colour = 0.92 - 0.035 * index, style.SERIES[index]
        for name in PERCENTILES:
            estimate, *ends = (
                columns[end][FIGURES.index(name)] for end in ("estimate", "lower", "upper")
            )
            ax.plot(ends, [height] * 2, "|-", color=colour, linewidth=1.3, **place)
            ax.plot(estimate, height, "o", color=colour, markersize=4, **place)
            if not index:
                ax.text(estimate, 0.95, name.upper(), color=style.INK, size=9, ha="center", **place)
    objects = count(sum(specimen.counts.size for specimen in specimens), "object")
    subtitle = f"Bars mark each percentile and its {100 * curves.coverage:g}% interval"
    _label(ax, curves, f"Sizes of {objects}", subtitle, "Share")
    return ax


def plot_cumulative(curves: Curves, ax: Axes | None) -> Axes:
    ax, shares = style.axes(ax), slice(len(FIGURES), None)
    lines = []
    for columns, colour in zip(curves.columns, style.SERIES, strict=False):
        band = columns["lower"][shares], columns["upper"][shares]
        ax.fill_between(curves.limits, *band, color=colour, alpha=0.2, linewidth=0)
        lines += ax.plot(curves.limits, columns["estimate"][shares], color=colour, linewidth=1.6)
    if len(lines) > 1:
        names = [style.drawable(specimen.name) for specimen in curves.pool.specimens]
        ax.legend(lines, names, frameon=False, fontsize=9, loc="lower right", labelcolor=style.INK)
    ax.set(ylim=(0, 1.01), yticks=[0, *PERCENTILES.values(), 1])
    ax.grid(axis="y", color=style.RULE)
    subtitle = f"The band is the {100 * curves.coverage:g}% interval at each size"
    _label(ax, curves, "Cumulative distribution", subtitle, "Share below")
    return ax


def _label(ax: Axes, curves: Curves, title: str, subtitle: str, share: str) -> None:
    pool = curves.pool
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    x = style.with_units(pool.title, pool.units)
    style.label(ax, title, subtitle, x=x, y=f"{share}, by {pool.weight}")
