"""A group's zarr.json: its attributes and, consolidated, the metadata of everything below it.

That one file is the authority on a case or a sweep, and replacing it commits a change.
"""

import json
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.store.array import METADATA, write_atomically
from ucanny_hpc.store.schema import FORMAT_VERSION
from ucanny_hpc.terminal import first_few

Metadata = dict[str, Any]

FORMAT = "ucanny_hpc"


def group_metadata(attributes: dict[str, Any], members: dict[str, Metadata]) -> Metadata:
    return {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": {"format": FORMAT, "format_version": FORMAT_VERSION, **attributes},
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": members},
    }


def members(group: Metadata) -> dict[str, Metadata]:
    return group["consolidated_metadata"]["metadata"]


def encode(metadata: Metadata) -> bytes:
    return json.dumps(metadata, separators=(",", ":")).encode()


def write_group(folder: Path, group: Metadata) -> None:
    write_atomically(folder / METADATA, encode(group))


def find_group(folder: Path) -> Metadata | None:
    """Return the metadata of a store or a case, or None if the folder holds none of ours."""
    try:
        group = json.loads((folder / METADATA).read_bytes())
        is_ours = group["attributes"]["format"] == FORMAT
        version = int(group["attributes"]["format_version"])
        members(group)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    if is_ours and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has store format {version}, and this version of ucanny_hpc knows formats "
            f"up to {FORMAT_VERSION}. Upgrade ucanny_hpc to use it."
        )
    return group if is_ours else None


def read_group(folder: Path) -> Metadata:
    """Return the metadata of a store or a case, or say why there is none."""
    if (group := find_group(folder)) is not None:
        return group
    if folder.exists():
        raise InputError(
            f"{folder} is not a ucanny store: its {METADATA} is missing, damaged or another "
            "program's. Give the folder that `ucanny run` wrote, once the run has started."
        )
    parent = find_group(folder.parent)
    if parent is not None and is_sweep(parent):
        cases = [name for name in members(parent) if "/" not in name]
        raise InputError(
            f"The sweep {folder.parent} has no case {folder.name!r}. It has: "
            f"{first_few(cases) or 'none yet'}."
        )
    raise InputError(f"There is no store at {folder}. Check the path.")


def is_sweep(group: Metadata) -> bool:
    return "cases" in group["attributes"]


def listed_cases(sweep: Metadata) -> dict[str, dict[str, Any]]:
    """Return the swept values of every case of a sweep, whether or not it has a group yet."""
    return json.loads(sweep["attributes"]["cases"])
