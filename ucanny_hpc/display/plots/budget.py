"""Where each layer's variance comes from."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ucanny_hpc.display.plots import style
from ucanny_hpc.errors import InputError
from ucanny_hpc.results.budget import is_partial

MOST_LABELS = 25


def plot_budget(table: xr.Dataset, ax: Axes | None) -> Axes:
    table = table.isel(layer=table["first_order"].notnull().any("group").values)
    if not table.sizes["layer"]:
        raise InputError("No layer here has a variance to share out.")
    # Each share is estimated on its own, so their sum can pass the whole by chance.
    shares = table["first_order"].fillna(0) / np.maximum(table["first_order"].sum("group"), 1)
    places, partial = np.arange(table.sizes["layer"]), is_partial(table)

    ax = style.axes(ax)
    bottom = np.zeros(places.size)
    for group, colour in zip(table["group"].values, style.SERIES, strict=False):
        if (share := shares.sel(group=group).values).any():
            ax.bar(places, share, 0.85, bottom, color=colour, label=group)
            bottom = bottom + share
    ax.bar(places, 1 - bottom, 0.85, bottom, color=style.RULE, label="interactions")
    names = [
        f"{layer}{'*' * mark}"
        for layer, mark in zip(table["layer"].values, partial.tolist(), strict=True)
    ]
    every = slice(None, None, -(-places.size // MOST_LABELS))
    ax.set_xticks(places[every], names[every])
    ax.set(xlim=(-0.7, places.size - 0.3), ylim=(0, 1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
    style.label(
        ax,
        f"Uncertainty budget of the {table.attrs['title'].lower()}",
        "First-order Sobol' indices" + "; * over the samples that matched" * bool(partial.any()),
        x="Layer",
        y="Share of the variance",
    )
    return ax
