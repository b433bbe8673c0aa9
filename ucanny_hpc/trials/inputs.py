"""The draws of some samples, as the methods take them."""

from collections.abc import Mapping

import numpy as np

from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.settings.inputs import Scalars, draw_own_errors, draw_scalars, reference_values
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.method import Inputs

_LARGEST_ERROR = 0.5  # of the area; a larger one would give a few samples absurd sizes


def draw_inputs(study: Study, samples: Mapping[str, np.ndarray]) -> Inputs:
    """Return the draws, given the sample numbers of each of the GROUPS."""
    settings, reference = study.settings, study.reference
    scalars = draw_scalars(settings, study.image_hash, samples)
    shared, whole = np.nan_to_num(
        [reference.shared_u, reference.model_u] / reference.reference_area
    )
    own = draw_own_errors(settings, study.image_hash, samples["model"], len(whole), "size")
    shared, whole = np.minimum(shared, _LARGEST_ERROR), np.minimum(whole, _LARGEST_ERROR)
    error = own * np.sqrt(np.maximum(whole * whole - shared * shared, 0))
    error += scalars.model[:, np.newaxis] * shared
    # Nearly 1 + error, but never 0, however large the error.
    growth = (error + np.sqrt(1 + error * error)).astype(np.float32)  # as the store holds it
    return Inputs(samples["noise"], scalars, growth.astype(np.float64))


def unperturbed_inputs(study: Study) -> Inputs:
    scalars = Scalars(*np.array([*reference_values(study.settings), 1.0, 0.0])[:, np.newaxis])
    return Inputs(np.array([UNPERTURBED]), scalars, np.ones((1, study.reference.layer_count)))
