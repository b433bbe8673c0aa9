"""The main job from an image to a report, with nothing but the package's own dependencies.

.ci/versions runs this at the lowest and the newest versions that the package claims.
"""

import runpy
import sys
from pathlib import Path

import pytest
from slurm_scenario import SLURM, Scenario, assert_same_bits, started_cluster

import ucanny_hpc
from ucanny_hpc.cli import COMMANDS

EXAMPLE = Path(__file__).parents[2] / "workflows/example_image.py"
# Each command's arguments, and something that it must print.
LOCAL = {
    "preview": ("cells.tif -o preview.png", "sigma ="),
    "run": ("cells.tif -o cells.zarr --samples 200", "estimate"),
    "status": ("cells.zarr --verify", "State: finished"),
    "summary": ("cells.zarr --format csv", "estimate"),
    "sizes": ("cells.zarr", "d50"),
    "export": ("cells.zarr -o objects.xlsx", "Wrote"),
    "budget": ("cells.tif -o budget.zarr --samples 200", "noise"),
    "compare": ("cells.zarr budget.zarr", "layer"),
    "report": ("cells.zarr -o cells.html", "Wrote cells.html"),
    "replay": ("cells.zarr --sample 7 -o sample.png", "bit for bit"),
}
ON_SLURM = ("submit", "allocation")


def test_every_command_is_tried():
    assert {*LOCAL, *ON_SLURM} == set(COMMANDS)


def test_local_commands(tmp_path, monkeypatch, ucanny):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "cells.tif"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    for command in COMMANDS:
        assert ucanny(command, "--help")[0] == 0
    for command, (arguments, expected) in LOCAL.items():
        status, output, errors = ucanny(command, *arguments.split())
        assert status == 0 and expected in output + errors, (command, output, errors)
    for name in ("objects.csv", "outlines.geojson", "rois.zip", "labels.tif"):
        assert ucanny("export", "cells.zarr", "-o", name)[0] == 0 and Path(name).stat().st_size
    assert ucanny("run", "--no-such-flag")[0] == 2


@pytest.mark.slurm
def test_commands_on_slurm(tmp_path):
    with started_cluster() as cluster:
        scenario = Scenario(cluster, tmp_path)
        ucanny_hpc.run(tmp_path / "study.toml", tmp_path / "local.zarr", quiet=True)
        scenario.finish(scenario.ucanny("submit"))
        scenario.variables = {"SHARED_TEMP_DIRECTORY": str(scenario.keys)}
        script = [SLURM / "allocation.sbatch", "study.toml", "-o", "whole.zarr", "--interface=lo"]
        scenario.call("sbatch", "--wait", "--nodes=1", "--ntasks-per-node=3", *script)
        scenario.wait_for_queue()
        assert "The submitted run finished" in scenario.status()
    for store in (scenario.store, tmp_path / "whole.zarr"):
        assert_same_bits(store, tmp_path / "local.zarr")
