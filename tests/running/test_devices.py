"""`device="cuda"` around the kernels: who gets which GPU, and what is refused."""

import importlib.util
import os
import subprocess
import sys
import threading

import numba
import pytest
from fake_cuda import EXTRA, FakeCuda
from small_runs import SETTINGS, files, flags, plain, run

import ucanny_hpc
from ucanny_hpc.errors import InputError, RunError
from ucanny_hpc.execution import chunking, tasks
from ucanny_hpc.execution.local import local_backend
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.slurm.node import check_gpus
from ucanny_hpc.study.prepare import prepare


@pytest.fixture
def gpus(monkeypatch):
    """Return a function that makes some fake GPUs visible."""

    def show(names, on_slice=lambda gpu, start, stop: None):
        cuda = FakeCuda(on_slice)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", names)
        monkeypatch.setattr(numba, "cuda", cuda, raising=False)
        monkeypatch.setitem(sys.modules, "numba_cuda", EXTRA)
        monkeypatch.setattr(tasks, "make_trials", cuda.make_trials)
        return cuda

    return show


@pytest.mark.parametrize(("workers", "expected"), [(None, ["4", "5", "7"]), (2, ["4", "5"])])
def test_each_local_thread_keeps_a_gpu_of_its_own(discs, tmp_path, gpus, workers, expected):
    uses, together = set(), threading.Barrier(len(expected))

    def record(gpu, start, stop):
        if (use := (gpu, threading.get_ident())) not in uses:
            uses.add(use)
            together.wait(60)

    gpus("4,5,7", record)
    data = run(discs, tmp_path / "a.zarr", device="cuda", workers=workers, samples=200)
    assert data.done.all()
    assert sorted(gpu for gpu, _ in uses) == expected
    assert len({thread for _, thread in uses}) == len(expected)


@pytest.mark.parametrize("command", ["run", "budget"])
@pytest.mark.parametrize(
    ("visible", "message"), [("", "needs an NVIDIA GPU"), ("0", "workers is 2 and this machine")]
)
def test_too_few_gpus_leave_the_store_alone(
    image, tmp_path, gpus, ucanny, command, visible, message
):
    run(image, tmp_path / "old.zarr")
    before = files(tmp_path / "old.zarr")
    gpus(visible)
    for name in ("old.zarr", "new.zarr"):
        options = ["-o", tmp_path / name, "--overwrite", *flags(device="cuda")]
        status, _, errors = ucanny(command, image, *options)
        assert status == 2 and message in errors
    assert files(tmp_path / "old.zarr") == before and not (tmp_path / "new.zarr").exists()


def test_a_card_that_cuda_13_has_dropped_is_sent_to_cuda_12(discs, tmp_path, gpus):
    cuda = gpus("0,1")
    cuda.capability = (7, 0)
    with pytest.raises(InputError, match=r"too old for CUDA 13.*\[cuda12\]"):
        run(discs, tmp_path / "a.zarr", device="cuda")
    cuda.runtime.get_version = lambda: (12, 9)
    assert run(discs, tmp_path / "a.zarr", device="cuda").done.all()


