"""Samples through Canny on a GPU, many at a time. Only their results and outlines come back."""

import threading
import weakref
from typing import Any, NamedTuple, cast

import numpy as np
from numba import cuda

from ucanny_hpc.compiled.jit import ScratchFull, entry
from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.edges.detector import Detector, Draws, draw_at
from ucanny_hpc.edges.hysteresis import promote_weak
from ucanny_hpc.errors import RunError
from ucanny_hpc.outlines.segmentation import Rules, Workspace, measure_layers
from ucanny_hpc.regions.painting import Painting
from ucanny_hpc.settings.inputs import Scalars
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.canny import CannySamples, Scratch
from ucanny_hpc.trials.gpu.arena import Arena, Layout, clear, own_copy
from ucanny_hpc.trials.gpu.devices import own_gpu
from ucanny_hpc.trials.gpu.edges import passes
from ucanny_hpc.trials.gpu.launch import MOST_SAMPLES, SIMULATED, Share, launch
from ucanny_hpc.trials.gpu.stage import Stage, make_images, threshold_unit
from ucanny_hpc.trials.loop import Follower, OnLabels, Results, make_results, record

AREA_TOLERANCE = 1e-9  # relative
_CHECKED_SAMPLES = 3
_MEMORY_SHARE = 0.8  # of what is free

_latest = threading.local()


class _Job(NamedTuple):
    stage: Stage
    rules: Rules
    work: Workspace
    follower: Follower
    results: Results
    finished: np.ndarray  # a thread that runs out of scratch space ends without a word


@entry
def _finish_sample(placed: Any, share: Share) -> None:
    """From hysteresis on, a sample is one thread's work, as on the CPU."""
    if share.first:
        return
    job, row = own_copy(placed, share.sample), share.sample
    detector, draws, work = job.stage.detector, job.stage.draws, job.work
    promote_weak(detector.grid, detector.connected, work.planes)
    measure_layers(detector, job.rules, draw_at(draws, row), threshold_unit(job.stage), work)
    record(detector.grid, work, job.follower, draws.model[row], job.results, row)
    job.finished[row] = True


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

    def __init__(self, detector: Detector, rules: Rules, scratch: Scratch, wanted: int) -> None:
        self.capacity, self.wanted = scratch.capacity, wanted
        self._detector, self._rules, follower = detector, rules, scratch.follower
        self._images, no_rings = make_images(detector), cast(Any, 0)
        self._work = scratch.work._replace(rings=no_rings)
        self._shared = Arena((detector, follower.footprints, follower.model_u))
        own = self._work, self._images, follower[2:]

        needed = Layout(own).size + Layout(make_results(1, len(follower.model_u))).size
        free = _free_bytes()
        self.samples = int(min(wanted, _MEMORY_SHARE * free / needed))
        if not self.samples:
            raise RunError(
                f"One sample of this image needs {needed / _MEMORY_SHARE / 1e9:.1f} GB on the GPU, "
                f"which has {free / 1e9:.1f} GB free. Use crop or rebin, or set device to cpu."
            )
        self._own = Arena(own, self.samples)
        self._follower = Follower._make(
            self._shared.place(follower[:2]) + self._own.place(follower[2:])
        )

    def run(self, draws: Draws, results: Results) -> None:
        """Fill the results of no more draws than there is room for."""
        count, own, planes = len(draws.noise), self._own, self._work.planes
        empty = make_results(count, results.area.shape[1]), np.zeros(count, bool)
        inputs, outputs = Arena(draws), Arena(empty, 1)
        for array in (planes.edges, planes.weak, self._images.peak):
            launch(clear, own.place(array), count, array.size)
        detector, work = self._shared.place(self._detector), own.place(self._work)
        stage = Stage(detector, inputs.place(draws), own.place(self._images), work.planes)
        for step, placed, blocks in passes(self._detector, stage):
            launch(step, placed, count, len(blocks.rows) * LANES)
        job = _Job(stage, self._rules, work, self._follower, *outputs.place(empty))
        launch(_finish_sample, job, count, 1)
        if not outputs.fetch(empty[1]).all():
            raise ScratchFull
        for target, source in zip(results, empty[0], strict=True):
            target[...] = outputs.fetch(source)

    def labels(self, sample: int) -> Painting:
        """Return the label image of one of the last run's samples."""
        segments, fetch = self._work.segments, self._own.fetch
        used = fetch(segments.total, sample)[0] + 1
        bounds, region = (
            fetch(segments.bounds[:used], sample),
            fetch(segments.region[:used], sample),
        )
        return Painting(self._detector.grid, bounds, region)


class GpuSamples(CannySamples):
    """Each thread that shares it uses its own GPU, and first checks that against the CPU."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._on_gpu = threading.local()

    def measure(
        self,
        noise: np.ndarray,
        scalars: Scalars,
        kept: int,
        on_labels: OnLabels,
    ) -> Results:
        (draws, results), start = self._lay_out(noise, scalars), 0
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
                scratch, rules = self._make_scratch(capacity, False), self._pipeline.rules
                room = local.room = _Room(self._detector(False), rules, scratch, wanted)
            rows = slice(start, start + min(wanted, room.samples))
            some = (part if len(part) == 1 else part[rows].copy() for part in draws)
            room.run(Draws._make(some), Results._make(part[rows] for part in results))
            return rows.stop

        return self._pipeline.with_room(attempt)

    def _check(self, draws: Draws, results: Results, count: int) -> None:
        expected = make_results(count, results.area.shape[1])
        self._fill(draws, expected, 0, count)
        self._local.scratch, numbers = None, draws.noise[:count].tolist()
        for name, ours, theirs in zip(Results._fields, results, expected, strict=True):
            tolerance = AREA_TOLERANCE if name in ("area", "population") else 0
            if not np.allclose(ours[:count], theirs, tolerance, 0, equal_nan=True):
                raise RunError(
                    f"The GPU and the CPU differ in {name} of samples {numbers}, so these "
                    "results were not kept. Set device to cpu, in a new store, and report this "
                    "with the GPU's model and the versions of its driver and of numba-cuda."
                )
        self._on_gpu.checked = True
