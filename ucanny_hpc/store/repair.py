"""Verify a case before a resume, and clear whatever has to be computed again."""

import numpy as np

from ucanny_hpc.store.array import PARTIAL_PATTERN
from ucanny_hpc.store.attributes import require_equal, require_same_study
from ucanny_hpc.store.case import Case
from ucanny_hpc.study.model import Study


def repair(case: Case, study: Study) -> int:
    """Leave only sound data in a case of this study. Return the number of faults found."""
    require_same_study(case.folder, case.attributes, study)
    _require_same_layers(case, study)
    case.restore_array_metadata()
    for partial in list(case.folder.glob(f"**/{PARTIAL_PATTERN}")):
        partial.unlink(missing_ok=True)
    faults = 0
    for name, values in case.fixed_values(study).items():
        array = case.arrays[name]
        if not all(map(array.is_sound, array.indices())):
            array.write(values)
            faults += 1
    for (chunk,) in case.done.indices():
        if is_damaged(case, chunk):
            _forget(case, chunk)
            faults += 1
    return faults


def _require_same_layers(case: Case, study: Study) -> None:
    """Equal settings give equal layers, unless a library that prepares them has changed."""
    stored, labels = case.arrays["reference"], study.reference.labels
    same = case.arrays["layer"].shape == (study.reference.layer_count,) and (
        not all(map(stored.is_sound, stored.indices())) or np.array_equal(stored.read(), labels)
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