@pytest.mark.gpu
def test_the_real_driver_with_no_gpu_gives_one_line(image, tmp_path):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "NUMBA_ENABLE_CUDASIM": "0"}
    command = [sys.executable, "-m", "ucanny_hpc", "run", image, "-o", tmp_path / "a.zarr"]
    result = subprocess.run(
        [*command, "--device=cuda"], env=environment, capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and line.startswith("Error: device cuda needs")


def test_a_missing_extra_is_named(discs, tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *rest: None if name == "numba_cuda" else find(name, *rest),
    )
    with pytest.raises(InputError, match=r"needs numba-cuda.*pip install '\.\[cuda13\]'"):
        run(discs, tmp_path / "a.zarr", device="cuda")


def test_a_segmenter_is_refused():
    with pytest.raises(InputError, match="cannot run a segmenter"):
        Settings(device="CUDA", segmenter="module:function")


def test_a_sweep_has_one_device(discs, tmp_path):
    with pytest.raises(InputError, match="device cannot be swept"):
        run(discs, tmp_path / "a.zarr", sweep={"device": ["cpu", "cuda"]})


@pytest.mark.parametrize("sweep", [None, {"seed": [1, 2]}])
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_store_is_resumed_on_its_own_device_only(discs, tmp_path, gpus, sweep, first, second):
    gpus("0,1")
    run(discs, tmp_path / "a.zarr", device=first, sweep=sweep)
    with pytest.raises(InputError, match=f"device: {first} in the store, {second} now"):
        run(discs, tmp_path / "a.zarr", device=second, sweep=sweep, samples=60)
    run(discs, tmp_path / "a.zarr", device=first, sweep=sweep, samples=60)
    assert ucanny_hpc.status(tmp_path / "a.zarr").done == (120 if sweep else 60)


@pytest.mark.parametrize("chunk_size", [10, 50])
def test_a_failed_check_ends_a_whole_sweep(discs, tmp_path, gpus, chunk_size):
    def disagree(gpu, start, stop):
        raise RunError("The GPU differs from the CPU.")

    gpus("0,1", disagree)
    with pytest.raises(RunError, match=r"^The GPU differs"):
        run(
            discs, tmp_path / "a.zarr", device="cuda", sweep={"seed": [1, 2]}, chunk_size=chunk_size
        )


def test_a_users_cluster_needs_a_gpu_for_each_thread(discs, tmp_path, gpus):
    store = tmp_path / "a.zarr"
    gpus("3")
    with local_backend(2) as backend, pytest.raises(InputError, match=r"2 of .* share GPU-3"):
        run(discs, store, device="cuda", client=backend.client)
    with local_backend(1) as backend:
        gpus("")
        with pytest.raises(RunError, match="needs an NVIDIA GPU"):
            run(discs, store, device="cuda", client=backend.client)
        assert not store.exists()
        gpus("3")
        assert run(discs, store, device="cuda", client=backend.client).done.all()


def test_a_job_must_see_all_of_its_gpus(gpus):
    gpus("0")
    with pytest.raises(RunError, match="sees 1 of its 2 GPUs"):
        check_gpus(2)


@pytest.mark.parametrize("command", [["run"], ["submit"], ["submit", "--dry-run"]])
@pytest.mark.parametrize(
    ("device", "line", "message"), [("cuda", "", "has no `gpus`"), ("cpu", "gpus: 1", "leave idle")]
)
def test_the_profile_must_suit_the_device(image, tmp_path, ucanny, command, device, line, message):
    (tmp_path / "site.yaml").write_text(f"cores: 2\nmemory: 4 GB\n{line}")
    options = flags(device=device, cluster=tmp_path / "site.yaml")
    status, _, errors = ucanny(*command, image, "-o", tmp_path / "a.zarr", *options)
    assert status == 2 and message in errors and not (tmp_path / "a.zarr").exists()


def test_a_dry_run_needs_no_gpu(image, tmp_path, gpus, ucanny):
    gpus("")
    options = ["-o", tmp_path / "a.zarr", "--dry-run", *flags(device="cuda")]
    status, output, _ = ucanny("budget", image, *options)
    assert status == 0 and "Tasks: 5\n" in output and "The trial ran on a CPU" in output


def test_a_gpu_gets_thousands_of_samples_at_once(discs, tmp_path, gpus, monkeypatch):
    sizes = []
    gpus("0", lambda gpu, start, stop: sizes.append(stop - start))
    run(discs, tmp_path / "a.zarr", device="cuda", workers=1, chunk_size=None, samples=3000)
    assert sizes == [3000]

    sizes.clear()
    monkeypatch.setattr(tasks, "GPU_SLICE_SECONDS", 0)  # as if every slice were very slow
    run(discs, tmp_path / "b.zarr", device="cuda", workers=1, chunk_size=21_000, samples=21_000)
    assert sizes == [10_000, 11_000] and plain(tmp_path / "b.zarr").done.all()


def test_a_long_run_has_larger_chunks_on_a_gpu(discs):
    settings = Settings(**SETTINGS | {"chunk_size": None, "samples": 10**8})
    cpu, gpu = (
        chunking.choose_chunking(prepare(discs, settings.replace(device=device)), 8).samples
        for device in ("cpu", "cuda")
    )
    assert gpu > 5 * cpu
