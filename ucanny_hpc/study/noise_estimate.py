"""Estimates the noise from the image itself."""

import numpy as np

from ucanny_hpc.images.selection import Selection
from ucanny_hpc.study.settings import Settings


def resolve_noise(selection: Selection, settings: Settings) -> Settings:
    """Replace "auto" in `noise` and `noise_correlation`."""
    differences = np.diff(np.diff(selection.unbinned.astype(float), axis=0), axis=1)
    level = float(f"{np.nanmedian(np.abs(differences)) / 0.6745 / 2:.3g}")
    chosen = {"noise": level, "noise_correlation": 0}
    return settings.replace(**{k: v for k, v in chosen.items() if getattr(settings, k) == "auto"})
