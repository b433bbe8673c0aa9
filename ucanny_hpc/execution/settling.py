"""`digits`: judge the samples that a case has, and say how many it should have."""

import math
from dataclasses import dataclass

import numpy as np

from ucanny_hpc.stats.reduction import describe
from ucanny_hpc.stats.stopping import growth_needed, is_stable
from ucanny_hpc.store.attributes import stored_settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.permit import Permit
from ucanny_hpc.terminal import count, listing


@dataclass(frozen=True)
class Verdict:
    samples: int  # no more than were judged, if the case is to stop
    message: str


def judge_case(permit: Permit, name: str, samples: int) -> Verdict:
    permit.check()
    return judge_samples(Case.open(permit.store / name), samples)


def judge_samples(case: Case, samples: int) -> Verdict:
    """Judge the areas of the first samples. Only their values count, so a resume decides alike."""
    settings, area = stored_settings(case.attributes), case.arrays["area"]
    digits, size, cap = settings.digits, settings.batch_size, settings.max_samples
    assert digits is not None

    def read(layers: slice, part: slice) -> np.ndarray:
        skipped = part.start % case.chunk_size
        starts = range(part.start - skipped, part.stop, case.chunk_size)
        # A chunk spans all layers, so the others are let go chunk by chunk.
        chunks = [
            area.read(start, min(start + case.chunk_size, part.stop))[:, layers].copy()
            for start in starts
        ]
        return np.ascontiguousarray(np.concatenate(chunks)[skipped:].T)

    if not area.shape[1]:
        return Verdict(samples, "There is no layer to add samples for.")
    results = describe(read, area.shape[1], np.arange(samples) // size)
    batches, goal = math.ceil(samples / size), f"to {count(digits, 'digit')}"
    growth = growth_needed(results, samples, batches, digits)
    if growth > 1 and samples < cap:
        wanted = min(math.ceil(growth * samples / size) * size, cap)
        return Verdict(
            wanted, f"Not yet stable {goal}: going on to {wanted:,} samples, of at most {cap:,}."
        )
    unsettled = np.flatnonzero(~is_stable(results, batches, digits) & ~case.arrays["cut"].read())
    if not unsettled.size:
        return Verdict(samples, f"Stable {goal} after {count(samples, 'sample')}.")
    reason = "at max_samples" if growth > 1 else "as the layers left are seldom detected"
    return Verdict(
        samples,
        f"Stopped {reason}, after {count(samples, 'sample')}. "
        f"Not stable {goal}: {listing('layer', unsettled + 1)}.",
    )
