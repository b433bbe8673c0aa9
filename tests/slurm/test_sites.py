"""Limits, QOS and a second cluster, on a real SLURM with accounting."""

import os
import shutil
import signal

import pytest
from slurm_scenario import BIN, assert_same_bits, eventually, started_cluster

PARTITIONS = ("picky", "wide")


@pytest.fixture(scope="module")
def cluster():
    own = [f"PartitionName={name} Nodes=n3 MaxTime=60" for name in PARTITIONS]
    with started_cluster("--site", *own) as folder:
        yield folder


@pytest.fixture
def make_qos(scenario):
    """Return a function that makes a QOS for this user, and gives its directive."""

    def make(*limits):
        name = os.urandom(4).hex() + "q"
        scenario.call("sacctmgr", "-i", "add", "qos", name, *limits)
        scenario.call("sacctmgr", "-i", "modify", "user", "root", "set", f"qos+={name}")
        return f"--qos={name}"

    return make


def test_submit_needs_only_two_places_in_the_queue(scenario, make_qos, local_result):
    scenario.profile(jobs=2, job_extra_directives=[make_qos("MaxSubmitJobsPerUser=2")])
    scenario.finish(scenario.ucanny("submit"))
    scenario.wait_for_queue()

    assert "The submitted run finished" in scenario.status()
    assert_same_bits(scenario.store, local_result)


def test_a_limit_of_one_job_gets_its_cure(scenario, make_qos):
    scenario.profile(job_extra_directives=[make_qos("MaxSubmitJobsPerUser=1")])
    scenario.finish(scenario.ucanny("submit"))
    scenario.wait_for_queue()
    assert "`run --cluster` or slurm/allocation.sbatch" in scenario.status()


def test_jobs_on_another_cluster_are_followed_and_cancelled(scenario, cluster, local_result):
    front = ["env", f"SLURM_CONF={cluster}/front/slurm.conf", "ucanny"]
    arguments = ["study.toml", "-o", scenario.store, "--cluster", "site.yaml"]
    scenario.profile("stall", jobs=2, job_extra_directives=["-M test", "--dependency=singleton"])
    run = scenario.start(*front, "run", *arguments)
    job, _ = scenario.stalled()
    assert f"Worker job {job}: running" in scenario.call(*front, "status", scenario.store)
    run.send_signal(signal.SIGINT)
    assert "left the queue" not in scenario.finish(run, 130)
    scenario.assert_nothing_left()

    scenario.profile(job_extra_directives=["--clusters=test", "--hold"])
    scenario.call(*front, "submit", *arguments)
    assert "State: submitted" in scenario.call(*front, "status", scenario.store)
    refusal = scenario.call(*front, "submit", *arguments, exit_status=2)
    assert f"scancel --clusters=test {scenario.jobs()[0]}" in refusal


@pytest.mark.parametrize(
    ("limit", "partition", "reason", "cure"),
    [
        ("MinTRESPerJob=gres/gpu=1", None, "QOSMinGRES", "ask for `gpus`"),
        ("MinTRESPerJob=cpu=4", None, "QOSMinCpuNotSatisfied", "more `cores`"),
        (None, "MaxMemPerNode=1000", "MaxMemPerLimit", "less `memory`"),
        (None, "AllowQos=normal", "QOS not permitted", "--qos directive"),
    ],
)
def test_a_job_that_breaks_a_rule_ends_the_run(scenario, make_qos, limit, partition, reason, cure):
    # The rule comes while the job waits, as it does where sbatch's own test lets a job through.
    qos = make_qos()
    scenario.call("scontrol", "update", "Partition=picky", "MaxMemPerNode=0", "AllowQos=ALL")
    scenario.profile(queue="picky", job_extra_directives=[qos, "--hold"])
    run = scenario.ucanny("run")
    (job,) = eventually(scenario.jobs)
    if limit:
        scenario.call("sacctmgr", "-i", "modify", "qos", qos.partition("=")[2], "set", limit)
    else:
        scenario.call("scontrol", "update", "Partition=picky", partition)
    scenario.start("scontrol", "release", job).wait()  # it releases the job, but may complain

    message = scenario.finish(run, exit_status=1, within=45)
    assert reason in message and cure in message
    scenario.assert_nothing_left()


def test_a_partition_of_wide_jobs_is_refused(scenario):
    scenario.call("scontrol", "update", "Partition=wide", "Nodes=n[1-3]", "MinNodes=2")
    scenario.profile(queue="wide")
    scenario.failure("run", exit_status=2)


def test_drained_nodes_are_waited_for(scenario, local_result):
    scenario.call("scontrol", "update", "Node=n[1-3]", "State=DRAIN", "Reason=maintenance")
    try:
        run = scenario.ucanny("run")
        eventually(lambda: "DRAINED" in run.log.read_text() or run.poll())
    finally:
        scenario.call("scontrol", "update", "Node=n[1-3]", "State=RESUME")
    scenario.finish(run)
    assert_same_bits(scenario.store, local_result)


@pytest.mark.parametrize("reason", ["InvalidAccount", "PartitionNodeLimit"])
def test_a_reason_that_can_pass_is_waited_out(scenario, local_result, reason):
    # Other releases of SLURM give these to sound jobs, so squeue's word is replaced.
    squeue = scenario.folder / "bin" / "squeue"
    squeue.parent.mkdir()
    squeue.write_text(f'#!/bin/sh\n{shutil.which("squeue")} "$@" | sed s/JobHeldUser/{reason}/\n')
    squeue.chmod(0o755)
    scenario.variables = {"PATH": f"{squeue.parent}:{BIN}:{os.environ['PATH']}"}
    scenario.profile(job_extra_directives=["--hold"])
    run = scenario.ucanny("run")
    eventually(lambda: reason in run.log.read_text())
    scenario.call("scontrol", "release", *scenario.jobs())

    scenario.finish(run)
    assert_same_bits(scenario.store, local_result)
