"""Crossing lists of images and settings into cases."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import fold, to_integer
from ucanny_hpc.settings.limits import MAX_CASES
from ucanny_hpc.settings.names import label_values, name_cases
from ucanny_hpc.settings.pairing import Partners, is_pattern
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import is_array, to_plain
from ucanny_hpc.terminal import count

SHARED = ("cluster", "workers", "chunk_size")
PLANES = ("frame", "channel")


@dataclass(frozen=True)
class Case:
    """One image with one set of settings."""

    name: str  # of its group in the store; empty unless it is part of a sweep
    source: Any  # an absolute path or an array
    settings: Settings
    swept: dict[str, Any]  # its value, as a number or text, of each swept key


@dataclass(frozen=True)
class Plan:
    """The cases that one command computes."""

    cases: tuple[Case, ...]

    @property
    def swept(self) -> tuple[str, ...]:
        return tuple(self.cases[0].swept)

    @property
    def is_sweep(self) -> bool:
        return bool(self.swept)

    @property
    def settings(self) -> Settings:
        """The first case's settings. Those that are not swept hold for every case."""
        return self.cases[0].settings


def is_plane_range(key: str, value: Any) -> bool:
    """Whether a value stands for several frames or channels: "all", or "start:stop[:step]"."""
    if key not in PLANES or not isinstance(value, str):
        return False
    return fold(value) == "all" or (key == "frame" and ":" in value)


def cross(fixed: Mapping[str, Any], swept: Mapping[str, Sequence[Any]]) -> Plan:
    """Make a case of every combination of the swept values. Either mapping may hold "image"."""
    for key, values in swept.items():
        if key in SHARED or (key == "device" and len(values) > 1):
            raise InputError(f"{key} cannot be swept: all cases run together. Give it one value.")
        if not values:
            raise InputError(f"The sweep lists no values for {key}. Add some, or remove it.")
    _check_count(math.prod(map(len, swept.values())))
    images = swept.get("image") or [fixed["image"]]
    patterns = filter(is_pattern, swept.get("objects", [fixed.get("objects")]))
    partners = {pattern: Partners(pattern) for pattern in patterns}
    # Masks often lie beside their images, where a glob or a folder takes them in too.
    masks = {file for own in partners.values() for file in own.files.values()}
    images = [
        image for image in images if not (isinstance(image, Path) and image in masks)
    ] or images
    base = {key: value for key, value in fixed.items() if key != "image"}
    axes = {key: values for key, values in swept.items() if key != "image"}

    # Counted before any case is built, so that an oversized sweep is refused at once.
    shares = _share_frames(images)
    axes_by_image = [_expand_planes(image, axes, shares.get(k)) for k, image in enumerate(images)]
    _check_count(sum(math.prod(map(len, own.values())) for own in axes_by_image))

    rows: list[tuple[Any, Settings, dict[str, Any], list[str]]] = []
    combinations: list[tuple[Settings, dict[str, Any], list[str]]] = []
    previous = None
    image_labels, image_texts = label_values("image", images), _describe_images(images)
    for position, (image, own) in enumerate(zip(images, axes_by_image, strict=True)):
        if previous is None or any(own.get(key) != previous.get(key) for key in PLANES):
            combinations, previous = _combine(base, own), own
        share = shares.get(position)
        for settings, columns, labels in combinations if share != [] else ():
            if share:
                settings = settings.replace(frame=_frame_of_set(image, share, settings.frame))
            if "image" in swept:
                columns = {"image": image_texts[position], **columns}
                labels = [image_labels[position], *labels]
            if is_pattern(settings.objects):
                settings = settings.replace(objects=partners[settings.objects].of(image))
            rows.append((image, settings, columns, labels))
    names = name_cases([row[3] for row in rows])
    return Plan(tuple(Case(name, *row[:3]) for name, row in zip(names, rows, strict=True)))


