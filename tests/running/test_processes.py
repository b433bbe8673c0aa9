"""A long local sweep gives its cases to processes."""

import os
import signal
import subprocess
import sys
import time

import dask.array
import psutil
import pytest
import xarray as xr
from small_runs import run

from ucanny_hpc.execution import local, processes

SWEEP = {"sweep": {"seed": list(range(local.MANY_CASES))}, "samples": 20, "keep_labels": 2}


@pytest.mark.parametrize("fate", ["lives", "is killed"])
def test_a_process_gives_what_a_thread_gives(image, tmp_path, monkeypatch, fate):
    given, call = [], processes._Process.call

    def noted(self, *task):
        given.append(self._process.pid)
        if fate == "is killed" and len(given) == 1:
            os.kill(given[0], signal.SIGKILL)
        return call(self, *task)

    monkeypatch.setattr(processes._Process, "call", noted)
    threads = run(image, tmp_path / "a.zarr", **SWEEP, workers=1)
    assert not given
    apart = run(image, tmp_path / "b.zarr", **SWEEP)
    if fate == "is killed":
        assert len(apart) == len(threads) - 1
        apart = run(image, tmp_path / "b.zarr", **SWEEP)
    assert given and not any(map(psutil.pid_exists, given))
    assert list(apart) == list(threads)
    for name, case in threads.items():
        xr.testing.assert_equal(apart[name].to_dataset(), case.to_dataset())


def test_a_process_takes_what_a_notebook_may_hold(discs, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    lazy = dask.array.from_array(discs).map_blocks(lambda block: block)
    assert len(run(lazy, tmp_path / "a.zarr", **SWEEP)) == local.MANY_CASES


def test_no_process_outlives_a_driver_that_is_killed(image, tmp_path):
    script = "import sys, ucanny_hpc; ucanny_hpc.run(*sys.argv[1:], samples=10**6, workers=2, "
    script += f"quiet=True, sweep={SWEEP['sweep']})"
    with subprocess.Popen([sys.executable, "-c", script, image, tmp_path / "a.zarr"]) as driver:
        try:
            while not list(tmp_path.glob("a.zarr/*/done/c.*")):
                assert driver.poll() is None
                time.sleep(0.05)
            children = psutil.Process(driver.pid).children()
        finally:
            driver.kill()
    assert children
    _, alive = psutil.wait_procs(children, timeout=15)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
