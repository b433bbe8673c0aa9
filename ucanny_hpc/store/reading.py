"""Open a store as xarray objects that read chunks on demand and never hide a damaged one."""

import itertools
import json
import os
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from ucanny_hpc.compiled.heap import without_garbage_collection
from ucanny_hpc.errors import InputError
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.store.array import METADATA, Array, Index
from ucanny_hpc.store.attributes import stored_settings
from ucanny_hpc.store.case import Case, assemble_study
from ucanny_hpc.store.folder import store_path
from ucanny_hpc.store.group import is_sweep, listed_cases, members, read_group
from ucanny_hpc.store.schema import SAMPLE_DIMENSIONS
from ucanny_hpc.study.model import METHOD_VERSION, Study


@without_garbage_collection()
def open_store(path: str | os.PathLike[str]) -> xr.Dataset | xr.DataTree:
    """Return a store or one case of a sweep as a Dataset, or a whole sweep as a DataTree."""
    folder = store_path(path)
    group = read_group(folder)
    if not is_sweep(group):
        return _dataset(Case(folder, group))
    root = xr.Dataset(attrs=group["attributes"])
    # A case's own metadata is newer than the root's copy while a run is under way.
    cases = {
        name: xr.DataTree(_dataset(Case.open(folder / name)))
        for name in listed_cases(group)
        if (folder / name / METADATA).exists()
    }
    tree = xr.DataTree(root, children=cases)
    tree.encoding["source"] = str(folder)
    return tree


def read_settings(data: xr.Dataset) -> Settings:
    return stored_settings(data.attrs)


def read_study(data: xr.Dataset) -> Study:
    """Return the study of an opened case, from which any of its samples can be computed again."""
    if data.attrs["method_version"] != METHOD_VERSION:
        raise InputError(
            f"This store was computed by numerical method {data.attrs['method_version']}, and "
            f"this version has method {METHOD_VERSION}, so its samples would come out otherwise. "
            f"Use ucanny_hpc {json.loads(data.attrs['versions'])['ucanny_hpc']}."
        )
    return assemble_study(data.attrs, lambda name: data[name].values if name in data else None)


def _dataset(case: Case) -> xr.Dataset:
    return xr.open_dataset(case.folder, engine=_Engine, case=case)


class _Engine(BackendEntrypoint):
    """Through this, xarray caches what is read, and copies it before a change."""

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: Any = None, case: Any = None
    ) -> xr.Dataset:
        return _lazy_dataset(case)


def _lazy_dataset(case: Case) -> xr.Dataset:
    variables = {}
    for name, array in case.arrays.items():
        attributes = dict(members(case.group)[name]["attributes"])
        masked = attributes.pop("_FillValue", None) is not None
        lazy = indexing.LazilyIndexedArray(_StoredArray(case, array, masked))
        # xarray needs the coordinates at once, to index by them.
        values = array.read() if array.dimensions == (name,) else lazy
        encoding = {
            "chunks": array.chunks,
            "preferred_chunks": dict(zip(array.dimensions, array.chunks, strict=True)),
        }
        variables[name] = xr.Variable(array.dimensions, values, attributes, encoding)
    data = xr.Dataset(variables, attrs=case.attributes)
    data.encoding["source"] = str(case.folder)
    return data


class _StoredArray(BackendArray):
    def __init__(self, case: Case, array: Array, masked: bool) -> None:
        self.case, self.array, self.masked = case, array, masked
        self.shape = array.shape
        self.dtype = np.dtype(np.float64) if masked else array.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        self.case.require_unreplaced()
        ranges = [
            range(*part.indices(size)) if isinstance(part, slice) else range(part, part + 1)
            for part, size in zip(key, self.shape, strict=True)
        ]
        values = np.empty(tuple(map(len, ranges)), self.dtype)
        for pieces in itertools.product(*map(_split, ranges, self.array.chunks)):
            index, source, target = zip(*pieces, strict=True)
            values[target] = (
                self.array.read_chunk(index)[source]
                if self._should_exist(index)
                else self.array.fill_value
            )
        if self.masked:
            values[values == self.array.fill_value] = np.nan
        return values[(*(slice(None) if isinstance(part, slice) else 0 for part in key), ...)]

    def _should_exist(self, index: Index) -> bool:
        if self.array.dimensions[0] not in SAMPLE_DIMENSIONS or self.array.file(index).exists():
            return True
        chunk, position = divmod(index[0] * self.array.chunks[0], self.case.chunk_size)
        return position < self.case.done_in_chunk(chunk)


def _split(positions: range, chunk_size: int) -> list[tuple[int, slice, slice]]:
    """Return each chunk that rising positions touch, their place in it and in the result."""
    pieces, taken = [], 0
    while taken < len(positions):
        chunk, offset = divmod(positions[taken], chunk_size)
        count = min(len(range(offset, chunk_size, positions.step)), len(positions) - taken)
        source = slice(offset, offset + (count - 1) * positions.step + 1, positions.step)
        pieces.append((chunk, source, slice(taken, taken + count)))
        taken += count
    return pieces
