import numpy as np
import pytest
from scenes import plain_study

from ucanny_hpc.finding import pipeline
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.trials.runner import Trials

FILTERS = ("gaussian-sobel", "gaussian-derivative", "adate", "adate-centred")


def sparse_scene(rng):
    """Objects from clear to barely there, one of them across the frame."""
    size = rng.integers(150, 330, 2)
    centres = [(0, 40), *rng.uniform(20, size - 20, (4, 2))]
    shapes = [
        smooth_shape(centre, rng.uniform(6, 25), contrast=contrast)
        for centre, contrast in zip(centres, (80, 100, -60, 22, 12), strict=True)
    ]
    return render(tuple(size), shapes, 1) + rng.normal(0, 0.5, size)


def everything(trials):
    labels = []
    result = trials.run(
        95, 107, keep=107, on_labels=lambda _, image: labels.append(image[:].copy())
    )
    return result | {"labels": np.stack(labels)}


@pytest.mark.parametrize("seed", range(48))
def test_skipping_changes_no_result(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    image, low = sparse_scene(rng), rng.uniform(0.12, 0.3)
    unit = {"relative": 1, "absolute": 17}[scale := ("relative", "absolute")[seed % 2]]
    correlation = rng.choice([0, 0, 0.8, 1.5])
    study, trials = plain_study(
        image,
        noise=rng.uniform(0, 1) * 18 * low / (1 + 4 * correlation),
        noise_correlation=correlation,
        sigma=rng.choice(["2", "1.7:2.4"]).item(),
        low=f"{low * unit}:{1.3 * low * unit}",
        high=1.5 * low * unit,
        threshold_scale=scale,
        filter=FILTERS[max(seed // 8 - 2, 0)],
        suppression=("sector", "interpolated")[seed // 2 % 2],
        closing=int(rng.integers(0, 3)),
        bridge=int(rng.choice([0, 10])),
        mask=rng.random(image.shape) > 0.001 if seed % 3 == 0 else None,
    )
    plan = pipeline.Pipeline(study, study.settings)
    skipping = everything(trials)
    if not study.settings.bridge:
        computed = len(plan.skipping_detector.coverage.gradient_blocks.rows)
        assert computed < 0.7 * len(plan.detector.coverage.gradient_blocks.rows)

    monkeypatch.setattr(pipeline, "skip_quiet_blocks", lambda detector, *_: detector)
    np.testing.assert_equal(skipping, everything(Trials(study)))


def test_nothing_is_skipped_where_noise_can_reach_the_threshold():
    study, _ = plain_study(sparse_scene(np.random.default_rng(0)), noise=10)
    plan = pipeline.Pipeline(study, study.settings)
    assert plan.skipping_detector is plan.detector
