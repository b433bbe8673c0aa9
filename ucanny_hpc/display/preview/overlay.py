"""Numbered outlines over the image, each kind of layer in its own colour."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from ucanny_hpc.display.plots import maps, style
from ucanny_hpc.display.preview.view import View
from ucanny_hpc.finding.reference import Reference
from ucanny_hpc.regions.status import Status
from ucanny_hpc.results import shapes
from ucanny_hpc.trials.stages import Stages

MOST_TRACED = 1000  # more are drawn pixel by pixel, at a cost that does not grow with their number
MOST_NUMBERED_FAILURES = 60
FOUND, STRAY = "#ffd21f", "#7ee06b"
FAILURES = {Status.OPEN: "#ff4040", Status.MERGED: "#ff7af0", Status.SPLIT: "#ff9a2e"}


class Kind(NamedTuple):
    """Shapes that are drawn alike."""

    name: str
    labels: np.ndarray
    numbers: np.ndarray  # which of the labels
    colour: str
    dashed: bool = False
    are_layers: bool = True
    failed: bool = False


def reference_kinds(reference: Reference) -> list[Kind]:
    measured = 1 + np.flatnonzero(~reference.cut)
    return [Kind("measured", reference.labels, measured, FOUND), _cut(reference)]


def sample_kinds(reference: Reference, stages: Stages, status: np.ndarray) -> list[Kind]:
    """The sample's own outlines, and the reference's for each layer that it did not find."""

    def having(wanted: Status) -> np.ndarray:
        return 1 + np.flatnonzero((status == wanted) & ~reference.cut)

    strays = np.unique(stages.objects[(stages.objects > 0) & (stages.layers == 0)])
    return [
        Kind("matched", stages.layers, having(Status.MATCHED), FOUND),
        Kind("matching no layer", stages.objects, strays, STRAY, are_layers=False),
        *(
            Kind(failure.name.lower(), reference.labels, having(failure), colour, True, failed=True)
            for failure, colour in FAILURES.items()
        ),
        _cut(reference),
    ]


def _cut(reference: Reference) -> Kind:
    return Kind("cut", reference.labels, 1 + np.flatnonzero(reference.cut), style.UNMEASURED, True)


def draw_kinds(ax: Axes, view: View, kinds: list[Kind], *, numbered: bool = True) -> bool:
    """Outline what lies in the view. Return whether every layer there has its number."""
    shown = [_numbers_in_view(view, kind) for kind in kinds]
    crowd = sum(map(len, shown))
    lines: dict[int, shapes.Outline] = {}
    for kind, numbers in zip(kinds, shown, strict=True):
        if len(numbers) > MOST_TRACED:
            _paint_borders(ax, view, kind, numbers)
        elif len(numbers):
            traced = _trace(view, kind, numbers)
            maps.draw_outlines(ax, traced, [kind.colour], [kind.dashed], crowd)
            stands_out = kind.failed and len(numbers) <= MOST_NUMBERED_FAILURES
            if numbered and kind.are_layers and (crowd <= maps.MOST_NUMBERED or stands_out):
                lines |= traced
    ids, placed = view.study.reference.ids, _clear_of_small_shapes(ax, view, lines)
    maps.draw_numbers(ax, {int(ids[number - 1]): line for number, line in placed.items()})
    return crowd <= maps.MOST_NUMBERED


def _numbers_in_view(view: View, kind: Kind) -> np.ndarray:
    labels = kind.labels[view.window]
    if labels.shape == kind.labels.shape or not kind.numbers.size:
        return kind.numbers
    return np.intersect1d(kind.numbers, labels)


def _trace(view: View, kind: Kind, numbers: np.ndarray) -> dict[int, shapes.Outline]:
    lines = shapes.outlines(view.dataset(reference=kind.labels[view.window]), numbers)
    if kind.are_layers:
        reference, pitch = view.study.reference, view.step * view.study.settings.rebin
        # Thinning can pass over a small layer altogether.
        for layer in np.setdiff1d(numbers, list(lines)).tolist():
            centre = np.array([reference.centroid_x[layer - 1], reference.centroid_y[layer - 1]])
            diamond = pitch * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
            lines[layer] = shapes.Outline(centre + diamond, centre)
    return lines


def _paint_borders(ax: Axes, view: View, kind: Kind, numbers: np.ndarray) -> None:
    labels = view.thin(kind.labels[view.window])
    border = shapes.borders(labels) & np.isin(labels, numbers)
    colour = np.round(255 * np.array(to_rgba(kind.colour, 0.8))).astype(np.uint8)
    ax.imshow(border[..., np.newaxis] * colour, extent=view.extent)


def _clear_of_small_shapes(
    ax: Axes, view: View, lines: dict[int, shapes.Outline]
) -> dict[int, shapes.Outline]:
    """Move each number that would hide its layer to just above it, and all inside the panel."""
    left, right, bottom, top = view.extent
    point = (right - left) / ax.bbox.width * ax.figure.dpi / 72
    margin = np.minimum(np.array([8, 5]) * point, [(right - left) / 2, (bottom - top) / 2])
    moved = {}
    for layer, (points, position) in lines.items():
        if np.ptp(points, axis=0).max() < 13 * point:
            position = np.array([position[0], points[:, 1].min() - 5 * point])
        position = np.clip(position, np.add((left, top), margin), (right, bottom) - margin)
        moved[layer] = shapes.Outline(points, position)
    return moved
