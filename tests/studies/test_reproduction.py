import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ucanny_hpc
from ucanny_hpc.settings.files import load
from ucanny_hpc.study.prepare import prepare

WORKFLOWS = Path(__file__).parents[2] / "workflows"
STUDIES = sorted((WORKFLOWS / "npl").glob("*.toml"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduction")
    runpy.run_path(WORKFLOWS / "reproduce.py")["reproduce"](folder, samples=300, keep_labels=3)
    return folder


def test_the_images_are_those_that_the_script_draws():
    for draw in runpy.run_path(WORKFLOWS / "npl/draw_images.py")["IMAGES"]:
        saved = np.asarray(Image.open(WORKFLOWS / f"npl/{draw.__name__}.png"), int)
        assert np.abs(saved - draw()).max() <= 1


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.stem)
def test_no_study_depends_on_an_automatic_choice(study):
    case = load(study).cases[0]
    assert prepare(case.source, case.settings).automatic == ()


def test_every_study_gets_a_report(folder):
    assert sorted(file.stem for file in folder.glob("*.html")) == [study.stem for study in STUDIES]
    text = (folder / "results.md").read_text()
    assert "layers_five: 5 layers" in text
    assert "layers_lost: 3 layers" in text


def test_the_rectangle_has_the_reports_mean(folder):
    for name in ("random", "lhs"):
        counts = ucanny_hpc.open(folder / f"rectangle_{name}.zarr")["pixel_area"]
        assert counts.mean().item() == pytest.approx(1249, abs=3)


def test_the_region_that_holds_b_has_two_peaks(folder):
    data = ucanny_hpc.open(folder / "layers_two_peaks.zarr")
    counts = data["region_area"].sel(layer=data["reference"][20, 20].item())
    peaks, _ = np.histogram(counts.dropna("sample"), [1580, 1620, 2120, 2170])
    assert peaks[1] == 0
    assert min(peaks[0], peaks[2]) > 15


@pytest.mark.parametrize("name", ["large_rebinned", "large_full"])
def test_the_ring_has_its_true_area_at_either_size(folder, name):
    areas = ucanny_hpc.open(folder / f"{name}.zarr").ucanny.summary("net_area")["estimate"]
    assert areas.max().item() == pytest.approx(137_000, rel=0.003)
