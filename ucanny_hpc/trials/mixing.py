"""Runs the samples of a budget, each with its mixes."""

from typing import Any

import numpy as np

from ucanny_hpc.study.mixes import mixes, second_draws
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.runner import GROUPS, Trials


def make_trials(study: Study) -> Trials:
    """Return trials that give all of the store's per-sample variables, on the study's device."""
    kind = MixedTrials if study.settings.budget else Trials
    return kind(study, on_gpu=study.settings.on_gpu)


class MixedTrials(Trials):
    def run(self, start: int, stop: int, **labelling: Any) -> dict[str, np.ndarray]:
        own = np.arange(start, stop)
        second, order = second_draws(self._study, own), mixes(self._study)
        results = {
            mix: self.run_mixed({group: second if group in mix else own for group in GROUPS})
            for mix in set(order)
        }
        return super().run(start, stop, **labelling) | {
            f"mixed_{name}": np.stack([results[mix][name] for mix in order], axis=1)
            for name in ("area", "pixel_area")
        }
