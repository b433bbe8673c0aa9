"""What a segmenter is given, and what is made of its labels."""

import numpy as np
import pytest
from scipy import ndimage

from ucanny_hpc import InputError, RunError
from ucanny_hpc.settings.files import load
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

MATCHED, OPEN, MERGED, SPLIT = 1, 2, 3, 4


def study_of(image, **settings):
    (case,) = load(image, {"noise": 8, "noise_correlation": 0} | settings).cases
    return prepare(case.source, case.settings)


@pytest.fixture
def giving(returning, folder):
    """Prepare a study whose segmenter gives one label image unperturbed, and another in samples."""

    def study(reference, sample=None, **settings):
        np.savez(folder / "labels.npz", reference, reference if sample is None else sample)
        name = returning("np.load('labels.npz')[f'arr_{int(image.any())}']")
        return study_of(np.zeros(reference.shape), segmenter=name, **settings)

    return study


def blocks(*boxes, dtype=int):
    labels = np.zeros((20, 70), dtype)
    for value, top, bottom, left, right in boxes:
        labels[top:bottom, left:right] = value
    return labels


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"noise_correlation": 1.3},
        {"quantise": True, "sampler": "random"},
        {"noise": "poisson(2, 3)", "rebin": 2, "crop": "1:39, 3:63"},
    ],
)
def test_it_sees_the_noise_that_canny_sees(discs, returning, settings):
    image = np.tile(discs, (6, 3))
    canny = {"sigma": 2, "low": 0.1, "high": 0.3, "bridge": 0, "pixel_size_uncertainty": 0.02}
    plain = Trials(study_of(image, **canny | settings))
    own = Trials(study_of(image, segmenter=returning("image > 115"), **canny | settings))
    for sample in (None, 0, 137):
        assert np.array_equal(own.stages(sample).image, plain.stages(sample).image)
    assert np.array_equal(own.run(0, 3)["scale"], plain.run(0, 3)["scale"])


def test_the_reference_is_given_the_image_in_its_own_grey_levels(discs, returning):
    image = discs.astype(np.uint16) + 33000
    seen = Trials(study_of(image, segmenter=returning("image > 33100"))).stages(None).image
    assert seen.dtype == np.float64
    assert np.array_equal(seen, image)


def test_areas_are_the_counts_of_each_samples_labels(discs, returning):
    name = returning("ndimage.gaussian_filter(image, 1) > 115")
    sizes = {"pixel_size": "0.5 x 2.5 um", "pixel_size_uncertainty": 0.02}
    trials = Trials(study_of(discs, segmenter=name, noise=30, **sizes))
    kept = {}
    results = trials.run(
        0, 12, keep=12, on_labels=lambda sample, image: kept.update({sample: image[:]})
    )
    assert (results["status"] == MATCHED).all()
    for sample in range(12):
        labels, count = ndimage.label(ndimage.gaussian_filter(trials.stages(sample).image, 1) > 115)
        counts = [np.count_nonzero(labels == labels[centre]) for centre in ((20, 44), (19, 15))]
        assert results["pixel_area"][sample].tolist() == counts
        assert results["area"][sample] == pytest.approx(
            np.multiply(counts, 1.25 * results["scale"][sample] ** 2)
        )
        assert results["object_count"][sample] == count
        assert np.array_equal(kept[sample], labels)
    assert results["pixel_area"].std(axis=0).min() > 0
    assert np.isnan([results[name] for name in ("sigma", "low", "high")]).all()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "uint64", "float32"])
def test_touching_labels_stay_apart_and_are_numbered_in_raster_order(giving, dtype):
    study = giving(blocks((90, 2, 8, 5, 15), (3, 8, 12, 5, 15), (7, 4, 12, 15, 66), dtype=dtype))
    assert study.reference.reference_area.tolist() == [60, 408, 40]
    assert study.reference.centroid_y.tolist() == [4.5, 7.5, 9.5]
    assert study.reference.centroid_x.tolist() == [9.5, 40, 9.5]
    assert Trials(study).run(0, 1)["area"].tolist() == [[60, 408, 40]]


@pytest.mark.parametrize(("value", "dtype"), [(True, bool), (1, int), (255, "uint8"), (1.0, float)])
def test_a_mask_is_split_into_its_connected_parts(giving, value, dtype):
    study = giving(blocks((value, 2, 8, 5, 15), (value, 8, 12, 15, 20), dtype=dtype))
    assert study.reference.reference_area.tolist() == [60, 20]


