"""Users' label images, masks, ROIs and GeoJSON, through the whole product."""

import json
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
import xarray as xr
from guided_runs import guides_of, recorded
from PIL import Image

import ucanny_hpc
from ucanny_hpc import InputError
from ucanny_hpc.images.phantoms import smooth_shape
from ucanny_hpc.outlines.table import MEASURES
from ucanny_hpc.results import shapes as stored_shapes
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study import prepare as preparing

SIZE, IDS = (80, 120), np.array([70_000, 12, 300])
SHAPES = [
    smooth_shape((25.3, 28), 14),
    smooth_shape((50, 75.5), 18, aspect=1.4),
    smooth_shape((8, 112), 12),
]
IMAGE = recorded(SIZE, SHAPES)
LABELS = np.append(0, IDS)[guides_of(SIZE, SHAPES, 1)].astype(np.uint32)
CORNERS = [shape.vertices[::20, ::-1] + 0.5 for shape in SHAPES]
SHARED = Path(__file__).parents[3] / "shared/data/images"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(objects, store="a.zarr", image=IMAGE, **settings):
    return ucanny_hpc.run(image, store, objects=objects, quiet=True, **{"samples": 40} | settings)


def reference(objects, **settings):
    objects = Path(objects).absolute() if isinstance(objects, str) else objects
    return preparing.prepare(IMAGE, Settings(objects=objects, **settings)).reference


def feature(corners, kind="Polygon", **fields):
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": corners}, **fields}


def geojson(*features):
    Path("a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return "a.geojson"


def label_tiff():
    tifffile.imwrite("labels.tif", LABELS)
    return "labels.tif"


def rois():
    named = zip(CORNERS, IDS, strict=True)
    roifile.roiwrite("a.zip", [roifile.ImagejRoi.frompoints(c, name=str(n)) for c, n in named])
    return "a.zip"


def features():
    named = zip(CORNERS, IDS.tolist(), strict=True)
    return geojson(*(feature([c.tolist()], id=f"u{n}", properties={"name": n}) for c, n in named))


@pytest.mark.parametrize("make", [lambda: LABELS, lambda: 1.0 * LABELS, label_tiff, rois, features])
def test_every_kind_of_file_keeps_the_users_ids(make):
    data = run(make())
    summary = data.ucanny.summary()
    assert summary.layer.values.tolist() == [12, 300, 70_000]
    assert summary["flags"].values.tolist() == ["", "cut", ""]
    np.testing.assert_allclose(
        summary.estimate.sel(layer=IDS[:2]), [s.area for s in SHAPES[:2]], atol=2.5
    )
    assert (summary.u.sel(layer=IDS[:2]) > 0).all()
    assert data.reference[25, 28] == data.label_image[3, 25, 28] == data.layer_label[3, 2] == 70_000
    for layer, (ring,) in stored_shapes.polygons(data.sel(layer=[12, 70_000])).items():
        assert stored_shapes.signed_area(ring) == pytest.approx(
            data.reference_area.sel(layer=layer)
        )


def test_a_mask_is_split_and_a_palette_is_read_by_its_entries():
    assert (
        reference(LABELS > 0).ids.tolist()
        == reference(255 * (LABELS > 0)).ids.tolist()
        == [1, 2, 3]
    )
    assert reference(LABELS * (LABELS == 12)).ids.tolist() == [12]
    picture = Image.fromarray((LABELS % 256).astype(np.uint8), "P")
    picture.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    for name in "palette.png", "palette.tif":
        picture.save(name)
        assert reference(name).ids.tolist() == sorted(IDS % 256)
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 130, 0], [0, 0, 255]], np.uint8)
    Image.fromarray(colours[guides_of(SIZE, SHAPES)]).save("colours.png")
    assert reference("colours.png").cut.tolist() == [True, False, False]


def test_ovals_and_rectangles_count_in_the_files_order():
    kinds, boxes = roifile.ROI_TYPE, [(25, 55, 75, 96), (11, 15, 40, 43)]
    made = [
        roifile.ImagejRoi(
            roitype=kind, name=f"00{top}-0040", top=top, left=left, bottom=bottom, right=right
        )
        for kind, (top, left, bottom, right) in zip((kinds.RECT, kinds.OVAL), boxes, strict=True)
    ]
    roifile.roiwrite("a.zip", made)
    found = reference("a.zip")
    assert found.ids.tolist() == [1, 2]
    assert found.reference_area[1] == pytest.approx(SHAPES[0].area, abs=2.5)


