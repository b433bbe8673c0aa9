"""What runs on a worker. A task carries a path and a range; all else is in the store."""

import json
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ucanny_hpc.compiled.heap import trim_heap
from ucanny_hpc.execution.chunking import choose_chunking, fewest_gpu_samples, seconds_per_sample
from ucanny_hpc.settings import sweep
from ucanny_hpc.settings.segmenter import Segmenter
from ucanny_hpc.settings.settings import STOPPING
from ucanny_hpc.store.attributes import stored_settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.folder import clear, explained_write_errors
from ucanny_hpc.store.group import find_group, write_group
from ucanny_hpc.store.permit import Permit
from ucanny_hpc.store.repair import repair
from ucanny_hpc.store.sweep import number_objects
from ucanny_hpc.store.writing import ChunkWriter
from ucanny_hpc.study.model import Study
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.mixing import make_trials
from ucanny_hpc.trials.runner import Trials

SLICE_SECONDS = 0.25  # how soon a task notices that its run has stopped
GPU_SLICE_SECONDS = 2.0
LARGE_IMAGE = 2**24


@dataclass(frozen=True)
class Backlog:
    """What one case holds, and what is still to be computed."""

    name: str
    asked: int  # samples that this run wants; the store may have room for more
    samples: int
    chunk_size: int
    done: np.ndarray  # finished samples in each chunk that this run wants
    seconds_per_sample: float
    faults: int  # damaged chunks that were found and cleared
    choices: tuple[str, ...]  # what was chosen for the user, in words
    segmenter: Segmenter | None
    settles: bool  # whether samples are added until its digits are stable
    resumed: bool  # the store had it, and its reference is to be used in the place of a new one
    computed: int = 0  # of the finished samples, how many came with preparing the case

    def missing(self) -> Iterator[tuple[int, int]]:
        """Yield the range of samples of each task."""
        for chunk, done in enumerate(self.done):
            first = chunk * self.chunk_size
            start, stop = first + int(done), min(first + self.chunk_size, self.samples)
            if start < min(stop, self.asked):
                yield start, stop


class LoadedCase:
    """A case in a worker's memory. Its threads share it, so the image is read once."""

    def __init__(self, case: Case, study: Study | None = None) -> None:
        self.case, self._study = case, study
        self._trials: Trials | None = None
        self._lock = threading.Lock()

    def load(self, segmenter: Segmenter | None) -> tuple[Study, Trials]:
        with self._lock:
            self._study = self._study or self.case.read_study().with_segmenter(segmenter)
            if self._trials is None:
                self._trials = make_trials(self._study)
                if self._study.image.size > LARGE_IMAGE:
                    trim_heap()
            return self._study, self._trials


# Each thread holds on to its latest case. A case is freed once all have moved on.
_loaded: "weakref.WeakValueDictionary[tuple[Permit, str], LoadedCase]" = (
    weakref.WeakValueDictionary()
)
_loaded_lock = threading.Lock()
_latest = threading.local()


def load_case(permit: Permit, name: str, study: Study | None = None) -> LoadedCase:
    """Return a case, which stays in this process's memory for as long as it is referred to."""
    with _loaded_lock:
        if (loaded := _loaded.get((permit, name))) is None:
            loaded = _loaded[permit, name] = LoadedCase(Case.open(permit.store / name), study)
        return loaded


def store_case(permit: Permit, case: sweep.Case, study: Study, fewest_tasks: int) -> Backlog:
    """Create a prepared case's group, or verify and extend the one that exists."""
    folder, asked = permit.store / case.name, case.settings.samples
    with explained_write_errors(permit.store):
        permit.check()
        if (group := find_group(folder)) is None:
            if folder.exists():
                clear(folder)
            chunking = choose_chunking(study, fewest_tasks)
            stored, faults = Case.create(folder, study, chunking, case.swept or None), 0
        else:
            stored = Case(folder, group)
            faults = repair(stored, study)
            # An image's name gains its folder when the sweep gains images from another.
            if case.swept and stored.attributes["swept"] != (swept := json.dumps(case.swept)):
                stored.attributes["swept"] = swept
                write_group(folder, group)
            # A run that was adding samples takes up the round in which it stopped.
            asked = max(asked, min(stored.samples, case.settings.most_samples))
            stopping = {name: getattr(case.settings, name) for name in STOPPING}
            recorded = dict(stored_settings(stored.attributes))
            if asked > stored.samples or not stopping.items() <= recorded.items():
                stored = stored.extended(max(asked, stored.samples), **stopping)
        done = [stored.done_in_chunk(chunk) for (chunk,) in stored.done.indices(0, asked)]
    return Backlog(
        case.name,
        asked,
        stored.samples,
        stored.chunk_size,
        np.array(done),
        seconds_per_sample(study),
        faults,
        tuple(_describe_choices(study)),
        study.settings.segmenter,
        bool(case.settings.digits),
        group is not None,
    )


