"""Who gets which GPU on a real SLURM, whose GPUs are fake."""

import os
from pathlib import Path

import pytest
from slurm_scenario import SLURM, assert_same_bits

TESTS = Path(__file__).parents[1]
# Enough tasks that each worker gets one while the others hold theirs.
ON_GPUS = ["--device=cuda", "--chunk-size=25"]


@pytest.fixture
def fake_gpus(tmp_path):
    """Return the variables that give a number of workers fake GPUs, and a reader of their uses."""
    folder = tmp_path / "uses"
    folder.mkdir()
    path = [TESTS / "fake_gpus", TESTS, *filter(None, [os.environ.get("PYTHONPATH")])]

    def variables(workers):
        return [
            f"PYTHONPATH={os.pathsep.join(map(str, path))}",
            f"FAKE_GPU_USES={folder}",
            f"FAKE_GPU_WORKERS={workers}",
        ]

    return variables, lambda: [tuple(file.name.split()) for file in folder.iterdir()]


def assert_one_worker_each(uses, workers):
    assert len(uses) == workers
    assert len({(node, gpu) for node, gpu, _ in uses}) == workers
    assert len({process for _, _, process in uses}) == workers


def test_a_job_has_a_worker_for_each_gpu(scenario, local_result, fake_gpus):
    variables, uses = fake_gpus
    prologue = [f"export {variable}" for variable in variables(2)]
    scenario.profile(prologue=prologue, gpus=2, gpu_type="fake", cores=3)
    scenario.finish(scenario.ucanny("submit", *ON_GPUS))
    scenario.wait_for_queue()

    assert_one_worker_each(uses(), 2)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


def test_an_allocation_has_a_worker_for_each_gpu(scenario, local_result, fake_gpus):
    variables, uses = fake_gpus
    log = scenario.folder.parent / "job.log"
    # The first node has the scheduler, the driver and one worker. The second has a task to spare.
    sbatch = ["sbatch", "--wait", "--ntasks-per-node=3", "--gres=gpu:2", f"--output={log}"]
    arguments = [SLURM / "allocation.sbatch", "study.toml", "-o", scenario.store, "--interface=lo"]
    environment = [f"SHARED_TEMP_DIRECTORY={scenario.keys}", *variables(3)]
    scenario.call("env", *environment, *sbatch, *arguments, *ON_GPUS)

    assert "Traceback" not in log.read_text()
    assert_one_worker_each(uses(), 3)
    assert_same_bits(scenario.store, local_result)


def test_jobs_that_find_no_gpu_end_a_sweep(scenario):
    study = scenario.folder / "study.toml"
    study.write_text(study.read_text() + "[sweep]\nseed = [1, 2]\n")
    hidden = ["export CUDA_VISIBLE_DEVICES=", "unset NUMBA_ENABLE_CUDASIM"]
    scenario.profile(prologue=hidden, gpus=1)
    output = scenario.finish(scenario.ucanny("run", "--device=cuda"), exit_status=1)

    assert "device cuda needs" in output and "Traceback" not in output
    scenario.assert_nothing_left()
