"""Lays out the outlines beside the stages. Sizes are in the picture's own pixels."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from ucanny_hpc.display.plots import style
from ucanny_hpc.display.preview.overlay import Kind, draw_kinds
from ucanny_hpc.display.preview.panels import Key, stage_panels
from ucanny_hpc.display.preview.view import View
from ucanny_hpc.display.preview.window import whole
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.stages import Stages, Window

DPI = 128
PANEL, NARROWEST, WIDEST_PANEL, WIDEST_OVERVIEW = 512, 400, 640, 1400
STRIP_ASPECT, STRIP_WIDTH = 2, 2064  # a wider image has its stages below it, not beside it
LEFT, TOP, GAP, ROW_GAP = 70, 92, 16, 84


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


def draw_figure(
    study: Study, stages: Stages, window: Window, kinds: list[Kind], heading: str, image_title: str
) -> Figure:
    overview, detail = View(study, whole(study)), View(study, window)
    zoomed = window != overview.window
    panels = stage_panels(detail, stages, image_title)
    large, small = _lay_out(overview, detail, len(panels))
    size = np.max(
        [(b.left + max(b.width, NARROWEST), b.top + b.height) for b in (large, *small)], 0
    )
    size += (GAP, ROW_GAP)
    figure = Figure(figsize=tuple(size / DPI), dpi=DPI, facecolor="white")

    def add_axes(box: Box) -> Axes:
        upward = box._replace(top=size[1] - box.top - box.height)
        return figure.add_axes(tuple(upward / np.tile(size, 2)))

    name = style.drawable(heading)
    figure.text(LEFT / size[0], 1 - 38 / size[1], name, color=style.INK, size=14, weight="bold")

    ax = add_axes(large)
    show_pixels(ax, overview, overview.grey(study.image))
    numbered = draw_kinds(ax, overview, kinds)
    title = "Layers" if numbered else "Layers, too many to number here"
    key = [
        (f"{kind.numbers.size:,} {kind.name}", kind.colour) for kind in kinds if kind.numbers.size
    ]
    _caption(ax, title if key else "No layers", key, below=22)
    ax.tick_params(colors=style.MUTED, labelsize=9, length=3)
    if zoomed:
        _mark(ax, detail)

    for index, panel in enumerate(panels):
        ax = add_axes(small[index])
        show_pixels(ax, detail, panel.pixels)
        ax.set_axis_off()
        title = panel.title
        if zoomed and index == 0:
            draw_kinds(ax, detail, kinds)
            title += f" in the box ({_describe(study, window)})"
        _caption(ax, title, panel.key, below=3)
    return figure


def _lay_out(overview: View, detail: View, panels: int) -> tuple[Box, list[Box]]:
    rows, columns = overview.study.shape
    if columns > STRIP_ASPECT * rows:
        large = Box(LEFT, TOP, *_fit(overview, STRIP_WIDTH, STRIP_WIDTH))
        width, height = _fit(detail, (STRIP_WIDTH - GAP) // 2, PANEL)
        left, top, across = LEFT, TOP + large.height + ROW_GAP + 2 * GAP, 2 + (width < 1.3 * PANEL)
    else:
        width, height = _fit(detail, WIDEST_PANEL, PANEL)
        large = Box(
            LEFT, TOP, *_fit(overview, WIDEST_OVERVIEW, 2 * max(height, NARROWEST) + ROW_GAP)
        )
        left, top, across = LEFT + max(large.width, 2 * NARROWEST) + 2 * GAP, TOP, panels // 2
    pitch_x, pitch_y = max(width, NARROWEST) + GAP, height + ROW_GAP
    places = (divmod(index, across) for index in range(panels))
    return large, [Box(left + x * pitch_x, top + y * pitch_y, width, height) for y, x in places]


def _fit(view: View, widest: int, tallest: int) -> tuple[int, int]:
    height, width = (span.stop - span.start for span in view.window)
    scale = min(widest / width, tallest / height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def show_pixels(ax: Axes, view: View, pixels: np.ndarray) -> None:
    blocky = ax.bbox.width >= pixels.shape[1] - 0.5
    interpolation = "nearest" if blocky else "antialiased"
    ax.imshow(pixels, "gray", vmin=0, vmax=255, extent=view.extent, interpolation=interpolation)
    ax.set_autoscale_on(False)
    ax.spines[:].set_visible(False)


def _caption(ax: Axes, title: str, key: Key, below: float) -> None:
    ax.set_title(title, loc="left", y=1, color=style.INK, size=10.5, pad=6)
    if key:
        ax.legend(
            handles=[Patch(label=name, fc=colour, ec=style.INK, lw=0.5) for name, colour in key],
            loc="upper left",
            bbox_to_anchor=(0, -below * DPI / 72 / ax.bbox.height),
            ncols=len(key),
            frameon=False,
            fontsize=9.5,
            labelcolor=style.INK,
            borderaxespad=0,
            borderpad=0.1,
            handlelength=0.9,
            handletextpad=0.4,
            columnspacing=1.2,
        )


def _mark(ax: Axes, detail: View) -> None:
    left, right, bottom, top = detail.extent
    for colour, weight in (("black", 3.5), ("white", 1.8)):
        box = Rectangle((left, top), right - left, bottom - top, fill=False, ec=colour, lw=weight)
        ax.add_patch(box)


def _describe(study: Study, window: Window) -> str:
    rebin = study.settings.rebin
    return ", ".join(
        f"{origin + rebin * span.start}:{origin + rebin * span.stop}"
        for origin, span in zip(study.origin, window, strict=True)
    )
