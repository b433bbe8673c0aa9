"""No output may replace any input. Every command that writes asks here first."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import user_path
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.store.array import METADATA
from ucanny_hpc.store.attributes import stored_settings
from ucanny_hpc.store.group import find_group, is_sweep, listed_cases


def spare_inputs(output: str | os.PathLike[str], *inputs: Any) -> Path:
    """Return the path of an output, or raise InputError if writing it would replace an input.

    Each of `inputs` is a plan, a store (as a path, or opened), the path of any other file that the
    command reads, or None. A plan or a store stands for every file that its cases were made from.
    """
    return spare_inputs_of_all([output], *inputs)[0]


def spare_inputs_of_all(outputs: Iterable[str | os.PathLike[str]], *inputs: Any) -> list[Path]:
    paths = list(map(user_path, outputs))
    # pathlib raises on a name that is too long.
    if existing := [path for path in paths if os.path.exists(path)]:  # noqa: PTH110
        files = {file for given in inputs for file in _files(given)}
        at_risk = {key: file for file in files for key in _replaced_by(file)}
        for path in existing:
            if file := at_risk.get(_identity(path)) or (path.is_file() and at_risk.get(path.name)):
                raise InputError(
                    f"{file} is an input, and writing {path} would replace it. "
                    "Choose another output."
                )
    return paths


def _replaced_by(file: Path) -> list[object]:
    """Return the identity, or else the name, of each output that would replace a file."""
    if not os.path.exists(file):  # noqa: PTH110
        return [file.name]  # it may have moved with its store
    # A store replaces the arrays in its folder, and leaves other files there alone.
    folders = file.resolve().parents if (file / METADATA).exists() else ()
    return [_identity(path) for path in (file, *folders)]


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _files(given: Any) -> Iterator[Path]:
    if isinstance(given, Plan):
        for case in given.cases:
            yield from _study_files(case.source, case.settings)
    elif isinstance(given, str | os.PathLike):
        yield user_path(given)
        for attributes in _stored_cases(user_path(given).resolve()):
            yield from _case_files(attributes)
    elif given is not None:
        for case in getattr(given, "leaves", [given]):
            yield from _case_files(case.attrs)
        yield from _files(given.encoding.get("source"))


def _stored_cases(folder: Path) -> Iterator[Mapping[str, Any]]:
    """Yield the attributes of a store's cases. One case of a sweep brings the others."""
    if (group := find_group(folder)) is None:
        return
    yield group["attributes"]
    if "case" in group["attributes"]:
        folder, group = folder.parent, find_group(folder.parent)
    if group is not None and is_sweep(group):
        cases = (find_group(folder / name) for name in listed_cases(group))
        yield from (case["attributes"] for case in cases if case)


def _case_files(attributes: Mapping[str, Any]) -> Iterator[Path]:
    if "source" in attributes:
        yield from _study_files(Path(attributes["source"]), stored_settings(attributes))


def _study_files(source: Any, settings: Settings) -> Iterator[Path]:
    return (value for value in (source, *dict(settings).values()) if isinstance(value, Path))
