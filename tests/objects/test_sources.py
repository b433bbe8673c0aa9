"""What default settings find in scenes that closed outlines alone get wrong."""

import numpy as np
import pytest
import shapely
from object_scenes import find, on_grid, outermost, recorded, stacked
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.finding import sources
from ucanny_hpc.finding.network import Found
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.settings.settings import Settings
from workflows import layouts


def discs(size, places, contrast=100):
    return render(size, [smooth_shape((y, x), r, contrast=contrast) for y, x, r in places], 0.8)


def lettered(image, ink):
    picture = Image.new("L", image.shape[::-1])
    pen, bottom = ImageDraw.Draw(picture), len(image)
    pen.text((14, bottom - 48), "200 nm", 255, ImageFont.load_default(24))
    pen.text((10, 6), "(b)", 255, ImageFont.load_default(28))
    pen.rectangle((12, bottom - 18, 105, bottom - 11), 255)
    return image + np.asarray(picture) / 255 * (ink - image)


def areas(study):
    return np.sort(study.reference.reference_area[outermost(study)])


def test_a_plain_image_keeps_its_nested_layers_and_any_other_goes_to_the_network():
    shapes = [smooth_shape((45, 45), r, contrast=c) for r, c in ((32, 80), (12, 170))]
    study = find(recorded(stacked((90, 90), shapes)))
    assert study.settings.objects == "edges-once"
    assert study.reference.parent_layer.tolist() == [0, 1]
    assert find(data.coins()).settings.objects == "network"
    assert find(data.coins(), high=0.3).settings.objects == "edges"


@pytest.mark.parametrize("places", [[], [(120, 160, 60)]], ids=["empty", "one particle"])
def test_lettering_and_a_scale_bar_are_no_objects(places):
    study = find(lettered(recorded(discs((260, 300), places, -40), 4), 255))
    np.testing.assert_allclose(areas(study), [np.pi * r**2 for *_, r in places], rtol=0.02)


@pytest.mark.parametrize("objects", ["auto", "network"])
@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("sides", [(10, 10), (30, 38), (14, 40)])
def test_crisp_rectangles_are_objects(sides, noise, objects):
    one = np.pad(np.full(sides, 100.0), 12)
    for image, count in (one, 1), (np.tile(-one, (2, 2)), 4):
        assert len(areas(find(recorded(image, noise), objects=objects))) == count


@pytest.mark.parametrize("name", layouts.LAYOUTS)
def test_each_layout_gives_the_right_objects_and_holds_their_areas(name):
    verdict = layouts.judge(layouts.LAYOUTS[name](np.random.default_rng(0)), samples=100)
    assert verdict.all_right
    assert np.count_nonzero(~verdict.held) <= max(1, len(verdict.held) / 4)
    assert abs(np.median(verdict.errors)) < 0.02


def test_a_leaf_is_not_cut_at_its_holes():
    rng = np.random.default_rng(9)
    for scene in (layouts.leaf(rng) for _ in range(12)):
        outline = shapely.Polygon(scene.objects[0].exterior)
        rings = find(scene.image).reference.outlines
        assert rings.areas.max() == pytest.approx(outline.area, rel=0.002)


def test_a_piece_that_noise_chips_off_is_no_object(monkeypatch):
    body = discs((80, 80), [(40, 40, 22)])
    body[:, 54:56] = 0
    whole = Found((discs((80, 80), [(40, 40, 22)]) > 50).astype(np.int32), np.ones(1))
    monkeypatch.setattr(sources, "sight", lambda pixels, least, threads: [whole] * len(least))
    assert len(areas(find(recorded(body, 1), objects="edges-once"))) == 2
    assert len(areas(find(recorded(body, 1)))) == 1


def test_the_dish_is_no_object_but_its_colonies_are():
    places = [(y, x, 4 + (y + 2 * x) % 9) for y in range(90, 220, 40) for x in range(90, 220, 40)]
    dish = discs((300, 300), [(150, 150, 140)], 170) - discs((300, 300), [(150, 150, 135)], 110)
    study = find(recorded(dish + discs((300, 300), places)))
    np.testing.assert_allclose(areas(study), sorted(np.pi * r**2 for *_, r in places), rtol=0.05)


