"""Which layers of a run that asked for `digits` have not settled."""

import json

import numpy as np

from ucanny_hpc.results.samples import Samples
from ucanny_hpc.stats.moments import group_starts
from ucanny_hpc.stats.reduction import Columns
from ucanny_hpc.stats.stopping import RAREST_AWAITED, growth_needed, is_stable
from ucanny_hpc.terminal import count, listing


def judge(samples: Samples, areas: Columns) -> tuple[np.ndarray, list[str]]:
    """Return whether each layer is unsettled, and a note that names those."""
    settings = json.loads(samples.data.attrs.get("settings", "{}"))
    if not (digits := settings.get("digits")) or not samples.layers.size:
        return np.zeros(samples.layers.size, bool), []
    batches, cap = len(group_starts(samples.batch)), settings["max_samples"]
    unsettled = ~is_stable(areas, batches, digits) & (samples.per_layer("cut") != 1)
    goal = f"to {count(digits, 'significant digit')} of u (JCGM 101 7.9)"
    if not unsettled.any():
        return unsettled, [f"Every area is stable {goal}."]
    if growth_needed(areas, samples.count, batches, digits) == 1:
        cure = f"A layer detected in under {RAREST_AWAITED:.0%} of samples is not waited for."
    elif samples.count >= cap:
        cure = f"The run stopped at max_samples = {cap:,}. Raise that to go on."
    else:
        cure = "Run the same command again to go on."
    return unsettled, [f"Not stable {goal}: {listing('layer', samples.layers[unsettled])}. {cure}"]
