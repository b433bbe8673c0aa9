"""`ucanny run` and `ucanny status`, also as processes that are interrupted and killed."""

import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr
from small_runs import flags, flip_bit, outcome_of, plain, run

import ucanny_hpc
from ucanny_hpc.settings.settings import Settings


@pytest.fixture
def start_run(image):
    """Start a run as a process, and return once its store has samples."""
    processes = []

    def start(store, **changes):
        command = [sys.executable, "-m", "ucanny_hpc", "run", image, "-o", store, *flags(**changes)]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        processes.append(process)
        while len(list(store.glob("done/c.*"))) < 3:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


def test_run_prints_results_on_stdout_and_the_rest_on_stderr(image, tmp_path, ucanny):
    store = tmp_path / "a.zarr"
    status, output, errors = ucanny("run", image, "-o", store, *flags(pixel_size="2um"))
    assert status == 0
    assert output == ucanny("summary", store)[1]
    assert "Pixel size: 2 um (" in errors
    assert "100% of 50 samples" in errors
    assert ucanny("run", image, "-o", store, "-q", *flags(pixel_size="2um")) == (0, output, "")


def test_every_setting_is_a_flag_that_overrides_the_study_file(image, tmp_path, ucanny):
    text = ucanny("run", "--help")[1]
    assert all(f"--{name.replace('_', '-')} " in text for name in Settings.model_fields)
    study = tmp_path / "study.toml"
    study.write_text('image = "discs.npy"\nsamples = 9\nseed = 5\nnoise = 3\nquantise = true')
    assert ucanny("run", study, "-o", tmp_path / "a.zarr", "--seed", 6)[0] == 0
    stored = Settings.from_json(ucanny_hpc.open(tmp_path / "a.zarr").attrs["settings"])
    assert (stored.samples, stored.seed, stored.quantise) == (9, 6, True)


@pytest.mark.parametrize("mistake", [["--kernel-size", "4"], ["--smples", "5"], ["--low", "50"]])
def test_a_mistake_exits_with_2_and_makes_no_store(image, tmp_path, ucanny, mistake):
    status, output, errors = ucanny("run", image, "-o", tmp_path / "a.zarr", *mistake)
    assert (status, output) == (2, "")
    assert "Error: " in errors
    assert not (tmp_path / "a.zarr").exists()


def test_running_out_of_memory_is_explained(image, tmp_path, ucanny, monkeypatch):
    monkeypatch.setattr(Settings, "identity", lambda settings: np.empty(2**60, np.uint8))
    status, _, errors = ucanny("run", image, "-o", tmp_path / "a.zarr", *flags())
    assert status == 1 and "ran out of memory" in errors


def test_a_file_name_cannot_drive_the_terminal(tmp_path, ucanny):
    status, _, errors = ucanny("status", tmp_path / "\x1b[2Jgone.zarr")
    assert status == 2
    assert "\\x1b[2Jgone" in errors


def test_status_tells_finished_from_damaged(discs, tmp_path, ucanny):
    store = tmp_path / "a.zarr"
    run(discs, store)
    assert ucanny("status", store) == (0, "Samples: 50 of 50 done (100%)\nState: finished\n", "")
    flip_bit(store / "area/c.0.0")
    (store / "sigma/c.4").unlink()
    assert "40 of 50" in ucanny("status", store)[1]
    output = ucanny("status", store, "--verify")[1]
    assert "30 of 50" in output
    assert "Damaged or missing: 2 chunks" in output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_says_how_to_resume(tmp_path, start_run, ucanny, number):
    store = tmp_path / "a.zarr"
    process = start_run(store, samples=10**8, chunk_size=5000, workers=1)
    assert "State: running" in ucanny("status", store)[1]
    process.send_signal(number)
    output, errors = process.communicate(timeout=30)
    assert (process.returncode, output) == (128 + number, "")
    assert "the same command resumes" in errors
    assert "Traceback" not in errors
    assert ucanny_hpc.status(store).done >= 15_000
    assert "State: stopped" in ucanny("status", store)[1]


def test_a_resume_after_kill_9_computes_only_what_is_missing(image, tmp_path, start_run):
    store, settings = tmp_path / "a.zarr", {"samples": 20_000, "chunk_size": 200}
    process = start_run(store, **settings)
    process.kill()
    process.wait()
    progress = ucanny_hpc.status(store, verify=True)
    assert not progress.running
    assert 0 < progress.done < 20_000
    assert outcome_of(image, store, **settings).tasks == (20_000 - progress.done) / 200
    xr.testing.assert_identical(
        plain(store), run(image, tmp_path / "b.zarr", samples=20_000, chunk_size=None)
    )
    assert not list(store.rglob("*.partial"))
    assert not (store / ".ucanny").exists()


def test_a_script_needs_no_main_guard_and_help_imports_nothing_heavy(image, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, ucanny_hpc, ucanny_hpc.cli\n"
        "ucanny_hpc.cli.build_app()\n"
        "heavy = {'numpy', 'numba', 'xarray', 'dask', 'zarr', 'pint', 'scipy', 'matplotlib'}\n"
        "print(sorted(heavy & set(sys.modules)))\n"
        "print(int(ucanny_hpc.run(sys.argv[1], sys.argv[2], samples=30, noise=3).done.sum()))\n"
    )
    command = [sys.executable, "-W", "error", script, image, tmp_path / "a.zarr"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == "[]\n30\n"
    assert "Warning" not in result.stderr


def test_the_store_records_its_device(image, tmp_path, ucanny):
    store = tmp_path / "a.zarr"
    status, _, errors = ucanny("run", image, "-o", store, *flags(device="tpu"))
    assert (status, store.exists()) == (2, False)
    assert "device: 'tpu' is not known" in errors
    assert ucanny("run", image, "-o", store, *flags(device="cpu"))[0] == 0
    assert '"device": "cpu"' in plain(store).attrs["settings"]


def test_the_accessor_comes_with_the_import_if_xarray_is_there(discs, tmp_path):
    run(discs, tmp_path / "a.zarr")
    script = "import sys, xarray, ucanny_hpc\n"
    script += "print(xarray.open_zarr(sys.argv[1]).ucanny.summary().sizes['layer'])"
    command = [sys.executable, "-c", script, tmp_path / "a.zarr"]
    assert subprocess.check_output(command, text=True) == "2\n"


def test_a_tilde_that_names_no_home_is_part_of_the_name(discs, tmp_path, ucanny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("~old.npy", discs)
    (tmp_path / "~old.toml").write_text('image = "~old.npy"')
    assert ucanny("run", "~old.toml", "-o", "~old.zarr", *flags())[0] == 0
    assert ucanny("report", "~old.zarr", "-o", "~old.html")[0] == 0
    assert (tmp_path / "~old.html").exists()


@pytest.mark.parametrize("name", ["loop", "a" * 300], ids=["a loop of links", "too long"])
def test_an_impossible_path_is_a_mistake(image, tmp_path, ucanny, name):
    (tmp_path / "loop").symlink_to("loop")
    assert ucanny("run", image, "-o", tmp_path / name)[0] == 2
    assert ucanny("status", tmp_path / name)[0] == 2


def test_a_name_is_spelt_out_where_the_locale_lacks_its_letters(image, tmp_path, monkeypatch):
    shutil.copy(image, tmp_path / "é.npy")
    run(tmp_path / "*.npy", tmp_path / "a.zarr")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "ucanny_hpc", "summary", tmp_path / "a.zarr"]
    assert r"\xe9.npy" in subprocess.check_output(command, text=True)
