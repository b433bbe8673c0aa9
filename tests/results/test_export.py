import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import roifile
import shapely
import tifffile
from specimens import diameters, write_specimen

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.images import phantoms

SETTINGS = {"samples": 100, "noise": 3, "noise_correlation": 0, "sigma": 1.2, "quiet": True}
SETTINGS |= {"pixel_size": "0.5 um", "crop": "4:, 7:126", "workers": 1}
CENTRES = {3: (30, 34), 70_000: (40, 92), 8: (76, 50)}  # the second is a ring


@pytest.fixture(scope="module")
def image():
    shapes = [
        phantoms.smooth_shape(CENTRES[3], 13, aspect=1.6, angle=1),
        phantoms.smooth_shape(CENTRES[70_000], 22),
        phantoms.smooth_shape(CENTRES[70_000], 9, contrast=-1),
        phantoms.smooth_shape(CENTRES[8], 11, lobes=3, depth=0.15),
    ]
    noise = np.random.default_rng(0).normal(0, 3, (100, 130))
    return 100 * phantoms.render(noise.shape, shapes, 0.8) + noise


@pytest.fixture(scope="module")
def data(image, tmp_path_factory):
    y, x = np.mgrid[:100, :130]
    nearest = np.argmin([np.hypot(y - row, x - column) for row, column in CENTRES.values()], axis=0)
    labels = np.where(image > 50, np.array(list(CENTRES))[nearest], 0)
    return ucanny_hpc.run(
        image, tmp_path_factory.mktemp("export") / "a", objects=labels, **SETTINGS
    )


def read_shapes(file):
    if file.suffix == ".geojson":
        features = json.loads(file.read_text())["features"]
        return {each["id"]: shapely.geometry.shape(each["geometry"]) for each in features}
    rings = {int(roi.name): roi.coordinates(multi=True) for roi in roifile.roiread(file)}
    return {layer: shapely.Polygon(outer, holes) for layer, (outer, *holes) in rings.items()}


@pytest.mark.parametrize("name", ["outlines.geojson", "rois.zip"])
def test_an_outline_encloses_the_reported_area_in_its_place(data, tmp_path, name):
    (file,) = ucanny_hpc.export(data, tmp_path / name).files
    shapes, table = read_shapes(file), data.ucanny.summary("all").to_dataframe()
    assert sorted(shapes) == sorted(CENTRES)
    for layer, shape in shapes.items():
        row = table.loc[layer]
        assert shape.is_valid
        assert shapely.Polygon(shape.exterior).area / 4 == pytest.approx(row.area, abs=row.u_area)
        assert shape.area / 4 == pytest.approx(row.net_area, abs=row.u_net_area)
        centre = shapely.get_coordinates(shape.centroid)[0, ::-1] - 0.5
        np.testing.assert_allclose(centre, CENTRES[layer], atol=0.1)


def test_labels_are_the_pixels_inside_the_outlines(data, tmp_path):
    shapes = read_shapes(*ucanny_hpc.export(data, tmp_path / "a.geojson").files)
    y, x = np.mgrid[:100, :130] + 0.5
    expected = sum(layer * shapely.contains_xy(shape, x, y) for layer, shape in shapes.items())
    labels = tifffile.imread(*ucanny_hpc.export(data, tmp_path / "a.tif").files)
    np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize("name", ["outlines.geojson", "rois.zip", "labels.tif"])
def test_measured_again_it_has_the_same_ids_and_areas(image, data, tmp_path, name):
    (file,) = ucanny_hpc.export(data, tmp_path / name).files
    again = ucanny_hpc.run(image, tmp_path / "b", objects=file, **SETTINGS)
    before, after = data.ucanny.summary("net_area"), again.ucanny.summary("net_area")
    assert after.layer.values.tolist() == sorted(CENTRES)
    assert (abs(after.estimate - before.estimate) < before.u).all()
    with pytest.raises(InputError, match="is an input"):
        ucanny_hpc.export(again, file)


