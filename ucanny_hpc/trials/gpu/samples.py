"""Samples on a GPU, many at a time. Only their results and outlines come back."""

import functools
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from ucanny_hpc.compiled.jit import ScratchFull, entry
from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.edges.detector import Draws
from ucanny_hpc.edges.hysteresis import promote_weak
from ucanny_hpc.errors import RunError
from ucanny_hpc.trials.compiled import CompiledSamples
from ucanny_hpc.trials.edge_kernels import finish_edges
from ucanny_hpc.trials.gpu.arena import Arena, Layout, clear, own_copy
from ucanny_hpc.trials.gpu.devices import own_gpu
from ucanny_hpc.trials.gpu.edges import passes
from ucanny_hpc.trials.gpu.launch import MOST_SAMPLES, SIMULATED, Share, launch
from ucanny_hpc.trials.gpu.stage import Stage, make_images, threshold_unit
from ucanny_hpc.trials.method import Inputs, OnLabels, Results, Rows, make_results
from ucanny_hpc.trials.stages import Stages, Window
from ucanny_hpc.trials.tracing import finish_tracing

AREA_TOLERANCE = 1e-9  # relative
_CHECKED_SAMPLES = 3
_MEMORY_SHARE = 0.8  # of what is free

_TITLES = {"measured": "area or shape"}

_latest = threading.local()


class _Job(NamedTuple):
    stage: Stage
    plan: Any
    own: Any
    results: Results
    finished: np.ndarray  # a thread that runs out of scratch space ends without a word


@entry
def _finish_edges(placed: Any, share: Share) -> None:
    """From hysteresis on, a sample is one thread's work, as on the CPU."""
    if not share.first:
        (stage, plan, own, results, finished), row = own_copy(placed, share.sample), share.sample
        promote_weak(stage.detector.grid, stage.detector.connected, stage.planes)
        finish_edges(stage.detector, plan, stage.draws, threshold_unit(stage), own, results, row)
        finished[row] = True


@entry
def _finish_tracing(placed: Any, share: Share) -> None:
    if not share.first:
        (stage, plan, own, results, finished), row = own_copy(placed, share.sample), share.sample
        finish_tracing(plan, stage.draws, own, results, row)
        finished[row] = True


_FINISH = {"edges": _finish_edges, "tracing": _finish_tracing}


def _free_bytes() -> float:
    context = cuda.current_context()
    if not SIMULATED:
        context.memory_manager.deallocations.clear()  # numba frees in its own time
    return context.get_memory_info().free


def _take_over_gpu(local: threading.local) -> None:
    """Free this thread's room for the study before, which other threads may keep alive."""
    if earlier := getattr(_latest, "user", lambda: None)():
        earlier.room = None
    _latest.user = weakref.ref(local)


class _Room:
    """A study in one GPU's memory, with scratch space for as many samples as are wanted and fit."""

    def __init__(self, method: CompiledSamples, capacity: int, wanted: int) -> None:
        self.capacity, self.wanted, self._method = capacity, wanted, method
        self._detector, self._scratch = method.detector(), method.make_scratch(capacity)
        self._images, self._labeller = make_images(self._detector), method.labeller()
        self._shared = Arena((self._detector, method.plan))
        own = self._scratch.planes, self._scratch.own, self._images

        needed = Layout(own).size + Layout(make_results(1, method.study.reference.layer_count)).size
        free = _free_bytes()
        self.samples = int(min(wanted, _MEMORY_SHARE * free / needed))
        if not self.samples:
            raise RunError(
                f"One sample of this image needs {needed / _MEMORY_SHARE / 1e9:.1f} GB on the GPU, "
                f"which has {free / 1e9:.1f} GB free. Use crop or rebin, or set device to cpu."
            )
        self._own = Arena(own, self.samples)

    def run(self, draws: Draws, results: Results) -> None:
        """Fill the results of no more draws than there is room for."""
        count, own, planes = len(draws.noise), self._own, self._scratch.planes
        empty = make_results(*results.status.shape), np.zeros(count, bool)
        inputs, outputs = Arena(draws), Arena(empty, 1)
        for array in (planes.edges, planes.weak, self._images.peak):
            launch(clear, own.place(array), count, array.size)
        detector, plan = self._shared.place((self._detector, self._method.plan))
        stage = Stage(detector, inputs.place(draws), own.place(self._images), own.place(planes))
        for step, placed, blocks in passes(self._detector, stage):
            launch(step, placed, count, len(blocks.rows) * LANES)
        job = _Job(stage, plan, own.place(self._scratch.own), *outputs.place(empty))
        launch(_FINISH[self._method.study.settings.method.name], job, count, 1)
        if not outputs.fetch(empty[1]).all():
            raise ScratchFull
        for target, source in zip(results, empty[0], strict=True):
            target[...] = outputs.fetch(source)

    def labels(self, sample: int) -> Rows:
        """Return the label image of one of the last run's samples."""
        return self._labeller(self._scratch.own, functools.partial(self._own.fetch, copy=sample))


class GpuSamples:
    """Each thread that shares it uses its own GPU, and first checks that against the CPU."""

    def __init__(self, on_cpu: CompiledSamples) -> None:
        self._on_cpu, self._on_gpu = on_cpu, threading.local()

    def stages(self, inputs: Inputs, window: Window) -> Stages:
        return self._on_cpu.stages(inputs, window)

    def centring(self) -> np.ndarray:
        return self._on_cpu.centring()

    def measure(self, inputs: Inputs, kept: int, on_labels: OnLabels) -> Results:
        (draws, results), noise, start = self._on_cpu.lay_out(inputs), inputs.noise, 0
        with own_gpu():
            while start < len(noise):
                stop = self._run_some(draws, results, start)
                if not getattr(self._on_gpu, "checked", False):
                    self._check(draws, results, min(stop, _CHECKED_SAMPLES))
                for row in range(start, min(stop, kept)):
                    on_labels(int(noise[row]), self._on_gpu.room.labels(row - start))
                start = stop
        return results

    def _run_some(self, draws: Draws, results: Results, start: int) -> int:
        """Fill as many rows from `start` on as fit, and return the first that is left."""
        wanted, local = min(len(draws.noise) - start, MOST_SAMPLES), self._on_gpu

        def attempt(capacity: int) -> int:
            room = getattr(local, "room", None)
            if room is None or room.capacity < capacity or room.wanted < wanted:
                room = local.room = None
                _take_over_gpu(local)
                room = local.room = _Room(self._on_cpu, capacity, wanted)
            rows = slice(start, start + min(wanted, room.samples))
            some = (part if len(part) == 1 else part[rows].copy() for part in draws)
            room.run(Draws._make(some), Results._make(part[rows] for part in results))
            return rows.stop

        return self._on_cpu.pipeline.with_room(attempt)

    def _check(self, draws: Draws, results: Results, count: int) -> None:
        expected, numbers = (
            make_results(count, results.status.shape[1]),
            draws.noise[:count].tolist(),
        )
        self._on_cpu.fill(draws, expected, 0, count)
        self._on_cpu.release()
        for name, ours, theirs in zip(Results._fields, results, expected, strict=True):
            tolerance = AREA_TOLERANCE if name in ("measured", "population") else 0
            if not np.allclose(ours[:count], theirs, tolerance, 0, equal_nan=True):
                raise RunError(
                    f"The GPU and the CPU differ in {_TITLES.get(name, name)} of samples "
                    f"{numbers}, so these results were not kept. Set device to cpu, in a new "
                    "store, and report this with the GPU's model and the versions of its driver "
                    "and of numba-cuda."
                )
        self._on_gpu.checked = True
