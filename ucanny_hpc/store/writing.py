"""Write the samples of one chunk, marking them done last."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from ucanny_hpc.store.case import Case


class Rows(Protocol):
    """An image that gives some rows at a time, so that a very large one is never whole."""

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


class ChunkWriter:
    """Takes the results of samples `start` to `stop`, in order, which lie in one chunk.

    Earlier samples of the chunk are read back, so that extending a store recomputes nothing.
    `check` is called before each write and raises if the store is no longer this run's.
    """

    def __init__(self, case: Case, start: int, stop: int, check: Callable[[], None]) -> None:
        self._case, self._start, self._stop, self._check = case, start, stop, check
        self._results: list[Mapping[str, np.ndarray]] = []
        self._label_image = case.arrays["label_image"]
        self._labels: np.ndarray | None = None
        self.keep = self._label_image.shape[0]

    def add_labels(self, sample: int, labels: Rows) -> None:
        """Take a label image, and write its chunk if that is now whole."""
        array = self._label_image
        chunk_size, rows, _ = array.chunks
        if chunk_size == 1:
            self._check()
            for index in array.indices(sample, sample + 1):
                strip = labels[index[1] * rows : (index[1] + 1) * rows]
                # No label is negative, and a view spares a conversion.
                array.write_chunk(index, strip[np.newaxis].view(f"u{strip.itemsize}"))
            return
        position = sample % chunk_size
        first = sample - position
        if self._labels is None:
            self._labels = array.blank(chunk_size)
            if position:
                self._labels[:position] = array.read(first, sample)
        self._labels[position] = labels[:]
        if sample + 1 in (first + chunk_size, self.keep, self._stop):
            self._check()
            array.write(self._labels, first)
            self._labels = None

    def add_results(self, results: Mapping[str, np.ndarray]) -> None:
        self._results.append(results)

    def finish(self) -> None:
        first = self._start - self._start % self._case.chunk_size
        self._check()
        for name in self._results[0]:
            array = self._case.arrays[name]
            earlier = array.read(first, self._start)
            array.write(np.concatenate([earlier, *(part[name] for part in self._results)]), first)
        self._check()
        self._case.done.write(np.ones(self._stop - first, bool), first)
