import numpy as np
import pytest
from object_scenes import detection, find, on_grid, outermost, recorded, stacked, touching_discs
from scenes import random_scene
from scipy import ndimage

from ucanny_hpc.images.phantoms import Shape, render, smooth_shape
from ucanny_hpc.trials.runner import Trials

FIXED = {"noise": 0, "sigma": 1.2, "low": 0.25, "high": 0.5, "texture": 0, "min_area": 12}


def test_a_gap_is_bridged_only_if_it_is_short_enough():
    disc = render((90, 90), [smooth_shape((45, 45), 25, contrast=100)], 0.7)
    y, x = np.indices(disc.shape)
    # Contrast that fades slowly to nothing makes no edge of its own.
    image = disc * np.clip(np.hypot(y - 45, x - 70) / 30, 0, 1)
    counts = [find(image, **FIXED, bridge=gap).reference.layer_count for gap in (0, 6, 30)]
    assert counts == [0, 0, 1]


def test_bridges_complete_the_junctions_of_overlapping_shapes():
    shapes = [smooth_shape((40, 35), 22, contrast=100), smooth_shape((42, 60), 16, contrast=50)]
    image, settings = stacked((80, 100), shapes, 1.5), FIXED | {"low": 0.1, "high": 0.3}
    assert find(image, **settings, bridge=0).reference.layer_count < 2
    areas = find(image, **settings, bridge=10).reference.reference_area
    assert len(areas) == 2
    assert areas[1] == pytest.approx(shapes[1].area, rel=0.03)


@pytest.mark.parametrize("contrast", [100, -40])
@pytest.mark.parametrize("turn", [0, 0.3, 0.8])
def test_three_touching_discs_are_three_layers_and_their_gap_is_none(contrast, turn):
    study = find(recorded(touching_discs(3, 15, contrast, turn), noise=1.5))
    np.testing.assert_allclose(study.reference.reference_area, [np.pi * 15**2] * 3, rtol=0.03)
    assert study.reference.labels[60, 60] == 0
    assert detection(study).min() == 1


@pytest.mark.parametrize("count", [4, 6, 8, 12])
def test_the_gap_in_a_ring_of_objects_is_dropped_and_counted(count):
    study = find(recorded(touching_discs(count, 11)), objects="edges")
    assert study.reference.layer_count == count
    assert study.reference.dropped["gap"] == 1
    assert set(Trials(study).run(0, 20)["object_count"]) == {count}


def test_without_bridge_touching_discs_are_one_layer():
    assert find(touching_discs(2, 15), bridge=0).reference.layer_count == 1


def test_an_object_is_cut_free_of_one_that_crosses_the_frame():
    discs = [smooth_shape((40, x), 15, contrast=100) for x in (5, 33)]
    reference = find(recorded(stacked((80, 80), discs))).reference
    assert sorted(reference.cut) == [False, True]
    assert np.nanmax(reference.reference_area) == pytest.approx(discs[1].area, rel=0.04)


def star(points, inner):
    radii = np.tile([34, 34 * inner], points)
    angles = 0.2 + np.pi * np.arange(2 * points) / points
    return 45 + radii[:, np.newaxis] * np.stack([np.sin(angles), np.cos(angles)], 1)


ARM = np.array([(-8, 8), (-8, 30), (8, 30)]) @ [1j, 1]
CROSS = np.concatenate([ARM * 1j**turn for turn in range(4)])


@pytest.mark.parametrize(
    "vertices",
    [
        star(5, 0.45),
        star(6, 0.6),
        45 + np.stack([CROSS.imag, CROSS.real], 1),
        np.array([(15, 15), (15, 35), (55, 35), (55, 75), (75, 75), (75, 15)], float),
        smooth_shape((45, 45), 24, lobes=4, depth=0.3).vertices,
        smooth_shape((45, 45), 24, lobes=2, depth=0.35).vertices,
    ],
    ids=["pentagram", "hexagram", "cross", "ell", "clover", "peanut"],
)
def test_a_concave_shape_stays_whole(vertices):
    shape = Shape(vertices, 100)
    study = find(recorded(render((90, 90), [shape], 0.7)))
    np.testing.assert_allclose(study.reference.reference_area, [shape.area], rtol=0.03)
    assert detection(study).min() == 1


def test_a_weak_edge_across_an_object_is_erased_only_as_texture():
    disc = render((80, 80), [smooth_shape((40, 40), 25)], 0.7)
    image = disc * np.where(np.arange(80) < 44, 100, 150)
    settings = FIXED | {"low": 0.1, "high": 0.2}
    counts = [find(image, **settings | {"texture": t}).reference.layer_count for t in (0, 0.9)]
    assert counts == [2, 1]


def test_an_overlap_is_not_taken_for_texture():
    shapes = [smooth_shape((40, 35), 20, contrast=150), smooth_shape((42, 58), 18, contrast=100)]
    settings = FIXED | {"low": 0.1, "high": 0.2, "texture": 0.9}
    assert find(stacked((80, 100), shapes), **settings).reference.layer_count == 2


def test_textured_objects_stay_whole():
    size, shapes = on_grid(np.linspace(15, 24, 8), 64)
    texture = ndimage.gaussian_filter(np.random.default_rng(1).normal(1, 1.5, size), 2)
    study = find(recorded(render(size, shapes, 1) * texture))
    areas = np.sort(study.reference.reference_area[outermost(study)])
    np.testing.assert_allclose(areas, [shape.area for shape in shapes], rtol=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_mending_keeps_to_the_mask_and_a_sample_does_not_depend_on_the_last(seed):
    rng = np.random.default_rng(seed)
    image = random_scene(seed, (70 + seed, 122 + seed))
    mask = ndimage.gaussian_filter(rng.normal(size=image.shape), 2) < 0.25
    settings = {"low": "0:0.1", "high": "0.02:0.3", "bridge": 12, "texture": 0.9, "min_area": 10}
    study = find(image, noise=10, sigma="0.8:2", mask=mask, **settings)
    trials = Trials(study)
    together = trials.run(0, 8)
    for sample in (7, 3):
        alone = Trials(study).run(sample, sample + 1)
        np.testing.assert_equal(alone, {k: v[sample : sample + 1] for k, v in together.items()})
        assert not trials.stages(sample).closed[~mask].any()


def test_samples_without_noise_are_the_reference():
    study = find(recorded(touching_discs(5, 14)), **FIXED)
    trials = Trials(study)
    assert study.reference.layer_count == 5
    np.testing.assert_array_equal(trials.stages(3).closed, trials.stages(None).closed)
