"""The design of a budget: each sample is repeated with some of its inputs drawn a second time."""

import numpy as np

from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.sampling.hypercube import uniforms
from ucanny_hpc.settings.inputs import GROUPS, study_design
from ucanny_hpc.settings.limits import MAX_BUDGET_SAMPLES
from ucanny_hpc.study.model import Study


def varied_groups(study: Study) -> list[str]:
    """Return the GROUPS that are uncertain. The others have no share, and cost nothing."""
    settings = study.settings

    def drawn(group: str, *values: Distribution | str) -> bool:
        return group in settings.method.draws and not all(
            Distribution.parse(value).is_fixed for value in values
        )

    varies = {
        "noise": not isinstance(settings.noise, float) or settings.noise > 0,
        "blur": drawn("blur", settings.sigma),
        "thresholds": drawn("thresholds", settings.low, settings.high),
        "scale": settings.scale_uncertainty > 0,
        "model": study.has_method_error,
    }
    return [group for group in GROUPS if varies[group]]


def mixes(study: Study) -> list[frozenset[str]]:
    """Return the groups that each mix draws again: all, then each alone, then all but each."""
    if not study.settings.budget:
        return []
    groups = varied_groups(study)
    every = frozenset(groups)
    return [every, *(every & {name} for name in groups), *(every - {name} for name in groups)]


def second_draws(study: Study, samples: np.ndarray) -> np.ndarray:
    """Return the numbers of the samples that lend theirs: beyond any run's, batch for batch."""
    design = study_design(study.settings, study.image_hash, "second draws")
    batch = samples // design.size + -(-MAX_BUDGET_SAMPLES // design.size)
    # Shuffled, since two scramblings of Sobol' points are related position by position.
    position = (uniforms(design, 0, samples) * design.size).astype(np.int64)
    return batch * design.size + position
