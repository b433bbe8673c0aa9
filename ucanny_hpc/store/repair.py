"""Verify a case before a resume, and clear whatever has to be computed again."""

import numpy as np

from ucanny_hpc.store.array import PARTIAL_PATTERN, Array
from ucanny_hpc.store.attributes import require_equal, require_same_study
from ucanny_hpc.store.case import Case
from ucanny_hpc.study.model import Study


def repair(case: Case, study: Study) -> int:
    """Leave only sound data in a case of this study. Return the number of faults found."""
    require_same_study(case.folder, case.attributes, study)
    fixed = case.fixed_values(study)
    damaged = [name for name in fixed if not _is_sound(case.arrays[name])]
    # Traced samples use the stored outlines, so others that were found now do no harm.
    if damaged or study.reference.probes is None:
        _require_same_layers(case, fixed, damaged)
    case.restore_array_metadata()
    for partial in list(case.folder.glob(f"**/{PARTIAL_PATTERN}")):
        partial.unlink(missing_ok=True)
    for name in damaged:
        case.arrays[name].write(fixed[name])
    faults = len(damaged)
    for (chunk,) in case.done.indices():
        if is_damaged(case, chunk):
            _forget(case, chunk)
            faults += 1
    return faults


def _is_sound(array: Array) -> bool:
    return all(map(array.is_sound, array.indices()))


def _require_same_layers(case: Case, fixed: dict[str, np.ndarray], damaged: list[str]) -> None:
    """Equal settings give equal layers, unless a library that prepares them has changed."""
    same = all(case.arrays[name].shape == values.shape for name, values in fixed.items()) and all(
        name in damaged or np.array_equal(case.arrays[name].read(), fixed[name])
        for name in ("reference", "outline_y")
    )
    if not same:
        require_equal(case.folder, {"reference": "one set of layers"}, {"reference": "another"})


def is_damaged(case: Case, chunk: int, *, read: bool = True) -> bool:
    """Return whether a chunk of samples is marked done, but one of its files is lost or spoilt.

    Without `read`, files are only looked for.
    """
    if not case.done.file((chunk,)).exists():
        return False
    if not case.done.is_sound((chunk,)):
        return True
    start = chunk * case.chunk_size
    stop = start + case.done_in_chunk(chunk)
    return not all(
        array.is_sound(index) if read else array.file(index).exists()
        for array in case.sample_arrays().values()
        for index in array.indices(start, stop)
    )


def _forget(case: Case, chunk: int) -> None:
    start = chunk * case.chunk_size
    case.done.file((chunk,)).unlink()
    for array in case.sample_arrays().values():
        for index in array.indices(start, start + case.chunk_size):
            array.file(index).unlink(missing_ok=True)
