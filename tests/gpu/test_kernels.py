"""Runs device_cases.py in processes of their own, since numba picks its target on loading."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ucanny_hpc.trials.gpu.devices import NoGpu, gpu_count

pytest.importorskip("numba_cuda")
pytestmark = pytest.mark.gpu

HERE = Path(__file__).parent


def run_cases(*options, simulated=False):
    environment = {"NUMBA_ENABLE_CUDASIM": str(int(simulated)), "PYTHONPATH": str(HERE.parent)}
    command = [sys.executable, "-m", "pytest", "-qx", *options, HERE / "device_cases.py"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
    return done.stdout


def test_under_the_simulator():
    run_cases(simulated=True)


def test_every_kernel_compiles_to_ptx_and_what_it_is_compiled_from_runs_on_the_host():
    run_cases("-p", "host_driver")
    assert "Compiling" not in run_cases("-p", "host_driver", "-k", "launch", "-rP")


def test_on_a_gpu():
    try:
        gpu_count()
    except NoGpu:
        pytest.skip("there is no GPU")
    run_cases()
