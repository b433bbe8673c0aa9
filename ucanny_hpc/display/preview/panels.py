"""Each stage as a colour image with a title and a key."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb

from ucanny_hpc.display.preview.view import View
from ucanny_hpc.trials.stages import CannyStages, Stages

WHITE, BLUE, RED, GREEN = "#ffffff", "#4aa3ff", "#e8463f", "#3ddc5a"
BACKDROP_BRIGHTNESS = 0.35

Key = list[tuple[str, str]]  # what each colour means, and the colour


class Panel(NamedTuple):
    title: str
    pixels: np.ndarray  # (y, x, 3) uint8
    key: Key


def stage_panels(view: View, stages: Stages, image_title: str) -> list[Panel]:
    grey = view.grey(stages.image)
    image = Panel(image_title, _colour(grey), [])
    if isinstance(stages, CannyStages):
        return [image, *_canny_panels(view, stages)]
    labels = view.thin(stages.labels[view.window])
    palette = colormaps["tab20"](np.arange(20), bytes=True)[:, :3]
    pixels = np.where(labels[..., np.newaxis] > 0, palette[labels % 20], _dimmed(grey))
    return [image, Panel("Labels from the segmenter", pixels, [])]


def _canny_panels(view: View, stages: CannyStages) -> list[Panel]:
    blurred, unit = view.grey(stages.blurred), view.study.settings.level_unit
    low, high = stages.low * stages.threshold_unit, stages.high * stages.threshold_unit
    weak, strong = (stages.suppressed & (stages.magnitude > level) for level in (low, high))
    if not (has_thresholds := not np.isnan(high)):
        strong, high = stages.edges, 0.0
    magnitude = view.thin_lines(stages.magnitude)
    # Not the largest, since a hot pixel would leave all else black.
    brightest = np.percentile(stages.magnitude[strong], 95) if strong.any() else high or 1.0
    gradient = colormaps["inferno"]((magnitude / brightest) ** 0.75, bytes=True)[..., :3]

    def lines(title: str, *marks: tuple[str, str, np.ndarray]) -> Panel:
        pixels = _dimmed(blurred)
        for _, colour, marked in marks:
            pixels[view.thin_lines(marked)] = np.round(255 * np.array(to_rgb(colour)))
        return Panel(title, pixels, [(name, colour) for name, colour, _ in reversed(marks)])

    filtered = [
        Panel(f"Blurred, sigma {stages.sigma:.3g}", _colour(blurred), []),
        Panel(f"Gradient, 0 to {brightest:.3g} {unit}s per pixel", gradient, []),
    ]
    if not has_thresholds:
        marks = ("bridged", GREEN, stages.closed), ("on a ridge", WHITE, stages.edges)
        return [*filtered, lines("Traced outlines", *marks)]
    return [
        *filtered,
        lines(
            "Maxima across the edge",
            (f"above low, {stages.low:.3g}", BLUE, weak),
            (f"above high, {stages.high:.3g}", WHITE, strong),
        ),
        lines("Edges after hysteresis", ("dropped", RED, weak), ("kept", WHITE, stages.edges)),
        lines(
            "Edges after closing gaps",
            ("erased", RED, stages.edges),
            ("added", GREEN, stages.closed),
            ("kept", WHITE, stages.edges & stages.closed),
        ),
    ]


def _colour(grey: np.ndarray) -> np.ndarray:
    return grey if grey.ndim == 3 else np.repeat(grey[..., np.newaxis], 3, axis=2)


def _dimmed(grey: np.ndarray) -> np.ndarray:
    return _colour((grey * BACKDROP_BRIGHTNESS).astype(np.uint8))
