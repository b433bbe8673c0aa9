"""From an image or a study file, and the flags or keywords that override it, to a plan."""

import glob
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import (
    COMMA_ADVICE,
    TIGHT_COMMA,
    match_keys,
    mixes_commas,
    read_text,
    user_path,
)
from ucanny_hpc.settings.folders import images_in, is_plain_folder
from ucanny_hpc.settings.segmenter import Segmenter
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import Plan, cross, is_plane_range
from ucanny_hpc.settings.values import file_path, is_array

PATH_SETTINGS = ("mask", "noise", "objects", "cluster", "segmenter")
PAIR_SETTINGS = ("crop", "pixel_size", "measures")

Fixed = dict[str, Any]
Swept = dict[str, list[Any]]


def load(
    source: Any,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
) -> Plan:
    """Return the cases that images, a glob, a folder, an array or a study file (.toml) describe.

    `overrides` (but for those that are None) and `sweep` replace what a study file says about
    the same keys, swept or not. No pixels are decoded.
    """
    given = {key: value for key, value in (overrides or {}).items() if value is not None}
    fixed: Fixed = {}
    swept: Swept = {}
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml":
        fixed, swept = _read_study(user_path(source))
    elif source is not None:
        given = {"image": source, **given}
    new_fixed, new_swept = _interpret(given, sweep or {}, Path.cwd())
    replaced = {*new_fixed, *new_swept}
    fixed = {key: value for key, value in fixed.items() if key not in replaced} | new_fixed
    swept = {key: values for key, values in swept.items() if key not in new_fixed} | new_swept
    if "image" not in fixed | swept:
        raise InputError('The study names no image. Add a line such as image = "cells.tif".')
    return cross(fixed, swept)


def _read_study(path: Path) -> tuple[Fixed, Swept]:
    text = read_text(path)
    lines = text.split("\n")
    try:
        # Decimals stay text, so that "samples = 1.000" is seen as typed.
        document = tomllib.loads(text, parse_float=str)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {_explain(error, lines)}") from None
    try:
        for line in lines:
            listed = re.match(r"[^#=]*=\s*\[([\d,\s]*)\]", line)
            if listed and mixes_commas(listed[1]):
                raise InputError(
                    f"{line.strip()!r} seems to have a decimal comma: {COMMA_ADVICE}. "
                    "If these are whole numbers, put a space after every comma."
                )
        values = match_keys(document, [*Settings.model_fields, "image", "sweep"])
        table = values.pop("sweep", {})
        return _interpret(values, table, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _explain(error: tomllib.TOMLDecodeError, lines: list[str]) -> str:
    position = re.search(r"at line (\d+)", str(error))
    line = (lines[int(position[1]) - 1] if position else lines[-1]).strip()
    if "overwrite" in str(error) or "twice" in str(error):
        cure = "Give each key once."
    elif "\N{NO-BREAK SPACE}" in line:
        cure = "It has a no-break space, as text from a web page does. Type the spaces again."
    elif "\\" in line:
        cure = "Write paths with / and not \\."
    elif TIGHT_COMMA.search(line) and "(" not in line and ":" not in line:
        cure = f"This may be a decimal comma: {COMMA_ADVICE}."
    else:
        cure = 'Write key = value, with anything but a plain number in straight quotes: "1:2".'
    return f"{error}.\n    {line[:200]!r}\n{cure}"


def _interpret(values: Mapping[str, Any], table: Any, folder: Path) -> tuple[Fixed, Swept]:
    """Sort keys into fixed and swept, with paths taken from `folder`."""
    if not isinstance(table, Mapping):
        raise InputError("The sweep must be a table of lists, such as [sweep] sigma = [1, 2].")
    known = [*Settings.model_fields, "image"]
    table = match_keys(table, known)
    fixed: Fixed = {}
    swept: Swept = {}
    for key, value in (match_keys(values, known) | table).items():
        is_list = _is_list(value) and (key in table or key not in PAIR_SETTINGS)
        if is_list and key not in table and key != "image":
            raise InputError(
                f'{key} takes one value. Write a range as "a:b", or list values in the sweep.'
            )
        items = list(value) if is_list else [value]
        if key == "image":
            items, has_pattern = _find_images(items, folder)
            is_list |= has_pattern
        elif key in PATH_SETTINGS:
            items = [_anchor_setting(key, item, folder) for item in items]
        if is_list or is_plane_range(key, value):
            swept[key] = items
        else:
            # This includes a setting that was typed below the [sweep] heading.
            fixed[key] = items[0]
    return fixed, swept


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (is_array(value) and value.ndim == 1)


def _anchor(path: Any, folder: Path) -> Path:
    path = file_path(path)
    if re.search(r"[\x00-\x1f]", str(path)):
        raise InputError(f"The path {str(path)!r} has a control character. Write / and not \\.")
    return folder / user_path(path)


def _anchor_setting(key: str, typed: Any, folder: Path) -> Any:
    value = getattr(Settings(**{key: typed}), key)
    if isinstance(value, Segmenter):
        return value.located(folder)
    is_path = isinstance(value, Path) or (key == "cluster" and value != "local")
    return _anchor(value, folder) if is_path else value


def _find_images(images: list[Any], folder: Path) -> tuple[list[Any], bool]:
    """Return the images, each once, and whether any was given as a pattern or a folder."""
    found: dict[Any, Any] = {}
    has_pattern = False
    for image in images:
        if is_array(image):
            found[len(found)] = image
            continue
        if not isinstance(image, str | os.PathLike) or not os.fspath(image).strip():
            raise InputError(
                f"image: expected a path, a NumPy array or a DataArray, not {repr(image)[:60]}."
            )
        path = _anchor(image, folder)
        matches = images_in(path) if is_plain_folder(path) else _matches(path)
        has_pattern |= matches is not None
        found.update({match: match for match in matches or [path]})
    return list(found.values()), has_pattern


def _matches(path: Path) -> list[Path] | None:
    """Return the files that a pattern matches, or None for a plain path."""
    # What exists is meant literally, whatever brackets its name has.
    root = next(part for part in (path, *path.parents) if os.path.lexists(part))
    pattern = str(path.relative_to(root))
    if not re.search(r"[*?[]", pattern):
        return None
    matches = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {path}. Check the path.")
    return [root / match for match in matches]
