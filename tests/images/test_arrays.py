import numpy as np
import pytest
import xarray as xr
import zarr
from image_files import block, stack
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.reading import read_image
from ucanny_hpc.images.selection import select


def calibrated():
    y = ("y", np.arange(20) * 650.0, {"units": "nm"})
    x = ("x", 9 - np.arange(30) * 0.3, {"units": "µm"})
    return xr.DataArray(block(), dims=("y", "x"), coords={"y": y, "x": x}, name="cells")


def write_ome(group, version):
    axes = [{"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    datasets = []
    for level, step in enumerate((1, 2)):
        group.create_array(str(level), data=stack(2)[:, ::step, ::step])
        scale = {"type": "scale", "scale": [1, 0.25 * step, 0.5 * step]}
        datasets.append({"path": str(level), "coordinateTransformations": [scale]})
    multiscale = {"axes": axes, "datasets": datasets}
    multiscale["coordinateTransformations"] = [{"type": "scale", "scale": [1, 3, 3]}]
    ome = {"multiscales": [multiscale], "omero": {"channels": [{"label": "a"}, {"label": "b"}]}}
    group.attrs.update({"ome": ome} if version == 3 else ome)


@pytest.mark.parametrize("image", [block(">f8"), np.asfortranarray(block()), block(bool, 1, 0)])
def test_npy(tmp_path, image):
    np.save(tmp_path / "a.npy", image)
    assert_array_equal(select(tmp_path / "a.npy").image, image)


def test_a_pickle_in_an_npy_file_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", block(object))
    with pytest.raises(InputError, match="unsupported"):
        select(tmp_path / "a.npy")


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((0, 9)), block(complex), block(str)])
def test_arrays_that_are_no_image(array):
    with pytest.raises(InputError, match=r"rows and columns|no pixels|real numbers"):
        select(array)


def test_unnamed_axes():
    with pytest.raises(InputError, match="3 frames"):
        select(stack(3))
    with pytest.raises(InputError, match="4 channels"):
        select(np.moveaxis(stack(4), 0, -1))
    assert select(np.moveaxis(stack(3), 0, -1)).image.shape == (20, 30)
    assert_array_equal(select(block()[None, ..., None]).image, block())


def test_coordinates_give_the_scale_and_names_the_axes():
    selection = select(calibrated().transpose("x", "y"))
    assert_array_equal(selection.image, block())
    assert str(selection.pixel_size) == "0.65 x 0.3 um"


def test_the_scale_of_a_read_image_follows_slicing():
    image = read_image(calibrated())
    assert image.attrs["pixel_size"] == "0.65 x 0.3 um"
    assert str(select(image[::2, ::3]).pixel_size) == "1.3 x 0.9 um"
    assert select(image.isel(x=[0, 1, 2, 9])).pixel_size is None


def test_masked_pixels_are_read_as_nan():
    image = np.ma.masked_equal(block(), 200)
    assert_array_equal(read_image(image).isnull(), image.mask)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_array(tmp_path, version):
    zarr.create_array(tmp_path / "a.zarr", data=stack(5), zarr_format=version)
    assert_array_equal(select(tmp_path / "a.zarr", frame=4).image, stack(5)[4])


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    write_ome(zarr.create_group(tmp_path / "a.zarr", zarr_format=version), version)
    selection = select(tmp_path / "a.zarr", channel="b")
    assert_array_equal(selection.image, stack(2)[1])
    assert str(selection.pixel_size) == "0.75 x 1.5 um"
    assert str(select(tmp_path / "a.zarr/1", channel=0).pixel_size) == "1.5 x 3 um"


def test_bioformats_layout(tmp_path):
    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    root.attrs["bioformats2raw.layout"] = 3
    write_ome(root.create_group("0"), 2)
    assert str(select(tmp_path / "a.zarr", channel=0).pixel_size) == "0.75 x 1.5 um"


def test_zarr_from_xarray(tmp_path):
    path = tmp_path / "a.zarr"
    calibrated().to_zarr(path, consolidated=False)
    assert str(select(path).pixel_size) == "0.65 x 0.3 um"
    calibrated().rename("other").to_zarr(path, mode="a", consolidated=False)
    with pytest.raises(InputError, match="'cells', 'other'"):
        select(path)
    assert_array_equal(select(path / "other").image, block())


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("tail", ["scale1", "scale1/image"])
def test_a_nested_level_of_ome_zarr_keeps_its_scale(tmp_path, version, tail):
    scale = {"type": "scale", "scale": [2, 3]}
    multiscales = [
        {
            "axes": [{"name": name, "unit": "micrometer"} for name in "yx"],
            "datasets": [{"path": "scale1/image", "coordinateTransformations": [scale]}],
        }
    ]
    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=version)
    root.attrs["multiscales"] = multiscales
    root.create_array("scale1/image", data=block())
    assert str(select(tmp_path / "a.zarr" / tail).pixel_size) == "2 x 3 um"


def test_a_fill_value_is_masked():
    image = calibrated().assign_attrs(_FillValue=np.uint8(200))
    assert_array_equal(select(image).mask, block() != 200)
