"""What cannot recover on a real SLURM ends soon, with its cause, and leaves no job."""

import shutil
import signal
import sys
import venv

import pytest
from slurm_scenario import REPORT_WITHIN, eventually
from small_runs import files

import ucanny_hpc


@pytest.mark.parametrize(
    ("command", "keys", "cause"),
    [
        ("run", {"queue": "absent"}, "Invalid partition"),
        ("submit", {"memory": "9 TB"}, "node configuration is not available"),
        ("submit", {"queue": "stuck"}, "stuck is down"),
        ("run", {"walltime": "2-00:00:00"}, "allows 1:00:00"),
        ("submit", {"driver": {"job_extra_directives": ["--time=999"]}}, "PartitionTimeLimit"),
        ("run", {"interface": "absent0"}, "Correct `interface`"),
    ],
)
def test_hopeless_profile_is_refused(scenario, command, keys, cause):
    scenario.profile(**keys)
    assert cause in scenario.failure(command, exit_status=2)


@pytest.mark.parametrize(
    ("keys", "exit_status", "flags"),
    [
        ({"queue": "debgu"}, 2, []),
        ({"queue": "debgu"}, 2, ["--frame=all"]),
        ({"job_extra_directives": ["--partition=stuck"]}, 1, []),
        ({"python": "false"}, 1, []),
    ],
)
def test_overwrite_keeps_the_store_until_a_worker_is_there(
    scenario, local_result, keys, exit_status, flags
):
    shutil.copytree(local_result, scenario.store)
    before = files(scenario.store)
    scenario.profile(**keys)
    scenario.failure("run", exit_status, "--overwrite", *flags)
    assert before.items() <= files(scenario.store).items()


def test_job_that_would_pend_for_ever(scenario):
    scenario.profile(job_extra_directives=["--partition=stuck"])
    assert "PartitionDown" in scenario.failure("run", exit_status=1)


def test_worker_of_another_version_is_refused(scenario):
    metadata = scenario.folder / "other" / "ucanny_hpc-0.0.1.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: ucanny_hpc\nVersion: 0.0.1\n")
    scenario.profile(prologue=['export PYTHONPATH="$PWD/other:$PYTHONPATH"'])

    message = scenario.failure("run", exit_status=1)
    assert "ucanny_hpc is 0.0.1 here" in message
    assert str(scenario.ledger.folder / "worker-") in message
    assert ucanny_hpc.status(scenario.store).done == 0


def test_worker_that_cannot_reach_the_scheduler(scenario):
    scenario.profile(scheduler_options={"contact_address": "tls://127.0.0.1:1"})
    assert "cannot reach the scheduler" in scenario.failure("run", exit_status=1)


def test_task_that_kills_its_worker(scenario):
    scenario.profile("die")
    message = scenario.failure("run", exit_status=1)
    assert "killed its workers" in message and str(scenario.ledger.folder) in message


@pytest.mark.parametrize("broken", ["worker", "driver"])
def test_status_explains_a_broken_environment(scenario, broken):
    venv.create(scenario.folder / "empty", symlinks=True)
    python = {"python": str(scenario.folder / "empty/bin/python")}
    python["job_script_prologue"] = ["unset PYTHONPATH"]
    if broken == "driver":
        scenario.profile(driver=python)
    else:
        scenario.profile(**python, driver={"python": sys.executable, "job_script_prologue": []})
    scenario.finish(scenario.ucanny("submit"))
    scenario.wait_for_queue(REPORT_WITHIN)

    status = scenario.status()
    assert "The submitted run failed" in status and "No module named 'ucanny_hpc'" in status
    assert str(scenario.ledger.folder / broken) in status
    scenario.assert_nothing_left()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_signal_leaves_no_job(scenario, stop):
    # The second job waits for the first, so one is running and one pending.
    scenario.profile("stall", jobs=2, job_extra_directives=["--dependency=singleton"])
    run = scenario.ucanny("run")
    scenario.stalled()
    assert len(scenario.jobs()) == 2
    run.send_signal(stop)

    assert "Traceback" not in scenario.finish(run, 128 + stop, within=REPORT_WITHIN)
    scenario.assert_nothing_left()


def test_drivers_that_finish_nothing_are_not_replaced_for_ever(scenario):
    scenario.profile(
        job_extra_directives=["--begin=now+1hour"], driver={"job_extra_directives": []}
    )
    scenario.finish(scenario.ucanny("submit"))
    for attempt in range(3):
        eventually(lambda attempt=attempt: len(scenario.jobs("worker", "all")) > attempt)
        scenario.kill_batch_process(*scenario.jobs("driver", "RUNNING"))
    scenario.wait_for_queue()

    assert "Three drivers in a row" in scenario.status()
    scenario.assert_nothing_left()


def test_plan_that_changed_in_the_store_is_not_run(scenario):
    scenario.profile(driver={"job_extra_directives": ["--hold"]})
    scenario.finish(scenario.ucanny("submit"))
    assert "State: submitted" in scenario.status()
    plan = scenario.ledger.folder / "plan.json"
    plan.write_text(plan.read_text().replace('"seed": 0', '"seed": 1'))
    scenario.call("scontrol", "release", *scenario.jobs())
    scenario.wait_for_queue()

    assert "plan.json has changed" in scenario.status()
    assert ucanny_hpc.status(scenario.store).done == 0


def test_cancelling_the_driver_ends_a_submitted_run(scenario):
    scenario.profile("stall")
    driver = scenario.finish(scenario.ucanny("submit")).split("Submitted job ")[1].split()[0]
    scenario.stalled()
    scenario.call("scancel", driver)
    scenario.wait_for_queue(REPORT_WITHIN)

    assert "was cancelled" in scenario.status()
    assert not ucanny_hpc.status(scenario.store).finished
    scenario.assert_nothing_left()