def test_objects_refer_to_the_whole_image_whatever_the_crop_and_rebin():
    found = reference(LABELS, crop="24:80, 46:120", rebin=2)
    assert found.ids.tolist() == [12] and found.dropped["crop or mask"] == 2
    assert found.reference_area[0] == pytest.approx(SHAPES[1].area, rel=0.005)
    assert reference(LABELS, mask="0:80, 0:16").cut.tolist() == [False, True, True]
    assert reference(LABELS, min_area=800).ids.tolist() == [12]


def test_an_object_inside_another_is_nested_and_a_hole_is_not_in_the_net_area():
    cell, nucleus = smooth_shape((40, 60), 33), smooth_shape((40, 46), 11)
    hole = smooth_shape((40, 75), 9, contrast=-1)
    labels = np.array([0, 5, 9, 0])[guides_of(SIZE, [cell, nucleus, hole])]
    data = run(labels, image=recorded(SIZE, [cell, nucleus, hole]))
    assert data.parent_layer.values.tolist() == [0, 5] and (data.object_count == 1).all()
    expected = [cell.area - nucleus.area - hole.area, nucleus.area]
    np.testing.assert_allclose(data.ucanny.summary("net_area").estimate, expected, atol=4)


def test_a_guide_with_no_edge_under_it_is_flagged():
    nothing = smooth_shape((62, 22), 9)
    summary = run(guides_of(SIZE, [SHAPES[0], nothing])).ucanny.summary()
    assert "no_edge" in summary["flags"][1].item() and not summary["flags"][0].item()
    assert summary.lower[1] < nothing.area < summary.upper[1] and summary.u[1] > 0.1 * nothing.area


def text_file(name, text):
    Path(name).write_text(text)
    return name


def line_roi():
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.LINE, name="ruler", x2=5.0).tofile("a.roi")
    return "a.roi"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LABELS[1:], "79 x 120 pixels, but the image has 80 x 120"),
        (lambda: LABELS / 7, "not whole numbers"),
        (lambda: IMAGE.astype(int), "as a photograph's do"),
        (lambda: LABELS.astype(np.int64) * 10**6, "over the limit"),
        (lambda: "absent.zip", "No such file"),
        (lambda: "edge", "Did you mean 'edges'"),
        (lambda: text_file("a.zip", "text"), "damaged"),
        (lambda: text_file("a.roi", "text"), "damaged"),
        (lambda: text_file("a.geojson", "{"), "not valid JSON"),
        (lambda: text_file("a.json", "[1]"), "not GeoJSON"),
        (line_roi, "'ruler' is of the type line"),
        (lambda: geojson(feature([[[10, 10], [30, 30], [30, 10], [10, 30]]])), "1 crosses itself"),
        (lambda: geojson(feature([[[10, 10], [30, 30], [10, 10]]])), "fewer than three corners"),
        (lambda: geojson(feature([[[1, 1], [2, 2], [3, 3]]])), "on one line"),
        (lambda: geojson(feature([[[1, 1], [2, None], [3, 9]]])), "not a number"),
        (lambda: geojson(feature([[1, 1], [2, 5], [3, 3]])), r"lists of \[x, y\]"),
        (lambda: geojson(feature([(CORNERS[0] + 200).tolist()])), "outside the image of 80 x 120"),
        (lambda: geojson(feature([3, 4], "Point")), "of the type Point"),
    ],
)
def test_bad_objects_get_a_clear_error_and_no_store(make, message):
    with pytest.raises(InputError, match=message):
        run(make())
    assert not Path("a.zarr").exists()


def test_no_objects_make_an_empty_store():
    assert run(0 * LABELS).sizes["layer"] == run(geojson(), "b.zarr").sizes["layer"] == 0


def test_a_pattern_pairs_each_image_with_its_file():
    for number in 1, 12, 3:
        tifffile.imwrite(f"img_{number}.tif", IMAGE)
    for number in 1, 12:
        tifffile.imwrite(f"mask_{number}.tif", number * (LABELS == 12) + 100 * (LABELS > 999))
    tree = run("mask_*.tif", image="*.tif")
    assert {name: case.layer.values.tolist() for name, case in tree.children.items()} == {
        "img_1": [1, 100],
        "img_12": [12, 100],
    }
    assert tree["img_12"].sweep_layer.values.tolist() == [12, 100]
    assert "mask_img_3.tif: no such file" in json.loads(tree.attrs["failed"])["img_3"]