def extend_case(permit: Permit, finished: Backlog, samples: int) -> Backlog:
    """Make room for more samples in a case that has all of its own. The driver calls this."""
    with explained_write_errors(permit.store):
        permit.check()
        Case.open(permit.store / finished.name).extended(samples)
    size = finished.chunk_size
    done = np.clip(finished.samples - np.arange(0, samples, size), 0, size)
    return replace(finished, asked=samples, samples=samples, done=done)


def _describe_choices(study: Study) -> Iterator[str]:
    settings = study.settings
    if settings.pixel_size is None:
        yield f"No pixel size ({study.pixel_size_source}), so areas are in pixels."
    else:
        yield f"Pixel size: {settings.pixel_size} ({study.pixel_size_source})."
        if "min_area" in study.automatic and settings.min_area:
            floor = float(settings.min_area) * settings.pixel_size.area
            yield f"Size floor: objects under {floor:.3g} {study.area_units} are left out."
    yield from settings.remarks()
    if study.automatic:
        lines = settings.to_toml().splitlines()
        chosen = [line for line in lines if line.partition(" ")[0] in study.automatic]
        yield "\n  ".join(["Chosen automatically:", *chosen])


def prepare_case(permit: Permit, case: sweep.Case, fewest_tasks: int, alone: bool) -> Backlog:
    """Prepare and store a case of a sweep. `alone` says that no other case has its image."""
    study = prepare(case.source, case.settings.replace(workers=1))  # the others have their cases
    study = replace(study, settings=study.settings.replace(workers=case.settings.workers))
    backlog = store_case(permit, case, study, fewest_tasks)
    loaded = _latest.case = load_case(permit, case.name, None if backlog.resumed else study)
    if alone:
        with explained_write_errors(permit.store):
            loaded.case.arrays["sweep_layer"].write(loaded.case.arrays["layer"].read())
    # A second task would cost a small case as much as its samples do.
    if len(backlog.done) == 1:
        for start, stop in backlog.missing():
            compute_samples(permit, case.name, start, stop, backlog.segmenter)
            return replace(backlog, done=np.array([stop]), computed=stop - start)
    return backlog


def number_image_objects(permit: Permit, names: Sequence[str]) -> None:
    with explained_write_errors(permit.store):
        permit.check()
        number_objects([permit.store / name for name in names])


def compute_samples(
    permit: Permit, name: str, start: int, stop: int, segmenter: Segmenter | None = None
) -> None:
    """Compute samples of one chunk and write them to the store.

    The segmenter comes from the user, since no code is imported on a store's word.
    """
    permit.check()
    loaded = _latest.case = load_case(permit, name)
    study, trials = loaded.load(segmenter)
    if stop > loaded.case.samples:  # it has been extended since it was loaded
        loaded.case = Case.open(loaded.case.folder)
    with explained_write_errors(permit.store):
        writer = ChunkWriter(loaded.case, start, stop, permit.check)
        cost = seconds_per_sample(study)
        while start < stop:
            permit.check()
            end = start + _slice_size(study, cost, stop - start)
            began = time.perf_counter()
            writer.add_results(
                trials.run(start, end, keep=writer.keep, on_labels=writer.add_labels)
            )
            cost, start = (time.perf_counter() - began) / (end - start), end
        writer.finish()


def _slice_size(study: Study, cost: float, left: int) -> int:
    """Return how many of the samples that are left to compute before the next look at the run."""
    if not study.settings.on_gpu:
        return min(left, max(1, int(SLICE_SECONDS / cost)))
    # The least size holds even after a slice that compiled, and no small remainder is left.
    least = fewest_gpu_samples(study)
    size = max(least, int(GPU_SLICE_SECONDS / cost))
    return size if left >= size + least else left
