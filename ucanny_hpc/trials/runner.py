"""Runs samples of a study. A sample is a pure function of the study and its number."""

from collections.abc import Mapping

import numpy as np

from ucanny_hpc.outlines.population import FIGURES
from ucanny_hpc.regions.matching import MATCHED
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.settings.inputs import GROUPS, Scalars
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.canny import CannySamples
from ucanny_hpc.trials.gpu.devices import own_gpu
from ucanny_hpc.trials.loop import OnLabels, Results
from ucanny_hpc.trials.segmenter import SegmenterSamples
from ucanny_hpc.trials.stages import WHOLE, Stages, Window

__all__ = ["GROUPS", "Trials"]


def _discard(sample: int, labels: object) -> None:
    pass


class Trials:
    """A study, ready to be sampled. Threads may share it. A segmenter that it names is imported."""

    def __init__(self, study: Study, *, on_gpu: bool = False) -> None:
        self._study, self._settings = study, study.settings
        self._method: CannySamples | SegmenterSamples
        if on_gpu:
            with own_gpu():  # which says what is missing before the import can fail
                from ucanny_hpc.trials.gpu.canny import GpuSamples
            self._method = GpuSamples(study)
        else:
            self._method = (SegmenterSamples if study.settings.segmenter else CannySamples)(study)

    def run(
        self,
        start: int,
        stop: int,
        *,
        keep: int = 0,
        on_labels: OnLabels = _discard,
    ) -> dict[str, np.ndarray]:
        """Return the store's per-sample variables for a range of samples.

        The label image of each sample numbered below `keep` goes to `on_labels` as it is made.
        """
        samples = np.arange(start, stop)
        scalars = self._method.draw(dict.fromkeys(GROUPS, samples))
        results = self._method.measure(samples, scalars, max(0, min(keep, stop) - start), on_labels)
        return self._variables(samples, scalars, results)

    def run_mixed(self, indices: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Like `run`, but each of the GROUPS takes its draws from its own sample numbers."""
        samples, scalars = indices["noise"].astype(np.int64), self._method.draw(indices)
        return self._variables(
            samples, scalars, self._method.measure(samples, scalars, 0, _discard)
        )

    def stages(self, sample: int | None, window: Window = WHOLE) -> Stages:
        """Return every step of one sample, or of the reference, within rows and columns."""
        return self._method.stages(UNPERTURBED if sample is None else sample, window)

    def _variables(
        self, samples: np.ndarray, scalars: Scalars, results: Results
    ) -> dict[str, np.ndarray]:
        area_unit = self._settings.area_unit * scalars.scale**2
        count, total_area, *diameters = results.population.T
        region_area = results.region_area * self._settings.rebin**2
        return {
            "area": results.area * area_unit[:, np.newaxis],
            "pixel_area": np.where(results.status == MATCHED, region_area, np.nan),
            "region_area": region_area,
            "status": results.status,
            "layer_label": results.layer_label,
            "sigma": scalars.sigma,
            "low": scalars.low,
            "high": scalars.high,
            "scale": scalars.scale,
            "batch": samples // self._settings.batch_size,
            "object_count": count.astype(np.int32),
            "total_area": total_area * area_unit,
            **dict(zip(FIGURES[2:], diameters * np.sqrt(area_unit), strict=True)),
        }
