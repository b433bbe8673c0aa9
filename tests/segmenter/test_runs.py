"""Finding a segmenter, running it into a store, and never running it unasked."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from small_runs import files, plain

import ucanny_hpc
from ucanny_hpc import InputError
from ucanny_hpc.settings import segmenter_code
from ucanny_hpc.settings.segmenter import Segmenter

WORKFLOWS = Path(__file__).parents[2] / "workflows"
SETTINGS = {"noise": 25, "noise_correlation": 0, "samples": 12, "chunk_size": 4, "workers": 2}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
THRESHOLD = "ndimage.gaussian_filter(image, 1) > 115"


def run(image, store, segmenter, **changes):
    return ucanny_hpc.run(image, store, quiet=True, segmenter=segmenter, **SETTINGS | changes)


def python(*arguments, cwd=None):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.fixture
def image(discs):
    np.save("discs.npy", discs)
    return "discs.npy"


def test_the_store_is_the_same_however_it_is_run(image, returning):
    name = returning(THRESHOLD)
    run(image, "a.zarr", name)
    run(image, "b.zarr", name, samples=5, chunk_size=3, workers=1)
    data = run(image, "b.zarr", name)
    xr.testing.assert_equal(plain("a.zarr"), plain("b.zarr"))
    assert json.loads(data.attrs["settings"])["segmenter"] == "own:segment"
    summary = data.ucanny.summary()
    assert summary["estimate"].values == pytest.approx([np.pi * 144, np.pi * 81], rel=0.05)
    assert (summary["u"] > 0).all() and (summary["u_systematic"] == 0).all()


def test_a_worker_in_another_process_and_folder_finds_it(image, returning, folder, monkeypatch):
    name = returning(THRESHOLD)
    monkeypatch.chdir(folder.parent)
    options = {"dashboard_address": None, "host": "127.0.0.1", "local_directory": folder}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        monkeypatch.chdir(folder)
        run(image, "far.zarr", name, client=client)
    run(image, "near.zarr", name)
    xr.testing.assert_equal(plain("far.zarr"), plain("near.zarr"))


def test_a_module_beside_the_study_comes_before_the_working_folders(image, returning, write):
    returning("image > 1000")
    returning(THRESHOLD, "studies/own")
    study = write("studies/a.toml", f'image = "../{image}"\nsegmenter = "own:segment"')
    assert run(study, "a.zarr", None).sizes["layer"] == 2
    assert run(study, "b.zarr", "own:segment").sizes["layer"] == 0
    (study.parent / "own.py").unlink()
    assert run(study, "c.zarr", None).sizes["layer"] == 0


@pytest.mark.parametrize("name", ["tools/own.py:segment", "tools.own:segment", "tools/own:segment"])
def test_a_file_or_a_package_may_be_named(image, returning, name):
    returning(THRESHOLD, "tools/own")
    assert run(image, "a.zarr", name).sizes["layer"] == 2


def test_an_installed_function_may_be_named(discs):
    data = run((discs > 100).astype(np.uint8), "a.zarr", "skimage.measure:label", noise=0)
    assert data.area.sum("layer")[0] == np.count_nonzero(discs > 100)


def test_a_library_is_never_imported_a_second_time(folder):
    for name in ("json:loads", "numpy:sign"):
        assert Segmenter.parse(name).located(folder).folder is None


def test_a_function_is_taken_from_its_present_source(image, returning, folder):
    returning("image > 1000")
    sys.path.insert(0, str(folder))
    own = importlib.import_module("own")
    returning("image > 115.")
    assert run(image, "a.zarr", own.segment).sizes["layer"] == 2
    assert sys.modules["own"] is own
    with pytest.raises(InputError, match="define it with def"):
        run(image, "b.zarr", lambda image: image > 115)


def test_a_scripts_own_function_resumes_until_what_it_uses_changes(image, write):
    def script(level, samples):
        text = f"""
            import ucanny_hpc
            LEVEL = {level}
            def segment(image):
                return image > LEVEL
            settings = dict(segmenter=segment, noise=9, samples={samples})
            print(int(ucanny_hpc.run({image!r}, "a.zarr", **settings).done.sum()))
            """
        return python(write("script.py", text))

    assert [script(115, samples).stdout for samples in (3, 5)] == ["3\n", "5\n"]
    assert "segmenter's source" in script(116, 7).stderr


@pytest.mark.parametrize("sweep", [None, {"seed": [0, 1]}])
@pytest.mark.parametrize("edited", ["tools/own.py", "tools/near.py", "far.py"])
def test_a_changed_source_is_not_mixed_into_a_store(image, write, edited, sweep):
    write("far.py", "LEVEL = 111")
    write("tools/near.py", "from far import LEVEL\nSHIFT = 111")
    write(
        "tools/own.py", "from . import near\nsegment = lambda x: x > near.LEVEL + near.SHIFT - 111"
    )
    before = run(image, "a.zarr", "tools.own:segment", sweep=sweep).copy().load()
    held = files(Path("a.zarr"))
    Path(edited).write_text(Path(edited).read_text().replace("111", "112"))
    with pytest.raises(InputError, match=r"segmenter's source: \w+ in the store"):
        run(image, "a.zarr", "tools.own:segment", samples=16, sweep=sweep and {"seed": [0, 1, 2]})
    if not sweep:
        assert files(Path("a.zarr")) == held
    assert not Path("a.zarr/seed-2").exists()
    assert not run(image, "a.zarr", "tools.own:segment", sweep=sweep, overwrite=True).equals(before)


def test_an_edit_during_a_sweep_reaches_no_case(image, write):
    text = """
        import pathlib
        def segment(image):
            pathlib.Path(__file__).write_text("segment = lambda image: image > 1000")
            return image > 115
        """
    write("own.py", text)
    tree = run(image, "a.zarr", "own:segment", workers=1, noise=5, sweep={"seed": [0, 1, 2]})
    assert [case.sizes["layer"] for case in tree.children.values()] == [2, 2, 2]


def test_a_moved_project_resumes(image, returning, folder):
    returning(THRESHOLD, "here/own")
    run(image, "a.zarr", "here/own.py:segment")
    shutil.move("here", "there")
    assert run(image, "a.zarr", "there/own.py:segment", samples=16).done.all()


def test_nothing_imports_it_but_a_replay_that_names_it(image, write, ucanny, folder):
    write("own.py", "open('imported', 'w').close()\ndef segment(image):\n    return image > 115")
    run(image, "a.zarr", "own:segment", noise=9)
    (folder / "imported").unlink()
    del sys.modules["own"]
    segmenter_code._loaded.clear()
    for command in ("summary", "status", "report"):
        assert ucanny(command, "a.zarr")[0] == 0
    assert ucanny("compare", "a.zarr", "a.zarr")[0] == 0
    for named in ([], ["--segmenter", "own:other"]):
        status, _, message = ucanny("replay", "a.zarr", "--sample", 3, *named)
        assert status == 2 and "--segmenter own:segment" in message
    assert not (folder / "imported").exists()
    page = (folder / "report.html").read_text()
    assert "own:segment" in page and "sub-pixel" not in page

    status, out, _ = ucanny("replay", "a.zarr", "--sample", 3, "--segmenter", "own:segment")
    assert status == 0 and "equals the stored sample" in out
    assert (folder / "imported").exists()
    write("own.py", "def segment(image):\n    return image > 116")
    segmenter_code._loaded.clear()
    status, _, message = ucanny("replay", "a.zarr", "--sample", 3, "--segmenter", "own:segment")
    assert status == 2 and "has changed" in message


def test_replay_says_when_a_segmenter_is_not_repeatable(image, returning):
    name = returning(
        "image > 115 + np.random.default_rng().normal(0, 40, image.shape) * (image % 1 > 0)"
    )
    run(image, "a.zarr", name)
    assert "DIFFERS" in ucanny_hpc.replay("a.zarr", 2, segmenter=name).text


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("own", "", '"module:function"'),
        ("absent:segment", "", "absent.py in the working folder or beside the study file"),
        ("nowhere/own.py:segment", "", "is not in"),
        ("own:segmnt", "def segment(image): ...", "Did you mean 'segment'?"),
        ("own:segment", "segment = 3", "has no function segment"),
        ("own:segment", "def segment(:", "SyntaxError"),
        ("own:segment", "import absent", "No module named 'absent' (own.py, line 1)"),
        ("own:segment", "def segment(): ...", "TypeError"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_store(image, write, ucanny, name, source, message):
    write("own.py", source)
    status, _, error = ucanny("run", image, "-o", "a.zarr", "--segmenter", name, *FLAGS)
    assert status == 2 and message in error
    assert not Path("a.zarr").exists()


def test_a_failing_sample_ends_a_run_but_only_its_case_of_a_sweep(image, returning, ucanny):
    bad = returning("image > 115 if image.max() == 200 else {}['key']", "bad")
    status, _, error = ucanny("run", image, "-o", "a.zarr", "--segmenter", bad, *FLAGS)
    assert status == 1 and "KeyError: 'key' (bad.py, line 4)" in error and "in sample" in error
    tree = run(image, "b.zarr", None, sweep={"segmenter": [bad, returning(THRESHOLD), "none"]})
    assert list(json.loads(tree.attrs["failed"])) == ["segmenter-bad-segment"]
    for case in ("segmenter-own-segment", "segmenter-none"):
        assert tree[case].done.all() and tree[case].sweep_layer.values.tolist() == [1, 2]


def test_canny_settings_are_reported_as_unused(image, returning, ucanny):
    arguments = ("--segmenter", returning(THRESHOLD), "--sigma", 2, *FLAGS)
    assert "unused: sigma." in ucanny("run", image, "-o", "a.zarr", *arguments)[2]


def test_probabilities_follow_the_labels(image, returning):
    data = run(image, "a.zarr", returning(THRESHOLD))
    assert data.ucanny.layer_probability(1).sum() == pytest.approx(data.area.sel(layer=1).mean())
    edges = data.ucanny.edge_probability()
    assert edges[0, 0] == edges[20, 44] == 0 and edges[20, 31:35].sum() == pytest.approx(1)


def test_a_budget_finds_only_noise_and_scale(image, returning, ucanny):
    arguments = ("--segmenter", returning(THRESHOLD), "--pixel-size-uncertainty=1%", *FLAGS)
    assert ucanny("budget", image, "-o", "a.zarr", *arguments, "--samples=40")[0] == 0
    assert plain("a.zarr").mixed_area.attrs["groups"] == "noise scale"


def test_the_watershed_workflow_separates_touching_discs():
    y, x = np.mgrid[:70, :90]
    pair = (np.hypot(y - 35, x - 30) < 16) | (np.hypot(y - 35, x - 60) < 16)
    data = run(30 + 170 * pair, "a.zarr", f"{WORKFLOWS}/watershed.py:segment")
    assert data.area.mean("sample").values == pytest.approx([np.pi * 256] * 2, rel=0.05)
