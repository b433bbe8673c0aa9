"""The GPU's samples beside the CPU's. test_kernels.py runs these on each kind of device."""

import numpy as np
import pytest
from scenes import plain_study

from ucanny_hpc.errors import RunError
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.outlines.table import POPULATION, SHAPES
from ucanny_hpc.trials.gpu import samples as gpu
from ucanny_hpc.trials.runner import Trials

FILTERS = ("gaussian-sobel", "gaussian-derivative", "adate", "adate-centred")


def crowded_scene(rng):
    """Objects that touch, overlap, nest, fade and cross the frame."""
    size = rng.integers(60, 130, 2)
    centres = [(0, 20), (30, 30), (30, 47), *rng.uniform(10, size - 10, (4, 2))]
    shapes = [
        smooth_shape(centre, rng.uniform(8, 14), contrast=contrast)
        for centre, contrast in zip(centres, (80, 90, 90, -50, 40, 60, 20), strict=True)
    ]
    return (100 + render(tuple(size), shapes, 1) + rng.normal(0, 2, size)).clip(0, 255).astype("u1")


def everything(trials, start=97, stop=104):
    labels = []
    result = trials.run(start, stop, keep=102, on_labels=lambda _, a: labels.append(a[:].copy()))
    return result | {"labels": np.array(labels)}


def assert_agree(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        inexact = name in ("area", "hole_area", *SHAPES, *list(POPULATION)[1:])
        tolerance = gpu.AREA_TOLERANCE * inexact
        np.testing.assert_allclose(ours[name], theirs[name], rtol=tolerance, err_msg=name)


@pytest.mark.parametrize("seed", range(24))
def test_every_setting_gives_the_results_of_the_cpu(seed):
    rng = np.random.default_rng(seed)
    image, colour = crowded_scene(rng), seed % 6 == 5
    unit = {"relative": 1, "absolute": 20}[scale := ("relative", "absolute")[seed % 4 == 2]]
    study, trials = plain_study(
        np.dstack([image, image // 2, 255 - image]) if colour else image,
        objects=("edges", "edges", "edges", "edges-once")[seed % 7 % 4],
        colour="lab" if colour else "grey",
        noise=(6, "poisson(0.3, 2)", 1)[seed % 3],
        noise_correlation=rng.choice([0, 0, 0.7, 1.5]),
        quantise=seed % 7 == 3,
        sampler=("lhs", "lhs", "random", "sobol")[seed // 2 % 4],
        batch_size=int(rng.choice([7, 100, 128, 1000])),
        sigma=rng.choice(["1.5", "1:2"]).item(),
        low=f"{0.08 * unit}:{0.2 * unit}",
        high=0.3 * unit,
        threshold_scale=scale,
        filter=FILTERS[seed % 8 // 2 * (seed >= 8)],
        suppression=("sector", "interpolated")[seed % 5 == 1],
        hysteresis=("connected", "adjacent")[seed % 9 == 4],
        closing=int(rng.integers(0, 3)),
        bridge=int(rng.choice([0, 10, 10])),
        min_area=20,
        texture=0.9,
        mask=rng.random(image.shape) > 0.002 if seed % 4 == 1 else None,
    )
    expected = everything(trials)
    assert expected["labels"].max() > (study.settings.objects == "edges")
    assert_agree(everything(Trials(study, on_gpu=True)), expected)


def sparse_study(**settings):
    image = render((150, 260), [smooth_shape((40, 50), 14), smooth_shape((110, 200), 9)], 1)
    return plain_study(image, noise=0.004 * np.ptp(image), low=0.2, high=0.4, **settings)


@pytest.mark.parametrize("correlation", [0, 1])
def test_the_same_blocks_are_skipped(correlation):
    study, trials = sparse_study(noise_correlation=correlation)
    plan = Pipeline(study, study.settings)
    assert plan.skipping_detector is not plan.detector
    assert_agree(everything(Trials(study, on_gpu=True)), everything(trials))


def test_the_size_of_a_launch_changes_nothing(monkeypatch):
    study, trials = sparse_study(sigma="1:2")
    monkeypatch.setattr(gpu, "MOST_SAMPLES", 3)
    on_gpu = Trials(study, on_gpu=True)
    for start, stop in (100, 101), (95, 103), (0, 2):
        assert_agree(everything(on_gpu, start, stop), everything(trials, start, stop))


def test_samples_that_do_not_fit_together_take_turns(monkeypatch):
    study, trials = sparse_study(sigma="1:2")
    monkeypatch.setattr(gpu, "_free_bytes", lambda: 8e6)
    on_gpu = Trials(study, on_gpu=True)
    assert_agree(everything(on_gpu), everything(trials))
    assert 1 < on_gpu._method._on_gpu.room.samples < 7


def test_scratch_space_grows_until_a_sample_fits():
    study, trials = plain_study(np.zeros((150, 150)), noise=1, sigma=0.6, low=0, high=0, closing=0)
    on_gpu = Trials(study, on_gpu=True)
    before = on_gpu._method._on_cpu.pipeline.capacity
    assert_agree(everything(on_gpu, 0, 2), everything(trials, 0, 2))
    assert on_gpu._method._on_cpu.pipeline.capacity > before


def test_a_gpu_that_differs_from_the_cpu_is_stopped_before_any_result(monkeypatch):
    passes, labels = gpu.passes, []
    monkeypatch.setattr(gpu, "passes", lambda *arguments: list(passes(*arguments))[1:])
    with pytest.raises(RunError, match="The GPU and the CPU differ in area"):
        Trials(sparse_study()[0], on_gpu=True).run(
            0, 5, keep=5, on_labels=lambda sample, _: labels.append(sample)
        )
    assert not labels


def test_an_image_too_large_for_the_gpu_is_explained(monkeypatch):
    monkeypatch.setattr(gpu, "_free_bytes", lambda: 1000)
    with pytest.raises(RunError, match="Use crop or rebin"):
        Trials(sparse_study()[0], on_gpu=True).run(0, 5)
