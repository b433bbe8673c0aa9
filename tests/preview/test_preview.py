import tomllib
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray as xr
from PIL import Image
from small_runs import plain

import ucanny_hpc
from ucanny_hpc import InputError

CANNY = {"noise": 4, "sigma": 1.2, "low": 0.1, "high": 0.3, "bridge": 0, "min_area": 20}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def draw(shape, *discs):
    y, x = np.ogrid[: shape[0], : shape[1]]
    image = np.full(shape, 30, np.uint8)
    for row, column, radius in discs:
        image[np.hypot(y - row, x - column) < radius] = 200
    return image


def lattice(rows, columns, pitch=16):
    return np.tile(draw((pitch, pitch), (pitch / 2, pitch / 2, 4.5)), (rows, columns))


def numbers(ax):
    return {int(text.get_text()): text.get_position() for text in ax.texts}


def titles(picture):
    return [ax.get_title("left") for ax in picture.figure.axes]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--crop=1:39,2:64", "--rebin=2", "--seed=3", "--mask=mask.npy", "--sampler=random"],
        ["--low=0.1", "--pixel-size=3 nm", "--pixel-size-uncertainty=1%", "--quantise"],
        ["--segmenter=pasted:segment"],
    ],
)
def test_the_printed_study_reproduces_the_run_bit_for_bit(discs, ucanny, flags):
    noisy = (discs + np.random.default_rng(0).normal(0, 6, discs.shape)).astype(np.uint8)
    name = 'dïsc "1" #.tif'
    tifffile.imwrite(name, noisy, imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    np.save("mask.npy", np.broadcast_to(np.arange(64) < 62, discs.shape))
    Path("pasted.py").write_text("def segment(image):\n    return image > 115")
    flags = ["--samples=8", *flags]
    status, printed, _ = ucanny("preview", name, *flags)
    assert status == 0 and "auto" not in tomllib.loads(printed).values()
    Path("elsewhere").mkdir()
    Path("elsewhere/study.toml").write_text(printed)

    assert ucanny("run", name, "-o", "typed.zarr", *flags)[0] == 0
    assert ucanny("run", "elsewhere/study.toml", "-o", "pasted.zarr")[0] == 0
    typed, pasted = plain("typed.zarr"), plain("pasted.zarr")
    xr.testing.assert_equal(typed, pasted)
    assert typed.study_hash == pasted.study_hash and typed.area.notnull().any()
    assert len(typed.automatic) and not len(pasted.automatic)


def test_its_settings_reproduce_the_run_of_an_array(discs):
    mask = np.broadcast_to(np.arange(64) < 30, discs.shape)
    seen = ucanny_hpc.preview(discs, mask=mask, noise=5, samples=8)
    assert not list(Path().iterdir())
    pasted = ucanny_hpc.run(discs, "a.zarr", quiet=True, **seen.settings)
    typed = ucanny_hpc.run(discs, "b.zarr", quiet=True, mask=mask, noise=5, samples=8)
    xr.testing.assert_equal(pasted, typed)
    assert np.array_equal(seen.stages.image[mask], discs[mask])
    assert "mask" not in tomllib.loads(str(seen))


def test_it_counts_layers_cut_layers_and_dropped_regions():
    image = draw((60, 120), (30, 20, 12), (30, 55, 10), (30, 85, 4), (3, 104, 13))
    text = ucanny_hpc.preview(image, **CANNY | {"min_area": 120}).text
    assert "# 3 layers: 2 measured, 1 cut by the frame or the mask." in text
    assert "Regions dropped by each filter: min_area 1," in text


def test_each_number_lies_on_its_layer_in_original_pixels():
    centres = {1: (60, 150), 2: (100, 70)}
    image = draw((160, 220), *((*centre, 20) for centre in centres.values()))
    seen = ucanny_hpc.preview(image, crop="20:140, 30:200", rebin=2, **CANNY | {"sigma": 2.5})
    ax = seen.figure.axes[0]
    assert (ax.get_xlim(), ax.get_ylim()) == ((29.5, 199.5), (139.5, 19.5))
    for layer, (x, y) in numbers(ax).items():
        assert (y, x) == pytest.approx(centres[layer], abs=2.5)
    assert len(numbers(ax)) == 2


def test_the_panels_show_the_stages(discs):
    seen = ucanny_hpc.preview(discs, **CANNY)
    words = ("Layers", "Image", "Blurred", "Gradient", "Maxima", "hysteresis", "closing")
    assert all(word in title for word, title in zip(words, titles(seen), strict=True))
    white = [(ax.images[0].get_array() == 255).all(axis=2) for ax in seen.figure.axes[4:]]
    stages = seen.stages
    strong = stages.suppressed & (stages.magnitude > 0.3 * stages.magnitude.max())
    assert stages.edges.sum() > 100
    assert np.array_equal(white, [strong, stages.edges, stages.edges & stages.closed])


def test_thousands_of_layers_are_outlined_and_a_part_is_numbered():
    seen = ucanny_hpc.preview(lattice(50, 70), **CANNY)
    overview, detail = seen.figure.axes[:2]
    assert "3,500 layers" in seen.text and not numbers(overview)
    assert np.count_nonzero(overview.images[1].get_array()[..., 3]) > 3500 * 20
    assert 30 < len(numbers(detail)) < 90
    for layer, (x, y) in numbers(detail).items():
        assert layer == 1 + 70 * (y // 16) + x // 16


def test_a_small_layer_of_a_large_image_is_still_marked():
    seen = ucanny_hpc.preview(draw((30, 30000), (15, 12331, 4.5)), "a.png", **CANNY)
    for ax in seen.figure.axes[:2]:
        assert numbers(ax)[1][0] == pytest.approx(12331, abs=25)
    with Image.open("a.png") as picture:
        assert max(picture.size) < 3200


def test_zoom_takes_a_layer_or_a_part_and_changes_no_setting():
    image = lattice(8, 12)
    whole = ucanny_hpc.preview(image, crop="16:, 32:", **CANNY)
    part = ucanny_hpc.preview(image, crop="16:, 32:", zoom="0:64, 80:144", **CANNY)
    assert part.text == whole.text
    assert part.figure.axes[3].get_xlim() == (79.5, 143.5)
    assert part.figure.axes[3].get_ylim() == (63.5, 15.5)
    around = ucanny_hpc.preview(image, zoom="41", **CANNY).figure.axes[1]
    assert np.mean(around.get_xlim()) == pytest.approx(numbers(around)[41][0], abs=2)


@pytest.mark.parametrize("shape", [(40, 64), (5, 5), (300, 8)])
def test_an_image_with_nothing_in_it_is_drawn_too(shape):
    seen = ucanny_hpc.preview(np.full(shape, 7, np.uint8), "a.png")
    assert "0 layers" in seen.text and titles(seen)[0] == "No layers"


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("new/a.pdf", b"%PDF")])
def test_the_name_decides_the_format(discs, name, start):
    ucanny_hpc.preview(discs, name, **CANNY)
    assert Path(name).read_bytes().startswith(start)