def _combine(
    base: Mapping[str, Any], axes: Mapping[str, Sequence[Any]]
) -> list[tuple[Settings, dict[str, Any], list[str]]]:
    choices = [_choices(key, values) for key, values in axes.items()]
    combinations = []
    for picked in itertools.product(*choices):
        values = {key: value for key, (value, _, _) in zip(axes, picked, strict=True)}
        columns = {key: column for key, (_, column, _) in zip(axes, picked, strict=True)}
        labels = [label for _, _, label in picked]
        combinations.append((Settings(**{**base, **values}), columns, labels))
    return combinations


def _choices(key: str, typed: Sequence[Any]) -> list[tuple[Any, Any, str]]:
    """Return each value validated, as a table shows it, and as a group's name shows it."""
    # Whether a threshold suits its scale is checked later, in each case.
    neutral = {"threshold_scale": "absolute"}
    values = [getattr(Settings(**neutral | {key: value}), key) for value in typed]
    columns = [f"array {k}" if is_array(v) else to_plain(v) for k, v in enumerate(values)]
    if len(set(columns)) < len(columns):
        repeated = next(column for column in columns if columns.count(column) > 1)
        raise InputError(f"The sweep lists {key} = {repeated} twice. Keep one.")
    return list(zip(values, columns, label_values(key, values), strict=True))


def _describe_images(images: Sequence[Any]) -> list[str]:
    folders = [image.parent for image in images if isinstance(image, Path)]
    folder = os.path.commonpath(folders) if folders else ""
    return [
        str(image.relative_to(folder)) if isinstance(image, Path) else f"array {position}"
        for position, image in enumerate(images)
    ]


def _share_frames(images: Sequence[Any]) -> dict[int, list[int]]:
    if len(images) == 1:
        return {}
    from ucanny_hpc.images.reading import share_frames

    return share_frames(images)


def _frame_of_set(image: Path, share: list[int], frame: int | None) -> int:
    """Turn a frame of one file into that frame's number in the whole set."""
    if (frame is None and len(share) > 1) or (frame or 0) >= len(share):
        raise InputError(
            f"{image} holds {count(len(share), 'frame')} of its set. Choose from 0 to "
            f"{len(share) - 1} with --frame, or give --frame all."
        )
    return share[frame or 0]


def _expand_planes(
    image: Any, axes: Mapping[str, Sequence[Any]], share: list[int] | None
) -> dict[str, Sequence[Any]]:
    expanded = dict(axes)
    for key in PLANES:
        if any(is_plane_range(key, value) for value in axes.get(key, ())):
            expanded[key] = [
                index
                for value in axes[key]
                for index in (
                    _indices(image, key, value, share) if is_plane_range(key, value) else [value]
                )
            ]
    return expanded


def _indices(image: Any, key: str, text: str, share: list[int] | None) -> Sequence[int]:
    from ucanny_hpc.images.reading import open_raster

    parts = [] if fold(text) == "all" else text.split(":")
    numbers = [to_integer(part) if part.strip() else None for part in parts]
    start, stop, step = [*numbers, None, None, None][:3]
    start, step = start or 0, 1 if step is None else step
    if len(parts) > 3 or start < 0 or step < 1 or (stop is not None and stop <= start):
        raise InputError(f'{key}: expected "all", or a rising range like "0:20:2", not {text!r}.')
    # An image that is unreadable or too short gets one case, which then reports the cause.
    if key == "frame" and share is not None:
        planes = len(share)
    else:
        try:
            with open_raster(image) as raster:
                planes = raster.frames if key == "frame" else len(raster.channels)
        except InputError:
            return [start]
    indices = range(planes)[start:stop:step]
    _check_count(len(indices))
    return indices or [start]


def _check_count(cases: int) -> None:
    if cases > MAX_CASES:
        raise InputError(
            f"The sweep has {cases:,} cases or more, over the limit of {MAX_CASES:,}. "
            "Split it into several studies."
        )
