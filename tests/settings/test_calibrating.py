import numpy as np
import pytest
import tifffile
from small_runs import flags, run

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.images.selection import select
from ucanny_hpc.images.units import PixelSize, Quantity
from ucanny_hpc.settings.files import load
from ucanny_hpc.settings.inputs import GROUPS, draw_scalars
from ucanny_hpc.settings.settings import Settings


@pytest.mark.parametrize("sampler", ["lhs", "random", "sobol"])
def test_images_share_the_draw_of_the_scale_but_not_of_the_blur(sampler):
    given = {"sigma": "1:2", "low": 0.1, "high": 0.3, "pixel_size_uncertainty": "1%"}
    samples = dict.fromkeys(GROUPS, np.arange(2000))
    settings = Settings(sampler=sampler, **given)
    first, second = (draw_scalars(settings, image, samples) for image in "ab")
    np.testing.assert_array_equal(first.scale, second.scale)
    assert first.scale.std() == pytest.approx(0.01, rel=0.05)
    reseeded = draw_scalars(settings.replace(seed=1), "a", samples)
    assert abs(np.corrcoef(first.scale, first.sigma)[0, 1]) < 0.1
    assert not np.any(first.sigma == second.sigma) and not np.any(first.scale == reseeded.scale)


def test_a_scale_bar_brings_its_reading_uncertainty(discs, tmp_path):
    data = run(discs, tmp_path / "a", pixel_size="5 µm / 20 px", pixel_size_uncertainty="2%")
    assert data.area.units == "um^2"
    assert data.area.mean("sample")[0] == pytest.approx(np.pi * (12 / 4) ** 2, rel=0.05)
    assert data.scale.std() == pytest.approx(np.hypot(0.02, 0.408 / 20), rel=0.1)


def test_a_scale_bar_reads_back_from_its_own_text():
    rng = np.random.default_rng(0)
    for length, pixels in zip(rng.integers(1, 999, 300), rng.integers(20, 4000, 300), strict=True):
        size = PixelSize.parse(f"{length} nm / {pixels / 2} px")
        assert PixelSize.parse(str(size)) == size
    assert PixelSize.parse("0.65 um / 1 px") == PixelSize.parse("0.65 um")
    with pytest.raises(InputError, match="10 pixels or more"):
        PixelSize.parse("500 nm / 0 px")


def test_quantities_convert_or_say_why_not():
    assert Quantity.parse("500nm").in_units("um") == 0.5
    assert Quantity.parse("2 µm²").in_units("nm^2") == 2e6
    assert Quantity.parse("90 %").in_units("1") == 0.9
    assert Quantity.parse("5 px").in_units("pixel") == Quantity.parse(5).in_units("um") == 5
    for text, units in (("5 um", "um^2"), ("5 um", "pixel"), ("5 px", "um"), ("5 um", "1")):
        with pytest.raises(InputError, match="cannot be expressed"):
            Quantity.parse(text).in_units(units)


def test_min_area_in_physical_units(discs, tmp_path):
    data = run(discs, tmp_path / "a", pixel_size="500 nm", min_area="80 um^2")
    assert data.sizes["layer"] == 1
    run(discs, tmp_path / "a", pixel_size="500 nm", min_area=320)  # the same study
    with pytest.raises(InputError, match="has no pixel size"):
        run(discs, tmp_path / "b", min_area="80 um^2")
    with pytest.raises(InputError, match="expected an area"):
        Settings(min_area="80 um")


def test_rectangles_are_left_out_in_the_whole_images_pixels(discs):
    mask = Settings.from_json(Settings(mask="30:,0:10; :5, 60:99").to_json()).mask
    expected = np.ones(discs.shape, bool)
    expected[30:, :10] = expected[:5, 60:] = False
    np.testing.assert_array_equal(select(discs, mask=mask, crop="2:,4:").mask, expected[2:, 4:])
    with pytest.raises(InputError, match="rows first"):
        select(discs, mask="50:60, 0:10")


def test_a_folder_or_several_files(ucanny, discs, tmp_path):
    folder = tmp_path / "images"
    for name in ("a/1.tif", "a/2.TIF", "a/._1.tif", "b/1.tif"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, discs)
    (folder / "a/notes.txt").touch()
    ucanny_hpc.preview(discs, folder / "a/preview.png")
    files = [folder / "a/1.tif", folder / "b/1.tif"]
    assert ucanny("run", *files, "-o", folder / "a/out.zarr", *flags())[0] == 0
    assert len(ucanny_hpc.open(folder / "a/out.zarr").children) == 2

    images = [case.swept["image"] for case in load(folder).cases]
    assert images == ["a/1.tif", "a/2.TIF", "b/1.tif"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no file that ends in"):
        load(tmp_path / "empty")
