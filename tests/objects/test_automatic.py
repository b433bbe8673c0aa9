from pathlib import Path

import numpy as np
import pytest
import tifffile
from object_scenes import detection, find, on_grid, outermost, recorded, stacked
from scipy import ndimage
from skimage import data

from benchmarks.detection import measure
from training.scoring import f1_score
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.phantoms import regular_polygon, render, smooth_shape
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
PHANTOMS = {
    "small and large": on_grid([4, 5, 7, 10, 16, 25, 35, 50], 112),
    "4 pixels apart": on_grid([10] * 12, 24),
    "triangles": on_grid([10, 14, 18, 22], 80, regular_polygon, sides=3, angle=0.4),
}


@pytest.mark.parametrize("name", PHANTOMS)
@pytest.mark.parametrize(("blur", "noise"), [(0, 2), (0, 10), (2, 2), (2, 10)])
def test_every_shape_of_a_phantom_is_found_in_every_sample(name, blur, noise):
    size, shapes = PHANTOMS[name]
    study = find(recorded(render(size, shapes, blur), noise))
    assert study.reference.layer_count == len(shapes)
    assert detection(study).min() == 1


def test_more_noise_gets_more_blur():
    image = render(*on_grid([15] * 4, 50), 2)
    quiet, noisy = (find(recorded(image, noise)).settings.sigma.median for noise in (2, 10))
    assert noisy > 1.4 * quiet


@pytest.mark.parametrize("side", [32, 100, 300])
@pytest.mark.parametrize("correlation", [0, 1.5])
def test_pure_noise_has_no_objects(side, correlation):
    noise = np.random.default_rng(side).normal(100, 5, (side, side))
    assert find(ndimage.gaussian_filter(noise, correlation, mode="wrap")).reference.layer_count == 0


def test_a_blank_image_has_no_objects():
    assert find(np.full((30, 40), 7, np.uint8)).reference.layer_count == 0


def test_bright_and_dark_objects_are_found_together():
    contrasts = (80, -40, 30, -80)
    shapes = [smooth_shape((30, 30 + 50 * k), 14, contrast=c) for k, c in enumerate(contrasts)]
    reference = find(recorded(render((60, 210), shapes, 1), 2)).reference
    np.testing.assert_allclose(reference.reference_area, [shapes[0].area] * 4, rtol=0.02)


@pytest.mark.parametrize("greys", [(200, 120, 160, 80), (120, 200, 255, 60), (255, 180, 100, 150)])
@pytest.mark.parametrize("noise", [0, 5])
def test_overlapping_and_nested_shapes_are_each_a_layer(greys, noise):
    places = [((28, 22), 15, 1), ((30, 42), 14, 1.4), ((28, 88), 19, 1.3), ((28, 90), 7, 1)]
    shapes = [
        smooth_shape(centre, radius, aspect=aspect, contrast=grey)
        for (centre, radius, aspect), grey in zip(places, greys, strict=True)
    ]
    study = find(recorded(stacked((58, 116), shapes), noise))
    reference = study.reference
    assert reference.layer_count == 4
    assert reference.parent_layer[reference.labels[28, 90] - 1] == reference.labels[28, 72] != 0
    assert detection(study).min() == 1


def test_faint_objects_are_found_beside_a_crisp_scale_bar():
    size, shapes = on_grid([14] * 12, 60)
    image = np.pad(0.14 * render(size, shapes, 1), ((0, 30), (0, 0)))
    image[-20:-12, 20:90] = 200
    labels = find(recorded(image, 10)).reference.labels
    assert len({labels[tuple(shape.centre.astype(int))] for shape in shapes} - {0}) == 12


def test_a_hot_pixel_changes_nothing_else():
    image = recorded(render(*on_grid([10, 12, 14, 16] * 2, 56), 1))
    before = find(image).reference.reference_area
    image[62, 62] = 60_000
    np.testing.assert_allclose(find(image).reference.reference_area, before, rtol=0.01)


@pytest.fixture(scope="module")
def coins():
    return find(data.coins())


def test_there_are_24_coins(coins):
    assert outermost(coins).sum() == 24
    assert detection(coins)[outermost(coins)].min() > 0.5


def test_edges_alone_find_the_24_coins_too():
    assert outermost(find(data.coins(), objects="edges")).sum() == 24


def test_pasting_the_chosen_settings_gives_the_same_samples(coins):
    again = prepare(data.coins(), type(coins.settings)(**coins.settings.to_dict()))
    assert again.automatic == ()
    np.testing.assert_equal(Trials(again).run(0, 3), Trials(coins).run(0, 3))


def test_the_choice_does_not_depend_on_the_sampling(coins):
    sampling = {"seed": 5, "sampler": "sobol", "batch_size": 64}
    assert find(data.coins(), **sampling).settings == coins.settings.replace(**sampling)


def test_given_settings_are_kept():
    settings = find(data.coins(), sigma=3, high=0.3, min_area=77).settings
    assert (settings.sigma.median, settings.high.median, settings.min_area) == (3, 0.3, 77)
    assert (settings.threshold_scale, settings.low.median) == ("relative", 0.1)


def test_a_relative_reference_threshold_is_not_read_as_absolute():
    with pytest.raises(InputError, match="threshold_scale"):
        find(data.coins(), reference_high=0.3)


@pytest.mark.skipif(not DATA.exists(), reason="needs the annotated nuclei")
@pytest.mark.parametrize("objects", ["auto", "edges"])
def test_real_nuclei_are_found_and_stable(objects):
    labels, table = measure(tifffile.imread(DATA / "images" / "dsb2018_img2d.tif"), 200, objects)
    assert f1_score(labels, tifffile.imread(DATA / "images" / "dsb2018_mask2d.tif")) >= 0.82
    assert (table.detection[table.detection >= 0.5] >= 0.95).mean() >= 0.8


def test_polygons_among_scratches_are_not_blurred_into_discs():
    size, shapes = on_grid([25] * 16, 100, regular_polygon, sides=4, angle=0.3)
    image = render(size, shapes, 1)
    # Steps that fade away leave loose lines, so the image is not plain.
    for row in (5, 105, 205, 305):
        fading = np.exp(-np.arange(len(image) - row) / 12)[:, np.newaxis]
        image[row:] += 30 * fading * np.sin(np.arange(size[1]) / 20) ** 2
    study = find(recorded(image), objects="edges")
    assert study.settings.texture > 0
    assert outermost(study).sum() == 16
    assert study.settings.sigma.median < 2.5
