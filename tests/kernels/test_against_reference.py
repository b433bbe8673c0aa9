"""Each stage against SciPy's, from the same input, on seeded scenes of awkward sizes."""

import numpy as np
import pytest
import slow_reference as slow
from scenes import plain_study, random_scene

from ucanny_hpc.edges.grid import pack_bits
from ucanny_hpc.edges.planes import make_planes
from ucanny_hpc.edges.setup import Noise, make_detector
from ucanny_hpc.finding.pipeline import Pipeline
from ucanny_hpc.outlines.segmentation import make_workspace, measure_layers
from ucanny_hpc.regions.painting import paint

SIZES = [(3, 3), (5, 70), (41, 4), (57, 57), (33, 58), (64, 64), (47, 65), (90, 127), (21, 700)]


@pytest.fixture(params=range(2 * len(SIZES)))
def case(request):
    rng = np.random.default_rng(request.param)
    settings = {
        "noise": rng.uniform(2, 15),
        "sigma": f"{rng.uniform(0.6, 1.2)}:{rng.uniform(1.2, 3)}",
        "kernel_size": int(rng.choice([3, 5, 11, 17, 23, 71])),
        "low": "0.03:0.3",
        "high": "0.1:0.6",
        "hysteresis": rng.choice(["connected", "adjacent"]).item(),
        "closing": int(rng.choice([0, 1, 1, 2])),
    }
    return plain_study(random_scene(request.param, SIZES[request.param % len(SIZES)]), **settings)


def test_edges(case):
    study, trials = case
    stages = trials.stages(3)
    blurred = slow.blur(stages.image, stages.sigma, study.settings.kernel_size)
    np.testing.assert_allclose(stages.blurred, blurred, atol=3e-4)
    gradient = slow.sobel(blurred)
    magnitude = np.hypot(*gradient)
    np.testing.assert_allclose(stages.magnitude, magnitude, atol=2e-4)

    maxima, doubtful = slow.suppress(*gradient)
    relative = stages.magnitude / stages.magnitude.max()
    counted = (relative > stages.low) & ~doubtful
    np.testing.assert_array_equal(stages.suppressed[counted], maxima[counted])

    weak, strong = (stages.suppressed & (relative > limit) for limit in (stages.low, stages.high))
    edges = slow.hysteresis(weak, strong, study.settings.hysteresis)
    np.testing.assert_array_equal(stages.edges, edges)
    np.testing.assert_array_equal(stages.closed, slow.close(edges, study.settings.closing))
    np.testing.assert_array_equal(stages.labels, slow.regions(stages.closed))


def test_reference_layers_and_their_nesting(case):
    study, trials = case
    reference, labels = study.reference, trials.stages(None).labels
    inside = np.where(labels > 0, reference.labels, 0)
    found = slow.closed_regions(labels)
    layer_of = dict(zip(found, np.flatnonzero(~reference.cut) + 1, strict=True))
    owner = slow.innermost(found, labels.shape)
    for number, layer in layer_of.items():
        np.testing.assert_array_equal(inside == layer, (owner == number) & (labels > 0))
        around = {n: pixels for n, pixels in found.items() if n != number}
        parent = slow.innermost(around, labels.shape)[labels == number][0]
        assert reference.parent_layer[layer - 1] == layer_of.get(parent, 0)


def test_matching_and_pixel_counts(case):
    study, trials = case
    shape, whole = study.image.shape, np.flatnonzero(~study.reference.cut)
    layers = dict(zip(whole, slow.closed_regions(trials.stages(None).labels).values(), strict=True))
    result = trials.run(0, 3)
    for sample in range(3):
        labels = trials.stages(sample).labels
        found = slow.closed_regions(labels)
        outermost = np.unique(slow.innermost(found, shape))[1:]
        outermost = [n for n in outermost if sum(f[labels == n][0] for f in found.values()) == 1]
        assert result["object_count"][sample] == len(outermost)
        for layer, (status, region) in slow.match(layers, found, shape).items():
            assert result["status"][sample, layer] == status
            label = result["layer_label"][sample, layer]
            assert label == region or region is None
            count = slow.pixel_area(labels, label) if label else np.nan
            np.testing.assert_equal(result["region_area"][sample, layer], count)
            np.testing.assert_equal(
                result["pixel_area"][sample, layer], count if status == 1 else np.nan
            )
            assert np.isfinite(result["area"][sample, layer]) == (status == 1)


def test_the_scenes_reach_every_status():
    _, trials = plain_study(random_scene(7, (90, 127)), noise=12, low="0.03:0.3", high="0.1:0.6")
    assert set(np.unique(trials.run(0, 50)["status"])) == {1, 2, 3, 4}


def label_edges(edges):
    study, _ = plain_study(np.zeros(edges.shape), closing=0)
    detector, _ = make_detector(
        study.image, None, Noise(), relative=True, connected=True, closing=0
    )
    capacity = 4 * edges.size + 4096
    work = make_workspace(detector.grid, make_planes(detector.grid, 1, capacity), capacity)
    work.planes.edges[:] = pack_bits(detector.grid, edges)
    pipeline = Pipeline(study, study.settings)
    measure_layers(detector, pipeline.rules, pipeline.reference_draw(), 1.0, work)
    return [
        paint(detector.grid, work.segments, values)
        for values in (work.segments.region, work.segments.owner)
    ]


def test_figure_8_of_the_report():
    edges = np.zeros((4, 4), bool)
    edges[[0, 1, 2], [2, 1, 0]] = True
    assert np.bincount(label_edges(edges)[0].ravel()).tolist() == [3, 3, 10]


@pytest.mark.parametrize("density", [0.1, 0.3, 0.4, 0.5, 0.7])
def test_regions_and_holes_in_random_edges(density):
    edges = np.random.default_rng(1).random((40, 130)) < density
    labels, owner = label_edges(edges)
    np.testing.assert_array_equal(labels, slow.regions(edges))
    np.testing.assert_array_equal(owner, slow.innermost(slow.closed_regions(labels), edges.shape))
