"""Sort a store's images into specimens."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import fold, suggest, user_path
from ucanny_hpc.results.objects import MeasuredImage
from ucanny_hpc.results.sheets import column_name, read_sheet
from ucanny_hpc.terminal import listing

Label = Callable[[MeasuredImage], str]

# Cases that differ in these show other objects. Those that differ in the rest repeat them.
FIELD_OF_VIEW = ("image", "frame", "crop")
IMAGE_COLUMNS = ("image", "case", "file", "filename", "file_name", "image_name", "name")


def repeating_settings(images: Sequence[MeasuredImage]) -> list[str]:
    """The swept settings under which one field of view was measured more than once."""
    values = defaultdict(set)
    for image in images:
        field = tuple(map(image.swept.get, FIELD_OF_VIEW))
        for key, value in image.swept.items():
            values[key, field].add(value)
    return list(dict.fromkeys(key for (key, _), seen in values.items() if len(seen) > 1))


def setting_label(key: str) -> Label:
    return lambda image: f"{key} {image.swept[key]}" if key in image.swept else ""


def group_label(by: str, images: Sequence[MeasuredImage]) -> Label:
    """Return what names an image's group: "folder", "image", a swept setting or FILE:COLUMN."""
    key = column_name(by)
    swept = dict.fromkeys(key for image in images for key in image.swept)
    if key == "image":
        return lambda image: image.name
    if key == "folder":
        folders = {image.source.parent for image in images}
        names_differ = len({folder.name for folder in folders}) == len(folders)
        return lambda image: image.source.parent.name if names_differ else str(image.source.parent)
    if key in swept:
        return setting_label(key)
    if sheet := re.fullmatch(r"(.+\.(?:csv|tsv|txt|xlsx?|ods))(?::(.*))?", by, re.I):
        groups = _read_groups(user_path(sheet[1]), column_name(sheet[2] or ""), images)
        return groups.__getitem__
    known = dict.fromkeys(["folder", "image", *swept, "FILE.csv:COLUMN"])
    raise InputError(f"Cannot group by {by!r}. {suggest(key, known)}")


def _read_groups(
    file: Path, column: str, images: Sequence[MeasuredImage]
) -> dict[MeasuredImage, str]:
    rows = read_sheet(
        file,
        lambda header: len(list(filter(None, header))) > 1 and bool({*header} & {*IMAGE_COLUMNS}),
        "image, and another for the group",
    )
    if not rows:
        raise InputError(f"{file} lists no image.")
    header = list(filter(None, next(iter(rows.values()))))
    naming = next(name for name in IMAGE_COLUMNS if name in header)
    others = [name for name in header if name != naming]
    if not column and len(others) == 1:
        column = others[0]
    if column not in others:
        raise InputError(
            f"Name the column of {file} that holds the groups, as in {file.name}:{others[0]}. "
            f"It has {listing('column', others)}."
        )
    spellings: dict[str, str] = {}
    listed = defaultdict(set)
    for row in rows.values():
        if group := " ".join(row[column].split()):
            name = str(PurePosixPath(fold(row[naming]).replace("\\", "/")))
            listed[name].add(spellings.setdefault(fold(group), group))
    found = {
        image: next((listed[name] for name in _names(image) if name in listed), set())
        for image in images
    }
    for problem, wrong in (
        ("no group", [image.name for image, groups in found.items() if not groups]),
        ("two groups", [image.name for image, groups in found.items() if len(groups) > 1]),
    ):
        if wrong:
            named = listing("image", dict.fromkeys(wrong), 5)
            raise InputError(f"{file} gives {problem} in its column {column} for {named}.")
    return {image: min(groups) for image, groups in found.items()}


def _names(image: MeasuredImage) -> list[str]:
    """What a user may call an image, from the most to the least exact."""
    parts = image.source.parts
    endings = [PurePosixPath(*parts[start:]) for start in range(len(parts))]
    paths = [name for path in endings for name in (path, path.with_suffix(""))]
    return [fold(str(name)) for name in (image.case, *paths, image.name) if name]
