import subprocess
import sys

import numpy as np
import pytest
import tifffile
from image_files import block, stack
from numpy.testing import assert_array_equal

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.selection import select


def test_crop_and_rebin_keep_the_origin_and_drop_the_remainder():
    image = np.arange(600).reshape(20, 30)
    selection = select(image, crop="3:14, 5:", rebin=3)
    assert selection.origin == (3, 5)
    assert_array_equal(selection.unbinned, image[3:12, 5:29])
    assert_array_equal(selection.image, image[4:12:3, 6:29:3])


def test_a_block_is_measured_only_if_all_its_pixels_are():
    image = block(np.float32)
    image[0, 0], image[0, 1], image[19, 29] = np.inf, -np.inf, np.nan
    mask = np.ones(image.shape, bool)
    mask[7, 8] = False
    selection = select(image, mask=mask, rebin=2)
    assert np.argwhere(~selection.mask).tolist() == [[0, 0], [3, 4], [9, 14]]
    assert np.count_nonzero(~selection.unbinned_mask) == 4


def test_maps_have_the_whole_shape_and_follow_crop_and_frame(tmp_path):
    tifffile.imwrite(tmp_path / "mask.tif", block(outside=0))
    selection = select(
        stack(5), frame=2, crop="4:12, 4:12", mask=tmp_path / "mask.tif", noise_map=stack(5) / 2
    )
    assert_array_equal(selection.mask, block(outside=0)[4:12, 4:12] > 0)
    assert_array_equal(selection.noise_map, selection.mask * np.float32(500), strict=True)


def test_the_callers_array_is_not_shared():
    image = block()
    assert not np.shares_memory(select(image).image, image)


def test_the_users_pixel_size_wins(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", block(), imagej=True, metadata={"unit": "mm"})
    assert select(tmp_path / "a.tif").area_units == "mm^2"
    selection = select(tmp_path / "a.tif", pixel_size="650 nm")
    assert (selection.pixel_size.row, selection.area_units) == (0.65, "um^2")
    assert "setting" in selection.pixel_size_source
    assert select(block()).area_units == select(block()).length_units == "pixel"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": "0:30, 0:20"}, "20 rows and 30 columns"),
        ({"crop": "20:, :"}, "outside"),
        ({"rebin": 8}, "2 x 3 pixels"),
        ({"frame": 1}, "only frame 0"),
        ({"channel": "red"}, "only channel 0"),
        ({"mask": block().T}, "mask array: it has 30 x 20"),
        ({"mask": np.zeros((20, 30))}, "No pixel"),
        ({"noise_map": np.ones((5, 5))}, "noise map array: it has 5 x 5"),
        ({"noise_map": block(float, -2)}, "holds -2"),
        ({"noise_map": block(float, np.nan)}, "holds nan"),
        ({"mask": "<array>"}, "Give it again"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        select(block(), **options)


def test_a_no_data_value_is_refused_unless_masked():
    image = block(np.float32, -3.4e38)
    with pytest.raises(InputError, match="missing data"):
        select(image)
    assert select(image, mask=image > 0).mask.sum() == 550


def test_reading_a_tiff_imports_nothing_heavy(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", block())
    script = "import sys; from ucanny_hpc.images.selection import select; select(sys.argv[1]);"
    script += "print(*{'xarray', 'zarr', 'pydicom', 'scipy', 'dask'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.tif"]).strip()