def test_chunks_workers_and_a_resume_change_no_bit(monkeypatch):
    whole = run(label_tiff(), "whole.zarr", workers=1, samples=130).load()
    xr.testing.assert_equal(
        run("labels.tif", "cut.zarr", workers=2, chunk_size=7, samples=130), whole
    )
    run("labels.tif", "resumed.zarr", samples=33)
    # A resume uses the stored outlines, whatever would be found now.
    read = preparing.read_guides

    def moved(*arguments):
        guides, digest = read(*arguments)
        guides.polygons.points[:] += 0.4
        return guides, digest

    monkeypatch.setattr(preparing, "read_guides", moved)
    xr.testing.assert_equal(run("labels.tif", "resumed.zarr", samples=130), whole)
    tifffile.imwrite("labels.tif", LABELS * (LABELS != 300))
    with pytest.raises(InputError, match="objects' outlines"):
        run("labels.tif", "resumed.zarr")


def test_replay_preview_budget_digits_and_the_report_know_the_ids():
    data = run(LABELS, digits=1)
    assert "unsettled" not in " ".join(data.ucanny.summary()["flags"].values)
    assert "bit for bit" in ucanny_hpc.replay(data, 17, zoom=70_000).text
    drawn = ucanny_hpc.preview(IMAGE, objects=LABELS).figure.axes[0].texts
    assert {text.get_text() for text in drawn} == {"12", "300", "70000"}
    assert data.ucanny.layer_probability(70_000)[25, 28] == 1
    data.ucanny.report("a.html", "feret_max")
    assert "70000" in Path("a.html").read_text()
    assert ucanny_hpc.compare(data, run(LABELS > 0, "b.zarr")).layer_b.values.tolist() == [3, 2]
    budget = ucanny_hpc.budget(IMAGE, "c.zarr", objects=LABELS, samples=200, quiet=True)
    assert budget.first_order.sel(layer=12, group="noise") > 0.5
    assert budget.total.sel(layer=12, group="thresholds") == 0


def test_all_measures_are_one_row_for_each_object(ucanny):
    data = run(LABELS, pixel_size="0.5 um")
    table = data.ucanny.summary("all").sel(layer=70_000)
    assert all(table[f"{name}_lower"] <= table[name] <= table[f"{name}_upper"] for name in MEASURES)
    assert (table.area.units, table.feret_max.units, table.solidity.units) == ("um^2", "um", "1")
    assert table.feret_max.item() == pytest.approx(14, abs=0.05)
    assert (table.contrast.item(), table.intensity.item()) == pytest.approx((100, 195), rel=0.02)
    assert (
        len(ucanny("summary", "a.zarr", "--measure", "all", "--format", "csv")[1].splitlines()) == 4
    )
    assert "circularity" in ucanny("summary", "a.zarr", "--measure", "all")[1]


def test_measures_that_are_left_out_are_not_stored_and_change_no_area():
    every, some = run(LABELS), run(LABELS, "b.zarr", measures=["Feret-max", "diameter"])
    assert "perimeter" not in some
    for name in "area", "feret_max":
        xr.testing.assert_equal(some[name], every[name])
    with pytest.raises(InputError, match="does not hold perimeter"):
        some.ucanny.summary("perimeter")
    with pytest.raises(InputError, match="Did you mean 'perimeter'"):
        run(LABELS, measures="perimetre")


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
def test_real_nuclei_each_get_an_interval_unless_the_frame_cuts_them():
    mask = tifffile.imread(SHARED / "dsb2018_mask2d.tif")
    summary = run(
        SHARED / "dsb2018_mask2d.tif", image=SHARED / "dsb2018_img2d.tif"
    ).ucanny.summary()
    assert summary.layer.values.tolist() == np.unique(mask)[1:].tolist()
    on_frame = np.isin(summary.layer, np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    np.testing.assert_array_equal(summary.upper > summary.lower, ~on_frame)
    ratio = (summary.estimate / np.bincount(mask.ravel())[summary.layer]).values[~on_frame]
    assert (ratio > 0.4).all() and (ratio < 2).all()
