"""The network's parts, each against a slow or obvious reference."""

import numpy as np
import pytest
import shapely
from object_scenes import on_grid, recorded
from scipy import ndimage
from skimage import segmentation

from training.scoring import f1_score
from training.splits import part_of
from ucanny_hpc.finding import maps, sighting
from ucanny_hpc.finding.basins import separate
from ucanny_hpc.finding.levels import normalised
from ucanny_hpc.finding.overlaps import best_overlaps
from ucanny_hpc.finding.pyramid import propose
from ucanny_hpc.images.phantoms import Shape, render, smooth_shape
from ucanny_hpc.images.pixels import Pixels


def random_labels(seed, shape=(50, 70)):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return ndimage.label(field > 0.03)[0]


@pytest.mark.parametrize("seed", range(4))
def test_overlaps_are_those_of_each_pair_of_masks(seed):
    ours, theirs = random_labels(seed), np.roll(random_labels(seed), 2, axis=1)
    table = [
        [
            ((ours == a) & (theirs == b)).sum() / ((ours == a) | (theirs == b)).sum()
            for b in range(1, theirs.max() + 1)
        ]
        for a in range(1, ours.max() + 1)
    ]
    np.testing.assert_allclose(best_overlaps(ours, theirs)[0], np.max(table, axis=1))


def two_cones(contact):
    y, x = np.indices((40, 64))
    core = np.maximum(*(1 - np.hypot(y - 20, x - at) / r for at, r in ((20, 16), (43, 12))))
    layers = (core > 0, core.clip(0), np.full(core.shape, contact), 0 * core)
    return maps.Maps(*((255 * layer).astype(np.uint8) for layer in layers))


def test_cores_grow_as_in_a_watershed():
    cones = two_cones(0.3)
    seeds = ndimage.label(cones.core > 200)[0]
    expected = segmentation.watershed(-cones.core.astype(int), seeds, mask=cones.inside > 0)
    labels = separate(cones)
    assert np.array_equal(labels > 0, expected > 0)
    assert labels.max() == 2
    assert best_overlaps(labels, expected)[0].min() > 0.95


def test_cores_with_no_contact_between_them_are_one_object():
    assert separate(two_cones(0)).max() == 1


def test_tallies_and_boxes_are_those_of_each_mask():
    for scale in propose(recorded(render(*on_grid([6, 9, 12, 15], 40), 1))).scales:
        for index, (rows, columns) in enumerate(ndimage.find_objects(scale.labels)):
            mask = scale.labels == index + 1
            sides = sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1))
            tally = {name: sums[index] for name, sums in scale.tallies.items()}
            assert list(scale.boxes[index]) == [rows.start, columns.start, rows.stop, columns.stop]
            assert (tally["area"], tally["x"]) == (mask.sum(), np.nonzero(mask)[1].sum())
            assert tally["free_rim"] + tally["shared_rim"] + tally["frame"] == sides


@pytest.mark.parametrize("threads", [1, 2])
def test_windows_find_each_object_once_whether_it_is_small_or_larger_than_they_are(
    monkeypatch, threads
):
    rng = np.random.default_rng(0)
    places = [(y, x) for y in range(40, 800, 57) for x in range(40, 330, 61)]
    shapes = [smooth_shape(place, rng.uniform(7, 20)) for place in places]
    shapes += [smooth_shape((230, 570), 190), smooth_shape((600, 480), 70)]
    pixels = Pixels(recorded(100 * render((830, 810), shapes, 1)), None, None, (0, 0), "uint8", "")
    (whole,) = sighting.sight(pixels)
    monkeypatch.setattr(sighting, "WINDOW", 400)
    (pieced,) = sighting.sight(pixels, threads=threads)
    assert len(whole.confidence) == len(pieced.confidence) == len(shapes)
    assert best_overlaps(whole.labels, pieced.labels)[0].min() > 0.8


def test_a_long_thin_object_across_a_seam_is_found(monkeypatch):
    rods = [shapely.LineString([(y, 320), (y + 20, 580)]).buffer(4) for y in (50, 130, 210)]
    shapes = [Shape(np.array(rod.exterior.coords)[1:], 100) for rod in rods]
    image = recorded(render((300, 900), shapes, 1))
    monkeypatch.setattr(sighting, "WINDOW", 500)
    (found,) = sighting.sight(Pixels(image, None, None, (0, 0), "uint8", ""))
    areas = np.bincount(found.labels.ravel())[1:]
    np.testing.assert_allclose(areas, [rod.area for rod in rods], rtol=0.2)


def test_tiles_see_what_one_pass_sees(monkeypatch):
    image = normalised(recorded(render(*on_grid([12, 16, 20, 9] * 4, 77), 1)))
    whole = maps.predict(image)
    monkeypatch.setattr(maps, "_TILE", 256)
    tiled = maps.predict(image)
    assert np.mean(whole.inside > 127) > 0.1
    assert np.mean((whole.inside > 127) != (tiled.inside > 127)) < 0.002


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in maps.WEIGHTS.iterdir()) < 8e6


def test_a_fifth_is_set_aside():
    parts = [part_of(str(key)) for key in range(2000)]
    assert parts.count("test") == pytest.approx(400, abs=50)


def test_a_fragment_is_no_match_and_a_cut_object_does_not_count():
    truth = np.zeros((20, 40), int)
    truth[2:12, 2:12], truth[2:12, 15:25], truth[14:, 30:] = 1, 2, 3
    found = np.where(truth < 3, truth, 0)
    assert f1_score(found, truth) == 1
    found[6:, 15:25] = 0
    assert f1_score(found, truth) == 0.5
