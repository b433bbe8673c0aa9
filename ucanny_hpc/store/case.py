"""One study's group in a store: making it, extending it and reading the study back."""

import contextlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.store import schema
from ucanny_hpc.store.array import METADATA, Array, has_own_layout, write_atomically
from ucanny_hpc.store.attributes import (
    SOURCE_HASHES,
    TEXT_FIELDS,
    stored_settings,
    study_attributes,
)
from ucanny_hpc.store.group import (
    Metadata,
    encode,
    find_group,
    group_metadata,
    members,
    read_group,
    write_group,
)
from ucanny_hpc.store.references import read_reference
from ucanny_hpc.study.model import Study


class Case:
    """The arrays and attributes of one study, as its metadata stood when it was opened."""

    def __init__(self, folder: Path, group: Metadata) -> None:
        self.folder = folder
        self.group = group
        self.attributes = group["attributes"]
        # What a user has added with xarray is left alone.
        self.arrays = {
            name: Array.from_metadata(folder / name, metadata)
            for name, metadata in members(group).items()
            if has_own_layout(metadata)
        }
        if ({"done", *members(group)} & schema.VARIABLES.keys()) - self.arrays.keys():
            raise InputError(
                f"{folder} was written by another program, as by xarray's to_zarr. Read it with "
                "xarray.open_zarr, or use the store that it came from. To copy a store, copy its "
                "folder."
            )
        self.done = self.arrays["done"]
        self.samples, self.chunk_size = self.done.shape[0], self.done.chunks[0]
        self._checked_stamp: tuple[int, int] | None = None

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, read_group(folder))

    @classmethod
    def create(
        cls,
        folder: Path,
        study: Study,
        chunking: schema.Chunking,
        swept: Mapping[str, Any] | None = None,
    ) -> Self:
        """Write a case with no samples done. Readers see nothing until all of it is there."""
        attributes = study_attributes(study)
        if swept is not None:
            attributes |= {"case": folder.name, "swept": json.dumps(swept)}
        arrays = schema.describe_arrays(study, chunking, swept=swept is not None)
        case = cls(folder, group_metadata(attributes, arrays))
        folder.mkdir(exist_ok=True)
        for name, metadata in arrays.items():
            (folder / name).mkdir(exist_ok=True)
            (folder / name / METADATA).write_bytes(encode(metadata))
        for name, values in case.fixed_values(study).items():
            case.arrays[name].write(values)
        write_group(folder, case.group)
        return case

    def fixed_values(self, study: Study) -> dict[str, np.ndarray]:
        values = schema.fixed_values(study)
        if "sweep_layer" in self.arrays:
            values["sweep_layer"] = np.zeros_like(values["layer"])
        return values

    def sample_arrays(self) -> dict[str, Array]:
        """Return the arrays that tasks write."""
        return {
            name: array
            for name, array in self.arrays.items()
            if array.dimensions[0] in schema.SAMPLE_DIMENSIONS
        }

    def extended(self, samples: int, **stopping: int | None) -> Self:
        """Make room for more samples. Chunks are padded with fill, so only metadata changes."""
        settings = stored_settings(self.attributes).replace(samples=samples, **stopping)
        sizes = {
            "sample": samples,
            "kept_sample": schema.kept_sample_count(settings.keep_labels, samples),
        }
        arrays = dict(members(self.group))
        for name, array in arrays.items():
            if dimensions := array.get("dimension_names"):
                arrays[name] = array | {"shape": list(map(sizes.get, dimensions, array["shape"]))}
        group = group_metadata(self.attributes | {"settings": settings.to_json()}, arrays)
        write_group(self.folder, group)
        case = type(self)(self.folder, group)
        case.restore_array_metadata()
        return case

    def restore_array_metadata(self) -> None:
        """Make each array's own zarr.json agree with the group's."""
        for name, metadata in members(self.group).items():
            file, content = self.folder / name / METADATA, encode(metadata)
            with contextlib.suppress(FileNotFoundError):
                if file.read_bytes() == content:
                    continue
            file.parent.mkdir(exist_ok=True)
            write_atomically(file, content)

    def done_in_chunk(self, chunk: int) -> int:
        """Return how many samples of a chunk are done. They are always its first."""
        if not self.done.file((chunk,)).exists():
            return 0
        return int(np.count_nonzero(self.done.read_chunk((chunk,))))

    def require_unreplaced(self) -> None:
        """Refuse to go on reading if the folder now holds another study, or other chunks."""
        with contextlib.suppress(OSError):
            file = (self.folder / METADATA).stat()
            stamp = (file.st_ino, file.st_ctime_ns)
            if stamp == self._checked_stamp:
                return
            now = find_group(self.folder)
            if now is not None and _layout(now) == _layout(self.group):
                self._checked_stamp = stamp
                return
        raise InputError(
            f"{self.folder} has been replaced or removed since it was opened. Open it again, "
            "and call .load() on results that must outlast their store."
        )

    def read_study(self) -> Study:
        return assemble_study(
            self.attributes, lambda name: self.arrays[name].read() if name in self.arrays else None
        )


def _layout(group: Metadata) -> tuple[Any, list[Any]]:
    return group["attributes"].get("study_hash"), [
        array.get("chunk_grid") for array in members(group).values()
    ]


def assemble_study(attributes: Mapping[str, Any], read: Callable[[str], Any]) -> Study:
    """Return the study that was stored, given a function that reads a variable or gives None."""
    settings, origin = stored_settings(attributes), tuple(attributes["origin"])
    return Study(
        settings=settings,
        automatic=tuple(attributes["automatic"]),
        image=read("image"),
        mask=read("mask"),
        noise_map=read("noise"),
        origin=origin,
        whole_shape=tuple(attributes["whole_shape"]),
        reference=read_reference(read, origin, settings.rebin, json.loads(attributes["dropped"])),
        **{name: attributes.get(name, "") for name in SOURCE_HASHES},
        **{name: attributes[name] for name in TEXT_FIELDS},
    )
