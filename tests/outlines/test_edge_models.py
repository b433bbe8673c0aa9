"""The kind of edge is read from the image, and the outline moves to the true boundary."""

import numpy as np
import pytest
from guided_runs import guides_of, recorded, traced

import ucanny_hpc
from ucanny_hpc.images.phantoms import smooth_shape
from ucanny_hpc.outlines.describing import edge_names
from workflows import edge_scenes


def measure(name, per_side=3, seed=0, **settings):
    image, shapes = edge_scenes.draw(name, np.random.default_rng(seed), per_side)
    study, results = traced(
        image, guides_of(image.shape[:2], shapes, 1), measures="area", **settings
    )
    return study.reference, results["area"] / [shape.area for shape in shapes] - 1


def kinds(reference):
    return edge_names(reference.edge_model, reference.edge_encoded).tolist()


@pytest.mark.parametrize("per_side", [1, 3])
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("thin spheres in TEM", "sphere"),
        ("dense spheres in TEM", "sphere"),
        ("fluorescent spheres", "sphere"),
        ("bright rims in SEM", "rim"),
        ("sRGB photograph", "step+gamma"),
    ],
)
def test_each_kind_is_recognised_and_corrected(name, kind, per_side):
    reference, errors = measure(name, per_side)
    assert set(kinds(reference)) == {kind}
    assert np.abs(reference.edge_shift).min() > 0.015
    assert abs(errors.mean()) < (0.03 if per_side == 1 else 0.01)
    assert (np.abs(errors.mean(axis=0)) < 3.5 * errors.std(axis=0)).all()


@pytest.mark.parametrize(
    "name", ["linear photograph", "Airy blur", "defocus", "shading", "sharpened"]
)
def test_a_step_under_any_symmetric_blur_is_left_alone(name):
    reference, errors = measure(name)
    assert not reference.edge_shift.any() and not reference.shared_u.any()
    assert abs(errors.mean()) < 0.0015 and np.median(errors.std(axis=0)) < 0.003


@pytest.mark.parametrize("seed", range(4))
def test_two_kinds_in_one_image_get_a_model_each(seed):
    reference, errors = measure("two kinds", 4, seed)
    assert set(kinds(reference)[::2]) == {"step"} and "step" not in kinds(reference)[1::2]
    assert np.abs(errors.mean(axis=0)).max() < 0.015


def test_what_the_user_says_is_taken():
    reference, errors = measure("fluorescent spheres", edge="step", response="linear")
    assert not reference.edge_shift.any() and errors.mean() < -0.1
    for response in "srgb", 2.2:
        reference, errors = measure("sRGB photograph", edge="step", response=response)
        assert reference.edge_encoded.all() and abs(errors.mean()) < 0.01
    assert set(kinds(measure("dense spheres in TEM", edge="rim")[0])) == {"rim"}


@pytest.mark.parametrize("name", ["textured objects", "textured ground"])
def test_texture_goes_into_u(name):
    _, errors = measure(name, 5)
    assert 0.6 < np.sqrt(np.mean((errors.mean(axis=0) / errors.std(axis=0)) ** 2)) < 1.5


@pytest.mark.parametrize("seed", range(1, 7))
def test_one_photographed_object_shows_its_response_by_its_noise(seed):
    reference, errors = measure("sRGB photograph", 1, seed)
    assert reference.edge_encoded.all() and abs(errors.mean()) < 0.004


def test_the_models_hold_whatever_the_blur_that_is_asked_for():
    means = [measure("dense spheres in TEM", sigma=sigma)[1].mean() for sigma in (1.2, "1:3", 2.5)]
    assert np.ptp(means) < 0.004


def test_close_neighbours_are_corrected():
    discs = [
        smooth_shape((48, 48) + 28 * np.array([np.sin(a), np.cos(a)]) * (a > 0), 12)
        for a in np.arange(7) * np.pi / 3
    ]
    _, results = traced(recorded((96, 96), discs, 2), guides_of((96, 96), discs))
    assert results["area"].mean() == pytest.approx(discs[0].area, rel=0.007)


def test_a_run_says_what_it_did_and_flags_saturation(tmp_path, ucanny):
    image, shapes = edge_scenes.draw("saturated", np.random.default_rng(0), 3)
    np.save(tmp_path / "a.npy", image)
    _, printed, _ = ucanny("run", tmp_path / "a.npy", "-o", tmp_path / "a.zarr", "--samples=50")
    assert "The edge was taken to be a step in 9 objects, which moved" in " ".join(printed.split())
    data = ucanny_hpc.open(tmp_path / "a.zarr")
    summary = data.ucanny.summary()
    assert (summary["flags"] == "saturated").all() and (summary.edge_shift < -0.02).all()
    assert summary.estimate.sum() == pytest.approx(sum(shape.area for shape in shapes), rel=0.012)
    data.ucanny.report(tmp_path / "a.html")
    assert "which moved their areas by -" in (tmp_path / "a.html").read_text()


def test_a_drawing_is_not_saturated():
    discs = [smooth_shape((30.3, x), 14, contrast=contrast) for x, contrast in ((25, 1), (70, 0.5))]
    study, _ = traced(recorded((60, 96), discs, noise=0), guides_of((60, 96), discs), 1, noise=3)
    assert not study.reference.saturated.any() and not study.reference.edge_shift.any()


def test_u_random_is_the_scatter_of_repeats_however_large_the_methods_error(tmp_path):
    size, shapes = (60, 90), [smooth_shape((30, 30), 16)]
    images = [recorded(size, shapes, noise=0.05, seed=seed) for seed in range(40)]
    # A part of this guide has no edge under it, which makes the method's error large.
    guide = guides_of(size, shapes) | guides_of(size, [smooth_shape((30, 52), 12)])
    given = {"objects": guide, "edge": "step", "response": "linear", "measures": "area"}
    repeats = [traced(image, samples=1, **given)[0].reference.reference_area for image in images]
    summary = ucanny_hpc.run(images[0], tmp_path / "a.zarr", quiet=True, **given).ucanny.summary()
    assert 0 < 10 * summary.u_random < summary.u
    assert np.std(repeats) < summary.u / 3
    given["objects"] = guides_of(size, shapes)
    repeats = [traced(image, samples=1, **given)[0].reference.reference_area for image in images]
    summary = ucanny_hpc.run(images[0], tmp_path / "b.zarr", quiet=True, **given).ucanny.summary()
    assert summary.u_random.item() == pytest.approx(np.std(repeats), rel=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_one_small_soft_sphere_is_not_taken_for_a_step(seed):
    shapes = [smooth_shape((38, 38), 11)]
    image = edge_scenes.thin_spheres(
        edge_scenes.Stage(np.random.default_rng(seed), edge_scenes.CELL, shapes, 1.8)
    )
    areas = traced(image, guides_of(image.shape, shapes, 1), measures="area")[1]["area"]
    assert abs(areas.mean() - shapes[0].area) < 3 * areas.std()