def test_a_files_name_stays_text(discs, ucanny):
    name = "a$\\bad$\u202e粒子.npy"
    np.save(name, discs)
    status, printed, _ = ucanny("preview", name)
    assert status == 0 and "\u202e" not in printed
    assert Path(tomllib.loads(printed)["image"]).exists()


def test_a_folder_gives_a_contact_sheet_that_names_a_bad_file(discs):
    Path("a.tif").write_text("no image")
    np.save("b.npy", discs)
    np.save("c.npy", discs[:, :40])
    seen = ucanny_hpc.preview(".", "sheet.png", **CANNY)
    assert [ax.get_title("left") for ax in seen.figure.axes] == [
        "a\ncannot be measured",
        "b\n2 measured, 0 cut",
        "c\n1 measured, 1 cut",
    ]
    assert tomllib.loads(seen.text)["image"].endswith("b.npy")


def test_a_sweep_gives_the_settings_of_its_first_case_or_the_one_named(discs, ucanny):
    np.save("discs.npy", discs)
    Path("study.toml").write_text('image = "discs.npy"\n[sweep]\nsigma = [1, 2]')
    assert tomllib.loads(ucanny("preview", "study.toml")[1])["sigma"] == 1
    assert tomllib.loads(ucanny("preview", "study.toml", "--case", "sigma-2")[1])["sigma"] == 2
    assert "Did you mean 'sigma-2'" in ucanny("preview", "study.toml", "--case", "sigma2")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "a.zarr"}, "must end in .png"),
        ({"output": "discs.png"}, "is an input"),
        ({"output": "mask.png", "mask": "mask.png"}, "is an input"),
        ({"output": "discs.png/a.png"}, "Cannot write"),
        ({"zoom": 3}, "zoom: there is no layer 3"),
        ({"zoom": "50:60, 0:10"}, "zoom: .* misses"),
        ({"zoom": "left"}, "zoom: "),
        ({"case": "first"}, "no sweep"),
        ({"sigm": 2}, "sigma"),
    ],
)
def test_a_mistake_is_refused_and_harms_no_file(discs, options, message):
    for name in ("discs.png", "mask.png"):
        Image.fromarray(discs).save(name)
    before = {file: file.read_bytes() for file in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        ucanny_hpc.preview("discs.png", **CANNY | options)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
