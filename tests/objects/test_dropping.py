import numpy as np
from object_scenes import find, on_grid, outermost, recorded

from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.regions.rims import with_edges, without_edges
from ucanny_hpc.trials.runner import Trials


def test_objects_cut_by_the_frame_or_mask_are_flagged_and_left_out_of_the_population():
    centres = [(0, 30), (40, 40), (40, 90), (79, 119)]
    image = recorded(render((80, 120), [smooth_shape(c, 13, contrast=100) for c in centres], 1))
    mask = np.ones(image.shape, bool)
    mask[30:50, 95:115] = False
    study = find(image, mask=mask)
    layers = [study.reference.labels[centre] for centre in centres]
    assert study.reference.layer_count == 4
    assert [study.reference.cut[layer - 1] for layer in layers] == [True, False, True, True]
    assert set(Trials(study).run(0, 10)["object_count"]) == {1}


def test_background_divided_by_an_object_is_no_cut_object():
    image = recorded(render((40, 120), [smooth_shape((20, 60), 28, contrast=100)], 1))
    reference = find(image).reference
    assert reference.cut.tolist() == [True]
    assert reference.labels[20, 60] == 1


def test_small_regions_are_counted():
    size, shapes = on_grid([5, 6, 14, 16], 44)
    reference = find(
        recorded(render(size, shapes, 1)), min_area=200, objects="edges-once"
    ).reference
    assert reference.layer_count == 2
    assert reference.dropped == {"min_area": 2, "faint": 0, "gap": 0, "field": 0}


def test_an_outline_that_is_mostly_weak_is_counted_as_faint():
    size, shapes = on_grid([16, 16], 50)
    image = render(size, shapes[:1], 1)
    image += render(size, shapes[1:], 1) * np.interp(np.arange(size[1]), (85, 97), (0.3, 1))
    settings = {"noise": 0, "sigma": 1.5, "low": 0.2, "high": 0.8, "min_area": 20}
    assert find(image, **settings, bridge=0).reference.layer_count == 2
    reference = find(image, **settings).reference
    assert (reference.layer_count, reference.dropped["faint"]) == (1, 1)


def test_the_margin_of_a_figure_does_not_enclose_its_objects():
    size, shapes = on_grid([12] * 12, 50)
    study = find(recorded(np.pad(render(size, shapes, 1), 5, constant_values=100)), objects="edges")
    assert outermost(study).sum() == 12
    assert study.reference.dropped["field"] == 1


def test_a_layer_holds_the_pixels_that_the_report_counts():
    image = render((60, 60), [smooth_shape((30.2, 29.6), 17, contrast=100)], 1)
    study = find(image, noise=0, sigma=2, objects="edges")
    assert (study.reference.labels == 1).sum() == Trials(study).run(0, 1)["pixel_area"].item()


def test_edges_given_to_nested_layers_can_be_taken_away_again():
    inside = np.zeros((20, 20), np.int32)
    inside[3:17, 3:17], inside[8:12, 8:12] = 1, 2
    edges = np.zeros(inside.shape, bool)
    for start, stop in ((2, 18), (7, 13)):
        edges[start:stop, start:stop] = True
        edges[start + 1 : stop - 1, start + 1 : stop - 1] = False
    labels = with_edges(inside, edges)
    assert np.bincount(labels.ravel()).tolist() == [400 - 16**2, 16**2 - 6**2, 6**2]
    np.testing.assert_array_equal(without_edges(labels, np.array([0, 1])), inside)
