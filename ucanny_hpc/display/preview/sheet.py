"""A contact sheet: the outlines of a sweep's cases, side by side."""

import math
import textwrap

from matplotlib.figure import Figure

from ucanny_hpc.display.plots import style
from ucanny_hpc.display.preview.figure import DPI, show_pixels
from ucanny_hpc.display.preview.overlay import draw_kinds, reference_kinds
from ucanny_hpc.display.preview.view import View
from ucanny_hpc.display.preview.window import whole
from ucanny_hpc.study.model import Study

MOST_CASES = 24
PANEL_INCHES, TITLE_INCHES, GAP_INCHES = 3.6, 0.45, 0.1
TITLE_LETTERS = 44


class ContactSheet:
    """Cases are added one at a time, so that no more than one study is in memory."""

    def __init__(self, cases: int) -> None:
        self._across = math.ceil(math.sqrt(1.4 * cases)) if cases > 3 else cases
        self._down = math.ceil(cases / self._across)
        self._pitch = (PANEL_INCHES + GAP_INCHES, PANEL_INCHES + TITLE_INCHES + GAP_INCHES)
        size = (self._across * self._pitch[0] + GAP_INCHES, self._down * self._pitch[1])
        self.figure = Figure(figsize=size, dpi=DPI, facecolor="white")

    def add(self, name: str, study: Study | str) -> str:
        """Draw a study, or the reason why there is none. Return what was found, in words."""
        row, column = divmod(len(self.figure.axes), self._across)
        left, bottom = column * self._pitch[0], (self._down - 1 - row) * self._pitch[1]
        box = (left + GAP_INCHES, bottom + GAP_INCHES, PANEL_INCHES, PANEL_INCHES)
        width, height = self.figure.get_size_inches()
        ax = self.figure.add_axes(
            (box[0] / width, box[1] / height, box[2] / width, box[3] / height)
        )
        ax.set_anchor("NW")
        ax.set_axis_off()
        if isinstance(study, str):
            found = "cannot be measured"
            lines = textwrap.wrap(style.drawable(study), TITLE_LETTERS, max_lines=16)
            ax.text(0, 0.97, "\n".join(lines), color=style.MUTED, size=9, va="top")
        else:
            view, kinds = View(study, whole(study)), reference_kinds(study.reference)
            show_pixels(ax, view, view.grey(study.image))
            draw_kinds(ax, view, kinds, numbered=False)
            found = ", ".join(f"{kind.numbers.size:,} {kind.name}" for kind in kinds)
        short = name if len(name) <= TITLE_LETTERS else f"...{name[3 - TITLE_LETTERS :]}"
        ax.set_title(
            f"{style.drawable(short)}\n{found}", loc="left", color=style.INK, size=9, pad=4
        )
        return found
