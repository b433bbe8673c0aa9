"""One Zarr format 3 array on disk, with zstd and crc32c, read and written a whole chunk at a time.

zarr-python spends milliseconds on every array and chunk, which is more than a small case takes
to compute, and it reads a lost chunk as fill values. The tests read all that is written here
with zarr-python.
"""

import itertools
import math
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import google_crc32c
import numpy as np
from numcodecs import Zstd

from ucanny_hpc.errors import InputError

METADATA = "zarr.json"
PARTIAL = ".partial"
PARTIAL_PATTERN = "[0-9a-f]" * 32 + PARTIAL  # what a kill can leave behind
ZSTD_LEVEL = 1
CHECKSUM_BYTES = 4

Index = tuple[int, ...]


class DamagedChunk(InputError):
    def __init__(self, file: Path, fault: str) -> None:
        super().__init__(
            f"The store is damaged: {file} {fault}. "
            "Run the command that made it again, which recomputes what was lost."
        )
        self.file, self.fault = file, fault

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return type(self), (self.file, self.fault)


def write_atomically(file: Path, content: bytes) -> None:
    """Write a file so that a reader, or a kill, meets the old content or the new."""
    partial = file.with_name(uuid.uuid4().hex + PARTIAL)
    try:
        partial.write_bytes(content)
        partial.replace(file)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def array_metadata(
    dimensions: dict[str, tuple[int, int]], dtype: str, fill_value: Any, attributes: dict[str, Any]
) -> dict[str, Any]:
    """Return the content of an array's zarr.json, given each dimension's size and chunk size."""
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [size for size, _ in dimensions.values()],
        "dimension_names": list(dimensions),
        "data_type": dtype,
        "fill_value": fill_value,
        "chunk_grid": {
            "name": "regular",
            "configuration": {"chunk_shape": [max(1, chunk) for _, chunk in dimensions.values()]},
        },
        # A dot, not a slash, saves a folder for every chunk.
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "zstd", "configuration": {"level": ZSTD_LEVEL, "checksum": False}},
            {"name": "crc32c"},
        ],
        "attributes": attributes,
    }


def has_own_layout(metadata: dict[str, Any]) -> bool:
    """Return whether a node's chunks are named and encoded as `array_metadata` has them."""

    def layout(node: dict[str, Any]) -> tuple[Any, list[str]]:
        return node.get("chunk_key_encoding"), [codec["name"] for codec in node.get("codecs", ())]

    return layout(metadata) == layout(array_metadata({}, "bool", False, {}))


def compress(values: np.ndarray) -> bytes:
    return Zstd(ZSTD_LEVEL).encode(np.ascontiguousarray(values))


def _checksum(content: bytes) -> bytes:
    return google_crc32c.value(content).to_bytes(CHECKSUM_BYTES, "little")


@dataclass(frozen=True)
class Array:
    folder: Path
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: np.dtype
    fill_value: Any

    @classmethod
    def from_metadata(cls, folder: Path, metadata: dict[str, Any]) -> Self:
        dtype = np.dtype(metadata["data_type"]).newbyteorder("<")
        return cls(
            folder,
            tuple(metadata["dimension_names"]),
            tuple(metadata["shape"]),
            tuple(metadata["chunk_grid"]["configuration"]["chunk_shape"]),
            dtype,
            dtype.type(metadata["fill_value"]),
        )

    def file(self, index: Index) -> Path:
        return self.folder / ".".join(["c", *map(str, index)])

    def indices(self, start: int = 0, stop: int | None = None) -> Iterator[Index]:
        """Yield the chunks that hold a range of the first dimension."""
        stop = self.shape[0] if stop is None else min(stop, self.shape[0])
        if start >= stop:
            return
        yield from itertools.product(
            range(start // self.chunks[0], math.ceil(stop / self.chunks[0])),
            *(
                range(math.ceil(size / chunk))
                for size, chunk in zip(self.shape[1:], self.chunks[1:], strict=True)
            ),
        )

    def blank(self, rows: int) -> np.ndarray:
        """Return fill values for some entries of the first dimension."""
        return np.full((rows, *self.shape[1:]), self.fill_value, self.dtype)

    def _window(self, index: Index, start: int) -> tuple[slice, ...]:
        """Return where a chunk lies in values that begin at `start` of the first dimension."""
        corner = [position * size for position, size in zip(index, self.chunks, strict=True)]
        corner[0] -= start
        return tuple(slice(low, low + size) for low, size in zip(corner, self.chunks, strict=True))

    def write(self, values: np.ndarray, start: int = 0) -> None:
        """Write whole chunks from `start`, a chunk's boundary, padding the last with fill."""
        for index in self.indices(start, start + len(values)):
            self.write_chunk(index, values[self._window(index, start)])

    def write_chunk(self, index: Index, chunk: np.ndarray) -> None:
        if chunk.shape != self.chunks:
            padded = np.full(self.chunks, self.fill_value, self.dtype)
            padded[tuple(map(slice, chunk.shape))] = chunk
            chunk = padded
        content = compress(np.ascontiguousarray(chunk, self.dtype))
        write_atomically(self.file(index), content + _checksum(content))

    def _checked_content(self, index: Index) -> bytes:
        file = self.file(index)
        try:
            stored = file.read_bytes()
        except FileNotFoundError:
            raise DamagedChunk(file, "is missing") from None
        content = stored[:-CHECKSUM_BYTES]
        if not content or _checksum(content) != stored[-CHECKSUM_BYTES:]:
            raise DamagedChunk(file, "fails its checksum")
        return content

    def is_sound(self, index: Index) -> bool:
        try:
            self._checked_content(index)
        except DamagedChunk:
            return False
        return True

    def read_chunk(self, index: Index) -> np.ndarray:
        decoded = Zstd().decode(self._checked_content(index))
        if len(decoded) != math.prod(self.chunks) * self.dtype.itemsize:
            raise DamagedChunk(self.file(index), "has the wrong size")
        return np.frombuffer(decoded, self.dtype).reshape(self.chunks)

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Read a range of the first dimension that begins at a chunk's boundary."""
        stop = self.shape[0] if stop is None else stop
        values = np.empty((stop - start, *self.shape[1:]), self.dtype)
        for index in self.indices(start, stop):
            window = values[self._window(index, start)]
            window[...] = self.read_chunk(index)[tuple(map(slice, window.shape))]
        return values
