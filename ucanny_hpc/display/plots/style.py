"""The look that the plots and the report share. Matplotlib's own settings are left alone."""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, to_hex
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import FuncFormatter

from ucanny_hpc.terminal import printable

INK, MUTED, RULE = "#1f2933", "#66727f", "#dde2e7"
BLUE, PALE_BLUE, ORANGE = "#1f66a8", "#b3cfe8", "#d9730d"
SERIES = (BLUE, ORANGE, "#1a9170", "#b0458f", "#6a5acd", "#8a6d1d", "#c63d3d", MUTED)
# Outlines with no relative uncertainty. Cyan is outside the colour map, and shows on any grey.
UNMEASURED = "#3ec7e0"
# Without its dark end, which would vanish on a dark image.
UNCERTAINTY_COLOURS = ListedColormap(colormaps["plasma_r"](np.linspace(0.02, 0.66, 256)))

PLAIN_NUMBER = FuncFormatter(lambda value, _: f"{value:,.10g}")


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 3.8)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(MUTED)
    ax.tick_params(colors=MUTED, labelsize=9, length=3)
    ax.tick_params(which="minor", colors=MUTED)
    ax.set_axisbelow(True)
    ax.ticklabel_format(useOffset=False, scilimits=(-5, 9))
    return ax


def label(ax: Axes, title: str, subtitle: str = "", x: str = "", y: str = "") -> None:
    ax.set_title(
        literal(title), loc="left", color=INK, size=11, weight="bold", pad=21 if subtitle else 8
    )
    ax.annotate(
        literal(subtitle),
        (0, 1),
        xytext=(0, 7),
        xycoords="axes fraction",
        textcoords="offset points",
        color=MUTED,
        size=9,
    )
    ax.set_xlabel(literal(x), color=INK, size=9.5)
    ax.set_ylabel(literal(y), color=INK, size=9.5)


def colour_bar(
    ax: Axes, colours: ScalarMappable, text: str, ticks: np.ndarray | None = None
) -> None:
    bar = ax.figure.colorbar(colours, cax=ax.inset_axes((1.03, 0, 0.035, 1)), ticks=ticks)
    bar.set_label(text, color=INK, size=9.5)
    bar.ax.yaxis.set_major_formatter(PLAIN_NUMBER)
    bar.ax.tick_params(colors=MUTED, labelsize=9, length=3)
    bar.ax.spines[:].set_visible(False)
    bar.minorticks_off()


def literal(text: str) -> str:
    """Keep a user's dollar signs from being read as mathematics."""
    return text.replace("$", r"\$")


def drawable(text: str) -> str:
    """Like `literal`, and replace the letters that the font lacks, of which matplotlib warns."""
    font = get_font(findfont(FontProperties(weight="bold")))
    return literal("".join(c if font.get_char_index(ord(c)) else "?" for c in printable(text)))


def pretty_units(units: str) -> str:
    units = units.replace("um", "\N{MICRO SIGN}m").replace("^2", "\N{SUPERSCRIPT TWO}")
    return {"1": "", "pixel": "pixels"}.get(units, units)


def with_units(name: str, units: str) -> str:
    return f"{name} ({pretty_units(units)})" if pretty_units(units) else name


def relative_u(summary: xr.Dataset) -> np.ndarray:
    """u as a percentage of the estimate."""
    estimate = summary["estimate"].values
    return 100 * summary["u"].values / np.where(estimate > 0, estimate, np.nan)


def uncertainty_colours(percentages: np.ndarray) -> tuple[ScalarMappable, np.ndarray]:
    """A logarithmic colour scale between round numbers, and the round numbers to mark on it."""
    positive = percentages[percentages > 0]
    low, high = np.percentile(positive, [1, 99]) if positive.size else (0.1, 1)
    steps = np.outer(10.0 ** np.arange(-16, 6), [1, 2, 5]).ravel()
    first = np.clip(np.searchsorted(steps, low, "right") - 1, 0, steps.size - 2)
    ticks = steps[first : max(np.searchsorted(steps, high), first + 1) + 1]
    colours = ScalarMappable(LogNorm(ticks[0], ticks[-1], clip=True), UNCERTAINTY_COLOURS)
    return colours, ticks[:: 1 if ticks.size <= 8 else 3]


def outline_colours(colours: ScalarMappable, percentages: np.ndarray) -> list[str]:
    shades = colours.to_rgba(np.fmax(percentages, colours.get_clim()[0]))
    pairs = zip(percentages, shades, strict=True)
    return [UNMEASURED if np.isnan(percentage) else to_hex(shade) for percentage, shade in pairs]