def test_holes_and_negative_labels_are_not_counted_and_one_label_is_one_object(giving):
    boxes = (1, 2, 12, 5, 15), (-1, 4, 6, 7, 9), (2, 7, 9, 7, 10), (2, 5, 6, 30, 34)
    study = giving(blocks(*boxes))
    assert study.reference.reference_area.tolist() == [90, 10]
    assert not study.reference.parent_layer.any()


@pytest.mark.parametrize("dtype", [bool, int])
def test_no_labels_give_no_layers(giving, dtype):
    results = Trials(giving(blocks(dtype=dtype))).run(0, 2)
    assert results["area"].shape == (2, 0)
    assert results["object_count"].tolist() == [0, 0]


def test_labels_at_the_frame_or_the_mask_are_cut(giving):
    mask = np.ones((20, 70), bool)
    mask[:, 50:60] = False
    at_frame = (1, 0, 4, 5, 9), (2, 2, 6, 0, 3), (3, 3, 6, 66, 70), (9, 17, 20, 5, 9)
    at_mask = (4, 5, 9, 46, 50), (5, 10, 14, 47, 55), (6, 15, 18, 52, 57)
    study = giving(blocks(*at_frame, *at_mask, (7, 11, 19, 40, 45)), mask=mask)
    assert study.reference.cut.tolist() == [True] * 5 + [False, True]
    assert not study.reference.labels[~mask].any()
    results = Trials(study).run(0, 1)
    assert np.array_equal(results["area"][0], [*[np.nan] * 5, 40, np.nan], equal_nan=True)
    assert (results["object_count"][0], results["total_area"][0]) == (1, 40)


def test_each_way_to_fail_has_its_status(giving):
    reference = blocks(*((k + 1, 5, 14, 2 + 10 * k, 11 + 10 * k) for k in range(6)))
    thirds = ((k, 5 + 3 * (k - 5), 8 + 3 * (k - 5), 42, 51) for k in (5, 6, 7))
    sample = blocks((9, 6, 14, 2, 11), (4, 5, 14, 22, 41), *thirds, (8, 5, 14, 52, 70))
    results = Trials(giving(reference, sample)).run(0, 1)
    assert results["status"][0].tolist() == [MATCHED, OPEN, MERGED, MERGED, SPLIT, OPEN]
    assert np.array_equal(results["area"][0], [72, *[np.nan] * 5], equal_nan=True)
    assert results["region_area"][0, 2:4].tolist() == [171, 171]


def test_min_area_drops_and_counts_small_labels(giving):
    study = giving(blocks((1, 2, 4, 5, 7), (2, 0, 1, 20, 22), (3, 8, 12, 5, 15)), min_area=5)
    assert study.reference.reference_area.tolist() == [40]
    assert study.reference.dropped == {"min_area": 2}
    assert Trials(study).run(0, 1)["object_count"][0] == 1


def test_a_crop_and_rebinning_keep_original_pixels(returning):
    image = blocks((200, 4, 12, 20, 30))
    study = study_of(image, segmenter=returning("image > 100"), crop="2:18, 10:50", rebin=2)
    assert (study.reference.centroid_y[0], study.reference.centroid_x[0]) == (7.5, 24.5)
    results = Trials(study).run(0, 1)
    assert results["area"][0, 0] == results["pixel_area"][0, 0] == 80


def test_a_segmenter_may_change_the_array_that_it_is_given(discs, returning):
    trials = Trials(study_of(discs, segmenter=returning("np.subtract(image, 115, out=image) > 0")))
    assert (trials.run(0, 3)["status"] == MATCHED).all()


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("None", "returned None"),
        ("ndimage.label(image > 100)", "returned a tuple"),
        ("image.T > 100", r"shape \(64, 40\) for an image of shape \(40, 64\)"),
        ("image / 255", "not whole numbers"),
        ("image * np.nan", "not whole numbers"),
        ("image.astype(str)", "values of type"),
        ("np.arange(image.size).reshape(image.shape)", "2,559 labels for 2,560 pixels"),
        ("1 / 0", r"ZeroDivisionError: division by zero \(own.py, line 4\)"),
        ("__import__('sys').exit(0)", "SystemExit"),
    ],
)
def test_what_is_not_labels_is_refused(discs, returning, expression, message):
    with pytest.raises(InputError, match=f"own:segment failed on the image.*{message}"):
        study_of(discs, segmenter=returning(expression))


def test_a_failure_in_a_sample_names_the_sample(discs, returning):
    trials = Trials(
        study_of(discs, segmenter=returning("image > 100 if image.max() == 200 else 7"))
    )
    with pytest.raises(RunError, match="own:segment failed in sample 5"):
        trials.run(5, 6)
