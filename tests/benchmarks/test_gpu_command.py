"""The GPU benchmark's check and its CuPy peer, with NumPy and SciPy standing in."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.cupy_peer import batch_sampler
from benchmarks.peers import HIGH, LOW, NOISE, SCENES, draw, opencv_sampler

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
STEPS = {"sigma": 1.5, "kernel_size": 9, "noise": NOISE, "low": LOW, "high": HIGH}


@pytest.fixture
def command(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("benchmarks.gpu")


def test_the_peer_finds_known_areas_in_each_sample(discs):
    counts = batch_sampler(np, ndimage, discs, 6, **STEPS)().reshape(6, 3)
    # A count includes the edge pixels, which reach up to half a pixel beyond the outline.
    radii = np.sqrt(counts[:, 1:] / np.pi)
    np.testing.assert_allclose(radii, np.tile([12.25, 9.25], (6, 1)), atol=0.25)
    assert (counts.sum(axis=1) == discs.size).all()
    assert len(np.unique(counts, axis=0)) > 1


def test_the_peer_drops_an_outline_with_no_strong_edge(discs):
    discs[:, :28][discs[:, :28] == 200] = 65  # a fifth of the other's contrast
    steps = STEPS | {"noise": 0}
    assert len(batch_sampler(np, ndimage, discs, 1, **steps)()) == 2
    assert len(batch_sampler(np, ndimage, discs, 1, **steps | {"high": 0.15})()) == 3


def test_the_peer_counts_what_opencv_does():
    scene = SCENES["small"]
    blur = {"sigma": scene.sigma, "kernel_size": scene.kernel_size}
    ours = batch_sampler(np, ndimage, draw(scene), 1, **STEPS | blur)()
    theirs = opencv_sampler(draw(scene), **blur)().ravel()[1:]
    np.testing.assert_allclose(np.sort(ours), np.sort(theirs), rtol=0.03)


def test_the_check_names_what_differs(command):
    cpu = {name: np.array([100.0, np.nan]) for name in (*command.EXACT, "area")}
    assert command.differences(cpu, cpu | {"area": cpu["area"] * (1 + 1e-10)}) == []
    assert command.differences(cpu, cpu | {"area": np.array([100.0, 1.0])}) == ["area"]
    for name, values in cpu.items():
        assert command.differences(cpu, cpu | {name: values * (1 + 1e-8)}) == [name]


def test_a_difference_ends_the_command(command, monkeypatch):
    class OffByOne(command.Trials):
        def __init__(self, study, on_gpu=False):
            super().__init__(study)
            self.error = int(on_gpu)

        def run(self, start, stop):
            results = super().run(start, stop)
            return results | {"object_count": results["object_count"] + self.error}

    monkeypatch.setattr(command, "Trials", OffByOne)
    with pytest.raises(SystemExit, match=r"differ on the scene rehearsal, in: object_count\."):
        command.check_agreement(command.TINY_SCENES, 2)


def rehearse(**variables):
    command = [sys.executable, BENCHMARKS / "gpu.py", "--tiny"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.gpu
def test_the_command_runs_under_the_simulator():
    result = rehearse(NUMBA_ENABLE_CUDASIM="1")
    assert result.returncode == 0, result.stderr
    assert "The GPU agrees with the CPU" in result.stdout
    name, _, *figures = result.stdout.splitlines()[-1].strip("| ").split(" | ")
    gpu, core, peer, over_core, over_peer = map(float, figures)
    assert name == "rehearsal"
    assert (over_core, over_peer) == pytest.approx((gpu / core, gpu / peer), rel=0.02)


def test_the_command_says_when_there_is_no_gpu():
    result = rehearse(NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1 and result.stderr.startswith("device cuda needs")
