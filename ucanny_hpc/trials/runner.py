"""Runs samples of a study. A sample is a pure function of the study and its number."""

import threading
from collections.abc import Callable, Mapping

import numpy as np

from ucanny_hpc.outlines.table import AREA, HOLE_AREA, PERIMETER, POPULATION
from ucanny_hpc.regions.status import MATCHED
from ucanny_hpc.settings.inputs import GROUPS, draw_own_errors
from ucanny_hpc.study.model import Study
from ucanny_hpc.trials.edges import EdgeSamples
from ucanny_hpc.trials.gpu.devices import own_gpu
from ucanny_hpc.trials.inputs import draw_inputs, unperturbed_inputs
from ucanny_hpc.trials.method import Method, OnLabels
from ucanny_hpc.trials.segmenter import SegmenterSamples
from ucanny_hpc.trials.stages import WHOLE, Stages, Window
from ucanny_hpc.trials.tracing import TracedSamples

__all__ = ["GROUPS", "Trials"]

_METHODS: dict[str, Callable[[Study], Method]] = {
    "edges": EdgeSamples,
    "tracing": TracedSamples,
    "segmenter": SegmenterSamples,
}
# An error of shape makes an outline longer and rougher, or else rounder and smoother.
_SHAPE_ERROR_SIGNS = np.array([1, -1, 1, 1, -1, -1])


def _discard(sample: int, labels: object) -> None:
    pass


class Trials:
    """A study, ready to be sampled. Threads may share it. A segmenter that it names is imported."""

    def __init__(self, study: Study, *, on_gpu: bool = False) -> None:
        self._study, self._settings = study, study.settings
        self._method: Method = _METHODS[study.settings.method.name](study)
        if on_gpu:
            with own_gpu():  # which says what is missing before the import can fail
                from ucanny_hpc.trials.gpu.samples import GpuSamples
            assert isinstance(self._method, EdgeSamples | TracedSamples)
            self._method = GpuSamples(self._method)
        self._centring: np.ndarray | float | None = None
        self._lock = threading.Lock()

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
        samples = dict.fromkeys(GROUPS, np.arange(start, stop))
        return self.run_mixed(samples, max(0, min(keep, stop) - start), on_labels)

    def run_mixed(
        self, samples: Mapping[str, np.ndarray], kept: int = 0, on_labels: OnLabels = _discard
    ) -> dict[str, np.ndarray]:
        """Like `run`, but each of the GROUPS takes its draws from its own sample numbers."""
        settings, inputs = self._settings, draw_inputs(self._study, samples)
        with self._lock:  # first, so that the pilot's scratch space is free again
            if settings.shapes and self._centring is None:
                self._centring = self._method.centring()
        results, scalars = self._method.measure(inputs, kept, on_labels), inputs.scalars
        area_unit = settings.area_unit * scalars.scale**2
        count, total_area, *diameters = results.population.T
        region_area = results.region_area * settings.rebin**2
        variables = {
            "area": results.measured[..., AREA] * area_unit[:, np.newaxis],
            "pixel_area": np.where(results.status == MATCHED, region_area, np.nan),
            "region_area": region_area,
            "status": results.status,
            "layer_label": results.layer_label,
            **{name: getattr(scalars, name) for name in ("sigma", "low", "high", "scale")},
            "batch": inputs.noise // settings.batch_size,
            "object_count": count.astype(np.int32),
            "total_area": total_area * area_unit,
            **dict(zip(list(POPULATION)[2:], diameters * np.sqrt(area_unit), strict=True)),
        }
        if self._study.has_method_error:
            variables["method_factor"] = inputs.growth.astype(np.float32)
        if self._study.has_holes:
            variables["hole_area"] = results.measured[..., HOLE_AREA] * area_unit[:, np.newaxis]
        if settings.shapes:
            shapes = self._shapes(
                results.measured * self._centring, samples["model"], scalars.scale
            )
            variables |= {name: shapes[name].astype(np.float32) for name in settings.shapes}
        return variables

    def stages(self, sample: int | None, window: Window = WHOLE) -> Stages:
        """Return every step of one sample, or of the reference, within rows and columns."""
        if sample is None:
            return self._method.stages(unperturbed_inputs(self._study), window)
        inputs = draw_inputs(self._study, dict.fromkeys(GROUPS, np.array([sample])))
        return self._method.stages(inputs, window)

    def _shapes(
        self, measured: np.ndarray, samples: np.ndarray, scale: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Draw the method's error of shape into the measures, within what geometry allows."""
        study, pixel = self._study, np.sqrt(self._settings.area_unit)
        errors = draw_own_errors(
            self._settings, study.image_hash, samples, measured.shape[1], "shape"
        )
        values = (
            np.moveaxis(measured[..., PERIMETER:], -1, 0)
            * np.array([*5 * [pixel], 1])[:, None, None]
        )
        values += errors * (study.reference.shape_u * _SHAPE_ERROR_SIGNS).T[:, np.newaxis]
        perimeter, feret_min, feret_max, major, minor, solidity = np.abs(values)
        circle = 2 * pixel * np.sqrt(np.pi * measured[..., AREA])
        perimeter = np.maximum(perimeter, circle)
        feret_min, feret_max = np.minimum(feret_min, feret_max), np.maximum(feret_min, feret_max)
        scale = scale[:, np.newaxis]
        with np.errstate(invalid="ignore"):
            return {
                "perimeter": perimeter * scale,
                "feret_min": feret_min * scale,
                "feret_max": feret_max * scale,
                "major_axis": np.maximum(major, minor) * scale,
                "minor_axis": np.minimum(major, minor) * scale,
                "aspect_ratio": feret_min / feret_max,
                "circularity": np.square(circle / perimeter),
                "solidity": np.minimum(solidity, 1),
            }
