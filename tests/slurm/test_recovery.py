"""Whatever is lost on a real SLURM, the result has the bits of a local run."""

import os
import signal
import sys
from pathlib import Path

import pytest
from slurm_scenario import SLURM, STUDY, assert_same_bits, eventually

import ucanny_hpc

# Started with the first test and checked by the last ones, so that the others fill the wait.
pytestmark = pytest.mark.usefixtures("expiring")


def test_submitted_sweep(scenario):
    study = scenario.folder / "study.toml"
    study.write_text(
        STUDY.replace("discs-0", "discs-*")
        + '[sweep]\nsampler = ["lhs", "random"]\nclosing = [1, 2]\n'
    )
    local = ucanny_hpc.run(study, scenario.folder / "local.zarr", chunk_size=70, quiet=True)
    assert len(local.children) == 12
    scenario.profile(jobs=2, cores=2, local_directory="$PWD/scratch $HOME")

    assert "Submitted job" in scenario.finish(scenario.ucanny("submit"))
    # What was submitted stays as it was.
    study.write_text("sigma = 9")
    (scenario.folder / "site.yaml").unlink()
    scenario.wait_for_queue()

    assert "The submitted run finished" in scenario.status()
    assert_same_bits(scenario.store, scenario.folder / "local.zarr")
    assert (scenario.folder / "scratch $HOME").is_dir()
    assert not (scenario.folder / "oops").exists()
    scenario.assert_nothing_left()


def test_cancelled_job_of_two_processes_is_replaced(scenario, local_result):
    scenario.profile("stall", cores=2, processes=2)
    run = scenario.ucanny("run")
    job, _ = scenario.stalled()
    assert f"Worker job {job}: running on n" in scenario.status()
    scenario.call("scancel", job)

    assert f"Job {job} ended as CANCELLED" in scenario.finish(run)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


@pytest.mark.parametrize("nanny", [True, False])
def test_killed_worker_is_replaced(scenario, local_result, nanny):
    scenario.profile("stall", nanny=nanny)
    run = scenario.ucanny("run")
    os.kill(scenario.stalled()[1], signal.SIGKILL)

    scenario.finish(run)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


def test_killed_driver_job_is_succeeded(scenario, local_result):
    scenario.profile("stall")
    scenario.finish(scenario.ucanny("submit"))
    scenario.stalled()
    assert "already submitted" in scenario.finish(scenario.ucanny("submit"), exit_status=2)
    (driver,) = scenario.jobs("driver", "RUNNING")
    scenario.kill_batch_process(driver)

    scenario.wait_for_queue()
    assert scenario.jobs("driver", "FAILED") == [driver]
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


def test_resume_clears_what_a_killed_driver_left(scenario, local_result):
    scenario.profile(jobs=2, job_extra_directives=["--begin=now+1hour"])
    run = scenario.ucanny("run")
    eventually(lambda: "Waiting for workers: pending in debug for BeginTime" in run.log.read_text())
    assert "pending in debug for BeginTime" in scenario.status()
    assert "Another run" in scenario.finish(scenario.ucanny("run"), exit_status=2)
    run.kill()
    run.wait()
    assert len(scenario.jobs()) == 2 and len(list(scenario.keys.iterdir())) == 1

    scenario.call("ucanny", "run", "study.toml", "-o", scenario.store)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


def test_a_successor_overwrites_if_the_first_driver_could_not(scenario, local_result):
    ucanny_hpc.run(scenario.folder / "study.toml", scenario.store, seed=1, quiet=True)
    scenario.profile(driver={"job_script_prologue": []}, prologue=["test -e go-on || sleep 999"])
    scenario.finish(scenario.ucanny("submit", "--overwrite"))
    eventually(lambda: scenario.jobs("worker", "RUNNING"))
    scenario.go_on()
    scenario.kill_batch_process(*scenario.jobs("driver", "RUNNING"))

    scenario.wait_for_queue()
    assert_same_bits(scenario.store, local_result)


def test_a_live_run_is_seen_from_a_node_that_does_not_share_its_locks(scenario, local_result):
    scenario.profile("stall")
    scenario.finish(scenario.ucanny("submit"))
    scenario.stalled()
    login = [sys.executable, Path(__file__).parents[1] / "other_node.py"]

    assert "State: running" in scenario.call(*login, "status", scenario.store)
    again = [*login, "run", "study.toml", "-o", scenario.store]
    assert "Another run is writing" in scenario.call(*again, exit_status=2)
    scenario.go_on()
    scenario.wait_for_queue()
    assert "The submitted run finished" in scenario.status()
    assert_same_bits(scenario.store, local_result)


def test_the_profile_outranks_inherited_variables(scenario):
    scenario.variables = {
        "SBATCH_PARTITION": "stuck",
        "SBATCH_TIMELIMIT": "7",
        "SBATCH_MEM_PER_CPU": "100",
        "SBATCH_ARRAY_INX": "1-2",
        "SBATCH_WAIT": "1",
        "SBATCH_ACCOUNT": "inherited",
    }
    scenario.profile(job_extra_directives=["--hold", "#SBATCH --comment='as pasted' # why"])
    scenario.finish(scenario.ucanny("submit"), within=20)
    (job,) = scenario.jobs()
    asked = scenario.call("squeue", "-h", "-o%P|%l|%m|%a|%k|%K", f"--jobs={job}")
    assert asked == "debug|30:00|4G|inherited|as pasted|N/A\n"


def test_one_allocation(scenario, local_result):
    # As if it were submitted from within another job.
    scenario.variables = {"SLURM_MEM_PER_NODE": "1000"}
    log = scenario.folder.parent / "job.log"
    sbatch = ["sbatch", "--wait", "--nodes=2", "--ntasks-per-node=2", f"--output={log}"]
    arguments = [SLURM / "allocation.sbatch", "study.toml", "-o", scenario.store, "--interface=lo"]
    scenario.call("env", f"SHARED_TEMP_DIRECTORY={scenario.keys}", *sbatch, *arguments)

    assert "Traceback" not in log.read_text()
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


@pytest.mark.parametrize("which", ["driver", "surprised driver"])
def test_driver_hands_over_at_its_wall_time(expiring, local_result, which):
    scenario = expiring[which]
    scenario.wait_for_queue()

    log = scenario.ledger.driver_log.read_text()
    assert "the next driver takes over" in log
    assert ("DUE TO TIME LIMIT" in log) == (which == "surprised driver")
    assert "The submitted run finished" in scenario.status()
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


def test_expired_worker_job_is_replaced(expiring, local_result):
    scenario = expiring["worker"]
    assert "ended as TIMEOUT" in scenario.finish(scenario.run)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()