def test_scan_lines_neither_split_objects_nor_count_as_them():
    size, shapes = on_grid([11, 13, 12, 14] * 3, 56)
    image = recorded(render(size, shapes, 1))
    image[35, 10:130], image[62, 60:220], image[144, 100:215] = 350, 350, 350
    np.testing.assert_allclose(areas(find(image)), sorted(s.area for s in shapes), rtol=0.05)


def test_a_branched_plant_is_one_object():
    picture = Image.new("L", (240, 240))
    pen = ImageDraw.Draw(picture)
    for tip in 120 + 120j + 80 * np.exp(2j * np.pi * (np.arange(6) + 0.2) / 6):
        pen.line((120, 120, tip.real, tip.imag), 255, 7)
        pen.circle((tip.real, tip.imag), 21, 255)
    image = np.asarray(picture)
    np.testing.assert_allclose(areas(find(image)), [np.count_nonzero(image)], rtol=0.03)


def test_a_leaf_is_one_object_less_its_holes(tmp_path):
    leaf, holes = (
        smooth_shape((80, 150), 75, aspect=2.6),
        [(80, 60 + 45 * k, 5 + k) for k in range(5)],
    )
    body = render((160, 300), [leaf._replace(contrast=1)], 0.8) - discs((160, 300), holes, 1)
    veins = ndimage.gaussian_filter(np.random.default_rng(1).normal(1, 0.4, body.shape), 2)
    result = ucanny_hpc.run(recorded(-150 * body * veins), tmp_path, samples=12, quiet=True)
    table = result.ucanny.summary("net_area")
    net = leaf.area - sum(np.pi * r**2 for *_, r in holes)
    np.testing.assert_allclose(table.estimate[table.parent_layer == 0], [net], rtol=0.01)


@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (1e-6, 0), (3, 30_000), (-1, 255)])
def test_bit_depth_and_polarity_do_not_matter(gain, offset):
    assert len(areas(find(data.coins() * float(gain) + offset, objects="network"))) == 24


@pytest.mark.parametrize("radius", [3.5, 20, 130])
def test_the_size_of_objects_does_not_matter(radius):
    size, shapes = on_grid([radius] * 4, int(2.4 * radius) + 12)
    study = find(recorded(render(size, shapes, 0.8), 5), objects="network")
    np.testing.assert_allclose(areas(study), [shapes[0].area] * 4, rtol=0.1)


@pytest.mark.parametrize("shape", [(8, 8), (8, 700), (300, 9)])
def test_a_sliver_of_noise_has_no_objects(shape):
    assert find(recorded(np.zeros(shape)), objects="network").reference.layer_count == 0


def test_objects_that_differ_only_in_hue_are_found():
    cover = discs((100, 160), [(50, 45, 22), (50, 115, 16)], 1)[..., np.newaxis]
    image = recorded(np.add((100, 40, 70), cover * (-60, 60, 0))).astype(np.uint8)
    assert len(areas(find(image, colour="lab", objects="network"))) == 2


def test_what_is_masked_has_no_say():
    image, mask = data.coins().astype(float), np.ones(data.coins().shape, bool)
    mask[230:] = False
    glaring = np.where(mask, image, 1e6)
    first, second = (find(one, mask=mask).reference for one in (image, glaring))
    assert first.layer_count == 18
    np.testing.assert_array_equal(first.confidence, second.confidence)


def test_images_of_one_specimen_share_a_size_floor():
    images = data.coins(), data.coins()[:160], recorded(render(*on_grid([30] * 4, 80), 1))
    assert {find(image).settings.min_area for image in images} == {4}


def test_points_choose_objects_and_number_them():
    everything = find(data.coins(), edge="step").reference
    study = find(data.coins(), points="186,347; 54,44; 56,46", crop="10:, 10:", edge="step")
    assert study.reference.ids.tolist() == [1, 2]
    expected = everything.reference_area[everything.labels[(186, 54), (347, 44)] - 1]
    np.testing.assert_allclose(study.reference.reference_area, expected, rtol=0.02)
    assert study.reference.dropped["points with no object of their own"] == 1


