"""Workers go on at full pace while a real SLURM is full, hangs or is down."""

import os
import signal

import psutil
import pytest
from slurm_scenario import assert_same_bits, eventually, started_cluster

import ucanny_hpc

PROMPTLY = 30  # seconds; a call to SLURM is given 60


@pytest.fixture
def cluster(request):
    with started_cluster(request.param) as folder:
        yield folder


def controller(cluster):
    return int((cluster / "slurmctld.pid").read_text())


def is_calling(run, program):
    """Whether a process has a child that has been running a program for a second."""
    try:
        calls = [child for child in psutil.Process(run.pid).children() if child.name() == program]
        return calls and psutil.wait_procs(calls, timeout=1)[1]
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("cluster", ["MaxJobCount=2"], indirect=True)
def test_a_full_queue_holds_up_no_task(scenario, local_result):
    scenario.profile("stall", jobs=3, job_extra_directives=["--dependency=singleton"])
    run = scenario.ucanny("run")
    eventually(lambda: is_calling(run, "sbatch"))
    scenario.go_on()

    scenario.finish(run, within=PROMPTLY)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


@pytest.mark.parametrize("cluster", ["MessageTimeout=90"], indirect=True)
def test_a_hanging_controller_holds_up_no_task(scenario, cluster, local_result):
    scenario.profile("stall")
    run = scenario.ucanny("run")
    scenario.stalled()
    os.kill(controller(cluster), signal.SIGSTOP)
    try:
        eventually(lambda: is_calling(run, "squeue"))
        scenario.go_on()
        eventually(lambda: ucanny_hpc.status(scenario.store).finished, PROMPTLY)
    finally:
        os.kill(controller(cluster), signal.SIGCONT)

    scenario.finish(run)
    assert_same_bits(scenario.store, local_result)
    scenario.assert_nothing_left()


@pytest.mark.parametrize("cluster", ["MessageTimeout=2"], indirect=True)
def test_a_submitted_run_finishes_while_the_controller_is_down(scenario, cluster, local_result):
    scenario.profile("stall")
    scenario.finish(scenario.ucanny("submit"))
    scenario.stalled()
    driver = psutil.Process(scenario.batch_process(*scenario.jobs("driver", "RUNNING")))
    os.kill(controller(cluster), signal.SIGTERM)
    try:
        scenario.go_on()
        eventually(lambda: not driver.is_running())
        assert "State: finished" in scenario.status()
    finally:
        scenario.call("/usr/sbin/slurmctld")

    eventually(lambda: scenario.start("squeue").wait() == 0)
    scenario.wait_for_queue()
    log = scenario.ledger.driver_log.read_text()
    assert "Traceback" not in log and log.count("The submitted run finished") == 1
    assert_same_bits(scenario.store, local_result)
