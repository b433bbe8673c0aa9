"""Ask how far a store is."""

import os
from dataclasses import replace
from pathlib import Path

from ucanny_hpc.execution.settling import judge_samples
from ucanny_hpc.store.attributes import stored_settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.folder import store_path
from ucanny_hpc.store.progress import CaseProgress, Progress, read_progress


def status(store: str | os.PathLike[str], *, verify: bool = False) -> Progress:
    """Return a store's `done` and `total` samples, its `cases`, and whether it is `finished`.

    While a run is writing to it, `running` is true and `seconds_left` may hold its forecast.

    Args:
        store: The store's folder.
        verify: Also read every chunk and test its checksum. Lost chunks are always noticed.

    >>> ucanny_hpc.status("cells.zarr").finished
    True
    """
    folder = store_path(store)
    progress = read_progress(folder, verify=verify)
    return replace(progress, cases=tuple(_with_next_round(folder, c) for c in progress.cases))


def _with_next_round(store: Path, progress: CaseProgress) -> CaseProgress:
    """Between two rounds of `digits`, a case holds every sample that it has room for."""
    if progress.done < progress.total or progress.damaged_chunks:
        return progress
    case = Case.open(store / progress.name)
    if not stored_settings(case.attributes).digits:
        return progress
    return replace(progress, total=judge_samples(case, progress.done).samples)