def test_a_point_finds_a_faint_object_inside_a_bright_one():
    image = recorded(
        discs((300, 300), [(150, 150, 120)], 2000) + discs((300, 300), [(130, 170, 11)], 40)
    )
    np.testing.assert_allclose(areas(find(image, points=(130, 170))), [np.pi * 11**2], rtol=0.05)


def test_a_point_on_bare_ground_finds_nothing():
    assert find(recorded(np.zeros((90, 90))), points="40,40").reference.layer_count == 0


@pytest.mark.parametrize("typed", ["3,4; 5,6", " (3, 4), (5, 6) ", "3 4;5 6;", [[3, 4], (5.0, 6)]])
def test_points_are_read_as_people_type_them(typed):
    assert Settings(points=typed).to_dict()["points"] == "3,4; 5,6"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"points": "3"}, "rows and columns"),
        ({"points": "3,4,5,6"}, "rows and columns"),
        ({"points": "3,nan"}, "rows and columns"),
        ({"points": "350,100"}, "row first"),
        ({"points": "5,5", "crop": "10:, 10:"}, "outside"),
        ({"points": "5,5", "objects": "edges"}, "network"),
    ],
)
def test_bad_points_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        find(data.coins(), **settings)


def test_doubtful_and_imprecise_objects_are_flagged_and_the_image_doubted(tmp_path):
    image = recorded(render(*on_grid([12] * 4, 40), 1))
    result = ucanny_hpc.run(image, tmp_path, samples=20, quiet=True).load()
    assert set(result.ucanny.summary()["flags"].values) == {""}
    assert not result.ucanny.summary().attrs["notes"]

    result = result.copy(deep=True)
    result["confidence"][:2] = 0.6
    result["area"][::2, 3] *= 2
    for measure in ("area", "perimeter"):
        summary = result.ucanny.summary(measure)
        assert summary["flags"].values.tolist() == ["doubtful", "doubtful", "", "imprecise"]
        assert "in doubt" in summary.attrs["notes"][0]


def test_a_cut_object_reaches_the_frame_in_the_reference_image():
    places = [(-7, 30, 13), (11, 70, 13), (50, -8, 14), (50, 50, 13), (88, 80, 13)]
    reference = find(recorded(discs((80, 100), places)), objects="network").reference
    frame = np.r_[reference.labels[[0, -1]].ravel(), reference.labels[:, [0, -1]].ravel()]
    assert reference.cut.sum() == 4
    assert set(frame) - {0} == set(reference.ids[reference.cut])


@pytest.mark.parametrize(("inside", "layers"), [(-35, 1), (-100, 2), (60, 2)])
def test_a_bright_rim_is_one_layer_but_a_ring_or_a_bright_core_is_two(inside, layers):
    shapes = [smooth_shape((40, 40), 20, contrast=100), smooth_shape((40, 40), 15, contrast=inside)]
    image = 40 + render((80, 80), shapes, 0.7) + np.random.default_rng(0).normal(0, 1, (80, 80))
    settings = {"sigma": 1, "low": 0.1, "high": 0.2}
    assert find(image, objects="edges", **settings).reference.layer_count == 2
    assert find(image, objects="edges-once", **settings).reference.layer_count == layers


def test_a_plain_ring_that_the_network_passes_over_is_kept_with_its_hole(monkeypatch):
    shapes = [smooth_shape((40, 40), 20, contrast=100), smooth_shape((40, 40), 9, contrast=-100)]
    image = 40 + render((160, 160), shapes, 1) + np.random.default_rng(0).normal(0, 2, (160, 160))
    nothing = Found(np.zeros(image.shape, np.int32), np.zeros(0))
    monkeypatch.setattr(sources, "sight", lambda *_: [nothing, nothing])
    assert find(image).reference.parent_layer.tolist() == [0, 1]
