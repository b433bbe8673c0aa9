"""Runs samples of a study. A sample is a pure function of the study and its number."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ucanny_hpc.compiled.rows import Ring
from ucanny_hpc.edges.grid import as_image, unpack_bits
from ucanny_hpc.layers.matching import MATCHED, make_footprints, make_matches
from ucanny_hpc.layers.pixel_counts import make_tally
from ucanny_hpc.layers.population import FIGURES
from ucanny_hpc.layers.regions import paint
from ucanny_hpc.layers.segmentation import Workspace, make_workspace
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED
from ucanny_hpc.study.inputs import GROUPS, Scalars, draw_scalars, reference_values
from ucanny_hpc.study.model import Study
from ucanny_hpc.study.pipeline import Pipeline
from ucanny_hpc.trials.loop import Draws, Follower, Results, run_samples

__all__ = ["GROUPS", "Stages", "Trials"]


@dataclass(frozen=True)
class Stages:
    """One sample, step by step, as (y, x) images."""

    image: np.ndarray
    blurred: np.ndarray
    magnitude: np.ndarray  # grey levels per original pixel
    suppressed: np.ndarray
    edges: np.ndarray  # after hysteresis
    closed: np.ndarray
    labels: np.ndarray  # the sample's own region numbers
    layers: np.ndarray  # the layer that each pixel's region matched, holes filled; 0 for none
    sigma: float
    low: float
    high: float


class _Scratch(NamedTuple):
    capacity: int
    work: Workspace
    follower: Follower


class Trials:
    """A study, laid out for the kernels. Threads may share it."""

    def __init__(self, study: Study) -> None:
        self._study, reference = study, study.reference
        self._pipeline = Pipeline(study, study.settings)
        self._footprints = make_footprints(
            self._pipeline.grid, reference.labels, reference.parent_layer, reference.cut
        )
        self._local = threading.local()

    def run(
        self,
        start: int,
        stop: int,
        *,
        keep: int = 0,
        on_labels: Callable[[int, np.ndarray], None] | None = None,
    ) -> dict[str, np.ndarray]:
        """Return the store's per-sample variables for a range of samples.

        The label image of each sample numbered below `keep` goes to `on_labels` as it is made.
        """
        samples = np.arange(start, stop)
        scalars = self._draw(dict.fromkeys(GROUPS, samples))
        draws, results = self._lay_out(samples, scalars)
        kept = max(0, min(keep, stop) - start)
        for row in range(kept if on_labels else 0):
            assert on_labels is not None
            on_labels(start + row, self._labels(self._fill(draws, results, row, row + 1).work))
        self._fill(draws, results, kept if on_labels else 0, len(samples))
        return self._variables(samples, scalars, results)

    def run_mixed(self, indices: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Like `run`, but each of the GROUPS takes its draws from its own sample numbers."""
        scalars = self._draw(indices)
        draws, results = self._lay_out(indices["noise"], scalars)
        self._fill(draws, results, 0, len(draws.noise))
        return self._variables(draws.noise, scalars, results)

    def stages(self, sample: int | None) -> Stages:
        """Return every step of one sample, or of the reference."""
        samples = np.array([UNPERTURBED if sample is None else sample])
        if sample is None:
            values = (*reference_values(self._study.settings), 1.0, 0.0)
            scalars = Scalars(*np.array(values)[:, np.newaxis])
        else:
            scalars = self._draw(dict.fromkeys(GROUPS, samples))
        _, work, follower = self._fill(*self._lay_out(samples, scalars), 0, 1, whole=True)
        pipeline, planes, segments = self._pipeline, work.planes, work.segments
        grid = pipeline.grid

        def grey_levels(ring: Ring) -> np.ndarray:
            values = ring.values[: grid.height, ring.margin : ring.margin + grid.width]
            return values.astype(np.float64) / pipeline.grey.gain + pipeline.grey.offset

        matched = follower.matches.layer[segments.owner[: segments.count[0]]]
        return Stages(
            image=grey_levels(work.rings.noisy),
            blurred=grey_levels(work.rings.blurred),
            magnitude=as_image(grid, planes.magnitude).astype(np.float64) / pipeline.gradient_unit,
            suppressed=unpack_bits(grid, planes.ridge),
            edges=unpack_bits(grid, planes.edges),
            closed=unpack_bits(grid, planes.closed),
            labels=self._labels(work),
            layers=paint(grid, segments, matched, np.uint32),
            sigma=float(scalars.sigma[0]),
            low=float(scalars.low[0]),
            high=float(scalars.high[0]),
        )

    def _draw(self, indices: Mapping[str, np.ndarray]) -> Scalars:
        return draw_scalars(self._study.settings, self._study.image_hash, indices)

    def _lay_out(self, noise: np.ndarray, scalars: Scalars) -> tuple[Draws, Results]:
        sigma, unit = scalars.sigma, self._pipeline.threshold_unit
        masks = self._pipeline.masks(sigma[:1] if (sigma == sigma[:1]).all() else sigma)
        draws = Draws(
            noise.astype(np.int64), masks, scalars.low * unit, scalars.high * unit, scalars.model
        )
        shape = (len(noise), self._study.reference.layer_count)
        types = (np.float64, np.float64, np.uint8, np.int32)
        results = Results(
            *(np.empty(shape, dtype) for dtype in types), np.empty((len(noise), len(FIGURES)))
        )
        return draws, results

    def _make_scratch(self, capacity: int, whole: bool) -> _Scratch:
        pipeline, reference = self._pipeline, self._study.reference
        follower = Follower(
            self._footprints,
            reference.model_u / pipeline.area_unit,
            make_matches(reference.layer_count, capacity),
            make_tally(pipeline.grid),
            np.zeros(capacity, np.int64),
            np.zeros(capacity),
        )
        work = make_workspace(pipeline.detector, pipeline.taps, capacity, whole=whole)
        return _Scratch(capacity, work, follower)

    def _fill(
        self, draws: Draws, results: Results, start: int, stop: int, *, whole: bool = False
    ) -> _Scratch:
        pipeline = self._pipeline

        def attempt(capacity: int) -> _Scratch:
            scratch = None if whole else getattr(self._local, "scratch", None)
            if scratch is None or scratch.capacity < capacity:
                scratch = self._make_scratch(capacity, whole)
                self._local.scratch = None if whole else scratch
            _, work, follower = scratch
            run_samples(
                pipeline.detector, pipeline.rules, draws, work, follower, results, start, stop
            )
            return scratch

        return pipeline.with_room(attempt)

    def _labels(self, work: Workspace) -> np.ndarray:
        dtype = np.uint16 if work.regions.count[0] < 2**16 else np.uint32
        return paint(self._pipeline.grid, work.segments, work.segments.region, dtype)

    def _variables(
        self, samples: np.ndarray, scalars: Scalars, results: Results
    ) -> dict[str, np.ndarray]:
        area_unit = self._pipeline.area_unit * scalars.scale**2
        count, total_area, *diameters = results.population.T
        region_area = results.region_area * self._pipeline.rebin**2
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
            "batch": samples // self._study.settings.batch_size,
            "object_count": count.astype(np.int32),
            "total_area": total_area * area_unit,
            **dict(zip(FIGURES[2:], diameters * np.sqrt(area_unit), strict=True)),
        }