def test_outline_files_record_what_they_omit(data, tmp_path):
    for name in ("a.geojson", "a.zip", "a.tif"):
        ucanny_hpc.export(data, tmp_path / name, keep="area < 200 um^2")
    with (
        zipfile.ZipFile(tmp_path / "a.zip") as archive,
        tifffile.TiffFile(tmp_path / "a.tif") as tiff,
    ):
        texts = (tmp_path / "a.geojson").read_text(), archive.comment, tiff.pages[0].description
        assert archive.namelist() == ["3.roi", "8.roi"]
        assert np.unique(tiff.asarray()).tolist() == [0, 3, 8]
    for text in texts:
        assert json.loads(text)["left_out"] == {"failing area < 200 um^2": [70_000]}


def test_a_folder_goes_to_fiji_and_back(ucanny, discs, tmp_path, monkeypatch):
    from small_runs import flags

    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a 1.tif", discs)
    tifffile.imwrite("a 2.tif", discs[:, ::-1])
    assert ucanny("run", ".", "-o", "a.zarr", *flags())[0] == 0
    assert (
        ucanny("export", "a.zarr", "-o", "rois.zip", "--keep", "area > 300")[2]
        == "Wrote 2 files in rois\n"
    )
    assert ucanny("export", "a.zarr/a-1", "-o", "labels.tif")[0] == 0
    again = ucanny_hpc.run(".", "b.zarr", objects="rois/*.zip", samples=20, quiet=True)
    assert again.ucanny.summary().centroid_x.round().values.tolist() == [44, 19]


def test_the_table_keeps_text_as_text_and_serves_as_a_review(tmp_path):
    names, sizes = ["=1+1.tif", "é\x07.tif"], diameters(2, 4)
    tree = write_specimen(tmp_path / "a.zarr", sizes, names)
    for name in ("objects.csv", "objects.xlsx"):
        ucanny_hpc.export(tree, tmp_path / name, keep="layer > 1")
    table = pd.read_csv(tmp_path / "objects.csv", keep_default_na=False)
    np.testing.assert_allclose(table.diameter, sizes.ravel())
    assert table.image.unique().tolist() == ["'=1+1.tif", names[1]]
    assert table.left_out.tolist()[:2] == ["failing layer > 1", ""]
    book = openpyxl.load_workbook(tmp_path / "objects.xlsx")
    header, first, *_ = book["Objects"].rows
    cells = {title.value: cell for title, cell in zip(header, first, strict=True)}
    assert (cells["image"].value, cells["image"].data_type) == ("=1+1.tif", "s")
    assert (cells["diameter"].value, cells["area_units"].value) == (
        pytest.approx(sizes[0, 0]),
        "um^2",
    )
    assert ("diameter", "um") in [row[:2] for row in book["About"].values]

    table.iloc[[5]].to_csv(review := tmp_path / "review.csv", index=False)
    mean = ucanny_hpc.sizes(tree, review=review).estimate.sel(quantity="mean")
    assert mean == pytest.approx(np.delete(sizes, 5).mean())
    with pytest.raises(InputError, match="is an input"):
        ucanny_hpc.export(tree, review, review=review)
    with pytest.raises(InputError, match=r"must end in \.csv"):
        ucanny_hpc.export(tree, tmp_path / "objects.txt")


def test_an_image_without_objects_counts_and_exports(discs, tmp_path):
    from small_runs import run

    tree = run([discs, np.full_like(discs, 30)], tmp_path / "a", mask="0:3, 0:20", noise=0)
    table = tree.ucanny.sizes(keep='flags == "" and solidity > 0.5')
    assert (table.attrs["images"], table.estimate.sel(quantity="measured")) == ([2], 2)
    for name in ("a.csv", "a.xlsx", "b.zip", "c.tif", "d.geojson"):
        files = ucanny_hpc.export(tree, tmp_path / name).files
    assert [len(read_shapes(file)) for file in files] == [2, 0]
