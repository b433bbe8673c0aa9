"""What `preview` and `replay` return."""

import functools
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ucanny_hpc.errors import InputError
from ucanny_hpc.results.saving import save
from ucanny_hpc.settings.folders import OWN_MARK
from ucanny_hpc.store.guard import spare_inputs
from ucanny_hpc.trials.stages import Stages

FORMATS = ("png", "pdf", "svg")


@dataclass(frozen=True, repr=False)
class Picture:
    """A segmentation, drawn and described. A notebook shows the figure, and `print` the text."""

    figure: Figure
    text: str
    settings: dict[str, Any]  # keywords with which `run` repeats the study
    _find_stages: Callable[[], Stages]

    @functools.cached_property
    def stages(self) -> Stages:
        """Each stage as an array of the whole image."""
        return self._find_stages()

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        return _render(self.figure, "png")


def picture_file(output: str | os.PathLike[str], *made_from: object) -> Path:
    """Return the path to write to, unless it is no picture's or that of an input."""
    if Path(output).suffix[1:].lower() not in FORMATS:
        raise InputError(f"The picture's name must end in .png, .pdf or .svg, unlike {output}.")
    return spare_inputs(output, *made_from)


def write_picture(figure: Figure, file: Path) -> None:
    save(file, _render(figure, file.suffix[1:].lower()))


def _render(figure: Figure, format: str) -> bytes:
    content = io.BytesIO()
    of_png: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}, "metadata": {"Source": OWN_MARK}}
    figure.savefig(content, format=format, dpi="figure", **(of_png if format == "png" else {}))
    return content.getvalue()
