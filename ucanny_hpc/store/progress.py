"""How far a store is: the samples that it holds, and what its driver last reported."""

import contextlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

from ucanny_hpc.store.array import write_atomically
from ucanny_hpc.store.attributes import stored_settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.folder import is_claimed, is_unwritten, state_folder
from ucanny_hpc.store.group import find_group, is_sweep, listed_cases, read_group
from ucanny_hpc.store.repair import is_damaged
from ucanny_hpc.store.schema import SAMPLE_DIMENSIONS

FORECAST = "progress.json"


@dataclass(frozen=True)
class CaseProgress:
    name: str  # empty unless the store is a sweep
    done: int
    total: int
    damaged_chunks: int = 0
    failure: str | None = None


@dataclass(frozen=True)
class Progress:
    cases: tuple[CaseProgress, ...]  # none until the first run has prepared its study
    running: bool
    seconds_left: float | None

    @property
    def done(self) -> int:
        return sum(case.done for case in self.cases)

    @property
    def total(self) -> int:
        return sum(case.total for case in self.cases)

    @property
    def finished(self) -> bool:
        faulty = any(case.damaged_chunks or case.failure for case in self.cases)
        return bool(self.cases) and self.done == self.total and not faulty


def read_progress(store: Path, *, verify: bool = False) -> Progress:
    """Count a store's finished samples. Lost files are noticed; with `verify`, spoilt ones too."""
    running, group = is_claimed(store), find_group(store)
    if group is None and is_unwritten(store):
        return Progress((), running, None)
    group = group or read_group(store)
    if not is_sweep(group):
        cases = [_count("", Case(store, group), verify)]
    else:
        failed = json.loads(group["attributes"]["failed"])
        samples = stored_settings(group["attributes"]).samples
        cases = [
            _count(name, Case(store / name, own), verify, failed.get(name))
            if (own := find_group(store / name))
            else CaseProgress(name, 0, swept.get("samples", samples), 0, failed.get(name))
            for name, swept in listed_cases(group).items()
        ]
    return Progress(tuple(cases), running, _seconds_left(store) if running else None)


def _count(name: str, case: Case, verify: bool, failure: str | None = None) -> CaseProgress:
    done = 0
    damaged = sum(
        not (array.is_sound(index) if verify else array.file(index).exists())
        for array in case.arrays.values()
        if array.dimensions[0] not in SAMPLE_DIMENSIONS
        for index in array.indices()
    )
    for (chunk,) in case.done.indices():
        if is_damaged(case, chunk, read=verify):
            damaged += 1
        else:
            done += case.done_in_chunk(chunk)
    return CaseProgress(name, done, case.samples, damaged, failure)


def write_forecast(store: Path, seconds_left: float | None) -> None:
    """Tell `status` when the run should end. None withdraws the forecast."""
    file = state_folder(store) / FORECAST
    # Results do not depend on this file, and the tasks report a full disk.
    with contextlib.suppress(OSError):
        if seconds_left is None:
            file.unlink()
        else:
            write_atomically(file, json.dumps({"end": time.time() + seconds_left}).encode())


def _seconds_left(store: Path) -> float | None:
    try:
        end = json.loads((state_folder(store) / FORECAST).read_bytes())["end"]
    except (OSError, ValueError):
        return None
    return max(0.0, end - time.time())
